"""A model folder: a manifest, ONNX networks for running, and safetensors weights for training."""

import hashlib
import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from ..core.body.model import BodyKind
from ..core.errors import ModelError
from ..core.files import replacing
from ..core.grid import Grid
from .design import Design
from .runtime import Network, Runtime

FORMAT = 3
"""Format 2 lacks a design's `architecture`. Format 1 also lacks `int8`, `limits` and `retrain`, and a
design's `motion`, `hre` and `pseudo` radar."""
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
    int8: bool = False
    """Whether the ONNX files' convolutions are quantised."""
    limits: list[str] = field(default_factory=list)
    retrain: list[str] = field(default_factory=list)
    """The commands that make a model like it."""
    sha256: dict[str, str] = field(default_factory=dict)
    """Of each file beside the manifest."""

    def to_dict(self) -> dict[str, Any]:
        """As JSON holds it."""
        return {"format": FORMAT, **asdict(self)}

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> "Manifest":
        """The inverse of `to_dict`."""
        fields = dict(fields)
        if (version := fields.pop("format")) > FORMAT:
            raise ModelError(
                f"The model is in format {version}, which is newer than {FORMAT}. Upgrade radar_mesh_ros."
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

    def network(self, name: str, runtime: Runtime) -> Network:
        """`localiser`, `segmenter` or `recovery`, ready to run."""
        return Network(self.read(f"{name}.onnx"), runtime)
