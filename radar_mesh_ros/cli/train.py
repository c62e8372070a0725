"""Train both stages. Run it again to resume."""

import argparse
from pathlib import Path

from .options import add_body_model, add_torch, positive, use_torch


def _steps(text: str) -> tuple[str, int]:
    name, _, count = text.partition("=")
    if not count.isdecimal() or not int(count):
        raise argparse.ArgumentTypeError(f"{text} is not like recovery=2000")
    return name, int(count)


def arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's options."""
    parser.add_argument(
        "datasets",
        type=Path,
        nargs="+",
        help="from `simulate` or `prepare`; each is drawn from equally often",
    )
    parser.add_argument("-o", "--output", type=Path, required=True, help="the run's folder")
    parser.add_argument("--preset", choices=("default", "paper"), default="default")
    parser.add_argument(
        "--steps",
        type=_steps,
        nargs="+",
        default=[],
        metavar="NETWORK=N",
        help="for localiser, segmenter, teacher or recovery",
    )
    parser.add_argument("--batch", type=positive(int), help="samples per step, instead of the preset's")
    parser.add_argument("--seed", type=int, default=0)
    add_body_model(parser)
    add_torch(parser)


def run(args: argparse.Namespace) -> None:
    """Train what is not trained yet."""
    import torch

    from ..training.run import Plan, Run

    device = torch.device(use_torch(args))
    body_model = args.body_model and str(Path(args.body_model).expanduser().resolve())
    plan = Plan(
        args.preset,
        [str(path.resolve()) for path in args.datasets],
        body_model,
        dict(args.steps),
        args.batch,
        args.seed,
    )
    Run.start(args.output, plan).train(device)
    print(f"Trained. Next: radar-mesh export {args.output} -o MODEL")
