"""The byte stream of TI's mmWave demos: SDK 1 to 3 and 5, and the people-tracking firmware."""

import struct
from typing import Any

import numpy as np

from ...core.arrays import Floats
from ...core.errors import FrameError
from ...core.frames import from_right_forward_up

MAGIC = bytes([2, 1, 4, 3, 6, 5, 8, 7])
MAX_PACKET = 1 << 20
"""Bytes; more than the serial link carries in ten seconds."""
_HEADER = struct.Struct("<8x7I")
"""Version, packet length, platform, frame number, time, points, TLVs."""
_PADDING = 32
_MAX_TLVS = 64

_CARTESIAN, _SIDE_INFO, _SCALED, _SPHERICAL, _COMPRESSED = 1, 7, 301, 1000, 1020
_FLOAT_POINT = np.dtype([("place", "<f4", (3,)), ("velocity", "<f4")])
_FIXED_POINT = np.dtype([("bins", "<i2", (2,)), ("peak", "<u2"), ("xyz", "<i2", (3,))])
_SCALED_POINT = np.dtype([("xyz", "<i2", (3,)), ("doppler", "<i2"), ("snr", "u1"), ("noise", "u1")])
_COMPRESSED_POINT = np.dtype(
    [("elevation", "i1"), ("azimuth", "i1"), ("doppler", "<i2"), ("range", "<u2"), ("snr", "<u2")]
)


class DamagedPacketError(FrameError):
    """Bytes were lost or changed on the way."""

    def __init__(self) -> None:
        super().__init__(
            "A TI packet is damaged. If many are, check the cable and the baud rate, "
            "and turn off heat maps in guiMonitor."
        )


def _table(payload: bytes, preamble: str, row: "np.dtype[Any]") -> tuple[tuple[Any, ...], Any]:
    """A payload's leading values, and the rows that fill the rest."""
    size = struct.calcsize(preamble)
    if len(payload) < size or (len(payload) - size) % row.itemsize:
        raise DamagedPacketError
    return struct.unpack_from(preamble, payload), np.frombuffer(payload[size:], row)


def _from_spherical(distance: Floats, azimuth: Floats, elevation: Floats) -> Floats:
    level = distance * np.cos(elevation)
    return np.stack([level * np.sin(azimuth), level * np.cos(azimuth), distance * np.sin(elevation)], 1)


def _columns(tlvs: dict[int, bytes], sdk: int) -> list[Floats] | None:
    """Positions [m; x right, y range, z up], intensity and, where its unit is known, velocity [m/s]."""
    if _SCALED in tlvs:
        (metres, speed, decibels, *_), rows = _table(tlvs[_SCALED], "<4f2h", _SCALED_POINT)
        return [rows["xyz"] * metres, rows["snr"] * decibels, rows["doppler"] * speed]
    if _COMPRESSED in tlvs:
        (tilt, turn, speed, metres, ratio), rows = _table(tlvs[_COMPRESSED], "<5f", _COMPRESSED_POINT)
        return [
            _from_spherical(rows["range"] * metres, rows["azimuth"] * turn, rows["elevation"] * tilt),
            rows["snr"] * ratio,
            rows["doppler"] * speed,
        ]
    if _CARTESIAN in tlvs and sdk < 3:
        (count, fraction_bits), rows = _table(tlvs[_CARTESIAN], "<2H", _FIXED_POINT)
        if count != len(rows) or fraction_bits > 15:
            raise DamagedPacketError
        return [rows["xyz"] / 2**fraction_bits, rows["peak"]]
    if _CARTESIAN in tlvs or _SPHERICAL in tlvs:
        _, rows = _table(tlvs.get(_CARTESIAN, tlvs.get(_SPHERICAL, b"")), "", _FLOAT_POINT)
        snr = (
            _table(tlvs[_SIDE_INFO], "", np.dtype([("snr", "<i2"), ("noise", "<i2")]))[1]["snr"] / 10
            if _SIDE_INFO in tlvs
            else np.ones(len(rows))
        )
        if len(snr) != len(rows):
            raise DamagedPacketError
        return [
            rows["place"] if _CARTESIAN in tlvs else _from_spherical(*rows["place"].T),
            snr,
            rows["velocity"],
        ]
    return None


def _read_packet(packet: bytes) -> tuple[Floats, int]:
    """A whole packet's `Frame.points`, and where its padding starts."""
    version, _, platform, _, _, detections, count = _HEADER.unpack_from(packet)
    end = _HEADER.size + (0 if platform & 0xFFFF == 0x1443 else 4)  # the others add a sub-frame number
    tlvs = {}
    for _ in range(count):
        if end + 8 > len(packet):
            raise DamagedPacketError
        kind, size = struct.unpack_from("<2I", packet, end)
        tlvs[kind], end = packet[end + 8 : end + 8 + size], end + 8 + size
    if end > len(packet) or 0 < packet.find(MAGIC, 1) < end:
        raise DamagedPacketError
    with np.errstate(all="ignore"):
        if (columns := _columns(tlvs, version >> 24)) is not None:
            return np.column_stack([from_right_forward_up(columns[0]), *columns[1:]]).astype(np.float32), end
    if detections:
        raise FrameError(
            f"The radar detects points but sends none that can be read (TLV types {sorted(tlvs)}). Turn "
            "points on in guiMonitor, or use the out-of-box firmware."
        )
    return np.zeros((0, 4), np.float32), end


def decode(data: bytes) -> tuple[list[Floats | FrameError], bytes]:
    """The frames in some of the stream, and the bytes to put before what comes next.

    What is not a packet is passed over. The result does not depend on where the stream is split.
    """
    frames: list[Floats | FrameError] = []
    position = 0
    while (start := data.find(MAGIC, position)) >= 0:
        if len(data) - start < _HEADER.size:
            return frames, data[start:]
        _, length, *_, count = _HEADER.unpack_from(data, start)
        position = start + len(MAGIC)
        if not _HEADER.size <= length <= MAX_PACKET or count > _MAX_TLVS:
            continue
        # There is no checksum, but a packet that lost bytes runs into the next one's magic word.
        if data.find(MAGIC, position, start + length - _PADDING) >= 0:
            frames.append(DamagedPacketError())
        elif len(data) - start < length:
            return frames, data[start:]
        else:
            try:
                points, end = _read_packet(data[start : start + length])
            except FrameError as error:
                frames.append(error)
            else:
                frames.append(points)
                position = start + end - len(MAGIC) + 1
    return frames, data[max(position, len(data) - len(MAGIC) + 1) :]
