"""The parts of stage 2's losses that both presets use."""

import torch
from torch import Tensor

from ..body.model import BodyModel
from ..body.skeleton import JOINTS, pose_body
from ..perception.outputs import Estimate
from .evaluation import COVERAGE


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
