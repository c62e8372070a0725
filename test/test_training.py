import json
from dataclasses import replace

import numpy as np
import pytest

torch = pytest.importorskip("torch")

from rooms import gesturing

from radar_mesh_ros import Pipeline
from radar_mesh_ros.body.model import load_body
from radar_mesh_ros.cli.main import main
from radar_mesh_ros.networks.assembly import build
from radar_mesh_ros.perception.design import Design
from radar_mesh_ros.perception.extractor import Extractor
from radar_mesh_ros.perception.model import Model
from radar_mesh_ros.sources.scenes import load_scene, save_scene, scene_paths
from radar_mesh_ros.training import trainer as trainer_module
from radar_mesh_ros.training.evaluation import Tally
from radar_mesh_ros.training.extraction import Localisation, Segmentation
from radar_mesh_ros.training.paper import Teaching, Windowing
from radar_mesh_ros.training.recipes import Recipe, recipes
from radar_mesh_ros.training.recovery import Recurrence
from radar_mesh_ros.training.task import Corpus
from radar_mesh_ros.training.tracks import extract_tracks, load_tracks, save_tracks
from radar_mesh_ros.training.trainer import Trainer
from radar_mesh_ros.training.truth import mirrored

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
    save_tracks(extract_tracks(scene, Extractor(Model("vayyar"), scene.mount), design), path)
    return path


def test_the_paper_preset_has_the_papers_schedules():
    schedules = recipes(PAPER, 3200)
    first, second = schedules["segmenter"], schedules["recovery"]
    assert (first.steps, second.steps, first.batch, second.batch) == (5000, 2500, 32, 32)
    assert [first.rate_at(100 * epoch) for epoch in (0, 9, 10, 49)] == [1e-3, 1e-3, 5e-4, 1e-3 / 16]
    assert [second.rate_at(100 * epoch) for epoch in (0, 4, 5, 24)] == [2e-4, 2e-4, 1e-4, 2e-4 / 16]
    (adam,) = second.optimisers(torch.nn.Linear(1, 1))
    assert (type(adam), adam.defaults["weight_decay"]) == (torch.optim.Adam, 1e-3)


def test_the_paper_preset_learns_a_small_set_through_every_loss(dataset, tmp_path):
    torch.manual_seed(0)
    networks, body, paths = build(PAPER), load_body(), scene_paths(dataset, "train")
    scenes, tracks = (
        Corpus([paths[:1]]),
        Corpus([[tracks_of(load_scene(paths[0]), PAPER, tmp_path / "tracks.npz")]]),
    )
    smpl = {"betas", "pose", "orientation", "translation", "gender", "extras"}
    segmentation = Segmentation(networks["segmenter"], PAPER, body)
    jobs = [
        (
            "localiser",
            Localisation(networks["localiser"], PAPER, body),
            scenes,
            150,
            {"heat", "localisation"},
        ),
        ("segmenter", segmentation, scenes, 60, {"bce", "dice"}),
        ("teacher", Teaching(networks["teacher"], PAPER, body), tracks, 40, smpl),
        (
            "recovery",
            Windowing(networks["recovery"], networks["teacher"], PAPER, body),
            tracks,
            40,
            smpl | {"distillation", "flow"},
        ),
    ]
    for name, task, corpus, steps, terms in jobs:
        batch = next(task.batches(corpus, 2, np.random.default_rng(0)))
        (optimiser,) = recipes(PAPER, 1)[name].optimisers(networks[name].train())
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
    scene = load_scene(scene_paths(dataset, "train")[0])
    tracks = load_tracks(tracks_of(scene, PAPER, tmp_path / "tracks.npz"), np.random.default_rng(0))
    for name in ("rel_rotmats", "joints"):
        tracks.columns[name][4] = tracks.columns[name][5]
    tracks.columns["joints"][4] -= (0.03, -0.02, 0.01)
    networks = build(PAPER)
    task = Windowing(networks["recovery"], networks["teacher"], PAPER, load_body())
    (flow,) = task.targets(tracks, np.array([[2, 3, 4, 5]]), np.random.default_rng(0))["flow"]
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
            for sample in Segmentation(None, design, load_body()).samples(scene, np.random.default_rng(0))
        ]
    )
    for person, towards_neighbour in ((labels[:2], slice(14, 16)), (labels[2:4], slice(0, 2))):
        middle, side = person[..., 7:9], person[..., towards_neighbour]
        assert middle[middle >= 0].mean() > 0.8
        assert side[side >= 0].mean() < 0.2


def test_mirrored_tracks_are_the_tracks_of_the_mirrored_labels_and_voxels(dataset, tmp_path):
    scene, design = load_scene(scene_paths(dataset, "train")[0]), Design("default", "tensor")

    def centroids(tracks):
        batch = tracks.batch(np.arange(len(tracks)))
        sideways = batch["volume"].sum((1, 2))
        return batch["context"][:, 1] + 0.05 * (sideways * (torch.arange(32) - 15.5)).sum(1) / sideways.sum(
            1
        ), batch["joints"]

    flipped = load_tracks(tracks_of(scene, design, tmp_path / "a.npz"), np.random.default_rng(0)).mirrored()
    direct = load_tracks(tracks_of(mirrored(scene), design, tmp_path / "b.npz"), np.random.default_rng(0))
    for ours, theirs in zip(centroids(flipped), centroids(direct), strict=True):
        np.testing.assert_allclose(ours[-10:], theirs[-10:], atol=0.02)


def test_a_stopped_run_resumes_to_the_same_weights(dataset, tmp_path, monkeypatch):
    design = Design("default", "points")
    corpus = Corpus(
        [[tracks_of(load_scene(scene_paths(dataset, "train")[0]), design, tmp_path / "tracks.npz")]]
    )

    def fit(name):
        torch.manual_seed(0)
        network = build(design)["recovery"]
        Trainer(
            network,
            Recurrence(network, load_body()),
            Recipe(20, 64, 2e-3),
            tmp_path / name,
            torch.device("cpu"),
        ).fit(corpus, corpus)
        return network.state_dict()

    whole = fit("whole.pt")
    with monkeypatch.context() as patch:
        patch.setattr(
            trainer_module.Recipe,
            "rate_at",
            lambda self, step, rate_at=Recipe.rate_at: rate_at(self, step) if step < 12 else 1 / 0,
        )
        with pytest.raises(ZeroDivisionError):
            fit("stopped.pt")
    assert trainer_module.load_checkpoint(tmp_path / "stopped.pt")["progress"]["step"] == 8
    assert all(torch.equal(value, whole[name]) for name, value in fit("stopped.pt").items())


def test_train_export_and_evaluate_give_a_model_that_has_learnt(dataset, tmp_path, capsys):
    run, model = str(tmp_path / "run"), str(tmp_path / "model")
    train = [
        "train",
        str(dataset),
        "-o",
        run,
        "--batch",
        "32",
        "--device",
        "cpu",
        "--steps",
        "localiser=150",
        "segmenter=20",
        "recovery=150",
    ]
    assert main(train) == main(["export", run, "-o", model]) == 0
    capsys.readouterr()
    assert main(["evaluate", str(dataset), "--model", model, "--split", "train", "--json"]) == 0
    (figures,) = json.loads(capsys.readouterr().out)
    assert figures["origin"] == "simulated"
    assert figures["detected"] > 0.8
    assert figures["joint_error_mm"] < 150
    assert Model(model).manifest.accuracy[0]["radius_coverage"] == pytest.approx(0.9, abs=0.01)
    assert main([*train, "--seed", "1"]) == main(["export", run, "-o", model]) == 1
    assert "other settings" in capsys.readouterr().err


def test_scoring_counts_misses_strangers_and_switches(scene, frames):
    pipeline = Pipeline("vayyar", scene.mount.height)
    (person,) = [pipeline.step(frame.points, frame.stamp) for frame in frames[:4]][-1]
    reports = [
        [
            replace(
                person,
                joints=joints + np.array([0.03, 0.04, 0]),
                joint_radius=np.linspace(0.0, 0.105, 22) + 1e-3,
            )
        ]
        for joints in scene.labels.joints[0]
    ]
    reports[:6] = [[]] * 6
    reports[50] = [replace(person, joints=person.joints + 5)]
    reports[100:] = [[replace(people[0], id=9)] for people in reports[100:]]
    tally = Tally()
    tally.add(scene, reports, np.ones((1, len(scene))))
    figures = tally.figures()
    assert figures["joint_error_mm"] == figures["limb_error_mm"] == 50
    assert figures["detected"] == pytest.approx(1 - 7 / len(scene), abs=1e-4)
    assert figures["frames_with_a_false_person"] == pytest.approx(1 / len(scene), abs=1e-4)
    assert (figures["slowest_start_s"], tally.id_switches) == (0.5, 1)
    assert figures["radius_coverage"] == pytest.approx(12 / 22, abs=1e-4)
