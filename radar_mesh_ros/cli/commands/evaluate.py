"""Score a model on a dataset, frame by frame through Pipeline."""

import argparse
import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..options import positive
from ..tables import print_rows
from ..training_options import add_selection, add_torch, selection_of, use_torch

if TYPE_CHECKING:
    from ...lab.scoring.evaluation import Reporter
    from ...perception.model import Manifest

_BRIEF = (
    "people_frames",
    "missed_frames",
    "limb_error_mm",
    "joint_error_mm",
    "mve_mm",
    "mje_mm",
    "mre_deg",
    "te_mm",
)


def arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's options."""
    parser.add_argument("dataset", type=Path, help="M4Human's folder, or from `simulate` or `prepare`")
    parser.add_argument("--model", required=True, help="vayyar, ti, a model folder, or a baseline's run")
    parser.add_argument("--split", default="test")
    parser.add_argument("--json", action="store_true", help="print JSON instead of a table")
    parser.add_argument(
        "--by",
        nargs="*",
        choices=("action", "subject", "range", "heading", "height", "rate"),
        default=["action", "subject"],
        help="what to break the errors down by (default: action subject)",
    )
    parser.add_argument(
        "--pictures", type=Path, metavar="FOLDER", help="a new folder for pictures of truth beside prediction"
    )
    parser.add_argument(
        "--shift",
        type=float,
        nargs=2,
        metavar=("X", "Y"),
        help="move points and labels along the floor, in metres",
    )
    parser.add_argument("--processes", type=positive(int), help="that score at once (default: one per core)")
    add_selection(parser)
    add_torch(parser)
    parser.epilog = "On M4Human, --protocol, --scale and --cfar default to what the model was trained with."


def _open(args: argparse.Namespace) -> tuple["Reporter", "Manifest"]:
    from ...lab.scoring.evaluation import through_pipeline
    from ...perception.model import Model

    if not Path(args.model, "run.json").is_file():
        return through_pipeline(args.model, args.body_model), Model(args.model).manifest
    import torch

    from ...lab.methods.baselines.reporting import through_torch
    from ...lab.training.run import Run

    baseline, device = Run.open(Path(args.model)), torch.device(use_torch(args))
    if device.type != "cpu":
        args.processes = 1
    args.body_model = args.body_model or baseline.plan.body_model
    return through_torch(baseline, device), baseline.manifest


def _print(columns: list[dict[str, Any]]) -> None:
    names = dict.fromkeys(name for column in sorted(columns, key=len, reverse=True) for name in column)
    print_rows(
        "scenes",
        {
            name: {f"{column['scenes']}": column.get(name, "-") for column in columns}
            for name in names
            if name not in ("scenes", "by")
        },
    )
    for column in columns:
        for condition, groups in column.get("by", {}).items():
            print()
            brief = {
                group: {name: row[name] for name in _BRIEF if name in row} for group, row in groups.items()
            }
            print_rows(f"{column['scenes']}, by {condition}", brief)


def run(args: argparse.Namespace) -> None:
    """Print a column of figures for each kind of scene, then their breakdowns."""
    from ...core.body.model import load_body
    from ...core.errors import SettingError
    from ...core.files import require_new
    from ...lab.datasets.dataset import m4human_folder, open_datasets
    from ...lab.scoring.evaluation import evaluate, report, scenes_of
    from ...lab.scoring.pictures import picturing
    from ...lab.scoring.truth import shifted

    reporter, manifest = _open(args)
    learnt = [survey for survey in manifest.training_data if "protocol" in survey]
    if learnt and m4human_folder(args.dataset):
        args.protocol, args.scale = (
            args.protocol or learnt[0]["protocol"],
            args.scale or int(learnt[0]["scale"]),
        )
        args.cfar |= learnt[0]["radar"] == "pseudo"
    (dataset,) = open_datasets([args.dataset], selection_of(args), args.body_model)
    protocol = dataset.tags.get("protocol")
    for survey in learnt if protocol else []:
        if survey["protocol"] != protocol or (
            protocol == "random" and survey["scale"] != dataset.tags["scale"]
        ):
            raise SettingError(
                f"{args.model} learnt from M4Human's {survey['protocol']} split at scale {survey['scale']}, "
                "which holds frames that this one tests on. Score it on the split that it was trained for."
            )
    body, scenes = load_body(args.body_model), scenes_of(dataset, args.split)
    if args.shift:
        scenes = scenes.changed(lambda scene: shifted(scene, *args.shift))
    witness = None
    if args.pictures:
        require_new(args.pictures)
        witness = picturing(body, args.pictures, len(scenes))
    tallies = evaluate(reporter, scenes, body, args.by, processes=args.processes, witness=witness)
    for cause in dict.fromkeys(tally.refusal for tally in tallies.values() if tally.refusal):
        print(f"warning: some frames were refused, and count as missed. {cause}", file=sys.stderr)
    columns = report(tallies, args.split)
    if args.json:
        print(json.dumps(columns, indent=2))
    else:
        _print(columns)
