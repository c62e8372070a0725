"""A GIF of the radar's points beside the recovered bodies."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from ..arrays import Floats
from ..body.person import Person, State
from ..files import replacing
from ..frames import Frame, Mount
from .palette import person_colour, rank_colours, strongest

MAX_FRAMES = 600
"""A GIF shows this many frames from the start of a recording."""
_SIZE = 360
_BACKGROUND, _LINES, _TEXT = (16, 18, 24), (52, 56, 68), (205, 208, 215)


class _Camera:
    """Looks at a spot on the floor from behind the radar, a little to its right and above."""

    def __init__(self, spot: Floats) -> None:
        target = np.array([spot[0], spot[1], 0.95])
        self.eye = target + np.array([-4.6, -1.7, 1.0])
        ahead = (target - self.eye) / np.linalg.norm(target - self.eye)
        right = np.cross(ahead, [0, 0, 1]) / np.hypot(*ahead[:2])
        self._axes = np.stack([right, np.cross(ahead, right), ahead], 1)

    def __call__(self, xyz: Floats) -> tuple[Floats, Floats]:
        """(..., 2) pixels and (...) depths [m] of (..., 3) positions [m, floor frame]."""
        seen = (xyz - self.eye) @ self._axes
        depth = np.maximum(seen[..., 2], 0.3)
        return _SIZE * (0.5 + 1.6 * seen[..., :2] / depth[..., None]), depth


def _panel(camera: _Camera, title: str) -> tuple[Image.Image, ImageDraw.ImageDraw]:
    image = Image.new("RGB", (_SIZE, _SIZE), _BACKGROUND)
    draw = ImageDraw.Draw(image)
    corners = np.stack(np.meshgrid(np.arange(1, 7), np.arange(-3, 4), [0]), -1)[:, :, 0].astype(float)
    for line in (*corners, *corners.swapaxes(0, 1)):
        pixels, depths = camera(line)
        draw.line(pixels[depths > 1].ravel().tolist() or [0, 0], _LINES)
    draw.text((8, 6), title, _TEXT)
    return image, draw


def _draw_points(draw: ImageDraw.ImageDraw, camera: _Camera, points: Floats, mount: Mount) -> None:
    radius = 1 if len(points) > 300 else 3
    colours = rank_colours(len(points)).tolist()
    for (x, y), colour in zip(camera(mount.to_floor(points[:, :3]))[0].tolist(), colours, strict=True):
        draw.ellipse((x - radius, y - radius, x + radius, y + radius), tuple(colour))


def _draw_body(draw: ImageDraw.ImageDraw, camera: _Camera, person: Person, mount: Mount) -> None:
    triangles = mount.to_floor(person.light_vertices)[person.light_faces]
    normals = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
    light = camera.eye + np.array([0, 2, 2]) - triangles[:, 0]
    lit = np.abs((normals * light).sum(1)) / (
        np.linalg.norm(normals, axis=1) * np.linalg.norm(light, axis=1) + 1e-12
    )
    shades = np.round((0.35 + 0.65 * lit) * 16) / 16 * (0.5 if person.state == State.HELD else 1)
    colours = np.outer(shades * 255, person_colour(person.id)).astype(int)
    pixels, depths = camera(triangles)
    order = (-depths.sum(1)).argsort()
    for corners, colour in zip(pixels[order].reshape(-1, 6).tolist(), colours[order].tolist(), strict=True):
        draw.polygon(corners, tuple(colour))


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
        camera = _Camera(np.median(pelvises, 0) if pelvises else np.array([3.0, 0, 0]))
        pictures = []
        for frame, people, mount in shots:
            left, points = _panel(camera, "radar (simulated)" if simulated else "radar")
            right, bodies = _panel(camera, "recovered bodies")
            _draw_points(points, camera, frame.points, mount)
            for person in sorted(people, key=lambda person: -person.x):
                _draw_body(bodies, camera, person, mount)
            both = Image.fromarray(np.hstack([np.asarray(left), np.asarray(right)]))
            pictures.append(both.quantize(128, Image.Quantize.FASTOCTREE))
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
