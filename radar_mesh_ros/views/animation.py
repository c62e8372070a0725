"""A GIF of the radar's points beside the recovered bodies."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from ..core.body.person import Person
from ..core.files import replacing
from ..core.frames import Frame
from ..core.pose import Pose
from ..io.exports.results import AssumedFloor, Result
from .palette import strongest
from .panels import Camera, draw_people, draw_points, panel, side_by_side

MAX_FRAMES = 600
"""A GIF shows this many frames from the start of a recording."""
_COLOURS = 128
_USUAL_PERIOD = 0.1


class Film:
    """Keeps the first frames that it is shown, and draws them in the floor frame of each."""

    def __init__(self) -> None:
        self.shots: list[Result] = []
        self._floor = AssumedFloor()

    def __call__(self, frame: Frame, people: Sequence[Person], pose: Pose) -> None:
        """Keep a frame and its people."""
        self.add(Result(len(self.shots), frame.stamp, people, pose, frame.points))

    def add(self, result: Result) -> None:
        """Keep a result, with only its strongest points."""
        if len(self.shots) < MAX_FRAMES:
            self.shots.append(
                replace(result, points=None if result.points is None else strongest(result.points))
            )

    def write(self, path: Path, simulated: bool) -> None:
        """Draw them as a GIF, at the pace of their stamps."""
        steps = [step for step in np.diff([shot.stamp for shot in self.shots]) if math.isfinite(step)]
        milliseconds = int(np.clip(1000 * np.median(steps or [_USUAL_PERIOD]), 20, 1000))
        pictures = self._pictures("radar (simulated)" if simulated else "radar")
        with replacing(path) as partial:
            next(pictures).save(
                partial, "GIF", save_all=True, append_images=pictures, duration=milliseconds, loop=0
            )

    def _pictures(self, title: str) -> Iterator[Image.Image]:
        mounts = [(shot.pose or self._floor(shot.people)).mount for shot in self.shots]
        shots = list(zip(self.shots, mounts, strict=True))
        camera = Camera.around(
            [mount.to_floor(each.joints[0]) for shot, mount in shots for each in shot.people]
        )
        with_radar = any(shot.points is not None for shot in self.shots)
        for shot, mount in shots:
            left, points = panel(camera, title)
            right, bodies = panel(camera, "BLIND: nothing is known" if shot.blind else "recovered bodies")
            if shot.points is not None:
                draw_points(points, camera, shot.points, mount)
            draw_people(bodies, camera, shot.people, mount)
            picture = side_by_side(left, right) if with_radar else right
            yield picture.quantize(_COLOURS, Image.FASTOCTREE)  # type: ignore[attr-defined]
