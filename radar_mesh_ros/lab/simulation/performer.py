"""One person's script, written a step at a time: walk there, sit down, get up, fall."""

import math
from collections.abc import Sequence

import numpy as np

from ...core.arrays import Floats, Ints
from ...core.body.person import Posture
from ...core.body.rotations import blend
from ...core.errors import SettingError
from . import moves
from .gait import Gait, Place, route, scripted_gait
from .motion import RATE, Motion, drift, ease, smoothed
from .scripted import STANDING, Angles, Keys, angle_row, animate

_JOIN_FRAMES = 9
"""A new part is faded in over this many frames."""
_COASTING = 0.3
"""Time constant with which someone who falls in mid-stride loses their speed [s]."""
_BRAKING_FRAMES = 27
"""The start and the end of a route, in which a walker gathers speed and comes to rest."""
_KEY_SMOOTHING = 7
"""[frames]."""
_SPIN = list(STANDING).index("spin")
_FIDGET = np.array([{"above": 0, "pitch": 0.25, "roll": 0.25, "spin": 0.3}.get(name, 1) for name in STANDING])
_FIDGET[[name.endswith(("hip", "knee", "spread")) for name in STANDING]] = 0.25
"""How much of a person's restlessness each angle has."""


def _one_of(names: Sequence[str], name: str | None, rng: np.random.Generator) -> str:
    if name is None:
        return names[int(rng.integers(len(names)))]
    if name not in names:
        raise SettingError(f"{name!r} is unknown. Choose from {', '.join(names)}.")
    return name


class Performer:
    """Someone who starts standing at a place [m, world], facing `heading` [rad]. Steps can be chained.

    Whatever a step leaves open is drawn from `rng`. Without a captured `gait`, the scripted one is used.
    """

    def __init__(self, at: Place, heading: float, rng: np.random.Generator, gait: Gait | None = None) -> None:
        self._rng = rng
        self._gait = gait or scripted_gait()
        self._place = np.array(at, float)
        self._heading = heading
        self._parts: list[Motion] = []
        self._postures: list[Posture] = []
        self._posture = Posture.STANDING
        self._pose = moves.standing(rng)
        self._rows = [angle_row(self._pose)[None]]
        """(frame, angle) poses that are not animated yet, after the one that they start from."""
        self._spin = 0.0
        self._restlessness = math.exp(rng.uniform(math.log(0.3), math.log(2.5)))
        """[degrees]."""
        self.falls: list[float] = []
        """When they hit the floor [s]."""
        self.enters = 0.0
        """When they first come into sight [s]."""
        self.leaves = math.inf
        """When they go out of sight for good [s]."""

    @property
    def seconds(self) -> float:
        """The length of the script so far."""
        return max(len(self._postures) - 1, 0) / RATE

    @property
    def motion(self) -> Motion:
        """The script so far, in the world."""
        if not self._postures:
            self.stay(1 / RATE)
        self._animate()
        rel_rotmats = np.concatenate([part.rel_rotmats for part in self._parts])
        return Motion(rel_rotmats, np.concatenate([part.pelvis for part in self._parts]))

    def postures(self, times: Floats) -> Ints:
        """(frame,) the `Posture` at each time [s]; unknown while it changes."""
        frames = np.rint(times * RATE).astype(int)
        return np.array([*self._postures, self._posture], np.uint8).take(frames, mode="clip")

    def _join(self, part: Motion) -> None:
        """Append a part that starts where the script ends, carrying over the pose and the speed."""
        if self._parts:
            last = self._parts[-1]
            share = ease(np.arange(1, _JOIN_FRAMES + 1, dtype=np.float32) / _JOIN_FRAMES)[: len(part), None]
            start = part[:_JOIN_FRAMES]
            start.rel_rotmats[:] = blend(last.rel_rotmats[-1], start.rel_rotmats, share)
            start.pelvis[:] += (last.pelvis[-1] - start.pelvis[0]) * (1 - share)
            velocity = (last.pelvis[-1, :2] - last.pelvis[-2:][0, :2]) * RATE
            coasted = 1 - np.exp(-np.arange(1, len(part) + 1) / (RATE * _COASTING))
            part.pelvis[:, :2] += np.outer(coasted * _COASTING, velocity)
        self._parts.append(part)
        self._place = part.pelvis[-1, :2].astype(float)

    def _animate(self) -> None:
        """Turn the poses that have gathered into motion."""
        if len(self._rows) == 1:
            return
        rows = smoothed(np.concatenate(self._rows[1:]), _KEY_SMOOTHING)
        wobble = drift(np.arange(len(rows)) / RATE, len(STANDING), self._rng.uniform(0.7, 2), self._rng)
        part = animate(dict(zip(STANDING, (rows + wobble * _FIDGET * self._restlessness).T, strict=True)))
        self._join(part.turned(0, self._place, self._heading))
        self._heading += math.radians(self._spin)
        self._spin = 0.0
        self._rows = [angle_row(self._pose | {"spin": 0})[None]]

    def move(self, keys: Keys, posture: Posture | None = None) -> "Performer":
        """Go through key poses, which end in a new `posture` if one is given."""
        for seconds, pose in keys:
            frames = max(round(seconds * RATE), 1)
            start, end = self._rows[-1][-1], angle_row(pose)
            end[_SPIN] += self._spin
            share = np.arange(1, frames + 1)[:, None] / frames
            # A quick move runs on into the next; a slow one starts and ends at rest.
            self._rows.append(start + (end - start) * (ease(share) if seconds > 0.5 else share))
            self._postures += [self._posture if posture is None else Posture.UNKNOWN] * frames
            self._pose = pose | {"spin": 0}
        self._spin = self._rows[-1][-1, _SPIN]
        self._posture = self._posture if posture is None else posture
        return self

    def stay(self, seconds: float) -> "Performer":
        """Keep the pose, nearly still."""
        return self.move([(seconds, self._pose)])

    def walk(
        self, *places: Place, speed: float | None = None, backwards: bool = False, stop: bool = True
    ) -> "Performer":
        """Get up if need be, and walk through places [m] at `speed` [m/s]. Without `stop`, end in stride."""
        if speed is not None and not speed > 0:
            raise SettingError(f"A walking speed of {speed} never arrives. Give a positive one in m/s.")
        self.get_up()._animate()
        speed = speed or self._gait.speed * self._rng.uniform(0.65, 1.1) * (0.6 if backwards else 1)
        path = route(self._place, self._heading, places, speed, backwards)
        path = path if stop else path[: max(len(path) - _BRAKING_FRAMES, 2)]
        self._join(self._gait.along(path))
        self._heading = path[-1, 2]
        self._postures += [Posture.STANDING] * len(path)
        return self

    def wander(self, seconds: float, low: Place, high: Place) -> "Performer":
        """Walk about a box between two corners [m] for at least `seconds`, with stops and steps back."""
        rng, end = self._rng, self.seconds + seconds
        while self.seconds < end:
            style = rng.random()
            if style < 0.12:
                behind = -rng.uniform(0.5, 1.8) * np.array([np.cos(self._heading), np.sin(self._heading)])
                self.walk(np.clip(self._place + behind, low, high), backwards=True)
            elif style < 0.3:
                angles = rng.uniform(0, math.tau) + rng.choice([-0.4, 0.4]) * np.arange(rng.integers(6, 18))
                circle = np.stack([np.cos(angles), np.sin(angles)], 1) * rng.uniform(0.5, 1)
                self.walk(*(np.add(low, high) + circle * np.subtract(high, low)) / 2)
            else:
                self.walk(*rng.uniform(low, high, (rng.integers(1, 4), 2)))
            if self.seconds < end and rng.random() < 0.35:
                self.stay(rng.uniform(0.3, 2.5))
        return self

    def enter(self, *places: Place) -> "Performer":
        """Walk through places [m], out of any radar's sight until they are in their stride."""
        self.enters = self.get_up().seconds + _BRAKING_FRAMES / RATE
        return self.walk(*places)

    def leave(self, door: Place) -> "Performer":
        """Walk through a door at a place [m], behind which no radar sees them."""
        self.leaves = self.walk(door, stop=False).seconds
        return self

    def fall(self, way: str | None = None) -> "Performer":
        """Fall to the floor in one of the ways of `moves.FALLS`."""
        self.move(moves.falling(_one_of(moves.FALLS, way, self._rng), self._rng), Posture.LYING)
        self.falls.append(self.seconds)
        return self

    def _lower(self, poses: Sequence[Angles], seconds: float, posture: Posture) -> "Performer":
        return self.move([(seconds / len(poses), pose) for pose in poses], posture)

    def lie_down(self, way: str | None = None, bed: float = 0.0, seconds: float | None = None) -> "Performer":
        """Lie down with care, in one of the ways of `moves.LYING`, on the floor or a `bed` so high [m]."""
        rng = self._rng
        pose = moves.lying(_one_of(moves.LYING, way, rng), rng)
        if bed:
            pose |= {"above": bed, "spin": rng.choice([-80, 80])}
        between = [moves.seated(rng)] if bed else moves.halfway_down(pose, rng)
        return self._lower([*between, pose], seconds or rng.uniform(4, 6.5), Posture.LYING)

    def sit_down(self, on_floor: bool = False, seconds: float | None = None) -> "Performer":
        """Sit down on a chair that is behind them, or on the floor."""
        rng = self._rng
        if on_floor:
            pose = moves.seated_on_floor(rng)
            poses = [moves.halfway_down(pose, rng)[0], pose]
        else:
            poses = [moves.LEANING_OFF_A_SEAT, moves.seated(rng)]
        return self._lower(poses, seconds or rng.uniform(1.3, 2.4) * (1 + on_floor), Posture.SITTING)

    def get_up(self) -> "Performer":
        """Stand up, unless they are standing."""
        rng = self._rng
        if self._posture == Posture.STANDING:
            return self
        if self._pose.get("above"):
            poses = [moves.seated(rng), moves.LEANING_OFF_A_SEAT]
        elif self._posture == Posture.LYING:
            poses = moves.halfway_down(self._pose, rng)[::-1]
        else:
            poses = [moves.LEANING_OFF_A_SEAT]
        poses.append(moves.standing(rng))
        return self._lower(poses, len(poses) * rng.uniform(0.7, 1.4), Posture.STANDING)

    def work(self, seconds: float) -> "Performer":
        """Sit down if need be, and work with the hands at a table for at least `seconds`."""
        if self._posture != Posture.SITTING:
            self.get_up().sit_down()
        seat, end = self._pose, self.seconds + seconds
        while self.seconds < end:
            self.move([(self._rng.uniform(0.5, 1.4), moves.handiwork(seat, self._rng))])
            self.stay(self._rng.exponential(0.7))
        return self

    def exercise(self, seconds: float, name: str | None = None) -> "Performer":
        """Repeat one of `moves.EXERCISES` on the spot for at least `seconds`, and stand again."""
        rest, end = self.get_up()._pose, self.seconds + seconds
        keys = moves.repetition(_one_of(moves.EXERCISES, name, self._rng), self._rng)
        while self.seconds < end:
            pace = self._rng.uniform(0.9, 1.15)
            self.move([(pace * time, pose) for time, pose in keys])
        return self.move([(0.6, rest)])
