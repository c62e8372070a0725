"""The sensors' wire formats, written with struct from their descriptions."""

import struct

import numpy as np

MAGIC = bytes.fromhex("0201040306050807")


def ti_packet(tlvs, sdk=3, platform=0xA6843, detections=1, padding=b"\x0f"):
    body = b"".join(struct.pack("<2I", kind, len(payload)) + payload for kind, payload in tlvs)
    tail = b"" if platform == 0xA1443 else bytes(4)
    used = 36 + len(tail) + len(body)
    length = -(-used // 32) * 32
    return (
        MAGIC
        + struct.pack("<7I", sdk << 24, length, platform, 1, 0, detections, len(tlvs))
        + tail
        + body
        + (padding * 32)[: length - used]
    )


def ti_frame(points, **options):
    """An SDK 3 packet for (N, 5) REP-103 points."""
    places = b"".join(struct.pack("<4f", -y, x, z, velocity) for x, y, z, _, velocity in points)
    side = b"".join(struct.pack("<2h", round(10 * point[3]), 500) for point in points)
    return ti_packet([(1, places), (7, side), (6, bytes(24))], detections=len(points), **options)


def vayyar_message(arrays, identity="BINARY_DATA"):
    head = (identity + "\x1e" + "\x1f".join(arrays)).encode()
    body = struct.pack("<i", len(head)) + head
    for array in arrays.values():
        code = ["int8", "uint8", "int16", "uint16", "int32", "uint32", "float32", "float64"].index(
            array.dtype.name
        )
        field = struct.pack(f"<2i{array.ndim}i", code, array.ndim, *array.shape) + array.tobytes()
        body += struct.pack("<i", len(field)) + field
    return struct.pack("<i", len(body)) + body


def vayyar_tensor(points, height=1.5):
    """Voxel (i, j, k) is at x = -3 + 0.05 i (right), y = 0.5 + 0.05 j, z = 0.1 k above the floor."""
    tensor = np.zeros((121, 111, 31), np.float32)
    x, y, z, intensity = points.T
    tensor[
        np.rint((3 - y) / 0.05).astype(int),
        np.rint((x - 0.5) / 0.05).astype(int),
        np.rint((z + height) / 0.1).astype(int),
    ] = intensity
    return tensor


def counting_packet(tlvs, header=48, counted=8, padding=1):
    """Of the older people-counting demos, whose TLVs' lengths include `counted` bytes of their own header."""
    body = b"".join(struct.pack("<2I", kind, counted + len(payload)) + payload for kind, payload in tlvs)
    length = -(-(header + len(body)) // padding) * padding
    start = (length, 0xA6843) if header == 48 else (0xA1642, 123456, length)
    words = (0x03050004, *start, 17, 0, 70, 9000, 900, 4000)
    return (MAGIC + struct.pack(f"<{len(words)}I2H", *words, len(tlvs), 0xBEEF) + body).ljust(length, b"\x0f")
