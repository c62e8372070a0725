"""Poses, the robot's own links and regions, through real TF and across processes."""

import numpy as np
import pytest

TFMessage = pytest.importorskip("tf2_msgs.msg").TFMessage

from geometry_msgs.msg import PoseStamped, TransformStamped
from rig import ERROR, OK, stamp_of, to_message
from rosgraph_msgs.msg import Clock
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import PointCloud2
from transforms import fill, matrix
from visualization_msgs.msg import Marker, MarkerArray

from radar_mesh_ros import Pipeline, State, people_from_message
from radar_mesh_ros.core.frames import Frame
from radar_mesh_ros.core.pose import Mount, Pose
from radar_mesh_ros.io.recordings.bag_writer import write_bag
from radar_mesh_ros.ros.wire import LATCHED_QOS

EMPTY = np.zeros((0, 4), np.float32)
ON_BASE = matrix((0.1, 0, 1.5), (0.2, 0.05, 0))
FLOOR = -0.25


def base_at(seconds):
    """Backing away and turning, on the floor at z = 0."""
    return matrix((-0.2 * seconds, 0, 0), (0, 0, 0.06 * seconds))


def seen_from(pose, frame, scene):
    world = scene.mount.to_floor(frame.points[:, :3])
    return np.column_stack([(world - pose[:3, 3]) @ pose[:3, :3], frame.points[:, 3]]).astype("f4")


def broadcaster(rig, topic, qos):
    publisher = rig.node.create_publisher(TFMessage, topic, qos)

    def send(stamp, *links):
        publisher.publish(TFMessage(transforms=[fill(TransformStamped(), *link, stamp) for link in links]))

    return send


def place_of(transform):
    turn, place = transform.rotation, transform.translation
    result = matrix((place.x, place.y, place.z))
    result[:3, :3] = Rotation.from_quat([turn.x, turn.y, turn.z, turn.w]).as_matrix()
    return result


def test_a_moving_base_takes_its_pose_from_tf_and_is_blind_without(rig, scene, frames):
    moving, static = broadcaster(rig, "/tf", 100), broadcaster(rig, "/tf_static", LATCHED_QOS)
    heard, poses = rig.listen("/tf", TFMessage), rig.listen("radar/pose", PoseStamped)
    rig.driver = rig.node.create_publisher(PointCloud2, "driver", 100)
    rig.start_node("tensor_publisher", topic="driver")
    rig.start_node("reflection_extractor", world_frame="odom", floor_height=FLOOR, tf_timeout=1)
    rig.start_node("mesh_recovery")

    def odometry(seconds):
        moving(10 + seconds, ("odom", "base", matrix((0, 0, FLOOR)) @ base_at(seconds)))

    poking = rig.node.create_timer(0.1, lambda: (odometry(-5), rig.driver.publish(to_message(EMPTY, 5))))
    rig.status("reflection_extractor", ERROR, "TF does not connect test_radar to odom")
    assert rig.meshes == []
    static(0, ("base", "test_radar", ON_BASE))
    rig.wait(lambda: rig.meshes)
    poking.cancel()
    rig.pause(0.5)

    pipeline = Pipeline("vayyar")
    pipeline.step(EMPTY, 5, base_at(-5) @ ON_BASE)
    odometry(-0.05)
    for index, frame in enumerate(frames[:75]):
        pose, stamp = base_at(frame.stamp) @ ON_BASE, 10 + frame.stamp
        points = seen_from(pose, frame, scene) if index < 50 else EMPTY
        rig.driver.publish(to_message(points, stamp))
        rig.pause(0.02)
        odometry(frame.stamp + 0.03)  # after the frame, and never at its stamp
        rig.wait(lambda stamp=stamp: stamp_of(rig.meshes[-1]) == pytest.approx(stamp))
        received, expected = people_from_message(rig.meshes[-1]), pipeline.step(points, stamp, pose)
        assert len(received) == len(expected)
        if index >= 10:
            pelvis = received[0].transformed(pose).joints[0]
            assert np.linalg.norm(received[0].joints[0] - expected[0].joints[0]) < 0.05
            truth = scene.mount.to_floor(scene.labels.joints[0, min(index, 49), 0])
            assert np.linalg.norm(pelvis - truth) < 0.3
    assert received[0].state == State.HELD
    rig.wait(lambda: stamp_of(poses[-1]) == pytest.approx(stamp))
    rig.pause(0.3)  # for the floor's transform of the same frame
    assert (poses[-1].header.frame_id, poses[-1].pose.position.x) == (
        "odom",
        pytest.approx(pose[0, 3], abs=1e-4),
    )
    floors = [
        each for message in heard for each in message.transforms if "radar_floor" in each.child_frame_id
    ]
    floor = (pose @ place_of(floors[-1].transform))[:3, 2:]
    np.testing.assert_allclose(floor.T, [[0, 0, 1], [*pose[:2, 3], 0]], atol=0.02)

    rig.meshes.clear()
    rig.node.create_timer(0.1, lambda: rig.driver.publish(to_message(EMPTY, 17)))
    rig.status("reflection_extractor", ERROR, "odom to base is stale")
    assert rig.meshes == []


@pytest.mark.parametrize("world_frame", ["", "odom"])
def test_a_played_bag_brings_its_poses_and_its_clock(rig, scene, frames, tmp_path, world_frame):
    poses = [base_at(frame.stamp) @ ON_BASE for frame in frames[:40]]
    recorded = [
        Frame(10**10 + frame.stamp_ns, seen_from(pose, frame, scene), "bagged", pose=Pose.of(pose))
        for frame, pose in zip(frames, poses, strict=False)
    ]
    write_bag(tmp_path / "bag", recorded, None)
    clocks, shared = rig.listen("/clock", Clock), {"world_frame": world_frame, "use_sim_time": True}
    rig.start_node("mesh_recovery", **shared)
    rig.start_node("reflection_extractor", **shared)
    rig.start_node("tensor_publisher", bag=str(tmp_path / "bag"), rate=2, loop=True, **shared)
    seen = rig.wait(lambda: next((each for each in rig.meshes if each.width and stamp_of(each) > 12.5), None))
    index = round((stamp_of(seen) - 10) * 12)
    (person,) = people_from_message(seen)
    truth = scene.mount.to_floor(scene.labels.joints[0, index, 0])
    assert np.linalg.norm(person.transformed(poses[index]).joints[0] - truth) < 0.25
    rig.wait(lambda: seen.header.stamp in [each.clock for each in clocks])
    assert rig.status("tensor_publisher", None)["origin"] == "recorded"


def test_a_played_bag_brings_its_roll(rig, scene, frames, tmp_path):
    mount = Mount(1.5, 0.1, np.pi)
    pose = matrix((0, 0, 1.5), (np.pi, 0.1, 0))
    write_bag(
        tmp_path / "bag", [Frame(10**9 + f.stamp_ns, seen_from(pose, f, scene)) for f in frames[:20]], mount
    )
    rig.run("--bag", tmp_path / "bag", "--rate", 2)
    rig.wait(lambda: rig.meshes and stamp_of(rig.meshes[-1]) == pytest.approx(1 + frames[19].stamp))
    joints = people_from_message(rig.meshes[-1])[0].transformed(pose).joints
    assert np.linalg.norm(joints - scene.mount.to_floor(scene.labels.joints[0, 19]), axis=1).mean() < 0.25


@pytest.mark.parametrize("how", ["chain", "box"])
def test_what_is_declared_is_no_person_and_is_drawn(rig, scene, frames, how):
    x, y, _ = scene.labels.joints[0, 45, 0].tolist()
    declared = {
        "chain": ["--ignore-chains", "foot:0.7 top"],
        "box": ["--ignore-boxes", f"{x - 0.7} {y - 0.7} 0, {x + 0.7} {y + 0.7} 2.2"],
    }
    static = broadcaster(rig, "/tf_static", LATCHED_QOS)
    static(0, ("test_radar", "foot", matrix((x, y, -1.5))), ("foot", "top", matrix((0, 0, 2.2))))
    drawn = rig.listen("radar/regions", MarkerArray)
    rig.run_behind_driver("--mount-height", 1.5, "--exits", "5 1 0.5", *declared[how])
    rig.wait(lambda: rig.meshes and drawn, lambda: rig.driver.publish(to_message(EMPTY, 1)))
    rig.pause(0.5)
    assert not any(rig.ask(frame.points, frame.stamp - 2) for frame in frames[40:60])
    aside = [rig.ask(frame.points + np.float32([0, -1.6, 0, 0]), frame.stamp - 2) for frame in frames[60:75]]
    assert len(aside[-1]) == 1
    rig.status("reflection_extractor", OK)
    *_, region, door = drawn[-1].markers
    assert region.type == (Marker.CYLINDER if how == "chain" else Marker.CUBE)
    for marker, place, size in ((region, (x, y, -0.4), (1.4, 1.4, 2.2)), (door, (5, 1, -1.5), (1, 1, 0.02))):
        assert [getattr(marker.pose.position, axis) for axis in "xyz"] == pytest.approx(place, abs=1e-4)
        assert [getattr(marker.scale, axis) for axis in "xyz"] == pytest.approx(size, abs=1e-4)
