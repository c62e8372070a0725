import json

import numpy as np
import pytest

from radar_mesh_ros.cli.main import main
from radar_mesh_ros.core.errors import RecordingError
from radar_mesh_ros.core.pose import Mount
from radar_mesh_ros.io.recordings.clips import load_clip
from radar_mesh_ros.io.recordings.opening import open_recording

POINTS = np.arange(25, dtype=np.float16).reshape(5, 5)


def save_clip(file, **changes):
    about = json.dumps({"mount_height": 2.5, "mount_pitch": 0.5, "mount_roll": -0.25, "use": "test"})
    arrays = {"points": POINTS, "counts": [2, 0, 3, 0], "stamps": [0, 0.05, 0.1, 0.25], "about": about}
    np.savez_compressed(file, **arrays | changes)
    return file


def test_a_clip_is_a_recording_with_its_own_mounting(tmp_path):
    source = open_recording(save_clip(tmp_path / "a.npz"))
    assert (source.mount, source.simulated) == (Mount(2.5, 0.5, -0.25), False)
    assert [(frame.stamp, frame.points.tolist()) for frame in source.frames()] == [
        (0, POINTS[:2].tolist()),
        (0.05, []),
        (0.1, POINTS[2:].tolist()),
        (0.25, []),
    ]


def test_a_clips_labels_are_optional(tmp_path):
    bare = load_clip(save_clip(tmp_path / "a.npz"))
    assert (bare.path, bare.scored, bare.limbs, bare.about["use"]) == (None, None, None, "test")
    clip = load_clip(save_clip(tmp_path / "a.npz", path=np.ones((4, 2)), scored=[0.0, 1, 1, 0]))
    assert (clip.path.shape, clip.scored.tolist()) == ((4, 2), [False, True, True, False])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"counts": [2, 0, 2, 0]}, "do not add up"),
        ({"counts": [6, -1, 0, 0]}, "do not add up"),
        ({"counts": [2, 3]}, r"counts is int64 of shape \(2,\)"),
        ({"stamps": [0, 1, 2, np.nan]}, "stamps must be finite"),
        ({"points": POINTS[:, :2]}, "points is float16"),
        ({"path": np.zeros((3, 2))}, "path is"),
        ({"about": '{"mount_height": 150}'}, "mount_height is 150"),
        ({"padding": np.zeros(70_000_000, np.uint8)}, "declares 70 MB"),
    ],
)
def test_a_faulty_clip_is_refused_with_its_cause(tmp_path, changes, message):
    with pytest.raises(RecordingError, match=message):
        load_clip(save_clip(tmp_path / "a.npz", **changes))


def test_a_real_clip_converts_with_every_point_and_its_mounting(data, tmp_path):
    path = data / "clips" / "bristol" / "down_Jun-09_ori.npz"
    assert main(["convert", str(path), "-o", str(tmp_path / "bag")]) == 0
    source, arrays = open_recording(tmp_path / "bag"), np.load(path)
    frames = list(source.frames())
    assert source.mount.height == pytest.approx(0.8)
    assert [len(frame.points) for frame in frames] == arrays["counts"].tolist()
    np.testing.assert_array_equal(
        np.concatenate([frame.points for frame in frames if len(frame.points)]), arrays["points"]
    )
