"""Run the three nodes in one process, until stopped."""

import argparse

from ...ros.parameters import ExtractionParameters, PublisherParameters, RecoveryParameters
from ..options import add_model, add_parameters, add_source, add_view, given


def arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's options."""
    add_source(parser)
    add_model(parser)
    add_parameters(parser, ExtractionParameters, RecoveryParameters)
    add_view(parser)
    parser.add_argument("--namespace", help="of the nodes and their topics")
    parser.epilog = "Any other parameter or remapping can follow --ros-args."


def run(args: argparse.Namespace) -> None:
    """Leave the ROS domain and discovery as the user set them."""
    from ...ros.extraction import ExtractionNode
    from ...ros.process import ros_process
    from ...ros.publisher import PublisherNode
    from ...ros.recovery import RecoveryNode

    with ros_process(args.ros_args) as process:
        publisher = PublisherNode(overrides=given(args, PublisherParameters), namespace=args.namespace)
        extraction = ExtractionNode(overrides=given(args, ExtractionParameters), namespace=args.namespace)
        recovery = RecoveryNode(overrides=given(args, RecoveryParameters), namespace=args.namespace)
        source, settings = publisher.peek(), extraction.read_settings()
        if not (settings.world_frame or (source and source.posed and not settings.names_a_mount)):
            settings.mount(source.mount if source else None)
        publisher.feed(extraction)
        extraction.feed(recovery)
        for node in (recovery, extraction, publisher):
            process.add(node)
        if args.view:
            from ...ros.watcher import Watcher

            process.add(watcher := Watcher(args.namespace, body_model=recovery.read_settings().body_model))
            process.at_exit(watcher.serve(args.view_host, args.view))
        process.spin()
