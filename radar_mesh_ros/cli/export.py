"""Turn a training run into a model folder."""

import argparse
from pathlib import Path


def arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's options."""
    parser.add_argument("run_folder", type=Path, metavar="RUN", help="the -o folder of `train`")
    parser.add_argument("-o", "--output", type=Path, required=True, help="a new model folder")
    parser.add_argument(
        "--score",
        nargs="*",
        default=["validate"],
        metavar="SPLIT",
        help="splits whose figures the manifest gives (default: validate)",
    )


def run(args: argparse.Namespace) -> None:
    """Export, calibrate and score."""
    from ..training.export import export
    from ..training.run import Run

    export(Run(args.run_folder), args.output, args.score)
    print(f"Wrote {args.output}. Use it as model:={args.output.resolve()}")
