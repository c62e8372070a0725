"""A model's convolutions in 8-bit integers, which CPUs run up to three times faster."""

import hashlib
import itertools
import logging
import math
import shutil
from collections import defaultdict
from collections.abc import Container, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import onnx
from onnxruntime.quantization import QuantType, quantize_static

from ...core.arrays import Floats
from ...io.recordings.scenes import Scene
from ...perception.extractor import Extractor
from ...perception.model import Model
from ...perception.recoverer import Recoverer
from ...perception.runtime import Network, Runtime
from .extraction import reflections_in

CALIBRATION_FRAMES = 24
"""From the start of each scene."""
_EVERY = 6
"""One in so many of a network's inputs is kept."""
_FEWEST_WEIGHTS = 100
"""A smaller convolution costs little in float32, and gives the answer itself, which int8 would round."""


class _Tapped(Network):
    """Keeps some of its inputs."""

    def __init__(self, network: bytes, kept: list[dict[str, Floats]]) -> None:
        super().__init__(network, Runtime())
        self._kept, self._calls = kept, itertools.count(1)

    def __call__(self, inputs: dict[str, Floats]) -> list[Floats]:
        if not next(self._calls) % _EVERY:
            self._kept.append({name: value.copy() for name, value in inputs.items()})
        return super().__call__(inputs)


class _TappedModel(Model):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.inputs: dict[str, list[dict[str, Floats]]] = defaultdict(list)

    def network(self, name: str, runtime: Runtime) -> Network:
        return _Tapped(self.read(f"{name}.onnx"), self.inputs[f"{name}.onnx"])


def _small_layers(graph: Any) -> list[str]:
    sizes = {weights.name: math.prod(weights.dims) for weights in graph.initializer}
    layers = (node for node in graph.node if node.op_type == "Conv")
    return [node.name for node in layers if sizes.get(node.input[1], 0) < _FEWEST_WEIGHTS]


def quantise(
    source: Path, folder: Path, scenes: Iterable[Scene], body_model: str, spared: Container[str] = ()
) -> None:
    """Copy a model to a new folder, with ranges that fit some scenes. The `spared` files stay as they are."""
    model, sums = _TappedModel(source), {}
    extractor, recoverer = Extractor(model), Recoverer(model, body_model)
    for scene in scenes:
        for index, reflections in enumerate(
            reflections_in(scene, extractor, range(len(scene))[:CALIBRATION_FRAMES])
        ):
            recoverer.step(reflections, scene.pose(index))
    shutil.copytree(source, folder)
    logging.disable(logging.WARNING)  # It advises, on the root logger, steps that make no difference here.
    try:
        for file, inputs in model.inputs.items():
            graph = onnx.load(source / file).graph
            if inputs and file not in spared and any(node.op_type == "Conv" for node in graph.node):
                reader: Any = SimpleNamespace(get_next=partial(next, iter(inputs), None))
                quantize_static(
                    source / file,
                    folder / file,
                    reader,
                    op_types_to_quantize=["Conv", "Relu"],
                    nodes_to_exclude=_small_layers(graph),
                    per_channel=True,
                    reduce_range=True,  # or sums overflow on x86 CPUs without VNNI
                    activation_type=QuantType.QUInt8,
                )
                sums[file] = hashlib.sha256((folder / file).read_bytes()).hexdigest()
    finally:
        logging.disable(logging.NOTSET)
    replace(model.manifest, int8=True, sha256=model.manifest.sha256 | sums).save(folder)
