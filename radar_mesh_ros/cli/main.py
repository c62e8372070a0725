"""Choose a command, run it, and turn a user's error into one line."""

import argparse
import importlib
import pkgutil
import sys
from collections.abc import Sequence

from ..core.errors import reporting
from . import commands
from .signals import unwinding_at_signals


def main(argv: Sequence[str] | None = None) -> int:
    """Run `radar-mesh` and return its exit status."""
    parser = argparse.ArgumentParser("radar-mesh", description="See people's bodies with a mmWave radar.")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for _, name, _ in pkgutil.iter_modules(commands.__path__):
        module = importlib.import_module(f".{name}", commands.__name__)
        command = subparsers.add_parser(
            name, help=module.__doc__, description=module.__doc__, allow_abbrev=False
        )
        module.arguments(command)
        command.set_defaults(run=module.run)
    words = list(sys.argv[1:] if argv is None else argv)
    split = words.index("--ros-args") if "--ros-args" in words else len(words)
    args = parser.parse_args(words[:split])
    args.ros_args = words[split:]
    with unwinding_at_signals():
        return reporting(lambda: args.run(args))
