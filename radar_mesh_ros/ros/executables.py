"""The nodes' executables. `python -m radar_mesh_ros.ros.executables NAME` runs one too."""

import importlib
import sys
from functools import partial

from ..core.errors import reporting

NODES = {
    "tensor_publisher": ("publisher", "PublisherNode"),
    "reflection_extractor": ("extraction", "ExtractionNode"),
    "mesh_recovery": ("recovery", "RecoveryNode"),
    "speed_limiter": ("speed_limiter", "SpeedLimiter"),
}


def main(name: str) -> int:
    """Run a node, and return the exit status."""

    def run() -> None:
        from .process import run_node

        module, node = NODES[name]
        run_node(getattr(importlib.import_module(f".{module}", __package__), node))

    return reporting(run)


tensor_publisher, reflection_extractor, mesh_recovery, speed_limiter = (partial(main, name) for name in NODES)

if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
