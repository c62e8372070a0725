"""Regions as users write them in parameters: chains of TF frames, and boxes."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from ..core.arrays import Floats
from ..core.errors import SettingError
from ..core.pose import Pose
from ..perception.ignoring import IgnoredRegions

MAX_LINK_RADIUS = 2.0
"""[m]."""


@dataclass(frozen=True)
class Chain:
    """Parts of a robot: a capsule from each frame's origin to the next one's, and a ball around the last."""

    frames: tuple[str, ...]
    radii: tuple[float, ...]
    """Of the capsule that starts at each frame [m]."""


def parse_chains(texts: Iterable[str], name: str) -> list[Chain]:
    """Read the parameter `name`, whose items are like `base:0.15 elbow:0.1 wrist tool0:0.2`.

    A frame without a radius has that of the frame before it.
    """
    chains = []
    for text in texts:
        frames, radii, radius = [], [], math.nan
        for word in text.replace(",", " ").split():
            frame, _, given = word.partition(":")
            try:
                radius = float(given) if given else radius
            except ValueError:
                radius = math.nan
            if not (frame and not frame.replace(".", "").isdigit() and 0 <= radius <= MAX_LINK_RADIUS):
                raise SettingError(
                    f"{name} has '{word}'. Give TF frames with radii of 0 to {MAX_LINK_RADIUS:g} m, "
                    "such as 'base_link:0.15 elbow:0.1 tool0:0.1'."
                )
            frames.append(frame)
            radii.append(radius)
        if frames:
            chains.append(Chain(tuple(frames), tuple(radii)))
    return chains


def chain_capsules(chains: Sequence[Chain], locate: Callable[[str], Floats]) -> Floats:
    """(capsule, 7) two ends and a radius [m], in the frame that `locate` gives (4, 4) transforms into."""
    capsules = []
    for chain in chains:
        origins = [locate(frame)[:3, 3].tolist() for frame in chain.frames]
        links = zip(origins, origins[1:] + origins[-1:], chain.radii, strict=True)
        capsules += [[*start, *end, radius] for start, end, radius in links]
        if len(origins) > 1 and chain.radii[-1] <= chain.radii[-2]:  # The last capsule holds the ball.
            capsules.pop()
    return np.array(capsules, np.float32).reshape(-1, 7)


def parse_boxes(numbers: Sequence[float]) -> Floats:
    """(box, 2, 3) lowest and highest corners [m, world], from two opposite corners for each."""
    if len(numbers) % 6:
        raise SettingError(
            f"ignore_boxes has {len(numbers)} numbers; give 6 for each box: x1 y1 z1 x2 y2 z2, in metres."
        )
    return np.sort(np.array(numbers, np.float32).reshape(-1, 2, 3), axis=1)


def outside_boxes(points: Floats, pose: Pose, boxes: Floats) -> Floats:
    """The (point, 4 or 5) points [sensor frame] that lie outside every box and the radar's blur."""
    with np.errstate(over="ignore", invalid="ignore"):
        for low, high in boxes[..., None]:
            # A point's way out of the box is judged as its way from a dot at the box's centre would be.
            xyz = pose.rotation @ points[:, :3].T + pose.antenna[:, None]
            centre = pose.to_sensor((low + high)[:, 0] / 2)
            beyond = (xyz - xyz.clip(low, high)).T @ pose.rotation + centre
            numbered = np.column_stack([beyond, np.arange(len(points), dtype=np.float32)])
            points = points[IgnoredRegions([*centre, *centre, 0]).without(numbered)[:, 3].astype(int)]
    return points
