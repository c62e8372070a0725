"""Square pictures of points and bodies on the floor."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw

from ..core.arrays import Bools, Floats
from ..core.body.person import Person, State
from ..core.body.skeleton import JOINT, JOINT_NAMES, JOINTS, PARENTS
from ..core.pose import Mount
from .palette import person_colour, rank_colours

_SIZE = 360
_BACKGROUND, _LINES, _TEXT = (16, 18, 24), (52, 56, 68), (205, 208, 215)


class Camera:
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


def panel(camera: Camera, title: str) -> tuple[Image.Image, ImageDraw.ImageDraw]:
    """An empty floor."""
    image = Image.new("RGB", (_SIZE, _SIZE), _BACKGROUND)
    draw = ImageDraw.Draw(image)
    corners = np.stack(np.meshgrid(np.arange(1, 7), np.arange(-3, 4), [0]), -1)[:, :, 0].astype(float)
    for line in (*corners, *corners.swapaxes(0, 1)):
        pixels, depths = camera(line)
        draw.line(pixels[depths > 1].ravel().tolist() or [0, 0], _LINES)
    draw.text((8, 6), title, _TEXT)
    return image, draw


def draw_points(draw: ImageDraw.ImageDraw, camera: Camera, points: Floats, mount: Mount) -> None:
    """Points as `strongest` orders them."""
    radius = 1 if len(points) > 300 else 3
    colours = rank_colours(len(points)).tolist()
    for (x, y), colour in zip(camera(mount.to_floor(points[:, :3]))[0].tolist(), colours, strict=True):
        draw.ellipse((x - radius, y - radius, x + radius, y + radius), tuple(colour))


def draw_mesh(draw: ImageDraw.ImageDraw, camera: Camera, triangles: Floats, colour: Floats) -> None:
    """Shade (face, 3, 3) triangles [m, floor frame] in a (3,) colour from 0 to 1."""
    normals = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
    light = camera.eye + np.array([0, 2, 2]) - triangles[:, 0]
    lit = np.abs((normals * light).sum(1)) / (
        np.linalg.norm(normals, axis=1) * np.linalg.norm(light, axis=1) + 1e-12
    )
    shades = np.round((0.35 + 0.65 * lit) * 16) / 16
    colours = np.outer(shades * 255, colour).astype(int)
    pixels, depths = camera(triangles)
    order = (-depths.sum(1)).argsort()
    for corners, shade in zip(pixels[order].reshape(-1, 6).tolist(), colours[order].tolist(), strict=True):
        draw.polygon(corners, tuple(shade))


def draw_bones(draw: ImageDraw.ImageDraw, camera: Camera, joints: Floats, known: Bools) -> None:
    """The (22,) `known` ones of (22, 3) joints [m, floor frame], each joined to the next known above it."""
    pixels = camera(joints)[0]
    for joint in np.flatnonzero(known)[1:]:
        above = JOINT["neck"] if JOINT_NAMES[joint].endswith("shoulder") else PARENTS[joint]
        while above and not known[above]:
            above = PARENTS[above]
        draw.line(pixels[[joint, above]].ravel().tolist(), _TEXT, 3)


def draw_people(draw: ImageDraw.ImageDraw, camera: Camera, people: Sequence[Person], mount: Mount) -> None:
    """The farthest first. Those who are held are dim."""
    for person in sorted(people, key=lambda person: -person.x):
        if person.body is None:
            draw_bones(draw, camera, mount.to_floor(person.joints), np.ones(JOINTS, bool))
        else:
            colour = np.multiply(person_colour(person.id), 0.5 if person.state == State.HELD else 1)
            draw_mesh(draw, camera, mount.to_floor(person.light_vertices)[person.light_faces], colour)


def side_by_side(*panels: Image.Image) -> Image.Image:
    """One picture."""
    return Image.fromarray(np.hstack([np.asarray(each) for each in panels]))
