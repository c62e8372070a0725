"""Points that are nobody: fixed reflectors, and the ghosts of what moves."""

from collections.abc import Callable, Sequence

import numpy as np

from ....core.arrays import Floats
from ....core.body.rotations import yaw
from ..motion import drift
from .geometry import Hits, Trajectory, from_polar, lengths
from .settings import Firmware, log_uniform, sometimes

_BODY_RADIUS = 0.25
_SHADOW = 0.2
"""What is left of an echo's amplitude behind a person."""
_FARTHEST = 10.5


def shadow(xyz: Floats, pelvises: Sequence[Floats]) -> Floats:
    """(frame, point) gains of (frame, point, 3) sensor-frame positions behind (frame, 3) pelvises."""
    gains = np.ones(xyz.shape[:-1], np.float32)
    ranges = lengths(xyz)
    for pelvis in pelvises:
        along = np.einsum("fpi,fi->fp", xyz, pelvis) / ranges
        aside = (lengths(pelvis) ** 2)[:, None] - along**2
        gains[(along > 0) & (along < ranges - _BODY_RADIUS) & (aside < 2 * _BODY_RADIUS**2)] *= _SHADOW
    return gains


def _furnish(trajectory: Trajectory, count: int, rng: np.random.Generator) -> Floats:
    """(reflector, 3) [m, world] lone corners, pieces of furniture, and rows such as a wall or a kerb."""
    groups: list[Floats] = []
    depth = rng.uniform(3, _FARTHEST)
    while sum(map(len, groups)) < count:
        frame = rng.integers(len(trajectory.stamps), size=1)
        sines = rng.normal(0, [0.45, 0.28], (1, 2)).clip(-0.68, 0.68)
        centre = trajectory.points_to_world(frame, from_polar(rng.uniform(0.3, depth, 1), sines))
        if rng.random() < 0.8:  # the rest lie under the floor or over the ceiling, by way of multipath
            centre[0, 2] = np.clip(centre[0, 2], 0, 2.6) * rng.choice([1, rng.random()])
        members = int(rng.integers(1, 2 + count // 6)) if rng.random() < 0.4 else 1
        if rng.random() < 0.4:
            angle = rng.uniform(0, np.pi)
            row = np.outer(rng.uniform(-1, 1, members), [np.cos(angle), np.sin(angle), 0])
            groups.append(centre + row * rng.uniform(0.5, 3) + rng.normal(0, 0.05, (members, 3)))
        else:
            groups.append(centre + rng.normal(0, rng.uniform(0.03, [0.3, 0.3, 0.4]), (members, 3)))
    return np.concatenate(groups).astype(np.float32)


def fixed_reflectors(
    firmware: Firmware, trajectory: Trajectory, pelvises: Sequence[Floats], rng: np.random.Generator
) -> Hits:
    """A room's furniture. Each reflector keeps its range, while its angles jitter and wander.

    Clutter removal leaves only what the sensor's own motion, or someone's shadow, makes change.
    """
    stamps, dense = trajectory.stamps, firmware.chain == "beamformed" and not firmware.clutter_removal
    world = _furnish(trajectory, round(log_uniform(rng, *((10, 200) if dense else (2, 30)))), rng)
    count = len(world)
    xyz = trajectory.to_sensor(world[None])
    ranges = lengths(xyz)
    velocities = -np.einsum("fpi,fi->fp", world - trajectory.antenna[:, None], trajectory.velocity) / ranges
    gains = shadow(xyz, pelvises)
    flicker = rng.standard_normal(ranges.shape, np.float32) + drift(stamps, count, rng.uniform(0.5, 5), rng)
    amplitudes = np.exp(rng.normal(0.7, 0.7, count) + flicker * rng.uniform(0.03, 0.35, count)) * gains
    if firmware.clutter_removal:
        stirred = (np.gradient(gains, axis=0) != 0) * rng.uniform(0, 3) + sometimes(
            rng, 0.3, rng.uniform(0, 0.25)
        )
        amplitudes *= np.maximum(1 - np.exp(-((velocities / firmware.doppler_bin) ** 2)), stirred)
        velocities += (np.abs(velocities) < 0.02) * rng.normal(0, 0.6 * firmware.doppler_bin, ranges.shape)

    steadiness = np.exp(rng.normal(rng.uniform(-2.2, -0.6), 0.8, (count, 1))) * firmware.angle_noise
    wander = drift(stamps, 2 * count, rng.uniform(1, 6), rng).reshape(-1, count, 2) * rng.random((count, 1))
    sines = xyz[..., 1:] / ranges[..., None] + wander * steadiness
    parts = []
    for bins, leakage in ((0, 1.0),) if firmware.groups_range else ((-1, 0.4), (0, 1.0), (1, 0.4)):
        frame, reflector = at = np.nonzero((amplitudes * leakage > 1) & (xyz[..., 0] > 0.2 * ranges))
        jitter = rng.standard_normal((len(frame), 2)) * steadiness[reflector] / np.sqrt(gains[at])[:, None]
        positions = from_polar(ranges[at] + bins * firmware.range_bin, sines[at] + jitter)
        parts.append(Hits.unowned(frame, positions, velocities[at], amplitudes[at] * leakage))
    return Hits.joined(parts)


Detour = Callable[[Floats, Floats], Floats]
"""From (point, 3) world positions and the (point, 3) antenna, where their echoes seem to come from."""


def _towards(target: Floats, antenna: Floats, ranges: Floats) -> Floats:
    return antenna + (target - antenna) * (ranges / lengths(target - antenna))[:, None]


def _mirror(normal: Floats, offset: float, rng: np.random.Generator) -> Detour:
    """By way of the plane normal . x = offset: out and back, only back, or only out."""
    legs = rng.choice(["both", "back", "out"], p=[0.4, 0.4, 0.2])

    def detour(xyz: Floats, antenna: Floats) -> Floats:
        image = xyz + 2 * np.outer(offset - xyz @ normal, normal)
        mean = (lengths(image - antenna) + lengths(xyz - antenna)) / 2
        return image if legs == "both" else _towards(image if legs == "back" else xyz, antenna, mean)

    return detour


def _by_way_of(corner: Floats, seems_there: bool) -> Detour:
    """By way of a (3,) corner reflector: on the way back if the echo `seems_there`, else on the way out."""

    def detour(xyz: Floats, antenna: Floats) -> Floats:
        way = lengths(xyz - antenna) + lengths(xyz - corner) + lengths(corner - antenna)
        return _towards(np.broadcast_to(corner, xyz.shape) if seems_there else xyz, antenna, way / 2)

    return detour


def draw_detours(occupied: Floats, rng: np.random.Generator) -> list[Detour]:
    """A room's paths, with its walls clear of the (point, 3) world positions of people and sensor."""
    detours = []
    up, skew = np.array([0.0, 0.0, 1.0]), rng.normal(0, 0.45)
    for quarter in (-1, 0, 1):
        if rng.random() < 0.5:
            normal = np.array([np.cos(skew + quarter * np.pi / 2), np.sin(skew + quarter * np.pi / 2), 0])
            detours.append(_mirror(normal, float((occupied @ normal).max()) + rng.uniform(0.25, 1.8), rng))
    if rng.random() < 0.5:
        detours.append(_mirror(up, 0.0, rng))
    if rng.random() < 0.2:
        detours.append(_mirror(up, max(rng.uniform(2.4, 3.2), float(occupied[:, 2].max())), rng))
    if rng.random() < 0.2:  # twice between the person and the board
        detours.append(lambda xyz, antenna: 2 * xyz - antenna)
    if rng.random() < 0.25:  # a sidelobe, or a Doppler alias, at the same range
        turn = yaw(rng.choice([-1, 1]) * rng.uniform(0.3, 1.0))
        detours.append(lambda xyz, antenna: antenna + (xyz - antenna) @ turn)
    for _ in range(rng.poisson(0.7)):
        corner = occupied[rng.integers(len(occupied))] + rng.normal([0.8, 0, 0], [1.2, 1.5, 0.4])
        detours.append(_by_way_of(corner, seems_there=rng.random() < 0.6))
    return detours


def ghost(
    hits: Hits, centre: Floats, detour: Detour, trajectory: Trajectory, rng: np.random.Generator
) -> Hits:
    """The strongest of an object's points again, after a detour. `centre` is its (frame, 3) world path."""
    fading = drift(trajectory.stamps, 1, rng.uniform(0.4, 2.5), rng)[hits.frames, 0]
    share = log_uniform(rng, 0.03, 0.55) * np.exp(rng.uniform(0.3, 1.7) * fading)
    typical = np.median(hits.amplitudes)
    hits = hits[
        rng.random(len(hits)) < np.minimum(share * hits.amplitudes / (hits.amplitudes + typical) * 2, 0.85)
    ]
    seeming = detour(trajectory.points_to_world(hits.frames, hits.xyz), trajectory.antenna[hits.frames])
    longer = lengths(detour(centre, trajectory.antenna) - trajectory.antenna) - lengths(
        centre - trajectory.antenna
    )
    velocities = hits.velocities + trajectory.rate_of_change(longer)[hits.frames]
    xyz = trajectory.points_to_sensor(
        hits.frames, seeming + rng.normal(0, rng.uniform(0, 0.15) * rng.random(), seeming.shape)
    )
    kept = xyz[:, 0] > 0
    return Hits.unowned(hits.frames, xyz, velocities, 1 + (hits.amplitudes - 1) * rng.uniform(0.1, 0.5))[kept]
