"""Ready-made scenarios, for a radar at the world's origin that faces +x. They need no motion capture."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ...core.arrays import Floats
from ...core.errors import SettingError
from ...core.pose import Mount
from .performer import Performer
from .scenario import Scenario

_USUAL_RANGE, _NEAREST_RANGE = 3.0, 1.6
"""Of what happens, along the floor [m]."""
_CHEST_HEIGHT = 1.1
_AFTERWARDS = 6.0
"""How long someone stays as they end up [s]."""
_BEYOND_ANY_FIELD = 12.0
"""[m]."""
_ARM_REACH = 1.3
"""From a robot arm's foot to someone who stands beside it [m]."""


def _toward(bearing: float) -> Floats:
    return np.array([math.cos(bearing), math.sin(bearing)])


def _arriving(spot: Floats, rng: np.random.Generator, stop: bool = True) -> Performer:
    """Someone who walks two metres to a spot, from further away or from one side."""
    bearing = rng.uniform(-1.4, 1.4)
    return Performer(spot + 2 * _toward(bearing), bearing + math.pi, rng).walk(spot, stop=stop)


def _fall(spot: Floats, rng: np.random.Generator) -> Scenario:
    """Someone walks in and falls, in mid-stride or after standing."""
    in_stride = rng.random() < 0.5
    person = _arriving(np.add(spot, (0.5, 0)), rng, stop=not in_stride)
    return Scenario([(person if in_stride else person.stay(1)).fall().stay(_AFTERWARDS)])


def _lie_down(spot: Floats, rng: np.random.Generator) -> Scenario:
    """Someone lies down slowly on the floor, and gets up again."""
    return Scenario([_arriving(spot, rng).lie_down().stay(_AFTERWARDS).get_up().stay(1)])


def _bed(spot: Floats, rng: np.random.Generator) -> Scenario:
    """Someone goes to bed."""
    return Scenario([_arriving(spot, rng).lie_down(bed=0.5).stay(_AFTERWARDS)])


def _sit(spot: Floats, rng: np.random.Generator) -> Scenario:
    """Someone sits down, works at a table, and then keeps still."""
    return Scenario([_arriving(spot, rng).work(4).stay(_AFTERWARDS)])


def _exercise(spot: Floats, rng: np.random.Generator) -> Scenario:
    """Someone squats, jumps and does one more exercise."""
    return Scenario([_arriving(spot, rng).exercise(4, "squats").exercise(3, "jumping").exercise(3)])


def _approach(spot: Floats, rng: np.random.Generator) -> Scenario:
    """Someone walks up to the sensor, and stays 0.3 to 0.7 m from it."""
    beside = rng.uniform(0.3, 0.7) * _toward(rng.uniform(-0.8, 0.8))
    return Scenario([Performer(np.add(spot, (1, 0)), math.pi, rng).walk(beside).stay(_AFTERWARDS)])


def _leave(spot: Floats, rng: np.random.Generator) -> Scenario:
    """Someone walks out of the far or the side edge of the field."""
    return Scenario([_arriving(spot, rng).walk(spot + _BEYOND_ANY_FIELD * _toward(rng.uniform(-1.5, 1.5)))])


def _door(spot: Floats, rng: np.random.Generator) -> Scenario:
    """Someone comes in by a door within the field, walks about, and leaves by it."""
    bearing = rng.uniform(-1.3, 1.3)
    door = spot + 1.6 * _toward(bearing)
    person = Performer(door + 0.3 * _toward(bearing), bearing + math.pi, rng).stay(1)
    person.enter(spot, spot + rng.uniform(-0.8, 0.8, 2)).stay(1).leave(door)
    return Scenario([person], seconds=person.seconds + 4)


def _wander(spot: Floats, rng: np.random.Generator) -> Scenario:
    """Someone walks about for a minute."""
    half = np.array([0.5, 0.55]) * spot[0]
    return Scenario([Performer(spot, math.pi, rng).wander(60, spot - half, spot + half)], seconds=60)


def _pair(spot: Floats, rng: np.random.Generator) -> Scenario:
    """Two people walk about, each in their half of the room."""
    people = [
        Performer(np.add(spot, (0, side)), math.pi, rng).wander(
            20, np.add(spot, (-1, side - 0.6)), np.add(spot, (1.5, side + 0.6))
        )
        for side in (-1, 1)
    ]
    return Scenario(people, seconds=20)


def _drive(spot: Floats, rng: np.random.Generator) -> Scenario:
    """The radar is driven along an aisle of furniture, with nobody there."""
    places = [(x, rng.choice([-1, 1]) * rng.uniform(1.2, 2.8)) for x in np.arange(2, 14, 1.5)]
    things = [("furniture", place) for place in places]
    return Scenario([], things, 10, speed=rng.uniform(0.3, 1), turn_rate=rng.uniform(-0.04, 0.04))


def _drive_by(spot: Floats, rng: np.random.Generator) -> Scenario:
    """The same, past someone who walks to the side of the aisle and stands there."""
    person = Performer((5, -0.5), math.pi / 2, rng).walk((4.5, 1)).stay(8)
    return replace(_drive(spot, rng), people=[person])


def _arm(spot: Floats, rng: np.random.Generator) -> Scenario:
    """A robot arm works alone."""
    return Scenario([], [("arm", spot)], 15)


def _cobot(spot: Floats, rng: np.random.Generator) -> Scenario:
    """Someone walks up beside a working arm, gestures there, and steps back."""
    side = _toward(rng.choice([-1, 1]) * math.pi / 2)
    start = np.add(spot + _ARM_REACH * side, (2.2, 0))
    person = Performer(start, math.pi, rng).walk(spot + _ARM_REACH * side).exercise(6, "arm_raises")
    return Scenario([person.walk(start)], [("arm", spot)])


def _machines(spot: Floats, rng: np.random.Generator) -> Scenario:
    """A fan, a curtain and a door move in an empty room."""
    return Scenario(
        [], [("fan", spot), ("curtain", np.add(spot, (1, 1.5))), ("door", np.add(spot, (1.5, -1.5)))], 15
    )


SCENARIOS: dict[str, Callable[[Floats, np.random.Generator], Scenario]] = {
    "fall": _fall, "lie_down": _lie_down, "bed": _bed, "sit": _sit, "exercise": _exercise,
    "approach": _approach, "leave": _leave, "door": _door, "wander": _wander, "pair": _pair,
    "drive": _drive, "drive_by": _drive_by, "arm": _arm, "cobot": _cobot, "machines": _machines,
}  # fmt: skip


def scenario(name: str, seed: int = 0, mount: Mount | None = None) -> Scenario:
    """One of `SCENARIOS`. It happens about 3 m ahead, or nearer if a `mount` looks down more steeply."""
    if name not in SCENARIOS:
        raise SettingError(f"There is no scenario named {name!r}. Choose from {', '.join(SCENARIOS)}.")
    ahead = _USUAL_RANGE
    if mount and mount.pitch > math.pi / 5:
        ahead = min(max((mount.height - _CHEST_HEIGHT) / math.tan(mount.pitch), _NEAREST_RANGE), ahead)
    rng = np.random.default_rng([seed, *name.encode()])
    return replace(SCENARIOS[name](rng.uniform((ahead - 0.4, -0.4), (ahead + 0.4, 0.4)), rng), seed=seed)
