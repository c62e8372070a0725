"""What the nodes share: the lifecycle, diagnostics, and dropping bad frames."""

import re
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.lifecycle import LifecycleState, TransitionCallbackReturn
from sensor_msgs.msg import PointCloud2

from ..core.errors import FrameError, RadarMeshError
from .health import Health
from .inlet import Inlet
from .settings import Settings, SettingsNode
from .wire import steady_timer

_LOG_PERIOD = 5.0


class RadarNode(SettingsNode[Settings]):
    """A lifecycle node that reads its parameters when it is configured."""

    def __init__(self, name: str, kind: type[Settings], **options: Any) -> None:
        """`options` are `overrides` of parameters, and the `namespace`."""
        super().__init__(name, kind, **options)
        self.health = Health()
        self.awaited = "the source"
        """What to check when no frames come."""
        self.while_active = ExitStack()
        self._active = self._starting = False
        self._error: Exception | None = None
        self._logged = (DiagnosticStatus.OK, "", 0.0)
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        steady_timer(self, 1.0, self._diagnose)

    def configure(self) -> None:
        """Load what `self.settings` names."""

    def activate(self) -> None:
        """Start handling frames. What `self.while_active` is given ends on deactivation."""

    def describe(self) -> None:
        """Bring `self.health` up to date, just before it is reported."""

    def start(self) -> None:
        """Go to the active state unless `autostart` is off, and raise what prevents it."""
        if self.read_settings().autostart:
            self._starting = True
            for trigger in (self.trigger_configure, self.trigger_activate):
                trigger()
                if self._error:
                    raise self._error
            self._starting = False

    def _transition(self, action: Callable[[], None]) -> TransitionCallbackReturn:
        self._error = None
        try:
            action()
        except Exception as error:  # rclpy would swallow it without a word
            self._error = error
            self.while_active.close()
            if not self._starting:
                self.get_logger().error(str(error) if isinstance(error, RadarMeshError) else repr(error))
            return TransitionCallbackReturn.FAILURE
        return TransitionCallbackReturn.SUCCESS

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        """Read the parameters, and load."""

        def load() -> None:
            self.settings = self.read_settings()
            self.configure()
            self.configured = True

        return self._transition(load)

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        """Start."""
        self.health = Health()
        result = self._transition(self.activate)
        self._active = not self._error
        return result

    def on_deactivate(self, state: LifecycleState | None) -> TransitionCallbackReturn:
        """Stop receiving and publishing frames."""
        self._active = False
        return self._transition(self.while_active.close)

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        """Allow the parameters to change."""
        self.configured = False
        return TransitionCallbackReturn.SUCCESS

    on_shutdown = on_deactivate

    def every(self, period: float, action: Callable[[], None]) -> None:
        """Do something each `period` [s] of the steady clock, until deactivation."""
        self.while_active.callback(self.destroy_timer, steady_timer(self, period, action))

    def listen(self, topic: str, handle: Callable[[PointCloud2], None], counted: bool = True) -> None:
        """Handle a topic's clouds until deactivation. Unless `counted`, `handle` counts its own successes."""

        def guarded(message: PointCloud2) -> None:
            with self.counting(counted):
                handle(message)

        inlet = Inlet(self, topic, guarded, self.health)
        self.while_active.callback(inlet.close)
        self.awaited = inlet.topic

    @contextmanager
    def counting(self, success: bool = True) -> Iterator[None]:
        """Count the handling of one frame, which is dropped if it is bad."""
        started = time.monotonic()
        try:
            yield
        except FrameError as error:
            self.health.fail(str(error))
        else:
            if success:
                self.health.succeed(started)

    def prefixed(self, frame_id: str, separator: str = "/") -> str:
        """A frame name that differs between namespaces."""
        return separator.join([*filter(None, self.get_namespace().split("/")), frame_id])

    def _diagnose(self) -> None:
        if self._active:
            self.describe()
            status = self.health.status(self.settings.timeout, self.awaited)
        else:
            status = DiagnosticStatus(
                level=DiagnosticStatus.WARN, message=f"Not active. {self._error or ''}".strip()
            )
        status.name, status.hardware_id = self.get_fully_qualified_name(), self.prefixed("radar")
        report = DiagnosticArray(status=[status])
        report.header.stamp = self.get_clock().now().to_msg()
        self._diagnostics.publish(report)
        level, text, when = self._logged
        gist = re.sub(r"\d+", "", status.message)
        if status.level != level or (gist != text and time.monotonic() - when > _LOG_PERIOD):
            self._logged = status.level, gist, time.monotonic()
            if status.level == DiagnosticStatus.ERROR:
                self.get_logger().error(status.message)
            elif status.level == DiagnosticStatus.WARN:
                self.get_logger().warning(status.message)
