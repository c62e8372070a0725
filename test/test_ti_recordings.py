import contextlib
import json
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from packets import ti_frame

from radar_mesh_ros.core.errors import RadarMeshError, RecordingError, SettingError
from radar_mesh_ros.core.pose import Mount
from radar_mesh_ros.io.recordings.opening import open_recording, whole_frames

EPOCH = 1_800_000_000
CLOUDS = [
    np.array([[3 - index / 10, 0.5, z, 12.5, -1] for z in (-0.75, -0.25, 0.25)], np.float32)
    for index in range(12)
]


def assert_right(path, clouds=CLOUDS, **options):
    frames = [frame for _, frame in whole_frames(open_recording(path, **options))]
    np.testing.assert_allclose([frame.points for frame in frames], clouds, atol=1e-5)
    return frames


def test_a_folder_of_parts_is_one_capture(tmp_path, caplog):
    stream = b"".join(map(ti_frame, CLOUDS))
    for number, start in enumerate(range(0, len(stream), 150), 1):
        (tmp_path / f"pHistBytes_{number}.bin").write_bytes(stream[start : start + 150])
    assert assert_right(tmp_path)[10].stamp == 1
    assert not caplog.text
    (tmp_path / "pHistBytes_3.bin").unlink()
    open_recording(tmp_path)
    assert "lacks 1 of the parts" in caplog.text
    (tmp_path / "walk.bin").write_bytes(stream)
    with pytest.raises(RecordingError, match="more than one recording"):
        open_recording(tmp_path)


def test_a_capture_takes_a_doppler_sign_and_refuses_axes(tmp_path):
    (path := tmp_path / "a.dat").write_bytes(b"".join(map(ti_frame, CLOUDS)))
    assert_right(path, np.multiply(CLOUDS, (1, 1, 1, 1, -1)), doppler_sign=-1)
    for options, message in (
        ({"axes": "forward,right,down"}, "mount_roll"),
        ({"doppler_sign": 2}, "doppler_sign is 2"),
        ({"unit": "mm"}, "unit is for tables"),
    ):
        with pytest.raises(SettingError, match=message):
            open_recording(path, **options)


def entry(index, drawn=False):
    """As TI's visualiser has it, for a sensor 2 m up that is tilted by 15 degrees and turned by 10."""
    rows = []
    for forward, left, z, snr, velocity in CLOUDS[index].tolist():
        x, y = -left, forward
        if drawn:
            tilt, turn = math.radians(15), math.radians(10)
            y, z = math.cos(tilt) * y + math.sin(tilt) * z, math.cos(tilt) * z - math.sin(tilt) * y + 2
            x, y = math.cos(turn) * x + math.sin(turn) * y, math.cos(turn) * y - math.sin(turn) * x
        rows.append([x, y, z, velocity, snr, 0.0, 255.0])
    frame = {"error": 0, "frameNum": index, "pointCloud": rows, "numDetectedPoints": len(rows)}
    return {"frameData": frame, "timestamp": EPOCH * 1000 + 55.0 * index}


def save_replay(path, entries, config=("sensorStop\n", "sensorPosition 2 10 15\n")):
    path.write_text(json.dumps({"cfg": config, "demo": "3D People Tracking", "data": entries}, indent=4))
    return path


@pytest.mark.parametrize("drawn", [0, 5, 6], ids=["none drawn", "all but the last drawn", "all drawn"])
@pytest.mark.parametrize("cumulative", [False, True])
def test_a_replay_is_in_the_sensor_frame_whatever_the_visualiser_drew(tmp_path, drawn, cumulative, caplog):
    for part in (0, 1):
        indices = range(0 if cumulative else 6 * part, 6 * part + 6)
        entries = [entry(index, bool(drawn) and index < 6 * part + drawn) for index in indices]
        save_replay(tmp_path / f"replay_{9 + part}.json", entries)
    frames = assert_right(tmp_path)
    assert [frame.stamp - EPOCH for frame in frames] == pytest.approx(0.055 * np.arange(12), abs=1e-5)
    assert open_recording(tmp_path).mount == Mount(2, math.radians(15))
    assert "2 m up and tilted by 15 degrees" in caplog.text


def test_a_replays_damaged_frames_and_cut_end_are_reported(tmp_path, caplog):
    damaged = {"frameData": {}, "timestamp": EPOCH * 1000 + 100}
    first = save_replay(tmp_path / "replay_1.json", [entry(0), entry(1), damaged, entry(2)], [])
    (tmp_path / "replay_2.json").write_text(first.read_text()[:-100])
    assert_right(tmp_path, CLOUDS[:3])
    assert "left out 1 damaged" in caplog.text
    assert "cut off" in caplog.text
    assert open_recording(first).mount is None
    with pytest.raises(RecordingError, match="not a replay"):
        open_recording(tmp_path / "replay_2.json")


@pytest.mark.parametrize(("times", "period"), [([0] * 12, 0.1), (np.arange(12) // 4, 0.25)])
def test_stamps_that_do_not_advance_are_replaced_and_reported(tmp_path, times, period, caplog):
    entries = [entry(index) | {"timestamp": EPOCH + float(time)} for index, time in enumerate(times)]
    frames = assert_right(save_replay(tmp_path / "a.json", entries, []))
    assert np.diff([frame.stamp for frame in frames]) == pytest.approx(period, abs=1e-5)
    assert "do not advance" in caplog.text


_JSON = st.recursive(st.none() | st.floats() | st.text(max_size=3), st.lists, max_leaves=8)


@given(st.sampled_from(["timestamp", "frameData", "pointCloud", "cfg"]), _JSON)
def test_any_value_in_a_replay_gives_frames_or_a_clear_error(tmp_path, key, value):
    entries = [entry(index) for index in range(3)]
    (entries[1]["frameData"] if key == "pointCloud" else entries[1])[key] = value
    path = save_replay(tmp_path / "a.json", entries, value if key == "cfg" else ["sensorPosition 2 0 0"])
    with contextlib.suppress(RadarMeshError):
        assert all(frame.points.shape[1] == 5 for frame in open_recording(path).frames())
