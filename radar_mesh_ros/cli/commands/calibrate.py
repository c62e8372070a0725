"""Estimate a radar's height, pitch and roll from a minute of someone walking about before it."""

import argparse

from ..options import add_source, positive, settings_of

_LIVE_SECONDS, _RECORDED_SECONDS = 60.0, 600.0
_ANY_HEIGHT = 1.5
"""Vayyar's engine must be told some height before it sends anything [m]."""
_STATURES = (1.0, 2.3)
"""[m]."""


def arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's options."""
    parser.add_argument("recording", nargs="?", help="a bag or other recording; or name a live source")
    add_source(parser)
    parser.add_argument(
        "--seconds", type=positive(float), help="how much to read (default: 60 live, 600 of a recording)"
    )
    parser.add_argument(
        "--person-height", type=positive(float), metavar="M", help="of the walker (default: 1.72)"
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.epilog = (
        "No mounting is needed. --mount-pitch and --mount-roll settle only what the walk does not show. "
        "It opens a sensor itself, so stop the nodes first, or give --topic radar/tensor."
    )


def run(args: argparse.Namespace) -> None:
    """Listen, estimate and print."""
    import sys
    from dataclasses import replace

    from ...core.errors import SettingError
    from ...core.pose import Mount
    from ...ros.parameters import PublisherParameters
    from ...ros.sourcing import open_source, source_kind
    from ..checkup.calibration import as_json, as_text, calibrate

    shortest, tallest = _STATURES
    if args.person_height and not shortest <= args.person_height <= tallest:
        raise SettingError(
            f"--person-height is {args.person_height:g}; give metres, {shortest} to {tallest}."
        )
    settings = settings_of(args, PublisherParameters)
    if args.recording:
        settings = replace(settings, bag=args.recording)
    kind = source_kind(settings)
    if kind == "demo" and not settings.source:
        raise SettingError("Name a recording, or a live radar with --source ti, --source vayyar or --topic.")
    if kind == "vayyar" and settings.mount_height is None:
        settings = replace(settings, mount_height=_ANY_HEIGHT)
    prior = None
    if settings.mount_pitch is not None or settings.mount_roll is not None:
        prior = settings.mount(Mount(_ANY_HEIGHT))

    source = open_source(settings)
    live = source is None or source.live
    seconds = args.seconds or (_LIVE_SECONDS if live else _RECORDED_SECONDS)
    if live:
        print(
            f"Listening for {seconds:g} s. Alone, walk towards, away and across, 1.5 to 5 m from the radar.",
            file=sys.stderr,
        )
    result = calibrate(source, settings, seconds, prior, args.person_height)
    print(as_json(result) if args.json else as_text(result))
