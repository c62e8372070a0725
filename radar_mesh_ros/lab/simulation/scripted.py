"""Motion scripted from a few joint angles: what motion capture lacks, and the built-in scene."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from ...core.arrays import Floats
from ...core.body.rotations import to_matrix, yaw
from ...core.body.skeleton import JOINT, JOINTS, UPRIGHT, pose_body
from .motion import FEET, RATE, Motion, ease, mannequin, sole_depth

Angles = dict[str, float]
"""A pose: the angles in degrees that differ from `STANDING`. A limb angle without a side sets both."""
Keys = list[tuple[float, Angles]]
"""Poses, each reached the given seconds after the one before."""

_LIMB = {
    "raise": 10.0,  # upper arm: 0 hangs, 90 is level, 180 points up
    "aim": 0.0,  # the way it is raised: 0 sideways, 90 forwards
    "twist": 0.0,  # about the upper arm: 90 makes a bent forearm of a level arm point up
    "elbow": 12.0,
    "hip": 0.0,  # forwards
    "spread": 1.0,
    "knee": 4.0,
}
_TRUNK = ("bend", "lean", "turn", "look", "pitch", "roll")
_STRIDE_SECONDS = 1.15
_SIDES = (("left", 1), ("right", -1))
STANDING = {f"{side}_{name}": angle for name, angle in _LIMB.items() for side, _ in _SIDES}
STANDING |= dict.fromkeys(_TRUNK, 0.0)
STANDING |= {"spin": 0.0, "above": 0.0}  # about the vertical, and metres from the floor: a bed or a jump
_UNSIDED = {name: name.split("_")[-1] for name in STANDING}


def _about(axis: int, angles: Floats) -> Floats:
    """(frame, 3, 3) rotations by (frame,) angles [rad] about the x (0), y (1) or z (2) axis."""
    first, second = (axis + 1) % 3, (axis + 2) % 3
    rotations = np.zeros((len(angles), 3, 3), np.float32)
    rotations[:, axis, axis] = 1
    rotations[:, first, first] = rotations[:, second, second] = np.cos(angles)
    rotations[:, second, first] = np.sin(angles)
    rotations[:, first, second] = -rotations[:, second, first]
    return rotations


def animate(degrees: dict[str, Floats]) -> Motion:
    """A grounded motion from (frame,) values of every angle in `STANDING`."""
    angle = {name: np.radians(values) for name, values in degrees.items()}
    rel: Floats = np.tile(np.eye(3, dtype=np.float32), (len(angle["bend"]), JOINTS, 1, 1))
    rel[:, 0] = UPRIGHT @ _about(1, angle["spin"]) @ _about(0, angle["pitch"]) @ _about(2, angle["roll"])
    third = to_matrix(np.stack([angle[part] / 3 for part in ("bend", "turn", "lean")], 1))
    rel[:, [JOINT[name] for name in ("spine1", "spine2", "spine3")]] = third[:, None]
    rel[:, JOINT["head"]] = _about(1, angle["look"])
    for side, sign in _SIDES:
        lift, aim, twist, elbow, hip, spread, knee = (angle[f"{side}_{name}"] for name in _LIMB)
        axis = np.stack([-np.sin(aim), 0 * aim, sign * np.cos(aim)], 1)
        hanging = _about(2, np.full_like(lift, -sign * np.pi / 2))
        collar = _about(2, sign * 0.25 * np.maximum(lift - 1, 0))
        arm = to_matrix(axis * lift[:, None]) @ hanging @ _about(0, -twist)
        rel[:, JOINT[f"{side}_collar"]] = collar
        rel[:, JOINT[f"{side}_shoulder"]] = collar.swapaxes(1, 2) @ arm
        rel[:, JOINT[f"{side}_elbow"]] = _about(1, -sign * elbow)
        rel[:, JOINT[f"{side}_hip"]] = _about(0, -hip) @ _about(2, sign * spread)
        rel[:, JOINT[f"{side}_knee"]] = _about(0, knee)
        rel[:, JOINT[f"{side}_ankle"]] = _about(0, np.clip(hip - knee - angle["pitch"], -0.6, 0.3))
    rest = mannequin().rest
    joints = pose_body(rel, np.broadcast_to(rest, rel.shape[:-1]))[1]
    clearance = np.minimum(sole_depth(rest), 0.09)
    pelvis = np.zeros((len(rel), 3), np.float32)
    pelvis[:, 2] = (clearance - joints[..., 2]).max(1) + degrees["above"]
    # The lower foot stays where it is, and the body moves over it.
    ankles = joints[:, FEET[:2]]
    planted = np.exp(-(ankles[..., 2:] - ankles[..., 2:].min(1, keepdims=True)) / 0.01)
    slips = (np.diff(ankles[..., :2], axis=0) * planted[1:]).sum(1) / planted[1:].sum(1)
    pelvis[1:, :2] = -np.cumsum(slips, 0)
    return Motion(rel, pelvis)


def angle_row(pose: Angles) -> Floats:
    """(angle,) a pose's value for everything in `STANDING`."""
    return np.array([pose.get(name, pose.get(_UNSIDED[name], rest)) for name, rest in STANDING.items()])


def _angles(keys: Sequence[tuple[float, Angles]]) -> dict[str, Floats]:
    rows = [angle_row(pose) for _, pose in keys]
    parts = [
        start + np.outer(ease(np.linspace(0, 1, max(round(seconds * RATE), 1), endpoint=False)), end - start)
        for (seconds, _), (start, end) in zip(keys[1:], pairwise(rows), strict=True)
    ]
    return dict(zip(STANDING, np.concatenate(parts).T, strict=True))


def keyframes(keys: Sequence[tuple[float, Angles]]) -> Motion:
    """Move through poses, each reached the given seconds after the one before."""
    return animate(_angles(keys))


def walk(seconds: float, turn: float = 0.0, swing: float = 20.0) -> Motion:
    """Walk, turning left by `turn` radians in all, and swinging the thighs by `swing` degrees."""
    angles = _angles([(0, {}), (seconds, {})])
    phase = 2 * np.pi * np.arange(len(angles["bend"])) / (RATE * _STRIDE_SECONDS)
    for side, sign in _SIDES:
        forward, lifting = sign * np.sin(phase), np.maximum(sign * np.cos(phase + 0.35), 0) ** 2
        angles[f"{side}_hip"] = 6 + swing * forward + 10 * lifting
        angles[f"{side}_knee"] = 6 + 55 * lifting
        out, ahead = 9.0, -0.8 * swing * forward
        angles[f"{side}_raise"] = np.hypot(out, ahead)
        angles[f"{side}_aim"] = np.degrees(np.arctan2(ahead, out))
        angles[f"{side}_elbow"] = 22 - 10 * forward
    straight = animate(angles)
    turns = yaw(turn * ease(np.linspace(0, 1, len(straight))))
    straight.rel_rotmats[:, 0] = turns @ straight.rel_rotmats[:, 0]
    steps = turns @ np.diff(straight.pelvis, axis=0, prepend=0)[..., None]
    return Motion(straight.rel_rotmats, np.cumsum(steps[..., 0], 0, np.float32))


def random_arms(rng: np.random.Generator) -> Angles:
    """One arm or both reach, point, wave, lift or hold something."""
    pose: Angles = {}
    for prefix in [[""], [""], ["left_"], ["right_"], ["left_", "right_"]][rng.integers(5)]:
        lift = rng.uniform(10, 170)
        pose[f"{prefix}raise"] = lift
        pose[f"{prefix}aim"] = rng.uniform(-15, 115)
        pose[f"{prefix}twist"] = rng.uniform(-70, 20) + 0.6 * lift * rng.random()
        pose[f"{prefix}elbow"] = rng.uniform(0, 25) if rng.random() < 0.5 else rng.uniform(25, 135)
    return pose


def _random_stance(rng: np.random.Generator) -> Angles:
    depth = rng.uniform(0.4, 1)
    near, far = rng.permutation(["left", "right"])
    squat = {"hip": 125 * depth, "knee": 125 * depth, "pitch": 25 * depth, "spread": 12}
    lunge = {f"{near}_hip": 80 * depth, f"{near}_knee": 85 * depth}
    wide = {"spread": rng.uniform(-2, 9)}
    squat["bend"] = 20 * rng.random()
    seat = {"hip": rng.uniform(65, 95), "knee": rng.uniform(60, 105), "bend": rng.uniform(-5, 35)}
    limits = {"hip": (-20, 90), "knee": (0, 90), "spread": (0, 35)}
    raised_leg = {f"{near}_{name}": rng.uniform(*span) for name, span in limits.items()}
    stances: list[tuple[float, Angles]] = [
        (8, wide),
        (2, squat),
        (3, seat | {"spread": 8}),
        (1.5, {"hip": 65 * depth, "pitch": 50 * depth, "bend": 50 * depth, "knee": 25 * depth}),  # a bow
        (1.2, lunge | {f"{far}_hip": -25 * depth, f"{far}_knee": 50 * depth}),
        (1.2, lunge | {f"{near}_hip": 70 * depth, "spread": 32 * depth, "pitch": 15 * depth}),  # sideways
        (1, raised_leg),
        (1, {"lean": rng.uniform(-35, 35), "turn": rng.uniform(-55, 55), "spread": 8}),
        (0.3, {"pitch": rng.choice([-88, 88]), "hip": 10 * depth, "knee": 10 * depth}),  # lying flat
        (0.2, {"roll": rng.choice([-88, 88]), "hip": 50 * depth, "knee": 60 * depth}),  # on one side
    ]
    odds = np.array([odd for odd, _ in stances])
    return stances[rng.choice(len(stances), p=odds / odds.sum())][1]


def improvise(seconds: float, rng: np.random.Generator) -> Motion:
    """Gesture, exercise, sit, bend, fall or stand quite still, without walking away."""
    stance, arms = _random_stance(rng), random_arms(rng)
    keys: Keys = [(0, stance if rng.random() < 0.5 else {})]
    repeating = rng.random() < 0.4
    while sum(time for time, _ in keys) < seconds:
        if repeating:
            pose = (stance | arms) if len(keys) % 2 else {}
        else:
            stance = _random_stance(rng) if rng.random() < 0.3 else stance
            pose = stance | (random_arms(rng) if rng.random() < 0.7 else {})
        sway = {name: pose.get(name, 0) + rng.normal(0, 3) for name in _TRUNK}
        keys.append((rng.uniform(0.6, 1.8), pose | sway))
        if rng.random() < 0.15:
            keys.append((rng.uniform(0.3, 2.5), keys[-1][1]))
    return keyframes(keys)


def greeting() -> Motion:
    """The built-in scene's motion: walk in, wave, reach, squat, and walk back to the start."""
    wave: Angles = {"right_raise": 100, "right_aim": 15, "right_twist": 85, "lean": -4}
    reach: Angles = {"left_raise": 90, "left_aim": 60, "left_elbow": 5, "bend": 12, "turn": -10}
    squat: Angles = {"hip": 115, "knee": 110, "pitch": 25, "spread": 12, "raise": 100, "aim": 85}
    waving = [(0.4, wave | {"right_elbow": elbow, "turn": elbow / 15}) for elbow in (35, 95) * 2]
    start: Keys = [(0, {}), (0.5, {}), (0.7, wave | {"right_elbow": 90})]
    rest: Keys = [(0.7, {}), (0.9, reach), (0.9, {}), (1.2, squat), (1.2, {})]
    leaving = walk(2.3, np.pi, swing=12).then(walk(1.9)).then(walk(2.3, np.pi, swing=12))
    motion = walk(2.3).then(keyframes([*start, *waving, *rest])).then(leaving)
    gap = np.linspace(0, motion.pelvis[-1] - motion.pelvis[0], len(motion), dtype=np.float32)
    return Motion(motion.rel_rotmats, motion.pelvis - gap)
