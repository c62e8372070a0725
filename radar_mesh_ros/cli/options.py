"""Options that several commands share."""

import argparse
import math
from collections.abc import Callable, Iterable
from dataclasses import fields
from pathlib import Path
from typing import Any

from ..core.errors import RecordingError
from ..io.source import Source
from ..ros.parameters import Parameters, PublisherParameters


def positive(kind: Callable[[str], float]) -> Callable[[str], float]:
    """An argparse type for a finite number above zero."""

    def number(text: str) -> float:
        if not 0 < (value := kind(text)) < math.inf:
            raise argparse.ArgumentTypeError(f"{text} is not a number above zero")
        return value

    return number


def add_body_model(parser: argparse.ArgumentParser) -> None:
    """`--body-model`."""
    parser.add_argument(
        "--body-model",
        default="",
        metavar="PATH",
        help="your SMPL-X .npz file or folder (default: the open body)",
    )


def add_mount(parser: argparse.ArgumentParser) -> None:
    """`--mount-height` and `--mount-pitch`."""
    parser.add_argument(
        "--mount-height",
        type=float,
        metavar="M",
        help="antenna above the floor (default: the recording's own, if it has one)",
    )
    parser.add_argument(
        "--mount-pitch",
        type=float,
        metavar="RAD",
        help="boresight below the horizontal (default: the recording's own, or 0)",
    )


def add_model(parser: argparse.ArgumentParser) -> None:
    """What running a model takes."""
    parser.add_argument(
        "--model", help="vayyar, ti, or a model folder (default: ti for TI sources, otherwise vayyar)"
    )
    add_mount(parser)
    add_body_model(parser)
    parser.add_argument("--threads", type=positive(int), help="CPU threads for the networks (default: 1)")
    parser.add_argument("--provider", help="of ONNX Runtime, such as cuda or tensorrt (default: cpu)")


def _add_parameters(parser: argparse.ArgumentParser, names: Iterable[str]) -> None:
    """The tensor publisher's parameters as options, which are None unless given."""
    for each in fields(PublisherParameters):
        if each.name in names:
            kind = (
                str
                if isinstance(each.default, str)
                else positive(int if type(each.default) is int else float)
            )
            how: dict[str, Any] = (
                {"action": "store_true", "default": None} if each.default is False else {"type": kind}
            )
            parser.add_argument(f"--{each.name.replace('_', '-')}", help=each.metadata["description"], **how)


def add_source(parser: argparse.ArgumentParser) -> None:
    """Every option that says what the tensor publisher reads."""
    _add_parameters(
        parser,
        {each.name for each in fields(PublisherParameters)}
        - {each.name for each in fields(Parameters)}
        - {"mount_height"},
    )


def add_cfar(parser: argparse.ArgumentParser) -> None:
    """`--cfar`."""
    parser.add_argument("--cfar", action="store_true", help="M4Human: its CFAR points instead of its tensors")


def add_reading(parser: argparse.ArgumentParser) -> None:
    """How to read a recording."""
    _add_parameters(parser, ("topic", "axes", "frame_rate"))
    parser.add_argument(
        "--skip-bad-frames", action="store_true", help="leave out malformed frames instead of stopping"
    )


def add_recording(parser: argparse.ArgumentParser) -> None:
    """A recording, and how to read it."""
    parser.add_argument(
        "recording", type=Path, help="a bag, or any other recording that docs/recordings.md lists"
    )
    add_reading(parser)
    parser.add_argument("--clip", metavar="SUBJECT[/ACTION]", help="M4Human: only these clips")
    add_cfar(parser)


def open_named_recording(path: Path, args: argparse.Namespace) -> Source:
    """Open a recording as the options say."""
    from ..io.recordings.opening import open_recording

    clip = getattr(args, "clip", None) or ""
    return open_recording(
        path, args.topic or "", args.axes or "", args.frame_rate, args.mount_height, clip, args.cfar
    )


def given(args: argparse.Namespace, kind: type[Parameters]) -> dict[str, Any]:
    """Those of a node's parameters that the command line sets."""
    return {
        each.name: value
        for each in fields(kind)
        if (value := getattr(args, each.name, None)) not in (None, "")
    }


def add_view(parser: argparse.ArgumentParser) -> None:
    """`--view` and `--view-host`."""
    parser.add_argument(
        "--view",
        type=positive(int),
        nargs="?",
        const=8080,
        metavar="PORT",
        help="serve a 3D view for the browser (default port: 8080)",
    )
    parser.add_argument(
        "--view-host",
        default="127.0.0.1",
        metavar="ADDRESS",
        help="to serve it on; anyone who can reach it can watch (default: 127.0.0.1)",
    )


def check_output(path: Path, force: bool, recording: Path | None = None) -> None:
    """Refuse to write over anything unasked, and over the input at all."""
    if recording and path.exists() and path.resolve().is_relative_to(recording.resolve()):
        raise RecordingError(f"{path} is the recording itself. Choose another name.")
    if path.is_dir() or (path.exists() and not force):
        raise RecordingError(
            f"{path} already exists. Choose another name, or to replace a file, add --force."
        )
