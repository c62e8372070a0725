"""The losses that several networks share."""

from functools import cache
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, pad

from ...core.body.model import BodyModel
from ...core.body.skeleton import JOINTS, PARENTS
from ...core.body.template import Template
from ...perception.outputs import Estimate
from ..scoring.tally import COVERAGE
from .task import Batch

SMPL_LABELS = (
    "joints",
    "rel_rotmats",
    "pose_rotvecs",
    "betas",
    "gender",
    "velocity",
    "joint_weights",
    "posed",
)
_SMPL_WEIGHTS = {"betas": 0.3, "pose": 15, "orientation": 1, "translation": 10, "gender": 0.5}


@cache
def constant(values: Any, device: torch.device) -> Tensor:
    """A number, or nested tuples of them, as a tensor that is copied to the device only once."""
    return torch.tensor(values, device=device)


@cache
def _skeleton(template: Template, device: torch.device) -> tuple[Tensor, Tensor]:
    """(22, 3) rest joints [m], and (beta, 22 x 3) how each beta moves them."""
    rest, directions = (
        torch.tensor(each, dtype=torch.float32, device=device) for each in (template.rest, template.rest_dirs)
    )
    return rest, directions.flatten(0, 1).T


def rest_joints(body: BodyModel, betas: Tensor, male: Tensor) -> Tensor:
    """(..., 22, 3) rest skeletons [m] of (..., beta) shapes, mixing the templates by (...) `male`."""
    woman, man = (
        rest + (betas @ directions).unflatten(-1, (JOINTS, 3))
        for rest, directions in (_skeleton(template, betas.device) for template in (body.female, body.male))
    )
    return woman.lerp(man, male[..., None, None])


@cache
def _ancestors(device: torch.device) -> list[Tensor]:
    """For 1, 2, 4 and more generations, (23,) each joint's ancestor. Joint 22 is above the root."""
    above = torch.tensor([JOINTS, *PARENTS[1:], JOINTS])
    generations = []
    while (above < JOINTS).any():
        generations.append(above.to(device))
        above = above[above]
    return generations


def forward_kinematics(rel_rotmats: Tensor, rest: Tensor) -> tuple[Tensor, Tensor]:
    """`pose_body` for training: in few kernels, and with nothing to fetch from the host.

    Args:
        rel_rotmats: (..., 22, 3, 3) each joint's rotation relative to its parent.
        rest: (..., 22, 3) joints at rest [m].

    Returns:
        Global rotations (..., 22, 3, 3), and positions (..., 22, 3) [m] from the root.
    """
    generations = _ancestors(rest.device)
    bones = rest[..., 1:, :] - rest.index_select(-2, generations[0][1:JOINTS])
    identity = torch.eye(3, 4, device=rest.device).expand(*rest.shape[:-2], 1, 3, 4)
    local = torch.cat([rel_rotmats, pad(bones, (0, 0, 1, 0))[..., None]], -1)
    transforms = torch.cat([local, identity], -3)
    for above in generations:
        turn, shift = transforms.index_select(-3, above).split([3, 1], -1)
        # Products of matrices this small are faster element by element, and stay in float32.
        transforms = (turn[..., None] * transforms[..., None, :, :]).sum(-2) + pad(shift, (3, 0))
    return transforms[..., :JOINTS, :, :3], transforms[..., :JOINTS, :, 3]


def posed_joints(estimate: Estimate[Tensor], rest: Tensor) -> Tensor:
    """(..., 22, 3) the estimated joints [m, floor frame], given the (..., 22, 3) skeleton at rest."""
    return forward_kinematics(estimate.rel_rotmats, rest)[1] + estimate.pelvis[..., None, :]


def length(vectors: Tensor) -> Tensor:
    """The norm along the last axis, with a gradient at zero."""
    return (vectors.square().sum(-1) + 1e-8).sqrt()


def mean(values: Tensor, weights: Tensor) -> Tensor:
    """A weighted mean, which is 0 without weight."""
    return (values * weights).sum() / weights.expand_as(values).sum().clamp_min(1e-6)


def dice_loss(probabilities: Tensor, labels: Tensor) -> Tensor:
    """One less the soft overlap of a whole batch's masks."""
    return 1 - (2 * (probabilities * labels).sum() + 1) / (probabilities.sum() + labels.sum() + 1)


def radius_loss(log_radius: Tensor, errors: Tensor, weights: Tensor) -> Tensor:
    """The pinball loss, least where the radius covers `COVERAGE` of the errors."""
    excess = (errors.detach() + 0.005).log() - log_radius
    return mean(torch.maximum(COVERAGE * excess, (COVERAGE - 1) * excess), weights)


def smpl_losses(body: BodyModel, outputs: Tensor, pose_rotvecs: Tensor, true: Batch) -> dict[str, Tensor]:
    """M4Human's loss on what `Heads` gives, and two that the paper does not have.

    `extras` is for velocity and `joint_radius`. `skeleton` takes the place of M4Human's loss where the
    label has only joints, and is otherwise 0. `true` has the (batch, ...) `SMPL_LABELS`, in the floor frame.
    """
    estimate = Estimate.unpack(outputs)
    with torch.autocast(outputs.device.type, enabled=False):
        posed, gender_logit = true["posed"], estimate.gender_logit[:, 0]
        male = torch.where(posed > 0, true["gender"], gender_logit.detach().sigmoid())
        rest, true_rest = (rest_joints(body, betas, male) for betas in (estimate.betas, true["betas"]))
        errors = length(posed_joints(estimate, rest) - true["joints"])
        translation = estimate.pelvis - rest[:, 0] - (true["joints"][:, 0] - true_rest[:, 0])
        misses = {
            "betas": (estimate.betas - true["betas"]).abs(),
            "pose": (pose_rotvecs - true["pose_rotvecs"]).square(),
            "orientation": (estimate.rel_rotmats[:, 0] - true["rel_rotmats"][:, 0]).square(),
            "translation": translation.square(),
            "gender": binary_cross_entropy_with_logits(gender_logit, true["gender"], reduction="none"),
        }
        terms = {
            name: _SMPL_WEIGHTS[name] * mean(miss.reshape(len(posed), -1).mean(1), posed)
            for name, miss in misses.items()
        }
        # Joints say nothing of twist or girth, so those are kept near rest.
        strain = pose_rotvecs.square().mean((1, 2)) + 0.1 * estimate.betas.square().mean(1)
        skeleton = 10 * mean(errors, (1 - posed)[:, None] * true["joint_weights"]) + mean(strain, 1 - posed)
        speed_error = length(estimate.velocity - true["velocity"]).mean()
        extras = radius_loss(estimate.log_radius, errors, true["joint_weights"]) + speed_error
        return terms | {"skeleton": skeleton, "extras": extras}
