"""The one place where a design or a baseline's name becomes a method."""

from typing import Literal

import safetensors.torch
from torch import nn

from ...perception.design import Design, Radar
from ...perception.model import WEIGHTS, Model
from .baselines.method import BASELINES
from .default.method import DefaultMethod
from .method import Method
from .paper.method import PaperMethod
from .sparse.method import SparseMethod

_METHODS: dict[tuple[str, str], type[Method]] = {
    ("default", "grid"): DefaultMethod,
    ("default", "sparse"): SparseMethod,
    ("paper", "grid"): PaperMethod,
}
"""By preset and architecture."""


def method_of(design: Design, baseline: str = "", in_format_2: bool = False) -> Method:
    """The method that makes models of a design, or the baseline that takes the place of its stage 2."""
    ours = _METHODS[design.preset, design.architecture](design)
    return BASELINES[baseline](ours, in_format_2) if baseline else ours


def architecture_for(preset: str, radar: Radar) -> Literal["grid", "sparse"]:
    """The architecture of a model that starts from nothing."""
    return "sparse" if radar == "points" and (preset, "sparse") in _METHODS else "grid"


def load_networks(model: Model) -> nn.ModuleDict:
    """The networks of a model folder, with its weights."""
    networks = method_of(model.manifest.design).networks()
    networks.load_state_dict(safetensors.torch.load(model.read(WEIGHTS)))
    return networks
