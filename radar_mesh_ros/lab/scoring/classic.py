"""The tracker that users write themselves: DBSCAN, a Kalman filter for each person, Hungarian matching."""

from collections import deque
from dataclasses import dataclass, field

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

from ...core.arrays import Floats
from ...core.pose import Mount

_WINDOW_SECONDS = 0.3
"""Points are clustered over this long, as one frame has too few."""
_MOST_POINTS = 300
_NEIGHBOUR_RADIUS = 0.4
"""DBSCAN's epsilon [m]."""
_CORE_NEIGHBOURS = 6
_GATE = 1.0
"""A cluster further than this from a track is not its person [m]."""
_TENTATIVE_PENALTY = 0.3
"""Added to a tentative track's distances, so that a confirmed one is served first [m]."""
_ELBOW_ROOM = 0.7
"""No track starts within this of another [m]."""
_CONFIRMING_SECONDS = 0.6
_PATIENCE_SECONDS = {"tentative": 0.15, "walking": 1.0, "still": 3.0}
"""How long a track outlives its last cluster."""
_WALKING_SPEED = 0.5
"""[m/s]."""
_CLUSTER_VARIANCE = 0.15**2
"""[m2]."""
_ACCELERATION_DENSITY = 2.0
"""Of the white noise in a person's acceleration [m2/s3]."""
_LOOKING_DOWN = 1.0
"""A radar that is pitched further than this is over the middle of its room [rad]."""


def usual_room(mount: Mount) -> Floats:
    """(2, 3) the lowest and highest corner of the box in which people are sought [m, floor frame]."""
    return np.array([[-3 if mount.pitch > _LOOKING_DOWN else 0.5, -3, 0], [6, 3, 3]])


def cluster_centres(xy: Floats) -> Floats:
    """(cluster, 2) the means of DBSCAN's clusters of (point, 2) places [m]."""
    neighbours = cdist(xy, xy) < _NEIGHBOUR_RADIUS
    cores = np.flatnonzero(neighbours.sum(1) >= _CORE_NEIGHBOURS)
    count, clusters = connected_components(neighbours[np.ix_(cores, cores)], directed=False)
    members = (np.equal.outer(np.arange(count), clusters) @ neighbours[cores]).astype(float)
    return members @ xy / members.sum(1, keepdims=True)


@dataclass
class _Track:
    """A constant-velocity Kalman filter. The two axes are independent, and share one covariance."""

    state: Floats
    """(2, 2) the place [m] and then the velocity [m/s], each along x and y."""
    born: float
    seen: float
    covariance: Floats = field(default_factory=lambda: np.diag([0.05, 1.0]))

    @property
    def confirmed(self) -> bool:
        return self.seen - self.born >= _CONFIRMING_SECONDS

    def predict(self, elapsed: float) -> None:
        motion = np.array([[1, elapsed], [0, 1]])
        noise = np.array([[elapsed**3 / 3, elapsed**2 / 2], [elapsed**2 / 2, elapsed]])
        self.state = motion @ self.state
        self.covariance = motion @ self.covariance @ motion.T + _ACCELERATION_DENSITY * noise

    def correct(self, centre: Floats, stamp: float) -> None:
        gain = self.covariance[:, 0] / (self.covariance[0, 0] + _CLUSTER_VARIANCE)
        self.state = self.state + np.outer(gain, centre - self.state[0])
        self.covariance = self.covariance - np.outer(gain, self.covariance[0])
        self.seen = stamp

    def is_lost(self, stamp: float) -> bool:
        pace = "walking" if np.hypot(*self.state[1]) > _WALKING_SPEED else "still"
        return stamp - self.seen > _PATIENCE_SECONDS[pace if self.confirmed else "tentative"]


class ClassicTracker:
    """Follows clusters of moving points before a fixed radar. It gives places, not bodies."""

    def __init__(self, mount: Mount, room: Floats | None = None) -> None:
        self._mount = mount
        self._room = usual_room(mount) if room is None else room
        self._recent: deque[tuple[float, Floats]] = deque()
        self._tracks: list[_Track] = []
        self._has_doppler = False

    def step(self, points: Floats, stamp: float) -> Floats:
        """(person, 2) places [m, floor frame], after one more frame of `Frame.points` at a time [s]."""
        for track in self._tracks:
            track.predict(max(stamp - self._recent[-1][0], 0))
        self._recent.append((stamp, self._moving(points)))
        while stamp - self._recent[0][0] > _WINDOW_SECONDS - 1e-3:
            self._recent.popleft()
        xy = np.concatenate([places for _, places in self._recent])
        for centre in self._match(cluster_centres(xy[:: len(xy) // _MOST_POINTS + 1]), stamp):
            if all(np.hypot(*(track.state[0] - centre)) > _ELBOW_ROOM for track in self._tracks):
                self._tracks.append(_Track(np.array([centre, (0, 0)]), stamp, stamp))
        self._tracks = [track for track in self._tracks if not track.is_lost(stamp)]
        return np.array([track.state[0] for track in self._tracks if track.confirmed]).reshape(-1, 2)

    def _moving(self, points: Floats) -> Floats:
        """(point, 2) the places of the points in the room that move, or of all, without Doppler."""
        moves = (np.abs(points[:, 4:]) > 0).any(1)
        self._has_doppler |= bool(moves.any())
        xyz = self._mount.to_floor(points[moves, :3] if self._has_doppler else points[:, :3])
        return xyz[((xyz > self._room[0]) & (xyz < self._room[1])).all(1), :2]

    def _match(self, centres: Floats, stamp: float) -> Floats:
        """Correct each track by its cluster, and return the (cluster, 2) centres that are left."""
        gaps = cdist(np.array([track.state[0] for track in self._tracks]).reshape(-1, 2), centres)
        penalties = np.array([0 if track.confirmed else _TENTATIVE_PENALTY for track in self._tracks])
        rows, columns = linear_sum_assignment(np.where(gaps < _GATE, gaps + penalties[:, None], _GATE))
        taken = gaps[rows, columns] < _GATE
        for row, column in zip(rows[taken], columns[taken], strict=True):
            self._tracks[row].correct(centres[column], stamp)
        return np.delete(centres, columns[taken], 0)
