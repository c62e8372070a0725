"""A body model: the templates that one shape space is made of."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cache
from pathlib import Path

from ..errors import ModelError
from .template import Skin, Template

OPEN_BODY = Path(__file__).parents[2] / "body" / "data"
"""The shipped body, as a folder that `smplx.SMPLX` also loads."""


class BodyKind(IntEnum):
    """Whose shape space `betas` is in."""

    OPEN = 0
    SMPLX = 1


@dataclass(frozen=True)
class BodyModel:
    """The female and male templates; the same one twice where a user gives a single file."""

    kind: BodyKind
    female: Template
    male: Template

    def template(self, gender: float) -> Template:
        """The template chosen by a probability of being male."""
        return self.male if gender > 0.5 else self.female

    def load_light_skins(self) -> list[Skin]:
        """Read both meshes now, rather than when a frame is waiting."""
        return [self.female.light_skin, self.male.light_skin]


@cache
def load_body(path: str | Path | None = None) -> BodyModel:
    """Open a user's SMPL-X file or folder, or the open body if `path` is empty."""
    place = Path(path).expanduser() if path else OPEN_BODY
    kind = BodyKind.OPEN if place.resolve() == OPEN_BODY.resolve() else BodyKind.SMPLX
    if place.is_file():
        if place.suffix.lower() == ".pkl":
            raise ModelError(f"{place} is a pickle, which can run code. Use the .npz beside it.")
        template = Template(place)
        return BodyModel(kind, template, template)
    folders = [place, place / "smplx", place / "models" / "smplx"]
    for folder in folders:
        female, male, neutral = (folder / f"SMPLX_{sex}.npz" for sex in ("FEMALE", "MALE", "NEUTRAL"))
        if female.is_file() and male.is_file():
            return BodyModel(kind, Template(female), Template(male))
        if neutral.is_file():
            return load_body(neutral)
    raise ModelError(
        "Found neither SMPLX_MALE.npz with SMPLX_FEMALE.npz, nor SMPLX_NEUTRAL.npz, in "
        f"{', '.join(map(str, folders))}. Point body_model at one .npz file or at their folder "
        "(register at https://smpl-x.is.tue.mpg.de), or leave it unset for the open body."
    )
