"""Running a network in ONNX Runtime."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.arrays import Floats
from ..core.errors import SettingError

_CPU = "CPUExecutionProvider"


@dataclass(frozen=True)
class Runtime:
    """Where networks run."""

    threads: int = 1
    provider: str = "cpu"
    """One of ONNX Runtime's, by its whole name or without `ExecutionProvider`, in either case."""


def _short(provider: str) -> str:
    return provider.lower().removesuffix("executionprovider")


def batched(samples: Sequence[Floats]) -> Floats:
    """Arrays of one shape along a new first axis. A lone one is not copied."""
    return samples[0][None] if len(samples) == 1 else np.array(samples)


class Network:
    """A serialised network, loaded into ONNX Runtime."""

    def __init__(self, onnx: bytes, runtime: Runtime) -> None:
        import onnxruntime

        if runtime.threads < 1:
            raise SettingError(f"threads is {runtime.threads}; give 1 or more.")
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = runtime.threads
        options.log_severity_level = 3
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # leave the robot its cores
        # Azure's is in every build, and is for sending work to a server.
        offered = {
            _short(name): name for name in onnxruntime.get_available_providers() if _short(name) != "azure"
        }
        if (provider := offered.get(_short(runtime.provider))) is None:
            raise SettingError(
                f"provider is '{runtime.provider}', but this onnxruntime has only {', '.join(offered)}. "
                "For cuda or tensorrt, install onnxruntime-gpu in its place."
            )
        self._session = onnxruntime.InferenceSession(
            onnx, options, providers=list(dict.fromkeys([provider, _CPU]))
        )
        if provider not in self._session.get_providers():  # It would go on without a word, on the CPU.
            raise SettingError(
                f"onnxruntime could not start {provider}. Check the GPU's driver and libraries, or "
                "set provider to cpu."
            )

    def __call__(self, inputs: dict[str, Floats]) -> list[Floats]:
        """The outputs, in order."""
        outputs: list[Floats] = self._session.run(None, inputs)
        return outputs

    def input_shape(self, name: str) -> list[Any]:
        """With a name in place of the size of an axis that varies."""
        return next(list(each.shape) for each in self._session.get_inputs() if each.name == name)
