"""What release 0.1.0 wrote, taken from its commit or written by its code."""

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


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    archive = subprocess.run(
        ["git", "archive", FORMAT_1, "radar_mesh_ros"], cwd=Path(__file__).parents[1], capture_output=True
    )
    if archive.returncode:
        pytest.skip("needs the git history")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as file:
        file.extractall(folder, filter="data")
    return folder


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
