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

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn

from ...core.body.person import State
from ...core.pose import Mount, Pose
from ...perception.cloud import clean
from ...perception.design import Design
from ...perception.model import WEIGHTS, Manifest
from ...perception.roi import VOLUME_SHAPE, Describer, Reflection
from ...perception.views import Views


def to_onnx(network: nn.Module, inputs: dict[str, Tensor], batched: bool = False) -> bytes:
    """Serialise a network that takes `inputs` in order. With `batched`, their first axis may vary."""
    shapes = (tuple({0: torch.export.Dim.DYNAMIC} for _ in inputs),) if batched else None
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


class _Confidence(nn.Module):
    def __init__(self, segmenter: nn.Module) -> None:
        super().__init__()
        self.segmenter = segmenter

    def forward(self, *roi: Tensor) -> Tensor:
        logits: Tensor = self.segmenter(*roi)
        return logits.sigmoid()


class _Step(nn.Module):
    def __init__(self, recovery: Any, names: list[str]) -> None:
        super().__init__()
        self.recovery, self.names = recovery, names

    def forward(self, *values: Tensor) -> tuple[Tensor, Tensor]:
        return self.recovery.step(dict(zip(self.names, values, strict=False)), values[-1])


def network_to_onnx(name: str, network: Any, design: Design) -> bytes:
    """`localiser`, `segmenter` or `recovery`, as `Pipeline` runs it."""
    mount = Mount(1.0)
    if name == "localiser":
        views = Views(design, mount)(clean(np.zeros((0, 4), np.float32), mount, design), 0.1)
        return to_onnx(network, {key: torch.tensor(value) for key, value in views.items()})
    if name == "segmenter":
        return to_onnx(_Confidence(network), {"roi": torch.zeros(2, *VOLUME_SHAPE)}, batched=True)
    nobody = Reflection(1, State.SEEN, 1.0, 0, np.ones(3, np.float32), np.zeros((6, 0), np.float32))
    inputs = {
        key: torch.tensor(np.stack([value] * 2))
        for key, value in Describer(design)(nobody, Pose(mount)).items()
    }
    state = torch.zeros(2, network.state_size)
    return to_onnx(_Step(network, list(inputs)), inputs | {"state": state}, batched=True)


def write_model(networks: Mapping[str, nn.Module], manifest: Manifest, folder: Path) -> None:
    """Write a model folder. Weight matrices are rounded to float16 in both formats, so they agree."""
    together = copy.deepcopy(nn.ModuleDict(networks)).cpu()
    weights = {
        name: (value.half() if value.ndim > 1 else value).contiguous()
        for name, value in together.state_dict().items()
    }
    together.load_state_dict(weights)
    files = {WEIGHTS: safetensors.torch.save(weights)}
    for name, network in together.to(memory_format=torch.contiguous_format).items():  # type: ignore[call-overload]
        files[f"{name}.onnx"] = network_to_onnx(name, network, manifest.design)
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content)
    replace(
        manifest, sha256={name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    ).save(folder)
