"""mmMesh (Xue et al. 2021): PointNets and LSTMs on the whole cloud, and on a lattice of anchors."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import pad, relu

from ....core.arrays import Floats, Ints
from ....core.body.model import BodyModel
from ....core.body.person import Person
from ....core.body.skeleton import BETAS, JOINT, JOINTS, UPRIGHT
from ....io.recordings.scenes import Entry, Scene
from ....perception.outputs import Estimate
from ....perception.posing import Poser
from ...scoring.truth import Truth
from ...training.losses import mean, posed_joints, rest_joints
from ...training.task import Batch, Corpus, Loaded
from ..blocks import fixed
from ..default.recurrent import from_6d
from .inputs import one_person_scene, standardised

SEQUENCE = 64
"""Frames in a training sequence."""
_POINTS = 128
_FEATURES = ("x", "y", "z", "range", "velocity", "energy")
_KEPT_FEATURES = 4
"""The first so many are passed on beside what the base PointNet makes of a point."""
_WIDTH = 64
_NEIGHBOURS = 8
_ANCHORS = (9, 3, 3)
"""Up, across and along."""
_ANCHOR_SPACING = 0.3
"""[m]. The lattice starts one spacing under the floor, and is centred on the person."""
_TURNING = ["pelvis", *(f"{s}_{j}" for j in ("hip", "knee", "shoulder", "elbow") for s in ("left", "right"))]
"""The other joints stay at rest."""
_OUTPUTS = (6 * len(_TURNING), 3, BETAS, 1)
_BETAS_WEIGHT = 0.1
_BLOCK_BATCHES = 16
_SEQUENCES_PER_SCENE = 4
"""Few, as batch norm reads absolute places, and must not meet the same scenes batch after batch."""


class _SharedMlp(nn.Sequential):
    """Linear layers with batch norm, over the last axis of any shape."""

    def __init__(self, *widths: int) -> None:
        layers = ((nn.Linear(a, b), nn.BatchNorm1d(b), nn.ReLU(inplace=True)) for a, b in pairwise(widths))
        super().__init__(*(module for layer in layers for module in layer))

    def forward(self, points: Tensor) -> Tensor:
        features: Tensor = super().forward(points.flatten(0, -2))  # type: ignore[no-untyped-call]
        return features.reshape(*points.shape[:-1], -1)


class _AttentivePointNet(nn.Module):
    """(..., point, feature) to (..., 64), as a sum with learnt weights."""

    def __init__(self, features: int) -> None:
        super().__init__()
        self.layers = _SharedMlp(features, 32, 48, _WIDTH)
        self.attention = nn.Linear(_WIDTH, 1)

    def forward(self, points: Tensor) -> Tensor:
        features: Tensor = self.layers(points)
        return (features * torch.softmax(self.attention(features), -2)).sum(-2)


class MmMesh(nn.Module):
    """The global module finds the person, and the anchor module reads the points around them."""

    def __init__(self) -> None:
        super().__init__()
        self.base = _SharedMlp(len(_FEATURES), 8, 16, 24)
        self.whole = _AttentivePointNet(_KEPT_FEATURES + 24)
        self.local = _AttentivePointNet(3 + _KEPT_FEATURES + 24)
        self.whole_memory, self.local_memory = (
            nn.LSTM(_WIDTH, _WIDTH, 3, batch_first=True, dropout=0.1) for _ in range(2)
        )
        self.locate = nn.Sequential(nn.Linear(_WIDTH, 16), nn.ReLU(), nn.Linear(16, 2))
        convolutions = ((_WIDTH, 96, (3, 3, 3)), (96, 128, (5, 1, 1)), (128, _WIDTH, (3, 1, 1)))
        self.lattice = nn.Sequential(
            *(m for a, b, k in convolutions for m in (nn.Conv3d(a, b, k), nn.BatchNorm3d(b), nn.ReLU()))
        )
        self.head = nn.Sequential(nn.Linear(2 * _WIDTH, 128), nn.ReLU(), nn.Linear(128, sum(_OUTPUTS)))
        self.anchors = fixed((np.indices(_ANCHORS).reshape(3, -1)[::-1].T - 1) * _ANCHOR_SPACING)
        rest = np.tile(np.eye(3), (JOINTS, 1, 1))
        rest[0] = UPRIGHT.T
        self.rest_columns = fixed(rest[:, :2])
        self.to_joints = fixed(np.eye(JOINTS)[:, [JOINT[name] for name in _TURNING]])

    def forward(self, points: Tensor) -> tuple[Estimate[Tensor], Tensor]:
        """(batch, frame, point, feature) to bodies, and their rough (batch, frame, 2) places [m]."""
        features = torch.cat([points[..., :_KEPT_FEATURES], self.base(points)], -1)
        whole = self.whole_memory(self.whole(features))[0]
        place = self.locate(whole)
        local = self._around(features.flatten(0, 1), place.flatten(0, 1)).unflatten(0, place.shape[:2])
        outputs = self.head(torch.cat([whole, self.local_memory(local)[0]], -1))
        columns, pelvis, betas, gender = outputs.split(_OUTPUTS, -1)
        columns = (self.to_joints @ columns.unflatten(-1, (-1, 6))).unflatten(-1, (2, 3)) + self.rest_columns
        unknown = outputs.new_full((*outputs.shape[:2], JOINTS), torch.nan)
        # Its gender is a score with the boundary at a half.
        return Estimate(from_6d(columns), pelvis, betas, gender - 0.5, unknown[..., :3], unknown), place

    def _around(self, features: Tensor, place: Tensor) -> Tensor:
        """(frame, point, feature) and (frame, 2) to (frame, 64), from each anchor's nearest points."""
        anchors = (self.anchors + pad(place, (0, 1))[:, None])[:, :, None]
        distances = torch.cdist(anchors.detach()[:, :, 0], features.detach()[..., :3])
        nearest = distances.topk(_NEIGHBOURS, largest=False, sorted=False).indices.flatten(1)
        groups = features.gather(1, nearest[..., None].expand(-1, -1, features.shape[2]))
        xyz, others = groups.unflatten(1, (-1, _NEIGHBOURS)).tensor_split([3], -1)
        cells = self.local(torch.cat([anchors.expand_as(xyz), xyz - anchors, others], -1))
        pooled: Tensor = self.lattice(cells.mT.unflatten(2, _ANCHORS))
        return pooled.flatten(1)


def _clouds(scene: Scene, frames: Ints, rng: np.random.Generator) -> Floats:
    """(frame, 128, feature) in the floor frame. Points are drawn at random, and repeated if too few."""
    usable = np.flatnonzero(np.isfinite(scene.points[:, :3]).all(1) & (scene.points[:, 0] > 0))
    points, offsets = scene.points[usable], usable.searchsorted(scene.offsets)
    rows = np.zeros((len(points) + 1, len(_FEATURES)), np.float32)  # The last fills an empty frame.
    rows[:-1, :3] = scene.mount.to_floor(points[:, :3])
    rows[:-1, 3] = np.linalg.norm(points[:, :3], axis=1)
    rows[:-1, 4] = np.nan_to_num(points[:, 4]) if points.shape[1] > 4 else 0
    rows[:-1, 5] = standardised(np.log1p(np.nan_to_num(points[:, 3]).clip(0)))
    owners = np.repeat(np.arange(len(scene)), np.diff(offsets))
    rows[:-1] = rows[np.argsort(owners + rng.random(len(owners)))]
    counts = np.diff(offsets)[frames, None]
    return rows[np.where(counts, offsets[frames, None] + np.arange(_POINTS) % counts.clip(1), -1)]


class Sequences:
    """Regress one person's body in every frame of a sequence, by L1 losses."""

    def __init__(self, network: MmMesh, body: BodyModel) -> None:
        self.network, self.body = network, body

    def _excerpts(self, scene: Scene, rng: np.random.Generator) -> dict[str, Floats]:
        """(sequence, frame, ...) sequences of one scene. A short one's last frame is repeated."""
        starts = rng.integers(max(len(scene) - SEQUENCE, 0) + 1, size=(_SEQUENCES_PER_SCENE, 1))
        frames, truth = (starts + np.arange(SEQUENCE)).clip(max=len(scene) - 1), Truth.of(scene)
        same = {"gender": truth.gender[0], "posed": truth.posed, "joint_weights": scene.labels.joint_weights}
        return {
            "points": _clouds(scene, frames.ravel(), rng).reshape(*frames.shape, _POINTS, -1),
            "joints": truth.joints[0, frames],
            "betas": truth.betas[0, frames],
        } | {name: np.broadcast_to(value, (*frames.shape, *np.shape(value))) for name, value in same.items()}

    def batches(self, corpus: Corpus[Entry], size: int, rng: np.random.Generator) -> Iterator[Loaded]:
        """See `Task`. `size` counts sequences."""
        scenes = size * _BLOCK_BATCHES // _SEQUENCES_PER_SCENE
        parts = [self._excerpts(one_person_scene(corpus, rng), rng) for _ in range(scenes)]
        pool = {name: np.concatenate([part[name] for part in parts], dtype=np.float32) for name in parts[0]}
        for chosen in rng.permutation(size * _BLOCK_BATCHES).reshape(-1, size):
            yield {name: torch.from_numpy(column[chosen]) for name, column in pool.items()}

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        """See `Task`."""
        with torch.autocast(batch["points"].device.type, enabled=False):  # bfloat16 steps by 16 mm at 2 m
            estimate, place = self.network(batch["points"])
            score, gender, posed = estimate.gender_logit[..., 0] + 0.5, batch["gender"], batch["posed"]
            template = torch.where(posed > 0, gender, (score > 0.5).float())
            joints = posed_joints(estimate, rest_joints(self.body, estimate.betas, template))
            misses = (joints - batch["joints"]).abs().sum(-1)
            return {
                "joints": (misses * batch["joint_weights"]).sum(-1).mean(),
                "place": (place - batch["joints"][..., 0, :2]).abs().sum(-1).mean(),
                "betas": _BETAS_WEIGHT * mean((estimate.betas - batch["betas"]).abs().sum(-1), posed),
                "gender": mean(relu(gender + (1 - 2 * gender) * score), posed),
            }

    @torch.no_grad()
    def reports(self, scene: Scene) -> list[list[Person]]:
        """One person in every frame, with the memory running through the whole scene."""
        points = torch.from_numpy(_clouds(scene, np.arange(len(scene)), np.random.default_rng(0)))
        estimate = self.network(points[None].to(self.network.anchors.device))[0]
        bodies = Estimate(*(field[0].cpu().numpy() for field in vars(estimate).values()))
        return [
            [person] for person in Poser(self.body, self.body)(bodies, [(1, 1.0)] * len(scene), scene.mount)
        ]
