"""What stage 2 is given of one person before a sparse radar."""

import numpy as np

from ...core.arrays import Floats
from ...core.pose import Pose
from ..reflection import CONFIDENCE, LEVEL, VELOCITY, XYZ, Reflection
from .crops import along_line_of_sight

TOP_POINTS = 64
POINT_FEATURES = ("depth", "side", "z", "level", "confidence", "velocity", "has_doppler", "present")
"""`depth` and `side` are from the anchor, along the line of sight; z is above the floor [m]."""
TRACK_CONTEXT = ("origin_x", "origin_y", "turn", "mount_height", "elapsed", "shift_depth", "shift_side")
"""The anchor [m, floor frame]; how far the line of sight has turned [rad], and the anchor has moved over
the floor [m], in the `elapsed` seconds since the track's last frame, which are 0 in its first."""
LONGEST_PAUSE = 2.0
"""Longer ones are given as this [s]."""


def track_context(anchors: Floats, antennas: Floats, stamps: Floats) -> Floats:
    """(frame, `TRACK_CONTEXT`) of a track, with the origin along the world's axes.

    Args:
        anchors: (frame, 2) [m, world].
        antennas: (frame, 3) [m, world].
        stamps: (frame,) [s].
    """
    sights = anchors - antennas[:, :2]
    bearings = np.arctan2(sights[:, 1], sights[:, 0])
    context = np.zeros((len(anchors), len(TRACK_CONTEXT)), np.float32)
    origin, (turn, height, elapsed), shift = context[:, :2], context[:, 2:5].T, context[:, 5:]
    origin[:] = sights
    height[:] = antennas[:, 2]
    turn[1:] = (bearings[1:] - bearings[:-1] + np.pi) % (2 * np.pi) - np.pi
    elapsed[1:] = np.minimum(stamps[1:] - stamps[:-1], LONGEST_PAUSE)
    shift[1:] = along_line_of_sight(anchors[1:] - anchors[:-1], sights[1:])
    return context


class SparseDescriber:
    """A `Describer` of one track's points."""

    def __init__(self) -> None:
        self._recent: list[tuple[float, ...]] = []

    def __call__(self, reflection: Reflection, pose: Pose) -> dict[str, Floats]:
        """`context` as in `TRACK_CONTEXT`, and (`TOP_POINTS`, `POINT_FEATURES`) `points`, zero-padded."""
        anchor = pose.to_world(reflection.anchor)[:2].tolist()
        self._recent = [
            *self._recent[-1:],
            (*anchor, pose.x, pose.y, pose.mount.height, reflection.age_ms / 1000),
        ]
        recent = np.array(self._recent)
        context = track_context(recent[:, :2], recent[:, 2:5], recent[:, 5])[-1]
        context[:2] = origin = pose.mount.to_floor(reflection.anchor)[:2]

        rows = reflection.rows
        rows = rows[:, np.argsort(-rows[CONFIDENCE] * rows[LEVEL], kind="stable")[:TOP_POINTS]]
        xyz, known = pose.mount.to_floor(rows[XYZ].T), np.isfinite(rows[VELOCITY])
        points = np.zeros((TOP_POINTS, len(POINT_FEATURES)), np.float32)
        points[: len(xyz)] = np.column_stack(
            [
                along_line_of_sight(xyz[:, :2] - origin, origin),
                xyz[:, 2],
                rows[LEVEL],
                rows[CONFIDENCE],
                np.where(known, rows[VELOCITY], 0),
                known,
                np.ones(len(xyz)),
            ]
        )
        return {"context": context, "points": points}
