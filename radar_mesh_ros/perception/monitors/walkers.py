"""Finding people who walk from their echoes alone, whichever way up the radar is.

No network is asked, since a network puts feet on whatever floor it is told of.
"""

import math
from collections import deque
from dataclasses import dataclass

import numpy as np

from ...core.arrays import Floats
from .inspection import echoes, moving, spread_sample

GLIMPSE = 0.4
"""Seconds of frames that make one glimpse."""
_POINTS = 64
"""Kept of each glimpse."""
_BATCH = 4
"""Glimpses that are clustered together, which shares out NumPy's overhead."""
_CLUSTERS = 3
_RADIUS = 0.95
"""Of the ball that holds a person's echoes [m]."""
_CLEARANCE = 1.5
"""Other echoes this near to a cluster are its own stragglers [m]."""
_DISTINCT = 0.62
"""Least share of those echoes that the cluster itself holds. A patch of noise holds less."""
_CORE = 0.5
"""Of the ball in which a cluster's densest point is sought [m]."""
_FEWEST = 3
"""Points in a cluster."""
_SHARE = 0.13
"""And this share of the glimpse's other points, which scattered noise does not gather."""
_RANGES = (0.5, 40.0)
"""Nearer, only part of a body is in view [m]."""
_BRISK = 0.2
"""Where very many points move, those slower than this are the scenery's jitter [m/s]."""
_FASTEST = 10.0
"""Radial velocities beyond this are junk [m/s]."""
_MANY = 100
"""A frame of so many points stands for its glimpse alone."""
_STRIDES = (0.14, 0.95)
"""How far a walker gets from one glimpse to the next [m]."""
_STRAIGHT = 0.7
"""Least ratio of the way made good to the way gone."""
_WALK = 1.1
"""Someone who exercises in place does not get this far [m]."""
_VACATED, _LEFT_BEHIND = 0.6, 0.15
"""So near to either end of a walk [m], the other end's glimpse has at most this share of the points."""
_PARKED = 0.45
"""[m]."""
_TURN = 2.0
"""Seconds for which somebody who has walked is still taken to be walking."""
_FEWEST_STRIDES, _MEMORY = 3, 7
"""Glimpses in which a walk is recognised."""
_LONGEST_MISS = 2.6 * GLIMPSE
"""[s]."""
_DOPPLER_MEMORY = 30.0
"""For so many seconds after a moving point, points without Doppler are taken to be static."""


@dataclass(frozen=True)
class Sighting:
    """One walker, during one glimpse."""

    time: float
    """[s]."""
    centre: Floats
    """(3,) of their echoes [m, sensor frame]."""
    velocity: Floats
    """(3,) [m/s, sensor frame]."""
    echoes: Floats
    """(point, 4) x y z from the centre [m], and radial velocity [m/s], 0 if there is none."""


@dataclass
class _Cluster:
    time: float
    centre: list[float]
    points: Floats
    """(64, 4) the whole glimpse."""
    members: Floats
    """(64,) 1 for the cluster's points, else 0."""

    def is_gone_in(self, other: "_Cluster") -> bool:
        """Whether its place is nearly empty in another glimpse. Between fixed objects, a trail only hops."""
        offsets = np.array([self.points[:, :3], other.points[:, :3]]) - np.array(self.centre, np.float32)
        own, others = np.count_nonzero(np.einsum("gpi,gpi->gp", offsets, offsets) < _VACATED**2, 1).tolist()
        return bool(others <= _LEFT_BEHIND * own)


class _Trail:
    """Clusters that each lie within a stride of the last."""

    def __init__(self, first: _Cluster) -> None:
        self.clusters = deque([first], maxlen=_MEMORY)
        self._walked = -math.inf
        """When the trail last completed a walk [s]."""
        self._told = first.time
        """The time up to which sightings have been given [s]."""

    def stride_to(self, cluster: _Cluster) -> float:
        """The way [m] to a later cluster, for each glimpse between them."""
        last = self.clusters[-1]
        return math.dist(last.centre, cluster.centre) * GLIMPSE / (cluster.time - last.time)

    @property
    def is_parked(self) -> bool:
        """Whether it has long stayed in one place, as furniture or a fan does."""
        here = self.clusters[-1].centre
        return len(self.clusters) > _FEWEST_STRIDES and all(
            math.dist(each.centre, here) < _PARKED for each in self.clusters
        )

    def sightings(self) -> list[Sighting]:
        """Those that the last cluster has made certain."""
        clusters = list(self.clusters)
        last, way = clusters[-1], 0.0
        for start in range(len(clusters) - 2, -1, -1):
            way += math.dist(clusters[start].centre, clusters[start + 1].centre)
            made_good = math.dist(clusters[start].centre, last.centre)
            far = len(clusters) - start > _FEWEST_STRIDES and made_good > max(_WALK, _STRAIGHT * way)
            if far and clusters[start].is_gone_in(last) and last.is_gone_in(clusters[start]):
                self._walked = last.time
                break
        if last.time - self._walked > _TURN:
            return []
        told, self._told = self._told, clusters[-2].time
        triples = zip(clusters, clusters[1:], clusters[2:], strict=False)
        return [sighting for each in triples if each[1].time > told and (sighting := _sighting(*each))]


class WalkerFinder:
    """Frames of a radar at rest in, sightings of the strongest walker out."""

    def __init__(self) -> None:
        self._frames: list[Floats] = []
        self._began = self._doppler_at = -math.inf
        self._times: list[float] = []
        self._glimpses: list[Floats] = []
        self._trails: list[_Trail] = []

    def add(self, points: Floats, now: float) -> list[Sighting]:
        """Take a (point, 4 or 5) frame and its time [s], and return whoever has been sighted since."""
        if not self._frames:
            self._began = now
        if now - self._began < GLIMPSE - 0.01:
            if len(points) < _MANY:
                self._frames.append(points.copy())
            elif not self._frames:
                self._frames.append(self._thinned(points, now))
            return []
        self._close_glimpse(now)
        self.add(points, now)
        return self._sightings() if len(self._glimpses) == _BATCH else []

    def _thinned(self, points: Floats, now: float) -> Floats:
        """At most a glimpse's worth of the points, and only the moving ones where Doppler tells."""
        points = echoes(points)
        if points.shape[1] == 5:
            if len(in_motion := moving(points)):
                self._doppler_at = now
            if now - self._doppler_at < _DOPPLER_MEMORY:
                slowest = _BRISK if len(in_motion) > 4 * _POINTS else 0
                points = in_motion.compress(np.abs(in_motion[:, 4]) > slowest, 0)
        return spread_sample(points, _POINTS).copy()

    def _close_glimpse(self, now: float) -> None:
        frames, self._frames = self._frames, []
        columns = frames[-1].shape[1]
        points = (
            frames[0] if len(frames) == 1 else np.concatenate([f for f in frames if f.shape[1] == columns])
        )
        points = self._thinned(points, now)
        glimpse = np.zeros((_POINTS, 4), np.float32)
        glimpse[: len(points), :3] = points[:, :3]
        if columns == 5:
            glimpse[: len(points), 3] = np.where(np.abs(points[:, 4]) < _FASTEST, points[:, 4], 0)
        self._times.append(self._began)
        self._glimpses.append(glimpse)

    def _sightings(self) -> list[Sighting]:
        glimpses, times = np.array(self._glimpses), self._times
        self._glimpses, self._times = [], []
        centres, members, counts = _clusters(glimpses[..., :3])
        sizes = np.count_nonzero(glimpses[..., 0], 1).tolist()
        found: list[Sighting] = []
        for index, time in enumerate(times):
            clusters = [
                _Cluster(time, centres[rank][index], glimpses[index], members[rank][index])
                for rank in range(len(counts))
                if counts[rank][index] >= _FEWEST + _SHARE * max(sizes[index] - 2 * _FEWEST, 0)
            ]
            self._trails = [
                trail for trail in self._trails if 0 < time - trail.clusters[-1].time < _LONGEST_MISS
            ]
            # Walls and the floor mirror a walker, so only the strongest thing that is not parked counts.
            trails = [self._follow(cluster) for cluster in clusters]
            if strongest := next((trail for trail in trails if not trail.is_parked), None):
                found += strongest.sightings()
        return found

    def _follow(self, cluster: _Cluster) -> _Trail:
        """The trail that a cluster extends, or begins."""
        waiting = [trail for trail in self._trails if trail.clusters[-1].time < cluster.time]
        trail = min(waiting, key=lambda each: each.stride_to(cluster), default=None)
        if trail and trail.stride_to(cluster) < _STRIDES[1]:
            trail.clusters.append(cluster)
        else:
            self._trails.append(trail := _Trail(cluster))
        return trail


def _sighting(first: _Cluster, middle: _Cluster, last: _Cluster) -> Sighting | None:
    """The middle one of three clusters, unless the walker stood or turned there."""
    way = math.dist(first.centre, middle.centre) + math.dist(middle.centre, last.centre)
    if math.dist(first.centre, last.centre) < max(_STRAIGHT * way, 2 * _STRIDES[0]):
        return None
    seconds = last.time - first.time
    velocity = np.array(
        [(end - start) / seconds for start, end in zip(first.centre, last.centre, strict=True)]
    )
    own = middle.points.compress(middle.members > 0, 0) - np.array([*middle.centre, 0], np.float32)
    return Sighting(middle.time, np.array(middle.centre), velocity, own)


def _clusters(xyz: Floats) -> tuple[list[list[list[float]]], list[Floats], list[list[float]]]:
    """By rank and glimpse, the centres, members and sizes of clusters in (glimpse, point, 3) positions."""
    squares = np.einsum("gpi,gpi->gp", xyz, xyz)
    free = ((squares > _RANGES[0] ** 2) & (squares < _RANGES[1] ** 2)).astype(np.float32)
    apart = squares[:, None] + squares[..., None] - 2 * xyz @ xyz.transpose(0, 2, 1)
    close = (apart < _CORE**2).astype(np.float32)
    each = np.arange(len(xyz))
    centres, members, counts = [], [], []
    for _ in range(_CLUSTERS):
        densest = ((close @ free[..., None])[..., 0] * free).argmax(1)
        inside = (apart[each, densest] < _RADIUS**2) * free
        centre = (inside[:, None] @ xyz)[:, 0] / np.maximum(inside.sum(1, keepdims=True), 1)
        offsets = xyz - centre[:, None]
        distances = np.einsum("gpi,gpi->gp", offsets, offsets)
        inside = (distances < _RADIUS**2) * free
        count = inside.sum(1, keepdims=True)
        centres.append(((inside[:, None] @ xyz)[:, 0] / np.maximum(count, 1)).tolist())
        members.append(inside)
        around = (distances < _CLEARANCE**2) * free
        counts.append((count[:, 0] * (count[:, 0] > _DISTINCT * around.sum(1))).tolist())
        free = free - around
        if free.sum(1).max() < _FEWEST:
            break
    return centres, members, counts
