"""The one place where a design or a baseline's name becomes a method."""

import safetensors.torch
from torch import nn

from ...perception.design import Design
from ...perception.model import WEIGHTS, Model
from .baselines.method import BASELINES
from .default.method import DefaultMethod
from .method import Method
from .paper.method import PaperMethod

_METHODS: dict[tuple[str, str], type[Method]] = {
    ("default", "grid"): DefaultMethod,
    ("paper", "grid"): PaperMethod,
}
"""By preset and architecture."""


def method_of(design: Design, baseline: str = "") -> Method:
    """The method that makes models of a design, or the baseline that takes the place of its stage 2."""
    ours = _METHODS[design.preset, design.architecture](design)
    return BASELINES[baseline](ours) if baseline else ours


def load_networks(model: Model) -> nn.ModuleDict:
    """The networks of a model folder, with its weights."""
    networks = method_of(model.manifest.design).networks()
    networks.load_state_dict(safetensors.torch.load(model.read(WEIGHTS)))
    return networks
