"""The mounting is checked against walkers, and `calibrate` measures it."""

import json
import shlex
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rig import to_message
from scipy.spatial.transform import Rotation

from radar_mesh_ros import Pipeline
from radar_mesh_ros.cli.main import main
from radar_mesh_ros.core.errors import UnsuitableInputError
from radar_mesh_ros.core.frames import Frame
from radar_mesh_ros.core.pose import Mount, Pose
from radar_mesh_ros.io.recordings.bag_writer import write_bag
from radar_mesh_ros.io.recordings.clips import load_clip
from radar_mesh_ros.lab.simulation.scenarios import scenario
from radar_mesh_ros.perception.detection import Sweep
from radar_mesh_ros.perception.monitors import Monitor
from radar_mesh_ros.perception.monitors.calibrator import Calibrator

TRUE = Mount(1.6, 0.2)


@pytest.fixture(scope="module")
def walk():
    """A minute of one walker before a sparse radar that is mounted as `TRUE`."""
    return list(scenario("wander", 2).record("points", TRUE).scene.frames())


def remounted(frames, mount, true=TRUE):
    """The same points, as a radar in the same place would give them if it were turned like `mount`."""
    turn = true.rotation.T @ mount.rotation
    return [replace(f, points=np.column_stack([f.points[:, :3] @ turn, f.points[:, 3:]])) for f in frames]


def scaled(frames, *factors):
    return [replace(frame, points=frame.points * np.array(factors, np.float32)) for frame in frames]


def watch(frames, declared, radar="points", monitor=None, delay=0.0):
    """The monitor, and each frame's (is blind, words), with somebody seen. No network is run."""
    monitor, pose, said = monitor or Monitor(radar), Pose(declared), []
    for frame in frames:
        try:
            points, _ = monitor.admit(frame.points, frame.stamp + delay, pose)
            monitor.observe(Sweep(points, pose, 0.1, np.zeros(3)), [(3, 0, 1)], [(1, 0)])
            said.append((False, monitor.suspicion))
        except UnsuitableInputError as error:
            said.append((True, str(error)))
    return monitor, said


def calibrated(frames):
    calibrator = Calibrator()
    for frame in frames:
        calibrator.add(frame.points, frame.stamp)
    return calibrator.estimate()


def degrees_between(one, other):
    return np.degrees(np.arccos(min(one.rotation[2] @ other.rotation[2], 1)))


def test_the_right_mounting_is_not_doubted(walk):
    monitor, said = watch(walk, TRUE)
    assert set(said) == {(False, "")}
    assert abs(monitor.mounting_estimate.mount.height - TRUE.height) < 0.3


@pytest.mark.parametrize(
    ("declared", "blind"),
    [
        (Mount(2.2, 0.2), False),
        (Mount(1.1, 0.2), False),
        (Mount(1.6, 0.2, 0.3), False),
        (Mount(2.8, 0.2), True),
        (Mount(0.4, 0.2), True),
        (Mount(1.6, 0.55), True),
        (Mount(1.6, -0.15), True),
        (Mount(1.6, 0.2, 1.57), True),
        (Mount(1.6, 0.2, 3.14), True),
        (Mount(1.6, 1.2), True),
    ],
)
def test_a_wrong_mounting_is_named_with_the_estimate_and_a_gross_one_is_blindness(walk, declared, blind):
    monitor, said = watch(walk, declared)
    estimate = monitor.mounting_estimate.mount
    assert said[-1][0] == blind
    assert f"mount_height {estimate.height:.2f}, mount_pitch {estimate.pitch:.2f}" in said[-1][1]
    assert abs(estimate.height - TRUE.height) < 0.3
    assert degrees_between(estimate, TRUE) < 5


def test_a_radar_that_is_knocked_is_noticed_within_a_minute_and_recovers(walk):
    monitor, _ = watch(walk, TRUE)
    _, knocked = watch(remounted(walk, Mount(1.6, -0.15)), TRUE, monitor=monitor, delay=60.1)
    assert knocked[-1][0]
    _, restored = watch(walk, TRUE, monitor=monitor, delay=120.2)
    assert restored[-1] == (False, "")


def test_a_corrected_mounting_ends_the_blindness_at_once(walk):
    monitor, said = watch(walk[:300], Mount(2.9, 0.2))
    assert said[-1][0]
    assert watch(walk[300:301], TRUE, monitor=monitor)[1] == [(False, "")]


def test_a_pet_does_not_blind_the_radar(walk):
    def shrunk(points):
        xyz = TRUE.to_floor(points[:, :3]) * np.array([1, 1, 0.35], np.float32)
        return np.column_stack([TRUE.to_sensor(xyz), points[:, 3:]])

    _, said = watch([replace(frame, points=shrunk(frame.points)) for frame in walk], TRUE)
    assert not any(blind for blind, _ in said)


def test_reversed_doppler_is_said_and_put_right(walk):
    backwards = scaled(walk, 1, 1, 1, 1, -1)
    monitor, said = watch(backwards[:-1], TRUE)
    assert all("doppler_sign" in words and not blind for blind, words in said[200:])
    points, _ = monitor.admit(backwards[-1].points, backwards[-1].stamp, Pose(TRUE))
    assert points[:, 4].any()
    np.testing.assert_array_equal(points, walk[-1].points)


def test_doppler_that_aliases_is_not_taken_for_reversed(walk):
    def aliased(points):
        return np.column_stack([points[:, :4], (points[:, 4] + 0.6) % 1.2 - 0.6])

    _, said = watch([replace(frame, points=aliased(frame.points)) for frame in walk], TRUE)
    assert not any("Doppler" in words for _, words in said)


def test_a_tensors_mounting_is_checked_through_the_pipeline(frames):
    pipeline = Pipeline("vayyar", 2.7)

    def play():
        for frame in frames:
            pipeline.step(frame.points, frame.stamp)

    with pytest.raises(UnsuitableInputError, match="above the floor"):
        play()
    assert abs(pipeline.mounting_estimate.floor[2] + 1.5) < 0.25


def test_a_walker_overhead_whom_the_model_misses_is_blindness_until_it_finds_somebody(frames):
    monitor, pose = Monitor("tensor"), Pose(Mount(1.5))

    def play(part, people):
        for frame in scaled(part, 1, 1, -1, 1):
            points, _ = monitor.admit(frame.points, frame.stamp, pose)
            monitor.observe(Sweep(points, pose, 0.1, np.zeros(3)), people, people)

    with pytest.raises(UnsuitableInputError, match="finds nobody"):
        play(frames[:45], [])
    play(frames[45:47], [(2, 0, 1)])


@settings(max_examples=8)
@given(st.floats(-0.5, 1.3), st.floats(-np.pi, np.pi))
def test_calibration_needs_no_prior_mounting(walk, pitch, roll):
    mount = Mount(TRUE.height, pitch, roll)
    estimate = calibrated(remounted(walk, mount))
    assert degrees_between(estimate.mount, mount) < 3
    assert abs(estimate.mount.height - mount.height) < 0.15


@pytest.mark.parametrize("name", ["mmgait/room1_77_fixed_106", "mmgait/room2_77_free_089", "radhar/walk_26"])
def test_real_walkers_show_a_wrong_mounting_and_a_change_of_tilt(data, name):
    clip = load_clip(data / "clips" / f"{name}.npz")
    frames = [Frame(round(t * 1e9), p) for p, t in zip(clip.frames[:600], clip.stamps, strict=False)]
    given_mount, tilt = clip.mount, np.radians(15)
    assert set(watch(frames, given_mount)[1]) == {(False, "")}
    for wrong in (replace(given_mount, height=given_mount.height + 0.7), replace(given_mount, pitch=tilt)):
        assert any("mount_height" in words for _, words in watch(frames, wrong)[1])
    tilted = calibrated(remounted(frames, Mount(1, tilt), Mount(1)))
    assert abs(tilted.mount.pitch - calibrated(frames).mount.pitch - tilt) < np.radians(3)


def test_calibrate_prints_parameters_and_a_transform_that_level_the_floor(walk, tmp_path, capsys):
    mount = Mount(1.6, 0.3, 3.0)
    frames = [replace(each, frame_id="my radar;") for each in scaled(remounted(walk, mount), 1, 1, 1, 1, -1)]
    write_bag(tmp_path / "walk", frames, None)
    assert main(["calibrate", str(tmp_path / "walk"), "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert found["doppler_sign"] == -1
    for name in ("height", "pitch", "roll"):
        assert abs(found[f"mount_{name}"] - getattr(mount, name)) < 2 * found[f"mount_{name}_error"] < 0.4

    assert main(["calibrate", "--bag", str(tmp_path / "walk")]) == 0
    text = capsys.readouterr().out
    assert f"mount_height:={found['mount_height']} " in text
    assert "doppler_sign:=-1" in text
    words = shlex.split(text.splitlines()[-1])
    options = dict(zip(words[4::2], words[5::2], strict=True))
    assert options["--child-frame-id"] == "my radar;"
    rotation = Rotation.from_euler("xyz", [float(options["--roll"]), float(options["--pitch"]), 0])
    np.testing.assert_allclose(rotation.as_matrix(), mount.rotation, atol=0.05)

    assert main(["doctor", "--bag", str(tmp_path / "walk")]) == 1
    assert "Walkers suggest mount_height 1." in capsys.readouterr().out


def test_calibrate_says_what_a_straight_walk_does_not_show(data, capsys):
    assert main(["calibrate", str(data / "clips" / "mmgait" / "room1_77_fixed_106.npz"), "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert found["mount_roll_error"] is None
    assert abs(found["mount_roll"]) < 0.01
    assert "The roll is assumed" in " ".join(found["notes"])


def test_calibrate_refuses_what_it_cannot_use(walk, tmp_path, capsys):
    exercise = scenario("exercise", 0).record("points", TRUE).scene
    write_bag(tmp_path / "exercise", list(exercise.frames())[40:], None)
    driven = [replace(frame, pose=Pose(TRUE, x=frame.stamp / 4)) for frame in walk[:50]]
    write_bag(tmp_path / "driven", driven, None)
    for options, cause in (
        ([], "Name a recording"),
        ([str(tmp_path / "exercise")], "Nobody walked"),
        ([str(tmp_path / "driven")], "radar moves"),
        ([str(tmp_path / "exercise"), "--person-height", "180"], "metres"),
    ):
        assert main(["calibrate", *options]) == 1
        assert cause in capsys.readouterr().err


def played_to(rig, walk, frame_id, *arguments):
    """What a command prints when it listens to a driver that sends 20 s of the walk."""
    driver = rig.node.create_publisher(type(to_message(walk[0].points, 1)), "points", 1)
    options = ["--topic", driver.topic_name, "--seconds", "60", "--stamp-tolerance", "0"]
    child = rig.start([sys.executable, "-m", "radar_mesh_ros", *arguments, *options])
    rig.wait(driver.get_subscription_count)
    for frame in walk[:200]:
        driver.publish(to_message(frame.points, 1 + frame.stamp, frame_id))
        rig.pause(0.015)
    child.terminate()  # It then uses what it has.
    rig.wait(lambda: child.poll() is not None)
    return child.log.read_text()


def test_calibrate_listens_to_a_live_driver(rig, walk):
    log = played_to(rig, walk, "front", "calibrate")
    assert "--child-frame-id front" in log
    assert abs(float(log.split("mount_height:=")[1].split()[0]) - TRUE.height) < 0.3


def test_doctor_takes_a_drivers_mounting_from_tf(rig, walk):
    messages = pytest.importorskip("tf2_msgs.msg")
    from geometry_msgs.msg import TransformStamped
    from transforms import fill

    from radar_mesh_ros.ros.wire import LATCHED_QOS

    world, sensor = f"{rig.namespace[1:]}_odom", f"{rig.namespace[1:]}_radar"
    too_high = fill(TransformStamped(), world, sensor, Pose(Mount(2.4, TRUE.pitch)).matrix, 0)
    static = rig.node.create_publisher(messages.TFMessage, "/tf_static", LATCHED_QOS)
    static.publish(messages.TFMessage(transforms=[too_high]))
    log = played_to(rig, walk, sensor, "doctor", "--world-frame", world)
    assert "above the floor" in log
    assert "They suggest mount_height 1." in log
