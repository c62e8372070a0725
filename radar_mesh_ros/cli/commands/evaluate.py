"""Score a model on a dataset, or on clips or a recording beside a classic tracker."""

import argparse
import json
import sys
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...core.errors import RecordingError, SettingError
from ..options import add_mount, add_reading, open_named_recording, positive
from ..tables import print_rows
from ..training_options import add_selection, add_torch, selection_of, use_torch, whole

if TYPE_CHECKING:
    from ...core.pose import Mount
    from ...io.recordings.clips import Clip
    from ...lab.datasets.dataset import Dataset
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
_ONLY_FOR_DATASETS = ("pictures", "shift", "protocol", "scale")
_ONLY_FOR_RECORDINGS = ("people", "mount_height", "mount_pitch", "mount_roll", "topic", "axes", "frame_rate")
_MOST_WARNINGS = 3


def arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's options."""
    parser.add_argument(
        "dataset", type=Path, metavar="DATA", help="a dataset, a folder of clips, or any recording"
    )
    parser.add_argument("--model", required=True, help="vayyar, ti, a model folder, or a baseline's run")
    parser.add_argument("--split", default="test", help="of a dataset, or the `use` of a folder's clips")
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
    parser.add_argument(
        "--people", type=whole, metavar="N", help="how many are there all through an unlabelled recording"
    )
    parser.add_argument(
        "--no-smoothing",
        action="store_true",
        help="score each frame as the networks give it, like a baseline's",
    )
    parser.add_argument("--processes", type=positive(int), help="that score at once (default: one per core)")
    add_selection(parser)
    add_mount(parser)
    add_reading(parser)
    add_torch(parser)
    parser.epilog = "On M4Human, --protocol, --scale and --cfar default to what the model was trained with."


def _open(args: argparse.Namespace) -> tuple["Reporter", "Manifest"]:
    from ...lab.scoring.evaluation import through_pipeline
    from ...perception.model import Model

    if not Path(args.model, "run.json").is_file():
        return through_pipeline(args.model, args.body_model, not args.no_smoothing), Model(
            args.model
        ).manifest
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


def _warn_of(refusals: Iterable[str]) -> None:
    for cause in list(dict.fromkeys(filter(None, refusals)))[:_MOST_WARNINGS]:
        print(f"warning: some frames were refused, and count as missed. {cause}", file=sys.stderr)


def _refuse_options(args: argparse.Namespace, names: Iterable[str], kind: str) -> None:
    for name in names:
        if getattr(args, name) not in (None, "") and getattr(args, name) is not False:
            raise SettingError(f"--{name.replace('_', '-')} does not apply to {kind}. Leave it out.")


def _open_dataset(args: argparse.Namespace, manifest: "Manifest") -> "Dataset":
    """Of M4Human, the split that the model was trained for."""
    from ...io.recordings.m4human_layout import m4human_folder
    from ...lab.datasets.dataset import open_datasets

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
    return dataset


def _score_dataset(args: argparse.Namespace, reporter: "Reporter", manifest: "Manifest") -> None:
    """Print a column of figures for each kind of scene, then their breakdowns."""
    from ...core.body.model import load_body
    from ...core.files import require_new
    from ...lab.scoring.evaluation import evaluate, report, scenes_of
    from ...lab.scoring.pictures import picturing
    from ...lab.scoring.truth import shifted

    _refuse_options(args, _ONLY_FOR_RECORDINGS, "a dataset, whose scenes have labels and a mounting")
    dataset = _open_dataset(args, manifest)
    body, scenes = load_body(args.body_model), scenes_of(dataset, args.split)
    if args.shift:
        scenes = scenes.changed(lambda scene: shifted(scene, *args.shift))
    witness = None
    if args.pictures:
        require_new(args.pictures)
        witness = picturing(body, args.pictures, len(scenes))
    tallies = evaluate(reporter, scenes, body, args.by, processes=args.processes, witness=witness)
    _warn_of(tally.refusal for tally in tallies.values())
    columns = report(tallies, args.split)
    if args.json:
        print(json.dumps(columns, indent=2))
    else:
        _print(columns)


def _load_clip(args: argparse.Namespace, file: Path | None) -> "tuple[str, Clip, Mount] | None":
    """A clip, or else the recording, with its group and mounting; None for a clip of another split."""
    from ...core.pose import choose_mount
    from ...io.recordings.clips import load_clip
    from ...lab.scoring.recordings import as_clip

    clip = (
        load_clip(file) if file else as_clip(open_named_recording(args.dataset, args), args.skip_bad_frames)
    )
    in_folder = file is not None and file != args.dataset
    if in_folder and clip.about.get("use", args.split) != args.split:
        return None
    group = clip.about.get("group", file.stem if file else args.dataset.resolve().name)
    return str(group), clip, choose_mount(args.mount_height, args.mount_pitch, clip.mount, args.mount_roll)


def _score_clips(args: argparse.Namespace, reporter: "Reporter", files: list[Path]) -> None:
    """Print a row of figures for each group of clips. Without files, the recording is one clip."""
    from ...lab.scoring.clips import SETTLING_SECONDS, evaluate_clips

    _refuse_options(args, _ONLY_FOR_DATASETS, "clips and recordings")
    loaders = [partial(_load_clip, args, file) for file in files] or [partial(_load_clip, args, None)]
    tallies = evaluate_clips(reporter, loaders, args.people, args.processes)
    _warn_of(tally.refusal for tally in tallies.values())
    if not tallies:
        raise RecordingError(f"{args.dataset} has no clips whose use is {args.split}. Give another --split.")
    rows = {group: tally.figures() for group, tally in tallies.items()}
    if not any(row["frames"] for row in rows.values()):
        raise RecordingError(
            f"{args.dataset} has no frame to score. The first {SETTLING_SECONDS} s are left out, and with "
            "--people 1, so are frames in which nobody plainly moves. Record someone walking for longer."
        )
    judged = [row for row in rows.values() if "wrong" in row]
    if args.json:
        print(json.dumps([{"group": group} | row for group, row in rows.items()], indent=2))
        return
    if len(judged) > 1:
        rows["mean over groups"] = {
            name: round(sum(row[name] for row in judged) / len(judged), 3)
            for name in ("wrong", "classic_wrong")
        }
    print_rows("group", rows)
    if not any("wrong" in row or "missed" in row for row in rows.values()):
        print("To count wrong frames, say how many people were there: --people N")


def run(args: argparse.Namespace) -> None:
    """Score whichever kind of data is given."""
    from ...lab.scoring.recordings import clip_files, is_dataset

    args.dataset = args.dataset.expanduser()
    reporter, manifest = _open(args)
    files = clip_files(args.dataset)
    if not files and is_dataset(args.dataset):
        _score_dataset(args, reporter, manifest)
    else:
        _score_clips(args, reporter, files)
