"""Prepared datasets: folders of labelled scenes, `<dataset>/<split>/<name>.npz`."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import astuple, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ...core.arrays import Floats, Ints
from ...core.body.rotations import yaw
from ...core.body.skeleton import JOINTS
from ...core.errors import RecordingError
from ...core.files import replacing
from ...core.frames import Frame
from ...core.pose import Mount, Pose
from .archives import checked, checked_stamps, opened_archive

FORMAT = 3
"""Format 2 has no roll, `placements` or `owners`. Format 1 also never has betas for each frame."""
_MILLIMETRES = 1000
_LABELS = ("joints", "joint_weights", "rotvecs", "betas", "gender", "owners")


@dataclass(frozen=True)
class Labels:
    """The truth about the people in a scene, in the sensor frame."""

    joints: Floats
    """(person, frame, 22, 3) [m]."""
    joint_weights: Floats = field(default_factory=lambda: np.ones(JOINTS, np.float32))
    """(22,) 1 where the label is SMPL-X's joint, less where it is only near it, 0 if unknown."""
    rotvecs: Floats | None = None
    """(person, frame, 22, 3) root and body pose [rad]; None where labels are skeletons only."""
    betas: Floats | None = None
    """(person, beta), or (person, frame, beta) where a fit lets them vary."""
    gender: Floats | None = None
    """(person,) 1 male, 0 female."""
    owners: Floats | None = None
    """(point,) whose reflection each of the scene's points is, or -1; None where that is unknown."""


@dataclass(frozen=True)
class Scene:
    """Some seconds of radar with the truth about who was there."""

    stamps: Floats
    """(frame,) [s]."""
    points: Floats
    """(point, 4 or 5) every frame's points in turn, as in `Frame.points`."""
    offsets: Ints
    """(frame + 1,) where each frame's points start."""
    mount: Mount
    labels: Labels
    tags: dict[str, str]
    """`origin` (real or simulated), `dataset`, and where known `kind`, `subject`, `action` and `radar`."""
    placements: Floats | None = None
    """(frame, 3) x, y [m] and yaw [rad] of the floor frame in the world; None if it is the world."""

    @classmethod
    def of(
        cls, stamps: Floats, frames: Sequence[Floats], mount: Mount, labels: Labels, tags: dict[str, str]
    ) -> "Scene":
        """A scene from one array of points per frame."""
        offsets = np.cumsum([0, *map(len, frames)])
        return cls(stamps, np.concatenate(frames), offsets, mount, labels, tags)

    def __len__(self) -> int:
        return len(self.stamps)

    def frame_points(self, index: int) -> Floats:
        """One frame's points."""
        return self.points[self.offsets[index] : self.offsets[index + 1]]

    def pose(self, index: int) -> Pose:
        """The sensor's pose at one frame."""
        return Pose(self.mount, *(() if self.placements is None else self.placements[index].tolist()))

    def frames(self) -> Iterator[Frame]:
        """The frames in order."""
        for index, stamp in enumerate(self.stamps):
            pose = None if self.placements is None else self.pose(index)
            yield Frame(round(stamp * 1e9), self.frame_points(index), pose=pose)

    def pelvis_velocities(self) -> Floats:
        """(person, frame, 3) of the labels, over the floor [m/s, along the sensor's axes]."""
        pelvises = self.labels.joints[:, :, 0]
        if not pelvises.size or len(self) < 2:
            return 0 * pelvises
        if self.placements is None:
            return np.gradient(pelvises, self.stamps, axis=1)
        rotations = yaw(self.placements[:, 2]) @ self.mount.rotation
        in_world = np.einsum("fij,pfj->pfi", rotations, pelvises)
        in_world[..., :2] += self.placements[:, :2]
        return np.einsum("fji,pfj->pfi", rotations, np.gradient(in_world, self.stamps, axis=1))


@dataclass(frozen=True)
class Entry:
    """A scene that is not read yet."""

    name: str
    load: Callable[[], Scene]
    count: Callable[[], int]
    """Its frames, without reading their points."""


def save_scene(scene: Scene, path: Path, compress: bool = False) -> None:
    """Write a scene, with its points rounded to a millimetre."""
    about = {"format": FORMAT, "mount": astuple(scene.mount), "tags": scene.tags}
    arrays: dict[str, Any] = {
        "about": np.array(json.dumps(about)),
        "stamps": scene.stamps,
        "offsets": scene.offsets,
        "xyz_mm": np.rint(scene.points[:, :3].T * _MILLIMETRES).clip(-32767, 32767).astype("i2", order="C"),
        "values": scene.points[:, 3:].T.astype(np.float32, order="C"),
    }
    if scene.placements is not None:
        arrays["placements"] = scene.placements
    for name in _LABELS:
        if (label := getattr(scene.labels, name)) is not None:
            arrays[name] = label.astype(np.float32)
    with replacing(path) as partial, partial.open("wb") as file:
        (np.savez_compressed if compress else np.savez)(file, **arrays)


def _opened(path: Path) -> AbstractContextManager[Any]:
    return opened_archive(path, "scene", "Delete it and rerun `simulate` or `prepare`.")


def _read_labels(file: Any, frames: int, points: int) -> Labels:
    joints = checked(file, "joints", (None, frames, JOINTS, 3))
    people = len(joints)
    shapes: dict[str, list[tuple[int | None, ...]]] = {
        "joint_weights": [(JOINTS,)],
        "rotvecs": [joints.shape],
        "betas": [(people, None), (people, frames, None)],
        "gender": [(people,)],
        "owners": [(points,)],
    }
    return Labels(joints, **{name: checked(file, name, *shapes[name]) for name in shapes if name in file})


def load_scene(path: Path) -> Scene:
    """Read a scene written by `save_scene`."""
    with _opened(path) as file:
        about = json.loads(file["about"].item())
        if about["format"] > FORMAT:
            raise RecordingError(f"{path} is in scene format {about['format']}. Upgrade radar_mesh_ros.")
        tags = {name: str(value) for name, value in dict(about["tags"]).items()}
        if not tags.keys() >= {"origin", "dataset"}:
            raise ValueError("its tags lack origin or dataset")
        stamps, xyz_mm = checked_stamps(file), checked(file, "xyz_mm", (3, None))
        frames, count = len(stamps), xyz_mm.shape[1]
        offsets = checked(file, "offsets", (frames + 1,))
        if (
            offsets.dtype.kind == "f"
            or offsets[0]
            or offsets[-1] != count
            or (offsets[1:] < offsets[:-1]).any()
        ):
            raise ValueError(f"offsets do not rise from 0 to its {count} points")
        if (stamps[1:] <= stamps[:-1]).any():
            raise ValueError("stamps do not advance")
        values = checked(file, "values", (1, count), (2, count))
        points = np.concatenate([xyz_mm / np.float32(_MILLIMETRES), values]).T
        placements = checked(file, "placements", (frames, 3)) if "placements" in file else None
        if placements is not None and not np.isfinite(placements).all():
            raise ValueError("placements are not finite")
        labels = _read_labels(file, frames, count)
        return Scene(stamps, points, offsets, Mount(*about["mount"]), labels, tags, placements)


def count_frames(path: Path) -> int:
    """Of a scene written by `save_scene`."""
    with _opened(path) as file:
        return len(file["stamps"])
