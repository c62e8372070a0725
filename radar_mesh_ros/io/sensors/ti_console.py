"""The command line of a TI board, and the `.cfg` files that are typed into it."""

import re
import time
from collections.abc import Generator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import serial

from ...core.errors import SensorError, SettingError
from .ti_packets import MAGIC

CONFIGS = Path(__file__).parents[2] / "data" / "ti"
COMMAND_BAUD = 115200
POLL = 0.1
"""Longest wait for a byte [s]."""
REPLY_SECONDS = 3.0
_CHARACTER_SECONDS = 0.001
"""On a low-power board, and above `COMMAND_BAUD`, the firmware drops characters that come faster [s]."""
_MAX_CONFIG = 100_000
_PROMPT = b":/>"
_ACCEPTED = (b"Done", b"Ignored", b"Debug", b"Skipped", MAGIC)
_CRASH = re.compile(rb"(Exception:|ASSERT:)[ -~]*[\r\n]")
"""What a failed assertion prints before the firmware hangs."""


def read_config(name: str) -> list[str]:
    """The commands of a shipped configuration or of a `.cfg` file."""
    shipped = {path.stem: path for path in CONFIGS.glob("*.cfg")}
    path = shipped.get(name.lower(), Path(name).expanduser())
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


def new_baud(command: str) -> int | None:
    """The rate that a `baudRate` command switches to; None for any other."""
    return int(found[1]) if (found := re.fullmatch(r"baudRate (\d+)", command)) else None


def _is_low_power(commands: Sequence[str]) -> bool:
    """Whether they are for SDK 5 or 6, whose `sensorStart` takes four arguments."""
    return any(re.fullmatch(r"sensorStart( \S+){4}", command) for command in commands)


def has_one_port(commands: Sequence[str]) -> bool:
    """Whether they are for an xWRL6432 or xWRL1432, which sends its data on the command port."""
    return any(command.startswith("sigProcChainCfg ") for command in commands)


def _is_accepted(command: str, reply: bytes) -> bool:
    # SDK 3.5 and later demand calibData, and earlier ones do not know it. With zeros, it asks for nothing.
    if command == "calibData 0 0 0" and b"'calibData' is not recognized" in reply:
        return True
    return b"Error" not in reply and any(word in reply for word in _ACCEPTED)


@dataclass(frozen=True)
class Console:
    """An open command port, and the configuration for it. Its generators yield while they wait."""

    port: serial.Serial
    commands: Sequence[str]

    def configure(self, bauds: Sequence[int]) -> Generator[None, None, None]:
        """Send every command, at the first of `bauds` at which the board answers."""
        if len(bauds) > 1:
            for baud in (*bauds, *bauds):  # The first try may only clear stray bytes.
                self.port.baudrate = baud
                if _PROMPT in (yield from self._ask(self._stop_command)):
                    break
        for command in self.commands:
            yield from self._send(self._stop_command if command == "sensorStop" else command)

    def stop(self) -> None:
        """Stop the sensor, if the port still works."""
        with suppress(OSError):
            self._type(self._stop_command)

    @property
    def _stop_command(self) -> str:
        given = next((command for command in self.commands if command.startswith("sensorStop ")), None)
        return given or ("sensorStop 0" if _is_low_power(self.commands) else "sensorStop")

    def _type(self, command: str) -> None:
        line = command.encode() + b"\n"
        if self.port.baudrate <= COMMAND_BAUD and not _is_low_power(self.commands):
            self.port.write(line)
            return
        for character in line:
            time.sleep(_CHARACTER_SECONDS)
            self.port.write(bytes([character]))

    def _ask(self, command: str) -> Generator[None, None, bytes]:
        """Send a command, and return what comes until the prompt, or until a started radar's packets."""
        self.port.reset_input_buffer()
        self._type(command)
        ends = (_PROMPT, MAGIC) if command.startswith("sensorStart") else (_PROMPT,)
        reply, deadline = b"", time.monotonic() + REPLY_SECONDS
        while time.monotonic() < deadline:
            reply += self.port.read(self.port.in_waiting or 1)
            if crash := _CRASH.search(reply):
                raise SensorError(
                    f"The radar's firmware crashed at '{command}': {crash[0].decode().strip()!r}. It does so "
                    "when a configuration asks too much of it. Correct that, and press the reset button."
                )
            if any(end in reply.rpartition(command.encode())[2] for end in ends):
                break
            yield None
        return reply

    def _send(self, command: str) -> Generator[None, None, None]:
        """Have one command accepted. Stray bytes can spoil one, so it is tried twice."""
        if baud := new_baud(command):  # It is answered at the new rate, too soon to be read.
            self._type(command)
            time.sleep(POLL)
            self.port.baudrate = baud
            return
        answer = b""
        for _ in range(2):
            if _is_accepted(command, reply := (yield from self._ask(command))):
                return
            answer = reply or answer
        if not answer:
            raise SensorError(
                f"{self.port.port} does not answer '{command}'. Check that it is the command "
                "port, and press the board's reset button."
            )
        hint = "Use a configuration made for its firmware"
        if b"Full configuration" in answer and not any("calibData" in each for each in self.commands):
            hint = "SDK 3.5 and later need the line 'calibData 0 0 0' before sensorStart. Add it"
        quoted = answer.rpartition(command.encode())[2][-200:].decode("ascii", "replace").strip()
        raise SensorError(
            f"The radar refused '{command}': {quoted!r}. {hint}, and press the board's reset button."
        )
