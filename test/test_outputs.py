"""What controllers and RViz receive beside human_mesh."""

import re
import sys

import numpy as np
import pytest

pytest.importorskip("rclpy")

from figures import figure, seen_from
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from rosbags.typesys import Stores, get_typestore
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import MultiDOFJointState
from talking import Broadcaster, Radar
from transforms import matrix
from visualization_msgs.msg import MarkerArray

from radar_mesh_ros.core.body.skeleton import JOINT, JOINT_NAMES
from radar_mesh_ros.core.pose import Mount
from radar_mesh_ros.ros.skeletons import floor_transform
from radar_mesh_ros.ros.wire import header

EMPTY = np.zeros((0, 4), np.float32)


def xyz(vector):
    return np.array([vector.x, vector.y, vector.z])


def turn(transform):
    return Rotation.from_quat([*xyz(transform.rotation), transform.rotation.w])


def follow(rig, frames, *topics):
    """Send a walker until each list has a message for the latest frame, and return that person."""
    for frame in frames[:24]:
        for received in topics:
            received.clear()
        people = rig.ask(frame.points, 1 + frame.stamp)
        rig.pause(0.1)
    rig.wait(lambda: all(topics))
    return people[0]


def test_markers_surface_and_skeleton_show_the_person(rig, frames):
    rig.start_chain()
    raw = rig.listen("human_mesh/markers", MarkerArray, raw=True)
    markers = rig.listen("human_mesh/markers", MarkerArray)
    surfaces = rig.listen("human_mesh/surface", qos=qos_profile_sensor_data)
    skeletons = rig.listen("human_mesh/skeleton", MultiDOFJointState)
    person = follow(rig, frames, raw, markers, surfaces, skeletons)
    on_body = cKDTree(person.vertices)

    independent = get_typestore(Stores.ROS2_JAZZY).deserialize_cdr(
        raw[-1], "visualization_msgs/msg/MarkerArray"
    )
    for mesh, bones, label in (markers[-1].markers, independent.markers):
        assert (mesh.type, bones.type, label.text, mesh.id, mesh.header.frame_id) == (
            11,
            5,
            "1 (standing)",
            1,
            "test_radar",
        )
        corners = np.array([xyz(point) for point in mesh.points])
        assert len(corners) % 3 == 0
        assert len(corners) > 5000
        assert on_body.query(corners)[0].max() < 1e-4
        assert cKDTree(person.joints).query([xyz(point) for point in bones.points])[0].max() < 1e-6
        assert label.pose.position.z > person.vertices[:, 2].max()

    surface = np.frombuffer(surfaces[-1].data, "<f4").reshape(-1, 4)[:, :3]
    assert [field.name for field in surfaces[-1].fields] == ["x", "y", "z", "id"]
    assert on_body.query(surface)[0].max() < 1e-4
    assert cKDTree(surface).query(person.vertices)[0].max() < 0.08

    assert skeletons[-1].joint_names == [f"person_1/{name}" for name in JOINT_NAMES]
    np.testing.assert_allclose(
        [xyz(transform.translation) for transform in skeletons[-1].transforms], person.joints, atol=1e-6
    )

    assert rig.ask(EMPTY, 0.5) == []
    rig.wait(lambda: markers[-1].markers[0].action == 2 and surfaces[-1].width == 0)
    assert {(marker.ns, marker.id, marker.action) for marker in markers[-1].markers} == {
        (part, 1, 2) for part in ("mesh", "skeleton", "label")
    }


def test_tf_has_rep_155_frames_and_the_floor(rig, frames):
    message_type = pytest.importorskip("tf2_msgs.msg").TFMessage
    rig.start_chain()
    moving = rig.listen("/tf", message_type)
    person = follow(rig, frames, moving)
    label = f"{rig.namespace[1:]}_p1"
    tree = {stamped.child_frame_id: stamped for stamped in moving[-1].transforms}
    body = tree[f"body_{label}"].transform
    assert tree[f"body_{label}"].header.frame_id == "test_radar"
    np.testing.assert_allclose(xyz(body.translation), person.joints[1:3].mean(0), atol=1e-5)
    assert turn(body).apply([0, 0, 1])[2] > 0.9
    assert turn(body).apply([1, 0, 0])[0] < -0.7, "they walk towards the sensor"
    for link, joint in (("l_wrist", "left_wrist"), ("r_knee", "right_knee"), ("head", "head")):
        stamped = tree[f"{link}_{label}"]
        assert stamped.header.frame_id == f"body_{label}"
        np.testing.assert_allclose(
            turn(body).apply(xyz(stamped.transform.translation)) + xyz(body.translation),
            person.joints[JOINT[joint]],
            atol=1e-5,
        )
    static = rig.listen(
        "/tf_static", message_type, QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    )
    (floor,) = rig.wait(lambda: static)[-1].transforms
    assert (floor.header.frame_id, floor.child_frame_id, floor.transform.translation.z) == (
        "test_radar",
        f"{rig.namespace[1:]}/radar_floor",
        -1.5,
    )


def test_the_floor_frame_is_level_under_a_pitched_sensor():
    floor = floor_transform(header(0, "radar"), "floor", Mount(1.0, np.pi / 4)).transform
    np.testing.assert_allclose(
        turn(floor).apply([1, 0, 0]) + xyz(floor.translation), [2**0.5, 0, 0], atol=1e-6
    )


def test_watch_shows_a_fused_list_and_a_bare_one_over_the_floor(rig):
    pose = matrix((1, 0, 1.0), (0, 0.3, 0))
    Broadcaster(rig, static=True).send("room", front=pose)
    radar = Radar(rig, "front/human_mesh", "front")
    rig.start_node("people_fusion", world_frame="room", floor_height=-0.5)
    command = ["watch", "--namespace", rig.namespace]
    watch = rig.start([sys.executable, "-m", "radar_mesh_ros", *command])
    person = figure(4, (3, 0))

    def row(name):
        found = re.findall(rf"{name} +[\d.]+ Hz +People: 1\..*\n.*\n.*\n(.*)\n", watch.log.read_text())
        return found and found[-1].split()

    rig.wait(lambda: row(rig.namespace) and row("/front"), lambda: radar.report(seen_from(pose, [person])))
    _, _, height, x, y, *_ = row(rig.namespace)
    assert [float(height), float(x), float(y)] == pytest.approx(
        [person.vertices[:, 2].max() + 0.5, 3, 0], abs=0.03
    )
    assert watch.log.read_text().count("The mounting is unknown") == 1
