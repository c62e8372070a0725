"""PointCloud2 contents packed value by value with struct, as a truth independent of the package's codec."""

import struct
from types import SimpleNamespace

CODES = {1: "b", 2: "B", 3: "h", 4: "H", 5: "i", 6: "I", 7: "f", 8: "d"}


def pack(columns, kinds=None, gaps=None, big=False, height=1, row_padding=0):
    """A cloud from {name: values}, with a datatype and leading padding for each field."""
    fields, step = [], 0
    for name in columns:
        kind = (kinds or {}).get(name, 7)
        step += (gaps or {}).get(name, 0)
        fields.append(SimpleNamespace(name=name, offset=step, datatype=kind, count=1))
        step += struct.calcsize(CODES[kind])
    count = len(next(iter(columns.values())))
    width = count // height
    row_step = width * step + row_padding
    data = bytearray(b"\xee" * row_step * height)
    for field in fields:
        for index, value in enumerate(columns[field.name]):
            place = index // width * row_step + index % width * step + field.offset
            struct.pack_into((">" if big else "<") + CODES[field.datatype], data, place, value)
    return SimpleNamespace(
        height=height,
        width=width,
        fields=fields,
        is_bigendian=big,
        point_step=step,
        row_step=row_step,
        data=bytes(data),
    )


def columns_of(points):
    return dict(zip(("x", "y", "z", "intensity", "velocity"), points.T.tolist(), strict=False))


def corrupt(cloud, rng):
    """A cloud with some of its description or data replaced by nonsense."""
    bad = SimpleNamespace(
        **vars(cloud) | {"fields": [SimpleNamespace(**vars(field)) for field in cloud.fields]}
    )
    for _ in range(rng.integers(1, 4)):
        number = int(rng.choice([0, 1, 2, 3, 7, 13, 255, 2**16, 2**31, 2**32 - 1]))
        field = bad.fields[rng.integers(len(bad.fields))]
        match int(rng.integers(8)):
            case 0:
                setattr(bad, rng.choice(["height", "width", "point_step", "row_step"]), number)
            case 1:
                setattr(field, rng.choice(["offset", "count"]), number)
            case 2:
                field.datatype = int(rng.integers(11))
            case 3:
                field.name = str(rng.choice(["", "x", "id", "anchor", "\u00e9"]))
            case 4:
                bad.data = bad.data[: rng.integers(len(bad.data) + 1)]
            case 5:
                bad.data = rng.bytes(len(bad.data))
            case 6:
                bad.is_bigendian = True
            case 7:
                bad.data = bytes(value if rng.random() < 0.99 else 255 for value in bad.data)
    return bad
