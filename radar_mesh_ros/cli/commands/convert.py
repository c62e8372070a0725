"""Write any recording as a ROS 2 bag of /radar/tensor."""

import argparse
from pathlib import Path

from ..options import add_mount, add_recording, open_named_recording


def arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's options."""
    add_recording(parser)
    add_mount(parser)
    parser.add_argument("-o", "--output", type=Path, required=True, help="a new bag folder")


def run(args: argparse.Namespace) -> None:
    """Keep every frame and point, and the mounting where it is known."""
    from tqdm import tqdm

    from ...core.files import require_new
    from ...core.pose import choose_mount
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
    unknown = args.mount_height is None and args.mount_pitch is None and own is None
    mount = None if unknown else choose_mount(args.mount_height, args.mount_pitch, own)
    frames = (frame for _, frame in whole_frames(source, args.skip_bad_frames))
    count = write_bag(args.output, tqdm(frames, "convert", unit="frame", disable=None), mount)
    print(f"Wrote {args.output}: {count} frames.")
