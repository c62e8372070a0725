"""The losses that several networks share."""

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, l1_loss, mse_loss

from ...core.body.model import BodyModel
from ...core.body.skeleton import JOINTS, pose_body
from ...perception.outputs import Estimate
from ..scoring.tally import COVERAGE
from .task import Batch

SMPL_LABELS = ("joints", "rel_rotmats", "pose_rotvecs", "betas", "gender", "velocity", "joint_weights")


def rest_joints(body: BodyModel, betas: Tensor, male: Tensor) -> Tensor:
    """(..., 22, 3) rest skeletons [m] of (..., beta) shapes, mixing the templates by (...) `male`."""
    female, man = (
        betas.new_tensor(template.rest)
        + (betas @ betas.new_tensor(template.rest_dirs).flatten(0, 1).T).unflatten(-1, (JOINTS, 3))
        for template in (body.female, body.male)
    )
    return female.lerp(man, male[..., None, None])


def posed_joints(estimate: Estimate[Tensor], rest: Tensor) -> Tensor:
    """(..., 22, 3) [m, floor frame]."""
    return pose_body(estimate.rel_rotmats, rest)[1] + estimate.pelvis[..., None, :]


def length(vectors: Tensor) -> Tensor:
    """Along the last axis, with a gradient at zero."""
    return (vectors.square().sum(-1) + 1e-8).sqrt()


def mean(values: Tensor, weights: Tensor) -> Tensor:
    """A weighted mean, which is 0 without weight."""
    return (values * weights).sum() / weights.expand_as(values).sum().clamp_min(1e-6)


def radius_loss(log_radius: Tensor, errors: Tensor, weights: Tensor) -> Tensor:
    """The pinball loss, least where the radius covers `COVERAGE` of the errors."""
    excess = (errors.detach() + 0.005).log() - log_radius
    return mean(torch.maximum(COVERAGE * excess, (COVERAGE - 1) * excess), weights)


def smpl_losses(body: BodyModel, outputs: Tensor, pose_rotvecs: Tensor, true: Batch) -> dict[str, Tensor]:
    """M4Human's loss on what `Heads` gives, and one for the outputs that the paper does not have.

    `true` has the (batch, ...) `SMPL_LABELS`, in the floor frame.
    """
    estimate = Estimate.unpack(outputs)
    with torch.autocast(outputs.device.type, enabled=False):
        rest, true_rest = (
            rest_joints(body, betas, true["gender"]) for betas in (estimate.betas, true["betas"])
        )
        errors = length(posed_joints(estimate, rest) - true["joints"])
        speed_error = length(estimate.velocity - true["velocity"]).mean()
        return {
            "betas": 0.3 * l1_loss(estimate.betas, true["betas"]),
            "pose": 15 * mse_loss(pose_rotvecs, true["pose_rotvecs"]),
            "orientation": mse_loss(estimate.rel_rotmats[:, 0], true["rel_rotmats"][:, 0]),
            "translation": 10
            * mse_loss(estimate.pelvis - rest[:, 0], true["joints"][:, 0] - true_rest[:, 0]),
            "gender": 0.5 * binary_cross_entropy_with_logits(estimate.gender_logit[:, 0], true["gender"]),
            "extras": radius_loss(estimate.log_radius, errors, true["joint_weights"]) + speed_error,
        }
