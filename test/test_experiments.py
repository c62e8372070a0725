import json

import numpy as np
import pytest

torch = pytest.importorskip("torch")

from rooms import gesturing

from radar_mesh_ros.cli.main import main
from radar_mesh_ros.io.recordings.scenes import save_scene
from radar_mesh_ros.lab.datasets.dataset import Dataset, Selection
from radar_mesh_ros.lab.experiments.tables import name_of, plans
from radar_mesh_ros.lab.methods.assembly import method_of
from radar_mesh_ros.lab.methods.baselines.inputs import Feed
from radar_mesh_ros.lab.methods.baselines.mmmesh import MmMesh
from radar_mesh_ros.lab.methods.baselines.p4transformer import P4Transformer
from radar_mesh_ros.lab.training.curves import has_diverged, has_flattened, has_overfitted
from radar_mesh_ros.lab.training.plan import Plan
from radar_mesh_ros.lab.training.run import Run
from radar_mesh_ros.lab.training.task import on_device
from radar_mesh_ros.lab.training.team import Team
from radar_mesh_ros.perception.design import Design
from radar_mesh_ros.perception.model import Model

ALONE = Team(torch.device("cpu"))


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dataset")
    for number, split in enumerate(["train"] * 4 + ["validate", "test"]):
        scene = gesturing([(2.6 + 0.1 * number, 0.4)], 1, seed=number, fade_floor=1)
        save_scene(scene, folder / split / f"{number}.npz")
    return folder


def test_each_table_has_the_papers_rows():
    def rows(table, baselines):
        return [name_of(plan) for plan in plans(table, Plan("paper", [], "", {}), baselines)]

    assert rows("components", True) == [
        "paper_no-motion_no-distillation",
        "paper_no-distillation",
        "paper_no-motion",
        "paper",
    ]
    assert rows("hre", True) == [
        "paper_no-hre",
        "rt-mesh",
        "p4transformer",
        "paper",
        "rt-mesh_hre",
        "p4transformer_hre",
    ]
    assert rows("data", False) == ["paper_25pc", "paper_50pc", "paper"]
    assert rows("protocols", False) == ["paper_cross-subject", "paper_cross-action"]


def test_a_smaller_share_is_part_of_a_larger_one_and_leaves_the_test_alone(dataset):
    splits = [Dataset(dataset, Selection(scale=scale)).splits for scale in (25, 50, 100)]
    quarter, half, whole = ({entry.name for entry in each["train"]} for each in splits)
    assert quarter < half < whole
    assert [len(each) for each in (quarter, half, whole, splits[0]["test"])] == [1, 2, 4, 1]


def test_only_a_curve_that_has_stopped_falling_counts_as_trained():
    def curve(losses, training=None):
        pairs = zip(losses, losses if training is None else training, strict=True)
        return [{"validate": {"joints": loss}, "train": {"joints": trained}} for loss, trained in pairs]

    assert has_flattened(curve(1 + 0.5 ** np.arange(10)))
    assert not has_flattened(curve(np.linspace(2, 1, 10)))
    assert not has_flattened(curve([1, 1, 1]))
    risen = curve([5, 4, 4, 6, 10, 16, 12, 40, 40, 40])
    assert (has_flattened(risen), has_diverged(risen)) == (False, True)
    assert not has_diverged(curve([5, 4, 30, 3, 2]))
    assert has_diverged(curve([5, 4, 10, 16]))
    by_heart = curve([5, 4, 10, 16], training=[5, 3, 2, 1])
    assert (has_diverged(by_heart), has_overfitted(by_heart)) == (False, True)


def test_an_experiment_trains_scores_and_resumes(dataset, tmp_path, capsys):
    command = [
        "experiment",
        "hre",
        str(dataset),
        "-o",
        str(tmp_path),
        "--preset",
        "default",
        "--stage1",
        "vayyar",
    ]
    command += ["--samples", "500", "--batch", "32", "--device", "cpu"]
    assert main(command) == 0
    printed, rows = capsys.readouterr().out, json.loads((tmp_path / "hre.json").read_text())
    assert [(row["run"], row["samples"], row["origin"]) for row in rows] == [
        ("default_no-hre", 512, "simulated"),
        ("default", 512, "simulated"),
    ]
    assert rows[0]["mve_mm"] != rows[1]["mve_mm"]
    assert printed.count("not yet trained") == 2
    assert "segmenter.onnx" not in Model(tmp_path / "default_no-hre" / "model").manifest.sha256
    trained_at = (tmp_path / "default" / "recovery.pt").stat().st_mtime_ns
    assert main(command) == 0
    assert (capsys.readouterr().out, (tmp_path / "default" / "recovery.pt").stat().st_mtime_ns) == (
        printed,
        trained_at,
    )


@pytest.mark.parametrize("preset", ["default", "paper"])
@pytest.mark.parametrize("on", [False, True])
def test_the_switches_decide_the_branches_and_their_losses(dataset, tmp_path, preset, on, monkeypatch):
    run = Run.start(tmp_path, Plan(preset, [str(dataset)], "", {}, motion=on, distillation=on), ALONE)
    monkeypatch.setattr(run, "stage1", lambda *_: Model("vayyar"))
    networks = run.build()
    job = run.job("recovery", networks, ALONE)
    task, corpus = job.task, job.training
    losses = task.losses(on_device(next(task.batches(corpus, 2, np.random.default_rng(0))), "cpu"))
    sum(losses.values()).backward()
    assert ("distillation" in losses, "teacher" in networks, "flow" in losses) == (
        on,
        on,
        on and preset == "paper",
    )
    assert any("motion" in name for name in networks["recovery"].state_dict()) == on
    assert all(weight.grad is not None for weight in networks["recovery"].parameters())


@pytest.mark.parametrize("baseline", ["rt-mesh", "p4transformer"])
def test_the_benchmarks_networks_have_their_authors_recipe(baseline):
    recipe = method_of(Design("paper", "tensor", hre=False), baseline).recipes(6400, False)["baseline"]
    assert (recipe.steps, recipe.batch, recipe.largest_gradient) == (100 * 100, 64, np.inf)
    rates = [recipe.rate_at(100 * epoch) for epoch in (0, 4, 5, 99)]
    assert rates == pytest.approx([2e-4, 2e-4, 1.8e-4, 2e-4 * 0.9**19])
    network = torch.nn.Sequential(torch.nn.Linear(2, 2), torch.nn.LayerNorm(2))
    (adam,) = recipe.optimisers(network)
    assert type(adam) is torch.optim.Adam
    assert [(len(group["params"]), group["weight_decay"]) for group in adam.param_groups] == [
        (1, 1e-3),
        (3, 0),
    ]


def test_mmmesh_reads_no_later_frame_and_no_order_of_points():
    torch.manual_seed(0)
    network, points = MmMesh().eval(), torch.rand(1, 6, 128, 6)
    changed = points[:, :, torch.randperm(128)]
    changed[:, 4] += 1
    before, after = (network(each)[0].pelvis[0] for each in (points, changed))
    assert ((before - after).abs().amax(1) > 1e-6).tolist() == [False] * 4 + [True] * 2


def test_p4transformer_is_the_benchmarks_size():
    with torch.device("meta"):
        assert sum(weight.numel() for weight in P4Transformer().parameters()) == pytest.approx(
            129e6, rel=0.02
        )


def test_rt_mesh_is_fed_the_tensor_and_beside_it_the_confidence(scene):
    feed = Feed(Design("default", "tensor"), True, Model("vayyar"))
    (levels, confidences), points = (
        feed.batch([list(feed.frames(scene, range(30, 31)))])["input"].to("cpu")[0, 0],
        scene.frame_points(30),
    )
    x, y, z = scene.mount.to_floor(points[points[:, 3].argmax(), :3])
    assert levels[round((y + 3) / 0.05), round((x - 0.5) / 0.05), round(z / 0.1)] == pytest.approx(100)
    assert torch.count_nonzero(levels) == len(points)
    assert (
        0.3 * len(points)
        < torch.count_nonzero(confidences * levels)
        == torch.count_nonzero(confidences)
        < len(points)
    )


def test_a_baseline_does_not_learn_from_a_person_outside_the_grid(tmp_path):
    for name, place in (("inside", (3, 0.4)), ("beyond", (7, 0))):
        for split in ("train", "validate"):
            save_scene(gesturing([place], 1, seed=0), tmp_path / "data" / split / f"{name}.npz")
    plan = Plan("paper", [str(tmp_path / "data")], "", {}, baseline="rt-mesh", hre=False)
    run = Run.start(tmp_path / "run", plan, ALONE)
    job = run.job("baseline", torch.nn.ModuleDict({"baseline": torch.nn.Identity()}), ALONE)
    batches = job.task.batches(job.training, 2, np.random.default_rng(0))
    ahead = torch.cat([batch["joints"][:, 0, 0] for batch in batches])
    assert len(ahead) == 32 and ahead.max() < 4


@pytest.mark.parametrize(
    ("baseline", "hre"), [("rt-mesh", True), ("p4transformer", False), ("p4transformer", True)]
)
def test_a_baseline_learns_through_every_weight(dataset, tmp_path, monkeypatch, baseline, hre):
    monkeypatch.setattr("radar_mesh_ros.lab.methods.baselines.p4transformer._DEPTH", 1)
    run = Run.start(tmp_path, Plan("paper", [str(dataset)], "", {}, baseline=baseline, hre=hre), ALONE)
    monkeypatch.setattr(run, "stage1", lambda *_: Model("vayyar"))
    torch.manual_seed(0)
    networks = run.build()
    job = run.job("baseline", networks, ALONE)
    task, corpus = job.task, job.training
    batch = on_device(next(task.batches(corpus, 1, np.random.default_rng(0))), "cpu")
    optimiser, history = torch.optim.SGD(networks["baseline"].parameters(), 1e-5), []
    for _ in range(3):  # RT-Mesh's attention has no gradient until its gates have opened.
        optimiser.zero_grad()
        (loss := sum(task.losses(batch).values())).backward()
        optimiser.step()
        history.append(loss.item())
    assert history[0] > history[1] > history[2]
    assert all(weight.grad.any() for weight in networks["baseline"].parameters())


@pytest.mark.parametrize("baseline", ["rt-mesh", "mmmesh", "mars-cnn"])
def test_a_baseline_is_trained_and_scored_but_not_exported(dataset, tmp_path, capsys, baseline):
    run = str(tmp_path / "run")
    assert (
        main(
            [
                "train",
                str(dataset),
                "-o",
                run,
                "--baseline",
                baseline,
                "--steps",
                "baseline=2",
                "--batch",
                "2",
                "--device",
                "cpu",
            ]
        )
        == 0
    )
    capsys.readouterr()
    assert main(["evaluate", str(dataset), "--model", run, "--json", "--device", "cpu"]) == 0
    (figures,) = json.loads(capsys.readouterr().out)
    assert (figures["people_frames"], "mve_all_mm" in figures) == (12, baseline != "mars-cnn")
    assert main(["export", run, "-o", str(tmp_path / "model")]) == 1
