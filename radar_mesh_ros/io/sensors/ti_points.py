"""The forms in which TI's demos send points, each the payload of a type-length-value record (TLV)."""

import struct
from typing import Any

import numpy as np

from ...core.arrays import Floats
from ...core.errors import FrameError

CARTESIAN, SIDE_INFO, SCALED, SPHERICAL, COMPRESSED = 1, 7, 301, 1000, 1020
"""TLV types."""
_FLOAT_POINT = np.dtype([("place", "<f4", (3,)), ("velocity", "<f4")])
_SIDE_INFO = np.dtype([("snr", "<i2"), ("noise", "<i2")])
_FIXED_POINT = np.dtype([("bins", "<i2", (2,)), ("peak", "<u2"), ("xyz", "<i2", (3,))])
_SCALED_POINT = np.dtype([("xyz", "<i2", (3,)), ("doppler", "<i2"), ("snr", "u1"), ("noise", "u1")])
_COMPRESSED_POINT = np.dtype(
    [("elevation", "i1"), ("azimuth", "i1"), ("doppler", "<i2"), ("range", "<u2"), ("snr", "<u2")]
)
_NEAREST, _FARTHEST = 0.001, 1000.0
"""Numbers outside these are no ranges [m]."""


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


def point_columns(tlvs: dict[int, bytes], sdk: int) -> list[Floats] | None:
    """Positions [m; x right, y range, z up], intensity and, where its unit is known, velocity [m/s].

    None if no TLV holds points.
    """
    if SCALED in tlvs:
        (metres, speed, decibels, *_), rows = _table(tlvs[SCALED], "<4f2h", _SCALED_POINT)
        return [rows["xyz"] * metres, rows["snr"] * decibels, rows["doppler"] * speed]
    if COMPRESSED in tlvs:
        (tilt, turn, speed, metres, ratio), rows = _table(tlvs[COMPRESSED], "<5f", _COMPRESSED_POINT)
        return [
            _from_spherical(rows["range"] * metres, rows["azimuth"] * turn, rows["elevation"] * tilt),
            rows["snr"] * ratio,
            rows["doppler"] * speed,
        ]
    if CARTESIAN in tlvs and sdk < 3:
        (count, fraction_bits), rows = _table(tlvs[CARTESIAN], "<2H", _FIXED_POINT)
        if count != len(rows) or fraction_bits > 15:
            raise DamagedPacketError
        return [rows["xyz"] / 2**fraction_bits, rows["peak"]]
    if CARTESIAN in tlvs or SPHERICAL in tlvs:
        _, rows = _table(tlvs.get(CARTESIAN, tlvs.get(SPHERICAL, b"")), "", _FLOAT_POINT)
        side_info = _table(tlvs[SIDE_INFO], "", _SIDE_INFO)[1] if SIDE_INFO in tlvs else None
        snr = np.ones(len(rows)) if side_info is None else side_info["snr"] / 10
        if len(snr) != len(rows):
            raise DamagedPacketError
        places = rows["place"] if CARTESIAN in tlvs else _from_spherical(*rows["place"].T)
        return [places, snr, rows["velocity"]]
    return None


def polar_columns(payload: bytes) -> list[Floats]:
    """As `point_columns`, for the first people-counting demos.

    Their points are floats: range, azimuth, elevation if the demo is the overhead one, velocity and SNR.
    No header says which demo it is, but only the right reading has ranges and angles in their places.
    """
    for angle_count in (1, 2):
        if len(payload) % (4 * (angle_count + 3)) == 0:
            distance, *angles, velocity, snr = np.frombuffer(payload, "<f4").reshape(-1, angle_count + 3).T
            if ((distance > _NEAREST) & (distance < _FARTHEST)).all() and (np.abs(angles) < 1.6).all():
                azimuth, elevation = (*angles, np.zeros_like(distance))[:2]
                return [_from_spherical(distance, azimuth, elevation), snr, velocity]
    raise FrameError(
        "The points of this people-counting demo are in no known form. Sense and Direct's are not read, "
        "as they have no elevation. Use the 3D people-tracking or the out-of-box firmware."
    )
