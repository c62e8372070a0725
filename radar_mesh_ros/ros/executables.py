"""The nodes' executables. `python -m radar_mesh_ros.ros.executables NAME` runs one too."""

import importlib
import sys
from functools import partial

from ..core.errors import reporting

NODES = {
    "tensor_publisher": ("publisher", "PublisherNode"),
    "reflection_extractor": ("extraction", "ExtractionNode"),
    "mesh_recovery": ("recovery", "RecoveryNode"),
    "people_fusion": ("fusion", "FusionNode"),
    "speed_limiter": ("speed_limiter", "SpeedLimiter"),
    "moveit_bridge": ("moveit_bridge", "MoveItBridge"),
    "hri_bridge": ("hri_bridge", "HriBridge"),
}


def main(name: str) -> int:
    """Run a node, and return the exit status."""

    def run() -> None:
        from .process import run_node

        module, node = NODES[name]
        run_node(getattr(importlib.import_module(f".{module}", __package__), node))

    return reporting(run)


tensor_publisher = partial(main, "tensor_publisher")
reflection_extractor = partial(main, "reflection_extractor")
mesh_recovery = partial(main, "mesh_recovery")
people_fusion = partial(main, "people_fusion")
speed_limiter = partial(main, "speed_limiter")
moveit_bridge = partial(main, "moveit_bridge")
hri_bridge = partial(main, "hri_bridge")

if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
