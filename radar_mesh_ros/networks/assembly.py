"""The networks of one design."""

from torch import nn

from ..perception.design import Design
from .localisers import ProjectionLocaliser, SliceLocaliser
from .recurrent import RecurrentRecovery
from .segmenters import FlatSegmenter, UNeXt
from .windowed import Teacher, WindowedRecovery


def build(design: Design) -> nn.ModuleDict:
    """Untrained networks by name, in the order that they are trained."""
    if design.paper:
        return nn.ModuleDict(
            {
                "localiser": ProjectionLocaliser(design.grid),
                "segmenter": UNeXt(),
                "teacher": Teacher(),
                "recovery": WindowedRecovery(design),
            }
        )
    return nn.ModuleDict(
        {
            "localiser": SliceLocaliser(design.grid),
            "segmenter": FlatSegmenter(),
            "recovery": RecurrentRecovery(design),
        }
    )
