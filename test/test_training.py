import subprocess
import sys
import time
from types import SimpleNamespace

import numpy as np
import pytest

torch = pytest.importorskip("torch")

from rooms import gesturing

from radar_mesh_ros.core.body.model import load_body
from radar_mesh_ros.io.recordings.scenes import load_scene, save_scene
from radar_mesh_ros.lab.datasets.dataset import Dataset, Selection
from radar_mesh_ros.lab.methods.assembly import method_of
from radar_mesh_ros.lab.methods.default.augmentation import unsteady, varied
from radar_mesh_ros.lab.methods.default.stage1 import Ownership
from radar_mesh_ros.lab.methods.grid.tracks import Tracks, extract_tracks, load_tracks, save_tracks
from radar_mesh_ros.lab.methods.paper.method import PaperRecipe
from radar_mesh_ros.lab.methods.paper.tasks import Windowing
from radar_mesh_ros.lab.scoring.truth import mirrored
from radar_mesh_ros.lab.training.task import Corpus, Job, on_device
from radar_mesh_ros.lab.training.team import Team
from radar_mesh_ros.lab.training.trainer import Trainer, load_checkpoint
from radar_mesh_ros.perception.design import Design
from radar_mesh_ros.perception.extractor import Extractor
from radar_mesh_ros.perception.model import Model

PAPER = Design("paper", "tensor")


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dataset")
    for number, spot in enumerate([(2.5, 0.5), (3.2, -0.8), (2.8, 0), (3.0, 0.3)]):
        scene = gesturing([spot], 2, seed=number, fade_floor=1)
        save_scene(scene, folder / ("validate" if number == 3 else "train") / f"{number}.npz")
    return folder


def tracks_of(scene, design, path):
    """Stage 2's data by way of the shipped stage 1."""
    save_tracks(extract_tracks(scene, Extractor(Model("vayyar")), design), path)
    return path


def test_the_paper_preset_has_the_papers_schedules():
    schedules = method_of(PAPER).recipes(3200, False)
    first, second = schedules["segmenter"], schedules["recovery"]
    assert (first.steps, second.steps, first.batch, second.batch) == (5000, 2500, 32, 32)
    assert [first.rate_at(100 * epoch) for epoch in (0, 9, 10, 49)] == [1e-3, 1e-3, 5e-4, 1e-3 / 16]
    assert [second.rate_at(100 * epoch) for epoch in (0, 4, 5, 24)] == [2e-4, 2e-4, 1e-4, 2e-4 / 16]
    (adam,) = second.optimisers(torch.nn.Linear(1, 1))
    assert (type(adam), adam.defaults["weight_decay"]) == (torch.optim.Adam, 1e-3)


def test_the_paper_preset_learns_a_small_set_through_every_loss(dataset, tmp_path):
    torch.manual_seed(0)
    networks, body, entries = (
        method_of(PAPER).networks(teacher=True),
        load_body(),
        Dataset(dataset, Selection()).scenes("train"),
    )
    scenes, tracks = (
        Corpus([entries[:1]]),
        Corpus([[tracks_of(entries[0].load(), PAPER, tmp_path / "tracks.npz")]]),
    )
    smpl = {"betas", "pose", "orientation", "translation", "gender", "extras"}
    jobs = [
        ("localiser", scenes, 150, {"heat", "localisation"}),
        ("segmenter", scenes, 60, {"bce", "dice"}),
        ("teacher", tracks, 40, smpl),
        ("recovery", tracks, 40, smpl | {"distillation", "flow"}),
    ]
    for name, corpus, steps, terms in jobs:
        task = method_of(PAPER).task(name, networks, body)
        batch = on_device(next(task.batches(corpus, 2, np.random.default_rng(0))), "cpu")
        (optimiser,) = method_of(PAPER).recipes(1, False)[name].optimisers(networks[name].train())
        history = []
        for _ in range(steps):
            losses = task.losses(batch)
            optimiser.zero_grad()
            sum(losses.values()).backward()
            optimiser.step()
            history.append({term: loss.item() for term, loss in losses.items()})
        assert history[0].keys() == terms
        assert all(weight.grad is not None for weight in networks[name].parameters())
        for term in terms:
            assert history[-1][term] < (0.97 if term == "dice" else 0.7) * history[0][term], (
                name,
                term,
                history[0],
                history[-1],
            )
        networks[name].eval()


def test_scene_flow_is_the_bodys_displacement(dataset, tmp_path):
    scene = load_scene(dataset / "train" / "0.npz")
    tracks = load_tracks(tracks_of(scene, PAPER, tmp_path / "tracks.npz"), np.random.default_rng(0))
    for name in ("rel_rotmats", "joints"):
        tracks.columns[name][4] = tracks.columns[name][5]
    tracks.columns["joints"][4] -= (0.03, -0.02, 0.01)
    networks = method_of(PAPER).networks()
    task = Windowing(networks["recovery"], PAPER, load_body())
    (flow,) = task.targets(tracks, np.array([[2, 3, 4, 5]]))["flow"]
    z, x, y = np.nonzero(flow[0])
    assert np.abs(flow[:, z, x, y].T - (0.03, -0.02, 0.01)).max() < 1e-5
    centre = tracks.columns["context"][5, :3] + (
        np.array([x.mean(), y.mean(), z.mean()]) - (15.5, 15.5, 0)
    ) * (0.05, 0.05, 0.1)
    np.testing.assert_allclose(centre, tracks.columns["joints"][5].mean(0), atol=0.15)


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
def test_at_an_unsteady_pace_speeds_still_add_up_to_the_distance_and_tracks_stay_apart(seed):
    """Two people in turn walk away at 1 m/s, at 10 Hz: one a metre to the left, and one to the right."""
    x, y = np.tile(np.arange(100) / 10, 2), np.repeat([1, -1], 100)
    context, points = np.zeros((200, 7), np.float32), np.ones((200, 1, 8), np.float32)
    context[:, 0], context[:, 1], context[:, 4], context[:, 5] = x, y, 0.1 * (x > 0), 0.1 * (x > 0)
    columns = {"context": context, "points": points, "velocity": np.tile(np.float32([1, 0, 0]), (200, 1))}
    played = unsteady(Tracks(columns, []), np.random.default_rng(seed)).columns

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
