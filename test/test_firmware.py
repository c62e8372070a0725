"""The sparse radar's simulator, against geometry and against real frames."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from radar_mesh_ros.core.body.model import load_body
from radar_mesh_ros.core.pose import Mount
from radar_mesh_ros.io.recordings.mars import read_clip
from radar_mesh_ros.lab.simulation.actors import cast
from radar_mesh_ros.lab.simulation.firmware.chains import Echo, range_doppler
from radar_mesh_ros.lab.simulation.firmware.clutter import draw_detours, fixed_reflectors
from radar_mesh_ros.lab.simulation.firmware.geometry import Trajectory
from radar_mesh_ros.lab.simulation.firmware.recording import record
from radar_mesh_ros.lab.simulation.firmware.scenes import FRAMES, training_scene
from radar_mesh_ros.lab.simulation.firmware.settings import OUT_OF_BOX
from radar_mesh_ros.lab.simulation.library import Library
from radar_mesh_ros.lab.simulation.mountings import steer
from radar_mesh_ros.lab.simulation.performer import Performer

PEAKS = replace(OUT_OF_BOX, groups_range=True, groups_doppler=True)
STAMPS = np.arange(60) / 10


def detected(firmware, distance, velocity, sines, frames=40):
    """Of scatterers of amplitude 30 that share a range and a velocity."""
    ones = np.ones((frames, len(sines)), np.float32)
    echo = Echo(distance * ones, np.float32(sines) * ones[..., None], velocity * ones, 30 * ones, 0)
    return range_doppler(echo, firmware, np.random.default_rng(0))


@given(st.floats(0.5, 9), st.floats(0.5, 3), st.floats(-0.6, 0.6), st.floats(-0.6, 0.6))
def test_a_lone_reflector_is_one_point_where_it_is(distance, velocity, across, up):
    hits = detected(PEAKS, distance, velocity, [(across, up)], frames=2)
    assert set(hits.frames) == {0, 1}
    true = distance * np.array([np.sqrt(1 - across**2 - up**2), across, up])
    assert np.linalg.norm(hits.xyz - true, axis=1).max() < 0.51 * PEAKS.range_bin
    assert np.abs(hits.velocities - velocity).max() < 0.51 * PEAKS.doppler_bin


def test_too_fast_a_reflector_aliases():
    span = PEAKS.doppler_bins * PEAKS.doppler_bin
    assert detected(PEAKS, 3, 4.0, [(0, 0)]).velocities == pytest.approx(4 - span)


def test_clutter_removal_hides_what_is_still_but_not_what_creeps():
    assert not len(detected(PEAKS, 3, 0, [(0, 0)]))
    assert len(detected(PEAKS, 3, 0.03, [(0, 0)])) >= 40
    assert len(detected(replace(PEAKS, clutter_removal=False), 3, 0, [(0, 0)])) == 40


def test_two_reflectors_in_one_cell_give_one_point_between_them():
    hits = detected(PEAKS, 3, 1, [(0, -0.1), (0, 0.1)])
    assert len(set(hits.frames)) == len(hits) > 30
    assert np.median(np.abs(hits.xyz[:, 2])) < 0.05


def test_furniture_streams_past_a_moving_radar_at_its_own_speed():
    trajectory = Trajectory.of(STAMPS, Mount(1.0), steer(STAMPS, 0.8, 0.0))
    hits = fixed_reflectors(OUT_OF_BOX, trajectory, [], np.random.default_rng(1))
    expected = -0.8 * hits.xyz[:, 0] / np.linalg.norm(hits.xyz, axis=1)
    assert len(hits) > 50
    assert np.median(np.abs(hits.velocities - expected)) < 0.03


@given(st.integers(0, 10**6))
def test_no_ghost_is_nearer_than_its_original(seed):
    rng = np.random.default_rng(seed)
    people, antenna = rng.uniform([1, -2, 0.1], [6, 2, 1.8], (20, 3)), np.tile([0, 0, 1.2], (20, 1))
    for detour in draw_detours(np.vstack([people, antenna]), rng):
        ghosts = detour(people, antenna)
        assert (
            np.linalg.norm(ghosts - antenna, axis=1) > np.linalg.norm(people - antenna, axis=1) - 1e-4
        ).all()


@settings(max_examples=12)
@given(st.integers(0, 10**6))
def test_any_training_scene_is_whole_repeatable_and_has_its_points_on_its_people(seed):
    scene, again = (
        training_scene(load_body(), Library(None, "train"), np.random.default_rng(seed)) for _ in range(2)
    )
    assert np.array_equal(scene.points, again.points)
    assert len(scene) == FRAMES
    assert np.isfinite(scene.points).all()
    assert scene.offsets[-1] == len(scene.points) == len(scene.labels.owners)
    frames = np.repeat(np.arange(FRAMES), np.diff(scene.offsets))
    for person, joints in enumerate(scene.labels.joints):
        if (own := scene.labels.owners == person).sum() > 20:
            ranges = np.linalg.norm(scene.points[own, :3], axis=1)
            assert (
                np.median(np.abs(ranges[:, None] - np.linalg.norm(joints[frames[own]], axis=2)).min(1)) < 0.2
            )


def test_set_up_like_marss_radar_it_gives_frames_like_marss(mars_clip):
    def statistics(frames):
        points = np.concatenate(frames)
        points = points[(points[:, 0] > 0) & (np.abs(np.linalg.norm(points[:, :3], axis=1) - 2) < 0.8)]
        bins = np.rint(np.abs(points[:, 4]) / 0.356).astype(int)
        return len(points) / len(frames), np.bincount(bins, minlength=3)[:3] / len(points)

    firmware = replace(
        OUT_OF_BOX,
        doppler_bin=0.356,
        doppler_bins=16,
        doppler_sidelobes=0.35,
        most_points=64,
        gain=150,
        dynamic_range=0.02,
    )
    simulated = []
    for seed in range(6):
        rng = np.random.default_rng(seed)
        motion = Performer((2, 0), np.pi, rng).exercise(7, "arm_raises").motion.sampled(STAMPS)
        scene = record(
            load_body(), [cast(load_body(), motion, rng)], [], STAMPS, Mount(1.0), None, rng, firmware
        )
        simulated += [frame.points for frame in scene.frames()]
    (count, speeds), (real_count, real_speeds) = statistics(simulated), statistics(read_clip(mars_clip))
    assert count == pytest.approx(real_count, rel=0.35)
    assert speeds == pytest.approx(real_speeds, abs=0.12)
