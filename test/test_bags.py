"""What other people's bags hold, and what `convert` carries over."""

import math
from dataclasses import replace

import numpy as np
import pytest
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from scipy.spatial.transform import Rotation

from radar_mesh_ros.cli.main import main
from radar_mesh_ros.core.errors import RadarMeshError
from radar_mesh_ros.core.pose import Mount
from radar_mesh_ros.io.recordings.opening import open_recording, whole_frames
from radar_mesh_ros.io.recordings.scenes import Labels, save_scene

START = 1_800_000_000 * 10**9
POINT = np.array([[2, 0.5, -0.25, 12, 0.75]], np.float32)


class Recorder:
    """Collects messages, and writes them with rosbags alone."""

    def __init__(self, ros1=False):
        self.ros1, self.messages = ros1, []
        self.store = get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.ROS2_HUMBLE)
        fields = "\n".join(
            f"float32 {name}" for name in ("range", "azimuth", "elevation", "doppler_velocity", "amplitude")
        )
        for kind, text in (
            ("radar_msgs/msg/RadarReturn", fields),
            ("radar_msgs/msg/RadarScan", "std_msgs/Header header\nradar_msgs/RadarReturn[] returns"),
            ("tf2_msgs/msg/TFMessage", "geometry_msgs/TransformStamped[] transforms"),
        ):
            self.store.register(get_types_from_msg(text, kind))
        self.types = {name.rpartition("/")[2]: kind for name, kind in self.store.types.items()}

    def header(self, stamp, frame_id):
        time = self.store.types["builtin_interfaces/msg/Time"](*divmod(stamp, 10**9))
        return self.types["Header"](*[0] * self.ros1, time, frame_id)

    def cloud(self, seconds, stamp=None, frame_id="radar", intensity="intensity"):
        time = START + round(seconds * 1e9)
        names = ("x", "y", "z", intensity, "velocity")
        fields = [self.types["PointField"](name, 4 * index, 7, 1) for index, name in enumerate(names)]
        header = self.header(time if stamp is None else stamp, frame_id)
        cloud = self.types["PointCloud2"](header, 1, 1, fields, False, 20, 20, POINT.view("u1")[0], True)
        self.messages.append((time, "/points", cloud))

    def transform(self, seconds, parent, child, position, angles, topic="/tf", delay=0.03):
        stamp, types = START + round(seconds * 1e9), self.types
        turn = types["Quaternion"](*Rotation.from_euler("ZYX", angles).as_quat())
        rigid = types["Transform"](types["Vector3"](*position), turn)
        message = types["TFMessage"]([types["TransformStamped"](self.header(stamp, parent), child, rigid)])
        self.messages.append((stamp + round(delay * 1e9), topic, message))

    def save(self, path):
        serialise = self.store.serialize_ros1 if self.ros1 else self.store.serialize_cdr
        with rosbag1.Writer(path) if self.ros1 else rosbag2.Writer(path, version=8) as writer:
            connections = {}
            for time, topic, message in sorted(self.messages, key=lambda each: each[0]):
                kind = message.__msgtype__
                if topic not in connections:
                    connections[topic] = writer.add_connection(topic, kind, typestore=self.store)
                writer.write(connections[topic], time, serialise(message, kind))
        return path


def read(path, **options):
    return [frame for _, frame in whole_frames(open_recording(path, **options))]


def drive(path, ros1=False, tf_from=0, tf_to=6, frame_id="radar"):
    """A base at 0.5 m/s and 0.4 rad/s, whose frame is 0.1 m above the floor. /tf_static is recorded late."""
    recorder = Recorder(ros1)
    for seconds in np.arange(0.01, 6, 0.25):
        recorder.cloud(seconds, frame_id=frame_id)
    for seconds in np.arange(tf_from, tf_to, 0.1):
        recorder.transform(seconds, "odom", "base", (0.5 * seconds, 0, 0), (0.4 * seconds, 0, 0))
    recorder.transform(0, "base", "radar", (0.2, 0, 0.7), (0, 0.1, 0.3), "/tf_static", delay=2.5)
    return recorder.save(path)


def assert_driven(frames):
    for frame in frames:
        seconds, pose = (frame.stamp_ns - START) / 1e9, frame.pose
        yaw = 0.4 * seconds
        expected = 0.5 * seconds + 0.2 * math.cos(yaw), 0.2 * math.sin(yaw), yaw, 0.8, 0.1, 0.3
        found = pose.x, pose.y, pose.yaw, pose.mount.height, pose.mount.pitch, pose.mount.roll
        assert found == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("ros1", [False, True])
def test_a_bags_own_tf_gives_each_frames_pose(tmp_path, ros1):
    bag = drive(tmp_path / "a", ros1)
    frames = read(bag, world_frame="odom", floor_height=-0.1)
    assert len(frames) == 24
    assert_driven(frames)
    assert not open_recording(bag).posed


def test_frames_from_before_tf_begins_are_left_out(tmp_path, caplog):
    frames = read(drive(tmp_path / "a", tf_from=1.9), world_frame="odom", floor_height=-0.1)
    assert len(frames) == 16
    assert_driven(frames)
    assert "left out the 8 frames" in caplog.text


@pytest.mark.parametrize(
    ("changes", "world", "message"),
    [
        ({"tf_to": 3}, "odom", "Frame 13 .* is stale"),
        ({"tf_from": 5}, "odom", "Frame 0 "),
        ({}, "mop", "Frame 0 .* does not connect radar to mop"),
        ({"frame_id": "map"}, "odom", "--frame-id"),
    ],
)
def test_a_pose_that_tf_lacks_is_not_made_up(tmp_path, changes, world, message):
    with pytest.raises(RadarMeshError, match=message):
        read(drive(tmp_path / "a", **changes), world_frame=world)


def test_a_cloud_that_claims_the_world_is_placed_by_frame_id(tmp_path):
    bag = drive(tmp_path / "a", frame_id="map")
    assert read(bag)[0].frame_id == ""
    assert_driven(read(bag, world_frame="odom", floor_height=-0.1, frame_id="radar"))


def test_convert_keeps_the_poses_of_tf(tmp_path, capsys):
    convert = ["convert", str(drive(tmp_path / "a")), "--world-frame", "odom", "--floor-height", "-0.1"]
    assert main([*convert, "-o", str(tmp_path / "b"), "--mount-height", "1"]) == 1
    assert "has a pose for every frame" in capsys.readouterr().err
    assert main([*convert, "-o", str(tmp_path / "b")]) == 0
    frames = read(tmp_path / "b")
    assert len(frames) == 24
    assert_driven(frames)


def test_convert_keeps_a_scenes_roll_its_route_and_that_it_is_simulated(tmp_path, scene, caplog):
    mount = Mount(2.0, 0.4, -1.2)
    short = replace(
        scene,
        stamps=scene.stamps[:3],
        offsets=scene.offsets[:4],
        points=scene.points[: scene.offsets[3]],
        labels=Labels(scene.labels.joints[:, :3]),
        mount=mount,
    )
    moving = replace(short, placements=np.array([[0, 0, 0], [0.1, 0, 0.1], [0.2, 0.1, 0.2]]))
    real = replace(short, tags=scene.tags | {"origin": "real"})
    for name, each in (("moving", moving), ("real", real)):
        save_scene(each, tmp_path / f"{name}.npz")
        assert main(["convert", str(tmp_path / f"{name}.npz"), "-o", str(tmp_path / name)]) == 0
    assert main(["convert", str(tmp_path / "moving"), "-o", str(tmp_path / "again")]) == 0
    source = open_recording(tmp_path / "again")
    assert (source.simulated, source.posed, source.model) == (True, True, "vayyar")
    for index, frame in enumerate(source.frames()):
        np.testing.assert_allclose(frame.pose.matrix, moving.pose(index).matrix, atol=1e-5)
    source = open_recording(tmp_path / "real", world_frame="odom")
    assert (source.simulated, source.posed, source.mount) == (False, False, mount)
    assert "no TF of its own" in caplog.text


@pytest.mark.parametrize(
    "stamp",
    [
        lambda index: (1_790_000_000 + index // 30) * 1000,
        lambda index: START + index // 30 * 10**9,
        lambda index: START + round(min(index, 40) * 1e9 / 30),
    ],
    ids=["seconds as microseconds", "whole seconds", "stops part-way"],
)
def test_stamps_that_do_not_advance_give_way_to_the_times_of_recording(tmp_path, stamp, caplog):
    recorder = Recorder()
    for index in range(60):
        recorder.cloud(index / 30, stamp(index))
    stamps = [frame.stamp_ns - START for frame in read(recorder.save(tmp_path / "a"))]
    assert stamps == pytest.approx(np.arange(60) * 1e9 / 30, abs=2)
    assert caplog.text.count("do not advance") == 1


@pytest.mark.parametrize(("name", "intensity"), [("snr_db", 12), ("echo", 1)])
def test_an_intensity_is_found_or_named(tmp_path, name, intensity, caplog):
    (recorder := Recorder()).cloud(0, intensity=name)
    assert read(recorder.save(tmp_path / "a"))[0].points[0, 3] == intensity
    assert (f"'{name}'" in caplog.text) == (intensity == 1)


@pytest.mark.parametrize("ros1", [False, True])
def test_a_radar_scan(tmp_path, ros1):
    recorder = Recorder(ros1)
    x, y, z, amplitude, velocity = POINT[0].tolist()
    angles = math.atan2(y, x), math.atan2(z, math.hypot(x, y))
    returns = [recorder.types["RadarReturn"](math.hypot(x, y, z), *angles, velocity, amplitude)]
    recorder.messages.append(
        (START, "/scan", recorder.types["RadarScan"](recorder.header(START, "r"), returns))
    )
    bag = recorder.save(tmp_path / "a")
    np.testing.assert_allclose(read(bag)[0].points, POINT, atol=1e-6)
    turned = read(bag, axes="forward,right,down", doppler_sign=-1)[0].points
    np.testing.assert_allclose(turned, POINT * (1, -1, -1, 1, -1), atol=1e-6)
