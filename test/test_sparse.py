"""The sparse radar's method: its inputs, its labels, and learning from unlabelled recordings."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from radar_mesh_ros import Pipeline
from radar_mesh_ros.cli.main import main
from radar_mesh_ros.core.body.skeleton import JOINT, MIRRORED, mirror_pose
from radar_mesh_ros.core.pose import Mount, Pose
from radar_mesh_ros.io.recordings.scenes import load_scene, save_scene
from radar_mesh_ros.lab.datasets.hindsight import hindsight_paths
from radar_mesh_ros.lab.methods.sparse.cues import gait, headings
from radar_mesh_ros.lab.simulation.scenarios import scenario
from radar_mesh_ros.perception.detection import Sweep
from radar_mesh_ros.perception.model import Model
from radar_mesh_ros.perception.outputs import Estimate
from radar_mesh_ros.perception.runtime import Runtime
from radar_mesh_ros.perception.sparse.cells import MOST_CELLS, STATISTICS, CellMemory
from radar_mesh_ros.perception.sparse.points import FAMILIARITY, MOVING, VELOCITY, PointMemory

MOUNT = Mount(1.3, 0.1)
STILL = np.zeros(3, np.float32)


@pytest.fixture(scope="module")
def walk():
    return scenario("wander", 1).record("points", MOUNT, clutter_removal=False).scene


def clouds(scene):
    return [frame.points for frame in scene.frames()]


def test_a_fixed_reflector_becomes_familiar_and_a_walker_does_not():
    memory = PointMemory()
    for frame in range(30):
        points = np.float32([[3, 1, 0, 5, 0], [1 + 0.1 * frame, -1, 0, 5, 1]])
        table = memory.read(Sweep(points, Pose(MOUNT), 0.1, STILL)).table
    assert table[0, FAMILIARITY] == pytest.approx(1, abs=0.01)
    assert table[1, FAMILIARITY] == pytest.approx(0, abs=0.01)


def test_the_sensors_own_motion_is_taken_out_of_doppler():
    pose, velocity = Pose(Mount(1.0), 5, 5, np.pi / 2), np.float32([0, 1, 0])
    points = np.float32([[3, 4, 0, 1, -0.6], [2, 0, 0, 1, 0.5]])  # a wall, and somebody who walks away
    table = PointMemory().read(Sweep(points, pose, 0.1, velocity)).table
    assert table[:, VELOCITY] == pytest.approx([0, 1.5], abs=1e-5)
    assert table[:, MOVING].tolist() == [0, 1]
    assert table[1, :3] == pytest.approx([5, 7, 1], abs=1e-5)


def test_a_cells_statistics_are_those_of_its_points_and_a_mover_is_kept_among_many():
    rng, pose = np.random.default_rng(0), Pose(Mount(1.0))
    mover = np.column_stack([rng.uniform([3.02, 0.02, -0.5], [3.28, 0.28, 0.5], (6, 3)), np.ones((6, 2))])
    clutter = np.column_stack([rng.uniform([4, -4, 0], [9, 4, 1], (900, 3)), np.full(900, 9), np.zeros(900)])
    sweep, cells = Sweep(np.vstack([mover, clutter]).astype(np.float32), pose, 0.1, STILL), CellMemory()
    cells.add(PointMemory().read(sweep).table, sweep)
    inputs = cells.inputs(sweep)
    assert len(inputs["cells"]) == MOST_CELLS
    (own,) = inputs["cells"][np.linalg.norm(inputs["places"] - (3.15, 0.15), axis=1) < 0.01]
    of = dict(zip(STATISTICS, own[0], strict=True))
    assert (of["frames"], of["points"]) == (1, 6)
    assert [of["x"] + 3.15, of["z"], of["zz"]] == pytest.approx(
        [mover[:, 0].mean(), mover[:, 2].mean() + 1, mover[:, 2].var()], abs=2e-3
    )


@settings(max_examples=6)
@given(st.floats(-3, 3), st.floats(-50, 50), st.floats(-3, 3))
def test_people_do_not_depend_on_the_worlds_origin_or_the_boards_roll(walk, yaw, x, roll):
    rolled = Mount(MOUNT.height, MOUNT.pitch, roll)
    plain, turned, gaps = Pipeline("ti", MOUNT.height, MOUNT.pitch), Pipeline("ti"), []
    for frame in list(walk.frames())[:50]:
        points = frame.points.copy()
        points[:, :3] = rolled.to_sensor(MOUNT.to_floor(points[:, :3]))
        ours, theirs = (
            plain.step(frame.points, frame.stamp),
            turned.step(points, frame.stamp, Pose(rolled, x, 3, yaw).matrix),
        )
        if ours and theirs:
            gaps.append(
                np.linalg.norm(
                    MOUNT.to_floor(ours[0].joints) - rolled.to_floor(theirs[0].joints), axis=1
                ).mean()
            )
    assert len(gaps) > 40
    assert np.median(gaps) < 0.05


def test_a_walkers_heading_is_their_way_and_the_left_ankle_leads_at_phase_0(walk):
    joints = MOUNT.to_floor(walk.labels.joints[0])
    heading = headings(joints)
    walking, phase, rate = gait(joints, heading, walk.stamps)
    way = np.gradient(joints[:, 0, :2], axis=0)[walking > 0]
    assert len(way) > 100
    assert np.median(np.cos(heading[walking > 0] - np.arctan2(way[:, 1], way[:, 0]))) > 0.95
    lead = ((joints[:, JOINT["left_ankle"]] - joints[:, JOINT["right_ankle"]])[walking > 0, :2] * way).sum(1)
    assert np.corrcoef(lead, np.cos(phase[walking > 0]))[0, 1] > 0.8
    assert 3 < np.median(rate[walking > 0]) < 8


def test_a_hindsight_path_follows_the_walker_among_static_points(walk):
    path, nobody_else = hindsight_paths(walk.stamps, clouds(walk), MOUNT, people=2)
    known = np.isfinite(path[:, 0])
    gaps = np.linalg.norm(path - MOUNT.to_floor(walk.labels.joints[0, :, 0])[:, :2], axis=1)[known]
    assert known.mean() > 0.9
    assert np.percentile(gaps, 90) < 0.35
    assert np.isnan(nobody_else).mean() > 0.9


def test_label_never_takes_a_clip_that_is_marked_for_testing(data, tmp_path, capsys):
    clips = [str(data / "clips" / "radhar" / f"walk_0{number}.npz") for number in (2, 3)]
    assert main(["label", *clips, "-o", str(tmp_path / "set")]) == 0
    assert "walk_03.npz: left out" in capsys.readouterr().out
    (scene,) = map(load_scene, (tmp_path / "set" / "train").iterdir())
    with np.load(clips[0]) as clip:
        assert np.allclose(scene.labels.joints[0, :, 0, :2], clip["path"], atol=1e-3)


def test_label_refuses_what_it_cannot_learn_from(tmp_path, scene, capsys):
    recordings = {
        "holds tensors": scene,
        "The radar moves": scenario("drive_by").record("points", MOUNT).scene,
        "Nobody walks": scenario("arm").record("points", MOUNT).scene,
    }
    for cause, recording in recordings.items():
        save_scene(recording, tmp_path / "take.npz")
        assert main(["label", str(tmp_path / "take.npz"), "-o", str(tmp_path / "set")]) == 1
        assert cause in capsys.readouterr().err
        assert not (tmp_path / "set").exists()


def test_stepping_frame_by_frame_remembers_what_training_does():
    torch = pytest.importorskip("torch")
    from radar_mesh_ros.lab.methods.sparse.recovery import SparseRecovery

    torch.manual_seed(0)
    network, points, context = SparseRecovery().eval(), torch.rand(2, 6, 64, 8), torch.rand(2, 6, 7)
    state, remembered = torch.zeros(2, network.state_size), []
    network.gru.register_forward_hook(lambda _, __, output: remembered.append(output[0]))
    with torch.no_grad():
        network(points, context)
        for frame in range(6):
            _, state = network.step(context[:, frame], points[:, frame], state)
    assert torch.allclose(state[:, : network.gru.hidden_size], remembered[0][:, -1], atol=1e-5)


def test_the_shipped_onnx_localiser_equals_its_weights(walk):
    torch = pytest.importorskip("torch")
    from radar_mesh_ros.lab.methods.assembly import load_networks

    model, points, cells = Model("ti"), PointMemory(), CellMemory()
    for cloud in clouds(walk)[:30]:
        sweep = Sweep(cloud, Pose(MOUNT), 0.1, STILL)
        cells.add(points.read(sweep).table, sweep)
    inputs = cells.inputs(sweep)
    with torch.no_grad():
        expected = load_networks(model)["localiser"](*(torch.tensor(each)[None] for each in inputs.values()))
    np.testing.assert_allclose(model.network("localiser", Runtime())(inputs)[0], expected[0], atol=1e-3)


@pytest.mark.parametrize("name", ["segmenter", "recovery"])
def test_the_other_shipped_onnx_networks_equal_their_weights(name):
    torch = pytest.importorskip("torch")
    from radar_mesh_ros.lab.methods.assembly import load_networks, method_of

    model, generator = Model("ti"), torch.Generator().manual_seed(0)
    graph = method_of(model.manifest.design).graph(name, load_networks(model)[name].eval())
    inputs = {key: torch.rand(each.shape, generator=generator) for key, each in graph.inputs.items()}
    with torch.no_grad():
        expected = graph.module(*inputs.values())
    outputs = model.network(name, Runtime())({key: each.numpy() for key, each in inputs.items()})
    for output, wanted in zip(outputs, expected if name == "recovery" else [expected], strict=True):
        np.testing.assert_allclose(output, wanted, atol=1e-4 if name == "segmenter" else 5e-4)


def test_a_mirrored_track_gives_the_mirrored_body():
    network, rng = Model("ti").network("recovery", Runtime()), np.random.default_rng(0)
    state = np.zeros((2, network.input_shape("state")[1]), np.float32)
    flip = np.array([1, -1, 1])
    for elapsed in (0, 0.1, 0.1, 0.1, 0.1):
        points = rng.normal([0, 0.1, 1, 0.6, 0.8, 0, 1, 1], [0.1, 0.2, 0.4, 0.1, 0.05, 0.05, 0, 0], (64, 8))
        context = np.array([2, 0.7, 0, 1.2, elapsed, 0, 0])
        inputs = {
            "context": np.float32([context, context * [1, -1, -1, 1, 1, 1, -1]]),
            "points": np.float32([points, points * [1, -1, 1, 1, 1, 1, 1, 1]]),
        }
        bodies, state = network(inputs | {"state": state})
    body, image = map(Estimate.unpack, bodies)
    assert abs(body.pelvis[1]) > 0.5
    np.testing.assert_allclose(body.pelvis, image.pelvis * flip, atol=0.005)
    np.testing.assert_allclose(body.rel_rotmats, mirror_pose(image.rel_rotmats), atol=0.05)
    np.testing.assert_allclose(body.log_radius, image.log_radius[MIRRORED], atol=0.02)


def test_adapt_teaches_ti_that_a_machine_in_the_room_is_nobody(walk, tmp_path):
    pytest.importorskip("torch")

    def counts(model, name, seed):
        pipeline, scene = (
            Pipeline(model, MOUNT.height, MOUNT.pitch),
            scenario(name, seed).record("points", MOUNT).scene,
        )
        return np.array([len(pipeline.step(frame.points, frame.stamp)) for frame in scene.frames()])

    walked, room, model = (tmp_path / name for name in ("walk.npz", "room.npz", "mine"))
    save_scene(walk, walked)
    save_scene(scenario("arm", 0).record("points", MOUNT).scene, room)
    options = ["--empty", str(room), "-o", str(model), "--steps", "100", "--device", "cpu"]
    assert main(["adapt", str(walked), *options]) == 0
    before, after = (np.mean([counts(each, "arm", seed) > 0 for seed in (1, 3, 4)]) for each in ("ti", model))
    assert before > 0.5
    assert after < 0.1
    assert (counts(model, "fall", 2)[15:] == 1).mean() > 0.9
    assert Model(model).manifest.training_data[0]["dataset"] == "unlabelled recordings"
