"""Stage 1, human reflection extraction: find people, and say which points are theirs."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ..core.body.person import State
from ..core.pose import Pose
from .cloud import as_points
from .detection import Sweep
from .exits import Exit, as_exits
from .ignoring import IgnoredRegions
from .methods import method_of
from .model import Model
from .monitors import Monitor
from .monitors.clock import MAX_GAP, MAX_REORDER
from .odometry import Odometer
from .reflection import NO_POINTS, Reflection
from .runtime import Runtime
from .tracker import Track, Tracker

_LONGEST_GAP = 60.0
"""A longer time without frames is no different [s]."""
_HARMLESS_JUMP = 0.5
"""Tracks follow a pose that jumps by less than this [m]."""


class Extractor:
    """One radar's frames in, each person's reflections out.

    Args:
        model: Whose stage 1 is run.
        runtime: Where it is run.
        exits: Circles on the floor that people leave by: x, y and radius [m, world].
    """

    def __init__(
        self, model: Model, runtime: Runtime = Runtime(), exits: ArrayLike | Sequence[Exit] = ()
    ) -> None:
        design = model.manifest.design
        method = method_of(design)
        self._period = 1 / model.manifest.frame_rate
        self._detector = method.detector(model, runtime)
        self._odometer = Odometer()
        self._newest: float | None = None
        self.field = method.field(design)
        self.tracker = Tracker(self.field, self._detector.sees_furniture, as_exits(exits), method.ghost_odds)
        self.monitor = Monitor(design.radar, design.grid)

    def reset(self) -> None:
        """Forget the frames and people so far."""
        self.monitor.forget()
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._forget_frames()
        self._newest = None
        self.tracker.reset()

    def restore(self, reflections: Sequence[Reflection], pose: Pose) -> None:
        """Hold everybody in the last result of an extractor that has ended, with the pose that it had."""
        for each in reflections:
            x, y, z = pose.to_world(each.anchor).tolist()
            reach = each.reach if each.state == State.HELD else None
            self.tracker.restore(each.id, (x, y, z), each.age_ms / 1000, each.confidence, reach)

    def _forget_frames(self) -> None:
        self._detector.forget()
        self._odometer.forget()

    def step(
        self, points: ArrayLike, stamp: float, pose: Pose, ignore: ArrayLike | None = None
    ) -> list[Reflection]:
        """The people after one more frame, in order of id. The arguments are as in `Pipeline.step`."""
        ignored = None if ignore is None else IgnoredRegions(ignore)
        admitted, stamp = self.monitor.admit(as_points(points), stamp, pose)
        elapsed = self._advance(stamp)
        if ignored:
            admitted = ignored.without(admitted)
        sweep = Sweep(admitted, pose, elapsed, self._odometer.velocity(pose, elapsed))
        if self._odometer.jump > _HARMLESS_JUMP:
            self._detector.forget()
            self.tracker.skip(0.0, self._odometer.jump)
        elif self._odometer.began_moving:  # In the first frame, every wall seemed to move.
            self._detector.forget()
        detections = self._detector.detect(sweep)
        if ignored:
            detections = [ignored.discounted(detection, sweep) for detection in detections]
        tracks = self.tracker.update(detections, elapsed, pose)
        seen = [track for track in tracks if track.state == State.SEEN]
        self.monitor.observe(sweep, [track.centre for track in seen], [track.velocity for track in seen])
        return self._reflections(tracks, pose)

    def _advance(self, stamp: float) -> float:
        """Seconds since the last frame; the model's nominal period where the stamps cannot say."""
        # Rounded so that the epoch, which sets a float's precision, does not reach the results.
        elapsed = 0.0 if self._newest is None else round(stamp - self._newest, 5)
        if elapsed < -MAX_REORDER:
            self._start_afresh()
        elif elapsed > MAX_GAP:
            self._forget_frames()
            self.tracker.skip(min(elapsed, _LONGEST_GAP))
        self._newest = stamp if self._newest is None else max(stamp, self._newest)
        return elapsed if 1e-3 <= elapsed <= MAX_GAP else self._period

    def _reflections(self, tracks: list[Track], pose: Pose) -> list[Reflection]:
        seen = [track.centre for track in tracks if track.state == State.SEEN]
        segments = iter(self._detector.segment(np.array(seen, np.float32)) if seen else ())
        reflections = []
        for track in tracks:
            if track.state == State.SEEN:
                anchor, rows = next(segments)
            else:
                anchor, rows = pose.to_sensor(np.array(track.centre, np.float32)), NO_POINTS
            age_ms = round((self.tracker.now - track.born) * 1000) % 2**32
            reach = track.absence.reach(self.tracker.now) if track.absence else 0.0
            reflections.append(
                Reflection(track.id, track.state, track.confidence, age_ms, anchor, rows, reach)
            )
        return reflections
