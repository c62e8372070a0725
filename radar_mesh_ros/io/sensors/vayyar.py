"""Vayyar's EVK engine, over its WebSocket."""

import json
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from websockets.exceptions import WebSocketException
from websockets.sync.client import connect
from websockets.sync.connection import Connection
from websockets.uri import parse_uri

from ...core.errors import FrameError, SensorError, SettingError
from ...core.frames import Frame
from ...core.pose import Mount
from ..source import Frames, Source
from .vayyar_packets import IMAGE, ROOM, decode, tensor_points

_ROOM_SETTING = "Cfg.MonitoredRoomDims"
_MOVING_TARGETS = {"Cfg.imgProcessing.substractionMode": 7, "Cfg.filterType": "mti"}
"""The moving-target filter, as older engines spell it and as newer ones do. Each is sent alone, so that an
engine that refuses one keeps the other settings."""
_MAX_MESSAGE = 32 << 20
_POLL = 0.1
_START_SECONDS, _SILENCE = 30.0, 4.0


def _command(socket: Connection, name: str, payload: dict[str, Any]) -> None:
    socket.send(json.dumps({"Type": "COMMAND", "ID": name, "Payload": payload}))


def _ask(socket: Connection) -> None:
    socket.send(json.dumps({"Type": "QUERY", "ID": "BINARY_DATA"}))


@dataclass
class _Session:
    """One connection, and what the engine has said on it."""

    socket: Connection
    height: float
    room: tuple[float, ...] = ROOM
    status: str = "none"

    def frames(self) -> Frames:
        settings = {
            _ROOM_SETTING: ROOM,
            "Cfg.Common.sensorOrientation.mountPlane": "xz",
            "Cfg.Common.sensorOrientation.transVec(3)": self.height,
            "MPR.read_from_file": 0.0,
        }
        _command(self.socket, "SET_PARAMS", settings)
        for name, value in _MOVING_TARGETS.items():
            _command(self.socket, "SET_PARAMS", {name: value})
        _command(self.socket, "SET_OUTPUTS", {"binary_outputs": [IMAGE]})
        _command(self.socket, "START", {})
        _ask(self.socket)
        deadline = time.monotonic() + _START_SECONDS
        while time.monotonic() < deadline:
            try:
                message = self.socket.recv(_POLL)
            except TimeoutError:
                yield None
                continue
            if isinstance(message, str):
                self._note(message)
                yield None
            else:
                _ask(self.socket)
                yield self._frame(message)
                deadline = time.monotonic() + _SILENCE
        raise SensorError(
            f"The Vayyar engine sends no frames (its status: {self.status}). Check "
            "that the sensor is plugged into it."
        )

    def _note(self, text: str) -> None:
        """Keep the status, and the room that is really in force. Other replies are of no account."""
        with suppress(ValueError, KeyError, TypeError):
            reply = json.loads(text)
            if reply["ID"] == "GET_STATUS":
                self.status = repr(reply["Payload"]["status"])[:200]
            elif reply["ID"] == "SET_PARAMS":
                self.room = tuple(np.array(reply["Payload"][_ROOM_SETTING], float).reshape(6).tolist())

    def _frame(self, message: bytes) -> Frame | FrameError:
        try:
            _, arrays = decode(message)
            if IMAGE not in arrays:
                raise FrameError(
                    f"The Vayyar engine sent no {IMAGE}. Close any other client that sets its outputs."
                )
            return Frame(time.time_ns(), tensor_points(arrays[IMAGE], self.height, self.room))
        except FrameError as error:
            return error


def open_engine(url: str, mount: Mount) -> Source:
    """A live engine, set to M4Human's room with the sensor on a wall."""
    try:
        parse_uri(url)
    except (WebSocketException, ValueError) as error:
        raise SettingError(
            f"url is '{url}'. Give the engine's address, like ws://127.0.0.1:1234/."
        ) from error

    def frames() -> Frames:
        try:
            # No proxy: an `http_proxy` meant for the internet must not be sent a view of the room.
            with connect(
                url,
                proxy=None,
                compression=None,
                open_timeout=2,
                close_timeout=1,
                ping_interval=None,
                max_size=_MAX_MESSAGE,
            ) as socket:
                try:
                    yield from _Session(socket, mount.height).frames()
                finally:
                    with suppress(WebSocketException, OSError):
                        _command(socket, "STOP", {})
        except (WebSocketException, OSError) as error:
            raise SensorError(
                f"No connection to the Vayyar engine at {url} ({error}). Check that "
                "it is running, and its address."
            ) from error

    return Source(f"the Vayyar engine at {url}", frames, mount, live=True)
