"""A TI mmWave radar on its serial ports, and captures of its data port."""

import logging
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

import serial
from serial.tools import list_ports

from ...core.arrays import Floats
from ...core.errors import FrameError, SensorError, SettingError
from ...core.frames import Frame
from ..source import Frames, Source, at_rate, say_cut_off
from .ti_packets import MAGIC, DamagedPacketError, decode

RATE = 10.0
CONFIGS = Path(__file__).parents[2] / "data" / "ti"
_USB_BRIDGES = {(0x10C4, 0xEA70), (0x0451, 0xBEF3)}
"""The CP2105 and the XDS110 of TI's boards. Each has two ports: commands, then data."""
_COMMAND_BAUD = 115200
_POLL = 0.1
_REPLY_SECONDS = 3.0
_SILENCE = 4.0
_MAX_CONFIG = 100_000


def open_capture(path: Path, rate: float | None) -> Source:
    """A file of the data port's bytes."""

    def clouds() -> Iterator[Floats | FrameError]:
        rest, damaged = b"", 0
        with path.open("rb") as file:
            while chunk := file.read(1 << 16):
                frames, rest = decode(rest + chunk)
                damaged += sum(isinstance(frame, DamagedPacketError) for frame in frames)
                yield from (frame for frame in frames if not isinstance(frame, DamagedPacketError))
        if damaged:
            logging.getLogger(__name__).warning("%s: left out %d damaged packets.", path, damaged)
        if rest.startswith(MAGIC):
            say_cut_off(path)

    return Source(str(path), lambda: at_rate(clouds(), rate or RATE), model="ti")


def read_config(name: str) -> list[str]:
    """The commands of a shipped configuration or of a `.cfg` file."""
    shipped = {path.stem: path for path in CONFIGS.glob("*.cfg")}
    path = shipped.get(name, Path(name).expanduser())
    if not path.is_file() or path.stat().st_size > _MAX_CONFIG:
        raise SettingError(
            f"config is '{name}'. Give {', '.join(sorted(shipped))}, or the path of a .cfg file."
        )
    lines = (
        " ".join(line.partition("%")[0].split())
        for line in path.read_text("utf-8-sig", "replace").splitlines()
    )
    commands = [line for line in lines if line]
    if not commands:
        raise SettingError(f"{path} has no commands. Give a configuration that ends in sensorStart.")
    for command in commands:
        if not (command.isascii() and command.isprintable()):
            raise SettingError(
                f"{path} has {command[:60]!r}, which is not plain ASCII. Start comments with %, "
                "and save the file as UTF-8."
            )
    return commands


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
    return serial.Serial(name, baud, timeout=_POLL, write_timeout=_REPLY_SECONDS, exclusive=True)


def _send(port: serial.Serial, command: str) -> Frames:
    """Send one command and wait for its answer. Stray bytes can spoil one, so it is tried twice."""
    for _ in range(2):
        port.reset_input_buffer()
        port.write(command.encode() + b"\n")
        if command.startswith("baudRate ") and command[9:].isdecimal():  # SDK 5 answers at the new rate
            time.sleep(_POLL)
            port.baudrate = int(command[9:])
            return
        reply, deadline = b"", time.monotonic() + _REPLY_SECONDS
        while (
            b":/>" not in reply.rpartition(command.encode())[2]
            and MAGIC not in reply
            and time.monotonic() < deadline
        ):
            reply += port.read(port.in_waiting or 1)
            yield None
        if b"Error" not in reply and any(
            word in reply for word in (b"Done", b"Ignored", b"Debug", b"Skipped", MAGIC)
        ):
            return
    if not reply:
        raise SensorError(
            f"{port.port} does not answer '{command}'. Check that it is the command "
            "port, and press the board's reset button."
        )
    raise SensorError(
        f"The radar refused '{command}': {reply[-200:].decode('ascii', 'replace').strip()!r}. Use a "
        "configuration made for its firmware, and press the board's reset button."
    )


@dataclass(frozen=True)
class TiRadar:
    """Nothing is written to any port unless there are commands to send."""

    data_port: str
    command_port: str
    baud: int
    commands: list[str]

    def _ports(self) -> tuple[str, str]:
        if self.data_port:
            return self.command_port, self.data_port
        if len(found := board_ports()) != 2:
            raise SensorError(
                f"Found {len(found) // 2} TI boards. Plug in one, or name its ports "
                "with data_port and command_port."
            )
        return self.command_port or found[0], found[1]

    def frames(self) -> Frames:
        """Configure the radar if asked to, and read until it falls silent."""
        command_name, data_name = self._ports()
        try:
            with ExitStack() as stack:
                shared = bool(self.commands) and command_name == data_name
                data = stack.enter_context(_open(data_name, _COMMAND_BAUD if shared else self.baud))
                if self.commands:
                    console = data if shared else stack.enter_context(_open(command_name, _COMMAND_BAUD))
                    stack.callback(self._stop, console)
                    for command in self.commands:
                        yield from _send(console, command)
                yield from self._read(data)
        except (OSError, ValueError) as error:
            raise SensorError(
                f"Lost the radar on {data_name} ({error}). Check its cable, and "
                "that no other program has the port."
            ) from error

    def _stop(self, console: serial.Serial) -> None:
        with suppress(OSError):
            console.write(
                next((line for line in self.commands if line.startswith("sensorStop")), "sensorStop").encode()
                + b"\n"
            )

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
    if config and data_port and not command_port:
        raise SettingError(
            "config is sent to the command port. Set command_port too; on a board "
            "with one port, to the same as data_port."
        )
    radar = TiRadar(data_port, command_port, baud, read_config(config) if config else [])
    return Source(f"the TI radar {data_port}".strip(), radar.frames, model="ti", live=True)
