"""Live sources against stand-ins of the test's own: pseudo-terminals, and a WebSocket server on loopback."""

import json
import os
import select
import sys
import threading
import time
import tty
from contextlib import suppress

import numpy as np
import pytest

pytest.importorskip("rclpy")

from packets import ti_frame, vayyar_message, vayyar_tensor
from rig import ERROR, to_message
from sensor_msgs.msg import PointCloud2
from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from radar_mesh_ros import people_from_message
from radar_mesh_ros.cli.main import main
from radar_mesh_ros.core.errors import SensorError
from radar_mesh_ros.core.frames import Frame
from radar_mesh_ros.io.sensors import ti
from radar_mesh_ros.io.sensors.ti_console import read_config

POINTS = np.array([[2.0, 0.5, -0.25, 12.5, 0.75]])


class Port:
    """A pseudo-terminal behind a link, as udev gives a device that may be unplugged."""

    def __init__(self, link):
        self.link = link
        self.plug()

    def plug(self):
        self.master, self.slave = os.openpty()
        tty.setraw(self.slave)
        os.set_blocking(self.master, False)
        self.link.symlink_to(os.ttyname(self.slave))

    def unplug(self):
        self.link.unlink()
        os.close(self.master)
        os.close(self.slave)

    def write(self, data):
        while data:
            assert select.select([], [self.master], [], 30)[1], "nobody reads the port"
            data = data[os.write(self.master, data) :]


@pytest.fixture
def ports(tmp_path):
    both = Port(tmp_path / "command"), Port(tmp_path / "data")
    yield both
    for port in both:
        port.unplug()


class Board(threading.Thread):
    """Answers commands as the out-of-box demo does, and streams after `sensorStart`."""

    def __init__(self, console, data, refused=""):
        super().__init__(daemon=True)
        self.console, self.data, self.refused, self.heard, self.done = console, data, refused, [], False
        self.start()

    def run(self):
        pending, streaming = b"\xff", False  # A stray byte spoils the first command.
        while not self.done:
            if select.select([self.console.master], [], [], 0.05)[0]:
                *lines, pending = (pending + os.read(self.console.master, 4096)).split(b"\n")
                for line in lines:
                    self.heard.append(line.decode("latin-1"))
                    answer = b"Error -1" if line.split()[0].decode("latin-1") == self.refused else b"Done"
                    self.console.write(
                        line
                        + b"\r\n"
                        + (b"not recognized as a CLI command" if line[0] == 255 else answer)
                        + b"\r\nmmwDemo:/>"
                    )
                    streaming = line.startswith(b"sensorStart")
            elif streaming:
                self.data.write(ti_frame(POINTS))

    def finish(self):
        self.done = True
        self.join()


@pytest.mark.parametrize(
    ("name", "frames", "points"), [("awr1843.dat", 199, 27981), ("iwrl6432.bin", 100, 800)]
)
def test_a_real_capture_through_a_pseudo_terminal(rig, ports, data, name, frames, points):
    port, tensors, rng = ports[1], rig.listen("radar/tensor"), np.random.default_rng(0)
    rig.run("--source", "ti", "--data-port", port.link, "--mount-height", 1)
    rig.wait(lambda: rig.meshes and tensors, lambda: port.write(ti_frame([])))
    rig.pause(0.5)
    tensors.clear()
    stream = (data / "ti_uart" / name).read_bytes()
    while stream:
        size = rng.integers(1, 3000 if len(stream) > 50_000 else 300)
        port.write(stream[:size])
        stream = stream[size:]
        rig.executor.spin_once(0.003)
        time.sleep(0.002)
    rig.wait(lambda: len(tensors) >= frames)
    rig.pause(0.5)
    assert (len(tensors), sum(message.width for message in tensors)) == (frames, points)
    if name == "awr1843.dat":
        rig.status("reflection_extractor", ERROR, "no elevation")
    else:
        rig.wait(lambda: rig.meshes[-1].header.stamp == tensors[-1].header.stamp)
    assert not select.select([port.master], [], [], 0)[0], "attaching must write nothing"


def test_an_unplugged_ti_radar_is_an_error_until_it_is_back(rig, ports):
    port, tensors = ports[1], rig.listen("radar/tensor")
    rig.start_node("tensor_publisher", source="ti", data_port=str(port.link))
    for _ in range(2):
        tensors.clear()
        rig.wait(lambda: tensors, lambda: port.write(b"garbage" + ti_frame(POINTS)))
        np.testing.assert_array_equal(np.frombuffer(tensors[0].data, "<f4"), POINTS[0])
        port.unplug()
        rig.status("tensor_publisher", ERROR, "Plug the radar in")
        port.plug()


@pytest.mark.parametrize("one_port", [False, True])
def test_a_configuration_is_sent_and_the_radar_stopped_afterwards(rig, ports, one_port):
    console, data = ports[0], ports[not one_port]
    board, tensors = Board(console, data), rig.listen("radar/tensor")
    child = rig.start_node(
        "tensor_publisher",
        source="ti",
        config="iwr6843isk",
        command_port=str(console.link),
        data_port=str(data.link),
    )
    rig.wait(lambda: tensors)
    child.terminate()
    assert child.wait(30) == 0
    rig.wait(lambda: board.heard[-1] == "sensorStop")
    board.finish()
    assert board.heard == ["\xffsensorStop", *read_config("iwr6843isk"), "sensorStop"]


def test_a_refused_command_is_quoted(ports):
    board = Board(*ports, refused="bpmCfg")
    with pytest.raises(SensorError, match=r"refused 'bpmCfg -1 0 0 1'.*Error -1"):
        list(ti.open_radar(str(ports[1].link), str(ports[0].link), 921600, "iwr6843isk").frames())
    board.finish()


def test_bytes_without_packets_point_to_the_baud_rate(ports, monkeypatch):
    monkeypatch.setattr(ti, "_SILENCE", 0.5)
    with pytest.raises(SensorError, match="baud rate"):
        for frame in ti.open_radar(str(ports[1].link), "", 921600, "").frames():
            assert not isinstance(frame, Frame)
            ports[1].write(b"\x55" * 20)


class Engine:
    """Speaks the EVK protocol: one tensor for each query, once it is started."""

    def __init__(self, frames):
        self.tensors = [vayyar_tensor(frame.points, 1.5) for frame in frames]
        self.requests, self.port = [], 0
        self.start()

    def start(self):
        self.connections, self.server = [], serve(self.talk, "127.0.0.1", self.port)
        self.port = self.server.socket.getsockname()[1]
        self.url = f"ws://127.0.0.1:{self.port}/"
        threading.Thread(target=self.server.serve_forever, daemon=True).start()

    def stop(self):
        self.server.shutdown()
        for connection in self.connections:
            connection.close_socket()

    def talk(self, connection):
        self.connections.append(connection)
        started, count = False, 0
        with suppress(ConnectionClosed):
            for text in connection:
                self.requests.append(request := json.loads(text))
                started |= request["ID"] == "START"
                with suppress(ConnectionClosed):
                    if request["ID"] == "SET_PARAMS":
                        connection.send(json.dumps({"ID": "SET_PARAMS", "Payload": request["Payload"]}))
                    elif request["Type"] == "QUERY" and started:
                        threading.Event().wait(1 / 12)
                        count += 1
                        connection.send(json.dumps({"ID": "GET_STATUS", "Payload": {"status": "running"}}))
                        message = vayyar_message(
                            {
                                "NumOfPeople": np.int32(1),
                                "rawImage_XYZ": self.tensors[count % len(self.tensors)],
                            }
                        )
                        connection.send(message[:-9] if count == 2 else message)


@pytest.fixture
def engine(frames):
    engine = Engine(frames[30:100])
    yield engine
    engine.stop()


def test_a_vayyar_engine_drives_the_pipeline_through_a_disconnect(rig, engine, scene):
    child = rig.run("--source", "vayyar", "--url", engine.url, "--mount-height", 1.5)
    for _ in range(2):
        rig.wait(lambda: sum(message.width for message in rig.meshes) >= 12)
        (person,) = people_from_message(rig.meshes[-1])
        assert np.linalg.norm(person.joints[0] - scene.labels.joints[0, 45, 0]) < 0.25
        engine.stop()
        assert rig.status("tensor_publisher", ERROR, "No connection")["dropped_bad"] >= 1
        rig.meshes.clear()
        engine.start()
    rig.wait(lambda: rig.meshes)
    child.terminate()
    assert child.wait(30) == 0
    rig.wait(lambda: engine.requests[-1]["ID"] == "STOP")
    assert [request["ID"] for request in engine.requests[:6]] == [
        *["SET_PARAMS"] * 3,
        "SET_OUTPUTS",
        "START",
        "BINARY_DATA",
    ]
    settings = engine.requests[0]["Payload"]
    assert (settings["Cfg.MonitoredRoomDims"], settings["Cfg.Common.sensorOrientation.transVec(3)"]) == (
        [-3, 3, 0.5, 6, 0, 3],
        1.5,
    )
    assert [request["Payload"] for request in engine.requests[1:4]] == [
        {"Cfg.imgProcessing.substractionMode": 7},
        {"Cfg.filterType": "mti"},
        {"binary_outputs": ["rawImage_XYZ"]},
    ]


def test_doctor_passes_a_sound_set_up_and_names_the_right_model(engine, capsys):
    doctor = ["doctor", "--source", "vayyar", "--url", engine.url, "--mount-height", "1.5", "--seconds", "3"]
    assert main(doctor) == 0
    assert "Someone is there" in capsys.readouterr().out
    assert main([*doctor, "--model", "ti"]) == 1
    assert "Use the model 'vayyar'" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (["--source", "ti", "--data-port", "/no/such/port"], "Plug the radar in"),
        (["--mount-height", "0.3"], "mount_height"),
    ],
)
def test_doctor_explains_a_fault(options, expected, capsys):
    assert main(["doctor", *options]) == 1
    (line,) = (line for line in capsys.readouterr().out.splitlines() if line.startswith("PROBLEM"))
    assert expected in line


def test_doctor_lists_the_clouds_when_the_topic_is_silent(rig):
    driver = rig.node.create_publisher(PointCloud2, "points", 1)
    child = rig.start(
        [
            sys.executable,
            "-m",
            "radar_mesh_ros",
            "doctor",
            "--topic",
            "/mistyped",
            "--mount-height",
            "1",
            "--seconds",
            "3",
        ]
    )
    rig.wait(lambda: child.poll() == 1, lambda: driver.publish(to_message(POINTS, 1)))
    assert driver.topic_name in child.log.read_text()
