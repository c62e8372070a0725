import contextlib
import tracemalloc
from datetime import datetime, timedelta, timezone

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from radar_mesh_ros.cli.main import main
from radar_mesh_ros.core.errors import RadarMeshError
from radar_mesh_ros.io.recordings import tables
from radar_mesh_ros.io.recordings.mars import read_clip
from radar_mesh_ros.io.recordings.opening import open_recording, whole_frames

EPOCH = 1_800_000_000
_RNG = np.random.default_rng(0)
CLOUDS = [_RNG.uniform((1, -1, -1, 5, -1), (4, 1, 1, 30, 1), (count, 5)).round(4) for count in (3, 4, 2, 5)]
"""Forward, left, up, intensity and velocity, at 20 Hz."""
HEADER = ["frame", "x", "y", "z", "doppler", "snr"]


def rows(key=lambda index: index + 7, scale=1, speed=1):
    """In TI's axes."""
    return [
        [str(key(index)), *(f"{each:.10g}" for each in (-y * scale, x * scale, z * scale, v * speed, snr))]
        for index, cloud in enumerate(CLOUDS)
        for x, y, z, snr, v in cloud
    ]


def read(folder, table, separator=",", newline="\n", start="", **options):
    path = folder / "points.csv"
    path.write_bytes((start + newline.join(map(separator.join, table)) + newline).encode())
    options = {"axes": "right,forward,up", "frame_rate": 20} | options
    return [frame for _, frame in whole_frames(open_recording(path, **options))]


def assert_right(frames, start=0):
    assert [frame.stamp - start for frame in frames] == pytest.approx([0, 0.05, 0.1, 0.15], abs=1e-5)
    for frame, cloud in zip(frames, CLOUDS, strict=True):
        np.testing.assert_allclose(frame.points, cloud, atol=1e-5)


@given(
    st.sampled_from(
        [
            HEADER,
            ["Frame #", "X", "Y", "Z", "Doppler", "Intensity"],
            ["frameNum", "x [m]", "y [m]", "z [m]", "Radial Velocity (m/s)", "SNR (dB)"],
            ["frame_id", "pos_x", "pos_y", "pos_z", "v", "snr_db"],
        ]
    ),
    st.sampled_from([",", ", ", ";", "\t", "|"]),
    st.sampled_from(["\n", "\r\n", "\r", "\n\n", "\n# a note\n"]),
    st.sampled_from(["", "\ufeff", "Walk 3, by the door\n\n", "sep=;\n"]),
    st.booleans(),
    st.permutations(range(6)),
)
def test_a_table_reads_the_same_however_it_was_saved(
    tmp_path, header, separator, newline, start, commas, order
):
    body = (
        [[cell.replace(".", ",") for cell in row] for row in rows()]
        if commas and "," not in separator
        else rows()
    )
    table = [[row[column] for column in order] for row in (header, *body[:5], header, *body[5:])]
    assert_right(read(tmp_path, table, separator, newline, start))


def test_frames_may_span_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "_BLOCK_CELLS", 25)
    assert_right(read(tmp_path, [HEADER, *rows()], " "))


def written(index):
    return (datetime.fromtimestamp(EPOCH, timezone.utc) + timedelta(seconds=index / 20)).isoformat()


@pytest.mark.parametrize(
    ("name", "time", "start"),
    [
        ("time", lambda index: index / 20, 0),
        ("t", lambda index: 50 * index, 0),
        ("Timestamp", lambda index: EPOCH * 1000 + 50 * index, EPOCH),
        ("stamp", lambda index: EPOCH * 10**9 + 5 * 10**7 * index, EPOCH),
        ("timestamp_usec", lambda index: EPOCH + 50_000 * index, EPOCH / 1e6),
        ("timestamp", lambda index: EPOCH + 50_000 * index, EPOCH / 1e6),
        ("timestamp", written, EPOCH),
        ("datetime", lambda index: written(index).removesuffix("+00:00").replace("T", " "), EPOCH),
        ("Time", lambda index: f"1:00:00.{5 * index:02}", 3600),
    ],
)
def test_a_time_column_in_any_unit(tmp_path, name, time, start):
    assert_right(read(tmp_path, [[name, *HEADER[1:]], *rows(time)], frame_rate=None), start)


def test_a_points_number_is_not_taken_for_a_frames(tmp_path):
    numbers = [str(number + 1) for cloud in CLOUDS for number in range(len(cloud))]
    body = [[number, *row] for number, row in zip(numbers, rows(lambda index: index / 20), strict=True)]
    assert_right(read(tmp_path, [["NumFrame", "time", *HEADER[1:]], *body]))


def test_times_in_whole_seconds_give_way_to_frame_numbers(tmp_path):
    table = [[*HEADER, "time"], *([*row, str(EPOCH)] for row in rows())]
    assert_right(read(tmp_path, table))
    with pytest.raises(RadarMeshError, match=r"do not tell its frames apart.*--frame-rate"):
        read(tmp_path, table, frame_rate=None)


def test_units_by_the_header_or_the_option(tmp_path):
    header = ["frame", "x_mm", "y_mm", "z_mm", "velocity (cm/s)", "snr"]
    assert_right(read(tmp_path, [header, *rows(scale=1000, speed=100)]))
    assert_right(read(tmp_path, [HEADER, *rows(scale=100)], unit="cm"))
    assert_right(read(tmp_path, [HEADER, ["", "cm", "cm", "cm", "km/h", "dB"], *rows(scale=100, speed=3.6)]))
    assert_right(read(tmp_path, [HEADER, ["-"] * 6, *rows(speed=-1)], doppler_sign=-1))


def test_missing_numbers_are_empty_frames_and_a_counter_may_restart(tmp_path):
    frames = read(tmp_path, [HEADER, *rows((900, 902, 1, 2).__getitem__), ["3", "", "", "", "", ""]])
    assert [len(frame.points) for frame in frames] == [3, 0, 4, 2, 5, 0]
    assert np.diff([frame.stamp for frame in frames]) == pytest.approx(0.05)


def test_a_year_is_not_a_y_and_unknown_columns_are_named(tmp_path, caplog):
    table = [["Frame #", "X", "Y", "Z", "Doppler", "echo", "y"], *([*row, "2019"] for row in rows())]
    first, *_ = read(tmp_path, table)
    np.testing.assert_allclose(first.points[:, [0, 1, 2, 4]], CLOUDS[0][:, [0, 1, 2, 4]], atol=1e-5)
    assert "no column known as intensity. If one of 'echo'" in caplog.text


def test_a_table_cut_off_mid_row_gives_the_rest(tmp_path, caplog):
    path = tmp_path / "points.csv"
    path.write_text("\n".join(map(",".join, [HEADER, *rows(), ["11", "0.2"]])))
    assert_right(list(open_recording(path, axes="right,forward,up", frame_rate=20).frames()))
    assert "cut off" in caplog.text


def changed(line, column, cell):
    table = [list(HEADER), *rows()]
    table[line - 1][column] = cell
    return table


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        ([HEADER, *rows()], {"axes": ""}, "--axes right,forward,up"),
        ([HEADER, *rows()], {"frame_rate": None}, "--frame-rate"),
        ([HEADER, *rows(scale=1000)], {}, "--unit m, cm or mm"),
        ([HEADER, *rows()], {"unit": "inch"}, "unit is 'inch'"),
        (changed(1, 1, "x_cm"), {"unit": "mm"}, "disagree"),
        ([HEADER, *rows(speed=100)], {}, "'doppler' .* does not seem to be in m/s"),
        ([HEADER, *rows()[::-1]], {}, "line 7 goes back in time"),
        ([["time", *HEADER[1:]], *rows(lambda index: EPOCH + index)], {}, "go up by 1 s"),
        (rows(), {}, "no header"),
        ([HEADER], {}, "no rows"),
        ([HEADER, *([*row[:5], ""] for row in rows())], {}, "an empty column"),
        ([HEADER, ["1", "12", '"1,020"', "0", "0.5", "9"]], {"unit": "mm"}, "y has '1,020'.*thousands"),
        (changed(1, 0, "note"), {}, "which points belong together"),
        (changed(1, 5, "x"), {}, "more than one column for x"),
        (changed(3, 2, "1.2m"), {}, "line 3: y is '1.2m'"),
        (changed(3, 2, "1,2"), {}, "line 3 has 7 cells for 6 columns"),
        (changed(3, 0, ""), {}, "line 3 has no frame or time"),
        (changed(3, 2, "9" * (1 << 20)), {}, "line of over"),
        ([HEADER, *(["1", "0", y, "0", "0", "9"] for y in ("950", '"1,020"'))], {"unit": "mm"}, "thousands"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_known_is_asked_for(tmp_path, table, options, message):
    with pytest.raises(RadarMeshError, match=message):
        read(tmp_path, table, **options)


@given(st.lists(st.tuples(st.integers(0, 14), st.integers(0, 5), st.text('019.,-e:"inf \n\0', max_size=5))))
def test_any_cells_give_frames_in_order_or_a_clear_error(tmp_path, changes):
    table = [list(HEADER), *rows()]
    for row, column, cell in changes[:3]:
        table[row][column] = cell
    with contextlib.suppress(RadarMeshError):
        stamps = [frame.stamp for frame in read(tmp_path, table)]
        assert stamps == sorted(stamps)


def test_a_longer_table_takes_no_more_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "_BLOCK_CELLS", 1000)
    peaks = []
    for frames in (100, 500):
        path = tmp_path / "points.csv"
        path.write_text("time,x,y,z\n" + "".join(f"{index / 10},2,0,0\n" * 10 for index in range(frames)))
        tracemalloc.start()
        assert sum(1 for _ in open_recording(path, axes="forward,left,up").frames()) == frames
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0]


def test_real_points_give_the_same_people_from_a_table(mars_clip, tmp_path):
    clouds = read_clip(mars_clip)[100:140]
    points, counts, stamps = np.concatenate(clouds), list(map(len, clouds)), np.arange(40) / 8
    np.savez(tmp_path / "a.npz", points=points, counts=counts, stamps=stamps)
    table = np.column_stack([stamps.repeat(counts), points])
    np.savetxt(tmp_path / "a.csv", table, delimiter=";", header="time;x;y;z;snr;doppler")
    for name, axes in (("a.npz", []), ("a.csv", ["--axes", "forward,left,up"])):
        command = ["infer", str(tmp_path / name), "--mount-height", "1", *axes]
        assert main([*command, "-o", str(tmp_path / f"{name}.out.npz")]) == 0
    from_clip, from_table = (np.load(tmp_path / f"{name}.out.npz")["joints"] for name in ("a.npz", "a.csv"))
    assert len(from_clip) > 10
    np.testing.assert_array_equal(from_table, from_clip)
