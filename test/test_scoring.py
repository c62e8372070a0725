import json
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rooms import gesturing
from scipy.spatial.transform import Rotation

from radar_mesh_ros import Pipeline
from radar_mesh_ros.cli.main import main
from radar_mesh_ros.core.body.model import load_body
from radar_mesh_ros.core.body.rotations import to_matrix, yaw
from radar_mesh_ros.core.body.skeleton import UPRIGHT, pose_body
from radar_mesh_ros.core.pose import Mount
from radar_mesh_ros.io.recordings.scenes import save_scene
from radar_mesh_ros.lab.scoring.conditions import conditions
from radar_mesh_ros.lab.scoring.evaluation import evaluate, report, through_pipeline
from radar_mesh_ros.lab.scoring.metrics import Bodies, benchmark_errors
from radar_mesh_ros.lab.scoring.tally import Tally
from radar_mesh_ros.lab.scoring.truth import shifted
from radar_mesh_ros.lab.simulation.scenarios import scenario

TO_OURS = np.array([[0, 1, 0], [-1, 0, 0], [0, 0, 1.0]])


@pytest.mark.parametrize("licensed", [False, True])
def test_the_four_errors_are_those_of_smplx_layers_in_the_benchmarks_frame(licensed, other_body):
    torch, smplx = pytest.importorskip("torch"), pytest.importorskip("smplx")
    body, rng = load_body(str(other_body) if licensed else None), np.random.default_rng(0)
    layers = [smplx.SMPLXLayer(str(body.template(sex).path), use_pca=False) for sex in (0, 1)]
    sides = []
    for genders in ([0, 0, 1, 1], [0.2, 0.9, 0.4, 0.6]):
        rotations = Rotation.from_rotvec(rng.normal(0, 0.4, (4 * 22, 3)))
        rotmats, betas, trans = (
            rotations.as_matrix().reshape(4, 22, 3, 3),
            *np.split(rng.normal(size=(4, 13)), [10], 1),
        )
        posed = [
            layers[gender > 0.5](
                **{
                    name: torch.tensor(value[index : index + 1], dtype=torch.float32)
                    for name, value in {
                        "betas": betas,
                        "global_orient": rotmats[:, :1],
                        "body_pose": rotmats[:, 1:],
                        "transl": trans,
                    }.items()
                }
            )
            for index, gender in enumerate(genders)
        ]
        vertices, joints = (
            torch.cat([getattr(each, name) for each in posed]).numpy() for name in ("vertices", "joints")
        )
        rotmats = np.concatenate([TO_OURS @ rotmats[:, :1], rotmats[:, 1:]], 1)
        sides.append(
            (
                Bodies(rotmats, betas, np.array(genders), joints[:, 0] @ TO_OURS.T),
                vertices,
                joints[:, :22],
                rotations,
                trans,
            )
        )
    (true, *theirs), (reported, *ours) = sides
    regressors = np.array([layers[sex].J_regressor[:22].numpy() for sex in (0, 0, 1, 1)])
    joint_gaps = regressors @ (ours[0] - theirs[0]) if licensed else ours[1] - theirs[1]
    expected = [
        1000 * np.linalg.norm(ours[0] - theirs[0], axis=2).mean(1),
        1000 * np.linalg.norm(joint_gaps, axis=2).mean(1),
        np.degrees((ours[2] * theirs[2].inv()).magnitude()).reshape(4, 22)[:, 1:].mean(1),
        1000 * np.linalg.norm(ours[3] - theirs[3], axis=1),
    ]
    np.testing.assert_allclose(benchmark_errors(true, reported, body).T, expected, atol=0.02)


@pytest.fixture(scope="module")
def exact(scene, frames):
    """Each frame's labels, as a reported person."""
    pipeline, labels = Pipeline("vayyar", scene.mount.height), scene.labels
    (person,) = [pipeline.step(frame.points, frame.stamp) for frame in frames[:4]][-1]
    return [
        replace(
            person,
            joints=joints,
            global_orient=rotvecs[0],
            body_pose=rotvecs[1:].ravel(),
            betas=labels.betas[0],
            gender=labels.gender[0],
            joint_radius=np.linspace(0.0, 0.105, 22) + 1e-3,
        )
        for joints, rotvecs in zip(labels.joints[0], labels.rotvecs[0], strict=True)
    ]


def figures_of(scene, reports, body=None, by=()):
    tally = Tally(body, by)
    tally.add(scene, reports)
    return tally.figures()


def test_scoring_counts_misses_strangers_and_switches(scene, exact):
    reports = [[replace(person, joints=person.joints + np.array([0.03, 0.04, 0]))] for person in exact]
    reports[:6] = [[]] * 6
    reports[50] = [replace(exact[50], joints=exact[50].joints + np.array([3, 4, 0]))]
    reports[100:] = [[replace(people[0], id=9)] for people in reports[100:]]
    figures = figures_of(scene, reports, load_body())
    assert [figures[f"{name}_mm"] for name in ("joint_error", "limb_error", "mve", "mje", "te")] == [50] * 5
    assert (figures["missed_frames"], figures["people_frames"], figures["mre_deg"]) == (7, len(scene), 0)
    assert figures["detected"] == pytest.approx(1 - 7 / len(scene), abs=1e-4)
    assert figures["frames_with_a_false_person"] == pytest.approx(1 / len(scene), abs=1e-4)
    assert figures["slowest_start_s"] == 0.5
    assert figures["id_switches_per_minute"] == pytest.approx(60 / scene.stamps[-1], abs=0.01)
    assert figures["radius_coverage"] == pytest.approx(12 / 22, abs=1e-4)
    early = np.linalg.norm(reports[6][0].joints[0] - scene.labels.joints[0, :6, 0], axis=1).sum()
    assert figures["te_all_mm"] == pytest.approx(
        1000 * (early + 5 + 0.05 * (len(scene) - 7)) / len(scene), abs=0.1
    )


def test_a_model_that_sees_nobody_does_not_score_well(scene):
    figures = figures_of(scene, [[]] * len(scene), load_body())
    assert (figures["missed_frames"], figures["people_never_detected"]) == (len(scene), 1)
    assert "mve_mm" not in figures
    assert figures["mve_all_mm"] > 400


@settings(max_examples=15)
@given(st.sets(st.integers(0, 150)), st.floats(-1, 2.5))
def test_every_labelled_frame_is_counted_once_in_every_breakdown(scene, exact, missed, shift):
    moved = shifted(scene, shift, 0)
    reports = [
        [] if index in missed else [replace(person, joints=joints)]
        for index, (person, joints) in enumerate(zip(exact, moved.labels.joints[0], strict=True))
    ]
    figures = figures_of(moved, reports, by=("range", "heading"))
    inside = np.flatnonzero(scene.labels.joints[0, :, 0, 0] + np.float32(shift) <= 6)
    assert (figures["people_frames"], figures["outside_frames"]) == (len(inside), len(scene) - len(inside))
    assert figures["missed_frames"] == len(missed.intersection(inside))
    for groups in figures["by"].values():
        for name in ("people_frames", "missed_frames"):
            assert sum(group[name] for group in groups.values()) == figures[name]


def test_headings_count_from_facing_the_radar(scene):
    rotmats = to_matrix(np.zeros((3, 22, 3), np.float32))
    rotmats[:, 0] = yaw(np.pi + np.arctan2(1, 2) + np.array([0.1, 1.6, -3])) @ UPRIGHT
    joints = pose_body(rotmats, np.tile(load_body().male.rest, (3, 1, 1)))[1] + (2, 1, 1)
    groups = conditions(scene, joints)
    assert groups["heading"] == ["0 to 45 deg", "45 to 135 deg", "135 deg or more"]
    assert (groups["range"][0], groups["height"][0], groups["rate"][0]) == (
        "2 to 3 m",
        "1.5 m or more",
        "12 to 20 Hz",
    )


def test_scoring_on_every_core_gives_the_same_figures():
    scenes = [gesturing([(2.5 + seed / 2, 0)], 1, seed=seed, fade_floor=1) for seed in range(3)]
    reporter = through_pipeline("vayyar")
    alone, together = (
        report(evaluate(reporter, scenes, by=["range"], processes=count), "test") for count in (1, 2)
    )
    assert alone == together
    assert alone[0]["frames"] == sum(map(len, scenes))


def test_refused_frames_count_as_missed_and_their_cause_is_told(scene, tmp_path, capsys):
    save_scene(scene, tmp_path / "test" / "0.npz")
    assert main(["evaluate", str(tmp_path), "--model", "ti", "--json"]) == 0
    printed = capsys.readouterr()
    (figures,) = json.loads(printed.out)
    assert figures["missed_frames"] >= figures["refused_frames"] > 0.9 * len(scene)
    assert "refused" in printed.err
    assert "vayyar" in printed.err


def test_a_rolled_radar_on_a_moving_base_is_scored_with_its_poses():
    pytest.importorskip("torch")
    scene = scenario("drive_by", 0).record("tensor", Mount(1.2, 0.1, 0.4), seed=0).scene
    assert np.ptp(scene.placements[:, :2], axis=0).max() > 1
    (figures,) = report(evaluate(through_pipeline("vayyar"), [scene]), "test")
    assert "refused_frames" not in figures
    assert figures["pelvis_error_mm"] < 200
    assert figures["velocity_error_m_s"] < 0.5


@pytest.mark.parametrize("turn", [0, 0.5, -3])
def test_the_heading_error_is_the_turn_about_the_vertical(scene, turn):
    floor = scene.mount.to_floor(scene.labels.joints[0])
    turned = scene.mount.to_sensor((floor - floor[:, :1]) @ yaw(turn).T + floor[:, :1])
    unknown = {"id": 1, "velocity": np.zeros(3), "joint_radius": np.ones(22)}
    tally = Tally()
    tally.add(scene, [[SimpleNamespace(joints=joints, **unknown)] for joints in turned])
    assert tally.figures()["heading_error_deg"] == pytest.approx(abs(np.degrees(turn)), abs=0.1)


@pytest.mark.parametrize("lit", [False, True])
def test_beyond_the_grid_someone_counts_while_a_sparse_radar_gives_points_on_them(lit):
    scene = shifted(gesturing([(3, 0)], 2, radar="points", fade_floor=1), 5, 0)
    if not lit:
        scene = replace(scene, points=scene.points - np.float32([0, 30, 0, 0, 0]))
    tally = Tally()
    tally.add(scene, [[]] * len(scene))
    assert (tally.figures()["outside_frames"] < len(scene) / 2) == lit
