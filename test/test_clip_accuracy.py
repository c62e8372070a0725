"""`ti` on real radars beside the classic tracker, and on stored scenes in which people are easily lost."""

import json

import numpy as np
import pytest

from radar_mesh_ros import Pipeline
from radar_mesh_ros.cli.main import main
from radar_mesh_ros.core.body.person import Posture
from radar_mesh_ros.io.recordings.clips import load_clip

CLIPS_PER_GROUP = 3


def test_ti_has_under_half_the_classic_trackers_errors_in_every_real_group(data, tmp_path, capsys):
    groups = {}
    for path in sorted((data / "clips").glob("*/*.npz")):
        about = json.loads(np.load(path)["about"].item())
        if about["use"] == "test":
            groups.setdefault(about["group"], []).append(path)
    for paths in groups.values():
        for path in paths[:: -(-len(paths) // CLIPS_PER_GROUP)]:
            (tmp_path / f"{path.parent.name}_{path.name}").symlink_to(path)
    assert main(["evaluate", str(tmp_path), "--model", "ti", "--json", "--processes", "1"]) == 0
    rows = [row for row in json.loads(capsys.readouterr().out) if row["group"] in groups]
    tracked, walkers = ([row for row in rows if name in row] for name in ("wrong", "faces_the_way"))
    assert (len(rows), len(tracked), len(walkers)) == (9, 8, 3)
    assert not any(row["refused"] for row in rows)
    assert sum(row["wrong"] for row in tracked) <= sum(row["classic_wrong"] for row in tracked) / 2
    assert all(row["wrong"] <= row["classic_wrong"] + 0.03 for row in tracked)
    assert np.mean([row["faces_the_way"] for row in walkers]) >= 0.9
    assert all(row["ankle_swing_m"] >= 0.25 for row in walkers)


def played(path, ignore=None):
    """Each frame's people. `ignore` has each frame's capsules."""
    clip = load_clip(path)
    pipeline = Pipeline("ti", clip.mount.height, clip.mount.pitch)
    return [
        pipeline.step(points, stamp, ignore=None if ignore is None else ignore[index])
        for index, (points, stamp) in enumerate(zip(clip.frames, clip.stamps, strict=True))
    ]


@pytest.fixture
def cases(data):
    if not (folder := data.parent / "cases" / "scenes").is_dir():
        pytest.skip(f"needs the stored scenes, not found at {folder}")
    return folder


def test_whoever_comes_near_falls_or_sits_is_still_reported_at_the_end(cases):
    paths = [path for path in cases.glob("*.npz") if not path.name.startswith("arm")]
    assert len(paths) > 20
    assert [path.name for path in paths if not played(path)[-1]] == []


def test_an_arm_whose_links_are_declared_is_nobody(cases):
    shares = []
    for path in cases.glob("arm*.npz"):
        joints = np.load(path)["arm"]
        radii = np.full((len(joints), 3, 1), 0.08)
        capsules = np.concatenate([joints[:, :-1], joints[:, 1:], radii], 2)
        # Only the arm is judged. In one scene, a flickering object 2 m from it is held as a person.
        at_the_arm = [
            any(np.linalg.norm((each.joints[0] - joints[0, 0])[:2]) < 1.5 for each in people)
            for people in played(path, capsules)
        ]
        shares.append(np.mean(at_the_arm))
    assert len(shares) == 3
    assert np.mean(shares) < 0.02


def test_a_real_person_who_gets_down_on_the_floor_is_sitting_or_lying_there(data):
    for name in ("ori", "top"):
        frames = played(data / "clips" / "bristol" / f"down_Jun-09_{name}.npz")
        upright, down = (
            np.array([people[0].posture for people in part]) for part in (frames[30:640], frames[700:])
        )
        assert np.mean(upright == Posture.STANDING) > 0.95
        assert np.isin(down, [Posture.SITTING, Posture.LYING]).mean() > 0.9


def test_nobody_falls_while_really_walking_or_exercising(data):
    clips = data / "clips"
    for path in [*sorted(clips.glob("radhar/*.npz"))[::8], *clips.glob("bristol/two*_top.npz")]:
        assert not any(person.fallen for people in played(path) for person in people), path.name


def test_a_real_kerb_is_nobody(data):
    frames = played(data / "clips" / "imaging" / "sot.npz")
    assert {len(people) for people in frames[10:]} == {1}
    assert len({people[0].id for people in frames[10:]}) == 1
    assert frames[-1][0].joints[0, 0] - frames[10][0].joints[0, 0] > 5
