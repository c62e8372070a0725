from pathlib import Path

import numpy as np
import pytest

torch = pytest.importorskip("torch")

from torch.utils.flop_counter import FlopCounterMode

from radar_mesh_ros import Pipeline
from radar_mesh_ros.core.body.model import BodyKind
from radar_mesh_ros.core.body.skeleton import MIRRORED, mirror_pose
from radar_mesh_ros.lab.methods.assembly import load_networks, method_of
from radar_mesh_ros.lab.methods.baselines.rt_mesh import INPUT_SHAPE, RtMesh
from radar_mesh_ros.lab.methods.paper.windowed import WINDOW, realigned
from radar_mesh_ros.lab.training.export import as_good
from radar_mesh_ros.lab.training.onnx_export import write_model
from radar_mesh_ros.lab.training.quantisation import quantise
from radar_mesh_ros.perception.cloud import clean
from radar_mesh_ros.perception.design import Design
from radar_mesh_ros.perception.extractor import Extractor
from radar_mesh_ros.perception.methods import GRID_METHODS
from radar_mesh_ros.perception.model import SHIPPED, Manifest, Model
from radar_mesh_ros.perception.outputs import Estimate
from radar_mesh_ros.perception.roi import CONTEXT_FLIP, POINT_FLIP, VOLUME_SHAPE, crop, roi_volume
from radar_mesh_ros.perception.runtime import Runtime
from radar_mesh_ros.perception.views import brightest

PAPER = Design("paper", "tensor")


@pytest.fixture(scope="module", params=["vayyar", "paper"])
def loaded(request, tmp_path_factory):
    """A model folder in float32, and its safetensors weights in torch."""
    folder = tmp_path_factory.mktemp(request.param)
    if request.param == "paper":
        torch.manual_seed(0)
        write_model(dict(method_of(PAPER).networks()), Manifest(PAPER, 12, BodyKind.OPEN, []), folder)
    elif (shipped := Model(request.param)).manifest.int8:
        write_model(dict(load_networks(shipped)), shipped.manifest, folder)
    else:
        folder = shipped.folder
    return Model(folder), load_networks(Model(folder)).eval().requires_grad_(False)


def as_torch(inputs):
    return {name: torch.tensor(value) for name, value in inputs.items()}


def test_onnx_equals_torch_in_stage_1(loaded, scene, frames):
    model, networks = loaded
    design = model.manifest.design
    views = GRID_METHODS[design.preset].views(design, scene.mount)
    for frame in frames[:3]:
        cloud = clean(frame.points, scene.mount, design)
        inputs = views(cloud, 0.1)
    np.testing.assert_allclose(
        model.network("localiser", Runtime())(inputs)[0], networks["localiser"](**as_torch(inputs)), atol=1e-3
    )
    centre = scene.mount.to_floor(scene.labels.joints[0, 2, 0])
    rois = np.stack([roi_volume(cloud, design.grid.roi_corner(centre + shift))[0] for shift in (0, 0.1, 0.3)])
    np.testing.assert_allclose(
        model.network("segmenter", Runtime())({"roi": rois})[0],
        networks["segmenter"](torch.tensor(rois)).sigmoid(),
        atol=1e-4,
    )


def mean_with_the_mirrored(recovery, inputs):
    flipped = {"context": inputs["context"] * torch.tensor(CONTEXT_FLIP)}
    flipped |= (
        {"volume": inputs["volume"].flip(-1)}
        if "volume" in inputs
        else {"points": inputs["points"] * torch.tensor(POINT_FLIP)}
    )
    direct, other = recovery(
        {name: torch.stack([inputs[name], flipped[name]]) for name in inputs},
        torch.zeros(2, recovery.memory_size),
    ).bodies
    other, flip = Estimate.unpack(other.numpy()), np.float32([1, -1, 1])
    back = [
        mirror_pose(other.rel_rotmats).reshape(len(direct), -1),
        other.pelvis * flip,
        other.betas,
        other.gender_logit,
        other.velocity * flip,
        other.log_radius[:, MIRRORED],
    ]
    return (direct + torch.tensor(np.hstack(back))) / 2


def test_streaming_in_onnx_equals_the_training_window_in_torch(loaded, scene, frames):
    model, networks = loaded
    extractor, describe = (
        Extractor(Model("vayyar")),
        GRID_METHODS[model.manifest.design.preset].describer(model.manifest.design),
    )
    inputs = [
        describe(found, scene.pose(0))
        for frame in frames[:12]
        for found in extractor.step(frame.points, frame.stamp, scene.pose(0))
    ]
    assert np.abs([each["context"][5:] for each in inputs]).max() > 0.04, "the RoI must move"
    network, recovery = model.network("recovery", Runtime()), networks["recovery"]
    state, streamed = np.ones((1, recovery.state_size), np.float32), []  # A first frame must ignore it.
    for each in inputs:
        body, state = network({name: value[None] for name, value in each.items()} | {"state": state})
        streamed.append(body[0])
    whole = as_torch({name: np.stack([each[name] for each in inputs]) for name in inputs[0]})
    if model.manifest.design.paper:
        windows = (torch.arange(len(inputs))[:, None] + torch.arange(1 - WINDOW, 1)).clamp_min(0)
        expected = recovery({name: value[windows] for name, value in whole.items()}).body
    else:
        expected = mean_with_the_mirrored(recovery, whole)
        streamed = np.array(streamed)
        # Rotations are averaged before they are made orthogonal, so they only lie between the two.
        assert np.abs(streamed - expected.numpy())[:, :198].mean() < 0.01
        streamed, expected = streamed[:, 198:], expected[:, 198:]
    np.testing.assert_allclose(streamed, expected, atol=5e-4)
    assert np.abs(np.diff(streamed, axis=0)).max() > 1e-2


@pytest.mark.parametrize("loaded", ["vayyar"], indirect=True)
def test_int8_gives_nearly_what_the_weights_give(loaded, scene, frames, tmp_path):
    def joints(model):
        pipeline = Pipeline(model, scene.mount.height)
        return np.array([pipeline.step(frame.points, frame.stamp)[0].joints for frame in frames[:90]])

    quantise(loaded[0].folder, tmp_path / "int8", [scene], "")
    exact = joints(loaded[0].folder)
    for model in ("vayyar", tmp_path / "int8"):
        assert 1e-4 < np.linalg.norm(joints(model) - exact, axis=2).mean() < 0.015


@pytest.mark.parametrize(
    ("change", "holds"),
    [
        ({"limb_error_mm": 100.9, "detected": 0.986}, True),
        ({"limb_error_mm": 101.1}, False),
        ({"detected": 0.984}, False),
        ({"frames_with_a_false_person": 0.006}, False),
    ],
)
def test_int8_is_kept_only_if_it_validates_as_well(change, holds):
    exact = {"limb_error_mm": 100, "detected": 0.99, "frames_with_a_false_person": 0}
    assert as_good(exact | change, exact) == holds


def test_a_still_reflector_cancels_in_the_difference_volume_when_the_roi_moves():
    voxels, corners = np.array([[50], [60], [10]], np.int32), np.array([(35, 45, 0), (38, 43, 1)], np.int32)
    before, now = (
        torch.tensor(brightest(VOLUME_SHAPE, crop(voxels, corner)[1], np.ones(1))) for corner in corners
    )
    assert now.sum() == 1
    assert not torch.equal(before, now)
    assert torch.equal(
        realigned(before[None, None], torch.tensor(corners[1] - corners[0])[None, None])[0, 0], now
    )


def multiply_adds(action):
    with FlopCounterMode(display=False) as counter:
        action()
    return counter.get_total_flops() / 2


def test_the_paper_preset_is_the_papers_size():
    networks = method_of(PAPER).networks()
    assert sum(weight.numel() for weight in networks.parameters()) == pytest.approx(5.9e6, rel=0.05)

    def window():
        networks["localiser"](
            torch.zeros(4, 1, 112, 128), torch.zeros(4, 1, 112, 32), torch.zeros(4, 1, 128, 32)
        )
        networks["segmenter"](torch.zeros(4, *VOLUME_SHAPE))
        networks["recovery"](
            {
                "points": torch.rand(1, 4, 512, 8),
                "volume": torch.zeros(1, 4, *VOLUME_SHAPE),
                "context": torch.zeros(1, 4, 7),
            }
        )

    assert multiply_adds(window) == pytest.approx(1.7e9, rel=0.05)


def test_the_baseline_does_rt_meshs_work():
    with torch.no_grad():
        assert multiply_adds(lambda: RtMesh()(torch.zeros(1, *INPUT_SHAPE))) == pytest.approx(
            2.66e9, rel=0.01
        )


@pytest.mark.parametrize("name", ["vayyar", "ti"])
def test_a_shipped_model_is_small_names_no_folders_and_retrains_as_documented(name):
    files = [path.read_bytes() for path in (SHIPPED / name).iterdir()]
    assert sum(map(len, files)) < 15e6
    manual = (Path(__file__).parents[1] / "docs" / "training.md").read_text()
    assert "\n".join(Model(name).manifest.retrain) + "\n" in manual
    assert not any(b'.py"' in content or b"site-packages" in content for content in files)
