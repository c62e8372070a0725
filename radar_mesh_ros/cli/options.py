"""Options that several commands share."""

import argparse
import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import Field, fields
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from ..core.errors import RecordingError, SettingError
from ..io.source import Source
from ..ros.parameters import (
    DECLARED,
    ModelParameters,
    MountParameters,
    Parameters,
    PublisherParameters,
    ReadingParameters,
    convert,
)

Settings = TypeVar("Settings")
_FOR_NODES_ONLY = {each.name for each in fields(Parameters)}


def positive(kind: Callable[[str], float]) -> Callable[[str], float]:
    """An argparse type for a finite number above zero."""

    def number(text: str) -> float:
        if not 0 < (value := kind(text)) < math.inf:
            raise argparse.ArgumentTypeError(f"{text} is not a number above zero")
        return value

    return number


def _port(text: str) -> int:
    if not (text.isdecimal() and 0 < int(text) < 2**16):
        raise argparse.ArgumentTypeError(f"{text} is not a port, from 1 to 65535")
    return int(text)


def _parsed(parameter: "Field[Any]", text: str) -> Any:
    try:
        return convert(parameter, text)
    except SettingError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def add_parameters(parser: argparse.ArgumentParser, *names: Any) -> None:
    """Parameters of the nodes as options, by name or by dataclass. Each is None unless given."""
    for name in names:
        for each in [DECLARED[name]] if isinstance(name, str) else fields(name):
            option = f"--{each.name.replace('_', '-')}"
            if each.name in _FOR_NODES_ONLY:
                continue
            how: dict[str, Any] = {"type": partial(_parsed, each)}
            if each.type is bool:
                how = {"action": "store_true", "default": None}
            elif isinstance(each.default, tuple):
                how["action"] = "extend"
            # Sources and models share some parameters, and a command may take both.
            with suppress(argparse.ArgumentError):
                parser.add_argument(option, help=each.metadata["description"], **how)


def add_body_model(parser: argparse.ArgumentParser) -> None:
    """`--body-model`, which is empty unless given."""
    add_parameters(parser, "body_model")
    parser.set_defaults(body_model="")


def add_mount(parser: argparse.ArgumentParser) -> None:
    """`--mount-height`, `--mount-pitch` and `--mount-roll`."""
    add_parameters(parser, MountParameters)


def add_model(parser: argparse.ArgumentParser) -> None:
    """What running a model takes."""
    add_parameters(parser, ModelParameters, MountParameters, "exits")
    add_body_model(parser)


def add_source(parser: argparse.ArgumentParser) -> None:
    """Every option that says what the tensor publisher reads."""
    add_parameters(parser, PublisherParameters)


def add_cfar(parser: argparse.ArgumentParser) -> None:
    """`--cfar`."""
    parser.add_argument("--cfar", action="store_true", help="M4Human: its CFAR points instead of its tensors")


def add_reading(parser: argparse.ArgumentParser) -> None:
    """How to read a recording."""
    add_parameters(parser, ReadingParameters)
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
    from ..ros.sourcing import open_file

    clip = getattr(args, "clip", None) or ""
    return open_file(path, settings_of(args, ReadingParameters), args.mount_height, clip=clip, cfar=args.cfar)


def given(args: argparse.Namespace, kind: Any) -> dict[str, Any]:
    """Those of a node's parameters that the command line sets."""
    return {
        each.name: value
        for each in fields(kind)
        if (value := getattr(args, each.name, None)) not in (None, "")
    }


def settings_of(args: argparse.Namespace, kind: type[Settings]) -> Settings:
    """A dataclass of parameters, at their defaults but for those that the command line sets."""
    return kind(**given(args, kind))


def add_view(parser: argparse.ArgumentParser) -> None:
    """`--view` and `--view-host`."""
    parser.add_argument(
        "--view",
        type=_port,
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
