"""Make a dataset of a fixed sparse radar's recordings, labelled with the paths that people walked."""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from ...core.errors import RecordingError
from ..options import add_mount, add_reading, open_named_recording, positive

if TYPE_CHECKING:
    from ...io.recordings.scenes import Scene


def add_recordings(parser: argparse.ArgumentParser) -> None:
    """Recordings of walkers and of the empty room, and how to read them."""
    parser.add_argument("recordings", type=Path, nargs="+", help="of somebody walking about")
    parser.add_argument(
        "--empty", type=Path, nargs="+", default=[], metavar="RECORDING", help="with nobody to be seen"
    )
    parser.add_argument(
        "--people", type=positive(int), default=1, help="the most that walk at once (default: 1)"
    )
    add_reading(parser)
    add_mount(parser)
    parser.set_defaults(cfar=False)


def arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's options."""
    add_recordings(parser)
    parser.add_argument("-o", "--output", type=Path, required=True, help="a new dataset folder")


def _scenes(path: Path, args: argparse.Namespace, empty: bool) -> Iterator["Scene"]:
    from ...core.pose import choose_mount
    from ...io.recordings.clips import load_clip
    from ...lab.datasets.hindsight import hindsight_paths
    from ...lab.datasets.unlabelled import path_scenes, read_unlabelled
    from ...lab.scoring.recordings import clip_files

    source = open_named_recording(path, args)
    clip = load_clip(path) if clip_files(path) == [path] else None
    about = clip.about if clip else {}
    if about.get("use") == "test":
        print(f"{path}: left out, as it is marked for testing.")
        return
    mount = choose_mount(args.mount_height, args.mount_pitch, source.mount, args.mount_roll)
    tags = {"action": "empty" if empty else str(about.get("group", "walk"))}
    scene = read_unlabelled(
        source,
        mount,
        args.skip_bad_frames,
        tags | ({"walking": "no"} if about.get("walking") is False else {}),
    )
    if empty:
        yield scene
        return
    if clip and clip.path is not None:
        paths = clip.path[None]
    else:
        paths = hindsight_paths(scene.stamps, [frame.points for frame in scene.frames()], mount, args.people)
    scenes = list(path_scenes(scene, paths))
    print(f"{path}: somebody is in view in {sum(map(len, scenes))} of {len(scene)} frames.")
    yield from scenes


def write_dataset(args: argparse.Namespace, folder: Path) -> None:
    """Label the recordings that the options name, as the training split of a folder."""
    from ...io.recordings.scenes import save_scene

    walks = [scene for path in args.recordings for scene in _scenes(path, args, empty=False)]
    if not walks:
        raise RecordingError(
            "Nobody walks in these recordings. Record a minute of one person walking all over the field."
        )
    rooms = [scene for path in args.empty for scene in _scenes(path, args, empty=True)]
    for number, scene in enumerate(walks + rooms):
        save_scene(scene, folder / "train" / f"path-{number:06}.npz")


def run(args: argparse.Namespace) -> None:
    """Write the dataset, whole or not at all."""
    from ...core.files import replacing, require_new

    require_new(args.output)
    with replacing(args.output) as folder:
        write_dataset(args, folder)
    print(f"Wrote {args.output}. Give it to `radar-mesh train` beside a labelled dataset.")
