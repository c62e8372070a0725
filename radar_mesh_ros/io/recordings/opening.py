"""Opening any recording that the project reads."""

import logging
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from ...core.errors import FrameError, RecordingError, SettingError
from ...core.frames import Frame
from ..messages.clouds import axes_matrix
from ..source import Source, at_rate, in_numbered_order, refuse_axes, signed
from . import clips, mars, milliflow, point_tables, tables, tensors, ti_captures, ti_replays
from .archives import array_names
from .m4human_layout import m4human_folder
from .salvage import is_bag
from .scenes import load_scene

BUILTIN_SCENE = Path(__file__).parents[2] / "data" / "demo.npz"
_log = logging.getLogger(__name__)


def open_scene(path: Path) -> Source:
    """One scene of a prepared dataset."""
    scene = load_scene(path)
    return Source(
        str(path),
        lambda: (frame for frame in scene.frames()),
        scene.mount,
        "vayyar" if scene.tags.get("radar", scene.tags["dataset"]).endswith("tensor") else "ti",
        simulated=scene.tags["origin"] == "simulated",
        posed=scene.placements is not None,
    )


def open_builtin() -> Source:
    """The simulated scene that ships with the package."""
    return replace(open_scene(BUILTIN_SCENE), name="the built-in scene")


def _parts(path: Path, pattern: str) -> list[Path]:
    """A folder's files that match `pattern`, if they are one recording's: alike but for a number."""
    parts = in_numbered_order(path.glob(pattern))
    if len({re.sub(r"\d+\D*$", "", part.name) for part in parts}) > 1:
        raise RecordingError(f"{path} holds more than one recording. Name one, such as {parts[0]}.")
    numbers = [int(found[-1]) for part in parts if (found := re.findall(r"\d+", part.name))]
    if numbers and (missing := numbers[-1] - numbers[0] + 1 - len(numbers)) > 0:
        _log.warning("%s lacks %d of the parts numbered %d to %d.", path, missing, numbers[0], numbers[-1])
    return parts


def _open_with_known_axes(path: Path, frame_rate: float | None, mount_height: float | None) -> Source | None:
    """Any recording whose format fixes its axes, but M4Human's."""
    suffix = "" if path.is_dir() else path.suffix.lower()
    if replays := ([path] if suffix == ".json" else _parts(path, "replay_*.json")):
        return ti_replays.open_replay(replays, frame_rate)
    arrays = array_names(path) if suffix == ".npz" else set()
    if "xyz_mm" in arrays:
        return open_scene(path)
    if arrays >= clips.ARRAYS:
        return clips.open_clip(path, frame_rate)
    if suffix in (".npy", ".npz"):
        return tensors.open_arrays(path, mount_height, frame_rate)
    mats = (
        [path] if suffix == ".mat" else in_numbered_order([*path.glob("*.mat")] or path.glob("mmwave/*.mat"))
    )
    if mats and tensors.is_mars_clip(mats[0]):
        if path.is_dir():
            raise RecordingError(
                f"{path} holds MARS clips, each a recording of its own. Name one, such as {mats[0]}."
            )
        clip = mars.read_clip(path)
        return Source(str(path), lambda: at_rate(clip, frame_rate or mars.RATE), mars.MOUNT, "ti")
    if mats:
        return tensors.open_mat_frames(mats, mount_height, frame_rate)
    captures = [path] if suffix in (".dat", ".bin") else _parts(path, "*.bin")
    return ti_captures.open_capture(captures, frame_rate) if captures else None


def open_recording(
    path: Path,
    topic: str = "",
    axes: str = "",
    frame_rate: float | None = None,
    mount_height: float | None = None,
    clip: str = "",
    cfar: bool = False,
    *,
    doppler_sign: int = 1,
    unit: str = "",
    world_frame: str = "",
    floor_height: float = 0.0,
    frame_id: str = "",
) -> Source:
    """Open a recording by its kind.

    Args:
        path: The file or folder.
        topic: Of a bag, where it has several radars.
        axes: Of a bag, a table or a milliFlow clip, as `axes_matrix` takes them. Others refuse them.
        frame_rate: Of a recording without times [Hz], instead of its sensor's usual one.
        mount_height: Brings dense tensors, which stand on the floor, into the sensor frame [m].
        clip: Of M4Human, a subject or `subject/action`, instead of all.
        cfar: Of M4Human, the CFAR points instead of the tensors.
        doppler_sign: -1 if the recording's velocities are positive when approaching.
        unit: Of a table's positions: m, cm or mm.
        world_frame: With it, each frame's pose comes from a bag's TF.
        floor_height: z of the floor in `world_frame` [m].
        frame_id: The sensor's frame in a bag's TF, instead of the one that its clouds name.
    """
    path, turn = path.expanduser(), axes_matrix(axes)
    if not path.exists():
        raise RecordingError(f"{path} does not exist. Give the path of a recording.")
    lmdb_folder = m4human_folder(path)
    is_table = not path.is_dir() and path.suffix.lower() in tables.SUFFIXES
    if (clip or cfar) and not lmdb_folder:
        raise SettingError(
            f"--clip and --cfar are for M4Human, and {path} has no .lmdb files. Leave them out."
        )
    if unit not in ("", "m") and not is_table:
        raise SettingError(f"unit is for tables of points, and {path} is none. Leave it out.")
    if lmdb_folder:
        from .m4human import open_clips

        refuse_axes(str(path), axes)
        source = open_clips(lmdb_folder, clip, cfar, frame_rate, mount_height)
    elif is_table:
        source = point_tables.open_table(path, axes, unit, frame_rate)
    elif is_bag(path):
        from .bag_poses import World
        from .bags import open_bag

        source = open_bag(
            path, topic, turn, World(world_frame, floor_height) if world_frame else None, frame_id
        )
    elif known := _open_with_known_axes(path, frame_rate, mount_height):
        refuse_axes(str(path), axes)
        source = known
    elif samples := milliflow.samples(path):
        source = milliflow.open_clip(samples, axes, frame_rate)
    else:
        raise RecordingError(
            f"{path} is no kind of recording that can be read. Give a bag (a folder, .mcap, .db3 or .bag), a "
            "table of points (.csv), a TI capture or replay (.dat, .bin, .json, or a folder of parts), a "
            "MARS or milliFlow clip, M4Human's folder, a folder of Vayyar .mat frames, or a .npy or .npz."
        )
    if world_frame and not source.posed:
        _log.warning("%s has no TF of its own, so it cannot place the radar in %s.", path, world_frame)
    return signed(source, doppler_sign)


def whole_frames(source: Source, skip_bad: bool = False) -> Iterator[tuple[int, Frame]]:
    """A recording's frames with their indices, for offline work. It is an error if there are none."""
    count = 0
    for index, frame in enumerate(source.frames()):
        if isinstance(frame, Frame):
            count += 1
            yield index, frame
        elif isinstance(frame, FrameError) and not skip_bad:
            raise RecordingError(
                f"Frame {index} of {source.name}: {frame} To leave out such frames, add --skip-bad-frames."
            )
    if not count:
        raise RecordingError(f"{source.name} has no readable frames. Check that it is the right recording.")
