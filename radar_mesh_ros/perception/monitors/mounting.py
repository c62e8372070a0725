"""Checking the declared mounting, and Doppler's sign, against people who walk."""

import math
from collections import deque

import numpy as np

from ...core.arrays import Floats
from ...core.errors import UnsuitableInputError
from ...core.pose import Mount
from .calibration import FEWEST_SIGHTINGS, MountingEstimate, doppler_sign, estimate_mounting
from .inspection import Verdict
from .radars import RadarKind
from .walkers import Sighting, WalkerFinder

_REMEMBERED = 80
"""Sightings, which is half a minute of walking."""
_MOST_BETWEEN_FITS = 30
_CONFIRMING, _OVERTURNING = 30, 60
"""Sightings that confirm a mounting; and that it then takes to doubt it, unless it is grossly out."""
_REST = 20.0
"""Seconds for which a confirmed mounting is not checked."""
_DOUBTED = 2.4
"""Standard deviations of the floor's height and slope together, beyond which the mounting is doubted."""
_BOARD_BIAS = math.radians(3.5)
"""Standard deviation of a real board's own error in angle, which the models are trained to bear."""
_MOST_RISE = 0.2
"""[m]."""
_RISE_ERROR = 0.7
"""Standard deviation of the rise between boards, as a share of it."""
_GROSS_FLOOR = 0.65
"""[m]."""
_FLAGRANT_FLOOR = 1.05
"""A floor this far out takes half as long to be sure of [m]."""
_HIDING_FLOOR = 0.45
"""A floor this far out is taken to be why the model has found nobody [m]."""
_MACHINE_REACH = 1.6
"""What swings to and fro stays in a box of this diagonal [m]."""
_GROSS_TILT = math.radians(22)
"""And two standard deviations more."""
_GROSS_SECONDS, _INVERTED_SECONDS = 8.0, 15.0
"""Of walking before the radar is called blind: for a gross error, and for being upside down."""
_ADULT_EXTENT = 1.15
"""Echoes of less extent may be a child's, a pet's or a robot's [m]."""
_SUNK = 1.35
"""Under a floor this much too low, even those would be underground [m]."""
_WALKING_HEIGHTS = (-0.1, 1.85)
"""Of the middle of any walker's echoes [m]."""
_SAME_HEIGHT = 0.25
"""[m]."""
_SAME = 0.05
"""Mountings nearer than this are one, give or take a robot's rocking [m or rad]."""

_REVERSED = (
    "Doppler is positive for people who approach, so it is being reversed. Set doppler_sign to -1, or "
    "negate the velocities."
)


def describe(estimate: MountingEstimate) -> str:
    """The estimate as parameters, with those left out that the walk does not show."""
    mount = estimate.mount
    parts = [f"mount_height {mount.height:.2f}"]
    for name, angle, error in (
        ("pitch", mount.pitch, estimate.pitch_error),
        ("roll", mount.roll, estimate.roll_error),
    ):
        if math.isfinite(error):
            parts.append(f"mount_{name} {round(angle, 2) + 0:.2f} ({round(math.degrees(angle))} degrees)")
    return ", ".join(parts)


def judge(estimate: MountingEstimate, declared: Mount, missed: bool, rise: float) -> tuple[str, bool]:
    """What is wrong with a declared mounting, or nothing; and whether bodies are then worthless.

    Args:
        estimate: From walkers, with the declared mounting as its prior.
        declared: What the user or the pose says.
        missed: Whether the model has found nobody under the declared mounting, though somebody was there.
        rise: As `RadarKind.rise`.
    """
    x, y, lift = declared.to_floor(estimate.floor).tolist()
    risen = min(rise * math.hypot(x, y), _MOST_RISE)
    lift -= risen
    ahead, left, up = (estimate.mount.rotation @ declared.rotation[2]).tolist()
    tilts = [
        (math.asin(min(abs(share), 1)), error)
        for share, error in ((ahead, estimate.pitch_error), (left, estimate.roll_error))
    ]
    slope_score = max(tilt / math.hypot(error, _BOARD_BIAS) for tilt, error in tilts)
    lift_score = abs(lift) / math.hypot(estimate.floor_error, _RISE_ERROR * risen)
    toppled = any(tilt > _GROSS_TILT + 2 * error for tilt, error in tilts)
    lift = min(lift, lift + risen, key=abs)
    gross = toppled or _is_grossly_off(lift, estimate, missed)
    if up < 0 and not toppled:
        finding = "Walkers are upside down"
        gross = estimate.seconds >= _INVERTED_SECONDS or abs(lift) > _GROSS_FLOOR
    elif math.hypot(slope_score, lift_score) < _DOUBTED and not toppled:
        return "", False
    elif slope_score > lift_score:
        finding = f"People walk on a slope of {math.degrees(math.acos(min(abs(up), 1))):.0f} degrees"
    else:
        finding = f"People walk {abs(lift):.1f} m {'above' if lift > 0 else 'below'} the floor"
    text = f"{finding}, so the mounting seems wrong. They suggest {describe(estimate)}"
    if not estimate.way_up_is_known and abs(estimate.inverted_height - declared.height) < _SAME_HEIGHT:
        text += ", or a radar that is upside down"
    sure = estimate.seconds >= _GROSS_SECONDS / (2 if abs(lift) > _FLAGRANT_FLOOR else 1) or missed
    return f"{text}. `radar-mesh calibrate` measures it.", gross and sure


def _is_grossly_off(lift: float, estimate: MountingEstimate, missed: bool) -> bool:
    """Whether walkers who are `lift` [m] above the floor are surely adults, and far from it."""
    if -_SUNK < lift < 0 and estimate.extent < _ADULT_EXTENT:
        return False
    return abs(lift) > (max(_HIDING_FLOOR, _DOUBTED * estimate.floor_error) if missed else _GROSS_FLOOR)


def _up(mount: Mount) -> tuple[float, float, float]:
    """The world's up in the sensor frame, in plain numbers, which is quicker than `Mount.rotation`."""
    level = math.cos(mount.pitch)
    return -math.sin(mount.pitch), level * math.sin(mount.roll), level * math.cos(mount.roll)


class MountingWatch:
    """Keeps an estimate of the mounting from the last walkers, and holds it against the declared one."""

    def __init__(self, radar: RadarKind) -> None:
        self._radar = radar
        self.verdict = Verdict()
        self.reverses_doppler = False
        """Whether the frames' velocities must be negated before anything else sees them."""
        self._reversed_at = -math.inf
        self._restart(None)

    def _restart(self, declared: Mount | None) -> None:
        self._declared = declared
        self._finder = WalkerFinder()
        self._sightings: deque[Sighting] = deque(maxlen=_REMEMBERED)
        self._awaited = FEWEST_SIGHTINGS
        self._anyone_found = self._confirmed = False
        self._resting_until = -math.inf
        self.estimate: MountingEstimate | None = None
        self._pronounce("", gross=False)

    def declare(self, mount: Mount) -> None:
        """Note the mounting of the frames to come. Another than before starts the check afresh."""
        last = self._declared
        if last is None or (
            mount is not last
            and max(abs(mount.height - last.height), math.dist(_up(mount), _up(last))) > _SAME
        ):
            self._restart(mount)

    def note(self, points: Floats, now: float, anyone_seen: bool) -> None:
        """Take a (point, 4 or 5) frame of the radar at rest, and its time [s]."""
        if anyone_seen and not self._anyone_found:
            self._anyone_found = True
            self._judge_again()
        if now < self._resting_until:
            return
        if sightings := self._finder.add(points, now):
            self._sightings += sightings
            self._awaited -= len(sightings)
            if self._awaited <= 0:
                self._fit(now)
            elif self.estimate is None and not self._anyone_found:
                self._check_first_sightings()

    def _check_first_sightings(self) -> None:
        """Before there is an estimate, refuse a walker whom the model misses because nobody walks there."""
        assert self._declared is not None
        heights = [float(self._declared.to_floor(each.centre)[2]) for each in self._sightings]
        if len(heights) > 1 and (min(heights) > _WALKING_HEIGHTS[1] or max(heights) < _WALKING_HEIGHTS[0]):
            self._pronounce(
                f"Something walks at a height of {heights[-1]:.1f} m, and the model finds nobody. Check "
                "mount_height, mount_pitch, mount_roll and `axes`, or run `radar-mesh calibrate`.",
                gross=True,
            )

    def _hides_somebody(self) -> bool:
        """Whether the model has found nobody, though something has roamed as no arm or door can."""
        if self._anyone_found or not self._sightings:
            return False
        return bool(
            np.linalg.norm(np.ptp([each.centre for each in self._sightings], axis=0)) > _MACHINE_REACH
        )

    def _judge_again(self) -> None:
        """Take back what was concluded from the model's finding nobody."""
        if self.estimate and self._declared:
            self._pronounce(*judge(self.estimate, self._declared, self._hides_somebody(), self._radar.rise))
        else:
            self._pronounce("", gross=False)

    def _fit(self, now: float) -> None:
        sightings = list(self._sightings)
        if doppler_sign([each for each in sightings if each.time > self._reversed_at]) < 0:
            self.reverses_doppler, self._reversed_at = not self.reverses_doppler, now
        estimate = estimate_mounting(sightings, self._radar, self._declared)
        assert estimate is not None and self._declared is not None
        text, gross = judge(estimate, self._declared, self._hides_somebody(), self._radar.rise)
        self._awaited = min(len(sightings) // (3 if text else 2), _MOST_BETWEEN_FITS)
        if text and not gross and self._confirmed and len(sightings) < _OVERTURNING:
            return
        self.estimate = estimate
        self._pronounce(text, gross)
        if not text and len(sightings) >= _CONFIRMING:
            self._confirmed, self._resting_until, self._awaited = True, now + _REST, _CONFIRMING
            self._finder = WalkerFinder()
            self._sightings.clear()

    def _pronounce(self, text: str, gross: bool) -> None:
        self.verdict.error = UnsuitableInputError(text) if gross else None
        self.verdict.suspicion = f"{text} {_REVERSED if self.reverses_doppler else ''}".strip()
