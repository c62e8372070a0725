"""Deciding which radars' people are the same person.

Costs are distances as a share of a gate, so that 1 is the cost of being someone new.
"""

import math
from collections.abc import Sequence

import numpy as np

from ..association import hungarian
from .tracks import FusedTrack, Report

_BODY_WIDTH = 0.35
"""Two radars may place one person this far apart, beyond both their `joint_radius` [m]."""
_WIDEST_GATE = 1.0
"""Between two sightings [m]."""
_WIDEST_HOLD_GATE = 3.0
"""Between a hold, whose radius covers where the person may have gone, and a sighting [m]."""
_VELOCITY_SECONDS = 0.3
"""Turns a difference in velocity into a distance, so that people who pass each other stay two."""
_FINDING_SECONDS = 0.6
"""Someone may have been walking for this long when a radar first reports them."""
_MERGE = 0.8
"""Two people who were known apart are one when they come within this share of the gate."""
_PART = 1.3
"""Reports that have been this many gates apart for `_PART_SECONDS` are two people."""
_PART_SECONDS = 0.8
"""Longer than a radar goes on reporting, as seen, somebody whom it has lost."""
_PART_AT_ONCE = 2.2
_PART_FADING = 3.5
"""A sighting that fades may drift this many gates off, and still be of the same person."""
_FORBIDDEN = 1e3


def assign(
    reports: Sequence[Report], owners: Sequence[FusedTrack | None], tracks: Sequence[FusedTrack]
) -> list[FusedTrack | None]:
    """The track that each of one radar's reports belongs to, at the least cost in all; None for a new one.

    Args:
        reports: Of one frame: those that are seen, and those that are new.
        owners: The track that each has been in, if any.
        tracks: Everybody.
    """
    costs = np.ones((len(reports), len(tracks) + len(reports)))
    for row, (report, owner) in enumerate(zip(reports, owners, strict=True)):
        for column, track in enumerate(tracks):
            cost = _staying_cost(report, track) if track is owner else _joining_cost(report, track, owner)
            costs[row, column] = min(cost, _FORBIDDEN)
    return [tracks[column] if column < len(tracks) else None for column in hungarian()(costs)[1]]


def _separation(report: Report, other: Report, velocity_seconds: float = 0.0, ago: float = 0.0) -> float:
    """Along the floor, in gates, from where `report` was `ago` seconds before its frame."""
    widest = _WIDEST_GATE if report.seen and other.seen else _WIDEST_HOLD_GATE
    gate = min(_BODY_WIDTH + math.hypot(report.radius, other.radius), widest)
    distance = math.dist(report.place(report.time - ago), other.place(report.time))
    return math.hypot(distance, velocity_seconds * math.dist(report.velocity, other.velocity)) / gate


def _staying_cost(report: Report, track: FusedTrack) -> float:
    others = track.sightings(other_than=report.radar)
    if not others:
        return _MERGE
    separation = min(_separation(report, other) for other in others)
    if not (report.firm and any(other.firm for other in others)):
        return separation / _PART_FADING
    if separation < _PART:
        report.last_agreed = report.time
    return separation / (_PART_AT_ONCE if report.time - report.last_agreed < _PART_SECONDS else _PART)


def _joining_cost(report: Report, track: FusedTrack, owner: FusedTrack | None) -> float:
    own = track.reports.get(report.radar)
    if own and not own.seen:
        return math.inf  # The radar itself takes these for two people.
    if others := track.sightings(other_than=report.radar):
        if not report.seen:  # However wide its radius, a new hold joins only somebody on that very spot.
            nearest = min(math.dist(report.place(report.time), each.place(report.time)) for each in others)
            return nearest / (2 * _BODY_WIDTH)
        return min(_separation(report, other, _VELOCITY_SECONDS if owner else 0.0) for other in others)
    # Only someone who turns up there can be a held person. Someone who walks past must not carry them off.
    if own or owner:
        return math.inf
    known = track.reports.values() or [track.latest]
    separation = min(_separation(report, other, ago=ago) for other in known for ago in (0, _FINDING_SECONDS))
    return (1 + separation) / 2
