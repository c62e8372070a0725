"""Running a trained stage 1 over a scene, to make what later networks learn from."""

from collections.abc import Iterator

from ...core.errors import FrameError
from ...io.recordings.scenes import Scene
from ...perception.extractor import Extractor
from ...perception.reflection import Reflection


def reflections_in(scene: Scene, extractor: Extractor, frames: range) -> Iterator[list[Reflection]]:
    """The reflections of successive frames, starting with no memory. A refused frame has none."""
    extractor.reset()
    for index in frames:
        try:
            yield extractor.step(scene.frame_points(index), scene.stamps[index], scene.pose(index))
        except FrameError:
            yield []
