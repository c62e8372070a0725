"""Scripted scenes before either radar, and the `simulate` command."""

import numpy as np
import pytest

from radar_mesh_ros.cli.main import main
from radar_mesh_ros.core.pose import Mount, Pose
from radar_mesh_ros.io.recordings.scenes import load_scene
from radar_mesh_ros.lab.datasets.dataset import Dataset, Selection
from radar_mesh_ros.lab.simulation.performer import Performer
from radar_mesh_ros.lab.simulation.scenario import Scenario
from radar_mesh_ros.lab.simulation.scenarios import SCENARIOS, scenario
from radar_mesh_ros.perception.ignoring import IgnoredRegions


@pytest.fixture(params=["points", "tensor"])
def radar(request):
    if request.param == "tensor":
        pytest.importorskip("torch")
    return request.param


def in_world(scene):
    """Each frame's pelvis, and its brightest point."""
    for frame in range(len(scene)):
        points, pose = scene.frame_points(frame), scene.pose(frame)
        brightest = points[points[:, 3].argmax(), :3] if len(points) else np.full(3, np.nan)
        yield pose.to_world(scene.labels.joints[0, frame, 0]), pose.to_world(brightest)


@pytest.mark.parametrize("name", SCENARIOS)
def test_every_scenario_has_points_and_a_truth_for_each_frame(name):
    take = scenario(name, 3).record("points", Mount(1.2))
    assert np.isfinite(take.scene.points).all() and len(take.scene.points) > len(take.scene)
    assert take.postures.shape == take.present.shape == take.scene.labels.joints.shape[:2]
    assert len(take.falls) == (name == "fall")


def test_radars_mounted_anyhow_or_driven_see_one_person_in_one_place(radar):
    person = Performer((4, 0), np.pi, np.random.default_rng(0)).walk((2.5, 0.5))
    views = [
        (Pose(Mount(1.0)), 0),
        (Pose(Mount(2.4, 0.5, np.pi / 2), 6.5, 1, 3.3), 0),
        (Pose(Mount(3.0, np.pi / 2, 1.0), 1.8, 0, 0), 0),
        (Pose(Mount(0.4, -0.2), -0.5, -1, 0.2), 0.4),
    ]
    paths = []
    for pose, speed in views:
        take = Scenario([person], speed=speed, turn_rate=speed / 2).record(radar, pose, clutter=0)
        pelvis, brightest = np.array(list(in_world(take.scene))).swapaxes(0, 1)
        assert np.nanmedian(np.linalg.norm((pelvis - brightest)[:, :2], axis=1)) < 0.45
        paths.append(pelvis)
    assert np.ptp(paths, axis=0).max() < 1e-3


def test_whoever_is_behind_the_door_gives_no_points(radar):
    take = scenario("door").record(radar, Mount(1.2), clutter=0, rate=8)
    counts, (present,) = np.diff(take.scene.offsets), take.present
    assert not present[0] and not present[-1]
    assert np.median(counts[~present]) < 0.1 * np.median(counts[present])


def test_an_arms_capsules_cover_most_of_its_echo(radar):
    take = Scenario([], [("arm", (2.5, 0.5))], 3).record(radar, Pose(Mount(1.5, 0.2), 0, 1, -0.3), clutter=0)
    frames = [take.scene.frame_points(frame) for frame in range(len(take.scene))]
    left = sum(
        (IgnoredRegions(take.ignore(frame)).without(points)[:, 3] ** 2).sum()
        for frame, points in enumerate(frames)
    )
    assert left < 0.3 * (take.scene.points[:, 3] ** 2).sum()


def test_simulate_writes_a_scenario_for_each_radar(tmp_path, capsys):
    poses = ["--pose", *["0", "0", "2.2", "0", "0.4", "0"], "--pose", *["6", "0", "1", "1.57", "0", "-3.1"]]
    command = ["simulate", "--scenario", "cobot", "--radar", "points", *poses, "-o", str(tmp_path)]
    assert main(command) == 0
    first, second = (load_scene(tmp_path / "cobot" / f"radar{number}.npz") for number in (1, 2))
    assert (first.mount, second.pose(0)) == (Mount(2.2, 0.4), Pose(Mount(1, 0, 1.57), 6, 0, -3.1))
    np.testing.assert_allclose(next(in_world(first))[0], next(in_world(second))[0], atol=1e-3)
    assert np.load(tmp_path / "cobot" / "capsules.npy").shape == (len(first), 4, 7)
    assert main(command) != 0
    assert "already exists" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "either a folder"),
        ("--scenario dance", "lie_down"),
        ("--scenario fall --seed -1", "0 or more"),
        ("--scenario fall --pose 0 0 1 0 45 0", "radians"),
        ("--scenario fall --pose nan 0 1 0 0 0", "not finite"),
        ("mocap --pose 0 0 1 0 0 0", "is for a --scenario"),
        ("mocap --radar points --endless", "--unstored"),
    ],
)
def test_simulate_explains_bad_options(tmp_path, capsys, options, message):
    assert main(["simulate", *options.split(), "-o", str(tmp_path / "out")]) != 0
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_a_recipe_gives_the_scenes_that_would_have_been_stored(mocap, tmp_path, radar, capsys):
    pytest.importorskip("torch")
    (few := tmp_path / "mocap").mkdir()
    (few / "cmu_011").symlink_to(mocap / "cmu_011")
    command = [
        "simulate",
        str(few),
        "--radar",
        radar,
        "--splits",
        "train",
        "--scenes",
        "2",
        "--device",
        "cpu",
    ]
    assert main([*command, "-o", str(tmp_path / "stored")]) == 0
    assert main([*command, "-o", str(tmp_path / "recipe"), "--unstored"]) == 0
    assert [path.name for path in (tmp_path / "recipe").rglob("*.*")] == ["recipe.json"]
    stored, drawn = (Dataset(tmp_path / name, Selection()).scenes("train") for name in ("stored", "recipe"))
    for ours, theirs in zip(drawn, stored, strict=True):
        scene, expected = ours.load(), theirs.load()
        assert (ours.name, ours.count()) == (theirs.name, theirs.count())
        np.testing.assert_allclose(scene.labels.joints, expected.labels.joints, atol=1e-4)
        assert len(scene.points) == pytest.approx(len(expected.points), rel=1e-3)
    assert main([*command, "-o", str(tmp_path / "stored"), "--unstored"]) != 0
    assert "would count twice" in capsys.readouterr().err
