"""Run the three nodes in one process, until stopped."""

import argparse

from ...ros.parameters import ExtractionParameters, PublisherParameters, RecoveryParameters
from ..options import add_model, add_source, add_view, given


def arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's options."""
    add_source(parser)
    add_model(parser)
    add_view(parser)
    parser.add_argument("--namespace", help="of the nodes and their topics")
    parser.epilog = "Any other parameter or remapping can follow --ros-args."


def run(args: argparse.Namespace) -> None:
    """Leave the ROS domain and discovery as the user set them."""
    from ...core.pose import choose_mount
    from ...ros.extraction import ExtractionNode
    from ...ros.process import ros_process
    from ...ros.publisher import PublisherNode
    from ...ros.recovery import RecoveryNode

    with ros_process(args.ros_args) as process:
        publisher = PublisherNode(overrides=given(args, PublisherParameters), namespace=args.namespace)
        source = publisher.peek()
        shared = {"namespace": args.namespace}
        args.model = args.model or (source and source.model)
        extraction = ExtractionNode(overrides=given(args, ExtractionParameters), **shared)
        recovery = RecoveryNode(overrides=given(args, RecoveryParameters), **shared)
        settings = extraction.read_settings()
        mount = choose_mount(settings.mount_height, settings.mount_pitch, source.mount if source else None)
        for node in (recovery, extraction, publisher):
            process.add(node)
        if args.view:
            from ...ros.watcher import Watcher

            process.add(watcher := Watcher(args.namespace, mount, recovery.read_settings().body_model))
            process.at_exit(watcher.serve(args.view_host, args.view, bool(source and source.simulated)))
        process.spin()
