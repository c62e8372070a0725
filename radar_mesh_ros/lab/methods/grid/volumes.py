"""Many RoI volumes, held as their non-zero voxels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch

from ....core.arrays import Floats, Ints
from ....perception.roi import VOLUME_SHAPE


@dataclass(frozen=True)
class Volumes:
    """One volume's voxels after another's."""

    places: Ints
    """(voxel,) uint16, in a flattened `VOLUME_SHAPE`."""
    values: Floats
    """(voxel,)."""
    ends: Ints
    """(volume,) where each one's voxels end."""

    @classmethod
    def of(cls, dense: Sequence[Floats]) -> "Volumes":
        """From (z, x, y) arrays."""
        places = [np.flatnonzero(volume > 0) for volume in dense]
        values = [volume.take(at) for volume, at in zip(dense, places, strict=True)]
        ends = np.cumsum([len(at) for at in places])
        return cls(np.concatenate(places).astype(np.uint16), np.concatenate(values), ends)

    def arrays(self, prefix: str = "") -> dict[str, Any]:
        """What a file holds of them, under names that start with `prefix`."""
        parts = {"places": self.places, "values": self.values.astype(np.float16), "ends": self.ends}
        return {prefix + name: part for name, part in parts.items()}

    @classmethod
    def stored(cls, arrays: Mapping[str, Any], prefix: str = "") -> "Volumes":
        """The inverse of `arrays`."""
        # torch widens half precision several times faster than NumPy does.
        values = torch.from_numpy(arrays[f"{prefix}values"]).float().numpy()
        return cls(arrays[f"{prefix}places"], values, arrays[f"{prefix}ends"])

    @classmethod
    def joined(cls, parts: Sequence["Volumes"]) -> "Volumes":
        """All the volumes of several, in order."""
        starts = np.cumsum([0, *(len(part.places) for part in parts[:-1])])
        return cls(
            np.concatenate([part.places for part in parts]),
            np.concatenate([part.values for part in parts]),
            np.concatenate([part.ends + start for part, start in zip(parts, starts, strict=True)]),
        )

    def __len__(self) -> int:
        return len(self.ends)

    def __getitem__(self, index: int) -> tuple[Ints, Floats]:
        """One volume's places and values."""
        span = slice(self.ends[index - 1] if index else 0, self.ends[index])
        return self.places[span], self.values[span]

    def mirrored(self) -> "Volumes":
        """Left and right swapped."""
        # y is the last axis, and its size a power of two.
        return replace(self, places=self.places ^ (VOLUME_SHAPE[2] - 1))
