"""Training and running RT-Mesh and P4Transformer."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import mse_loss

from ....core.body.model import BodyModel
from ....core.body.person import Person
from ....core.body.rotations import to_rotvec
from ....io.recordings.scenes import Entry, Scene
from ....perception.outputs import Estimate
from ....perception.posing import Poser
from ...scoring.truth import Truth
from ...training.losses import SMPL_LABELS, smpl_losses
from ...training.task import Batch, Corpus, Loaded, on_device
from ..grid.stage1 import BARREN_SCENES, no_people
from ..paper.windowed import WINDOW
from .inputs import Encoded, Feed, one_person_scene

_BLOCK_BATCHES = 16
_EXCERPT = 32
"""Most successive windows that are taken from one scene. A smaller batch takes fewer, and so stays mixed."""


def _windows(feed: Feed, scene: Scene, lasts: range) -> list[list[Encoded]]:
    """One that ends at each frame. A scene's first frame is repeated to fill them."""
    first = max(lasts.start + 1 - WINDOW, 0)
    frames = list(feed.frames(scene, range(first, lasts.stop)))
    return [[frames[max(last - age - first, 0)] for age in reversed(range(WINDOW))] for last in lasts]


class Windows:
    """Regress one person's parameters from four frames, under M4Human's loss."""

    def __init__(self, network: nn.Module, feed: Feed, body: BodyModel) -> None:
        self.network, self.feed, self.body = network, feed, body

    def batches(self, corpus: Corpus[Entry], size: int, rng: np.random.Generator) -> Iterator[Loaded]:
        """See `Task`. A person who is outside the grid is not learnt from."""
        windows: list[list[Encoded]] = []
        labels = []
        grid, excerpt, scenes = self.feed.design.grid, min(size, _EXCERPT), 0
        while len(windows) < size * _BLOCK_BATCHES:
            scene = one_person_scene(corpus, rng)
            start, truth = int(rng.integers(1 - excerpt, len(scene))), Truth.of(scene)
            frames = range(max(start, 0), min(start + excerpt, len(scene)))
            lasts = [last for last in frames if grid.margin(truth.joints[0, last, 0]) > 0]
            made = _windows(self.feed, scene, frames)
            windows += [made[last - frames.start] for last in lasts]
            if (scenes := scenes + 1) == BARREN_SCENES and not windows:
                raise no_people()
            velocities = scene.pelvis_velocities()[0] @ scene.mount.rotation.T
            columns = (
                truth.joints[0],
                truth.rel_rotmats[0],
                to_rotvec(truth.rel_rotmats[0, :, 1:]),
                truth.betas[0],
            )
            labels += [
                (
                    *(column[last] for column in columns),
                    truth.gender[0],
                    velocities[last],
                    scene.labels.joint_weights,
                    truth.posed,
                )
                for last in lasts
            ]
        for chosen in rng.permutation(len(windows))[: size * _BLOCK_BATCHES].reshape(-1, size):
            stacked = zip(SMPL_LABELS, zip(*(labels[index] for index in chosen), strict=True), strict=True)
            yield self.feed.batch([windows[index] for index in chosen]) | {
                name: torch.from_numpy(np.array(values, np.float32)) for name, values in stacked
            }

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        """See `Task`."""
        body, pose, centre = self.network(batch["input"])
        terms = smpl_losses(self.body, body, pose, batch)
        return (
            terms if centre is None else terms | {"centre": 10 * mse_loss(centre, batch["joints"][:, 0, :2])}
        )

    @torch.no_grad()
    def reports(self, scene: Scene) -> list[list[Person]]:
        """One person in every frame, whatever is there."""
        windows, device = (
            _windows(self.feed, scene, range(len(scene))),
            next(self.network.parameters()).device,
        )
        poser, people = Poser(self.body, self.body), []
        for start in range(0, len(windows), _EXCERPT):
            bodies = self.network(
                on_device(self.feed.batch(windows[start : start + _EXCERPT]), device)["input"]
            )[0]
            people += poser(Estimate.unpack(bodies.cpu().numpy()), [(1, 1.0)] * len(bodies), scene.mount)
        return [[person] for person in people]
