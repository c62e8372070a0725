"""A GIF of the radar's points beside the recovered bodies."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from ..core.body.person import Person
from ..core.files import replacing
from ..core.frames import Frame
from ..core.pose import Mount
from .palette import strongest
from .panels import Camera, draw_people, draw_points, panel, side_by_side

MAX_FRAMES = 600
"""A GIF shows this many frames from the start of a recording."""


class Film:
    """Keeps the first frames that it is shown."""

    def __init__(self) -> None:
        self.shots: list[tuple[Frame, Sequence[Person], Mount]] = []

    def __call__(self, frame: Frame, people: Sequence[Person], mount: Mount) -> None:
        """Keep a frame's strongest points, and its people."""
        if len(self.shots) < MAX_FRAMES:
            self.shots.append((Frame(frame.stamp_ns, strongest(frame.points)), people, mount))

    def write(self, path: Path, simulated: bool) -> None:
        """Draw them as a GIF, at the pace of their stamps."""
        shots = self.shots
        pelvises = [mount.to_floor(person.joints[0]) for _, people, mount in shots for person in people]
        camera = Camera(np.median(pelvises, 0) if pelvises else np.array([3.0, 0, 0]))
        pictures = []
        for frame, people, mount in shots:
            left, points = panel(camera, "radar (simulated)" if simulated else "radar")
            right, bodies = panel(camera, "recovered bodies")
            draw_points(points, camera, frame.points, mount)
            draw_people(bodies, camera, people, mount)
            pictures.append(side_by_side(left, right).quantize(128, Image.Quantize.FASTOCTREE))
        period = np.median(np.diff([frame.stamp for frame, *_ in shots])) if len(shots) > 1 else 0.1
        with replacing(path) as partial:
            pictures[0].save(
                partial,
                "GIF",
                save_all=True,
                append_images=pictures[1:],
                duration=int(np.clip(1000 * period, 20, 1000)),
                loop=0,
            )
