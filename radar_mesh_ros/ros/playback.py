"""Reading a sensor, or a recording at its own pace. No ROS is needed."""

import threading
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass

from ..core.errors import FrameError, RadarMeshError, SensorError
from ..core.frames import Frame
from ..io.source import Source

_RETRY = 0.5
_USUAL_PERIOD = 0.1


@dataclass(frozen=True)
class Playback:
    """The work of a thread that hands on a source's frames until `stop` is set."""

    source: Source
    rate: float
    """Of a recording; 1 is real time."""
    loop: bool
    deliver: Callable[[Frame | FrameError], None]
    report: Callable[[str], None]
    """Is told why frames have stopped."""
    stop: threading.Event

    def run(self) -> None:
        """Play to the end, or for ever. A lost sensor is tried again."""
        while not self.stop.is_set():
            try:
                fault = self._play_once()
            except SensorError as error:
                self.report(str(error))
                self.stop.wait(_RETRY)
            except (RadarMeshError, OSError) as error:
                self.report(str(error))
                return
            else:
                if not self.loop:
                    self.report(fault or f"{self.source.name} has ended. To repeat it, set loop.")
                    return

    def _play_once(self) -> str:
        """A sensor's frames as they come, and a recording's when due. Returns the last one's error."""
        due, last_stamp, period, fault = time.monotonic(), None, _USUAL_PERIOD, ""
        with closing(self.source.frames()) as frames:
            for frame in frames:
                if isinstance(frame, Frame) and not self.source.live:
                    if last_stamp is not None:
                        step = frame.stamp - last_stamp
                        period = step if step > 0 else min(period, _USUAL_PERIOD)
                        due = max(due + period / self.rate, time.monotonic())
                    last_stamp = frame.stamp
                if self.stop.wait(due - time.monotonic()):
                    return fault
                if frame is not None:
                    fault = str(frame) if isinstance(frame, FrameError) else ""
                    self.deliver(frame)
        self.stop.wait(min(period, _USUAL_PERIOD) / self.rate)
        return fault
