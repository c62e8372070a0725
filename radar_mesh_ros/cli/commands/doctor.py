"""Say what is wrong with a set-up: packages, ROS, serial ports, and whether frames come and suit."""

import argparse

from ..options import add_model, add_source, given, positive


def arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's options."""
    add_source(parser)
    add_model(parser)
    parser.add_argument(
        "--seconds", type=positive(float), default=6.0, help="how long to listen (default: 6)"
    )
    parser.epilog = "It takes the options of `run`. It opens the sensor itself, so stop the nodes first."


def run(args: argparse.Namespace) -> None:
    """Print a line for each check, and fail if any does."""
    from ...core.errors import RadarMeshError
    from ...ros.parameters import PublisherParameters
    from ..checkup.installation import check_installation
    from ..checkup.stream import check_stream

    settings, problems = PublisherParameters(**given(args, PublisherParameters)), 0
    for findings in (
        check_installation(),
        check_stream(settings, args.model, args.mount_pitch, args.body_model, args.seconds),
    ):
        for level, text in findings:
            print(f"{level:8} {text}", flush=True)
            problems += level == "PROBLEM"
    if problems:
        raise RadarMeshError(f"{problems} of the checks failed. Their lines above give the fixes.")
