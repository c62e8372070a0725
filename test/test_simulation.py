from dataclasses import replace

import numpy as np
import pytest

torch = pytest.importorskip("torch")

from rooms import gesturing, record

from radar_mesh_ros.core.body.model import load_body
from radar_mesh_ros.core.body.rotations import to_matrix
from radar_mesh_ros.core.body.skeleton import JOINT, pose_body
from radar_mesh_ros.core.errors import RecordingError
from radar_mesh_ros.core.grid import Grid
from radar_mesh_ros.lab.scoring.evaluation import evaluate, through_pipeline
from radar_mesh_ros.lab.scoring.truth import Truth, mirrored, visible
from radar_mesh_ros.lab.simulation.bvh import load_bvh, parse_bvh
from radar_mesh_ros.lab.simulation.echoes import Room
from radar_mesh_ros.lab.simulation.imaging import ImagingRadar
from radar_mesh_ros.lab.simulation.library import HELD_OUT, Library
from radar_mesh_ros.lab.simulation.motion import mannequin
from radar_mesh_ros.lab.simulation.scattering import Echoes
from radar_mesh_ros.lab.simulation.scripted import keyframes, walk
from radar_mesh_ros.lab.simulation.settings import BENCHMARK, STRESS, TRAINING, draw
from radar_mesh_ros.lab.simulation.staging import Stage
from radar_mesh_ros.lab.simulation.suites import plan

ARM = """HIERARCHY
ROOT a
{
  OFFSET 0 0 0
  CHANNELS 6 Xposition Yposition Zposition Zrotation Yrotation Xrotation
  JOINT b
  {
    OFFSET 2 0 0
    CHANNELS 3 Zrotation Yrotation Xrotation
    JOINT c
    {
      OFFSET 0 1 0
      CHANNELS 3 Zrotation Yrotation Xrotation
      End Site
      {
        OFFSET 9 9 9
      }
    }
  }
  JOINT d
  {
    OFFSET 0 0 3
    CHANNELS 3 Zrotation Yrotation Xrotation
  }
}
MOTION
Frames: 1
Frame Time: 0.5
10 20 30 90 0 0 90 0 90 0 0 0 0 0 0
"""


def world_joints(motion):
    rest = np.broadcast_to(mannequin().rest, motion.rel_rotmats.shape[:-1])
    return pose_body(motion.rel_rotmats, rest)[1] + motion.pelvis[:, None]


@pytest.mark.parametrize("text", [ARM, ARM.replace("\n", "\r\n").replace("  ", "\t")])
def test_bvh_kinematics(text):
    joints, frame_time = parse_bvh(text)
    assert frame_time == 0.5
    np.testing.assert_allclose(
        [joints[name][1][0] for name in "bcd"], [(10, 22, 30), (10, 22, 31), (10, 20, 33)], atol=1e-5
    )


def test_an_unknown_skeleton_is_explained(tmp_path):
    (tmp_path / "arm.bvh").write_text(ARM)
    with pytest.raises(RecordingError, match="joint names"):
        load_bvh(tmp_path / "arm.bvh")


@pytest.mark.parametrize(
    "clip", ["cmu_007/07_01.bvh", "cmu_011/11_01.bvh", "accad_female1/Female1_A05_PickUpBox.bvh"]
)
def test_retargeted_limbs_point_where_the_captured_ones_do(mocap, clip):
    source, ours = parse_bvh((mocap / clip).read_text())[0], world_joints(load_bvh(mocap / clip))
    bones = {
        ("left_knee", "left_ankle"): ("LeftLeg LeftFoot", "lShin lFoot"),
        ("right_elbow", "right_wrist"): ("RightForeArm RightHand", "rForeArm rHand"),
    }
    for (start, end), names in bones.items():
        first, second = names["hip" in source].split()
        theirs, mine = (
            (source[second][1] - source[first][1])[1:, [2, 0, 1]],
            ours[:, JOINT[end]] - ours[:, JOINT[start]],
        )
        cosines = (theirs * mine).sum(1) / np.linalg.norm(theirs, axis=1) / np.linalg.norm(mine, axis=1)
        assert cosines.min() > 0.999
    assert abs(np.median(ours[..., 2].min(1))) < 0.08


def test_training_never_draws_on_the_benchmarks_subjects(mocap):
    subjects = {
        split: {path.parent.name for path in Library(mocap, split).paths}
        for split in ("train", "validate", "test")
    }
    assert subjects["test"] == {"cmu_006", "cmu_013", "cmu_035"}
    assert subjects["validate"] == set(HELD_OUT["validate"])
    assert len(subjects["train"] - subjects["test"] - subjects["validate"]) == len(subjects["train"]) == 13


FINGERPRINTS = {
    "tensor test single-0-000000": (50, 1.5114, 79465, 3.80675, 0.50371, -0.65063, 0.19336, 5668.55),
    "tensor test empty-0-000003": (241, 1.6604, 128333, 2.4346, 0.17953, -0.69393, 0.06725, 0),
    "tensor validate pair-0-000001": (241, 1.70741, 1199890, 3.66691, -0.02836, -0.7411, 0.17131, 66026.4),
    "tensor stress varied-0-000000": (108, 1.27849, 233747, 3.99982, 0.43828, -0.37617, 0.16271, 12701.9),
    "tensor stress harsh-0-000000": (50, 1.5114, 23197, 3.84035, 0.48526, -0.73902, 0.46467, 5668.55),
    "points test single-0-000000": (50, 1.5114, 2154, 3.62554, 0.58624, -0.78053, 0.12129, 5668.55),
    "points test empty-0-000003": (241, 1.6604, 363, 2.89005, 0.23757, -0.06305, 0.20411, 0),
    "points validate pair-0-000001": (241, 1.70741, 7309, 3.74992, -0.21324, -0.73559, 0.09254, 66026.4),
    "points stress varied-0-000000": (108, 1.27849, 5034, 3.83123, 1.169, -0.43622, 0.11494, 12701.9),
}
"""Release 0.2.0's frames, mount height, points, their mean x, y, z and intensity, and sum of joints."""


@pytest.mark.parametrize("which", FINGERPRINTS)
def test_the_benchmark_is_frozen(mocap, which):
    """If this fails, the published simulated figures no longer describe the benchmark.

    The last bits depend on the CPU and its libraries, so the scenes cannot be hashed.
    """
    radar, split, name = which.split()
    scenes = dict(plan(Stage(radar, load_body()), mocap, split, 0, seed=7))
    assert len(scenes) == {"validate": 108, "test": 174, "stress": 335}[split]
    scene = scenes[name]()
    means, joints = scene.points[:, :4].mean(0, dtype=float), np.abs(scene.labels.joints).sum(dtype=float)
    found = (len(scene), scene.mount.height, len(scene.points), *means, joints)
    assert found == pytest.approx(FINGERPRINTS[which], rel=5e-4, abs=5e-4)


def test_a_point_reflector_is_imaged_where_it_is_and_as_wide_as_the_beam():
    rng = np.random.default_rng(0)
    settings = replace(
        draw(BENCHMARK, rng), height=1.5, beam_width=0.12, range_width=0.2, noise=1e-4, sidelobes=0
    )
    room = Room(settings, np.arange(2.0), rng, "cpu")
    echo = Echoes(torch.tensor([[[4.0, 0, 0]], [[3.0, -1.5, -0.6]]]), torch.ones(2, 1), torch.zeros(2, 1))
    ahead, aside = ImagingRadar(room, Grid()).render([echo])
    np.testing.assert_allclose(np.average(aside[:, :3], 0, aside[:, 3]), (3.0, -1.5, -0.6), atol=0.03)
    half = ahead[ahead[:, 3] > ahead[:, 3].max() / 2]
    assert np.ptp(half[:, 1]) + 0.05 == pytest.approx(4 * 0.12, abs=0.1)
    assert np.ptp(half[:, 0]) + 0.05 == pytest.approx(0.2, abs=0.06)
    assert ahead[:, 3].min() > settings.threshold * ahead[:, 3].max() * 0.99


def test_a_motionless_person_fades():
    motion = walk(1.5).then(keyframes([(0, {}), (3, {})])).placed(0, np.array([4.0, 0]), np.pi)
    counts = np.diff(record([motion], 3.5, fade_floor=0).offsets)
    assert counts[:10].min() > 500
    assert counts[-10:].max() < counts[:10].mean() / 10


@pytest.mark.parametrize(("heading", "sign"), [(0, 1), (np.pi, -1)])
def test_sparse_points_lie_on_the_walker_and_recede_with_positive_velocity(heading, sign):
    scene = record(
        [walk(2).placed(0, np.array([3.0, 0.5]), heading)], 1.5, seed=1, radar="points", ghost_gain=0
    )
    pelvis = np.repeat(scene.labels.joints[0, :, 0], np.diff(scene.offsets), 0)
    assert np.abs(np.median(scene.points[:, :2] - pelvis[:, :2], 0)).max() < 0.2
    assert sign * np.median(scene.points[:, 4]) > 0.4


def test_four_people_are_told_apart():
    found, spots = [], [(2.2, -1.4), (2.4, 1.5), (3.6, -0.6), (4.0, 0.8)]
    for seed in range(6):
        scene = gesturing(spots, 4, seed=seed, fade_floor=0.5, falloff=0, clutter=1)
        (tally,) = evaluate(through_pipeline("vayyar"), [scene]).values()
        assert tally.id_switches <= 1
        assert tally.figures()["pelvis_error_mm"] < 150
        found.append(tally.figures()["detected"])
    assert np.median(found) > 0.9
    assert min(found) > 0.7


@pytest.mark.parametrize("flip", [False, True])
def test_labels_parameters_give_their_joints_on_a_pitched_sensor(flip):
    scene = gesturing([(3, 1)], 1, pitch=0.3, radar="points")
    scene = mirrored(scene) if flip else scene
    labels = scene.labels
    rest = load_body().template(labels.gender[0]).rest_joints(labels.betas[0])
    posed = pose_body(to_matrix(labels.rotvecs[0, 5]), rest)[1] + labels.joints[0, 5, 0]
    np.testing.assert_allclose(posed, labels.joints[0, 5], atol=5e-3)
    assert abs(Truth.of(scene).joints[0, 5, :, 2].min()) < 0.1
    assert np.sign(np.median(scene.points[:, 1])) == np.sign(labels.joints[0, 5, 0, 1]) == (-1 if flip else 1)


def test_hidden_point_removal_keeps_the_near_side_of_a_ball():
    directions = np.random.default_rng(0).normal(size=(3000, 3))
    ball = 0.3 * directions / np.linalg.norm(directions, axis=1, keepdims=True) + (3, 0, 0)
    seen = visible(ball, np.zeros(3))
    assert seen[:, 0].max() < 3.05
    assert (seen[:, 0] < 2.9).sum() == (ball[:, 0] < 2.9).sum()


def test_stress_scenes_are_the_test_scenes_before_radars_that_training_never_meets(mocap):
    stage = Stage("tensor", load_body())
    test, stress = (dict(plan(stage, mocap, split, 0, 0)) for split in ("test", "stress"))
    number = min(range(20), key=lambda index: Library(mocap, "test").paths[index].stat().st_size)
    original = test[f"single-0-{number:06}"]()
    np.testing.assert_array_equal(stress[f"usual-0-{number:06}"]().points, original.points)
    for kind in ("sharp", "soft", "harsh"):
        scene = stress[f"{kind}-0-{number:06}"]()
        np.testing.assert_array_equal(scene.labels.joints, original.labels.joints)
        assert len(scene.points) != len(original.points)
        outside = [
            name
            for name, (value, _) in STRESS[kind].items()
            if not TRAINING[name][0] <= value <= TRAINING[name][1]
        ]
        assert len(outside) >= 4
