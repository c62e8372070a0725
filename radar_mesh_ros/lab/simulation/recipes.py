"""A training split that is stored as its recipe alone, and simulated whenever it is read."""

import json
from dataclasses import asdict, dataclass
from functools import cache, partial
from pathlib import Path

from ...core.body.model import load_body
from ...core.errors import RecordingError
from ...core.files import replacing
from ...io.recordings.scenes import Entry
from .library import Library
from .staging import Stage
from .suites import plan, training_frames

FILE = "recipe.json"
FORMAT = 1


@cache
def _library(mocap: str) -> Library:
    return Library(Path(mocap), "train")


@dataclass(frozen=True)
class SplitRecipe:
    """The options of `simulate` that decide the training scenes."""

    mocap: str
    radar: str
    body_model: str
    scenes: int
    seed: int
    endless: bool
    """Whether the default preset draws every batch of tensors anew, on the device that trains."""

    @property
    def library(self) -> Library:
        """The training clips."""
        return _library(self.mocap)

    def save(self, folder: Path) -> None:
        """Write it into a split's folder."""
        with replacing(folder / FILE) as path:
            path.write_text(json.dumps({"format": FORMAT} | asdict(self), indent=2))

    @classmethod
    def load(cls, path: Path) -> "SplitRecipe":
        """Read a file that `save` wrote."""
        try:
            fields = json.loads(path.read_bytes())
            if fields.pop("format") > FORMAT:
                raise RecordingError(f"{path} is in a newer format. Upgrade radar_mesh_ros.")
            return cls(**fields)
        except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
            raise RecordingError(
                f"{path} is not a readable recipe ({error!r}). Delete it and rerun `radar-mesh simulate`."
            ) from error


def preload(dataset: Path) -> None:
    """If a dataset's training split is a recipe, read its clips now, for processes that are forked later."""
    if (path := dataset / "train" / FILE).exists():
        SplitRecipe.load(path).library.preload()


def entries(path: Path) -> list[Entry]:
    """The scenes of a recipe's file: the ones that `simulate` would have stored."""
    recipe = SplitRecipe.load(path)
    stage, count = Stage(recipe.radar, load_body(recipe.body_model)), partial(training_frames, recipe.radar)
    scenes = dict(plan(stage, recipe.library, "train", recipe.scenes, recipe.seed))
    return [Entry(name, scenes[name], count) for name in sorted(scenes)]
