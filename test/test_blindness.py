"""A radar that cannot see gives an error, never an empty room. Valid input never gives one."""

from contextlib import suppress
from dataclasses import replace
from itertools import islice, permutations, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from radar_mesh_ros import Pipeline
from radar_mesh_ros.core.errors import FrameError, UnsuitableInputError, WrongModelError
from radar_mesh_ros.core.grid import Grid
from radar_mesh_ros.core.pose import Mount, Pose
from radar_mesh_ros.io.recordings.clips import load_clip
from radar_mesh_ros.io.recordings.opening import open_recording
from radar_mesh_ros.lab.simulation.scenario import Scenario
from radar_mesh_ros.lab.simulation.scenarios import scenario
from radar_mesh_ros.perception.detection import Sweep
from radar_mesh_ros.perception.monitors import Monitor
from radar_mesh_ros.perception.monitors.radars import model_for

EMPTY = np.zeros((0, 4), np.float32)
MOUNT = Mount(1.5)


@pytest.fixture(scope="module")
def inputs(frames):
    """By model: (points, stamp) of somebody who walks, in view from the first frame."""
    sparse = scenario("wander", 1).record("points", MOUNT).scene
    return {
        "vayyar": [(frame.points, frame.stamp) for frame in frames],
        "ti": [(frame.points, frame.stamp) for frame in islice(sparse.frames(), 150)],
    }


def outcomes(pipeline, frames):
    """For each frame, its people or its error."""
    results = []
    for points, stamp in frames:
        try:
            results.append(pipeline.step(points, stamp))
        except UnsuitableInputError as error:
            results.append(error)
    return results


def errors(frames, radar="points", mount=MOUNT, poses=None, seen=False):
    """For each frame, the monitor's error in words, or nothing. No network is run."""
    monitor, constant, results = Monitor(radar), Pose(mount), []
    for index, (points, stamp) in enumerate(frames):
        pose = poses[index] if poses else constant
        try:
            admitted, _ = monitor.admit(np.asarray(points, np.float32), stamp, pose)
            monitor.observe(Sweep(admitted, pose, 0.1, np.zeros(3)), [(3, 0, 1)] * seen, [(0, 0)] * seen)
            results.append("")
        except UnsuitableInputError as error:
            results.append(str(error))
    return results


def changed(frames, change):
    return [(change(points), stamp) for points, stamp in frames]


def moved(matrix):
    return lambda points: np.column_stack([points[:, :3] @ matrix, points[:, 3:]])


def in_decibels(peak, per_decade=20):
    return lambda p: np.column_stack([p[:, :3], per_decade * np.log10(p[:, 3] / p[:, 3].max()) + peak])


def joints(results):
    return np.array([person.joints for people in results for person in people])


def densified(points):
    grid = Grid()
    tensor = np.zeros(grid.shape, np.float32)
    tensor[tuple(grid.nearest(MOUNT.to_floor(points[:, :3]).T))] = points[:, 3]
    lattice = MOUNT.to_sensor(grid.position(np.indices(grid.shape).reshape(3, -1)).T)
    return np.column_stack([lattice, tensor.ravel()])


@pytest.mark.parametrize(("model", "other"), [("vayyar", "ti"), ("ti", "vayyar")])
def test_the_other_models_input_is_refused_from_its_first_frame(inputs, model, other):
    results = outcomes(
        Pipeline(model, 1.5), inputs[other][:15] + changed(inputs[model][15:25], lambda _: EMPTY)
    )
    assert all(isinstance(each, WrongModelError) and each.model == other for each in results)
    assert model_for(points for points, _ in inputs[other]) == other


def test_a_change_of_radar_is_noticed_and_so_is_its_return(inputs):
    results = errors(inputs["vayyar"][:20] + inputs["ti"][17:30] + inputs["vayyar"][36:40], "tensor")
    assert not any(results[:20] + results[33:])
    assert all("Use the model 'ti'" in each for each in results[25:33])


def test_mars_is_refused_by_the_tensor_model_at_once(mars):
    for path in sorted(mars.rglob("subject1/radar_data*.mat"))[:4]:
        frames = [(frame.points, frame.stamp) for frame in islice(open_recording(path).frames(), 20)]
        assert all("'ti'" in each for each in errors(frames, "tensor", Mount(1.0)))


@pytest.mark.parametrize("model", ["vayyar", "ti"])
@pytest.mark.parametrize(
    ("matrix", "cause"),
    [
        (1000 * np.eye(3), "in millimetres"),
        (100 * np.eye(3), "centimetres"),
        (0.001 * np.eye(3), "metres"),
        (np.array([[0, 1, 0], [-1, 0, 0], [0, 0, 1]]), "axes"),
        (Mount(1.5, -1.0).rotation, "mount_pitch"),
        (np.diag([1, 1, 0]), "no elevation"),
    ],
    ids=["mm", "cm", "km", "vendor axes", "pitch", "flat"],
)
def test_misplaced_points_are_refused_with_the_cause(inputs, model, matrix, cause):
    results = outcomes(Pipeline(model, 1.5), changed(inputs[model][:14], moved(matrix)))
    assert all(cause in str(each) for each in results[-3:])
    assert results.count([]) <= (10 if model == "ti" else 0)


def test_voxels_of_another_size_are_refused(inputs):
    assert all(
        "apart" in each for each in errors(changed(inputs["vayyar"][:5], moved(np.eye(3) / 3)), "tensor")
    )


def test_points_that_are_all_out_of_reach_are_only_suspected(inputs):
    pipeline = Pipeline("ti", 1.5)
    far = changed(inputs["ti"][:12], lambda points: points + np.array([14, 0, 0, 0, 0]))
    assert outcomes(pipeline, far) == [[]] * 12
    assert "within 10 m" in pipeline.suspicion


@pytest.mark.parametrize("peak", [-60, 0, 3])
def test_a_tensor_in_decibels_gives_the_same_person(inputs, peak):
    frames = inputs["vayyar"][:12]
    np.testing.assert_allclose(
        joints(outcomes(Pipeline("vayyar", 1.5), changed(frames, in_decibels(peak)))),
        joints(outcomes(Pipeline("vayyar", 1.5), frames)),
        atol=2e-3,
    )


@pytest.mark.parametrize("change", [in_decibels(0, per_decade=1), in_decibels(90)])
def test_another_logarithm_is_refused(inputs, change):
    assert all("logarithm" in each for each in errors(changed(inputs["vayyar"][:5], change), "tensor"))


@pytest.mark.parametrize(("unit", "name"), [(1e3, "milli"), (1e6, "micro"), (1e9, "nano")])
def test_stamps_in_other_units_are_put_right_or_named(inputs, unit, name):
    frames = inputs["vayyar"][:10]
    unix = [(points, (1.8e9 + stamp) * unit) for points, stamp in frames]
    np.testing.assert_allclose(
        joints(outcomes(Pipeline("vayyar", 1.5), unix)),
        joints(outcomes(Pipeline("vayyar", 1.5), frames)),
        atol=2e-3,
    )
    from_boot = [(points, stamp * unit) for points, stamp in frames]
    assert all(f"{name}seconds" in each for each in errors(from_boot, "tensor")[2:])


@pytest.mark.parametrize(
    ("stamps", "cause"),
    [
        ([2.0 * tick for tick in range(10)], "at that rate"),
        ([tick / 10 + 500 * (tick % 2) for tick in range(10)], "jumping back"),
        ([0, 0.1, 3, 15, 17, 90, 200, 204, 204.1, 0], ""),
    ],
)
def test_stamps_by_which_nobody_can_be_followed_are_refused_but_pauses_are_not(stamps, cause):
    results = errors([(EMPTY, stamp) for stamp in stamps])
    assert all(cause in each for each in results[5:]) if cause else not any(results)


@pytest.mark.parametrize(("model", "radar"), [("vayyar", "tensor"), ("ti", "points")])
@pytest.mark.parametrize(("period", "loop"), [(0.1, 1), (0, 1), (0.1, 3)])
def test_frozen_frames_are_refused_until_they_change(inputs, model, radar, period, loop):
    live = inputs[model]
    frozen = [(live[10 + tick % loop][0], live[10][1] + period * tick) for tick in range(18)]
    results = errors([*live[:10], *frozen, (live[20][0], frozen[-1][1] + 0.1)], radar)
    assert not any(results[:15])
    assert all("frozen" in each for each in results[-3:-1])
    assert not results[-1]


def test_a_whole_tensor_is_checked_too(inputs):
    whole = [densified(points) for points, _ in inputs["vayyar"][:7]]
    assert not any(errors([(whole[tick % 7], tick / 12) for tick in range(30)], "tensor"))
    assert "frozen" in errors([(whole[0], tick / 12) for tick in range(30)], "tensor")[-1]


def test_static_points_may_repeat_exactly():
    rng = np.random.default_rng(0)
    walls = np.column_stack([rng.uniform([1, -2, -1], [6, 2, 1], (12, 3)), rng.random(12), np.zeros(12)])
    assert not any(errors([(walls[:5], tick / 10) for tick in range(600)]))
    many = errors([(walls, tick / 10) for tick in range(70)])
    assert not any(many[:45])
    assert "frozen" in many[-1]


@pytest.mark.parametrize("brightness", [10, 25])
def test_glare_that_lifts_the_sensors_threshold_over_the_person_is_blindness(inputs, brightness):
    def dazzled(points):
        glare = [2, -1.5, 0, brightness * points[:, 3].max()]
        return np.vstack([points[points[:, 3] > 0.095 * glare[3]], glare])

    frames = inputs["vayyar"]
    results = errors(changed(frames[:16], dazzled) + frames[16:18], "tensor")
    assert all("dazzled: an echo at (2.0, -1.5, 0.0)" in each for each in results[13:16])
    assert not any(results[16:])


def test_a_wide_glare_is_known_by_how_bright_people_were(inputs):
    rng, frames = np.random.default_rng(0), inputs["vayyar"]
    blob = np.indices((7, 7, 7)).reshape(3, -1).T - 3
    levels = 300 * frames[0][0][:, 3].max() * np.exp(-(blob**2).sum(1) / 12)
    monitor, pose = Monitor("tensor"), Pose(MOUNT)
    for points, stamp in frames[:5]:
        monitor.observe(Sweep(monitor.admit(points, stamp, pose)[0], pose, 0.1, None), [(3, 0, 1)], [(0, 0)])

    def shine():
        for tick in range(5, 40):
            glare = np.column_stack([blob * 0.05 + (2, 0, 0), levels * rng.uniform(0.95, 1.05, len(blob))])
            points, _ = monitor.admit(glare.astype(np.float32), tick / 12, pose)
            monitor.observe(Sweep(points, pose, 0.1, None), [], [])

    with pytest.raises(UnsuitableInputError, match="dazzled"):
        shine()


def test_a_real_radar_is_covered_when_its_fixed_reflectors_vanish(data):
    clip = load_clip(data / "clips" / "radhar" / "walk_00.npz")
    frames = list(zip(clip.frames, clip.stamps.tolist(), strict=True))
    leakage = changed(frames[200:290], lambda points: points[np.linalg.norm(points[:, :3], axis=1) < 0.3])
    results = errors(frames[:200] + leakage + frames[290:295], mount=clip.mount, seen=True)
    assert not any(results[:200] + results[290:])
    assert all("covered" in each for each in results[260:290])


def test_something_that_moves_against_the_antenna_is_a_cover():
    rng = np.random.default_rng(0)
    hand = [rng.uniform([0.1, -0.1, -0.1, 1, -0.3], [0.3, 0.1, 0.1, 9, 0.3], (9, 5)) for _ in range(6)]
    assert "Uncover" in errors([(points, tick / 10) for tick, points in enumerate(hand)])[-1]


def test_a_radar_that_moves_is_blind_unless_it_has_a_pose():
    scene = Scenario(seconds=4, speed=0.5, turn_rate=0.2).record("points", Mount(0.6), seed=2).scene
    frames = [(frame.points, frame.stamp) for frame in scene.frames()]
    assert not any(errors(frames, poses=[scene.pose(index) for index in range(len(frames))]))
    parked = [(EMPTY, 4.1 + tick / 10) for tick in range(20)]
    results = errors(frames + parked, mount=scene.mount)
    speeds = [float(each.split("moving at ")[1].split()[0]) for each in results[15:40]]
    assert abs(np.median(speeds) - 0.5) < 0.11
    assert not results[-1]


_SWAPS = [
    np.eye(3)[list(order)] * signs for order in permutations(range(3)) for signs in product((1, -1), repeat=3)
]
_FAULTS = st.one_of(
    st.sampled_from([1e-3, 1e-2, 10, 39.37, 100, 1000]).map(lambda scale: ("move", scale * np.eye(3))),
    st.floats(-3, 3).map(lambda power: ("move later", 10**power * np.eye(3))),
    st.sampled_from([swap for swap in _SWAPS if swap[0, 0] != 1]).map(lambda swap: ("move", swap)),
    st.sampled_from(_SWAPS).map(lambda swap: ("move later", swap)),
    st.just(("freeze", None)),
    st.just(("blackout", None)),
)


@settings(max_examples=30)
@given(st.sampled_from(["vayyar", "ti"]), _FAULTS, st.integers(10, 20), st.booleans())
def test_no_fault_turns_a_person_into_an_empty_room(inputs, model, fault, start, from_the_first):
    (kind, matrix), frames = fault, inputs[model]
    if from_the_first and kind in ("move", "freeze"):
        start = 0
    change = {"freeze": lambda _: frames[start][0], "blackout": lambda _: EMPTY}.get(kind, moved(matrix))
    results = outcomes(Pipeline(model, 1.5), frames[:start] + changed(frames[start : start + 24], change))
    assert [] not in results[10:]
    if kind == "freeze":
        assert "frozen" in str(results[-1])


@given(st.sampled_from(["tensor", "points", "pseudo"]), st.integers(0, 10**6))
def test_junk_gives_nothing_worse_than_a_frame_error(radar, seed):
    rng, monitor, pose = np.random.default_rng(seed), Monitor(radar), Pose(MOUNT)
    junk = np.array([np.nan, np.inf, -np.inf, 0, 3e38, -3e38, 1e-40, 1], np.float32)
    share, count = rng.choice([0.02, 0.3, 1]), rng.choice([2, 40, 400])
    with np.errstate(all="raise", under="ignore"):
        for tick in range(25):
            points = rng.normal([3, 0, 0, 5, 0], 1, (rng.integers(count), 5)).astype(np.float32)
            points = np.where(rng.random(points.shape) < share, rng.choice(junk, points.shape), points)
            points = points[:, : rng.choice([4, 5, 5, 5])]
            before = points.copy()
            with suppress(FrameError):
                monitor.observe(Sweep(monitor.admit(points, tick / 8, pose)[0], pose, 0.1, None), [], [])
            np.testing.assert_array_equal(points, before)


def test_no_real_clip_is_refused_and_each_is_for_ti(data):
    paths = sorted((data / "clips").glob("*/*.npz"))
    assert len(paths) > 100
    for path in paths:
        clip = load_clip(path)
        frames = list(zip(clip.frames[:900], clip.stamps.tolist(), strict=False))
        assert not any(errors(frames, mount=clip.mount, seen=True)), path
        assert not any(errors(frames[:30], mount=clip.mount)), path
        assert model_for(clip.frames) == "ti", path


def test_mars_is_never_refused(mars):
    for path in sorted(mars.rglob("subject3/radar_data[378].mat")):
        frames = [(frame.points, frame.stamp) for frame in open_recording(path).frames()]
        assert not any(errors(frames, mount=Mount(1.0))), path


@pytest.mark.parametrize("seed", range(6))
def test_a_room_of_machines_is_never_refused(seed):
    scene = scenario("machines", seed).record("points", MOUNT, seed, varied=True).scene
    assert not any(errors([(frame.points, frame.stamp) for frame in scene.frames()]))


@pytest.mark.parametrize("count", [3, 30, 900])
def test_a_small_turned_tensor_is_still_a_tensor(frames, count):
    turn = moved(replace(Pose(Mount(0, 0.03)), yaw=np.radians(3)).rotation)
    small = [(turn(each.points[np.argsort(-each.points[:, 3])[:count]]), each.stamp) for each in frames[:60]]
    assert not any(errors(small, "tensor"))
    assert model_for(points.astype(np.float32) for points, _ in small) == "vayyar"


@pytest.mark.parametrize(
    ("radar", "seeds"), [("tensor", [1, 2, 14]), ("tensor", [1, 2, 16]), ("points", [2, 2, 15])]
)
def test_flickering_furniture_is_neither_a_walker_nor_a_moving_radar(radar, seeds):
    pytest.importorskip("torch")
    from radar_mesh_ros.core.body.model import load_body
    from radar_mesh_ros.lab.simulation.staging import Stage
    from radar_mesh_ros.lab.simulation.suites import empty_scene

    room = empty_scene(Stage(radar, load_body()), np.random.default_rng([0, *seeds]))
    assert not any(errors([(frame.points, frame.stamp) for frame in room.frames()], radar, room.mount))


@pytest.mark.parametrize("seed", range(7))
def test_a_robot_arm_in_an_empty_room_is_no_walker_whom_the_mounting_hides(seed):
    mount = Mount(1.3, 0.1)
    room = scenario("arm", seed).record("points", mount, seed=1).scene
    assert not any(errors([(frame.points, frame.stamp) for frame in room.frames()], mount=mount))
