import json
import os
import subprocess
import sys
import time
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

torch = pytest.importorskip("torch")

from rooms import gesturing

from radar_mesh_ros.cli.main import main
from radar_mesh_ros.core.body.model import load_body
from radar_mesh_ros.core.body.rotations import to_matrix
from radar_mesh_ros.core.body.skeleton import pose_body
from radar_mesh_ros.core.errors import RecordingError
from radar_mesh_ros.core.pose import Mount
from radar_mesh_ros.io.recordings.scenes import load_scene, save_scene
from radar_mesh_ros.lab.methods.default.augmentation import time_warped, varied
from radar_mesh_ros.lab.methods.default.stage1 import Ownership
from radar_mesh_ros.lab.methods.grid.tracks import Tracks, extract_tracks, load_tracks
from radar_mesh_ros.lab.methods.paper.method import PaperRecipe
from radar_mesh_ros.lab.parallel import parallel_map
from radar_mesh_ros.lab.scoring.truth import mirrored
from radar_mesh_ros.lab.training.curves import DivergedError
from radar_mesh_ros.lab.training.loading import blocks
from radar_mesh_ros.lab.training.losses import forward_kinematics
from radar_mesh_ros.lab.training.muon import Muon
from radar_mesh_ros.lab.training.plan import Plan
from radar_mesh_ros.lab.training.run import Run
from radar_mesh_ros.lab.training.stepping import Objective, Stepper
from radar_mesh_ros.lab.training.task import Corpus, Job, Sparse, on_device
from radar_mesh_ros.lab.training.team import Team
from radar_mesh_ros.lab.training.trainer import Trainer, load_checkpoint
from radar_mesh_ros.perception.design import Design
from radar_mesh_ros.perception.extractor import Extractor
from radar_mesh_ros.perception.model import Model

ALONE = Team(torch.device("cpu"))


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dataset")
    for number, spot in enumerate([(2.5, 0.5), (3.2, -0.8), (2.8, 0), (3.0, 0.3)]):
        scene = gesturing([spot], 2, seed=number, fade_floor=1)
        save_scene(scene, folder / ("validate" if number == 3 else "train") / f"{number}.npz")
    return folder


def tracks_of(scene, design, path):
    """Stage 2's data by way of the shipped stage 1."""
    np.savez(path, **extract_tracks(scene, Extractor(Model("vayyar")), design))
    return path


def test_a_neighbour_inside_the_roi_is_background():
    scene = gesturing([(3, -0.35), (3, 0.35)], 1, seed=4, fade_floor=1)
    design = Design("default", "tensor")
    labels = torch.stack(
        [
            sample["label"]
            for sample in Ownership(None, design, load_body()).samples(scene, np.random.default_rng(0))
        ]
    )
    for person, towards_neighbour in ((labels[:2], slice(14, 16)), (labels[2:4], slice(0, 2))):
        middle, side = person[..., 7:9], person[..., towards_neighbour]
        assert middle[middle >= 0].mean() > 0.8
        assert side[side >= 0].mean() < 0.2


def centroids(tracks):
    """Of each volume, sideways in the floor frame; and the joints."""
    batch = on_device(tracks.batch(np.arange(len(tracks))), "cpu")
    sideways = batch["volume"].sum((1, 2))
    middle = (sideways * (torch.arange(32) - 15.5)).sum(1) / sideways.sum(1)
    return batch["context"][:, 1] + 0.05 * middle, batch["joints"]


def test_mirrored_tracks_are_the_tracks_of_the_mirrored_labels_and_voxels(dataset, tmp_path):
    scene, design = load_scene(dataset / "train" / "0.npz"), Design("default", "tensor")

    flipped = load_tracks(tracks_of(scene, design, tmp_path / "a.npz"), np.random.default_rng(0)).mirrored()
    direct = load_tracks(tracks_of(mirrored(scene), design, tmp_path / "b.npz"), np.random.default_rng(0))
    for ours, theirs in zip(centroids(flipped), centroids(direct), strict=True):
        np.testing.assert_allclose(ours[-10:], theirs[-10:], atol=0.02)


def test_varied_volumes_stay_where_the_person_is(dataset, tmp_path):
    design = Design("default", "tensor")
    tracks = load_tracks(
        tracks_of(load_scene(dataset / "train" / "0.npz"), design, tmp_path / "a.npz"),
        np.random.default_rng(0),
    )
    changed = varied(tracks, design.grid, np.random.default_rng(1))
    before, after = (each.columns["context"] for each in (tracks, changed))
    assert np.abs(after - before)[:, :2].max() == pytest.approx(0.05, abs=1e-5)
    np.testing.assert_allclose(after[1:, 5:], np.diff(after[:, :2], axis=0), atol=1e-5)
    np.testing.assert_allclose(centroids(changed)[0], centroids(tracks)[0], atol=0.015)


@pytest.mark.parametrize("seed", range(10))
def test_at_a_wandering_pace_speeds_still_add_up_to_the_distance_and_tracks_stay_apart(seed):
    """Two people in turn walk away at 1 m/s, at 10 Hz: one a metre to the left, and one to the right."""
    x, y = np.tile(np.arange(100) / 10, 2), np.repeat([1, -1], 100)
    context, points = np.zeros((200, 7), np.float32), np.ones((200, 1, 8), np.float32)
    context[:, 0], context[:, 1], context[:, 4], context[:, 5] = x, y, 0.1 * (x > 0), 0.1 * (x > 0)
    columns = {"context": context, "points": points, "velocity": np.tile(np.float32([1, 0, 0]), (200, 1))}
    played = time_warped(Tracks(columns), np.random.default_rng(seed)).columns

    x, y, _, _, elapsed, shift, sideways = played["context"].T
    speed = played["velocity"][:, 0]
    assert speed.min() < 0.8 < 1.25 < speed.max()
    np.testing.assert_array_equal(played["points"][:, 0, 5], speed)
    assert np.flatnonzero(elapsed == 0).tolist() == [0, np.argmin(y)]
    assert not sideways.any()
    for person in (y > 0, y < 0):
        walked = x[person] - x[person][0]
        np.testing.assert_allclose(shift[person].cumsum(), walked, atol=1e-4)
        np.testing.assert_allclose((speed * elapsed)[person].cumsum(), walked, atol=0.101)


def test_a_killed_run_resumes_to_the_same_weights_with_or_without_workers(dataset, tmp_path):
    def command(name):
        options = [
            "--stage1",
            "vayyar",
            "--steps",
            "recovery=80",
            "--batch",
            "32",
            "--device",
            "cpu",
            "--threads",
            "1",
        ]
        return [
            sys.executable,
            "-m",
            "radar_mesh_ros",
            "train",
            str(dataset),
            "-o",
            str(tmp_path / name),
            *options,
        ]

    with subprocess.Popen([*command("whole"), "--workers", "1"]) as whole:
        with subprocess.Popen(command("killed")) as killed:
            while killed.poll() is None and not (tmp_path / "killed" / "recovery.pt").exists():
                time.sleep(0.02)
            killed.kill()
        assert 0 < load_checkpoint(tmp_path / "killed" / "recovery.pt")["progress"]["step"] < 80
        subprocess.run(command("killed"), check=True)
    assert whole.returncode == 0
    resumed, unbroken = (load_checkpoint(tmp_path / name / "recovery.pt") for name in ("killed", "whole"))
    assert resumed["progress"] == unbroken["progress"]
    assert all(torch.equal(value, unbroken["network"][name]) for name, value in resumed["network"].items())


def _fit_in_a_team(rank, folder):
    torch.distributed.init_process_group("gloo", f"file://{folder}/meeting", rank=rank, world_size=2)
    network = torch.nn.Linear(1, 1, bias=False)
    torch.nn.init.zeros_(network.weight)
    task = SimpleNamespace(
        batches=lambda corpus, size, rng: [{"target": torch.full((size,), [-1.0, 3.0][rank])}] * (5 + rank),
        losses=lambda batch: {"error": (network.weight - batch["target"]).square().mean()},
    )
    team = Team(torch.device("cpu"), rank, 2)
    Trainer(
        network, lambda: Job(task, None, None), PaperRecipe(400, 4, 0.05), folder / "network.pt", team
    ).fit()
    torch.distributed.destroy_process_group()


def test_a_team_learns_from_everyones_batches(tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    torch.multiprocessing.spawn(_fit_in_a_team, (tmp_path,), 2)
    assert load_checkpoint(tmp_path / "network.pt")["network"]["weight"].item() == pytest.approx(1, abs=0.02)


def test_a_mirrored_scene_is_the_mirror_image_in_the_world(scene):
    placements = np.random.default_rng(0).normal(size=(len(scene), 3)).astype(np.float32)
    moving = replace(scene, mount=Mount(1.2, 0.3, 0.7), placements=placements)
    before, after = (
        each.pose(5).to_world(each.frame_points(5)[:, :3]) for each in (moving, mirrored(moving))
    )
    np.testing.assert_allclose(after, before * [1, -1, 1], atol=1e-5)


@pytest.mark.parametrize("seed", range(3))
def test_the_losses_pose_a_body_as_the_product_does(seed):
    rng = np.random.default_rng(seed)
    rel_rotmats = to_matrix(rng.normal(size=(2, 5, 22, 3)).astype(np.float32))
    rest = load_body().male.rest_joints(rng.normal(size=(2, 5, 10)).astype(np.float32))
    posed = forward_kinematics(torch.tensor(rel_rotmats), torch.tensor(rest))
    for ours, products in zip(posed, pose_body(rel_rotmats, rest), strict=True):
        np.testing.assert_allclose(ours, products, atol=1e-5)


def test_muon_steps_each_matrix_along_its_own_gradients_singular_vectors():
    torch.manual_seed(0)
    weights = [torch.nn.Parameter(torch.zeros(shape)) for shape in [(48, 16), (48, 16), (16, 8, 3, 3)]]
    for scale, weight in enumerate(weights):
        weight.grad = 100**scale * torch.randn_like(weight)
    Muon(weights, 1.0).step()
    for weight in weights:
        left, _, right = torch.linalg.svd(weight.grad.flatten(1), full_matrices=False)
        assert torch.cosine_similarity(-weight.flatten(), (left @ right).flatten(), 0) > 0.97
        assert weight.square().mean().sqrt().item() == pytest.approx(0.2, rel=0.25)


class HostTraffic(torch.overrides.TorchFunctionMode):
    """Notes the calls that, on a GPU, would wait for it or copy to it, and so break a CUDA graph."""

    NAMES = frozenset(
        {"item", "tolist", "numpy", "__bool__", "__int__", "__float__", "__index__", "nonzero", "unique"}
        | {"masked_select", "tensor", "as_tensor", "new_tensor", "cpu"}
    )

    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_function__(self, function, types, args=(), kwargs=None):
        name = function.__name__
        if name in ("__getitem__", "__setitem__"):
            indices = args[1] if isinstance(args[1], tuple) else args[1:2]
            if any(
                isinstance(i, list | np.ndarray) or getattr(i, "dtype", None) is torch.bool for i in indices
            ):
                self.calls.append(name)
        elif name in self.NAMES or (name == "to" and isinstance(args[-1], torch.device)):
            self.calls.append(name)
        return function(*args, **(kwargs or {}))


@pytest.mark.parametrize(
    ("preset", "baseline", "name"),
    [
        *(
            (preset, "", name)
            for preset in ("default", "paper")
            for name in ("localiser", "segmenter", "recovery")
        ),
        *(("paper", baseline, "baseline") for baseline in ("rt-mesh", "mmmesh", "mars-cnn")),
    ],
)
def test_a_replayable_step_never_meets_the_host(tmp_path, monkeypatch, preset, baseline, name):
    save_scene(gesturing([(2.5, 0)], 0.5, fade_floor=1), tmp_path / "set" / "train" / "0.npz")
    (tmp_path / "set" / "validate").symlink_to("train")
    plan = Plan(preset, [str(tmp_path / "set")], "", {}, hre=not baseline, baseline=baseline)
    run = Run.start(tmp_path / "run", plan, ALONE)
    monkeypatch.setattr(run, "stage1", lambda *_: Model("vayyar"))
    networks = run.build()
    job = run.job(name, networks, ALONE)
    size = 2 if baseline == "mars-cnn" else 1
    batch = on_device(next(job.task.batches(job.training, size, np.random.default_rng(0))), "cpu")
    objective = Objective(networks[name], job, ALONE.device, False)
    muons = [
        each for each in Stepper(objective, job, run.recipe(name), ALONE).optimisers if isinstance(each, Muon)
    ]
    losses = objective(batch)  # Constants are copied the first time.
    if muons:
        sum(losses.values()).backward()
    with HostTraffic() as traffic:
        objective(batch)
        for muon in muons:
            muon.step()
        assert traffic.calls == []
        losses[next(iter(losses))].item()
    assert (job.replayable, traffic.calls) == (True, ["item"])


def fit_line(folder, training_target, validation_target):
    network = torch.nn.Linear(1, 1, bias=False)
    torch.nn.init.zeros_(network.weight)
    task = SimpleNamespace(
        batches=lambda target, size, rng: [{"target": torch.tensor(target)}] * 5,
        losses=lambda batch: {"error": (network.weight - batch["target"]).square().mean()},
    )
    job = Job(task, training_target, validation_target, needs_loaders=False)
    Trainer(network, lambda: job, PaperRecipe(100, 1, 0.05), folder / "line.pt", ALONE).fit()


def test_a_run_whose_validation_loss_rises_for_good_stops_and_stays_stopped(tmp_path):
    for _ in range(2):
        with pytest.raises(DivergedError, match=r"line diverged: by step [3-9]0"):
            fit_line(tmp_path, 10.0, 0.2)
    assert load_checkpoint(tmp_path / "line.pt")["progress"]["step"] < 100


def test_a_gradient_that_is_not_finite_never_reaches_a_checkpoint(tmp_path):
    with pytest.raises(DivergedError, match="not finite"):
        fit_line(tmp_path, float("nan"), 0.0)
    assert not (tmp_path / "line.pt").exists()


@pytest.mark.parametrize("batch", [4, 256])
def test_another_batch_keeps_the_epochs(dataset, tmp_path, batch):
    run = Run.start(tmp_path, Plan("paper", [str(dataset)], "", {}, batch), ALONE)
    run.manifest.training_data[0]["frames"] = 25_600
    assert [run.recipe(name).steps * batch / 25_600 for name in ("segmenter", "recovery")] == [50, 25]


def test_datasets_are_drawn_from_by_their_weights():
    corpus, rng = Corpus([[0], [1, 1, 1]], weights=[3, 1]), np.random.default_rng(0)
    assert np.mean([corpus.draw(rng) for _ in range(2000)]) == pytest.approx(0.25, abs=0.03)


def test_fine_tuning_needs_no_validation_split_and_then_keeps_the_radius(
    dataset, tmp_path, capsys, monkeypatch
):
    monkeypatch.setattr(Run, "stage1", lambda *_: Model("vayyar"))
    (tmp_path / "set").mkdir()
    (tmp_path / "set" / "train").symlink_to(dataset / "train")
    command = ["train", str(tmp_path / "set"), "-o", str(tmp_path / "run"), "--device", "cpu"]
    assert main(command) == 1
    assert "split named validate" in capsys.readouterr().err
    command += ["--init", "vayyar", "--steps", "localiser=0", "segmenter=0", "recovery=1", "--batch", "16"]
    assert main(command) == 0
    saved = json.loads((tmp_path / "run" / "run.json").read_text())
    assert saved["manifest"]["radius_scale"] == Model("vayyar").manifest.radius_scale != 1


def test_a_loader_hands_over_more_tensors_than_a_process_may_open_files():
    def batches(corpus, size, rng):
        for _ in range(400):
            volume = Sparse.of([(np.uint16([1]), rng.random(1, np.float32))], (1,), (3,))
            yield {
                "flag": torch.tensor(True),
                "half": torch.tensor(rng.random((3, 5))).half().T,
                "volume": volume,
            }

    job = Job(SimpleNamespace(batches=batches), None, None)
    here, there = (next(blocks(job, 1, 0, replace(ALONE, workers=count), range(1))) for count in (0, 1))
    assert here.seed == there.seed
    for ours, theirs in zip(here.batches, there.batches, strict=True):
        torch.testing.assert_close(on_device(ours, "cpu"), on_device(theirs, "cpu"), rtol=0, atol=0)


def test_work_is_spread_over_processes_and_comes_back_in_order():
    def work(number):
        time.sleep(0.01)
        return number**2, os.getpid(), torch.get_num_threads()

    squares, processes, threads = zip(*parallel_map(work, range(40), processes=2), strict=True)
    assert list(squares) == [number**2 for number in range(40)]
    assert (len(set(processes) - {os.getpid()}), set(threads)) == (2, {1})


def test_a_workers_error_is_the_callers(tmp_path):
    (tmp_path / "cut.npz").write_bytes(b"PK")
    with pytest.raises(RecordingError, match=r"cut\.npz"):
        list(parallel_map(load_scene, [tmp_path / "cut.npz"] * 3, processes=2))
