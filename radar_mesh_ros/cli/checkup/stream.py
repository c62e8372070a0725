"""Whether frames come, how fast, and whether they suit the model and the mounting."""

import numpy as np

from ...core.errors import FrameError, RadarMeshError, SensorError, SettingError, WrongModelError
from ...core.frames import Frame
from ...core.pose import Mount, Pose
from ...io.source import Source
from ...perception.monitors.calibrator import Calibrator, stays_put
from ...perception.monitors.inspection import SAMPLE, echoes, spread_sample
from ...perception.monitors.mounting import describe, judge
from ...perception.monitors.radars import RADARS, TENSOR
from ...perception.pipeline import Pipeline
from ...ros.parameters import ModelParameters, PublisherParameters
from ...ros.sourcing import open_source
from . import Findings
from .listening import listen, name_of

_RATES = (7.0, 31.0)
"""What the shipped models were trained for [Hz]."""
_SECONDS = 12.0, 60.0
"""For which a live radar and a recording are read."""
_BAD_SHARE = 0.1
_UNDER = -0.3
"""[m]."""
_UNDER_SHARE = 0.4
"""The floor's mirror images are fewer of the points than this."""


class _Trial:
    """Runs the model and the calibration on frames as they come, and keeps only their findings."""

    def __init__(
        self, settings: PublisherParameters, source: Source | None, model: ModelParameters, body_model: str
    ) -> None:
        self._model, self._body_model = model, body_model
        self._load(model.model or (source.model if source else TENSOR.default_model))
        self._prefers_poses = bool(settings.world_frame) or not settings.names_a_mount
        self._constant: Pose | None = None
        self._unplaced = ""
        try:
            self._constant = Pose(settings.mount(source.mount if source else None))
        except SettingError as error:
            self._unplaced = str(error)
        self._calibrator = Calibrator()
        self._poses: list[Pose] = []
        self.stamps: list[float] = []
        self.counts: list[int] = []
        self.malformed: list[FrameError] = []
        self._blindness: list[str] = []
        self._suspicion = ""
        self._occupied = self._under = self._sampled = 0

    def _load(self, name: str) -> None:
        self._pipeline = Pipeline(
            name, threads=self._model.threads, provider=self._model.provider, body_model=self._body_model
        )

    def take(self, frame: Frame | FrameError) -> None:
        """One more frame, or why it could not be read."""
        if isinstance(frame, FrameError):
            self.malformed.append(frame)
            return
        self.stamps.append(frame.stamp)
        self.counts.append(len(frame.points))
        pose = frame.pose if frame.pose and self._prefers_poses else self._constant
        try:
            self._calibrator.add(frame.points, frame.stamp)
            if pose:
                self._step(frame, pose)
        except FrameError as error:
            if isinstance(error, WrongModelError) and not self._model.model:
                self._load(error.model)
            else:
                self._blindness.append(str(error))

    def _step(self, frame: Frame, pose: Pose) -> None:
        self._poses.append(pose)
        heights = pose.mount.to_floor(spread_sample(echoes(frame.points), SAMPLE)[:, :3])[:, 2]
        self._under += int(np.count_nonzero(heights < _UNDER))
        self._sampled += len(heights)
        self._occupied += bool(self._pipeline.step(frame.points, frame.stamp, pose))
        self._suspicion = self._pipeline.suspicion

    def findings(self, world_frame: str) -> Findings:
        """On the model and the mounting, once the frames have ended."""
        if self._blindness:
            frames = f"{len(self._blindness)} of {len(self.stamps)} frames"
            yield "PROBLEM", f"The radar is blind in {frames}. {self._blindness[-1]}"
        elif not self._poses:
            estimate = self._calibrator.estimate()
            hint = f" Walkers suggest {describe(estimate)}." if estimate else ""
            if world_frame:
                yield "note", f"TF is read only with --topic. Give --mount-height to check the model.{hint}"
            else:
                yield "PROBLEM", f"{self._unplaced} `radar-mesh calibrate` measures it.{hint}"
        else:
            yield "ok", f"The frames suit the model {self._pipeline.model.name}."
            yield from self._mounting_findings(self._poses[-1].mount)
            if self._occupied:
                yield "ok", f"Someone is there in {self._occupied} of {len(self.stamps)} frames."
            else:
                yield "note", "Nobody was seen. Move about, 2 to 4 m in front of the radar, and try again."

    def _mounting_findings(self, declared: Mount) -> Findings:
        estimate = self._calibrator.estimate(declared) if stays_put(self._poses) else None
        rise = RADARS[self._pipeline.model.manifest.design.radar].rise
        doubt = judge(estimate, declared, not self._occupied, rise)[0] if estimate else ""
        if self._suspicion or doubt:
            yield "PROBLEM", self._suspicion or doubt
        elif estimate:
            yield "ok", f"The mounting agrees with walkers, who suggest {describe(estimate)}."
        elif self._sampled > SAMPLE and (share := self._under / self._sampled) > _UNDER_SHARE:
            yield "PROBLEM", f"{share:.0%} of the points are below the floor. Check mount_height and axes."
        else:
            yield "note", "The mounting is unchecked. Keep the radar still, and walk about in front of it."


def check_stream(
    settings: PublisherParameters, model: ModelParameters, body_model: str, seconds: float | None
) -> Findings:
    """Read `seconds` of frames as the tensor publisher would, and run the model on them."""
    try:
        source = open_source(settings)
        name, trial = name_of(source, settings), _Trial(settings, source, model, body_model)
        listen(source, settings, seconds or _SECONDS[bool(source and not source.live)], trial.take)
        stamps, bad = trial.stamps, trial.malformed
        if bad:
            total = len(bad) + len(stamps)
            text = f"{len(bad)} of {total} frames are bad. {bad[-1]}"
            yield ("PROBLEM", text) if len(bad) > _BAD_SHARE * total else ("note", text)
        if len(stamps) < 2:
            raise SensorError(f"{len(stamps)} usable frames came from {name}.")
        rate = (len(stamps) - 1) / max(stamps[-1] - stamps[0], 1e-3)
        yield "ok", f"{name}: {rate:.1f} frames a second, of typically {np.median(trial.counts):.0f} points"
        if not _RATES[0] <= rate <= _RATES[1]:
            known = f"{_RATES[0]:g} to {_RATES[1]:g} frames a second"
            yield "note", f"The shipped models know {known}. Set the radar's rate within that."
        yield from trial.findings(settings.world_frame)
    except (RadarMeshError, ImportError, OSError) as error:
        yield "PROBLEM", str(error)
