import math
import struct
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from packets import MAGIC, counting_packet, ti_frame, ti_packet, vayyar_message

from radar_mesh_ros.core.errors import FrameError, SettingError
from radar_mesh_ros.io.sensors import ti_packets, vayyar_packets
from radar_mesh_ros.io.sensors.ti_console import read_config

POINTS = np.array([[2.0, 0.5, -0.25, 12.5, 0.75], [3.0, -1.0, 0.5, -3.0, -1.5]], np.float32)


def decode_in_pieces(data, cuts):
    frames, rest = [], b""
    for start, end in pairwise([0, *sorted(cuts), len(data)]):
        found, rest = ti_packets.decode(rest + data[start:end])
        frames += found
        assert len(rest) <= ti_packets.MAX_PACKET
    return [str(frame) if isinstance(frame, FrameError) else frame.tobytes() for frame in frames]


SPHERE = [2 * math.cos(0.2) * math.cos(0.5), -2 * math.cos(0.2) * math.sin(0.5), -2 * math.sin(0.2)]
COMPRESSED = struct.pack("<5f2bh2H", 0.01, 0.02, 0.001, 0.00005, 0.04, -20, 25, -300, 40000, 500)


@pytest.mark.parametrize(
    ("packet", "expected"),
    [
        (ti_frame(POINTS), POINTS),
        (ti_frame(POINTS, sdk=5), POINTS),
        (ti_packet([(99, b"skipped"), (1, struct.pack("<4f", 1, 2, 3, 4))]), [[2, -1, 3, 1, 4]]),
        (
            ti_packet(
                [(1, struct.pack("<2H HhH3h", 1, 9, 40, -2, 50000, -256, 1024, 128))], sdk=1, platform=0xA1443
            ),
            [[2, 0.5, 0.25, 50000]],
        ),
        (
            ti_packet(
                [(1, struct.pack("<2H HhH3h", 1, 8, 40, -2, 7, -256, 1024, 128))], sdk=2, platform=0xA1642
            ),
            [[4, 1, 0.5, 7]],
        ),
        (
            ti_packet(
                [(301, struct.pack("<4f2h4h2B", 0.01, 0.1, 0.25, 1, 1, 0, 50, 200, -30, -4, 200, 9))], sdk=5
            ),
            [[2, -0.5, -0.3, 50, -0.4]],
        ),
        (
            ti_packet([(1020, COMPRESSED)]),
            [[*SPHERE, 20, -0.3]],
        ),
        (ti_packet([(1000, struct.pack("<4f", 2, 0.5, -0.2, 1))]), [[*SPHERE, 1, 1]]),
        (ti_packet([(6, bytes(24))], detections=0), np.zeros((0, 4))),
        (counting_packet([(6, COMPRESSED), (7, bytes(112)), (8, b"\1")]), [[*SPHERE, 20, -0.3]]),
        (counting_packet([]), np.zeros((0, 4))),
        (counting_packet([(7, bytes(68))], 52), np.zeros((0, 4))),
        (
            counting_packet([(6, struct.pack("<4f", 2, 0.5, 1, 9) * 5)], 52),
            [[2 * math.cos(0.5), -2 * math.sin(0.5), 0, 9, 1]] * 5,
        ),
        (counting_packet([(6, struct.pack("<5f", 2, 0.5, -0.2, 1, 9) * 4)], 52), [[*SPHERE, 9, 1]] * 4),
        (
            counting_packet(
                [(6, struct.pack("<4f", 2, 0.5, -0.2, 1)), (9, struct.pack("<2h", 90, 7))], 52, 0, 32
            ),
            [[*SPHERE, 9, 1]],
        ),
    ],
)
def test_each_ti_firmware(packet, expected):
    (points,), _ = ti_packets.decode(packet)
    np.testing.assert_allclose(points, expected, atol=1e-5)


def test_points_in_an_unknown_form_are_not_an_empty_room():
    (error,), _ = ti_packets.decode(ti_packet([(77, bytes(16))], detections=2))
    assert "[77]" in str(error)
    sense_and_direct = struct.pack("<4f", 0.7, 0.1, 0.01, 0.04) + struct.pack("<2b2H", 9, 2, 300, 99) * 8
    (error,), _ = ti_packets.decode(counting_packet([(6, sense_and_direct)], 52))
    assert "no elevation" in str(error)


@given(st.data())
def test_whole_ti_packets_are_found_among_garbage_and_cut_ones(data):
    stream, expected = b"", []
    for number in range(5):
        points = np.tile(POINTS + number, (data.draw(st.integers(1, 9)), 1))
        packet = ti_frame(points, padding=data.draw(st.sampled_from([b"\x00", b"\xff", MAGIC[:7]])))
        before = [data.draw(st.binary(max_size=50)), packet[: data.draw(st.integers(0, len(packet) - 75))]]
        stream += before[data.draw(st.integers(0, 1))] + packet
        expected.append(points.tobytes())
    found = decode_in_pieces(stream, data.draw(st.lists(st.integers(0, len(stream)))))
    assert [frame for frame in found if isinstance(frame, bytes)] == expected


@settings(max_examples=300)
@given(
    st.lists(st.tuples(st.integers(0, 383), st.integers(0, 255)), max_size=8), st.lists(st.integers(0, 384))
)
def test_damaged_ti_streams_decode_alike_however_they_are_split(changes, cuts):
    stream = bytearray(
        ti_frame(POINTS) + counting_packet([(6, COMPRESSED)]) + counting_packet([], 52) + ti_frame(POINTS)
    )
    for place, value in changes:
        stream[place] = value
    assert decode_in_pieces(bytes(stream), cuts) == decode_in_pieces(bytes(stream), [])


@pytest.mark.parametrize(
    ("name", "frames", "points"), [("awr1843.dat", 199, 27981), ("iwrl6432.bin", 100, 800)]
)
@pytest.mark.parametrize("piece", [1, 7, 1000, 10**6])
def test_the_real_captures(data, name, frames, points, piece):
    stream = (data / "ti_uart" / name).read_bytes()
    found = decode_in_pieces(stream, range(0, len(stream), piece))
    assert (len(found), sum(map(len, found))) == (frames, points * 20)
    assert 0.5 < np.median(np.frombuffer(b"".join(found), np.float32)[::5]) < 6, "x is the range"


def test_a_ti_configuration_as_windows_saves_it(tmp_path):
    commands = read_config("iwr6843isk")
    assert (commands[0], commands[-1]) == ("sensorStop", "sensorStart")
    (tmp_path / "my.cfg").write_bytes(
        b"\xef\xbb\xbf% 90\xb0\r\n\r\n" + "  \r\n".join(commands).replace(" ", "\t").encode()
    )
    assert read_config(str(tmp_path / "my.cfg")) == commands
    (tmp_path / "wide.cfg").write_text("sensorStop\n", "utf-16")
    with pytest.raises(SettingError, match="UTF-8"):
        read_config(str(tmp_path / "wide.cfg"))


@given(
    st.dictionaries(
        st.sampled_from(["I", "rawImage_XYZ", "NumOfPeople"]),
        arrays(st.sampled_from(["i1", "u2", "i4", "f4", "f8"]), array_shapes(min_dims=0, min_side=0)),
    )
)
def test_vayyar_messages_give_their_arrays(fields):
    identity, found = vayyar_packets.decode(vayyar_message(fields))
    assert (identity, list(found)) == ("BINARY_DATA", list(fields))
    for name, array in fields.items():
        np.testing.assert_array_equal(found[name], array)
        assert (found[name].dtype, found[name].shape) == (array.dtype, array.shape)


@settings(max_examples=300)
@given(st.lists(st.tuples(st.integers(0, 99), st.integers(0, 255)), max_size=5), st.integers(0, 160))
def test_a_damaged_vayyar_message_is_a_frame_error_or_stays_within_its_bytes(changes, length):
    message = bytearray(vayyar_message({"n": np.int32(3), "rawImage_XYZ": np.ones((2, 2, 3), np.float32)}))
    for place, value in changes:
        message[place] = value
    try:
        _, found = vayyar_packets.decode(bytes(message[:length]))
    except FrameError:
        return
    assert sum(array.nbytes for array in found.values()) < length


def test_voxels_are_placed_as_in_m4human():
    tensor = np.zeros((121, 111, 31))
    tensor[70, 30, 12], tensor[0, 0, 0] = 4, np.nan
    np.testing.assert_allclose(vayyar_packets.tensor_points(tensor, 1.5), [[2.0, -0.5, -0.3, 4]], atol=1e-6)
    with pytest.raises(FrameError, match=r"\(31, 111, 121\)"):
        vayyar_packets.tensor_points(tensor.T, 1.5)
