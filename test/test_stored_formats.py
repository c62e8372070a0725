"""What releases 0.1.0 and 0.2.0 wrote, taken from their commits or written by their code."""

import io
import subprocess
import sys
import tarfile
from pathlib import Path

import numpy as np
import pytest

from radar_mesh_ros import Pipeline
from radar_mesh_ros.cli.main import main
from radar_mesh_ros.io.recordings.scenes import load_scene, save_scene
from radar_mesh_ros.perception.model import Model

FORMAT_1 = "f6a3c7d"
FORMAT_2 = "251c888"
WRITE_A_RUN = """
import shutil, torch
from pathlib import Path
from radar_mesh_ros.training.run import Plan, Run

for split in ("train", "validate"):
    Path("set", split).mkdir(parents=True)
    shutil.copy("radar_mesh_ros/data/demo.npz", Path("set", split))
plan = Plan("default", [str(Path("set").resolve())], "", {"localiser": 1, "segmenter": 1}, 4)
run = Run.start(Path("run"), plan)
run._tracks = lambda *_: exit()  # stopped before stage 2
run.train(torch.device("cpu"))
"""


WRITE_RUNS_OF_FORMAT_2 = """
import sys, torch
from dataclasses import replace
from pathlib import Path
from radar_mesh_ros.baselines.run import BaselineRun
from radar_mesh_ros.sources.scenes import load_scene, save_scene
from radar_mesh_ros.perception.model import Model
from radar_mesh_ros.training.plan import Plan
from radar_mesh_ros.training.run import Run
from radar_mesh_ros.training.team import Team
from radar_mesh_ros.training.trainer import Trainer

scene = load_scene(Path("radar_mesh_ros/data/demo.npz"))
labels = replace(scene.labels, joints=scene.labels.joints[:, :4], rotvecs=scene.labels.rotvecs[:, :4])
points = scene.points[: scene.offsets[4]]
scene = replace(scene, stamps=scene.stamps[:4], offsets=scene.offsets[:5], points=points, labels=labels)
for split in ("train", "validate"):
    save_scene(scene, Path("set", split, "0.npz"))
team, data = Team(torch.device("cpu")), [str(Path("set").resolve())]

plan = Plan("default", data, "", {"baseline": 1}, 1, baseline="rt-mesh", hre=False)
Trainer.validate = lambda *_: {"loss": 1.0}
run = BaselineRun.start(Path("rt-mesh"), plan, team)
run.train(team)
torch.save(torch.tensor(run.reporter(team.device)(scene)[-1][0].joints), "joints.pt")

Run.start(Path("paper"), Plan("paper", data, "", {}, 64), team)

Run.stage1 = lambda *_: Model("vayyar")  # which saves exporting it
save = Trainer._save
Trainer._save = lambda self, *rest: save(self, *rest) or (self.recipe.steps and sys.exit())  # as if killed
Run.start(Path("run"), Plan("default", data, "", {"recovery": 16}, 16, stage1="vayyar"), team).train(team)
"""


def checked_out(commit, folder):
    archive = subprocess.run(
        ["git", "archive", commit, "radar_mesh_ros"], cwd=Path(__file__).parents[1], capture_output=True
    )
    if archive.returncode:
        pytest.skip("needs the git history")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as file:
        file.extractall(folder, filter="data")
    return folder


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    return checked_out(FORMAT_1, tmp_path_factory.mktemp("released"))


@pytest.fixture(scope="module")
def second(tmp_path_factory):
    pytest.importorskip("torch")
    folder = checked_out(FORMAT_2, tmp_path_factory.mktemp("second"))
    subprocess.run([sys.executable, "-c", WRITE_RUNS_OF_FORMAT_2], cwd=folder, check=True)
    return folder


def test_a_run_of_format_2_goes_on_with_its_weights_and_moments(second, monkeypatch):
    from radar_mesh_ros.lab.training.trainer import load_checkpoint

    monkeypatch.setattr("radar_mesh_ros.lab.training.run.Run.stage1", lambda *_: Model("vayyar"))
    before = load_checkpoint(second / "run" / "recovery.pt")
    options = ["--stage1", "vayyar", "--steps", "recovery=16", "--batch", "16", "--device", "cpu"]
    assert main(["train", str(second / "set"), "-o", str(second / "run"), *options]) == 0
    after = load_checkpoint(second / "run" / "recovery.pt")
    assert [each["progress"]["step"] for each in (before, after)] == [8, 16]
    assert after["progress"]["curve"][0] == before["progress"]["curve"][0]
    assert after["optimisers"][1]["state"][0]["step"] == 16
    old, new = (each["network"]["gates_in.weight"] for each in (before, after))
    assert 0 < (new - old).norm() < 0.3 * old.norm()


def test_a_run_of_format_2_keeps_its_number_of_steps(second):
    from radar_mesh_ros.lab.training.run import Run

    recipe = Run.open(second / "paper").recipe("recovery")
    assert (recipe.steps, recipe.batch) == (25, 64)


def test_a_baseline_of_format_2_gives_what_it_gave(second):
    import torch

    from radar_mesh_ros.lab.methods.baselines.reporting import through_torch
    from radar_mesh_ros.lab.training.run import Run

    reporter = through_torch(Run.open(second / "rt-mesh"), torch.device("cpu"))
    (person,) = reporter(load_scene(second / "set" / "train" / "0.npz"))[-1]
    np.testing.assert_allclose(person.joints, torch.load(second / "joints.pt"), atol=1e-5)


def test_a_model_of_format_1_runs_and_can_be_fine_tuned(released, scene, frames):
    folder = released / "radar_mesh_ros" / "data" / "models" / "vayyar"
    pipeline = Pipeline(folder, scene.mount.height)
    (person,) = [pipeline.step(frame.points, frame.stamp) for frame in frames[:60]][-1]
    assert np.linalg.norm(person.joints - scene.labels.joints[0, 59], axis=1).mean() < 0.12
    pytest.importorskip("torch")
    from radar_mesh_ros.lab.methods.assembly import load_networks

    assert list(load_networks(Model(folder))) == ["localiser", "segmenter", "recovery"]


def test_a_scene_of_format_1_keeps_everything(released, tmp_path):
    old = released / "radar_mesh_ros" / "data" / "demo.npz"
    save_scene(load_scene(old), tmp_path / "new.npz")
    with np.load(old) as before, np.load(tmp_path / "new.npz") as after:
        assert '"format": 1' in before["about"].item()
        assert all(np.array_equal(before[name], after[name]) for name in before if name != "about")


def test_a_run_of_format_1_resumes_from_its_checkpoints(released, capsys):
    pytest.importorskip("torch")
    subprocess.run([sys.executable, "-c", WRITE_A_RUN], cwd=released, check=True)
    checkpoint = (released / "run" / "localiser.pt").read_bytes()
    options = ["--steps", "localiser=1", "segmenter=1", "--batch", "4", "--device", "cpu"]
    # It gets as far as stage 2, for which one step of stage 1 is too little.
    assert main(["train", str(released / "set"), "-o", str(released / "run"), *options]) == 1
    assert "Stage 1 finds nobody" in capsys.readouterr().err
    assert (released / "run" / "localiser.pt").read_bytes() == checkpoint
