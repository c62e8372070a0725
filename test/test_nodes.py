import itertools
import re
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import pytest

pytest.importorskip("rclpy")

from clouds import columns_of, corrupt, pack
from geometry_msgs.msg import Point, Pose, PoseStamped
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState
from PIL import Image
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from rclpy.qos import qos_profile_sensor_data
from rig import ERROR, OK, WARN, stamp_of, to_message
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import PointCloud2
from std_srvs.srv import Trigger
from visualization_msgs.msg import Marker

from radar_mesh_ros import State, people_from_message
from radar_mesh_ros.cli.main import main
from radar_mesh_ros.core.body.person import RECORD
from radar_mesh_ros.core.frames import Frame
from radar_mesh_ros.core.grid import Grid
from radar_mesh_ros.core.pose import Mount
from radar_mesh_ros.io.messages.clouds import read_records
from radar_mesh_ros.io.recordings.bag_writer import write_bag
from radar_mesh_ros.lab.simulation.scenarios import scenario
from radar_mesh_ros.perception.model import Model
from radar_mesh_ros.ros.health import Health
from radar_mesh_ros.ros.outputs import PeopleOutputs
from radar_mesh_ros.ros.wire import LATCHED_QOS, header

EMPTY = np.zeros((0, 4), np.float32)


def test_three_processes_give_what_pipeline_gives(rig, pipeline, frames):
    rig.start_chain()
    script = [(frame.points, 1 + frame.stamp) for frame in frames[:50]] + [
        (EMPTY, 5.2 + tick / 10) for tick in range(25)
    ]
    for points, stamp in script:
        received, expected = rig.ask(points, stamp), pipeline.step(points, stamp)
        assert (stamp_of(rig.meshes[-1]), rig.meshes[-1].header.frame_id) == (
            pytest.approx(stamp),
            "test_radar",
        )
        for ours, theirs in zip(received, expected, strict=True):
            for name in RECORD.names:
                np.testing.assert_allclose(
                    getattr(ours, name), getattr(theirs, name), atol=1e-5, err_msg=name
                )
    assert [person.state for person in received] == [State.HELD]
    assert rig.call(Trigger, "human_mesh/clear").message == "Cleared 1 held."
    assert rig.ask(EMPTY, 7.8) == []


def test_odd_stamps_leave_one_fresh_body(rig, scene, frames):
    rig.start_chain()
    stamps = np.array([1 + frame.stamp for frame in frames[:48]])
    stamps[[10, 11]] = stamps[[11, 10]]
    stamps[20:24], stamps[30:] = stamps[20], 0  # The publisher stamps zeros on receipt.
    for index, stamp in enumerate(stamps):
        people = rig.ask(frames[index].points, stamp)
        if 4 <= index < 30 or index > 36:
            (person,) = people
            assert np.linalg.norm(person.joints[0] - scene.labels.joints[0, index, 0]) < 0.3
            assert person.id == 1 or index > 30
    assert stamp_of(rig.meshes[-1]) > 1e9


@pytest.mark.parametrize(
    ("victim", "name", "parameters"),
    [(1, "reflection_extractor", {"mount_height": 1.5}), (2, "mesh_recovery", {})],
)
def test_a_held_person_outlasts_the_restart_of_either_stage(rig, scene, frames, victim, name, parameters):
    nodes = rig.start_chain()
    for frame in frames[:50]:
        rig.ask(frame.points, 1 + frame.stamp)
    for tick in range(20):
        rig.ask(EMPTY, 5.2 + tick / 10)
    rig.pause(0.3)
    (before,) = rig.ask(EMPTY, 7.2)
    rig.pause(0.1)
    nodes[victim].kill()
    nodes[victim].wait()
    rig.start_node(name, **parameters)
    rig.meshes.clear()
    stamps = itertools.count(7.3, 0.1)
    rig.wait(lambda: rig.meshes, lambda: rig.driver.publish(to_message(EMPTY, next(stamps))), 0.3)
    rig.pause(0.3)
    for message in rig.meshes:
        (after,) = people_from_message(message)
        assert (after.id, after.state, after.posture) == (before.id, State.HELD, before.posture)
        np.testing.assert_allclose(after.joints, before.joints, atol=0.02)
    for frame in frames[50:90]:
        people = rig.ask(frame.points, next(stamps))
    assert [(person.id, person.state) for person in people] == [(before.id, State.SEEN)]
    assert np.linalg.norm(people[0].joints[0] - scene.labels.joints[0, 89, 0]) < 0.2


def test_a_dead_source_gives_silence_and_an_error_and_may_return(rig, scene, frames):
    rig.start_chain()
    for frame in frames[:14]:
        rig.ask(frame.points, 1 + frame.stamp)
    rig.meshes.clear()
    for node in ("tensor_publisher", "reflection_extractor", "mesh_recovery"):
        rig.status(node, ERROR, "blind")
    assert rig.meshes == []
    assert [person.state for person in rig.ask(EMPTY, 10.0)] == [State.HELD]
    rig.reports.clear()
    (person,) = [rig.ask(frame.points, 7 + frame.stamp) for frame in frames[40:50]][-1]
    assert np.linalg.norm(person.joints[0] - scene.labels.joints[0, 49, 0]) < 0.2
    values = rig.status("mesh_recovery", OK)
    assert (values["people"], values["dropped_bad"]) == (1, 0)
    assert rig.status("reflection_extractor", None)["field_far"] == pytest.approx(6, abs=0.5)
    assert {"rate_hz", "latency_ms", "dropped_overload"} <= values.keys()


def test_under_overload_the_newest_frame_wins(rig, scene, frames):
    _, extractor, _ = rig.start_chain()
    tensors = rig.listen("radar/tensor")
    rig.wait(lambda: tensors, lambda: rig.driver.publish(to_message(EMPTY, 900)))
    rig.sync()
    rig.ask(EMPTY, 1.0)
    # Stopping stage 1 for nine frames in ten is a tenfold overload on a machine of any speed.
    for start in range(0, 70, 10):
        extractor.send_signal(signal.SIGSTOP)
        try:
            for frame in frames[start : start + 10]:
                rig.driver.publish(to_message(frame.points, 2 + frame.stamp))
                rig.wait(lambda frame=frame: stamp_of(tensors[-1]) == pytest.approx(2 + frame.stamp))
        finally:
            extractor.send_signal(signal.SIGCONT)
        rig.wait(lambda frame=frame: stamp_of(rig.meshes[-1]) == pytest.approx(2 + frame.stamp))
    (person,) = people_from_message(rig.meshes[-1])
    assert np.linalg.norm(person.joints[0] - scene.labels.joints[0, 69, 0]) < 0.3
    assert len(rig.meshes) < 50
    # A report from before the last frames may still be on its way.
    counts = (rig.status("reflection_extractor", None)["dropped_overload"] for _ in range(5))
    assert any(count >= 71 - len(rig.meshes) - 10 for count in counts)


def test_a_flood_of_frames_ends_on_the_last(rig, frames):
    rig.start_chain()
    messages = [to_message(frames[index // 10].points, 1 + index / 120) for index in range(600)]
    for message in messages:
        rig.driver.publish(message)
    rig.wait(lambda: rig.meshes and rig.meshes[-1].header.stamp == messages[-1].header.stamp)
    assert np.all(np.diff([stamp_of(message) for message in rig.meshes]) > 0)


def test_a_thousand_bad_clouds_stop_no_node(rig, frames):
    nodes = rig.start_chain()
    reflections, rng = rig.listen("human_reflections"), np.random.default_rng(0)
    outlets = [
        rig.driver,
        *(
            rig.node.create_publisher(PointCloud2, topic, 100)
            for topic in ("radar/tensor", "human_reflections")
        ),
    ]
    rig.wait(lambda: all(outlet.get_subscription_count() for outlet in outlets))
    rig.wait(
        lambda: reflections and reflections[-1].width,
        lambda: rig.driver.publish(to_message(frames[40].points, 1)),
    )
    names = [field.name for field in reflections[-1].fields]
    records = read_records(reflections[-1], names)[:30]
    radar = pack(columns_of(frames[40].points[:30]))
    good = [
        radar,
        radar,
        pack(
            {name: records[name].tolist() for name in names},
            {field.name: field.datatype for field in reflections[-1].fields},
        ),
    ]
    for index in range(1000):
        outlets[index % 3].publish(to_message(corrupt(good[index % 3], rng), 2 + index / 1000))
        time.sleep(0.004)
    for outlet in outlets[1:]:
        rig.node.destroy_publisher(outlet)
    rig.sync()
    assert all(node.poll() is None for node in nodes)
    assert rig.ask(EMPTY, 1.1) == []
    assert len([rig.ask(frame.points, 2 + frame.stamp) for frame in frames[:8]][-1]) == 1
    for node in ("tensor_publisher", "reflection_extractor", "mesh_recovery"):
        assert rig.status(node, None)["dropped_bad"] > 50


def test_a_fully_dense_tensor_gets_through(rig, scene):
    rig.start_chain()
    lattice = scene.mount.to_sensor(Grid().position(np.indices(Grid().shape).reshape(3, -1)).T)
    assert rig.ask(np.column_stack([lattice, np.zeros(len(lattice))]), 1.0) == []


def test_a_best_effort_driver_with_its_own_layout_and_axes(rig, pipeline, frames):
    rig.start_chain(qos=qos_profile_sensor_data, axes="right,forward,up")
    for frame in frames[:6]:
        x, y, z, intensity = frame.points.T.tolist()
        cloud = pack({"I": intensity, "z": z, "y": x, "x": np.negative(y)}, {"z": 8}, {"y": 3}, big=True)
        received, expected = rig.ask(cloud, 1 + frame.stamp), pipeline.step(frame.points, frame.stamp)
    np.testing.assert_allclose(received[0].joints, expected[0].joints, atol=1e-4)


def test_a_driver_may_publish_the_tensor_topic_itself(rig, pipeline, frames):
    rig.driver = rig.node.create_publisher(PointCloud2, "radar/tensor", 10)
    rig.run("--source", "topic", "--mount-height", 1.5)
    rig.sync()
    for frame in frames[:6]:
        received, expected = rig.ask(frame.points, 1 + frame.stamp), pipeline.step(frame.points, frame.stamp)
    np.testing.assert_allclose(received[0].joints, expected[0].joints, atol=1e-4)
    rig.pause(0.3)
    assert len(rig.meshes) == 6, "no frame may go round twice"


def test_input_for_the_other_model_is_blindness_not_an_empty_room(rig):
    rig.run_behind_driver("--model", "vayyar", "--mount-height", 1.5)
    rng = np.random.default_rng(0)
    for tick in range(45):
        rig.driver.publish(to_message(rng.normal([2, 0, -0.5, 5], 0.2, (40, 4)), 1 + tick / 10))
        rig.pause(0.02)
    rig.status("reflection_extractor", ERROR, "'ti'")
    assert rig.meshes == []


def test_points_in_millimetres_are_blindness(rig, frames):
    rig.run_behind_driver("--mount-height", 1.5)
    clouds = (to_message(frame.points * 1000, 1 + frame.stamp) for frame in itertools.cycle(frames[20:]))
    rig.node.create_timer(0.1, lambda: rig.driver.publish(next(clouds)))
    rig.status("reflection_extractor", ERROR, "millimetres")
    assert rig.meshes == []


def test_a_looping_bag_brings_its_mounting_and_leaves_no_stale_body(rig, scene, frames, tmp_path):
    write_bag(
        tmp_path / "bag",
        [Frame(frame.stamp_ns + 10**9, frame.points, "bagged") for frame in frames[:50]],
        scene.mount,
    )
    rig.start_node("mesh_recovery")
    rig.start_node("reflection_extractor")
    rig.start_node("tensor_publisher", bag=str(tmp_path / "bag"), loop=True, rate=3)
    rig.wait(lambda: (np.diff([stamp_of(message) for message in rig.meshes]) < 0).sum() >= 3)
    ids = set()
    for message in rig.meshes:
        index, people = round((stamp_of(message) - 1) * 12), people_from_message(message)
        assert message.header.frame_id == "bagged"
        assert all(
            np.linalg.norm(person.joints[0] - scene.labels.joints[0, index, 0]) < 0.3 for person in people
        )
        ids |= {person.id for person in people}
    assert len(ids) >= 3


def test_a_real_mars_clip_plays_through_the_nodes_which_choose_its_model(rig, mars_clip, tmp_path):
    assert main(["convert", str(mars_clip), "-o", str(tmp_path / "bag")]) == 0
    rig.start_node("mesh_recovery")
    rig.start_node("reflection_extractor")
    rig.start_node("tensor_publisher", bag=str(tmp_path / "bag"), rate=6)
    rig.wait(lambda: len(rig.meshes) > 200)
    assert [rig.status(stage, None)["model"] for stage in ("reflection_extractor", "mesh_recovery")] == [
        "ti"
    ] * 2
    results = [people_from_message(message) for message in rig.meshes[20:]]
    assert all(len(people) == 1 for people in results)
    joints = np.array([people[0].joints for people in results])
    np.testing.assert_allclose(joints[:, 0].mean(0), (2, 0, 0), atol=0.2)
    assert np.ptp(joints[:, 20, 2]) > 2 * np.ptp(joints[:, 21, 2]) > 0, (
        "only the left arm is raised in this movement"
    )


def test_two_radars_in_two_namespaces_one_on_sim_time(rig):
    front, back = rig.listen("front/human_mesh"), rig.listen("back/human_mesh")
    clock = rig.node.create_publisher(Clock, "clock", 1)
    tick = Clock()
    tick.clock.sec = 77
    rig.run(namespace="/front")
    rig.run("--ros-args", "-p", "use_sim_time:=true", "-r", f"/clock:={clock.topic_name}", namespace="/back")
    rig.wait(
        lambda: front and back and front[-1].width == back[-1].width == 1 and stamp_of(back[-1]) == 77,
        lambda: clock.publish(tick),
    )
    assert stamp_of(front[-1]) > 1e9
    assert [each[-1].header.frame_id for each in (front, back)] == [
        f"{rig.namespace[1:]}/{side}/radar" for side in ("front", "back")
    ]
    assert rig.meshes == []


def test_a_lifecycle_manager_can_drive_a_node(rig):
    tensors = rig.listen("radar/tensor")
    rig.start_node("tensor_publisher", autostart=False)

    def change(transition):
        return rig.call(
            ChangeState,
            "tensor_publisher/change_state",
            ChangeState.Request(transition=Transition(label=transition)),
        ).success

    def assign(name, value):
        request = SetParameters.Request(parameters=[Parameter(name, value=value).to_parameter_msg()])
        return rig.call(SetParameters, "tensor_publisher/set_parameters", request).results[0].successful

    assert rig.call(GetState, "tensor_publisher/get_state").current_state.label == "unconfigured"
    assert assign("source", "sonar")
    assert not change("configure")
    assert assign("source", "demo")
    assert change("configure")
    assert not assign("frame_id", "ignored")
    assert tensors == []
    assert change("activate")
    rig.wait(lambda: tensors)
    assert change("deactivate")
    rig.pause(0.3)
    tensors.clear()
    assert change("cleanup")
    assert assign("frame_id", "moved")
    assert change("configure")
    assert tensors == []
    assert change("activate")
    assert rig.wait(lambda: tensors)[0].header.frame_id == "moved"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_signals_end_the_pipeline_cleanly(rig, number):
    child = rig.run()
    rig.wait(lambda: rig.meshes)
    child.send_signal(number)
    assert child.wait(30) == 0
    assert "SIMULATED" in child.log.read_text()


@pytest.mark.parametrize(
    ("name", "parameters", "expected"),
    [
        ("mesh_recovery", {"model": "vayar"}, "Give ti, vayyar"),
        ("tensor_publisher", {"bag": "/no/such/bag"}, "does not exist"),
        ("reflection_extractor", {"mount_height": "high"}, "plain number"),
    ],
)
def test_a_node_that_cannot_start_says_why_in_one_line(rig, name, parameters, expected):
    child = rig.start_node(name, **parameters)
    assert child.wait(60) == 1
    (line,) = (line for line in child.log.read_text().splitlines() if "INFO" not in line)
    assert expected in line


def test_nothing_runs_without_a_mounting(rig, frames):
    child = rig.run("--source", "topic", "--topic", "driver")
    assert child.wait(60) == 1
    assert "mount_height" in child.log.read_text()
    tensors = rig.node.create_publisher(PointCloud2, "radar/tensor", 1)
    reflections = rig.listen("human_reflections")
    mounts = rig.node.create_publisher(PoseStamped, "radar/mount", LATCHED_QOS)
    mounts.publish(PoseStamped(pose=Pose(position=Point(z=1500.0))))
    extractor = rig.start_node("reflection_extractor")
    rig.wait(lambda: "radar/mount is no mounting" in extractor.log.read_text())
    rig.node.destroy_publisher(mounts)
    player = rig.start_node("tensor_publisher")
    rig.wait(lambda: reflections)
    player.terminate()  # Its scene's mounting must not be applied to the next source.
    player.wait()
    rig.pause(1)
    reflections.clear()
    rig.node.create_timer(0.1, lambda: tensors.publish(to_message(frames[0].points, 1)))
    rig.status("reflection_extractor", ERROR, "mount_height")
    assert reflections == []


def test_demo_shows_the_person_and_writes_a_gif(tmp_path):
    command = [
        sys.executable,
        "-m",
        "radar_mesh_ros",
        "demo",
        "--seconds",
        "2",
        "--gif",
        tmp_path / "demo.gif",
    ]
    output = subprocess.run(command, capture_output=True, encoding="utf-8", check=True, timeout=120).stdout
    occupied, total = map(int, re.search(r"person in (\d+) of (\d+)", output).groups())
    assert occupied >= total - 3 > 0
    assert "SIMULATED" in output
    assert "\u28ff" in output
    assert Image.open(tmp_path / "demo.gif").n_frames > 3


def test_two_pipelines_in_one_namespace_are_an_error_and_never_mix(rig):
    first = rig.run("--frame-id", "first")
    rig.wait(lambda: rig.meshes)
    rig.run("--frame-id", "second")
    rig.status("tensor_publisher", ERROR, "second publisher")
    rig.meshes.clear()
    rig.pause(0.5)
    assert len({message.header.frame_id for message in rig.meshes}) <= 1
    first.terminate()
    rig.wait(lambda: rig.meshes and rig.meshes[-1].header.frame_id == "second")
    player = rig.node.create_publisher(PointCloud2, "human_mesh", 1)
    rig.node.create_timer(0.1, lambda: player.publish(to_message(EMPTY, 1)))
    rig.status("mesh_recovery", ERROR, "second publisher")


def test_stages_with_different_models_are_an_error_not_a_wrong_body(rig, tmp_path):
    (tmp_path / "models.yaml").write_text("/**/mesh_recovery:\n  ros__parameters:\n    model: ti\n")
    rig.run("--ros-args", "--params-file", tmp_path / "models.yaml")
    rig.status("mesh_recovery", ERROR, "same model")
    assert not any(message.width for message in rig.meshes)


def test_stage_2_warns_when_stage_1_has_other_weights(rig, tmp_path):
    folder = shutil.copytree(Model("vayyar").folder, tmp_path / "retrained")
    manifest = Model(folder).manifest
    replace(manifest, sha256=manifest.sha256 | {"weights.safetensors": "0" * 64}).save(folder)
    (tmp_path / "models.yaml").write_text(
        f"/**/reflection_extractor:\n  ros__parameters:\n    model: {folder}\n"
    )
    rig.run("--ros-args", "--params-file", tmp_path / "models.yaml")
    assert rig.status("mesh_recovery", WARN, "other weights")["people"] == 1


def test_a_wrong_mounting_is_reported_with_its_estimate(rig, tmp_path):
    walk = scenario("wander").record("points", Mount(1.5, 0.3)).scene
    write_bag(tmp_path / "bag", walk.frames(), None)
    rig.run("--bag", tmp_path / "bag", "--mount-height", 1.5, "--rate", 15, "--loop")
    # The first warning comes after a few strides, and its estimate is refined from then on.
    reports = (rig.status("reflection_extractor", None, "mount_pitch") for _ in range(15))
    assert any(each["estimated_pitch"] == pytest.approx(0.3, abs=0.12) for each in reports)


def test_a_fall_is_announced_once_with_the_id_and_the_place(rig, pipeline, frames):
    (person,) = [pipeline.step(frame.points, frame.stamp) for frame in frames[:10]][-1]
    rig.node.health, rig.node.prefixed = Health(), lambda name, _: name
    events, outputs = rig.listen("human_mesh/falls", Marker), PeopleOutputs(rig.node)
    joints = rig.listen("human_mesh/joints")
    outputs.configure(1.0)
    rig.pause(0.3)
    for stamp, fallen in enumerate([0, 1, 1, 1, 0, 1]):
        outputs.publish([replace(person, id=7, fallen=fallen)], header(stamp * 10**9, "radar"), Mount(1.5))
    rig.wait(lambda: len(rig.meshes) == 6 and len(events) >= 2 and joints)
    assert [(stamp_of(event), event.id) for event in events] == [(1, 7), (5, 7)]
    assert [getattr(events[0].pose.position, axis) for axis in "xyz"] == person.joints[0].tolist()
    assert read_records(joints[0], ["id"])["id"].tolist() == [7] * 22
