"""Write any recording as a ROS 2 bag of /radar/tensor."""

import argparse
from pathlib import Path

from ...core.errors import SettingError
from ...ros.parameters import MountParameters
from ..options import add_mount, add_recording, open_named_recording, settings_of


def arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's options."""
    add_recording(parser)
    add_mount(parser)
    parser.add_argument("-o", "--output", type=Path, required=True, help="a new bag folder")


def run(args: argparse.Namespace) -> None:
    """Keep every frame and point, and the mounting, the poses and the mark of a simulation."""
    from tqdm import tqdm

    from ...core.files import require_new
    from ...io.recordings.bag_writer import write_bag
    from ...io.recordings.opening import whole_frames

    require_new(args.output)
    source = open_named_recording(args.recording, args)
    own = source.mount or source.assumed_mount
    if own and not source.mount:
        print(
            f"Placing the sensor {own.height:g} m above the tensors' floor, as in "
            "M4Human. If it was not, give --mount-height."
        )
    mounting = settings_of(args, MountParameters)
    if source.posed and mounting.names_a_mount:
        raise SettingError(
            f"{source.name} has a pose for every frame, which is kept. Leave the mounting out."
        )
    mount = mounting.mount(own) if own or mounting.names_a_mount else None
    frames = (frame for _, frame in whole_frames(source, args.skip_bad_frames))
    count = write_bag(
        args.output, tqdm(frames, "convert", unit="frame", disable=None), mount, source.simulated
    )
    print(f"Wrote {args.output}: {count} frames.")
