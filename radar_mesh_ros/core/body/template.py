"""One body file in SMPL-X's layout, and its skinning."""

import zipfile
import zlib
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from ..arrays import Floats, Ints
from ..errors import ModelError
from .rotations import to_matrix
from .skeleton import BETAS, FULL_PARENTS, JOINTS, Chain

_pose_all = Chain(FULL_PARENTS)
_LIGHT_SPACING = 0.045


@dataclass(frozen=True)
class Skin:
    """A mesh at rest, and how it follows the skeleton."""

    vertices: Floats
    """(vertex, 3) [m]."""
    faces: Ints
    """(face, 3) vertex indices, anticlockwise from outside."""
    shapedirs: Floats
    """(vertex, 3, beta) [m]."""
    posedirs: Floats | None
    """(vertex, 3, 486) [m]; None where the file's are all zero."""
    weights: Floats
    """(vertex, 55)."""

    def coarsened(self, spacing: float) -> "Skin":
        """A mesh that keeps about one vertex in each cube of `spacing` metres."""
        # Opposite sides of a hand or a shin share a cube, and must not be welded.
        normals = vertex_normals(self.vertices, self.faces)
        cells = np.column_stack([np.floor(self.vertices / spacing), normals[:, 2] > 0]).astype(int)
        cells -= cells.min(0)
        keys = np.ravel_multi_index(tuple(cells.T), tuple(cells.max(0) + 1))
        _, cluster, counts = np.unique(keys, return_inverse=True, return_counts=True)
        means = np.stack([np.bincount(cluster, axis) for axis in self.vertices.T], 1) / counts[:, None]
        order = np.lexsort((np.linalg.norm(self.vertices - means[cluster], axis=1), cluster))
        kept = order[np.cumsum(counts) - counts]
        faces = cluster[self.faces]
        faces = faces[(faces != np.roll(faces, 1, 1)).all(1)]
        faces = faces[np.unique(np.sort(faces, 1), axis=0, return_index=True)[1]]
        return replace(self.subset(kept), faces=faces)

    def subset(self, kept: Ints) -> "Skin":
        """Some (vertex,) of its vertices, without faces."""
        posedirs = None if self.posedirs is None else self.posedirs[kept]
        return Skin(self.vertices[kept], self.faces[:0], self.shapedirs[kept], posedirs, self.weights[kept])


def vertex_normals(vertices: Floats, faces: Ints) -> Floats:
    """(vertex, 3) outward normals, each as long as the area [m^2] that its vertex stands for."""
    a, b, c = vertices[faces.T]
    shares = np.repeat(np.cross(b - a, c - a) / 6, 3, 0)
    return np.stack([np.bincount(faces.ravel(), axis, len(vertices)) for axis in shares.T], 1)


def _displacements(directions: Floats, weights: Floats) -> Floats:
    """(..., point, 3) from (point, 3, weight) blend shapes and (..., weight)."""
    return (weights @ directions.reshape(-1, weights.shape[-1]).T).reshape(*weights.shape[:-1], -1, 3)


class Template:
    """A male, female or neutral body. The mesh is read when first needed."""

    def __init__(self, path: Path) -> None:
        self.path = path
        regressor, vertices, shapedirs = self._read("J_regressor", "v_template", "shapedirs")
        if regressor.shape != (len(FULL_PARENTS), len(vertices)) or shapedirs.shape[2] < BETAS:
            raise ModelError(
                f"{path} has {len(regressor)} joints and {shapedirs.shape[2]} shapes; SMPL-X has 55 "
                f"and at least {BETAS}. SMPL and SMPL+H files do not fit: use SMPLX_*.npz."
            )
        self._rest = regressor @ vertices
        self._rest_dirs = np.tensordot(regressor, shapedirs[..., :BETAS], 1)
        self.rest = self._rest[:JOINTS]
        """(22, 3) joints of the mean shape [m]."""
        self.rest_dirs = self._rest_dirs[:JOINTS]
        """(22, 3, beta) their change per beta [m]."""

    def _read(self, *names: str) -> list[Floats]:
        try:
            with np.load(self.path) as file:
                return [file[name].astype(np.float32) for name in names]
        except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile, zlib.error) as error:
            raise ModelError(
                f"{self.path} is not a readable SMPL-X .npz file ({error}). Download the npz "
                "version from https://smpl-x.is.tue.mpg.de, or leave body_model unset."
            ) from error

    @cached_property
    def skin(self) -> Skin:
        """The full mesh."""
        vertices, faces, shapedirs, posedirs, weights = self._read(
            "v_template", "f", "shapedirs", "posedirs", "weights"
        )
        return Skin(
            vertices,
            faces.astype(np.int32),
            shapedirs[..., :BETAS].copy(),
            posedirs if posedirs.any() else None,
            weights,
        )

    @cached_property
    def light_skin(self) -> Skin:
        """About 1,400 evenly spread vertices, for drawing and for surface points."""
        return self.skin.coarsened(_LIGHT_SPACING)

    @cached_property
    def regressor(self) -> Floats:
        """(22, vertex) each joint as a mean of vertices."""
        return self._read("J_regressor")[0][:JOINTS]

    @cached_property
    def _face_and_hands(self) -> Floats:
        """(33, 3, 3) A still face and relaxed hands, as the smplx package poses them by default."""
        left, right = self._read("hands_meanl", "hands_meanr")
        return to_matrix(np.concatenate([np.zeros(9, np.float32), left, right]).reshape(-1, 3))

    def rest_joints(self, betas: Floats) -> Floats:
        """(..., 22, 3) joints at rest [m] of (..., beta) shapes."""
        return self.rest + _displacements(self.rest_dirs, betas)

    def transforms(
        self, rel_rotmats: Floats, betas: Floats, flat_hands: bool = False
    ) -> tuple[Floats, Floats]:
        """What moves a body from rest to a pose.

        Args:
            rel_rotmats: (..., 22, 3, 3) the root's rotation, then each joint's from its parent.
            betas: (beta,) or (..., beta).
            flat_hands: Straight fingers instead of relaxed ones.

        Returns:
            (..., 55, 3, 4) each joint's transform, which leaves the pelvis at the origin, and
            (..., 486) the coefficients of the pose blend shapes.
        """
        batch = rel_rotmats.shape[:-3]
        others = np.eye(3, dtype=np.float32) if flat_hands else self._face_and_hands
        others = np.broadcast_to(others, (*batch, len(FULL_PARENTS) - JOINTS, 3, 3))
        every = np.concatenate([rel_rotmats, others], -3)
        rest = self._rest + _displacements(self._rest_dirs, betas)
        rotmats, joints = _pose_all(every, np.broadcast_to(rest, every.shape[:-1]))
        shifts = joints[..., None] - rotmats @ rest[..., None]
        bends = every[..., 1:, :, :] - np.eye(3, dtype=np.float32)
        return np.concatenate([rotmats, shifts], -1), bends.reshape(*batch, -1)

    def vertices(
        self, rel_rotmats: Floats, betas: Floats, pelvis: Floats, skin: Skin, flat_hands: bool = False
    ) -> Floats:
        """(..., vertex, 3) `skin` posed as in `transforms`, with the pelvis at (..., 3) [m]."""
        transforms, bends = self.transforms(rel_rotmats, betas, flat_hands)
        batch = bends.shape[:-1]
        shaped = skin.vertices + _displacements(skin.shapedirs, betas)
        if skin.posedirs is not None:
            shaped = shaped + _displacements(skin.posedirs, bends)
        # Vertices run along the last axis here, where NumPy is several times faster.
        blended = transforms.reshape(*batch, -1, 12).swapaxes(-1, -2) @ skin.weights.T
        blended = blended.reshape(*batch, 3, 4, -1)
        posed = np.einsum("...ijv,...jv->...iv", blended[..., :3, :], shaped.swapaxes(-1, -2).copy())
        return (posed + blended[..., 3, :] + pelvis[..., None]).swapaxes(-1, -2).copy()
