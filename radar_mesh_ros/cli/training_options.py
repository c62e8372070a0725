"""Options of the commands that read datasets or use torch."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..core.errors import SettingError
from .options import add_body_model, add_cfar, positive

if TYPE_CHECKING:
    from ..lab.datasets.dataset import Selection
    from ..lab.training.plan import Plan


def add_torch(parser: argparse.ArgumentParser) -> None:
    """`--device` and `--threads`."""
    parser.add_argument("--device", help="a torch device (default: cuda where there is one, otherwise cpu)")
    parser.add_argument("--threads", type=positive(int), help="CPU threads (default: one per core)")


def use_torch(args: argparse.Namespace) -> str:
    """Apply the options of `add_torch`, and return the device."""
    import torch

    if args.threads:
        torch.set_num_threads(args.threads)
    device: str = args.device or ("cuda" if torch.cuda.is_available() else "cpu")
    try:
        torch.empty(0, device=device)
    except (RuntimeError, AssertionError) as error:
        raise SettingError(f"torch cannot use --device {device} here. Try --device cpu.") from error
    return device


def add_selection(parser: argparse.ArgumentParser) -> None:
    """Which part of a dataset is meant, and its body model."""
    parser.add_argument(
        "--protocol",
        choices=("cross-subject", "cross-action", "random"),
        help="M4Human: which official split (default: cross-subject)",
    )
    parser.add_argument(
        "--scale",
        type=int,
        choices=(100, 50, 25),
        help="M4Human's official scale, or else the share of the training scenes, in percent",
    )
    add_cfar(parser)
    add_body_model(parser)


def selection_of(args: argparse.Namespace) -> "Selection":
    """From the options of `add_selection`."""
    from ..lab.datasets.dataset import Selection

    return Selection(args.protocol or "", args.scale or 100, args.cfar)


def _steps(text: str) -> tuple[str, int]:
    name, _, count = text.partition("=")
    if not count.isdecimal():
        raise argparse.ArgumentTypeError(f"{text} is not like recovery=2000")
    return name, int(count)


def whole(text: str) -> int:
    """The type of an option that counts from 0."""
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text} is not a whole number from 0 up")
    return int(text)


def add_training(parser: argparse.ArgumentParser, preset: str) -> None:
    """What `train` and `experiment` share."""
    add_selection(parser)
    parser.add_argument("--preset", choices=("default", "paper"), default=preset, help=f"(default: {preset})")
    parser.add_argument("--stage1", default="", metavar="MODEL", help="keep this model's stage 1 as it is")
    parser.add_argument(
        "--steps",
        type=_steps,
        nargs="+",
        default=[],
        metavar="NETWORK=N",
        help="for localiser, segmenter, teacher, recovery or baseline",
    )
    parser.add_argument(
        "--batch", type=positive(int), help="samples per step over all processes; the epochs stay"
    )
    parser.add_argument("--samples", type=positive(int), help="that stage 2, or a baseline, learns from")
    parser.add_argument("--seed", type=whole, default=0)
    parser.add_argument(
        "--float32", action="store_true", help="no mixed precision, even where there is bfloat16"
    )
    parser.add_argument(
        "--workers",
        type=whole,
        help="processes that load batches (default: 0 on a CPU, else all cores but one)",
    )
    parser.add_argument("--eager", action="store_true", help="do not record steps as CUDA graphs")
    add_torch(parser)


def model_reference(model: str) -> str:
    """A shipped model's name, or else a path that does not depend on the working folder."""
    from ..perception.model import SHIPPED, Model

    return model and (model if (folder := Model(model).folder).parent == SHIPPED else str(folder.resolve()))


def plan_of(args: argparse.Namespace, **more: Any) -> "Plan":
    """From the options of `add_training`, and `datasets`."""
    from ..lab.training.plan import Plan

    return Plan(
        args.preset,
        [str(path.expanduser().resolve()) for path in args.datasets],
        args.body_model and str(Path(args.body_model).expanduser().resolve()),
        dict(args.steps),
        args.batch,
        args.seed,
        selection_of(args),
        stage1=model_reference(args.stage1),
        mixed_precision=not args.float32,
        samples=args.samples,
        **more,
    )
