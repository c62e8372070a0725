"""Another driver's topic as a source of frames."""

import math
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from rcl_interfaces.srv import ListParameters

from ..core.errors import FrameError, SettingError
from ..core.frames import Frame
from ..io.messages.clouds import axes_matrix, field_warning, stamp_ns
from ..io.messages.drivers import LiveStamps, driver_points, sensor_frame
from .base import RadarNode
from .inlet import Inlet
from .parameters import PublisherParameters

_EMPTY_PERIOD = 0.1
_QUIET = 0.3
"""A driver that is declared silent when empty has had an empty frame after this long without one [s]."""
_PING_PERIOD = 0.5
_PING_PATIENCE = 1.5
_NO_POINTS = np.zeros((0, 4), np.float32)


class Pulse:
    """Whether a topic's publisher lives.

    A process that is killed, hangs or loses its network stays in the ROS graph for 20 s or more. So once its
    node has answered a parameter request, as any does that spins, it must go on answering.
    """

    def __init__(self, node: RadarNode[Any], inlet: Inlet) -> None:
        self._node, self._inlet = node, inlet
        self._client: Any = None
        self._request: Any = None
        self._answered = math.inf
        node.every(_PING_PERIOD, self._ping)
        node.while_active.callback(self._hang_up)

    @property
    def alive(self) -> bool:
        """Whether its silence means an empty frame."""
        return bool(self._inlet.publishers) and time.monotonic() - self._answered < _PING_PATIENCE

    def _ping(self) -> None:
        if not self._inlet.publishers:
            return
        driver = self._inlet.publishers[-1]
        service = f"{driver.node_namespace.rstrip('/')}/{driver.node_name}/list_parameters"
        if "_UNKNOWN_" in service:  # The graph has the publisher, and not yet its node.
            return
        if self._client is None or self._client.srv_name != service:
            self._hang_up()
            self._client = self._node.create_client(ListParameters, service)
        if self._request is not None and not self._request.done():
            self._client.remove_pending_request(self._request)
        self._request = self._client.call_async(ListParameters.Request())
        self._request.add_done_callback(self._note_answer)

    def _note_answer(self, _: object) -> None:
        self._answered = time.monotonic()

    def _hang_up(self) -> None:
        if self._client is not None:
            self._node.destroy_client(self._client)
        self._client = self._request = None


class Relay:
    """Reads the driver for the tensor publisher while that is active, and puts right what it can."""

    def __init__(
        self, node: RadarNode[PublisherParameters], topic: str, emit: Callable[[Frame], None]
    ) -> None:
        settings = node.settings
        if settings.doppler_sign not in (1, -1):
            raise SettingError(f"doppler_sign is {settings.doppler_sign}; give 1 or -1.")
        self._node, self._emit = node, emit
        self._axes = axes_matrix(settings.axes)
        self._stamps = LiveStamps(settings.stamp_tolerance)
        self._frame_id, self._heard = "", time.monotonic()
        inlet = Inlet(node, topic, self._receive, node.health, scans=True)
        node.while_active.callback(inlet.close)
        node.awaited = inlet.topic
        if settings.silent_when_empty:
            self._pulse = Pulse(node, inlet)
            node.every(_EMPTY_PERIOD, self._fill_silence)
        else:
            node.health.advice = " If its driver sends nothing while nobody moves, set silent_when_empty."

    def _receive(self, message: Any) -> None:
        node, claimed = self._node, message.header.frame_id
        self._heard = time.monotonic()
        try:
            points = driver_points(message, self._axes)
        except FrameError as error:
            node.health.fail(str(error))
            return
        if node.settings.doppler_sign < 0 and points.shape[1] > 4:
            points = points * np.array([1, 1, 1, 1, -1], np.float32)
        stamp = self._stamps(stamp_ns(message), node.get_clock().now().nanoseconds)
        self._frame_id = sensor_frame(claimed, node.settings.world_frame)
        self._emit(Frame(stamp, points, self._frame_id))
        warnings = [self._stamps.warning, field_warning(message)]
        if claimed and not self._frame_id and not node.settings.frame_id:
            warnings.append(
                f"The driver names its frame '{claimed}', which is the world's and not a radar's, so that "
                "name is replaced. Set frame_id to the radar's own."
            )
        node.health.suspicion = " ".join(filter(None, warnings))

    def _fill_silence(self) -> None:
        # After a malformed frame, nothing says that the room is empty.
        if time.monotonic() - self._heard > _QUIET and self._pulse.alive and not self._node.health.fault:
            self._emit(Frame(self._node.get_clock().now().nanoseconds, _NO_POINTS, self._frame_id))
