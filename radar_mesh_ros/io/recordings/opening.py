"""Opening any recording that the project reads."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from ...core.errors import FrameError, RecordingError, SettingError
from ...core.frames import Frame
from ...lab.datasets.dataset import m4human_folder
from ..messages.clouds import axes_matrix
from ..source import Source, at_rate, in_numbered_order
from . import clips, mars, milliflow, tensors
from .archives import array_names
from .scenes import load_scene

BUILTIN_SCENE = Path(__file__).parents[2] / "data" / "demo.npz"


def open_scene(path: Path) -> Source:
    """One scene of a prepared dataset."""
    scene = load_scene(path)
    model = "vayyar" if scene.tags.get("radar", scene.tags["dataset"]).endswith("tensor") else "ti"
    return Source(
        str(path),
        lambda: (frame for frame in scene.frames()),
        scene.mount,
        model,
        scene.tags["origin"] == "simulated",
    )


def open_builtin() -> Source:
    """The simulated scene that ships with the package."""
    return replace(open_scene(BUILTIN_SCENE), name="the built-in scene")


def _open_without_topics(path: Path, frame_rate: float | None, mount_height: float | None) -> Source | None:
    """Any recording but a bag."""
    suffix = "" if path.is_dir() else path.suffix.lower()
    if suffix in (".dat", ".bin"):
        from ..sensors.ti import open_capture

        return open_capture(path, frame_rate)
    arrays = array_names(path) if suffix == ".npz" else set()
    if "xyz_mm" in arrays:
        return open_scene(path)
    if arrays >= clips.ARRAYS:
        return clips.open_clip(path)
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
    return tensors.open_mat_frames(mats, mount_height, frame_rate) if mats else None


def open_recording(
    path: Path,
    topic: str = "",
    axes: str = "",
    frame_rate: float | None = None,
    mount_height: float | None = None,
    clip: str = "",
    cfar: bool = False,
) -> Source:
    """Open a recording by its kind.

    Args:
        path: The file or folder.
        topic: Of a bag, where it has several clouds.
        axes: Of a bag's clouds or milliFlow's, as `axes_matrix` takes them.
        frame_rate: Of a recording without times [Hz], instead of its sensor's usual one.
        mount_height: Brings dense tensors, which stand on the floor, into the sensor frame [m].
        clip: Of M4Human, a subject or `subject/action`, instead of all.
        cfar: Of M4Human, the CFAR points instead of the tensors.
    """
    path, turn = path.expanduser(), axes_matrix(axes)
    if not path.exists():
        raise RecordingError(f"{path} does not exist. Give the path of a recording.")
    if folder := m4human_folder(path):
        from .m4human import open_clips

        source: Source | None = open_clips(folder, clip, cfar, frame_rate, mount_height)
    elif clip or cfar:
        raise SettingError(
            f"--clip and --cfar are for M4Human, and {path} has no .lmdb files. Leave them out."
        )
    else:
        source = _open_without_topics(path, frame_rate, mount_height)
    if source:
        if turn is not None:
            raise SettingError(
                f"axes is for bags and topics. Those of {path} are known, and are converted: leave it out."
            )
        return source
    from .bags import open_bag
    from .salvage import is_ros1, storage_files

    path = path.parent if path.name == "metadata.yaml" else path
    if not (is_ros1(path) or storage_files(path)):
        if samples := milliflow.samples(path):
            return milliflow.open_clip(samples, axes, frame_rate)
        raise RecordingError(
            f"{path} is no kind of recording that can be read. Give a bag (a "
            "folder, .mcap, .db3 or .bag), a TI "
            "capture (.dat, .bin), a MARS or milliFlow clip, M4Human's folder, a folder of Vayyar "
            ".mat frames, or tensors in .npy or .npz."
        )
    return open_bag(path, topic, turn)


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
