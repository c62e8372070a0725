"""The networks of one design."""

import safetensors.torch
from torch import nn

from ...perception.design import Design
from ...perception.model import WEIGHTS, Model
from .default.recurrent import RecurrentRecovery
from .localisers import ProjectionLocaliser, SliceLocaliser
from .paper.windowed import Teacher, WindowedRecovery
from .segmenters import FlatSegmenter, UNeXt

STAGE_1 = ("localiser", "segmenter")


def build(design: Design, teacher: bool = False) -> nn.ModuleDict:
    """Untrained networks by name, in the order that they are trained."""
    networks = nn.ModuleDict()
    networks["localiser"] = (ProjectionLocaliser if design.paper else SliceLocaliser)(design.grid)
    if design.hre:
        networks["segmenter"] = UNeXt() if design.paper else FlatSegmenter()
    if teacher:
        networks["teacher"] = Teacher() if design.paper else RecurrentRecovery(design, teacher=True)
    networks["recovery"] = (WindowedRecovery if design.paper else RecurrentRecovery)(design)
    return networks


def load_networks(model: Model) -> nn.ModuleDict:
    """A model folder's, with its weights."""
    networks = build(model.manifest.design)
    networks.load_state_dict(safetensors.torch.load(model.read(WEIGHTS)))
    return networks
