"""Scoring a baseline, which runs in torch instead of a `Pipeline`."""

import torch
from torch import nn

from ....core.errors import ModelError
from ...scoring.evaluation import Reporter
from ...training.run import Run
from ...training.team import Team
from .method import Baseline


def through_torch(run: Run, device: torch.device) -> Reporter:
    """The reporter of a baseline's latest checkpoint."""
    if not isinstance(run.method, Baseline):
        raise ModelError(
            f"{run.folder} is a run. Make its model first: radar-mesh export {run.folder} -o MODEL"
        )
    networks = nn.ModuleDict(run.trained_networks())
    stage1 = run.stage1(networks, Team(device)) if run.manifest.design.hre else None
    return run.method.task(networks[run.method.last].to(device), run.body, stage1).reports
