"""Train and score the runs of one of the paper's tables. Run it again to resume."""

import argparse
from pathlib import Path
from typing import Any

from ..training_options import add_training, plan_of, use_torch

_TABLES = {
    "components": "motion branch and distillation (Table 3)",
    "hre": "with and without stage 1's segmenter (Table 4)",
    "data": "a quarter, half and all of the data (Figure 3)",
    "protocols": "cross-subject and cross-action, on M4Human (Table 1)",
}
_SHOWN = ("samples", "missed_frames", "mve_mm", "mje_mm", "mre_deg", "te_mm", "mve_all_mm")


def arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's options."""
    parser.add_argument("table", choices=_TABLES, help="; ".join(map(": ".join, _TABLES.items())))
    parser.add_argument(
        "datasets", type=Path, nargs=1, metavar="DATASET", help="M4Human's folder, or from `simulate`"
    )
    parser.add_argument("-o", "--output", type=Path, required=True, help="for the runs, which tables share")
    parser.add_argument(
        "--baselines",
        action=argparse.BooleanOptionalAction,
        help="also train RT-Mesh and P4Transformer (default: only on a GPU)",
    )
    add_training(parser, "paper")


def _verdict(row: dict[str, Any]) -> str:
    """What a row's validation losses say of its training."""
    verdicts = {"diverged": "diverged", "overfitted": "overfitted", "flattened": "flat"}
    return next((verdict for key, verdict in verdicts.items() if row.get(key)), "not yet trained")


def run(args: argparse.Namespace) -> None:
    """Write `<table>.json`, and print it."""
    import json

    from ...core.errors import SettingError
    from ...core.files import replacing
    from ...io.recordings.m4human_layout import m4human_folder
    from ...lab.experiments.running import row
    from ...lab.experiments.tables import plans
    from ...lab.training.team import joining
    from ..tables import print_rows

    if m4human_folder(args.datasets[0]):
        args.protocol = args.protocol or "cross-action"  # as in the paper's ablations
    elif args.table == "protocols":
        raise SettingError("The protocols are M4Human's. Give its own folder as the dataset.")
    if {"recovery", "baseline"} & dict(args.steps).keys():
        raise SettingError("Give --samples instead of those --steps, so that every row gets the same.")
    with joining(use_torch(args), args.workers, args.eager) as team:
        baselines = team.device.type != "cpu" if args.baselines is None else args.baselines
        rows = [row(args.output, plan, team) for plan in plans(args.table, plan_of(args), baselines)]
    if team.leads:
        with replacing(args.output / f"{args.table}.json") as path:
            path.write_text(json.dumps(rows, indent=2))
        print(f"{rows[0]['dataset']} ({rows[0]['origin']}), test split")
        print_rows(
            "run",
            {
                each["run"]: {name: each[name] for name in _SHOWN if name in each}
                | {"validation": _verdict(each)}
                for each in rows
            },
        )
