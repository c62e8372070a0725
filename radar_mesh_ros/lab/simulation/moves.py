"""Key poses of what motion capture lacks: falls, lying, sitting, table work and exercises.

Each function draws one person's way of doing it. Angles are those of `scripted.STANDING`.
"""

import numpy as np

from .scripted import Angles, Keys, random_arms

FALLS = ("forward", "backward", "sideways", "collapse")
LYING = ("back", "side", "curled", "front")
EXERCISES = ("jumping", "jacks", "squats", "boxing", "arm_raises", "lunges", "waving", "bending")
LEANING_OFF_A_SEAT: Angles = {"hip": 95, "knee": 78, "pitch": 30, "bend": 18, "raise": 35, "aim": 70}
_SIDES = ("left", "right")


def _each_side(rng: np.random.Generator, **limits: tuple[float, float]) -> Angles:
    """Limb angles drawn separately for the left and the right."""
    return {f"{side}_{name}": rng.uniform(*span) for name, span in limits.items() for side in _SIDES}


def standing(rng: np.random.Generator) -> Angles:
    """With the arms hanging, folded, or holding something."""
    arms: list[Angles] = [
        _each_side(rng, elbow=(5, 30)) | {"raise": rng.uniform(5, 14)},
        {"raise": 25, "aim": 70, "twist": -70, "elbow": rng.uniform(90, 115)},
        _each_side(rng, elbow=(10, 110), twist=(-40, 0)),
    ]
    return arms[rng.choice(3, p=(0.7, 0.1, 0.2))] | {"spread": rng.uniform(-1, 6), "bend": rng.uniform(-3, 8)}


def lying(way: str, rng: np.random.Generator) -> Angles:
    """On the floor in one of the ways of `LYING`."""
    if way == "back":
        pose = _each_side(rng, spread=(0, 14), elbow=(0, 40)) | {"pitch": -88, "bend": rng.uniform(0, 12)}
        for side in _SIDES:
            drawn_up = rng.uniform(0, 55) * (rng.random() < 0.35)
            pose |= {f"{side}_hip": drawn_up, f"{side}_knee": 2 * drawn_up}
            pose |= {f"{side}_raise": min(8 + rng.exponential(30), 160), f"{side}_twist": rng.uniform(-80, 0)}
        return pose
    if way == "front":
        pose = _each_side(rng, spread=(0, 16), knee=(0, 30), elbow=(20, 100), twist=(80, 95))
        return pose | {"pitch": 88, "raise": rng.uniform(60, 150), "look": rng.choice([-60, 60])}
    curl = rng.uniform(0.7, 1) if way == "curled" else rng.uniform(0.1, 0.5)
    pose = _each_side(rng, hip=(70 * curl, 105 * curl), knee=(90 * curl, 125 * curl), elbow=(20, 120))
    pose |= {"raise": rng.uniform(30, 100), "aim": 95, "bend": 40 * curl, "spread": -3}
    return pose | {"roll": rng.choice([-86, 86]), "pitch": rng.uniform(-12, 12)}


def seated(rng: np.random.Generator) -> Angles:
    """On a chair or a sofa."""
    recline = rng.uniform(-22, 8)
    thigh = rng.uniform(76, 92)
    pose = _each_side(rng, knee=(65, 105), elbow=(35, 85)) | {"hip": thigh + recline, "pitch": recline}
    return pose | {"bend": rng.uniform(0, 30), "spread": rng.uniform(0, 14), "raise": 20, "aim": 60}


def seated_on_floor(rng: np.random.Generator) -> Angles:
    """With the legs out in front, or the knees drawn up."""
    recline, drawn_up = rng.uniform(-35, -15), rng.uniform(0, 45)
    legs = {"hip": 88 + recline + drawn_up, "knee": 2 * drawn_up, "spread": rng.uniform(3, 25)}
    return legs | {"pitch": recline, "bend": rng.uniform(20, 50), "raise": 35, "aim": 60, "elbow": 50}


def _squatting(depth: float) -> Angles:
    return {"hip": 125 * depth, "knee": 125 * depth, "pitch": 28 * depth, "bend": 20 * depth, "spread": 10}


def halfway_down(pose: Angles, rng: np.random.Generator) -> list[Angles]:
    """The poses between standing and a pose on the floor, for someone who takes care."""
    reaching = {"raise": 50, "aim": 70}
    crouch = _squatting(rng.uniform(0.85, 1.05)) | reaching
    if pose.get("pitch", 0) > 45:
        return [crouch, {"pitch": 75, "hip": 85, "knee": 100, "raise": 75, "aim": 90}]  # on all fours
    return [crouch, seated_on_floor(rng) | {"roll": 0.35 * pose.get("roll", 0)}]


def falling(way: str, rng: np.random.Generator) -> Keys:
    """From upright to the floor in one of the ways of `FALLS`, gathering speed."""
    flailing = _each_side(rng, elbow=(10, 70), aim=(10, 90)) | {"raise": rng.uniform(30, 100)}
    give = rng.uniform(0.1, 1)
    """How far the legs fold on the way."""
    if way == "forward":
        end = lying("front", rng)
        middle = {"pitch": 48, "hip": 15 + 40 * give, "knee": 20 + 70 * give, "raise": 85, "aim": 80}
    elif way == "backward":
        end = lying("back", rng)
        middle = flailing | {"pitch": -40 + 15 * give, "hip": 65 * give, "knee": 80 * give, "bend": 30 * give}
    elif way == "sideways":
        end = lying(LYING[rng.integers(1, 3)], rng)
        middle = flailing | {"roll": 0.45 * end["roll"], "hip": 50 * give, "knee": 75 * give}
    else:
        end = lying(LYING[rng.integers(3)], rng)
        middle = _squatting(0.95) | {"pitch": 5, "bend": 40, "roll": 0.25 * end.get("roll", 0)}
    spin, pace = rng.normal(0, 25), rng.uniform(0.8, 1.35)
    start = {name: 0.3 * angle for name, angle in middle.items()}
    return [
        (0.35 * pace, start),
        (0.3 * pace, middle | {"spin": spin / 2}),
        (0.3 * pace, end | {"spin": spin}),
    ]


def handiwork(seat: Angles, rng: np.random.Generator) -> Angles:
    """A seated pose with the hands somewhere over a table."""
    pose = seat | _each_side(rng, aim=(55, 100), twist=(-45, 0)) | {"turn": rng.normal(0, 7)}
    for side in _SIDES:
        reach = rng.random() ** 3
        pose |= {f"{side}_raise": 28 + 55 * reach, f"{side}_elbow": rng.uniform(75, 100) * (1 - 0.8 * reach)}
    return pose | {"bend": rng.uniform(15, 35), "look": rng.normal(0, 15)}


def repetition(exercise: str, rng: np.random.Generator) -> Keys:
    """One round of one of `EXERCISES`, which can be repeated."""
    near, far = _SIDES[:: rng.choice([-1, 1])]
    pace, depth = rng.uniform(0.8, 1.4), rng.uniform(0.55, 1)
    if exercise == "jumping":
        arms = {"raise": rng.uniform(10, 60), "aim": 70, "elbow": rng.uniform(10, 90)}
        flight = (0.2 * pace, arms | {"above": 0.25 * depth * pace})
        return [(0.2 * pace, _squatting(0.45 * depth)), (0.1 * pace, arms), flight, (0.2 * pace, arms)]
    if exercise == "jacks":
        flight = (0.22 * pace, {"raise": 90, "spread": 10, "above": 0.1})
        apart: Angles = {"raise": 165, "spread": 20, "twist": 80, "hip": 12, "knee": 24}
        return [flight, (0.22 * pace, apart), flight, (0.22 * pace, {"hip": 12, "knee": 24})]
    if exercise == "boxing":
        guard = _squatting(0.2) | {"raise": 35, "aim": 85, "elbow": 125}
        keys: Keys = []
        for side, turn in (("left", -25), ("right", 25)):
            punch = {f"{side}_raise": rng.uniform(80, 105), f"{side}_elbow": 10, "turn": turn * depth}
            keys += [(0.22 * pace, guard | punch), (0.3 * pace, guard)]
        return keys
    if exercise == "waving":
        prefix = rng.choice([f"{near}_", ""])
        arm = {f"{prefix}raise": rng.uniform(70, 150), f"{prefix}aim": 20, f"{prefix}twist": 85}
        return [(0.4 * pace, arm | {f"{prefix}elbow": elbow}) for elbow in (20, 90)]
    lunge = {f"{near}_hip": 85 * depth, f"{near}_knee": 90 * depth}
    ends: dict[str, list[Angles]] = {
        "squats": [_squatting(depth), _squatting(depth) | {"raise": 100, "aim": 85}],
        "arm_raises": [
            random_arms(rng),
            {rng.choice([f"{near}_raise", "raise"]): rng.uniform(80, 175), "aim": rng.choice([0, 10, 85])},
        ],
        "lunges": [
            lunge | {f"{far}_hip": -25 * depth, f"{far}_knee": 55 * depth},
            lunge | {"spread": 32 * depth, "pitch": 18 * depth, f"{far}_hip": 18 * depth},
        ],
        "bending": [
            {"hip": 65 * depth, "pitch": 55 * depth, "bend": 50 * depth, "raise": 75 * depth, "aim": 85},
            {"lean": rng.choice([-35, 35]) * depth, "spread": 9} | random_arms(rng),
        ],
    }
    end = ends[exercise][rng.integers(2)]
    return [(pace, end), (rng.uniform(0.05, 0.6), end), (pace, {}), (rng.uniform(0.05, 0.8), {})]
