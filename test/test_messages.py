from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from clouds import CODES, corrupt, pack
from hypothesis import given, settings
from hypothesis import strategies as st

from radar_mesh_ros import people_from_message
from radar_mesh_ros.core.body.person import RECORD, to_records
from radar_mesh_ros.core.errors import FrameError, ModelError, SettingError
from radar_mesh_ros.core.pose import Mount, Pose
from radar_mesh_ros.io.messages.clouds import axes_matrix, cloud_arguments, describe_fields, radar_points
from radar_mesh_ros.io.messages.reflections import read_reflections, reflection_records
from radar_mesh_ros.perception.extractor import Extractor
from radar_mesh_ros.perception.model import Model
from radar_mesh_ros.perception.pipeline import Pipeline
from radar_mesh_ros.perception.recoverer import Recoverer

XYZ = {"x": [1, 2], "y": [3, 4], "z": [5, 6]}


def message(records):
    fields = [SimpleNamespace(**field) for field in describe_fields(records.dtype)]
    return SimpleNamespace(fields=fields, data=records.tobytes(), **cloud_arguments(records))


@given(st.data())
def test_any_layout_gives_the_same_points(data):
    names = [
        "x",
        "y",
        "z",
        data.draw(st.sampled_from(["intensity", "I", "snr", "RCS"])),
        data.draw(st.sampled_from(["velocity", "doppler"])),
    ]
    height, width = data.draw(st.integers(1, 3)), data.draw(st.integers(1, 5))
    values = np.random.default_rng(height + 3 * width).integers(0, 100, (height * width, 6))
    columns = dict(data.draw(st.permutations(list(zip([*names, "ring"], values.T.tolist(), strict=True)))))
    kinds = {name: data.draw(st.sampled_from(list(CODES))) for name in columns}
    gaps = {name: data.draw(st.integers(0, 5)) for name in columns}
    cloud = pack(columns, kinds, gaps, data.draw(st.booleans()), height, data.draw(st.integers(0, 9)))
    np.testing.assert_array_equal(radar_points(cloud), values[:, :5])


def test_drivers_habits_are_tolerated():
    cloud = pack(XYZ, height=2)
    cloud.row_step = cloud.fields[0].count = 0
    np.testing.assert_array_equal(radar_points(cloud), [[1, 3, 5, 1], [2, 4, 6, 1]])
    blank = SimpleNamespace(
        height=0, width=0, fields=[], is_bigendian=False, point_step=0, row_step=0, data=b""
    )
    assert radar_points(blank).shape == (0, 4)


def test_other_axes_are_turned_into_rep_103():
    np.testing.assert_array_equal(
        radar_points(pack(XYZ), axes_matrix("Right, Forward, Up"))[0, :3], [3, -1, 5]
    )
    for axes in ("right,left,up", "x,y,z", "forward,left"):
        with pytest.raises(SettingError, match="right,forward,up"):
            axes_matrix(axes)


def test_bad_clouds_are_explained():
    with pytest.raises(FrameError, match="no usable field z; its fields are 'x', 'y'"):
        radar_points(pack({"x": [1], "y": [1]}))
    for change, expected in (
        ({"data": b"123"}, "truncated"),
        ({"point_step": 8}, "does not fit"),
        ({"width": 2**31}, "limit"),
    ):
        with pytest.raises(FrameError, match=expected):
            radar_points(SimpleNamespace(**vars(pack(XYZ)) | change))
    with pytest.raises(FrameError, match="human_mesh"):
        people_from_message(pack(XYZ))


def test_people_survive_the_message(pipeline, frames):
    (sent,) = [pipeline.step(frame.points, frame.stamp) for frame in frames[:8]][-1]
    (received,) = people_from_message(message(to_records([sent])))
    for name in (*RECORD.names, "vertices"):
        np.testing.assert_allclose(getattr(received, name), getattr(sent, name), rtol=1e-6)
    assert people_from_message(message(to_records([]))) == []


def test_a_mesh_in_another_shape_space_is_not_guessed(frames, other_body):
    pipeline = Pipeline("vayyar", 1.5, body_model=other_body)
    (sent,) = [pipeline.step(frame.points, frame.stamp) for frame in frames[:5]][-1]
    cloud = message(to_records([sent]))
    np.testing.assert_array_equal(people_from_message(cloud, other_body)[0].vertices, sent.vertices)
    with pytest.raises(ModelError, match="body_model"):
        _ = people_from_message(cloud)[0].vertices


@pytest.fixture(scope="module")
def reflections(scene, frames):
    extractor = Extractor(Model("vayyar"))
    return [extractor.step(frame.points, frame.stamp, scene.pose(0)) for frame in frames[:5]][-1]


def test_reflections_survive_the_message(scene, reflections):
    sent = Pose(Mount(1.5, 0.25, -0.5), 12.5, -3, 2)
    reflections = [replace(reflections[0], reach=1.25)]
    (received,), pose = read_reflections(message(reflection_records(reflections, sent)))
    assert pose == sent
    assert received.rows.shape[1] > 300
    for name, value in vars(reflections[0]).items():
        np.testing.assert_allclose(getattr(received, name), value, rtol=1e-6)


def test_reflections_recorded_by_0_2_0_still_read():
    floats = [(name, "<f4") for name in ("x", "y", "z", "intensity", "velocity", "confidence")]
    rest = [("id", "<u4"), ("age_ms", "<u4"), ("mount_height", "<f4"), ("mount_pitch", "<f4")]
    layout = np.dtype([*floats, *rest, ("anchor", "u1"), ("state", "u1")], align=True)
    anchor = (3, 1, -0.5, 0, np.nan, 0.75, 7, 900, 1.5, 0.25, 1, 0)
    point = (3.125, 1, 0, 0.5, -1, 0.875, 7, 0, 0, 0, 0, 0)
    (found,), pose = read_reflections(message(np.array([anchor, point], layout)))
    assert pose == Pose(Mount(1.5, 0.25))
    assert (found.id, found.state, found.confidence, found.age_ms, found.reach) == (7, 0, 0.75, 900, 0)
    assert (found.anchor.tolist(), found.rows.T.tolist()) == ([3, 1, -0.5], [list(point[:6])])


@settings(max_examples=300)
@given(st.integers(0, 2**32 - 1))
def test_a_corrupt_cloud_gives_sound_values_or_a_frame_error(scene, reflections, seed):
    cloud = corrupt(message(reflection_records(reflections, scene.pose(0))[:40]), np.random.default_rng(seed))
    try:
        assert radar_points(cloud).shape[1] in (4, 5)
        found = read_reflections(cloud)
    except FrameError:
        return
    assert all(np.isfinite(person.joints).all() for person in Recoverer(Model("vayyar")).step(*found))
