"""The shipped models against the targets that the docs state, and against their own manifests."""

import numpy as np
import pytest

pytest.importorskip("torch")


from radar_mesh_ros.cli.main import main
from radar_mesh_ros.core.body.model import load_body
from radar_mesh_ros.lab.datasets.dataset import Dataset, Selection
from radar_mesh_ros.lab.scoring.evaluation import evaluate, report, scenes_of, through_pipeline
from radar_mesh_ros.lab.scoring.truth import shifted
from radar_mesh_ros.lab.simulation.staging import Stage
from radar_mesh_ros.lab.simulation.suites import plan
from radar_mesh_ros.perception.model import Model


def scored(model, scenes, split="test"):
    rows = {row["scenes"]: row for row in report(evaluate(through_pipeline(model), scenes), split)}
    for row in rows.values():
        (stated,) = (
            each
            for each in Model(model).manifest.accuracy
            if all(each[key] == row[key] for key in ("dataset", "split", "scenes"))
        )
        assert row["frames"] == stated["frames"]
        assert row.get("limb_error_mm", 0) == pytest.approx(stated.get("limb_error_mm", 0), rel=0.03)
        assert row.get("radius_coverage", 0) == pytest.approx(stated.get("radius_coverage", 0), abs=0.01)
    single = rows["single"]
    assert single["detected"] >= 0.98
    assert single["slowest_start_s"] <= 1
    return rows


@pytest.fixture(scope="module")
def mars_dataset(mars, tmp_path_factory):
    folder = tmp_path_factory.mktemp("prepared") / "mars"
    assert main(["prepare", str(mars), "-o", str(folder), "--copies", "1"]) == 0
    return Dataset(folder, Selection())


def test_mars_labels_are_moved_onto_the_points_and_copies_stand_elsewhere(mars_dataset):
    scenes = {entry.name: entry.load() for entry in mars_dataset.scenes("train")}
    assert {scene.tags["subject"] for scene in scenes.values()} == {"subject2", "subject3"}
    for moved in (False, True):
        group = [scene for name, scene in scenes.items() if ("moved" in name) == moved]
        offsets = np.concatenate(
            [
                scene.points[:, :3] - np.repeat(scene.labels.joints[0, :, 0], np.diff(scene.offsets), 0)
                for scene in group
            ]
        )
        assert abs(np.median(offsets[:, 1])) < 0.03
        assert abs(np.median(offsets[:, 0])) < 0.2
        assert (np.std([scene.labels.joints[0, :, 0, 1].mean() for scene in group]) > 0.4) == moved


@pytest.fixture(scope="module")
def known(mars_dataset):
    return scored("ti", scenes_of(mars_dataset, "test"))["single"]


@pytest.fixture(scope="module")
def stranger(mars_dataset):
    return scored("ti", scenes_of(mars_dataset, "test-unseen"), "test-unseen")["single"]


@pytest.fixture(scope="module")
def benchmark_rows(mocap):
    return scored("vayyar", (make() for _, make in plan(Stage("tensor", load_body()), mocap, "test", 0, 0)))


@pytest.fixture(scope="module")
def simulated(benchmark_rows):
    return benchmark_rows["single"]


def test_ti_on_real_radar(mars_dataset, known):
    assert known["limb_error_mm"] <= 60
    assert known["everyone_and_nobody_else"] >= 0.98
    assert known["radius_coverage"] >= 0.85
    elsewhere = (shifted(scene, 0, 0.5) for scene in scenes_of(mars_dataset, "test"))
    (tally,) = evaluate(through_pipeline("ti"), elsewhere).values()
    assert tally.figures()["limb_error_mm"] <= min(1.05 * known["limb_error_mm"], 60)


def test_ti_on_a_real_person_it_never_saw(stranger):
    assert stranger["limb_error_mm"] <= 0.6 * 154  # the MARS CNN's
    assert stranger["everyone_and_nobody_else"] >= 0.98
    assert 0.85 <= stranger["radius_coverage"] <= 0.95
    assert stranger["radius_rank_correlation"] >= 0.3


def test_vayyar_on_the_simulated_benchmark(benchmark_rows, simulated):
    assert simulated["joint_error_mm"] <= 75
    assert simulated["radius_coverage"] >= 0.85
    assert simulated["radius_rank_correlation"] > 0.4
    assert benchmark_rows["empty"]["frames_with_a_false_person"] < 0.01
    assert not benchmark_rows["empty"].get("refused_frames")
    assert benchmark_rows["pair"]["everyone_detected"] >= 0.95
    assert benchmark_rows["pair"]["id_switches_per_minute"] < 1


@pytest.mark.xfail(strict=True, raises=AssertionError, reason="not met: docs/models.md has the figure")
@pytest.mark.parametrize(
    ("scenes", "figure", "least", "most"),
    [
        ("stranger", "limb_error_mm", 0, 78),
        ("known", "radius_rank_correlation", 0.4, 1),
        ("known", "radius_coverage", 0.85, 0.95),
        ("simulated", "joint_error_mm", 0, 58),
        ("simulated", "wrist_error_mm", 0, 140),
        ("simulated", "radius_coverage", 0.85, 0.95),
    ],
)
def test_a_target_that_the_shipped_models_miss(request, scenes, figure, least, most):
    assert least <= request.getfixturevalue(scenes)[figure] <= most
