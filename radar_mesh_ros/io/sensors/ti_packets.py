"""The byte stream of TI's mmWave demos: SDK 1 to 3 and 5, and the people-counting and -tracking firmware."""

import struct

import numpy as np

from ...core.arrays import Floats
from ...core.errors import FrameError
from ...core.frames import from_right_forward_up
from .ti_points import COMPRESSED, SIDE_INFO, SPHERICAL, DamagedPacketError, point_columns, polar_columns

MAGIC = bytes([2, 1, 4, 3, 6, 5, 8, 7])
MAX_PACKET = 1 << 20
"""Bytes; more than the serial link carries in ten seconds."""
_HEADER = struct.Struct("<8x7I")
"""Version, packet length, platform, frame number, time, points, TLVs."""
_TLV_HEADER = struct.Struct("<2I")
"""Type and length."""
_PLATFORM_PREFIX = 0xA
"""The upper half of a platform, as in 0xA6843."""
_COUNTING_HEADER, _FIRST_COUNTING_HEADER = 48, 52
"""Bytes in the headers of the older people-counting demos. Each ends in a count of TLVs and a checksum."""
_COUNTING_POINTS, _COUNTING_SIDE_INFO = 6, 9
"""Their TLV types."""
_PADDING = 32
_MAX_TLVS = 64

Tlvs = dict[int, bytes]
"""Payloads by type."""


def _packet_length(data: bytes, start: int) -> tuple[int, bool]:
    """What a packet's header says, and whether it is the 52-byte one, which has the platform first."""
    _, second, _, fourth, *_ = _HEADER.unpack_from(data, start)
    return (fourth, True) if second >> 16 == _PLATFORM_PREFIX else (second, False)


def _split(packet: bytes, end: int, count: int, counted_header: int = 0) -> tuple[Tlvs, int]:
    """The TLVs after a header that ends at `end`, and where they end: past the packet, if they do not fit.

    `counted_header` is how many bytes of its own header a TLV's length includes.
    """
    tlvs: Tlvs = {}
    for _ in range(count):
        start = end + _TLV_HEADER.size
        if start > len(packet) or count > _MAX_TLVS:
            return {}, len(packet) + 1
        kind, size = _TLV_HEADER.unpack_from(packet, end)
        end = start + max(size - counted_header, 0)
        tlvs[kind] = packet[start:end]
    return tlvs, end


def _split_counting(packet: bytes, header: int, counted_header: int) -> tuple[Tlvs, int]:
    count = int.from_bytes(packet[header - 4 : header - 2], "little")
    return _split(packet, header, count, counted_header)


def _renamed(tlvs: Tlvs, types: dict[int, int]) -> Tlvs:
    return {new: tlvs[old] for old, new in types.items() if old in tlvs}


def _columns(packet: bytes) -> tuple[list[Floats] | None, int]:
    """A whole packet's `point_columns`, and where its padding starts."""
    version, _, platform, _, _, detections, count = _HEADER.unpack_from(packet)
    _, platform_first = _packet_length(packet, 0)
    # The counting demos are told by TLVs that count their own header and fill the packet exactly.
    header = _FIRST_COUNTING_HEADER if platform_first else _COUNTING_HEADER
    tlvs, end = _split_counting(packet, header, _TLV_HEADER.size)
    is_counting = end == len(packet)
    if is_counting:
        tlvs = _renamed(tlvs, {_COUNTING_POINTS: COMPRESSED})
    elif platform_first:  # The long-range people detector's do not.
        tlvs, end = _split_counting(packet, header, 0)
        tlvs = _renamed(tlvs, {_COUNTING_POINTS: SPHERICAL, _COUNTING_SIDE_INFO: SIDE_INFO})
    else:
        sub_frame_bytes = 0 if platform & 0xFFFF == 0x1443 else 4
        tlvs, end = _split(packet, _HEADER.size + sub_frame_bytes, count)
    if end > len(packet) or 0 < packet.find(MAGIC, 1) < end:
        raise DamagedPacketError
    if is_counting and platform_first and tlvs:
        return polar_columns(tlvs[COMPRESSED]), end
    columns = point_columns(tlvs, version >> 24)
    if columns is None and detections and not (is_counting or platform_first):
        raise FrameError(
            f"The radar detects points but sends none that can be read (TLV types {sorted(tlvs)}). Turn "
            "points on in guiMonitor, or use the out-of-box firmware."
        )
    return columns, end


def _read_packet(packet: bytes) -> tuple[Floats, int]:
    """A whole packet's `Frame.points`, and where its padding starts."""
    with np.errstate(all="ignore"):
        columns, end = _columns(packet)
        if columns is None:
            return np.zeros((0, 4), np.float32), end
        return np.column_stack([from_right_forward_up(columns[0]), *columns[1:]]).astype(np.float32), end


def decode(data: bytes) -> tuple[list[Floats | FrameError], bytes]:
    """The frames in some of the stream, and the bytes to put before what comes next.

    What is not a packet is passed over. The result does not depend on where the stream is split.
    """
    frames: list[Floats | FrameError] = []
    position = 0
    while (start := data.find(MAGIC, position)) >= 0:
        if len(data) - start < _HEADER.size:
            return frames, data[start:]
        length, _ = _packet_length(data, start)
        position = start + len(MAGIC)
        if not _HEADER.size <= length <= MAX_PACKET:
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
