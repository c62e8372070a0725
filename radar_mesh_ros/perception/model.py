"""A model folder: a manifest, ONNX networks for running, and safetensors weights for training."""

import hashlib
import json
import math
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, get_args

from ..core.body.model import BodyKind
from ..core.errors import ModelError
from ..core.files import replacing
from ..core.grid import Grid
from .design import Design, Radar
from .runtime import Network, Runtime

FORMAT = 3
"""Format 2 lacks a design's `architecture`. Format 1 also lacks `int8`, `limits` and `retrain`, and a
design's `motion`, `hre` and `pseudo` radar."""
SHIPPED = Path(__file__).parents[1] / "data" / "models"
MANIFEST = "manifest.json"
WEIGHTS = "weights.safetensors"
MAX_VOXELS = 4_000_000
"""In a model's grid. The usual one has 416,361."""
_MAX_MANIFEST_BYTES = 10 * 2**20


def _check_number(name: str, value: Any, low: float, high: float) -> None:
    if isinstance(value, bool) or not isinstance(value, int | float) or not low <= value <= high:
        raise ValueError(f"{name} is {value!r}, not a number from {low:g} to {high:g}")


def _check_type(name: str, value: Any, kind: type, item_kind: type = object) -> None:
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    if not isinstance(value, kind) or not all(isinstance(item, item_kind) for item in items):
        of = "" if item_kind is object else f" of {item_kind.__name__}"
        raise ValueError(f"{name} is not a {kind.__name__}{of}")


def _check_grid(grid: Grid) -> None:
    for name, low, high in (("origin", -100, 100), ("voxel", 0.005, 1), ("shape", 1, MAX_VOXELS)):
        if len(values := getattr(grid, name)) != 3:
            raise ValueError(f"the grid's {name} has {len(values)} values, not 3")
        for value in values:
            _check_number(f"the grid's {name}", value, low, high)
    _check_type("the grid's shape", list(grid.shape), list, int)
    _check_number("the number of voxels", math.prod(grid.shape), 1, MAX_VOXELS)


def _check(manifest: "Manifest") -> None:
    """Raise ValueError for a field that would crash a run, exhaust its memory or spoil its results."""
    design = manifest.design
    if design.radar not in get_args(Radar):
        raise ValueError(f"radar is {design.radar!r}, not one of {', '.join(get_args(Radar))}")
    _check_grid(design.grid)
    _check_number("cutoff", design.cutoff, 0, 0.99)
    _check_number("frame_rate", manifest.frame_rate, 1, 1000)
    _check_number("radius_scale", manifest.radius_scale, 0.001, 10_000)
    for name, flag in (("motion", design.motion), ("hre", design.hre), ("int8", manifest.int8)):
        _check_type(name, flag, bool)
    for name, item_kind in (("training_data", dict), ("accuracy", dict), ("limits", str), ("retrain", str)):
        _check_type(name, getattr(manifest, name), list, item_kind)
    _check_type("sha256", manifest.sha256, dict, str)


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
        """The inverse of `to_dict`. A field that is out of range raises ValueError."""
        fields = dict(fields)
        if (version := fields.pop("format")) > FORMAT:
            raise ModelError(
                f"The model is in format {version}, which is newer than {FORMAT}. Upgrade radar_mesh_ros."
            )
        grid = Grid(**{name: tuple(values) for name, values in fields["design"]["grid"].items()})
        design = Design(**fields["design"] | {"grid": grid})
        fields.update(design=design, body_model=BodyKind(fields["body_model"]))
        manifest = cls(**fields)
        _check(manifest)
        return manifest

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
        if (self.folder / MANIFEST).stat().st_size > _MAX_MANIFEST_BYTES:
            raise self._damaged(MANIFEST, f"it is over {_MAX_MANIFEST_BYTES >> 20} MB")
        try:
            self.manifest = Manifest.from_dict(json.loads((self.folder / MANIFEST).read_bytes()))
        except ValueError as error:
            raise self._damaged(MANIFEST, str(error)) from error
        except (KeyError, TypeError, AttributeError, RecursionError) as error:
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
        """One of its ONNX files, such as `localiser` or `recovery`, ready to run."""
        return Network(self.read(f"{name}.onnx"), runtime)
