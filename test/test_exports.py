"""`infer`'s files, read back by other people's readers."""

import csv
import tracemalloc
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.lib.recfunctions import repack_fields
from PIL import Image
from rosbags.rosbag2 import Writer
from rosbags.typesys import Stores, get_typestore
from scipy.spatial.transform import Rotation

from radar_mesh_ros import Pipeline, Posture, people_from_message
from radar_mesh_ros.cli.main import main
from radar_mesh_ros.core.body.model import OPEN_BODY
from radar_mesh_ros.core.body.person import RECORD, to_records
from radar_mesh_ros.core.body.skeleton import JOINT_NAMES
from radar_mesh_ros.core.errors import FrameError
from radar_mesh_ros.core.pose import Mount, Pose
from radar_mesh_ros.io.exports import motions, spool
from radar_mesh_ros.io.exports.formats import writer_for
from radar_mesh_ros.io.exports.results import Result
from radar_mesh_ros.io.messages.clouds import cloud_arguments, describe_fields
from radar_mesh_ros.io.messages.mount import mount_pose
from radar_mesh_ros.io.messages.people import joint_records
from radar_mesh_ros.io.recordings.bag_writer import write_bag
from radar_mesh_ros.io.recordings.opening import BUILTIN_SCENE, open_recording
from radar_mesh_ros.io.recordings.scenes import save_scene

STORE = get_typestore(Stores.ROS2_HUMBLE)
NEW_FIELDS = ("posture", "fallen")
UP = np.array([0, 0, 1.5])


def infer(recording, output, *options):
    return main(["infer", str(recording), "-o", str(output), *map(str, options)])


@pytest.fixture(scope="module")
def arrays(tmp_path_factory):
    path = tmp_path_factory.mktemp("results") / "people.npz"
    assert infer(BUILTIN_SCENE, path) == 0
    return path, dict(np.load(path))


@pytest.fixture(scope="module")
def people(frames):
    """One for each frame that has somebody."""
    pipeline = Pipeline("vayyar", 1.5)
    return [person for frame in frames[:40] for person in pipeline.step(frame.points, frame.stamp)]


def read_csv(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def csv_joints(rows):
    return np.array(
        [[[float(row[f"{name}_{axis}"]) for axis in "xyz"] for name in JOINT_NAMES] for row in rows]
    )


def read_bvh(path):
    """(frame, 22, 3) [m] with z up and the file's +z forwards, and the frame time, as bvhio reads them."""
    bvhio = pytest.importorskip("bvhio")
    container, root = bvhio.readAsBvh(str(path)), bvhio.readAsHierarchy(str(path))
    nodes = {node.Name: node for node, *_ in root.layout()}
    frames = []
    for frame in range(container.FrameCount):
        root.loadPose(frame)
        frames.append([list(nodes[name].PositionWorld) for name in JOINT_NAMES])
    return np.array(frames)[..., [2, 0, 1]] / 100, container.FrameTime


def ros(kind, **fields):
    return STORE.types[kind.replace("/", "/msg/")](**fields)


def header(stamp):
    sec, nanosec = divmod(round(stamp * 1e9), 10**9)
    return ros(
        "std_msgs/Header", stamp=ros("builtin_interfaces/Time", sec=sec, nanosec=nanosec), frame_id="r"
    )


def cloud(records, stamp=1.0):
    fields = [ros("sensor_msgs/PointField", **field) for field in describe_fields(records.dtype)]
    data = np.frombuffer(records.tobytes(), np.uint8)
    return ros(
        "sensor_msgs/PointCloud2", header=header(stamp), fields=fields, data=data, **cloud_arguments(records)
    )


def pose_message(pose, stamp):
    position, orientation = mount_pose(pose)
    position, orientation = (
        ros("geometry_msgs/Point", **position),
        ros("geometry_msgs/Quaternion", **orientation),
    )
    placed = ros("geometry_msgs/Pose", position=position, orientation=orientation)
    return ros("geometry_msgs/PoseStamped", header=header(stamp), pose=placed)


def without_posture(people):
    """As release 0.2.0 laid a person out."""
    return repack_fields(
        to_records(people)[[name for name in RECORD.names if name not in NEW_FIELDS]], align=True
    )


def record(path, messages):
    """A bag of (topic, message), as `ros2 bag record` would write it."""
    with Writer(path, version=8) as bag:
        connections = {}
        for topic, message in messages:
            kind, stamp = message.__msgtype__, message.header.stamp
            if topic not in connections:
                connections[topic] = bag.add_connection(topic, kind, typestore=STORE)
            bag.write(
                connections[topic], stamp.sec * 10**9 + stamp.nanosec, STORE.serialize_cdr(message, kind)
            )
    return path


def test_csv_has_what_the_arrays_have(arrays, tmp_path):
    _, expected = arrays
    assert len({len(array) for array in expected.values()}) == 1
    assert infer(BUILTIN_SCENE, tmp_path / "people.CSV") == 0
    rows = read_csv(tmp_path / "people.CSV")
    np.testing.assert_allclose(csv_joints(rows), expected["joints"], atol=1e-5)
    for name in ("stamp", "frame", "id", "state", "posture", "fallen", "confidence"):
        np.testing.assert_allclose([float(row[name]) for row in rows], expected[name], atol=1e-5)
    radii = [float(row["left_wrist_radius"]) for row in rows]
    np.testing.assert_allclose(radii, expected["joint_radius"][:, 20], atol=1e-5)


def test_an_independent_reader_gets_the_joints_from_a_bvh(arrays, tmp_path):
    _, expected = arrays
    assert infer(BUILTIN_SCENE, tmp_path / "people.bvh") == 0
    joints, period = read_bvh(tmp_path / "people.bvh")
    assert np.linalg.norm(joints - (expected["joints"] + UP), axis=2).max() < 0.0005
    assert period == pytest.approx(np.diff(expected["stamp"]).mean(), abs=1e-5)


def test_a_rigid_bvh_has_only_the_joints_and_moves_only_its_root(arrays, tmp_path):
    path, expected = arrays
    assert infer(path, tmp_path / "people.bvh", "--rigid") == 0
    text = (tmp_path / "people.bvh").read_text()
    assert (text.count("JOINT"), text.count("Xposition")) == (21, 1)
    errors = np.linalg.norm(read_bvh(tmp_path / "people.bvh")[0] - (expected["joints"] + UP), axis=2)
    assert errors[-1].max() < 0.0005
    assert errors.mean() < 0.01


@settings(max_examples=10)
@given(st.floats(-1.57, 1.57), st.floats(-3.1, 3.1), st.sampled_from([0, np.pi / 2, 2.5]))
def test_a_bvh_is_in_the_world_whatever_the_pose(people, tmp_path_factory, pitch, roll, yaw):
    path, pose = tmp_path_factory.mktemp("bvh") / "a.bvh", Pose(Mount(2, pitch, roll), 30, -4, yaw)
    writer_for(path)([Result(0, 0.0, people[:1], pose)], path)
    turn = Rotation.from_euler("ZYX", [yaw, pitch, roll])
    expected = turn.apply(people[0].joints) + np.array([30, -4, 2])
    np.testing.assert_allclose(read_bvh(path)[0][0], expected, atol=5e-4)


def test_smplx_poses_the_amass_file_where_the_person_was(arrays, tmp_path):
    torch, smplx = pytest.importorskip("torch"), pytest.importorskip("smplx")
    path, expected = arrays
    assert infer(path, tmp_path / "motion.npz", "--amass") == 0
    motion = np.load(tmp_path / "motion.npz")
    count = len(expected["id"])
    assert (motion["poses"].shape, motion["pose_hand"].shape) == ((count, 165), (count, 90))
    assert motion["mocap_frame_rate"] == pytest.approx(12, abs=0.01)
    np.testing.assert_array_equal(motion["poses"][:, 3:66], motion["pose_body"])
    body = smplx.SMPLX(str(OPEN_BODY), gender=str(motion["gender"]), use_pca=False, batch_size=count)
    given = {"global_orient": "root_orient", "body_pose": "pose_body", "transl": "trans"}
    posed = body(
        betas=torch.tensor(motion["betas"]).float().expand(count, -1),
        **{theirs: torch.tensor(motion[ours]).float() for theirs, ours in given.items()},
    )
    errors = np.linalg.norm(posed.joints[:, :22].detach().numpy() - (expected["joints"] + UP), axis=2)
    assert max(errors[:, 0].max(), errors[-1].max()) < 1e-4, "the pelvis always, and all at the final shape"
    assert errors.mean() < 0.01


def test_each_person_gets_a_motion_file_and_a_gap_keeps_its_length(people, tmp_path, capsys):
    stamps = [1 + index / 10 + 0.5 * (index > 5) for index in range(10)]
    messages = [
        (
            "/human_mesh",
            cloud(to_records([replace(person, id=7), *[replace(person, id=3)] * (index < 4)]), stamp),
        )
        for index, (person, stamp) in enumerate(zip(people, stamps, strict=False))
    ]
    bag, out = record(tmp_path / "bag", messages), tmp_path / "out"
    out.mkdir()
    (out / "a.person9.bvh").write_text("of an earlier run")
    assert infer(bag, out / "a.bvh", "--mount-height", 1.5) == 1
    assert "a.person9.bvh already exists" in capsys.readouterr().err
    assert infer(bag, out / "a.bvh", "--mount-height", 1.5, "--force") == 0
    assert sorted(path.name for path in out.iterdir()) == ["a.bvh", "a.person3.bvh"]
    joints, period = read_bvh(out / "a.bvh")
    assert (period, len(read_bvh(out / "a.person3.bvh")[0])) == (pytest.approx(0.1), 4)
    shown = [*range(6), *[5] * 5, *range(6, 10)]
    np.testing.assert_allclose(joints, [people[index].joints + UP for index in shown], atol=5e-4)


def test_a_bag_of_outputs_is_exported_with_its_poses_and_its_silences(people, tmp_path):
    poses = [Pose(Mount(1.5), 0.1 * index, 0, 0.05 * index) for index in range(6)]
    messages = []
    for index, pose in enumerate(poses):
        stamp = 1 + index / 10 + 5 * (index > 3)
        messages += [
            ("/front/radar/pose", pose_message(pose, stamp)),
            ("/front/human_mesh", cloud(to_records(people[index : index + 1]), stamp)),
            ("/front/human_mesh/joints", cloud(joint_records(people[index : index + 1]), stamp)),
        ]
    bag = record(tmp_path / "bag", messages)
    assert infer(bag, tmp_path / "a.npz", "--gif", tmp_path / "a.gif") == 0
    assert Image.open(tmp_path / "a.gif").n_frames == 7
    for index, recording in enumerate((bag, tmp_path / "a.npz")):
        assert infer(recording, tmp_path / f"{index}.csv", "--in-world") == 0
        rows = read_csv(tmp_path / f"{index}.csv")
        assert [row["blind"] for row in rows] == list("0000100")
        expected = [pose.to_world(person.joints) for pose, person in zip(poses, people, strict=False)]
        np.testing.assert_allclose(csv_joints([row for row in rows if row["id"]]), expected, atol=1e-4)


def test_what_was_written_without_a_posture_reads_with_it_unknown(people, arrays, tmp_path, caplog):
    seated = [replace(person, posture=Posture.SITTING, fallen=1) for person in people[:3]]
    (person,) = people_from_message(cloud(without_posture(seated[:1])))
    assert (person.posture, person.fallen) == (Posture.UNKNOWN, 0)
    np.testing.assert_array_equal(person.vertices, people[0].vertices)

    messages = [
        ("/human_mesh", cloud(without_posture([each]), 1 + index / 10)) for index, each in enumerate(seated)
    ]
    old = {name: array[:3] for name, array in arrays[1].items() if name not in (*NEW_FIELDS, "pose")}
    np.savez(tmp_path / "old.npz", **old)
    for recording in (record(tmp_path / "bag", messages), tmp_path / "old.npz"):
        assert infer(recording, tmp_path / "a.csv", "--force") == 0
        rows = read_csv(tmp_path / "a.csv")
        assert [(row["posture"], row["fallen"]) for row in rows] == [("0", "0")] * 3
        np.testing.assert_allclose(csv_joints(rows), [each.joints for each in seated], atol=1e-5)
        assert infer(recording, tmp_path / "world.csv", "--in-world") == 1
    assert infer(tmp_path / "old.npz", tmp_path / "a.bvh") == 0
    assert "mounting is unknown" in caplog.text
    assert read_bvh(tmp_path / "a.bvh")[0][0, :, 2].min() == pytest.approx(0.03, abs=0.001)


def test_a_code_of_a_later_release_is_refused(people):
    records = to_records(people[:1])
    records["posture"] = 9
    with pytest.raises(FrameError, match="posture is 9"):
        people_from_message(cloud(records))


def test_blind_frames_are_never_written_as_an_empty_room(frames, tmp_path, capsys):
    frozen = [replace(frame, points=frames[20].points) for frame in frames[20:70]]
    write_bag(bag := tmp_path / "bag", [*frames[:20], *frozen, *frames[70:80]], Mount(1.5))
    assert infer(bag, tmp_path / "a.csv") == 1
    assert "--skip-bad-frames" in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == [bag]
    for name in ("a.csv", "a.npz"):
        assert infer(bag, tmp_path / name, "--skip-bad-frames") == 0
        assert "frames are blind" in capsys.readouterr().err
    result, rows = np.load(tmp_path / "a.npz"), read_csv(tmp_path / "a.csv")
    blind = result["blind_frame"].tolist()
    assert 69 in blind
    assert sorted([*blind, *result["frame"]])[-70:] == list(range(10, 80))
    assert [(int(row["frame"]), row["id"]) for row in rows if row["blind"] == "1"] == [
        (each, "") for each in blind
    ]


def test_a_rolled_and_moving_radar_gives_the_same_person_in_the_world(scene, arrays, tmp_path):
    mount = Mount(1.5, 0, np.pi / 2)
    points = scene.points.copy()
    points[:, :3] = mount.to_sensor(scene.mount.to_floor(points[:, :3]))
    placed = replace(scene, points=points, placements=np.tile([20.0, 5, np.pi], (len(scene), 1)))
    save_scene(placed, tmp_path / "scene.npz")
    assert infer(tmp_path / "scene.npz", tmp_path / "a.npz", "--mount-roll", np.pi / 2, "--in-world") == 0
    expected = (arrays[1]["joints"] + UP) * (-1, -1, 1) + (20, 5, 0)
    errors = np.linalg.norm(np.load(tmp_path / "a.npz")["joints"][-50:] - expected[-50:], axis=2)
    assert errors.mean() < 0.01


def test_the_model_of_a_bag_is_chosen_from_its_frames(mars_clip, tmp_path):
    bag, named, chosen = (tmp_path / name for name in ("bag", "named.npz", "chosen.npz"))
    write_bag(bag, islice(open_recording(mars_clip).frames(), 60), Mount(1.0))
    assert infer(bag, chosen) == infer(bag, named, "--model", "ti") == 0
    assert len(np.load(named)["id"]) > 20
    np.testing.assert_array_equal(np.load(chosen)["joints"], np.load(named)["joints"])


@pytest.mark.parametrize(
    ("name", "options"), [("a.json", []), ("a", []), ("a.csv", ["--amass"]), ("a.npz", ["--gif", "a.npz"])]
)
def test_an_unknown_suffix_is_refused(tmp_path, capsys, monkeypatch, name, options):
    monkeypatch.chdir(tmp_path)
    assert infer(BUILTIN_SCENE, name, *options) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert name in line
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "damage", [{"joints": np.zeros((3, 66, 2))}, {"id": np.array(1)}, {"id": np.ones(2)}]
)
def test_damaged_results_get_one_line(arrays, tmp_path, capsys, damage):
    np.savez(tmp_path / "bad.npz", **{name: array[:3] for name, array in arrays[1].items()} | damage)
    assert infer(tmp_path / "bad.npz", tmp_path / "a.csv") == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert "not a readable result" in line


@pytest.mark.parametrize(("name", "amass"), [("a.npz", ""), ("a.csv", ""), ("a.bvh", ""), ("a.npz", "amass")])
def test_memory_does_not_grow_with_the_recording(people, tmp_path, monkeypatch, name, amass):
    for module in (spool, motions):
        monkeypatch.setattr(module, "CHUNK", 32)
    peaks = []
    for count in (10, 400, 1000):
        results = (Result(index, index / 10, people[:1], Pose(Mount(1.5))) for index in range(count))
        tracemalloc.start()
        writer_for(tmp_path / name, amass)(results, tmp_path / name)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] - peaks[1] < 600 * RECORD.itemsize / 4
    if name.endswith(".npz"):
        assert len(np.load(tmp_path / name)["trans" if amass else "joints"]) == 1000


def test_the_cloud_of_joints_is_flat(people):
    pair = [people[0], replace(people[5], id=4, state=1, posture=Posture.LYING)]
    records = joint_records(pair)
    assert {field["count"] for field in describe_fields(records.dtype)} == {1}
    np.testing.assert_array_equal(np.stack([records[axis] for axis in "xyz"], 1)[22:], pair[1].joints)
    np.testing.assert_array_equal(records["radius"][:22], pair[0].joint_radius)
    assert records[["id", "joint", "state", "posture"]][22 + 20].tolist() == (4, 20, 1, 3)
