"""A TI mmWave radar on its serial ports."""

import os
import time
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import serial
from serial.tools import list_ports

from ...core.errors import FrameError, SensorError, SettingError
from ...core.frames import Frame
from ..source import Frames, Source
from .ti_console import COMMAND_BAUD, POLL, REPLY_SECONDS, Console, has_one_port, new_baud, read_config
from .ti_packets import decode

DATA_BAUD = 921600
"""Of a board that has a port for data alone."""
_USB_BRIDGES = {(0x10C4, 0xEA70), (0x0451, 0xBEF3)}
"""The CP2105 and the XDS110 of TI's boards. Each has two ports: commands, then data."""
_SILENCE = 4.0
"""Without a packet for this long, the radar is lost [s]."""


def board_ports() -> list[str]:
    """The serial ports of TI boards that are plugged in."""
    ports = [port for port in list_ports.comports() if (port.vid, port.pid) in _USB_BRIDGES]
    return [port.device for port in sorted(ports, key=lambda port: (port.location or "", port.device))]


def port_problem(name: str) -> str:
    """Why a serial port cannot be opened, with the fix; empty if it can."""
    if not Path(name).exists():
        return f"{name} does not exist. Plug the radar in, and see /dev/serial/by-id for its ports."
    if not os.access(name, os.R_OK | os.W_OK):
        return f"No permission to use {name}. Run `sudo usermod -aG dialout $USER`, and log in again."
    return ""


def _open(name: str, baud: int) -> serial.Serial:
    if problem := port_problem(name):
        raise SensorError(problem)
    return serial.Serial(name, baud, timeout=POLL, write_timeout=REPLY_SECONDS, exclusive=True)


@dataclass(frozen=True)
class TiRadar:
    """Nothing is written to any port unless there are commands to send."""

    data_port: str
    command_port: str
    baud: int
    commands: list[str]

    def _ports(self) -> tuple[str, str]:
        """For commands, and for data."""
        if self.data_port:
            return self.command_port, self.data_port
        if len(found := board_ports()) != 2:
            raise SensorError(
                f"Found {len(found) // 2} TI boards. Plug in one, or name its ports "
                "with data_port and command_port."
            )
        command_port = self.command_port or found[0]
        return command_port, command_port if has_one_port(self.commands) else found[1]

    def _shared_bauds(self) -> list[int]:
        """The rates at which a board with one port may be listening, the likeliest first.

        It starts at its firmware's, and keeps a `baudRate` line's until it is reset.
        """
        stated = [] if self.baud == DATA_BAUD else [self.baud]
        switched = [rate for command in self.commands if (rate := new_baud(command))]
        return list(dict.fromkeys([*stated, COMMAND_BAUD, *switched]))

    def frames(self) -> Frames:
        """Configure the radar if asked to, and read until it falls silent."""
        command_name, data_name = self._ports()
        try:
            with ExitStack() as stack:
                shared = bool(self.commands) and os.path.realpath(command_name) == os.path.realpath(data_name)
                bauds = self._shared_bauds() if shared else [COMMAND_BAUD]
                data = stack.enter_context(_open(data_name, bauds[0] if shared else self.baud))
                if self.commands:
                    port = data if shared else stack.enter_context(_open(command_name, bauds[0]))
                    console = Console(port, self.commands)
                    stack.callback(console.stop)
                    yield from console.configure(bauds)
                yield from self._read(data)
        except (OSError, ValueError) as error:
            raise SensorError(
                f"Lost the radar on {data_name} ({error}). Check its cable, and "
                "that no other program has the port."
            ) from error

    def _read(self, port: serial.Serial) -> Frames:
        rest, received, last_packet = b"", 0, time.monotonic()
        while time.monotonic() - last_packet < _SILENCE:
            chunk = port.read(port.in_waiting or 1)
            frames, rest = decode(rest + chunk)
            received += len(chunk)
            if frames:
                received, last_packet = 0, time.monotonic()
            yield from (
                frame if isinstance(frame, FrameError) else Frame(time.time_ns(), frame) for frame in frames
            )
            yield None
        if received:
            raise SensorError(
                f"{received} bytes came from {port.port}, but no packet. Check that it is the data "
                f"port, and the baud rate ({port.baudrate})."
            )
        raise SensorError(
            f"Nothing comes from {port.port}. To start the radar, set config; if it is "
            "set, press the board's reset button."
        )


def open_radar(data_port: str, command_port: str, baud: int, config: str) -> Source:
    """A live radar. Without ports, it is looked for by its USB ids; without `config`, it must be running."""
    commands = read_config(config) if config else []
    if has_one_port(commands):
        command_port = command_port or data_port
    if config and data_port and not command_port:
        raise SettingError(
            "config is sent to the command port. Set command_port too; on a board "
            "with one port, to the same as data_port."
        )
    radar = TiRadar(data_port, command_port, baud, commands)
    return Source(f"the TI radar {data_port}".strip(), radar.frames, model="ti", live=True)
