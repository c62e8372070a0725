"""The simulator that feeds training, against the one that makes scenes and against `perception`."""

from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import cdist

torch = pytest.importorskip("torch")

from radar_mesh_ros.cli.main import main
from radar_mesh_ros.core.body.model import load_body
from radar_mesh_ros.core.body.person import State
from radar_mesh_ros.core.pose import Mount
from radar_mesh_ros.io.recordings.opening import BUILTIN_SCENE
from radar_mesh_ros.io.recordings.scenes import load_scene, save_scene
from radar_mesh_ros.lab.methods.assembly import load_networks
from radar_mesh_ros.lab.methods.default.endless.crops import EndlessOwnership, EndlessRecurrence, track_inputs
from radar_mesh_ros.lab.methods.default.endless.rooms import EndlessLocalisation, fading_slices, moves_of
from radar_mesh_ros.lab.methods.default.method import DefaultMethod
from radar_mesh_ros.lab.scoring.truth import Truth
from radar_mesh_ros.lab.simulation import echoes
from radar_mesh_ros.lab.simulation.actors import cast
from radar_mesh_ros.lab.simulation.batched.bodies import bodies_of
from radar_mesh_ros.lab.simulation.batched.images import roi_levels, room_levels
from radar_mesh_ros.lab.simulation.batched.packing import pack, stacked
from radar_mesh_ros.lab.simulation.layouts import Layout
from radar_mesh_ros.lab.simulation.library import Library
from radar_mesh_ros.lab.simulation.mountings import steer
from radar_mesh_ros.lab.simulation.performer import Performer
from radar_mesh_ros.lab.simulation.settings import BENCHMARK, draw
from radar_mesh_ros.lab.simulation.staging import Stage
from radar_mesh_ros.lab.training.run import Run
from radar_mesh_ros.lab.training.task import on_device
from radar_mesh_ros.perception.cloud import clean
from radar_mesh_ros.perception.design import Design
from radar_mesh_ros.perception.model import Model
from radar_mesh_ros.perception.reflection import Reflection
from radar_mesh_ros.perception.roi import GridDescriber, roi_volume
from radar_mesh_ros.perception.views import FadingSlices

DESIGN = Design("default", "tensor")
GRID = DESIGN.grid
STAMPS = np.array([0, 0.08, 0.16, 0.3])


def similarity(ours, theirs):
    return (ours * theirs).sum() / np.sqrt((ours**2).sum() * (theirs**2).sum())


def both_ways(monkeypatch, mount, starts, placements, ignored, **fixed):
    """Walkers with nothing random about their echoes, as a scene and packed."""
    monkeypatch.setattr(echoes, "CLOTHES_SPREAD", 0)
    rng, body = np.random.default_rng(0), load_body()
    quiet = {"flicker": 0, "floor_bounce": 0, "ghost_gain": 0, "noise": 1e-4}
    settings = replace(draw(BENCHMARK, rng).mounted(mount), **quiet, **fixed)
    walks = [Performer(at, np.pi, rng).walk((1, at[1])).motion.sampled(STAMPS + 1) for at in starts]
    actors = [
        replace(cast(body, walk, rng, male=bool(slot)), brightness=1 - 0.4 * slot)
        for slot, walk in enumerate(walks)
    ]
    scene = Stage("tensor", body).record(actors, STAMPS, settings, 0, rng, {}, (), placements)
    capsules = None if ignored is None else np.tile(ignored, (len(STAMPS), 1, 1))
    layout = Layout(settings, placements, actors, 0, [], capsules)
    return scene, layout, pack(layout, STAMPS, range(len(actors)), (0, int(len(actors) < 2)), rng)


# Two people's echoes interfere in a batch and add as powers in a scene, so the pair is before a radar
# whose powers add anyway. A scene also leaves out some of the faintest voxels at each blob's edge.
@pytest.mark.parametrize(
    ("mount", "starts", "placements", "ignored", "fixed"),
    [
        (Mount(1.5), [(3.5, 0.3)], None, None, {}),
        (
            Mount(2.4, 0.6, 1.0),
            [(3.5, 0.3), (4.2, -0.6)],
            steer(STAMPS, 0.8, 0.5),
            np.array([3, 0.6, 0.8, 2.7, 0.3, 1.4, 0.25]),
            {"coherence": 0, "contrast": 1.3, "beam_aspect": 1.3},
        ),
    ],
)
def test_batched_tensors_are_those_of_a_scene(monkeypatch, mount, starts, placements, ignored, fixed):
    scene, layout, arrays = both_ways(monkeypatch, mount, starts, placements, ignored, **fixed)
    inputs = track_inputs(layout, arrays, GRID, np.random.default_rng(0))
    packed = stacked([arrays | inputs | {"moves": moves_of(placements, len(STAMPS))}])
    bodies, people = bodies_of(packed, load_body()), len(starts)
    np.testing.assert_allclose(bodies.joints[0, :people], Truth.of(scene).joints, atol=1e-4)
    velocities = scene.pelvis_velocities() @ mount.rotation.T
    np.testing.assert_allclose(arrays["velocity"].swapaxes(0, 1)[:people], velocities, atol=1e-3)
    rooms = room_levels(packed, bodies, GRID)
    rois = roi_levels(packed, bodies, GRID, packed["corners"].transpose(1, 2))[0].numpy()
    slices = fading_slices(rooms, packed["stamps"], torch.tensor([0.1]), packed["moves"], GRID)[0].numpy()
    views, describer = FadingSlices(DESIGN, mount), GridDescriber(DESIGN)
    for frame, elapsed in enumerate(np.diff(STAMPS, prepend=-0.1)):
        points, pose = scene.frame_points(frame), scene.pose(frame)
        if ignored is not None:
            axis = np.linspace(ignored[:3], ignored[3:6], 200)
            points = points[cdist(pose.to_world(points[:, :3]), axis).min(1) > ignored[6]]
        cloud = clean(points, mount, DESIGN)
        views.move(scene.pose(max(frame - 1, 0)), pose)
        expected = views(cloud, elapsed)["slices"][0]
        for ours, theirs in zip(np.split(slices[frame], 4), np.split(expected, 4), strict=True):
            assert ours.sum() == pytest.approx(theirs.sum(), rel=0.12, abs=1e-3)
            assert theirs.max() < 1e-6 or similarity(ours, theirs) > 0.95
        for slot in range(people):
            expected = roi_volume(cloud, inputs["corners"][frame, slot].astype(np.int32))[0]
            assert similarity(rois[slot, frame], expected) > 0.93
            assert np.count_nonzero(rois[slot, frame]) == pytest.approx(np.count_nonzero(expected), rel=0.12)
        middle = GRID.position(inputs["corners"][frame, 0, :, None] + [[16], [16], [12]])[:, 0]
        age_ms, rows = round(STAMPS[frame] * 1000), np.zeros((6, 0), np.float32)
        context = describer(Reflection(1, State.SEEN, 1.0, age_ms, mount.to_sensor(middle), rows), pose)
        np.testing.assert_allclose(inputs["context"][frame, 0], context["context"], atol=1e-4)


@pytest.mark.parametrize("name", ["localiser", "segmenter", "recovery"])
def test_a_training_step_never_reads_from_the_device(monkeypatch, name):
    """A CUDA graph needs that. Tensors on the meta device have no values, so reading one is an error."""
    monkeypatch.setattr(torch, "autocast", lambda *_, **__: nullcontext())  # It knows no meta device.
    networks, body = DefaultMethod(DESIGN).networks().to("meta"), load_body()
    task = {
        "localiser": EndlessLocalisation(networks[name], DESIGN, body),
        "segmenter": EndlessOwnership(networks[name], DESIGN, body),
        "recovery": EndlessRecurrence(networks[name], networks["segmenter"], DESIGN, body),
    }[name]
    first, *others = task.batches(Library(None, "train"), 32, np.random.default_rng(0))
    shapes = {key: value.shape for key, value in first.items()}
    assert all({key: value.shape for key, value in batch.items()} == shapes for batch in others)
    sum(task.losses(on_device(first, "meta")).values()).backward()
    assert all(weight.grad is not None for weight in networks[name].parameters())


def test_train_learns_from_an_endless_dataset(mocap, tmp_path, capsys):
    (few := tmp_path / "mocap").mkdir()
    for subject in ("cmu_011", "cmu_008"):
        (few / subject).symlink_to(mocap / subject)
    dataset = tmp_path / "tensor"
    assert (
        main(["simulate", str(few), "-o", str(dataset), "--splits", "train", "--endless", "--scenes", "1"])
        == 0
    )
    save_scene(load_scene(BUILTIN_SCENE), dataset / "validate" / "demo.npz")
    command = ["train", str(dataset), "--device", "cpu", "--batch", "8", "-o"]
    steps = ["--init", "vayyar", "--steps", "localiser=0", "segmenter=2", "recovery=0"]
    assert main([*command, str(tmp_path / "run"), *steps]) == 0
    trained, shipped = Run.open(tmp_path / "run").trained_networks(), load_networks(Model("vayyar"))
    assert not torch.equal(trained["segmenter"].place, shipped["segmenter"].place)
    assert not (tmp_path / "run" / "tracks").exists()
    assert main([*command, str(tmp_path / "paper"), "--preset", "paper"]) != 0
    assert "only the default preset" in capsys.readouterr().err
