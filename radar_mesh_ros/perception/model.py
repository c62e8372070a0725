"""A model folder: a manifest, ONNX networks for running, and safetensors weights for training."""

import hashlib
import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from ..arrays import Floats
from ..body.model import BodyKind
from ..errors import ModelError, SettingError
from ..files import replacing
from ..grid import Grid
from .design import Design

FORMAT = 1
SHIPPED = Path(__file__).parents[1] / "data" / "models"
MANIFEST = "manifest.json"
WEIGHTS = "weights.safetensors"


@dataclass(frozen=True)
class Manifest:
    """What a model is, what it learnt from, and how well it did."""

    design: Design
    frame_rate: float
    """Assumed where stamps say nothing [Hz]."""
    body_model: BodyKind
    training_data: list[dict[str, Any]]
    radius_scale: float = 1.0
    """Makes `joint_radius` cover 90% of the joints on validation data."""
    accuracy: list[dict[str, Any]] = field(default_factory=list)
    sha256: dict[str, str] = field(default_factory=dict)
    """Of each file beside the manifest."""

    def to_dict(self) -> dict[str, Any]:
        """As JSON holds it."""
        return {"format": FORMAT, **asdict(self)}

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> "Manifest":
        """The inverse of `to_dict`."""
        fields = dict(fields)
        if (version := fields.pop("format")) != FORMAT:
            raise ModelError(
                f"The model is in format {version}; this release reads {FORMAT}. Upgrade radar_mesh_ros."
            )
        grid = Grid(**{name: tuple(values) for name, values in fields["design"]["grid"].items()})
        design = Design(**fields["design"] | {"grid": grid})
        fields.update(design=design, body_model=BodyKind(fields["body_model"]))
        return cls(**fields)

    def save(self, folder: Path) -> None:
        """Write it into a model folder."""
        with replacing(folder / MANIFEST) as path:
            path.write_text(json.dumps(self.to_dict(), indent=2) + "\n")


class Model:
    """An opened model folder."""

    def __init__(self, name: str | Path) -> None:
        """Open `vayyar`, `ti`, or the path of a model folder."""
        shipped = sorted(path.parent.name for path in SHIPPED.glob(f"*/{MANIFEST}"))
        self.name = str(name)
        self.folder = SHIPPED / name if name in shipped else Path(name).expanduser()
        if not (self.folder / MANIFEST).is_file():
            raise ModelError(
                f"There is no model '{name}'. Give {', '.join(shipped)}, or a folder with a "
                f"{MANIFEST}, as `radar-mesh export` writes."
            )
        try:
            self.manifest = Manifest.from_dict(json.loads((self.folder / MANIFEST).read_bytes()))
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise self._damaged(MANIFEST, repr(error)) from error

    def _damaged(self, file: str, how: str) -> ModelError:
        return ModelError(
            f"{self.folder / file} is damaged ({how}). Copy or export the model "
            "again; for a shipped one, reinstall."
        )

    def read(self, file: str) -> bytes:
        """One of the folder's files, checked against the manifest."""
        if not (self.folder / file).is_file():
            raise self._damaged(file, "it is missing")
        content = (self.folder / file).read_bytes()
        if hashlib.sha256(content).hexdigest() != self.manifest.sha256.get(file):
            raise self._damaged(file, "its checksum is not the manifest's")
        return content

    def network(self, name: str, threads: int) -> "Network":
        """`localiser`, `segmenter` or `recovery`, ready to run."""
        return Network(self.read(f"{name}.onnx"), threads)


class Network:
    """A serialised network, loaded into ONNX Runtime."""

    def __init__(self, onnx: bytes, threads: int) -> None:
        import onnxruntime

        if threads < 1:
            raise SettingError(f"threads is {threads}; give 1 or more.")
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 3
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # leave the robot its cores
        self._session = onnxruntime.InferenceSession(onnx, options, providers=["CPUExecutionProvider"])

    def __call__(self, inputs: dict[str, Floats]) -> list[Floats]:
        """The outputs, in order."""
        outputs: list[Floats] = self._session.run(None, inputs)
        return outputs

    def input_shape(self, name: str) -> list[Any]:
        """With a name in place of the size of an axis that varies."""
        return next(list(each.shape) for each in self._session.get_inputs() if each.name == name)
