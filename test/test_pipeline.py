import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from bodies import reference_of
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from radar_mesh_ros import Pipeline, RadarMeshError, State
from radar_mesh_ros.core.errors import FrameError, ModelError, SettingError, UnsuitableInputError
from radar_mesh_ros.core.frames import MAX_POINTS
from radar_mesh_ros.core.grid import Grid
from radar_mesh_ros.core.pose import Mount
from radar_mesh_ros.perception.cloud import clean
from radar_mesh_ros.perception.design import Design
from radar_mesh_ros.perception.model import SHIPPED

EMPTY = np.zeros((0, 4), np.float32)


def play(pipeline, frames, change=lambda points: points, delay=0.0):
    return [pipeline.step(change(frame.points), frame.stamp + delay) for frame in frames]


def joints(results):
    return np.array([person.joints for people in results for person in people])


def silence(pipeline, start, seconds):
    return [pipeline.step(EMPTY, start + tick / 12) for tick in range(1, round(12 * seconds) + 1)]


def sparse(frames):
    """A few dozen points a frame, off any lattice."""
    rng = np.random.default_rng(0)
    for frame in frames:
        points = frame.points[
            rng.choice(len(frame.points), 40, p=frame.points[:, 3] / frame.points[:, 3].sum())
        ]
        points[:, :3] += rng.normal(0, 0.03, (40, 3))
        yield type(frame)(frame.stamp_ns, points)


def test_the_person_in_the_builtin_scene_is_followed(pipeline, scene, frames):
    results = play(pipeline, frames)
    assert all([person.id for person in people] == [1] for people in results[3:])
    truth = scene.labels.joints[0, 3:]
    errors = np.linalg.norm(joints(results[3:]) - truth, axis=2)
    assert errors.mean() < 0.11
    assert 0.8 < (errors < [people[0].joint_radius for people in results[3:]]).mean() < 1
    for start, end in ((6, 20), (38, 52), (140, 150)):  # walking in, waving, walking out
        velocity = np.mean([people[0].velocity for people in results[start:end]], 0)
        way = scene.labels.joints[0, end, 0] - scene.labels.joints[0, start, 0]
        np.testing.assert_allclose(velocity, way * 12 / (end - start), atol=0.2)


def test_shape_settles_and_joints_do_not_lag(pipeline, scene, frames):
    people = [found[0] for found in play(pipeline, frames)[3:]]
    assert np.abs(np.diff([person.betas for person in people[100:]], axis=0)).max() < 0.03
    assert len({person.gender > 0.5 for person in people}) == 1
    assert np.abs(np.diff([person.gender for person in people[100:]])).max() < 0.01
    ours, truth = np.array([person.joints for person in people]), scene.labels.joints[0, 3:]
    errors = [np.linalg.norm(ours[3:] - truth[3 - lag : len(truth) - lag], axis=2).mean() for lag in range(4)]
    assert np.argmin(errors) == 0


@pytest.mark.parametrize("own_body", [False, True])
def test_parameters_reproduce_joints_and_mesh_in_smplx(frames, other_body, own_body):
    pipeline = Pipeline("vayyar", 1.5, 0.1, body_model=other_body if own_body else None)
    (person,) = play(pipeline, frames[:45])[-1]
    vertices, posed = reference_of(person)
    assert np.abs(posed - person.joints).max() < 1e-4
    assert np.abs(vertices - person.vertices).max() < 1e-4
    assert (person.x, person.y, person.z) == tuple(person.joints[0])
    assert person.body_model == own_body


def test_a_users_body_keeps_the_joints_where_they_were(pipeline, frames, other_body):
    ours, theirs = (
        play(pipeline, frames[:110]),
        play(Pipeline("vayyar", 1.5, body_model=other_body), frames[:110]),
    )
    shifts = np.linalg.norm(joints(ours) - joints(theirs), axis=2)
    assert shifts.mean() < 0.015
    assert shifts.max() < 0.05
    assert np.abs(theirs[-1][0].betas).max() < 4


@settings(max_examples=8)
@given(st.integers(0, 10**6))
def test_results_do_not_depend_on_intensity_scale_or_point_order(frames, seed):
    rng = np.random.default_rng(seed)
    changed = play(
        Pipeline("vayyar", 1.5),
        frames[:20],
        lambda points: rng.permutation(points) * [1, 1, 1, 10 ** rng.uniform(-12, 12)],
    )
    np.testing.assert_allclose(joints(changed), joints(play(Pipeline("vayyar", 1.5), frames[:20])), atol=1e-3)


def test_ti_uses_only_the_rank_of_intensity(frames):
    clouds = list(sparse(frames[:40]))
    linear = joints(play(Pipeline("ti", 1.5), clouds))
    decibels = joints(
        play(Pipeline("ti", 1.5), clouds, lambda p: np.column_stack([p[:, :3], 20 * np.log10(p[:, 3]) - 30]))
    )
    assert len(linear) > 25
    np.testing.assert_array_equal(linear, decibels)


def test_a_pitched_sensor_sees_the_same_person(pipeline, scene, frames):
    tilted = Mount(scene.mount.height, 0.3)
    level = joints(play(pipeline, frames[:20]))
    seen = play(
        Pipeline("vayyar", tilted.height, tilted.pitch),
        frames[:20],
        lambda p: np.column_stack([tilted.to_sensor(scene.mount.to_floor(p[:, :3])), p[:, 3]]),
    )
    np.testing.assert_allclose(tilted.to_floor(joints(seen)), scene.mount.to_floor(level), atol=1e-3)
    # Pitch is positive downwards: the boresight of a sensor 1 m up, at 45 degrees, meets the floor 1 m ahead.
    np.testing.assert_allclose(Mount(1.0, np.pi / 4).to_floor(np.array([2**0.5, 0, 0])), [1, 0, 0], atol=1e-6)


def test_junk_points_change_nothing(pipeline, frames):
    junk = np.array(
        [
            [np.nan, 0, 0, 1],
            [2, np.inf, 0, 1],
            [0, 0, 0, 1e9],
            [40, 0, 0, 1e9],
            [2, 0, 0, np.nan],
            [1e38, 1e38, 0, 1],
        ],
        np.float32,
    )
    dirty = play(Pipeline("vayyar", 1.5), frames[:15], lambda points: np.vstack([junk, points]))
    np.testing.assert_array_equal(joints(dirty), joints(play(pipeline, frames[:15])))


def test_a_fully_dense_tensor_gives_what_its_non_zero_voxels_give(pipeline, scene, frames):
    grid = Grid()
    lattice = scene.mount.to_sensor(grid.position(np.indices(grid.shape).reshape(3, -1)).T)

    def densify(points):
        tensor = np.zeros(grid.shape, np.float32)
        tensor[tuple(grid.nearest(scene.mount.to_floor(points[:, :3]).T))] = points[:, 3]
        return np.column_stack([lattice, tensor.ravel()])

    np.testing.assert_allclose(
        joints(play(Pipeline("vayyar", 1.5), frames[:30], densify)),
        joints(play(pipeline, frames[:30])),
        atol=1e-4,
    )


@pytest.mark.parametrize("model", ["vayyar", "ti"])
def test_an_empty_room_gives_no_person(model):
    assert not any(silence(Pipeline(model, 1.5), 0, 10))


@given(
    st.sampled_from(["vayyar", "ti"]),
    st.lists(
        st.tuples(arrays(np.float32, st.tuples(st.integers(0, 40), st.integers(4, 5))), st.floats(-1e9, 4e9)),
        max_size=4,
    ),
)
def test_any_numbers_give_finite_people_or_a_frame_error(frames, model, inputs):
    pipeline = Pipeline(model, 1.5)
    play(pipeline, frames[:3] if model == "vayyar" else sparse(frames[:3]))
    for points, stamp in inputs:
        try:
            assert all(np.isfinite(person.joints).all() for person in pipeline.step(points, stamp))
        except FrameError as error:
            assert str(error).endswith(".")


@pytest.mark.parametrize(
    ("points", "stamp", "expected"),
    [
        (np.zeros((5, 3)), 0, r"\(N, 4\)"),
        ([["a"] * 4], 0, "numbers"),
        (EMPTY, np.nan, "stamp"),
        (np.zeros((MAX_POINTS + 1, 4), np.float32), 0, "limit"),
    ],
)
def test_a_bad_frame_is_explained_and_loses_nothing(pipeline, frames, points, stamp, expected):
    first = play(pipeline, frames[:5])
    with pytest.raises(FrameError, match=expected):
        pipeline.step(points, stamp)
    np.testing.assert_array_equal(
        joints(first + play(pipeline, frames[5:10])), joints(play(Pipeline("vayyar", 1.5), frames[:10]))
    )


def test_time_jumping_back_starts_afresh(pipeline, frames):
    first = play(pipeline, frames[:70])
    again = play(pipeline, frames[:20])
    np.testing.assert_allclose(joints(again), joints(first[:20]), atol=1e-5)
    assert {person.id for people in again for person in people} == {2}


def test_the_epoch_does_not_matter(pipeline, frames):
    np.testing.assert_allclose(
        joints(play(Pipeline("vayyar", 1.5), frames[:30], delay=1.8e9)),
        joints(play(pipeline, frames[:30])),
        atol=2e-3,
    )


def test_frames_without_times_are_taken_at_the_nominal_rate(pipeline, scene, frames):
    (person,) = [pipeline.step(frame.points, 0.0) for frame in frames[:40]][-1]
    assert person.id == 1
    assert np.linalg.norm(person.joints - scene.labels.joints[0, 39], axis=1).mean() < 0.15


def test_someone_who_fades_in_place_is_held_until_they_move(pipeline, frames):
    (seen,) = play(pipeline, frames[:60])[-1]
    faded = silence(pipeline, frames[59].stamp, 5)
    assert all([person.id for person in people] == [seen.id] for people in faded)
    (held,) = pipeline.step(EMPTY, 100.0)  # after a gap in the frames, too
    assert held.state == State.HELD
    assert not held.velocity.any()
    assert (held.joint_radius > seen.joint_radius).all()
    assert (np.linalg.norm(held.joints - seen.joints, axis=1) < held.joint_radius).mean() > 0.8
    (back,) = play(pipeline, frames[60:70], delay=96)[-1]
    assert (back.id, back.state) == (seen.id, State.SEEN)


def test_held_people_can_be_cleared(pipeline, frames):
    play(pipeline, frames[:60])
    assert pipeline.clear_held() == 0
    assert silence(pipeline, frames[59].stamp, 3)[-1]
    assert pipeline.clear_held() == 1
    assert pipeline.step(EMPTY, 8.1) == []


@pytest.mark.parametrize("last", [14, 18, 145, 150])
def test_someone_who_vanishes_while_walking_is_held_with_a_radius_that_covers_the_walk(
    pipeline, scene, frames, last
):
    (seen,) = play(pipeline, frames[:last])[-1]
    for index, people in enumerate(silence(pipeline, frames[last - 1].stamp, 4), last):
        (person,) = people
        assert person.id == seen.id
        if index < len(scene) and person.state == State.HELD:
            assert (
                np.linalg.norm(person.joints[0] - scene.labels.joints[0, index, 0]) < person.joint_radius[0]
            )
    assert person.state == State.HELD
    assert person.joint_radius[0] > 1


def test_input_for_the_other_model_is_refused_by_name(frames):
    for model, wrong, right, name in (
        ("vayyar", list(sparse(frames)), frames, "'ti'"),
        ("ti", frames, list(sparse(frames)), "'vayyar'"),
    ):
        pipeline = Pipeline(model, 1.5)
        with pytest.raises(UnsuitableInputError, match=name):
            play(pipeline, wrong[:36])
        with pytest.raises(UnsuitableInputError):
            silence(pipeline, wrong[26].stamp, 0.1)
        verdicts = []
        for frame in right[28:100]:
            try:
                verdicts.append(len(pipeline.step(frame.points, frame.stamp)))
            except UnsuitableInputError:
                verdicts.append(None)
        assert verdicts[-1] == 1


@pytest.mark.parametrize("count", [0, 3, 30])
def test_a_nearly_empty_tensor_is_neither_a_person_nor_a_fault(pipeline, count):
    rng, grid = np.random.default_rng(0), Grid()
    for tick in range(720):
        xyz = pipeline.mount.to_sensor(grid.position(rng.integers(grid.shape, size=(count, 3)).T).T)
        assert pipeline.step(np.column_stack([xyz, rng.random(count)]), tick / 12) == []


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, "mount_height"),
        ({"mount_height": 150}, "metres"),
        ({"mount_height": 1, "mount_pitch": 15}, "radians"),
    ],
)
def test_the_mounting_is_required_and_checked(options, expected):
    with pytest.raises(SettingError, match=expected):
        Pipeline("vayyar", **options).step(EMPTY, 0)


@pytest.mark.parametrize("file", ["manifest.json", "localiser.onnx", "recovery.onnx"])
@pytest.mark.parametrize("damage", ["cut", "delete"])
def test_a_damaged_model_is_explained(tmp_path, file, damage):
    folder = shutil.copytree(SHIPPED / "ti", tmp_path / "model")
    if damage == "cut":
        (folder / file).write_bytes((folder / file).read_bytes()[:-200])
    else:
        (folder / file).unlink()
    with pytest.raises(ModelError, match=file):
        Pipeline(folder, 1.0)


@pytest.mark.parametrize(
    ("change", "expected"), [({"format": 99}, "Upgrade"), ({"body_model": 1}, "Set body_model")]
)
def test_a_model_that_needs_something_else_says_so(tmp_path, change, expected):
    manifest = shutil.copytree(SHIPPED / "ti", tmp_path / "model") / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | change))
    with pytest.raises(RadarMeshError, match=expected):
        Pipeline(manifest.parent, 1.0)


def test_running_a_model_needs_neither_ros_nor_torch():
    code = "import sys, radar_mesh_ros as r; r.Pipeline('ti', 1).step([], 0);"
    code += "print({'torch', 'rclpy', 'rosbags'} & set(sys.modules))"
    assert (
        subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
        == "set()\n"
    )


def test_a_radar_without_elevation_stays_refused_but_one_level_frame_is_not(frames):
    clouds = list(sparse(frames[:3]))
    flat, whole = Pipeline("ti", 1.5), Pipeline("ti", 1.5)
    play(whole, clouds[:2])
    play(whole, clouds[2:], lambda points: points * [1, 1, 0, 1])
    for points in (clouds[0].points * [1, 1, 0, 1], EMPTY):
        with pytest.raises(UnsuitableInputError, match="no elevation"):
            flat.step(points, 0)


@pytest.mark.parametrize("provider", ["cuda", "AzureExecutionProvider", "gpu"])
def test_a_provider_that_is_absent_is_refused_by_name(provider):
    onnxruntime = pytest.importorskip("onnxruntime")
    if "CUDAExecutionProvider" in onnxruntime.get_available_providers():
        pytest.skip("this onnxruntime has CUDA")
    with pytest.raises(SettingError, match=f"'{provider}'.* only cpu.*onnxruntime-gpu"):
        Pipeline("vayyar", 1.5, provider=provider)
    assert Pipeline("vayyar", 1.5, provider="CPUExecutionProvider").step(EMPTY, 0) == []


@pytest.mark.filterwarnings("ignore:Specified provider")
def test_a_provider_that_does_not_start_is_not_replaced_by_the_cpu(monkeypatch):
    monkeypatch.setattr(
        "onnxruntime.get_available_providers", lambda: ["CUDAExecutionProvider", "CPUExecutionProvider"]
    )
    with pytest.raises(SettingError, match="could not start CUDAExecutionProvider"):
        Pipeline("vayyar", 1.5, provider="cuda")


@settings(max_examples=10)
@given(st.integers(0, 2**32 - 1), st.floats(0.2, 30))
def test_a_dense_tensor_keeps_exactly_the_points_over_4_percent_of_the_usable_peak(seed, power):
    rng = np.random.default_rng(seed)
    points = rng.uniform([1, -2, -1, 0], [5, 2, 1, 1], (40_000, 4)).astype(np.float32)
    points[:, 3] **= power
    junk = rng.random(len(points)) < 0.1
    points[junk] *= (-1, 1, 1, 100)
    kept = points[~junk & (points[:, 3] > np.float32(0.04) * points[~junk, 3].max())]
    cloud = clean(points, Mount(1.5), Design("default", "tensor"))
    np.testing.assert_array_equal(cloud.rows[:3].T, kept[:, :3])
