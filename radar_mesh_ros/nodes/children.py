"""The nodes as separate processes, for `demo` and `benchmark`."""

import json
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any


def _end(child: "subprocess.Popen[bytes]") -> None:
    child.terminate()
    try:
        child.wait(10)
    except subprocess.TimeoutExpired:
        child.kill()
        child.wait()


def node_command(name: str, parameters: dict[str, Any], namespace: str = "") -> list[str]:
    """The command line of one of our nodes, under this interpreter."""
    settings = [word for key, value in parameters.items() for word in ("-p", f"{key}:={json.dumps(value, ensure_ascii=False)}")]
    placed = ["-r", f"__ns:={namespace}"] if namespace else []
    return [sys.executable, "-m", f"{__package__}.executables", name, "--ros-args", *placed, *settings]


@contextmanager
def node_processes(nodes: dict[str, dict[str, Any]], namespace: str, quiet: bool = False) -> Iterator[list["subprocess.Popen[bytes]"]]:
    """Run nodes by name with their parameters, and end them afterwards."""
    with ExitStack() as stack:
        children = []
        for name, parameters in nodes.items():
            level = ["--log-level", "fatal"] if quiet else []
            children.append(subprocess.Popen([*node_command(name, parameters, namespace), *level]))
            stack.callback(_end, children[-1])
        yield children
