"""Run the three nodes in one process, until stopped."""

import argparse
from dataclasses import fields
from typing import Any

from ..nodes.parameters import ExtractionParameters, Parameters, PublisherParameters, RecoveryParameters
from .options import add_model, add_source


def arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's options."""
    add_source(parser)
    add_model(parser)
    parser.add_argument("--namespace", help="of the nodes and their topics")
    parser.epilog = "Any other parameter or remapping can follow --ros-args."


def given(args: argparse.Namespace, kind: type[Parameters]) -> dict[str, Any]:
    """Those of a node's parameters that the command line sets."""
    return {each.name: value for each in fields(kind) if (value := getattr(args, each.name, None)) not in (None, "")}


def run(args: argparse.Namespace) -> None:
    """Leave the ROS domain and discovery as the user set them."""
    from ..frames import choose_mount
    from ..nodes.extraction import ExtractionNode
    from ..nodes.process import ros_process
    from ..nodes.publisher import PublisherNode
    from ..nodes.recovery import RecoveryNode
    from ..nodes.sourcing import open_source

    with ros_process(args.ros_args) as process:
        publisher = PublisherNode(overrides=given(args, PublisherParameters), namespace=args.namespace)
        source = open_source(publisher.read_settings())
        stages = [
            node(overrides=given(args, kind), defaults={"model": source.model} if source else {}, namespace=args.namespace)
            for node, kind in ((RecoveryNode, RecoveryParameters), (ExtractionNode, ExtractionParameters))
        ]
        settings = stages[1].read_settings()
        choose_mount(settings.mount_height, settings.mount_pitch, source and source.mount)
        for node in (*stages, publisher):
            process.add(node)
        process.spin()
