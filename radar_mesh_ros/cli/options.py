"""Options that several commands share."""

import argparse
import math
from collections.abc import Callable

from ..errors import SettingError


def positive(kind: Callable[[str], float]) -> Callable[[str], float]:
    """An argparse type for a finite number above zero."""

    def number(text: str) -> float:
        if not 0 < (value := kind(text)) < math.inf:
            raise argparse.ArgumentTypeError(f"{text} is not a number above zero")
        return value

    return number


def add_body_model(parser: argparse.ArgumentParser) -> None:
    """`--body-model`."""
    parser.add_argument("--body-model", default="", metavar="PATH", help="your SMPL-X .npz file or folder (default: the open body)")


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
