"""Scripted and captured motion, machines and mountings. None of it needs torch."""

import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from radar_mesh_ros.core.body.person import Posture
from radar_mesh_ros.core.body.skeleton import JOINT, pose_body
from radar_mesh_ros.core.errors import SettingError
from radar_mesh_ros.lab.simulation.library import KINDS, Library
from radar_mesh_ros.lab.simulation.machines import MACHINES
from radar_mesh_ros.lab.simulation.motion import RATE, mannequin
from radar_mesh_ros.lab.simulation.mountings import drive, random_mount, steer
from radar_mesh_ros.lab.simulation.moves import EXERCISES, FALLS, LYING
from radar_mesh_ros.lab.simulation.performer import Performer

ANKLES = [JOINT["left_ankle"], JOINT["right_ankle"]]


def joints_of(motion):
    rest = np.broadcast_to(mannequin().rest, motion.rel_rotmats.shape[:-1])
    return pose_body(motion.rel_rotmats, rest)[1] + motion.pelvis[:, None]


def someone(seed=0, gait=None):
    return Performer((0, 0), 0, np.random.default_rng(seed), gait)


@pytest.fixture(scope="module")
def walkers(mocap, tmp_path_factory):
    folder = tmp_path_factory.mktemp("walkers")
    (folder / "cmu_007").symlink_to(mocap / "cmu_007")
    return folder


def test_sparse_radars_are_simulated_without_torch():
    code = (
        "import sys; from radar_mesh_ros.core.pose import Mount;"
        "from radar_mesh_ros.lab.simulation import library, scenarios;"
        "scenarios.scenario('cobot').record('points', Mount(1)); sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize("backwards", [False, True])
def test_a_captured_stride_follows_a_route_with_planted_feet(walkers, backwards):
    gait = Library(walkers, "train").gait(np.random.default_rng(0))
    motion = someone(gait=gait).walk((3, 0), (3, 3), speed=1, backwards=backwards).motion
    joints = joints_of(motion)
    np.testing.assert_allclose(motion.pelvis[-1, :2], (3, 3), atol=0.03)
    assert np.sin(motion.heading(-30)) * (-1 if backwards else 1) > 0.95
    last_leg = joints[-75:-20]
    assert np.ptp(np.diff(last_leg[:, ANKLES, 1])) > 0.8  # each foot gets well ahead of the other
    slower_foot = np.linalg.norm(np.diff(last_leg[:, ANKLES, :2], axis=0), axis=2).min(1) * RATE
    assert np.median(slower_foot) < 0.3


@pytest.mark.parametrize("way", FALLS)
def test_a_fall_is_quick_and_ends_on_the_floor(way):
    person = someone().walk((2, 0), stop=False).fall(way).stay(1)
    head = joints_of(person.motion)[:, JOINT["head"], 2]
    (impact,) = person.falls
    assert head[round((impact - 1.4) * RATE)] > 1.4
    assert head[round((impact + 0.2) * RATE) :].max() < 0.5
    assert list(person.postures(np.array([0, impact - 0.3, impact + 5]))) == [1, 0, Posture.LYING]


@pytest.mark.parametrize("way", LYING)
@pytest.mark.parametrize("bed", [0, 0.5])
def test_lying_down_is_slow_and_getting_up_undoes_it(way, bed):
    person = someone().lie_down(way, bed).stay(1)
    down = round(person.seconds * RATE)
    joints = joints_of(person.get_up().stay(0.5).motion)
    assert bed - 0.05 < joints[down, :, 2].min() < joints[down, 0, 2] < bed + 0.4
    assert np.diff(joints[:, JOINT["head"], 2]).min() * RATE > -1.3
    assert joints[-1, JOINT["head"], 2] > 1.4
    assert not person.falls


@pytest.mark.parametrize("name", EXERCISES)
def test_an_exercise_moves_the_limbs_and_stays_in_place(name):
    joints = joints_of(someone().exercise(5, name).motion)
    assert np.ptp(joints, axis=0).max() > 0.25
    assert np.abs(joints[:, 0, :2]).max() < 0.8


@given(st.sampled_from(list(KINDS)), st.floats(0.1, 6), st.integers(0, 2**32))
def test_every_variation_is_a_whole_unbroken_motion_above_the_floor(kind, seconds, seed):
    motion = Library(None, "train").variation(seconds, np.random.default_rng(seed), kind)
    assert len(motion) == round(seconds * RATE) + 1
    products = motion.rel_rotmats @ motion.rel_rotmats.swapaxes(-1, -2)
    assert np.abs(products - np.eye(3)).max() < 1e-3
    assert np.abs(np.diff(motion.pelvis, axis=0)).max() * RATE < 7
    assert motion.pelvis[:, 2].min() > 0


def test_preloading_changes_no_motion(walkers):
    lazy, preloaded = Library(walkers, "train"), Library(walkers, "train")
    preloaded.preload()
    for kind in KINDS:
        ours, theirs = (each.variation(3, np.random.default_rng(1), kind) for each in (lazy, preloaded))
        np.testing.assert_array_equal(ours.rel_rotmats, theirs.rel_rotmats)


def test_quick_resampling_agrees_with_exact_interpolation():
    motion, times = someone().walk((2, 1)).fall().motion, np.arange(0, 5, 0.047)
    assert np.abs(joints_of(motion.sampled(times)) - joints_of(motion.at(times))).max() < 2e-3


def test_unknown_names_list_the_known_ones():
    with pytest.raises(SettingError, match="sideways"):
        someone().fall("up")
    with pytest.raises(SettingError, match="walking"):
        Library(None, "train").variation(3, np.random.default_rng(0), "flying")
    with pytest.raises(SettingError, match="positive"):
        someone().walk((1, 0), speed=0)


@pytest.mark.parametrize("name", MACHINES)
def test_a_machines_velocities_are_its_positions_change_and_its_capsules_enclose_it(name):
    stamps = np.sort(np.r_[np.arange(0, 6, 0.2), np.arange(0, 6, 0.2) + 0.001])
    machine = MACHINES[name](stamps, (3, 1), np.random.default_rng(2))
    change = (machine.positions[1::2] - machine.positions[::2]) / 0.001
    np.testing.assert_allclose(change, machine.velocities[::2], atol=5e-3)
    assert (np.abs(change).max() > 0.05) == (name != "furniture")
    capsules = machine.capsules[:, :, None]
    on_axes = np.linspace(capsules[..., :3], capsules[..., 3:6], 100)
    gaps = np.linalg.norm(on_axes - machine.positions[:, None], axis=-1).min(0) - capsules[..., 6]
    assert gaps.min(1).max() < 0.02


def test_a_steady_turn_is_a_circle():
    placements = steer(np.linspace(0, 10, 101), 0.5, 0.4)
    np.testing.assert_allclose(np.hypot(placements[:, 0], placements[:, 1] - 1.25), 1.25, atol=1e-3)


def test_mountings_and_drives_span_the_supported_ranges():
    rng, stamps = np.random.default_rng(0), np.arange(100) / 10
    heights, pitches, rolls = np.array(
        [(m.height, m.pitch, m.roll) for m in map(random_mount, [rng] * 500)]
    ).T
    assert 0.2 <= heights.min() < 0.3 and 3.3 < heights.max() <= 3.5
    assert pitches.min() < -0.3 and pitches.max() == np.pi / 2
    assert np.histogram(rolls, 8, (-np.pi, np.pi))[0].all()
    rates = np.concatenate([np.diff(drive(stamps, rng), axis=0) * 10 for _ in range(100)])
    assert 1.3 < np.hypot(rates[:, 0], rates[:, 1]).max() <= 1.5
    assert 1.3 < np.abs(rates[:, 2]).max() <= 1.5
