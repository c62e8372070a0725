"""The `paper` preset against the paper's own numbers, which are written out here."""

from dataclasses import replace

import numpy as np
import pytest

torch = pytest.importorskip("torch")

from rooms import gesturing

from radar_mesh_ros.core.body.model import load_body
from radar_mesh_ros.core.body.person import State
from radar_mesh_ros.core.grid import ROI_SHAPE, Grid
from radar_mesh_ros.io.recordings.scenes import Entry, Labels
from radar_mesh_ros.lab.methods.assembly import method_of
from radar_mesh_ros.lab.methods.grid.tracks import extract_tracks, load_tracks
from radar_mesh_ros.lab.methods.paper.stage1 import Occupancy, occupancy_samples
from radar_mesh_ros.lab.methods.paper.windowed import WINDOW, Window, from_rotvecs
from radar_mesh_ros.lab.training.losses import SMPL_LABELS, rest_joints, smpl_losses
from radar_mesh_ros.lab.training.task import Corpus, on_device
from radar_mesh_ros.perception.design import Design
from radar_mesh_ros.perception.extractor import Extractor
from radar_mesh_ros.perception.model import Model
from radar_mesh_ros.perception.reflection import NO_POINTS, Reflection

PAPER = Design("paper", "tensor")
METHOD = method_of(PAPER)
SMPL = {"betas", "pose", "orientation", "translation", "gender"}


@pytest.fixture(scope="module")
def room():
    return gesturing([(2.5, 0.5)], 1.5, fade_floor=1)


def stored(arrays, path):
    np.savez(path, **arrays)
    return Corpus([[path]])


@pytest.fixture(scope="module")
def tracks(room, tmp_path_factory):
    arrays = extract_tracks(room, Extractor(Model("vayyar")), PAPER)
    return stored(arrays, tmp_path_factory.mktemp("tracks") / "0.npz")


def first_batch(task, corpus, size=2):
    return on_device(next(task.batches(corpus, size, np.random.default_rng(0))), "cpu")


def test_it_has_the_papers_schedules():
    schedules = METHOD.recipes(3200, False)
    first, second = schedules["segmenter"], schedules["recovery"]
    assert schedules["localiser"] == first
    assert (first.steps, second.steps, first.batch, second.batch) == (5000, 2500, 32, 32)
    assert [first.rate_at(100 * epoch) for epoch in (0, 9, 10, 49)] == [1e-3, 1e-3, 5e-4, 1e-3 / 16]
    assert [second.rate_at(100 * epoch) for epoch in (0, 4, 5, 24)] == [2e-4, 2e-4, 1e-4, 2e-4 / 16]
    for recipe in (first, second):
        (adam,) = recipe.optimisers(torch.nn.Linear(1, 1))
        assert (type(adam), adam.defaults["weight_decay"]) == (torch.optim.Adam, 1e-3)
        assert recipe.largest_gradient == np.inf


def test_it_reads_what_the_paper_reads(tracks):
    networks = METHOD.networks(teacher=True)
    batch = first_batch(METHOD.task("recovery", networks, load_body()), tracks)
    assert (sorted(Grid().shape), ROI_SHAPE, WINDOW) == ([31, 111, 121], (32, 32, 24), 4)
    assert batch["points"].shape[:3] == (2, 4, 512)
    assert batch["flow"].shape == (2, 3, 24, 32, 32)
    shape = networks["recovery"].shape.eval()
    points = batch["points"][0].requires_grad_()
    shape(points).sum().backward()
    assert points.grad.any(1).any(0).tolist() == [True] * 5 + [False] * 3


def test_stage_1_has_the_loss_of_equations_1_to_3():
    label = torch.zeros(1, 1000)
    label[0, :10] = 1
    losses = Occupancy(torch.zeros_like).losses({"roi": label, "label": label})
    assert losses["bce"].item() == pytest.approx(1e-2 * np.log(2) * (50 * 10 + 990) / 1000)
    assert losses["dice"].item() == pytest.approx(1e-2 * (1 - (2 * 5 + 1) / (500 + 10 + 1)))

    heat = torch.tensor([0, 0.1, 0.2, 0.2]).reshape(1, 4, 1, 1)
    task = METHOD.task("localiser", {"localiser": lambda: heat}, load_body())
    losses = task.losses({"distance": torch.zeros(1, 1, 1), "pelvis": torch.zeros(1, 3, 1, 1)})
    assert losses["localisation"].item() == pytest.approx(0.3**2)


def test_stage_2_has_the_loss_of_equations_5_to_7(tracks, monkeypatch):
    networks = METHOD.networks(teacher=True)
    task = METHOD.task("recovery", networks, load_body())
    batch, recovery = first_batch(task, tracks), networks["recovery"]
    with torch.no_grad():
        taught = networks["teacher"].shape(batch["surface"].flatten(0, 1)).unflatten(0, (2, 4))
        body, pose, *_ = recovery(batch)
    monkeypatch.setattr(recovery, "forward", lambda _: Window(body, pose, taught + 0.1, []))
    monkeypatch.setattr(recovery.motion, "flow", lambda _: batch["flow"] + 0.01)
    losses = task.losses(batch)
    assert losses["distillation"].item() == pytest.approx(10 * 0.1**2, rel=1e-3)
    assert losses["flow"].item() == pytest.approx(500 * 0.01**2, rel=1e-3)
    assert losses["skeleton"] == 0


def test_the_smpl_loss_has_the_m4human_benchmarks_weights(tracks):
    body = load_body()
    batch = first_batch(METHOD.task("teacher", METHOD.networks(teacher=True), body), tracks)
    true = {name: batch[name][:, 0] for name in SMPL_LABELS}
    betas, rel_rotmats = true["betas"] + 0.5, true["rel_rotmats"].clone()
    rel_rotmats[:, 0] = rel_rotmats[:, 0] @ from_rotvecs(torch.tensor([0, np.pi / 2, 0]))
    rest, true_rest = (rest_joints(body, each, true["gender"])[:, 0] for each in (betas, true["betas"]))
    pelvis = true["joints"][:, 0] + rest - true_rest + 0.2
    outputs = torch.cat([rel_rotmats.flatten(1), pelvis, betas, torch.zeros(2, 1 + 3 + 22)], 1)
    losses = smpl_losses(body, outputs, true["pose_rotvecs"] + 0.1, true)
    assert {name: losses[name].item() for name in SMPL} == pytest.approx(
        {
            "betas": 0.3 * 0.5,
            "pose": 15 * 0.1**2,
            "orientation": 1 * 4 / 9,  # A quarter turn moves two of the three axes by the root of 2.
            "translation": 10 * 0.2**2,
            "gender": 0.5 * np.log(2),
        },
        rel=1e-3,
    )


def test_it_learns_a_small_set_through_every_loss(room, tracks, tmp_path):
    torch.manual_seed(0)
    networks, body = METHOD.networks(teacher=True), load_body()
    labels = stored(occupancy_samples(room, PAPER, body, np.random.default_rng(0)), tmp_path / "0.npz")
    jobs = [
        ("localiser", Corpus([[Entry("0", lambda: room, None)]]), 150, {"heat", "localisation"}),
        ("segmenter", labels, 60, {"bce", "dice"}),
        ("teacher", tracks, 40, SMPL | {"extras"}),
        ("recovery", tracks, 40, SMPL | {"extras", "distillation", "flow"}),
    ]
    for name, corpus, steps, terms in jobs:
        task = METHOD.task(name, networks, body)
        batch = first_batch(task, corpus)
        (optimiser,) = METHOD.recipes(1, False)[name].optimisers(networks[name].train())
        history = []
        for _ in range(steps):
            losses = task.losses(batch)
            optimiser.zero_grad()
            sum(losses.values()).backward()
            optimiser.step()
            history.append({term: loss.item() for term, loss in losses.items()})
        assert history[0].keys() - {"skeleton"} == terms
        assert all(weight.grad is not None for weight in networks[name].parameters())
        for term in terms:
            assert history[-1][term] < (0.97 if term == "dice" else 0.7) * history[0][term], (name, term)
        networks[name].eval()


def test_the_segmenters_label_is_the_near_side_of_the_body_in_its_roi(room, tmp_path):
    arrays = occupancy_samples(room, PAPER, load_body(), np.random.default_rng(0))
    batch = first_batch(Occupancy(None), stored(arrays, tmp_path / "0.npz"), 16)
    assert set(batch["label"].unique().tolist()) == {0, 1}
    assert 150 < batch["label"].sum((1, 2, 3)).mean() < 600
    # The body's front is under a square metre, which is some 200 faces of voxels.
    assert (batch["roi"] * batch["label"]).sum() / batch["label"].sum() > 3 * batch["roi"].mean()


def test_scene_flow_is_the_bodys_displacement(tracks):
    tracks = load_tracks(tracks.groups[0][0], np.random.default_rng(0))
    for name in ("rel_rotmats", "joints"):
        tracks.columns[name][4] = tracks.columns[name][5]
    tracks.columns["joints"][4] -= (0.03, -0.02, 0.01)
    task = METHOD.task("recovery", METHOD.networks(), load_body())
    (flow,) = task.targets(tracks, np.array([[2, 3, 4, 5]]))["flow"].to("cpu").numpy()
    z, x, y = np.nonzero(flow[0])
    assert np.abs(flow[:, z, x, y].T - (0.03, -0.02, 0.01)).max() < 1e-5
    centre = tracks.columns["context"][5, :3] + (
        np.array([x.mean(), y.mean(), z.mean()]) - (15.5, 15.5, 0)
    ) * (0.05, 0.05, 0.1)
    np.testing.assert_allclose(centre, tracks.columns["joints"][5].mean(0), atol=0.15)


class Wanderer:
    """A stage 1 whose one track drifts from the first of two people to the second."""

    def __init__(self, scene):
        self.places = np.linspace(*scene.labels.joints[:, 0, 0], len(scene))

    def reset(self):
        self.frame = -1

    def step(self, points, stamp, pose):
        self.frame += 1
        return [Reflection(1, State.SEEN, 1.0, round(1000 * stamp), self.places[self.frame], NO_POINTS)]


def test_no_window_mixes_two_people(tmp_path):
    pair = gesturing([(3, -0.4), (3, 0.4)], 1.5, seed=4)
    pair = replace(pair, labels=replace(pair.labels, gender=np.float32([0, 1])))
    corpus = stored(extract_tracks(pair, Wanderer(pair), PAPER), tmp_path / "0.npz")
    task = METHOD.task("recovery", METHOD.networks(), load_body())
    batches = list(task.batches(corpus, 6, np.random.default_rng(0)))
    genders = torch.cat([batch["gender"] for batch in batches])
    assert 0.2 < genders.mean() < 0.8
    assert (genders == genders[:, :1]).all()
    assert max(batch["flow"].values.abs().max() for batch in batches) < 0.4


def test_it_learns_from_skeletons_alone(room, tmp_path):
    bare = replace(room, labels=Labels(room.labels.joints))
    corpus = stored(extract_tracks(bare, Extractor(Model("vayyar")), PAPER), tmp_path / "0.npz")
    torch.manual_seed(0)
    networks = METHOD.networks(teacher=True)
    task = METHOD.task("recovery", networks, load_body())
    batch, history = first_batch(task, corpus), []
    optimiser = torch.optim.Adam(networks["recovery"].heads.parameters(), 1e-3)
    for _ in range(8):
        optimiser.zero_grad()
        history.append(task.losses(batch))
        history[-1]["skeleton"].backward()
        optimiser.step()
    assert not any(history[0][name] for name in SMPL)
    assert history[-1]["skeleton"] < 0.7 * history[0]["skeleton"]
    assert batch["flow"].any()
    joints = batch["joints"] - batch["context"][..., None, :3]
    assert torch.cdist(joints, batch["surface"][..., :3]).amin(-1).max() < 0.03
