"""Conversions between rotation matrices and rotation vectors (axis times angle in radians)."""

import numpy as np

from ..arrays import Floats

_CROSS = np.array([np.cross(axis, np.eye(3)).T for axis in np.eye(3)], np.float32).reshape(3, 9)
_EYE = np.eye(3, dtype=np.float32)


def _quaternion_products() -> Floats:
    """(9, 16) Maps a flat rotation matrix to 4 q q^T - I, for its quaternion q = (x, y, z, w)."""
    table = np.zeros((9, 4, 4), np.float32)
    for row, unit in zip(table, np.eye(9).reshape(9, 3, 3), strict=True):
        row[:3, :3] = unit + unit.T - np.trace(unit) * np.eye(3)
        row[3, :3] = row[:3, 3] = (unit - unit.T)[[2, 0, 1], [1, 2, 0]]
        row[3, 3] = np.trace(unit)
    return table.reshape(9, 16)


_PRODUCTS = _quaternion_products()
_FLAT_EYE4 = np.eye(4, dtype=np.float32).ravel()


def cross_matrices(vectors: Floats) -> Floats:
    """(..., 3, 3) matrices that take the cross product of (..., 3) vectors with another."""
    return (vectors.reshape(-1, 3) @ _CROSS).reshape(*vectors.shape, 3)


def to_matrix(rotvecs: Floats) -> Floats:
    """(..., 3) rotation vectors to (..., 3, 3) matrices."""
    angle = np.sqrt((rotvecs * rotvecs).sum(-1, keepdims=True) + 1e-20)
    cross = cross_matrices(rotvecs / angle)
    angle = angle[..., None]
    return _EYE + np.sin(angle) * cross + (1 - np.cos(angle)) * (cross @ cross)


def to_quaternion(rotmats: Floats) -> Floats:
    """(..., 3, 3) matrices to (..., 4) unit quaternions x y z w with w >= 0."""
    products = rotmats.reshape(-1, 9) @ _PRODUCTS + _FLAT_EYE4
    # Every row of q q^T is a multiple of q; the one with the largest diagonal is well conditioned.
    rows = products.reshape(-1, 4, 4)[np.arange(len(products)), products[:, ::5].argmax(1)]
    norm = np.copysign(np.sqrt((rows * rows).sum(1)), rows[:, 3])
    return (rows / norm[:, None]).reshape(*rotmats.shape[:-2], 4)


def to_rotvec(rotmats: Floats) -> Floats:
    """(..., 3, 3) matrices to (..., 3) rotation vectors of at most pi."""
    quaternion = to_quaternion(rotmats)
    axis = quaternion[..., :3]
    sine = np.sqrt((axis * axis).sum(-1, keepdims=True) + 1e-20)
    return axis * (2 * np.arctan2(sine, quaternion[..., 3:]) / sine)


def blend(start: Floats, end: Floats, share: Floats) -> Floats:
    """(..., 3, 3) rotations a (...) share of the shortest way from some to others."""
    return start @ to_matrix(to_rotvec(start.swapaxes(-1, -2) @ end) * share[..., None])


def nearest_rotation(matrices: Floats) -> Floats:
    """The (..., 3, 3) rotations closest to arbitrary (..., 3, 3) matrices."""
    left, _, right = np.linalg.svd(matrices)
    left[..., 2] *= np.sign(np.linalg.det(left @ right))[..., None]
    return left @ right


def swing(source: Floats, target: Floats) -> Floats:
    """The smallest (..., 3, 3) rotations that turn (..., 3) directions into others."""
    axis = np.cross(source, target)
    sine = np.sqrt((axis * axis).sum(-1, keepdims=True) + 1e-20)
    return to_matrix(axis * np.arctan2(sine, (source * target).sum(-1, keepdims=True)) / sine)


def yaw(angle: Floats | float) -> Floats:
    """(..., 3, 3) rotations about z by (...) angles [rad]."""
    return to_matrix(np.multiply.outer(angle, [0, 0, 1]).astype(np.float32))
