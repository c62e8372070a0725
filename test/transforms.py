"""TF messages as plain objects, and matrices from SciPy as a truth independent of the package's."""

from types import SimpleNamespace

import numpy as np
from scipy.spatial.transform import Rotation


def matrix(xyz=(0, 0, 0), rpy=(0, 0, 0)):
    result = np.eye(4)
    result[:3, :3], result[:3, 3] = Rotation.from_euler("xyz", rpy).as_matrix(), xyz
    return result


def fill(stamped, parent, child, transform, stamp):
    """Set the fields of a TransformStamped."""
    stamped.header.frame_id, stamped.child_frame_id = parent, child
    stamped.header.stamp.sec, stamped.header.stamp.nanosec = divmod(round(stamp * 1e9), 10**9)
    place, turn = stamped.transform.translation, stamped.transform.rotation
    place.x, place.y, place.z = transform[:3, 3].tolist()
    turn.x, turn.y, turn.z, turn.w = Rotation.from_matrix(transform[:3, :3]).as_quat().tolist()
    return stamped


def tf_message(parent, child, transform, stamp=0.0):
    blank = SimpleNamespace(
        header=SimpleNamespace(stamp=SimpleNamespace()),
        transform=SimpleNamespace(translation=SimpleNamespace(), rotation=SimpleNamespace()),
    )
    return SimpleNamespace(transforms=[fill(blank, parent, child, transform, stamp)])
