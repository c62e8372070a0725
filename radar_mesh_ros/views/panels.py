"""Square pictures of points and bodies on the floor."""

import math
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw

from ..core.arrays import Bools, Floats
from ..core.body.person import Person, State
from ..core.body.skeleton import JOINT, JOINT_NAMES, JOINTS, PARENTS
from ..core.pose import Mount
from .captions import label
from .palette import SPARSE, person_colour, rank_colours

_SIZE = 360
_BACKGROUND = (16, 18, 24)
_LINES = (52, 56, 68)
_TEXT = (205, 208, 215)
_FOCAL = 1.6
"""In widths of the picture."""
_EYE = np.array([-4.6, -1.7, 1.0])
"""From what the camera looks at, when it is nearest [m]."""
_WAIST = 0.95
_ELBOW_ROOM = 0.6
"""Kept in the picture beyond the farthest pelvis [m]."""
_FLOOR_MARGIN = 2
_LARGEST_FLOOR = 20
"""From the middle of the drawn floor to its side [m]."""


class Camera:
    """Looks at a spot on the floor from behind the radar, a little to its right and above.

    It stands far enough back to see whoever is within `reach` [m] of the spot.
    """

    def __init__(self, spot: Floats, reach: float = 0.0) -> None:
        self.spot = spot
        self.reach = reach
        target = np.array([spot[0], spot[1], _WAIST])
        needed = (reach + _ELBOW_ROOM) * math.hypot(1, 2 * _FOCAL)
        self.eye = target + _EYE * max(1.0, needed / float(np.linalg.norm(_EYE)))
        ahead = (target - self.eye) / np.linalg.norm(target - self.eye)
        right = np.cross(ahead, [0, 0, 1]) / np.hypot(*ahead[:2])
        self._axes = np.stack([right, np.cross(ahead, right), ahead], 1)

    @classmethod
    def around(cls, pelvises: Sequence[Floats]) -> "Camera":
        """One that has all of these (3,) places [m, floor frame] in its picture."""
        places = np.reshape(pelvises, (-1, 3))[:, :2] if len(pelvises) else np.array([[3.0, 0.0]])
        middle = (places.min(0) + places.max(0)) / 2
        return cls(middle, float(np.linalg.norm(places - middle, axis=1).max()))

    def __call__(self, xyz: Floats) -> tuple[Floats, Floats]:
        """(..., 2) pixels and (...) depths [m] of (..., 3) positions [m, floor frame]."""
        seen = (xyz - self.eye) @ self._axes
        depth = np.maximum(seen[..., 2], 0.3)
        return _SIZE * (0.5 + _FOCAL * seen[..., :2] / depth[..., None]), depth


def panel(camera: Camera, title: str) -> tuple[Image.Image, ImageDraw.ImageDraw]:
    """An empty floor of one-metre squares."""
    image = Image.new("RGB", (_SIZE, _SIZE), _BACKGROUND)
    draw = ImageDraw.Draw(image)
    half = min(math.ceil(camera.reach), _LARGEST_FLOOR) + _FLOOR_MARGIN
    x, y = (np.round(value) + np.arange(-half, half + 1) for value in camera.spot[:2])
    corners = np.stack(np.meshgrid(x, y, [0.0]), -1)[:, :, 0]
    for line in (*corners, *corners.swapaxes(0, 1)):
        pixels, depths = camera(line)
        draw.line(pixels[depths > 1].ravel().tolist() or [0, 0], _LINES)
    draw.text((8, 6), title, _TEXT)
    return image, draw


def draw_points(draw: ImageDraw.ImageDraw, camera: Camera, points: Floats, mount: Mount) -> None:
    """Points as `strongest` orders them."""
    radius = 1 if len(points) > SPARSE else 3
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
    """The farthest first, each under their id and posture. Those who are held are dim."""
    for person in sorted(people, key=lambda person: -float(camera(mount.to_floor(person.joints[0]))[1])):
        x, y = camera(mount.to_floor(person.joints) + np.array([0, 0, 0.25]))[0].T
        text = label(person)
        draw.text((x[0] - draw.textlength(text) / 2, y.min() - 12), text, _TEXT)
        if person.body is None:
            draw_bones(draw, camera, mount.to_floor(person.joints), np.ones(JOINTS, bool))
        else:
            colour = np.multiply(person_colour(person.id), 0.5 if person.state == State.HELD else 1)
            draw_mesh(draw, camera, mount.to_floor(person.light_vertices)[person.light_faces], colour)


def side_by_side(*panels: Image.Image) -> Image.Image:
    """One picture."""
    return Image.fromarray(np.hstack([np.asarray(each) for each in panels]))
