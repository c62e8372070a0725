"""The CNN of the MARS paper (An and Ogras 2021): one frame's points in, a skeleton out."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn

from ....core.arrays import Floats
from ....core.body.model import BodyKind
from ....core.body.person import Person, State
from ....core.body.skeleton import JOINTS
from ....io.recordings.scenes import Entry, Scene
from ...training.losses import mean
from ...training.task import Batch, Corpus, Loaded
from .inputs import one_person_scene, standardised

_POINTS = 64
_BLOCK_SCENES = 32


def network() -> nn.Sequential:
    """(batch, 5, 8, 8) to (batch, 22, 3) [m, sensor frame]."""
    return nn.Sequential(
        nn.Conv2d(5, 16, 3, padding=1), nn.ReLU(), nn.Dropout(0.3),
        nn.Conv2d(16, 32, 3, padding=1), nn.ReLU(), nn.Dropout(0.3), nn.BatchNorm2d(32),
        nn.Flatten(), nn.Linear(32 * _POINTS, 512), nn.ReLU(), nn.BatchNorm1d(512), nn.Dropout(0.4),
        nn.Linear(512, 3 * JOINTS), nn.Unflatten(1, (JOINTS, 3)),
    )  # fmt: skip


def _images(scene: Scene) -> Floats:
    """(frame, 5, 8, 8) each frame's first points, sorted from left to right and padded with zeros."""
    frames = np.repeat(np.arange(len(scene)), np.diff(scene.offsets))
    slots = np.arange(len(frames)) - scene.offsets[frames]
    kept = slots < _POINTS
    points, frames, slots = np.nan_to_num(scene.points[kept]), frames[kept], slots[kept]
    points = points[np.lexsort((points[:, 2], points[:, 0], -points[:, 1], frames))]
    # Standardised, as the raw intensity is many times larger than the rest.
    points[:, 3] = standardised(points[:, 3])
    images = np.zeros((len(scene), 5, _POINTS), np.float32)
    images[frames, : points.shape[1], slots] = points
    return images.reshape(-1, 5, 8, 8)


class Skeletons:
    """Regress the joints, by their squared error."""

    def __init__(self, network: nn.Module) -> None:
        self.network = network

    def batches(self, corpus: Corpus[Entry], size: int, rng: np.random.Generator) -> Iterator[Loaded]:
        """See `Task`."""
        scenes = [one_person_scene(corpus, rng) for _ in range(_BLOCK_SCENES)]
        columns = {
            "input": [_images(scene) for scene in scenes],
            "joints": [scene.labels.joints[0] for scene in scenes],
            "labelled": [np.tile(scene.labels.joint_weights > 0, (len(scene), 1)) for scene in scenes],
        }
        joined = {
            name: torch.from_numpy(np.concatenate(parts, dtype=np.float32)) for name, parts in columns.items()
        }
        count = len(joined["input"])
        for chosen in np.resize(rng.permutation(count), (max(count // size, 1), size)):
            yield {name: column[chosen] for name, column in joined.items()}

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        """See `Task`."""
        with torch.autocast(batch["input"].device.type, enabled=False):  # bfloat16 steps by 16 mm at 2 m
            misses = self.network(batch["input"]) - batch["joints"]
        return {"joints": mean(misses.square().mean(-1), batch["labelled"])}

    @torch.no_grad()
    def reports(self, scene: Scene) -> list[list[Person]]:
        """One person in every frame, of whom only the joints are known."""
        images = torch.from_numpy(_images(scene)).to(next(self.network.parameters()).device)
        unknown = np.full(3 * JOINTS, np.nan, np.float32)
        return [
            [
                Person(
                    1, 1.0, unknown[:3], unknown[:3], unknown[:63], unknown[:10], 0.5, joints, unknown[:3],
                    unknown[:JOINTS], BodyKind.OPEN, State.SEEN, None,
                )
            ]
            for joints in self.network(images).cpu().numpy()
        ]  # fmt: skip
