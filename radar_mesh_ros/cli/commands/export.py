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
        metavar="SPLIT",
        help="splits whose figures the manifest gives (default: validate)",
    )
    parser.add_argument(
        "--float32", action="store_true", help="do not try int8, which is faster on a CPU but not on a GPU"
    )


def say_exported(model: Path, body_model: str) -> None:
    """Tell the user how to launch a new model."""
    body = body_model and f" body_model:={body_model}"
    print(f"Wrote {model}. Launch it with model:={model.resolve()}{body}")


def run(args: argparse.Namespace) -> None:
    """Export, calibrate and score."""
    from ...lab.training.export import export
    from ...lab.training.run import Run

    trained = Run.open(args.run_folder)
    export(trained, args.output, args.score, not args.float32)
    say_exported(args.output, trained.plan.body_model)
