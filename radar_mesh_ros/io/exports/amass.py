"""Motion as AMASS's SMPL-X files hold it: z up, in metres, with one shape for the whole motion."""

from pathlib import Path

import numpy as np

from ...core.arrays import Floats, Records
from ...core.body.model import BodyKind
from ...core.body.skeleton import BETAS, FULL_PARENTS, JOINTS
from .motions import Motion
from .spool import Column, write_npz

_POSE_VALUES = 3 * len(FULL_PARENTS)
_PARTS = {
    "poses": range(_POSE_VALUES),
    "root_orient": range(3),
    "pose_body": range(3, 66),
    "pose_jaw": range(66, 69),
    "pose_eye": range(69, 75),
    "pose_hand": range(75, _POSE_VALUES),
}
"""Each array's columns in `poses`."""


def _poses(records: Records) -> Floats:
    """(frame, 165) rotation vectors [rad]. The radar tells nothing of the face and hands, which are 0."""
    unknown = np.zeros((len(records), _POSE_VALUES - 3 * JOINTS))
    return np.hstack([records["global_orient"], records["body_pose"], unknown])


def write_amass(motion: Motion, path: Path) -> None:
    """One person's motion."""
    last = motion.last

    def part(columns: range) -> Column:
        pieces = (_poses(records)[:, columns] for records in motion.frames())
        return Column(np.dtype("<f8"), (len(motion), len(columns)), pieces)

    # The pelvis at rest depends on the shape, so `trans` is made anew for the one shape that is kept.
    pelvis_at_rest = last["joints"][0] - last["transl"]
    translations = (records["joints"][:, 0] - pelvis_at_rest for records in motion.frames())
    write_npz(
        path,
        {name: part(columns) for name, columns in _PARTS.items()}
        | {"trans": Column(np.dtype("<f8"), (len(motion), 3), translations)},
        {
            "betas": last["betas"].astype(float),
            "num_betas": BETAS,
            "gender": "male" if last["gender"] > 0.5 else "female",
            "surface_model_type": "smplx",
            "mocap_frame_rate": 1 / motion.period,
            "mocap_framerate": 1 / motion.period,  # as AMASS's older SMPL+H files spell it
            "mocap_time_length": len(motion) * motion.period,
            "body_model": BodyKind(int(last["body_model"])).name.lower(),
            "id": last["id"],
            "start_stamp": motion.start,
        },
    )
