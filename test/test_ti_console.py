"""The command dialogue, against a stand-in for a port, which tells rates and single writes apart."""

import math
from contextlib import nullcontext

import pytest
from packets import ti_frame

from radar_mesh_ros.core.errors import SensorError
from radar_mesh_ros.core.frames import Frame
from radar_mesh_ros.io.sensors import ti, ti_console
from radar_mesh_ros.io.sensors.ti_console import read_config

PROMPT = "\r\nmmwDemo:/>"


class Board:
    """Hears only at its own rate, and if `slow`, only the first byte of each write."""

    port, in_waiting = "stand-in", 4096

    def __init__(self, answer, rate=115200, slow=False):
        self.answer, self.rate, self.slow = answer, rate, slow
        self.heard, self.line, self.output = [], b"", b""

    def open(self, name, baud):
        self.baudrate = baud if name == "command" else self.rate
        return nullcontext(self)

    def reset_input_buffer(self):
        self.output = b""

    def read(self, _):
        started = self.heard[-1:] and self.heard[-1].startswith("sensorStart") and self.rate
        output, self.output = self.output, b""
        return output or (ti_frame([[2, 0, 0, 9, 0]]) if started else b"")

    def write(self, data):
        if self.baudrate == self.rate:
            self.line += data[:1] if self.slow else data
        if self.line.endswith(b"\n"):
            line, self.line = self.line.decode().strip(), b""
            self.heard.append(line)
            self.output = f"{line}\r\n{self.answer(line)}".encode()
            self.rate = int(line.split()[1]) if line.startswith("baudRate") else self.rate


@pytest.fixture
def start(monkeypatch):
    """Returns the first frame, and then stops the radar."""
    monkeypatch.setattr(ti_console, "REPLY_SECONDS", 0.05)
    monkeypatch.setattr(ti_console, "_CHARACTER_SECONDS", 0)

    def start(board, radar):
        monkeypatch.setattr(ti, "_open", board.open)
        frames = radar.frames()
        frame = next(frame for frame in frames if isinstance(frame, Frame))
        frames.close()
        return frame

    return start


@pytest.mark.parametrize("name", ["iwr6843isk", "iwr6843aop"])
def test_a_shipped_configuration_starts_sdk_3_4(start, name):
    unknown = "'calibData' is not recognized as a CLI command"
    board = Board(lambda line: (unknown if line.startswith("calibData") else "Done") + PROMPT)
    assert start(board, ti.open_radar("data", "command", 921600, name)).points[0, 0] == 2
    assert board.heard == [*read_config(name), "sensorStop"]


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ("Exception: ./mss/mmw_cli.c, line 288.\r\n", r"crashed at 'sensorStart'.*mmw_cli.c, line 288"),
        ("Error: Full configuration must be provided\r\nError -1" + PROMPT, "Full config.*calibData 0 0 0"),
    ],
)
def test_a_refused_start_is_quoted(start, reply, message):
    board = Board(lambda line: reply if line == "sensorStart" else "Done" + PROMPT)
    commands = [line for line in read_config("iwr6843isk") if "calibData" not in line]
    with pytest.raises(SensorError, match=message):
        start(board, ti.TiRadar("data", "command", 921600, commands))


def low_power(line):
    return ("Error: Invalid usage of the CLI command" if line == "sensorStop" else "Done") + PROMPT


@pytest.mark.parametrize("rate", [115200, 1250000], ids=["after a reset", "after an earlier run"])
def test_a_board_with_one_port_is_typed_to_slowly_at_its_rate(start, rate):
    board, commands = Board(low_power, rate, slow=True), read_config("iwrl6432")
    start(board, ti.open_radar("command", "", 921600, "iwrl6432"))
    assert board.heard[-len(commands) - 1 :] == [*commands, "sensorStop 0"]


def test_baud_is_the_rate_of_a_board_with_one_port_and_its_stop_takes_an_argument(start):
    board = Board(low_power, 1250000, slow=True)
    start(board, ti.TiRadar("command", "command", 1250000, ["channelCfg 7 3 0", "sensorStart 0 0 0 0"]))
    assert board.heard[-3:] == ["channelCfg 7 3 0", "sensorStart 0 0 0 0", "sensorStop 0"]


def arguments(name):
    return {words[0]: words[1:] for words in map(str.split, read_config(name))}


@pytest.mark.parametrize("name", ["iwr6843isk", "iwr6843aop"])
def test_an_iwr6843s_chirp_fits_its_band_and_its_ramp(name):
    _, start, _, adc_start, ramp, _, _, slope, _, samples, ksps, *_ = map(
        float, arguments(name)["profileCfg"]
    )
    assert start >= 60
    assert start + ramp * slope / 1000 <= 64
    assert adc_start + 1000 * samples / ksps <= ramp
    assert len(arguments(name)["compRangeBiasAndRxChanPhase"]) == 1 + 2 * 12


def test_the_iwrl6432s_configuration_fits_its_firmware():
    config = arguments("iwrl6432")
    # As the firmware's handlers count them.
    counts = {"chirpComnCfg": 7, "chirpTimingCfg": 5, "frameCfg": 6, "guiMonitor": 11, "sigProcChainCfg": 8}
    assert {name: len(config[name]) for name in counts} == counts
    decimation, _, _, samples, _, ramp, _ = map(float, config["chirpComnCfg"])
    idle, skipped, _, slope, start = map(float, config["chirpTimingCfg"])
    chirps, _, burst, bursts, period, _ = map(float, config["frameCfg"])
    assert (skipped + samples) * decimation / 100 <= ramp
    assert 57 <= start <= 64 - ramp * slope / 1000
    assert chirps * (idle + ramp) < burst < 1000 * period / bursts
    assert math.isclose(100 / decimation / 2 * 300 / (2 * slope), 10.4, abs_tol=0.1), "range [m]"
