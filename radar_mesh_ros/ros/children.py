"""The nodes as separate processes, for `demo` and `benchmark`."""

import json
import os
import subprocess
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

PARENT_VARIABLE = "RADAR_MESH_PARENT"
"""Holds the id of the process that a node must not outlive, even if that is killed."""


def _end(child: "subprocess.Popen[bytes]") -> None:
    child.terminate()
    try:
        child.wait(10)
    except subprocess.TimeoutExpired:
        child.kill()
        child.wait()


def node_command(name: str, parameters: dict[str, Any], namespace: str = "") -> list[str]:
    """The command line of one of our nodes, under this interpreter."""
    settings = [
        word
        for key, value in parameters.items()
        for word in ("-p", f"{key}:={json.dumps(value, ensure_ascii=False)}")
    ]
    placed = ["-r", f"__ns:={namespace}"] if namespace else []
    return [sys.executable, "-m", f"{__package__}.executables", name, "--ros-args", *placed, *settings]


@contextmanager
def running(commands: Iterable[list[str]]) -> Iterator[list["subprocess.Popen[bytes]"]]:
    """Start processes, and end them afterwards."""
    with ExitStack() as stack:
        children = []
        for command in commands:
            children.append(subprocess.Popen(command, env=os.environ | {PARENT_VARIABLE: str(os.getpid())}))
            stack.callback(_end, children[-1])
        yield children
