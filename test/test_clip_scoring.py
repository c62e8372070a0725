"""`evaluate` on recordings without whole labels, and the classic tracker beside it."""

import json
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from radar_mesh_ros.cli.main import main
from radar_mesh_ros.core.body.skeleton import JOINT
from radar_mesh_ros.core.errors import UnsuitableInputError
from radar_mesh_ros.core.pose import Mount
from radar_mesh_ros.io.recordings.clips import CLIP_LIMBS, Clip
from radar_mesh_ros.io.recordings.scenes import Scene, save_scene
from radar_mesh_ros.lab.scoring.classic import ClassicTracker, cluster_centres
from radar_mesh_ros.lab.scoring.clips import score_clip
from radar_mesh_ros.lab.simulation.performer import Performer
from radar_mesh_ros.lab.simulation.scenario import Scenario
from radar_mesh_ros.lab.simulation.scenarios import scenario

MOUNT = Mount(1.5, 0.2, 0.3)
STAMPS = np.arange(55) / 10
PATH = np.column_stack([1.5 + 0.8 * STAMPS, np.full(55, 0.5)])
"""Walking straight away from the radar."""


def blob(xy, rng, velocity=0.8):
    xyz = MOUNT.to_sensor(rng.normal([*xy, 1], [0.08, 0.08, 0.3], (12, 3)))
    return np.column_stack([xyz, np.ones(12), np.full(12, velocity)]).astype(np.float32)


def walk(**labels):
    rng = np.random.default_rng(0)
    return Clip(STAMPS, [blob(xy, rng) for xy in PATH], MOUNT, {"walking": True}, **labels)


def someone(xy, facing=1, stride=0.0):
    joints = np.tile([*xy, 1.0], (22, 1))
    for side, sign in (("left", 1), ("right", -1)):
        joints[[JOINT[f"{side}_hip"], JOINT[f"{side}_shoulder"]], 1] += 0.2 * sign * facing
        joints[JOINT[f"{side}_ankle"], 0] += sign * stride / 2
    return SimpleNamespace(joints=MOUNT.to_sensor(joints), joint_radius=np.full(22, 0.05))


@settings(max_examples=20)
@given(st.integers(0, 2**32 - 1), st.integers(0, 4))
def test_dbscan_finds_each_dense_blob_and_no_stray_point(seed, count):
    rng = np.random.default_rng(seed)
    blobs = [
        rng.uniform(-0.1, 0.1, (rng.integers(6, 30), 2)) + np.array([2 * index, 0]) for index in range(count)
    ]
    strays = rng.uniform(2.9, 3.1, (5, 2))
    found = cluster_centres(rng.permutation(np.vstack([*blobs, strays])))
    expected = np.reshape([each.mean(0) for each in blobs], (-1, 2))
    np.testing.assert_allclose(found[np.argsort(found[:, 0])], expected, atol=1e-9)


def test_the_classic_tracker_follows_a_walker_past_a_wall_and_drops_them_when_they_vanish():
    rng, tracker = np.random.default_rng(0), ClassicTracker(MOUNT)
    places = [
        tracker.step(np.vstack([blob((3, -2), rng, 0), *([blob(xy, rng)] if stamp < 3.5 else [])]), stamp)
        for xy, stamp in zip(PATH, STAMPS, strict=True)
    ]
    counts = [len(each) for each in places]
    assert (set(counts[:6]), set(counts[7:44]), set(counts[-6:])) == ({0}, {1}, {0})
    assert np.abs(np.vstack(places[15:35]) - PATH[15:35]).max() < 0.15


def test_a_frame_is_right_only_with_exactly_one_person_near_the_path():
    reports = [[someone(xy, -1 if index >= 45 else 1, 0.3 * (-1) ** index)] for index, xy in enumerate(PATH)]
    reports[0] = reports[20] = []
    reports[21] = [someone(PATH[21] + [0, 0.8])]
    reports[22] = [someone((1, -2)), *reports[22]]
    reports[23] = UnsuitableInputError("The radar is covered.")
    tally = score_clip(lambda _: reports, walk(path=PATH, scored=STAMPS < 5), MOUNT)
    assert tally.refusal == "The radar is covered."
    assert tally.figures() == pytest.approx(
        {
            "frames": 35,
            "wrong": 4 / 35,
            "classic_wrong": 0,
            "missed": 3 / 35,
            "refused": 1 / 35,
            "people": 34 / 35,
            "classic_people": 1,
            "faces_the_way": 27 / 32,
            "ankle_swing_m": 0.3,
        },
        abs=1e-3,
    )


def test_a_blind_radar_is_not_right_about_an_empty_room():
    empty = replace(walk(), frames=[np.zeros((0, 5), np.float32)] * 55)
    reports = [[]] * 45 + [UnsuitableInputError("The radar is covered.")] * 10
    figures = score_clip(lambda _: reports, empty, MOUNT, people=0).figures()
    assert (figures["wrong"], figures["classic_wrong"]) == (0.25, 0)


def test_limbs_are_compared_whatever_their_offset():
    people = [[someone(xy)] for xy in PATH]
    limbs = MOUNT.to_floor(np.array([person.joints[CLIP_LIMBS] for (person,) in people])) + PATH[:, None, :1]
    limbs[:, 0, 2] += 0.1
    figures = score_clip(lambda _: people, walk(limbs=limbs), MOUNT).figures()
    assert figures["centred_limb_error_mm"] == pytest.approx((90 + 9 * 10) / 10)
    assert figures["centred_radius_coverage"] == 0.9
    assert (figures["mean_pose_error_mm"], "wrong" in figures) == (0, False)


@pytest.fixture(scope="module")
def walker():
    person = Performer((4.5, 1), np.pi, np.random.default_rng(0)).walk((2, 0.5), (4, -1), (2, -0.5), speed=1)
    scene = Scenario([person], seconds=7).record("points", Mount(1.2), seed=0).scene
    # Without the ghosts, which the classic tracker takes for people.
    frames = [
        frame.points[np.linalg.norm(frame.points[:, :2] - pelvis[:2], axis=1) < 0.6]
        for frame, pelvis in zip(scene.frames(), scene.labels.joints[0, :, 0], strict=True)
    ]
    return Scene.of(scene.stamps, frames, scene.mount, replace(scene.labels, owners=None), scene.tags)


def evaluated(capsys, *words):
    assert main(["evaluate", *map(str, words), "--model", "ti", "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def test_a_folder_of_clips_is_scored_by_group_and_only_in_its_split(walker, tmp_path, capsys):
    arrays = {"points": walker.points, "counts": np.diff(walker.offsets), "stamps": walker.stamps}
    path = walker.mount.to_floor(walker.labels.joints[0, :, 0])[:, :2]
    for group, use, shift in (("true", "test", 0), ("false", "test", 9), ("learnt", "train", 0)):
        about = json.dumps({"group": group, "use": use, "mount_height": 1.2})
        np.savez(tmp_path / f"{group}.npz", **arrays, path=path + shift, about=about)
    false, true = evaluated(capsys, tmp_path)
    assert (false["group"], false["wrong"], false["classic_wrong"]) == ("false", 1, 1)
    assert true["group"] == "true"
    assert max(true["wrong"], true["classic_wrong"]) < 0.8
    assert main(["evaluate", str(tmp_path), "--model", "ti", "--split", "tset"]) == 1
    assert "no clips whose use is tset" in capsys.readouterr().err


def test_a_users_recording_is_judged_only_once_they_say_who_was_there(walker, tmp_path, capsys):
    save_scene(walker, tmp_path / "walk.npz")
    (untold,), (one,), (nobody,) = (
        evaluated(capsys, tmp_path / "walk.npz", *words) for words in ([], ["--people", 1], ["--people", 0])
    )
    assert "wrong" not in untold
    assert one["classic_wrong"] < 0.3 < nobody["classic_wrong"]
    assert one["wrong"] < 0.3 < nobody["wrong"]
    assert one["faces_the_way"] > 0.5


def test_a_moving_radars_recording_is_refused(tmp_path, capsys):
    save_scene(scenario("drive", 0).record("points", Mount(0.5), seed=0).scene, tmp_path / "drive.npz")
    assert main(["evaluate", str(tmp_path / "drive.npz"), "--model", "ti"]) == 1
    assert "stands still" in capsys.readouterr().err
