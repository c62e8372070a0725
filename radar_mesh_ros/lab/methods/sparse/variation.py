"""A real recording as another radar, in another room or on a moving base, might have given it."""

from dataclasses import replace

import numpy as np

from ....core.arrays import Floats
from ....core.body.skeleton import JOINT
from ....io.recordings.scenes import Scene
from ...datasets.copies import moved, with_company
from ...simulation.firmware.clutter import draw_detours, fixed_reflectors, ghost
from ...simulation.firmware.geometry import NOBODY, Hits, Trajectory, lengths
from ...simulation.firmware.recording import as_points
from ...simulation.firmware.report import false_alarms, reported, scattered
from ...simulation.firmware.scenes import FRAMES
from ...simulation.firmware.settings import draw_firmware, log_uniform
from ...simulation.motion import drift
from ...simulation.mountings import drive

_OWN_RADIUS = 0.55
"""A point this near a joint is taken to be that person's [m]."""
_PATH_RADIUS = 0.7
"""The same along the floor, where only a path is known [m]."""
_SLOWEST_RATE = 7.0
"""[Hz]."""
_COMPANY_SHARE = 0.5
_DRIVES_TRIED = 6
_PACE_SPREAD, _PACE_SECONDS = 0.4, 0.8
"""Of the pace's logarithm, and how often it is drawn anew."""


def with_owners(scene: Scene) -> Scene:
    """With `labels.owners`: as they are known, or else whoever is near each point."""
    labels = scene.labels
    if labels.owners is not None:
        return scene
    owners = np.full(len(scene.points), NOBODY, np.float32)
    if len(labels.joints) and len(scene.points):
        frames = np.repeat(np.arange(len(scene)), np.diff(scene.offsets))
        bare = scene.tags["kind"] == "path"
        known = [JOINT["pelvis"]] if bare else labels.joint_weights.nonzero()[0]
        offsets = (labels.joints[:, :, known][:, frames] - scene.points[:, None, :3]) @ scene.mount.rotation.T
        gaps = lengths(offsets * (1, 1, not bare)).min(2)
        near = gaps.min(0) < (_PATH_RADIUS if bare else _OWN_RADIUS)
        owners[near] = gaps.argmin(0)[near]
    return replace(scene, labels=replace(labels, owners=owners))


def _excerpt(scene: Scene, rng: np.random.Generator) -> range:
    """Up to `FRAMES` frames, sometimes at a lower rate."""
    rate = 1 / float(np.median(np.diff(scene.stamps)))
    step = int(rng.integers(1, max(int(rate / _SLOWEST_RATE), 1) + 1)) if rng.random() < 0.4 else 1
    span = FRAMES * step
    start = int(
        np.clip(rng.integers(-span // 3, max(len(scene) - span * 2 // 3, 1)), 0, max(len(scene) - span, 0))
    )
    return range(start, min(start + span, len(scene)), step)


def _at_a_wandering_pace(scene: Scene, rng: np.random.Generator) -> Scene:
    """With frames repeated and skipped, or a network learns a few people's rhythm and outruns others."""
    pace = np.exp(_PACE_SPREAD * drift(scene.stamps, 1, _PACE_SECONDS, rng)[:, 0])
    # Played back from either end, rather than cut off.
    last = max(len(scene) - 1, 1)
    places = (pace.cumsum() - pace[0]) % (2 * last)
    frames, pace = np.rint(last - np.abs(last - places)).astype(int), np.where(places < last, pace, -pace)
    clouds = [scene.frame_points(frame).copy() for frame in frames]
    for points, factor in zip(clouds, pace, strict=True):
        points[:, 4:] *= factor
    labels = replace(scene.labels, joints=scene.labels.joints[:, frames])
    return Scene.of(scene.stamps, clouds, scene.mount, labels, scene.tags)


def _drive_past(pelvises: Floats, scene: Scene, rng: np.random.Generator) -> Floats | None:
    """(frame, 3) placements of a drive that keeps (person, frame, 3) world pelvises ahead, or None."""
    for gentler in np.linspace(1, 0.3, _DRIVES_TRIED):
        placements = drive(scene.stamps, rng) * gentler
        placements -= placements[rng.integers(len(scene))] * (1, 1, 0) + placements.mean(0) * (0, 0, 1)
        seen = Trajectory.of(scene.stamps, scene.mount, placements).to_sensor(pelvises[:, :, None])
        if np.mean(seen[..., 0] < 0.5 + 0.4 * np.abs(seen[..., 1])) < 0.2:
            return placements
    return None


def _degraded(hits: Hits, rng: np.random.Generator) -> Hits:
    """With fewer points, more noise in their angles, no intensity or a lattice."""
    if rng.random() < 0.4:
        hits = hits[rng.random(len(hits)) < log_uniform(rng, 0.15, 1)]
    if rng.random() < 0.25:
        hits = scattered(replace(hits, amplitudes=hits.amplitudes + 1), draw_firmware(rng), rng)
    if rng.random() < 0.1:
        hits = replace(hits, amplitudes=np.ones(len(hits)))
    if rng.random() < 0.06:
        step = rng.uniform(0.02, 0.08)
        hits = replace(hits, xyz=np.rint(hits.xyz / step) * step)
    return hits


def varied(scene: Scene, other: Scene, rng: np.random.Generator) -> Scene:
    """An excerpt of a real scene, with `owners`: moved, resized, retimed, thinned and cluttered.

    It may get the person of an `other` scene for company.
    """
    if scene.placements is not None or len(scene) < 2:
        return with_owners(scene)
    excerpt = _excerpt(scene, rng)
    if rng.random() < _COMPANY_SHARE and (pair := with_company(scene, excerpt, other, rng)):
        scene, excerpt = pair, range(len(pair))
    scene = moved(scene, excerpt, rng)
    if scene.tags["kind"] != "path" and rng.random() < 0.7:
        scene = _at_a_wandering_pace(scene, rng)
    scene = with_owners(scene)
    labels, points = scene.labels, scene.points
    assert labels.owners is not None
    frames = np.repeat(np.arange(len(scene)), np.diff(scene.offsets))
    velocities = points[:, 4] if points.shape[1] == 5 else np.zeros(len(points))
    # A recording without Doppler may get clutter that has it, as from a firmware that also sees who is still.
    has_doppler = rng.random() > (0.12 if velocities.any() else 0.4)
    # Only the order of intensities counts, so they are spread like a simulated radar's.
    amplitudes = np.exp(2.5 * np.sort(points[:, 3]).searchsorted(points[:, 3]) / (len(points) + 1))
    joints, world = scene.mount.to_floor(labels.joints), scene.mount.to_floor(points[:, :3])

    placements = _drive_past(joints[:, :, 0], scene, rng) if len(joints) and rng.random() < 0.15 else None
    trajectory = Trajectory.of(scene.stamps, scene.mount, placements)
    rays = world - trajectory.antenna[frames]
    velocities = velocities - (rays * trajectory.velocity[frames]).sum(1) / lengths(rays)
    real = Hits(
        frames, trajectory.points_to_sensor(frames, world), velocities, amplitudes, labels.owners.astype(int)
    )
    parts, seen = [real], trajectory.to_sensor(joints)
    if rng.random() < (0.3 if placements is None else 0.85):
        firmware = replace(draw_firmware(rng, moving=placements is not None), has_doppler=True)
        clutter = [
            fixed_reflectors(firmware, trajectory, list(seen[:, :, 0]), rng),
            false_alarms(firmware, len(scene), rng),
        ]
        parts.append(reported(Hits.joined(clutter), firmware, trajectory, rng))
    if (real.owners == 0).any() and rng.random() < 0.3:
        detours = draw_detours(np.concatenate([trajectory.antenna, *joints[:, :, 0]]), rng)
        parts += [ghost(real[real.owners == 0], joints[0, :, 0], each, trajectory, rng) for each in detours]
    hits = _degraded(Hits.joined(parts), rng)
    hits = replace(hits, velocities=hits.velocities * has_doppler)[np.argsort(hits.frames, kind="stable")]
    labels = replace(labels, joints=seen, owners=hits.owners.astype(np.float32))
    offsets = hits.frames.searchsorted(np.arange(len(scene) + 1))
    return replace(scene, points=as_points(hits), offsets=offsets, labels=labels, placements=placements)
