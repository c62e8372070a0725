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


def test_ti_on_real_radar(mars_dataset):
    figures = scored("ti", scenes_of(mars_dataset, "test"))["single"]
    assert figures["limb_error_mm"] <= 50
    assert figures["everyone_and_nobody_else"] >= 0.98
    assert figures["radius_coverage"] >= 0.85
    assert figures["radius_rank_correlation"] > 0.4
    elsewhere = (shifted(scene, 0, 0.5) for scene in scenes_of(mars_dataset, "test"))
    (tally,) = evaluate(through_pipeline("ti"), elsewhere).values()
    assert tally.figures()["limb_error_mm"] <= min(1.05 * figures["limb_error_mm"], 50)


def test_ti_on_a_real_person_it_never_saw(mars_dataset):
    figures = scored("ti", scenes_of(mars_dataset, "test-unseen"), "test-unseen")["single"]
    assert figures["limb_error_mm"] <= 0.6 * 154  # the MARS CNN's
    assert figures["everyone_and_nobody_else"] >= 0.98
    assert 0.85 <= figures["radius_coverage"] <= 0.95
    assert figures["radius_rank_correlation"] > 0.1


def test_vayyar_on_the_simulated_benchmark(mocap):
    rows = scored("vayyar", (make() for _, make in plan(Stage("tensor", load_body()), mocap, "test", 0, 0)))
    assert rows["single"]["joint_error_mm"] <= 75
    assert rows["single"]["radius_coverage"] >= 0.85
    assert rows["single"]["radius_rank_correlation"] > 0.4
    assert rows["empty"]["frames_with_a_false_person"] < 0.01
    assert rows["pair"]["everyone_detected"] >= 0.95
    assert rows["pair"]["id_switches_per_minute"] < 1
