"""Make a dataset of your own recordings and their joints, of MARS, or of M4Human."""

import argparse
import math
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from ...core.errors import RecordingError, SettingError
from ...ros.parameters import MountParameters
from ..options import add_mount, add_reading, open_named_recording, settings_of
from ..training_options import add_selection, selection_of

if TYPE_CHECKING:
    from ...io.recordings.scenes import Scene
    from ...lab.datasets.own import Recording


def arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's options."""
    parser.add_argument(
        "sources",
        type=Path,
        nargs="+",
        help="your recordings, all from one set-up; or MARS's or M4Human's folder",
    )
    parser.add_argument("-o", "--output", type=Path, required=True, help="a new dataset folder")
    parser.add_argument(
        "--copies", type=int, default=24, help="moved and resized copies of a sparse radar's training part"
    )
    add_selection(parser)
    parser.add_argument(
        "--joints", type=Path, nargs="+", metavar="FILE", help="a CSV or .npz for each recording"
    )
    parser.add_argument(
        "--joint-axes",
        default="",
        help="where the joints' x, y and z point, seen from the radar (default: forward,left,up)",
    )
    parser.add_argument(
        "--offset",
        type=float,
        nargs=3,
        metavar=("X", "Y", "Z"),
        help="the joints' origin in the radar's frame, in metres (default: estimated with --model)",
    )
    parser.add_argument(
        "--model", help="that estimates the offsets (default: the shipped one for this radar)"
    )
    parser.add_argument(
        "--time-offset",
        type=float,
        metavar="S",
        help="added to the joints' times (default: estimated with --model)",
    )
    add_reading(parser)
    add_mount(parser)


def _recording(path: Path, args: argparse.Namespace) -> "Recording":
    from ...lab.datasets.own import Recording

    source, mounting = open_named_recording(path, args), settings_of(args, MountParameters)
    mount = None if source.posed and not mounting.names_a_mount else mounting.mount(source.mount)
    return Recording.of(source, mount, args.skip_bad_frames)


def _own(args: argparse.Namespace) -> Iterator[tuple[str, "Scene"]]:
    import numpy as np

    from ...io.recordings.joint_files import read_skeletons
    from ...lab.datasets.alignment import offset_option
    from ...lab.datasets.own import Take, estimate_offset, prepare_take
    from ...lab.datasets.synchrony import Agreement, choose_time_offset

    if len(args.joints) != len(args.sources):
        raise SettingError(
            f"There are {len(args.sources)} recordings and {len(args.joints)} files of --joints. "
            "Give one for each, in order."
        )
    if not all(map(math.isfinite, [*(args.offset or []), args.time_offset or 0])):
        raise SettingError("--offset and --time-offset must be finite. Give metres and seconds.")
    recordings = [_recording(path, args) for path in args.sources]
    if len({recording.radar for recording in recordings}) > 1:
        raise RecordingError(
            "Some of the recordings are tensors and some sparse points. Prepare each kind apart."
        )
    model = args.model or recordings[0].radar.default_model
    takes, sightings = [], []
    for recording, joints in zip(recordings, args.joints, strict=True):
        labels, time_offset = read_skeletons(joints), args.time_offset
        if time_offset is None or not args.offset:
            sightings.append(recording.watch(model, args.body_model))
            time_offset = choose_time_offset(Agreement.of(sightings[-1], labels), time_offset, str(joints))
        takes.append(take := Take.of(recording, labels, time_offset))
        print(
            f"{joints}: with --time-offset {time_offset:.2f}, keeping the {take.labelled.sum()} labelled "
            f"frames of {len(take.labelled)}."
        )
    if args.offset:
        offset = np.array(args.offset, np.float32)
    else:
        offset = estimate_offset(takes, sightings, args.joint_axes)
        print(f"Estimated with {model}: {offset_option(offset)}")
    for take in takes:
        take.check(args.joint_axes, offset)
    for number, take in enumerate(takes, 1):
        yield from prepare_take(take, number, args.joint_axes, offset, args.copies)


def _scenes(args: argparse.Namespace) -> Iterator[tuple[str, "Scene"]]:
    from ...io.recordings.m4human_layout import m4human_folder
    from ...lab.datasets.dataset import open_datasets
    from ...lab.datasets.mars import prepare_mars

    if not args.joints and len(args.sources) > 1:
        raise SettingError("Give one folder of MARS or M4Human, or for recordings of your own, add --joints.")
    if args.joints or not m4human_folder(args.sources[0]):
        if args.protocol or args.scale:
            raise SettingError("--protocol and --scale are for M4Human's folder. Leave them out.")
        return _own(args) if args.joints else prepare_mars(args.sources[0], args.copies)
    (dataset,) = open_datasets(args.sources, selection_of(args), args.body_model)
    return (
        (f"{split}/{entry.name}", entry.load())
        for split, entries in dataset.splits.items()
        for entry in entries
    )


def run(args: argparse.Namespace) -> None:
    """Write the dataset, whole or not at all."""
    from tqdm import tqdm

    from ...core.files import replacing, require_new
    from ...io.recordings.scenes import save_scene

    require_new(args.output)
    with replacing(args.output) as folder:
        for name, scene in tqdm(_scenes(args), "prepare", unit="scene", disable=None):
            save_scene(scene, folder / f"{name}.npz")
    print(f"Wrote {args.output}. Next: radar-mesh train {args.output} -o RUN")
