"""Opening any recording that the project reads."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from ..arrays import Floats
from ..errors import FrameError, RecordingError
from ..frames import Frame
from ..messages.clouds import REP_103, axes_matrix
from . import mars
from .scenes import load_scene
from .source import Frames, Source

BUILTIN_SCENE = Path(__file__).parents[1] / "data" / "demo.npz"


def at_rate(clouds: Iterable[Floats], rate: float) -> Frames:
    """Frames for points that have no times, stamped from zero at `rate` [Hz]."""
    for index, points in enumerate(clouds):
        yield Frame(round(index * 1e9 / rate), points)


def open_scene(path: Path) -> Source:
    """One scene of a prepared dataset."""
    scene = load_scene(path)
    model = "vayyar" if scene.tags["dataset"].endswith("tensor") else "ti"
    return Source(str(path), lambda: (frame for frame in scene.frames()), scene.mount, model, scene.tags["origin"] == "simulated")


def open_builtin() -> Source:
    """The simulated scene that ships with the package."""
    return replace(open_scene(BUILTIN_SCENE), name="the built-in scene")


def open_recording(path: Path, topic: str = "", axes: str = REP_103, frame_rate: float | None = None) -> Source:
    """Open a recording by its kind.

    Args:
        path: The file or folder.
        topic: Of a bag, where it has several clouds.
        axes: Of a bag's clouds, as `axes_matrix` takes them.
        frame_rate: Of a recording without times [Hz], instead of its sensor's usual one.
    """
    path = path.expanduser()
    if not path.exists():
        raise RecordingError(f"{path} does not exist. Give the path of a recording.")
    suffix = path.suffix.lower()
    if suffix == ".mat":
        clip = mars.read_clip(path)
        return Source(str(path), lambda: at_rate(clip, frame_rate or mars.RATE), mars.MOUNT, "ti")
    if suffix == ".npz":
        return open_scene(path)
    from .bags import open_bag

    return open_bag(path.parent if path.name == "metadata.yaml" else path, topic, axes_matrix(axes))


def whole_frames(source: Source, skip_bad: bool = False) -> Iterator[tuple[int, Frame]]:
    """A recording's frames with their indices, for offline work. It is an error if there are none."""
    count = 0
    for index, frame in enumerate(source.frames()):
        if not isinstance(frame, FrameError):
            count += 1
            yield index, frame
        elif not skip_bad:
            raise RecordingError(f"Frame {index} of {source.name}: {frame} To leave out such frames, add --skip-bad-frames.")
    if not count:
        raise RecordingError(f"{source.name} has no readable frames. Check that it is the right recording.")
