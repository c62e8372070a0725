"""Checking that the points lie where a room can be: their unit, their axes, and the floor."""

import math
from collections import deque
from dataclasses import dataclass

import numpy as np

from ...core.arrays import Floats
from ...core.errors import UnsuitableInputError
from ...core.grid import Grid, within
from ...core.pose import Mount
from .inspection import DENSE, Inspection, Verdict, moving, spread_sample
from .lattice import lattice_step

REACH = 10.0
"""Nobody is found further away [m]."""
_NEAR = 0.6
"""Within this lie the antenna's own leakage, and whatever covers it [m]."""
_TOUCHING = 0.07
"""Two range bins, which hold only a point or two of leakage [m]."""
_CENTIMETRES, _MILLIMETRES = 70.0, 900.0
"""Median ranges above which the unit seems to be these."""
_WIDE = math.cos(math.radians(70))
"""No antenna sees much further from its boresight."""
_BEHIND = -0.05
"""Cosine of the angle from the boresight, beyond which a point is behind the antenna."""
_UNDER, _OVER = -0.15, 3.3
"""Heights outside of which a point is no part of a person [m]."""
_USUAL = 0.35
"""A frame passes if this share of its points could be a person's."""
_MOSTLY = 0.85
_FINDING_SECONDS = 0.8
"""A model finds whoever it can find within this."""
_EVIDENCE = 16
"""Points behind a verdict."""
_POOLED_FRAMES = 12
_LARGE = 20
"""A frame of so many points is more than a few fixed reflectors' ghosts."""
_ECHO = 100
_VOXEL_FACTOR = 2.6
"""A tensor's voxels may be so many times larger or smaller than the model's."""
_LEVEL_POINTS = 32
"""So many points at z = 0, and none elsewhere, mean that there is no elevation."""
_STILL_WEIGHT = 1 / 50
"""Presence firmwares put hundreds of one still person's points at exactly z = 0."""

_AXES_ADVICE = "Say where its x, y and z point with `axes`; radar vendors use 'right,forward,up'."
_MOUNT_ADVICE = "Check mount_pitch (radians, positive downwards), mount_height and `axes`."


@dataclass(frozen=True)
class _Proof:
    """How far out of place points must be, to count against the input."""

    beside: float
    """Share of them that lie wide of the beam."""
    under: float
    """Share of them that lie under the floor."""
    depth: float
    """Their median height [m]."""


_CERTAIN = _Proof(beside=0.9, under=0.85, depth=-1.0)
_LIKELY = _Proof(beside=0.6, under=0.75, depth=-0.3)
"""Enough once the model has had time, and has found nobody among them."""


class PlacementCheck:
    """Refuses points among which nobody could be found, wherever they stood.

    Args:
        grid: The box that a tensor must fill; None for a radar that gives points wherever they are.
    """

    def __init__(self, grid: Grid | None) -> None:
        self.verdict = Verdict()
        self._grid = grid
        self._pool: deque[Floats] = deque(maxlen=_POOLED_FRAMES)
        """(point, 3) the telling points of the last frames that did not pass [m, sensor frame]."""
        self._unexplained_since = math.inf
        """Since when there have been such points, and nobody seen [s]."""

    def inspect(self, frame: Inspection) -> None:
        """See `Check`."""
        sample, ranges, mount = frame.sample, frame.ranges, frame.pose.mount
        if frame.anyone_seen and not self.verdict.error:
            self._unexplained_since = math.inf
        if not len(sample):
            self.verdict.adjourn()
        elif fault := _wrong_unit(ranges) or self._wrong_voxel(frame):
            self.verdict.accuse(UnsuitableInputError(fault))
        elif self._passes(sample[:, :3], ranges, mount):
            if len(sample) >= _EVIDENCE or (frame.anyone_seen and not self.verdict.error):
                self._pool.clear()
                self._unexplained_since = math.inf
                self.verdict.acquit()
            elif self._pooled_fault(frame):  # A few stray points do not outweigh the rest.
                self.verdict.adjourn()
            else:
                self.verdict.dismiss()
        elif fault := self._pooled_fault(frame):
            self.verdict.accuse(UnsuitableInputError(fault))
        else:
            self.verdict.adjourn()
            if len(sample) >= _EVIDENCE / 2 and ranges.min() > REACH:
                self.verdict.suspicion = f"No point is within {REACH:g} m. Check that they are in metres."

    def _wrong_voxel(self, frame: Inspection) -> str:
        """Whether a tensor's voxels are of a size at which the model cannot recognise anybody."""
        if self._grid is None or self.verdict.trusted or not _ECHO <= len(frame.points) <= DENSE:
            return ""
        step, usual = lattice_step(spread_sample(frame.points, DENSE + 1)[:, :3]), min(self._grid.voxel)
        if step is None or usual / _VOXEL_FACTOR < step < usual * _VOXEL_FACTOR:
            return ""
        return f"The voxels are {step:.2g} apart, and the model's are {usual:g} m. Give them in metres."

    def _passes(self, xyz: Floats, ranges: Floats, mount: Mount) -> bool:
        ahead = xyz[:, 0]
        heights = xyz @ mount.rotation[2]
        usual = (ahead > _WIDE * ranges) & (ranges > _NEAR) & (ranges < REACH)
        usual &= (heights > _UNDER - mount.height) & (heights < _OVER - mount.height)
        enough = _USUAL * np.count_nonzero(ranges > _TOUCHING)
        if np.count_nonzero(usual) <= enough or np.count_nonzero(ahead < _BEHIND * ranges) > enough:
            return False
        return self.verdict.trusted or self._share_in_grid(xyz, mount) > 1 - _MOSTLY

    def _share_in_grid(self, xyz: Floats, mount: Mount) -> float:
        if self._grid is None:
            return 1.0
        voxels = self._grid.nearest(mount.to_floor(xyz).T)
        return float(within(voxels, self._grid.shape).mean())

    def _pooled_fault(self, frame: Inspection) -> str:
        """What the last frames show together."""
        self._pool.append(_telling(frame.sample)[:, :3].copy())
        xyz = np.concatenate(self._pool)
        if len(xyz) < _EVIDENCE:
            return ""
        self._unexplained_since = min(self._unexplained_since, frame.now)
        overdue = frame.now - self._unexplained_since > _FINDING_SECONDS
        return self._fault(xyz, frame.pose.mount, _LIKELY if overdue else _CERTAIN)

    def _fault(self, xyz: Floats, mount: Mount, proof: _Proof) -> str:
        ranges = np.linalg.norm(xyz, axis=1)
        untried = not self.verdict.trusted
        if np.mean(ranges < (_NEAR if untried else _NEAR / 3)) > _MOSTLY:
            return (
                f"Most points lie within {_NEAR:g} m. Uncover the radar, and check that they are in metres."
            )
        real = (ranges > _NEAR / 2) & (xyz[:, 0] != 0)  # TI's firmware gives x = 0 for an impossible angle.
        xyz, ranges = xyz[real], ranges[real]
        if len(xyz) < _EVIDENCE:
            return ""
        cosines, heights = xyz[:, 0] / ranges, mount.to_floor(xyz)[:, 2]
        if (behind := np.mean(cosines < _BEHIND)) > _USUAL:
            return f"{behind:.0%} of the points are behind the radar. {_AXES_ADVICE}"
        if self._grid is None and (far := ranges > REACH).mean() > 1 - _USUAL:
            if untried and np.subtract(*np.percentile(heights[far], [80, 20])) > _OVER - 1:
                return f"Most points are over {REACH:g} m away, and at any height. Give them in metres."
            return ""
        if untried and np.mean(cosines < _WIDE) > proof.beside:
            return f"The points lie beside the radar, not before it. {_AXES_ADVICE}"
        # The floor mirrors a person, but then as many echoes are above it.
        if (under := np.mean(heights < 0)) > proof.under and np.median(heights) < proof.depth:
            return f"{under:.0%} of the points are under the floor. {_MOUNT_ADVICE}"
        if untried and (over := np.mean(heights > max(_OVER, mount.height))) > _MOSTLY:
            return f"{over:.0%} of the points are over {_OVER:g} m above the floor. {_MOUNT_ADVICE}"
        if untried and len(xyz) >= 4 * _EVIDENCE and self._share_in_grid(xyz, mount) < 1 - _MOSTLY:
            return f"The voxels lie outside the model's room. Give them in metres. {_MOUNT_ADVICE}"
        return ""


def _telling(sample: Floats) -> Floats:
    """Those of a frame's points that are evidence. A few that stand still may be a reflector's ghosts."""
    lacks_doppler = sample.shape[1] == 4 and len(sample) >= _EVIDENCE / 2
    return sample if len(sample) >= _LARGE or lacks_doppler else moving(sample)


def _wrong_unit(ranges: Floats) -> str:
    """What one frame's (point,) ranges show by themselves."""
    ranges = np.sort(ranges[ranges > 0])
    if len(ranges) < 3:
        return ""
    typical = float(ranges[len(ranges) // 2])
    if typical > _CENTIMETRES:
        unit = "millimetres" if typical > _MILLIMETRES else "centimetres or millimetres"
        return f"The points are typically {typical:,.0f} away, so they seem to be in {unit}. Give metres."
    if ranges[-1] < _TOUCHING and ranges[-1] > 1.05 * ranges[0] and len(ranges) >= _EVIDENCE / 4:
        return f"The points all lie within {ranges[-1]:.2g} of the antenna. Give them in metres."
    return ""


class ElevationCheck:
    """Refuses a radar none of whose points ever leaves the plane z = 0."""

    def __init__(self) -> None:
        self.verdict = Verdict()
        self._level_points = 0.0

    def inspect(self, frame: Inspection) -> None:
        """See `Check`."""
        if self.verdict.trusted:
            return
        ahead = frame.sample[frame.sample[:, 0] > 0]
        if ahead[:, 2].any():
            self.verdict.acquit()
            return
        still = _STILL_WEIGHT * len(ahead) * (len(ahead) > 2)
        self._level_points += max(len(_telling(ahead)), still)
        if self._level_points >= _LEVEL_POINTS:
            self.verdict.accuse(
                UnsuitableInputError(
                    "Every point has z = 0: this radar gives no elevation, and a body cannot be recovered "
                    "without it. Use a configuration that enables the elevation antennas."
                )
            )
