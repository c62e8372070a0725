"""Networks as ONNX, and model folders made of them."""

import contextlib
import copy
import hashlib
import io
import logging
import warnings
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import Tensor, nn

from ...perception.model import WEIGHTS, Manifest
from ..methods.assembly import method_of

_IR_VERSION = 10
"""The newest that onnxruntime 1.18 reads."""


def to_onnx(
    network: nn.Module, inputs: dict[str, Tensor], varying: Mapping[str, tuple[int, ...]] | None = None
) -> bytes:
    """Serialise a network that takes `inputs` in order. `varying` has the axes whose sizes are left open."""
    shapes = None
    if varying:
        open_axes = torch.export.ShapesCollection()  # type: ignore[no-untyped-call]
        for name, axes in varying.items():
            open_axes[inputs[name]] = dict.fromkeys(axes, torch.export.Dim.DYNAMIC)
        shapes = open_axes.dynamic_shapes(network, tuple(inputs.values()))  # type: ignore[no-untyped-call]
        shapes = tuple(shapes.values())
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(), contextlib.redirect_stdout(io.StringIO()), torch.no_grad():
        warnings.simplefilter("ignore")
        program = torch.onnx.export(
            network.eval(),
            tuple(inputs.values()),
            input_names=list(inputs),
            dynamic_shapes=shapes,
            dynamo=True,
            opset_version=18,
            verbose=False,
        )
    assert program is not None
    model: Any = program.model_proto
    model.ir_version = min(model.ir_version, _IR_VERSION)
    # The exporter notes each node's source file, which would publish the trainer's folder names.
    for part in (
        model,
        model.graph,
        *model.graph.node,
        *model.graph.value_info,
        *model.graph.input,
        *model.graph.output,
        *model.graph.initializer,
    ):
        part.ClearField("metadata_props")
        part.ClearField("doc_string")
    serialised: bytes = model.SerializeToString()
    return serialised


def write_model(networks: Mapping[str, nn.Module], manifest: Manifest, folder: Path) -> None:
    """Write a model folder. Weight matrices are rounded to float16 in both formats, so they agree."""
    together = copy.deepcopy(nn.ModuleDict(networks)).cpu()
    weights = {
        name: (value.half() if value.ndim > 1 else value).contiguous()
        for name, value in together.state_dict().items()
    }
    together.load_state_dict(weights)
    method = method_of(manifest.design)
    files = {WEIGHTS: safetensors.torch.save(weights)}
    for name, network in together.to(memory_format=torch.contiguous_format).items():  # type: ignore[call-overload]
        graph = method.graph(name, network)
        files[f"{name}.onnx"] = to_onnx(graph.module, graph.inputs, graph.varying)
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content)
    replace(
        manifest, sha256={name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    ).save(folder)
