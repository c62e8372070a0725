"""Training stage 2 for a sparse radar, on lanes of tracks that are gathered and varied on the device."""

import math
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, pad

from ....core.body.model import BodyModel
from ....core.body.skeleton import JOINTS, MIRRORED, mirror_pose
from ....perception.outputs import Estimate
from ....perception.reflection import ELAPSED
from ....perception.sparse.crops import CROP_COLUMNS
from ....perception.sparse.describer import POINT_FEATURES, TOP_POINTS
from ...training.losses import constant, length, mean, posed_joints, radius_loss, rest_joints
from ...training.task import Batch
from ..default.tasks import body_terms
from .corpus import Table
from .localiser import PointSegmenter
from .recovery import ODD_CONTEXT, ODD_POINTS, Belief, SparseRecovery, walking_share
from .stage1 import TableTask, flipped

LANE_FRAMES = 128
_WEIGHTS = {"simulated": 0.72, "skeleton": 0.2, "path": 0.08}
"""How often a lane starts in a dataset of each kind."""
_AMPLE_POINTS = 16
_STRANGER = 1.4
"""How much larger errors are on a stranger than on the few real people who are learnt from."""
_ROWS_AT_ONCE = 2**20
_CLOSE_HEADING = math.cos(math.radians(50))
"""A chosen heading at least this near the truth is posed as it is. Otherwise the truth is."""
_HEADING_NOISE, _PHASE_NOISE = 0.2, 0.3
"""[rad]."""
_TARGET_SHARPNESS = 12.0
_STANDING_PELVIS = 0.8
"""A walker's is no lower [m]."""
_ODD_XYZ = (0.0, 1.0, 0.0)
_ODD_ROTATIONS = tuple((mirror_pose(np.ones((JOINTS, 3, 3), np.float32)).ravel() < 0).astype(float).tolist())
_SHAKE = tuple(
    {"depth": 0.015, "side": 0.03, "z": 0.04, "level": 0.08, "confidence": 0.08}.get(name, 0.0)
    for name in POINT_FEATURES
)
"""The most noise that is added to each feature."""
_DOPPLER = tuple(float(name in ("velocity", "has_doppler")) for name in POINT_FEATURES)
_ROW_COLUMNS = ("points", "own", "first_row")


@torch.no_grad()
def segmented(table: Table, segmenter: PointSegmenter | None, cutoff: float) -> Table:
    """With each frame's points as `SparseDescriber` gives them: those that stage 1 keeps, best first."""
    crops, device = table.columns["points"], table.counts.device
    confidence = torch.cat(
        [
            segmenter(part.float()).sigmoid() if segmenter else part.new_ones(len(part)).float()
            for part in crops.split(_ROWS_AT_ONCE)
        ]
    )
    frames = torch.repeat_interleave(table.counts)
    kept = (confidence > cutoff).nonzero()[:, 0]
    of = dict(zip(CROP_COLUMNS, crops.unbind(1), strict=True)) | {"confidence": confidence.half()}
    kept = kept[(2 * frames[kept].double() - (confidence * of["level"])[kept]).argsort(stable=True)]
    points = torch.stack(
        [of[name][kept] for name in POINT_FEATURES[:-1]] + [torch.ones(len(kept), device=device).half()], 1
    )
    counts = torch.bincount(frames[kept], minlength=len(table.counts))
    return replace(table, columns=table.columns | {"points": pad(points, (0, 0, 0, 1))}, counts=counts)


def _circle(angles: Tensor) -> Tensor:
    return torch.stack([angles.cos(), angles.sin()], -1)


class Posing(TableTask):
    """Heading, gait, pose, shape, velocity and error radius for every frame of a track."""

    def __init__(self, network: SparseRecovery, body: BodyModel, training: Table, validation: Table) -> None:
        super().__init__(training, validation)
        self.network, self.body = network, body
        self._has_simulation = "simulated" in training.kinds
        self._totals = {
            id(table): table.columns["first_row"].cpu().numpy() for table in (training, validation)
        }

    def indices(self, table: Table, size: int, rng: np.random.Generator) -> np.ndarray:
        """The first frame of each lane."""
        lanes = max(size // LANE_FRAMES, 1)
        starts = table.draw(4 * lanes, _WEIGHTS, rng)
        # A lane of two points a frame teaches little but the mean pose, so it is taken less often.
        ahead = np.minimum(starts + LANE_FRAMES, len(self._totals[id(table)]) - 1)
        density = (self._totals[id(table)][ahead] - self._totals[id(table)][starts]) / LANE_FRAMES
        odds = np.sqrt(density.clip(1, _AMPLE_POINTS))
        return rng.choice(starts, lanes, replace=False, p=odds / odds.sum())

    def _lanes(self, starts: Tensor, mirror: Tensor) -> Batch:
        """(lane, frame, ...) inputs and labels, with left and right swapped where (lane,) `mirror` is 1."""
        table, device = self.tables[self.network.training], starts.device
        frames = (starts[:, None] + torch.arange(LANE_FRAMES, device=device)) % len(table.counts)
        lanes = {
            name: column[frames].float() for name, column in table.columns.items() if name not in _ROW_COLUMNS
        }
        rows, present = table.rows(frames, TOP_POINTS)
        lanes["points"] = flipped(table.columns["points"][rows], ODD_POINTS, mirror) * present[..., None]
        lanes["context"] = flipped(lanes["context"], ODD_CONTEXT, mirror)
        lanes["context"][:, 0, ELAPSED:] = 0
        lanes["rel_rotmats"] = lanes["rel_rotmats"].flatten(-2)
        twins = constant(tuple(MIRRORED), device)
        for name in ("joints", "joint_weights", "rel_rotmats"):
            swap = mirror.reshape(-1, *[1] * (lanes[name].ndim - 1))
            lanes[name] = lanes[name].lerp(lanes[name].index_select(2, twins), swap)
        rotations = flipped(lanes["rel_rotmats"].flatten(-2), _ODD_ROTATIONS, mirror)
        return lanes | {
            "joints": flipped(lanes["joints"], _ODD_XYZ, mirror),
            "velocity": flipped(lanes["velocity"], _ODD_XYZ, mirror),
            "rel_rotmats": rotations.unflatten(-1, (JOINTS, 3, 3)),
            "heading": lanes["heading"] * (1 - 2 * mirror[:, None]),
            "phase": lanes["phase"] + math.pi * mirror[:, None],
        }

    @staticmethod
    def _shaken(points: Tensor) -> Tensor:
        """(lane, frame, point, feature) points: some lost, the rest shaken, and now and then no Doppler."""
        device = points.device
        strength, loss, deafness = torch.rand(3, len(points), 1, 1, 1, device=device)
        noise = torch.randn_like(points) * strength * constant(_SHAKE, device)
        kept = points[..., -1:] * (torch.rand_like(points[..., :1]) > 0.7 * loss - 0.3)
        return (points + noise) * kept * (1 - (deafness < 0.06) * constant(_DOPPLER, device))

    def _estimate(self, body: Tensor) -> Estimate[Tensor]:
        return Estimate.unpack(pad(body, (0, JOINTS)))

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        """See `Task`."""
        network, lanes = self.network, self._lanes(batch["indices"], batch["mirror"])
        belief = network(
            self._shaken(lanes["points"]) if network.training else lanes["points"], lanes["context"]
        )
        exact = torch.autocast(belief.features.device.type, enabled=False)
        with exact, torch.no_grad():
            chosen, true = network.choose_heading(belief), lanes["heading"]
            close = ((chosen * _circle(true)).sum(-1) > _CLOSE_HEADING) | (lanes["heading_known"] == 0)
            heading = torch.where(
                close[..., None], chosen, _circle(true + _HEADING_NOISE * torch.randn_like(true))
            )
            phase = lanes["phase"] + _PHASE_NOISE * torch.randn_like(true)
            walking = lanes["walking"].clamp_min(0) * lanes["matched"] * (torch.rand_like(true[:, :1]) > 0.15)
        body, _ = network.pose(belief, heading, walking[..., None], phase[..., None])
        with torch.no_grad():
            guessed_phase = torch.atan2(*belief.phase.flip(-1).split(1, -1))
            shown, hidden = network.pose(belief, chosen, walking_share(belief), guessed_phase)
        log_radii = network.log_radii(belief, chosen, hidden)
        with exact:
            estimate = self._estimate(body)
            terms = body_terms(self.body, estimate, lanes) | {"radius": self._radius(log_radii, shown, lanes)}
            return terms | self._belief_terms(belief, lanes) | self._path_terms(estimate, lanes)

    def _radius(self, log_radii: tuple[Tensor, Tensor], body: Tensor, lanes: Batch) -> Tensor:
        """Against the body that a robot would be shown.

        The few real people are known too well to say which joints are worst, so they set only the level.
        """
        shown = self._estimate(body)
        rest = rest_joints(self.body, shown.betas, shown.gender_logit[..., 0].sigmoid())
        errors = length(posed_joints(shown, rest) - lanes["joints"])
        counted = lanes["simulated" if self._has_simulation else "matched"]
        (joints, level), weights = log_radii, lanes["joint_weights"]
        expected = errors * (_STRANGER + (1 - _STRANGER) * counted[..., None])
        by_joint = radius_loss(joints, errors, counted[..., None] * weights)
        return 0.8 * by_joint + 0.2 * radius_loss(joints.detach() + level, expected, weights)

    def _belief_terms(self, belief: Belief, lanes: Batch) -> dict[str, Tensor]:
        targets = (_TARGET_SHARPNESS * _circle(lanes["heading"]) @ self.network.directions.T).softmax(-1)
        walking, striding = lanes["walking"], lanes["walking"] * lanes["matched"]
        doubt = binary_cross_entropy_with_logits(
            belief.walking_logit[..., 0], walking.clamp_min(0), reduction="none"
        )
        phases = (belief.phase - _circle(lanes["phase"])).square() + (
            belief.double_phase - _circle(2 * lanes["phase"])
        ).square()
        return {
            "heading": 0.4
            * mean(-(targets * belief.heading_logits.log_softmax(-1)).sum(-1), lanes["heading_known"]),
            "walking": 0.2 * mean(doubt, (walking >= 0).float()),
            "gait": 0.1
            * mean(
                phases.sum(-1) + 0.5 * (belief.stride_rate[..., 0] - lanes["stride_rate"]).abs(), striding
            ),
        }

    @staticmethod
    def _path_terms(estimate: Estimate[Tensor], lanes: Batch) -> dict[str, Tensor]:
        """What a bare path teaches: where someone is, and that a walker is on their feet."""
        bare = 1 - lanes["matched"]
        astray = length((estimate.pelvis - lanes["joints"][..., 0, :])[..., :2])
        upright = estimate.rel_rotmats[..., 0, 2, 1]
        slumped = (_STANDING_PELVIS - estimate.pelvis[..., 2]).relu() + (0.9 - upright).relu()
        return {"path": 0.2 * mean(astray + 3 * slumped * (lanes["walking"] > 0), bare)}
