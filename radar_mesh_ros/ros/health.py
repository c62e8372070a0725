"""What a node says of itself on /diagnostics."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from diagnostic_msgs.msg import DiagnosticStatus, KeyValue

from ..core.body.person import State


@dataclass
class Health:
    """Counts frames and faults. Times are the steady clock's, so a paused simulation shows as silence."""

    frames: int = 0
    bad: int = 0
    skipped: int = 0
    """Frames overtaken by a newer one before their turn, or lost on the way."""
    fault: str = ""
    """Why the latest frame gave no output."""
    suspicion: str = ""
    """What may be wrong, though frames pass."""
    advice: str = ""
    """Added to the error when no frames come."""
    values: dict[str, object] = field(default_factory=dict)
    last_frame: float = field(default_factory=time.monotonic)
    _since: float = field(default_factory=time.monotonic)
    _latencies: list[float] = field(default_factory=list)
    _bad_reported: int = 0
    _last_fault: str = ""

    def succeed(self, started: float) -> None:
        """Count a frame whose handling began at a `time.monotonic` reading."""
        self.last_frame = time.monotonic()
        self._latencies.append(self.last_frame - started)
        self.frames += 1
        self.fault = ""

    def fail(self, reason: str) -> None:
        """Count a dropped frame."""
        self.bad += 1
        self.fault = self._last_fault = reason

    def count_people(self, states: Sequence[State]) -> None:
        """Note who the latest frame had."""
        self.values |= {"people": len(states), "held": states.count(State.HELD)}

    def status(self, timeout: float, awaited: str) -> DiagnosticStatus:
        """Since the last call. Without a frame for `timeout` seconds, it asks after `awaited`."""
        now = time.monotonic()
        latencies, self._latencies = self._latencies, []
        if self.fault and not latencies:
            level, text = DiagnosticStatus.ERROR, self.fault
        elif now - self.last_frame > timeout:
            level, text = (
                DiagnosticStatus.ERROR,
                f"No frames for {now - self.last_frame:.0f} s: the radar is blind. Check {awaited}."
                + self.advice,
            )
        elif self.bad > self._bad_reported:
            level, text = DiagnosticStatus.WARN, f"Dropped a bad frame. {self._last_fault}"
        elif not self.frames:
            level, text = DiagnosticStatus.WARN, f"Waiting for {awaited}."
        else:
            level, text = (
                (DiagnosticStatus.WARN, self.suspicion)
                if self.suspicion
                else (DiagnosticStatus.OK, "Running")
            )
        values = {
            "rate_hz": f"{len(latencies) / max(now - self._since, 1e-3):.1f}",
            "latency_ms": f"{1000 * max(latencies, default=0):.2f}",
            "frames": self.frames,
            "dropped_bad": self.bad,
            "dropped_overload": self.skipped,
            **self.values,
        }
        self._since, self._bad_reported = now, self.bad
        return DiagnosticStatus(
            level=level,
            message=text,
            values=[KeyValue(key=key, value=str(value)) for key, value in values.items()],
        )
