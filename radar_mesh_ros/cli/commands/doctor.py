"""Say what is wrong with a set-up: packages, ROS, serial ports, and whether frames come and suit."""

import argparse

from ..options import add_model, add_source, positive, settings_of


def arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's options."""
    add_source(parser)
    add_model(parser)
    parser.add_argument(
        "--seconds", type=positive(float), help="how much to read (default: 12 live, 60 of a recording)"
    )
    parser.epilog = "It takes the options of `run`. It opens the sensor itself, so stop the nodes first."


def run(args: argparse.Namespace) -> None:
    """Print a line for each check, and fail if any does."""
    from ...core.errors import RadarMeshError
    from ...ros.parameters import ModelParameters, PublisherParameters
    from ..checkup.installation import check_installation
    from ..checkup.stream import check_stream

    settings, model = settings_of(args, PublisherParameters), settings_of(args, ModelParameters)
    problems = 0
    for findings in (check_installation(), check_stream(settings, model, args.body_model, args.seconds)):
        for level, text in findings:
            print(f"{level:8} {text}", flush=True)
            problems += level == "PROBLEM"
    if problems:
        raise RadarMeshError(f"{problems} of the checks failed. Their lines above give the fixes.")
