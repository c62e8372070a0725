"""M4Human (Fan et al. 2025), processed release: Vayyar tensors with SMPL-X parameters."""

import logging
import re
from functools import partial
from pathlib import Path

import numpy as np

from ...core.arrays import Floats, Ints
from ...core.body.model import BodyModel
from ...core.body.rotations import to_matrix, to_rotvec
from ...core.body.skeleton import BETAS, JOINTS, pose_body
from ...core.errors import RecordingError, SettingError
from ...core.frames import Frame, from_right_forward_up
from ...core.pose import Mount
from ..sensors.vayyar_packets import RATE, ROOM, SHAPE
from ..source import Frames, Source
from .m4human_files import Clip, read_fields, read_frame_numbers, read_points, read_splits
from .scenes import Entry, Labels, Scene
from .tensors import M4HUMAN_MOUNT

CREDIT = "M4Human, by Junqiao Fan et al. (2025), CC BY-NC 4.0"
PROTOCOLS = {"random": "s1", "cross-subject": "s2", "cross-action": "s3"}
SCALES = {100: "p1", 50: "p2", 25: "p3"}

_FEMALE = (1, 3, 4, 7, 8, 10, 13, 15)
_INVALID = {
    (1, 12): [58], (1, 13): [491], (1, 31): [324], (1, 36): [284], (1, 37): [43],
    (5, 43): [551, 552], (5, 47): [136, 140],
}  # fmt: skip
_PARAMETERS = {
    "joints": (-1, 3), "betas": (BETAS,), "pose_body": (JOINTS - 1, 3), "root_orient": (3,), "trans": (3,),
}  # fmt: skip
_CALIBRATION = {
    "vicon_to_cam_rotmatrix": (3, 3), "vicon_to_cam_tvec": (3, 1),
    "radar_to_cam_rotmatrix": (3, 3), "radar_to_cam_tvec": (3, 1),
}  # fmt: skip
_CHUNK_FRAMES = 128
"""The most that are read at once to be played or learnt from. Scored scenes are left whole."""
_PAUSE = 1.5
"""Between the clips of one recording: enough for a model to forget, too little for a node's alarm [s]."""


def _points(folder: Path, cfar: bool, clip: Clip, frames: Ints, mount: Mount) -> tuple[Floats, Ints]:
    """`Scene.points` and `Scene.offsets`."""
    rows, offsets = read_points(folder, "radar_pc" if cfar else "radar_comp", clip, frames)
    if not cfar:
        low, high = np.reshape(ROOM, (3, 2, 1)).swapaxes(0, 1)
        rows[:3] *= ((high - low) / (np.array(SHAPE)[:, None] - 1)).astype(np.float32)
        rows[:3] += low.astype(np.float32)
    rows[0], rows[1] = rows[1], -rows[0]  # from right, forward, up; in place, for speed
    rows[2] -= mount.height
    return rows.T, offsets


def open_clips(folder: Path, wanted: str, cfar: bool, rate: float | None, height: float | None) -> Source:
    """The radar frames of one subject, of one subject's action, or of all clips, one after another."""
    if not re.fullmatch(r"(\d{1,9}(/\d{1,9})?)?", wanted):
        raise SettingError(f"--clip is '{wanted}'. Give a subject, or a subject and an action, as in 5/12.")
    chosen = tuple(map(int, re.findall(r"\d+", wanted)))
    every = read_frame_numbers(folder)
    clips = {clip: frames for clip, frames in every.items() if clip[: len(chosen)] == chosen}
    if not clips:
        some = ", ".join(f"{subject}/{action}" for subject, action in list(every)[:5])
        raise RecordingError(f"{folder} has no clip {wanted}. Its first are: {some or 'none'}.")

    mount = M4HUMAN_MOUNT if height is None else Mount(height)

    def frames() -> Frames:
        start = 0.0
        for clip, numbers in clips.items():
            for chunk in np.array_split(numbers, range(_CHUNK_FRAMES, len(numbers), _CHUNK_FRAMES)):
                points, offsets = _points(folder, cfar, clip, chunk, mount)
                for number, cloud in zip(chunk.tolist(), np.split(points, offsets[1:-1]), strict=True):
                    stamp = start + (number - int(numbers[0])) / (rate or RATE)
                    yield Frame(round(stamp * 1e9), cloud, key=(*clip, number))
            start = stamp + _PAUSE

    return Source(str(folder), frames, mount)


def _labels(folder: Path, clip: Clip, frames: Ints, body: BodyModel) -> Labels:
    """The benchmark's parameters, moved from the Vicon frame by way of the camera's."""
    joints, betas, pose, root, trans = read_fields(folder, "params", clip, frames, _PARAMETERS)
    vicon, vicon_mm, radar, radar_m = read_fields(folder, "calib", clip, frames, _CALIBRATION)
    try:
        to_radar = np.linalg.inv(radar)
    except np.linalg.LinAlgError as error:
        raise RecordingError(
            f"The calibration of clip {clip} in {folder} is singular. Check the copy."
        ) from error
    moved = (to_radar @ (vicon @ joints[:, 0, :, None] + vicon_mm / 1000 - radar_m))[..., 0]
    gender = float(clip[0] not in _FEMALE)
    rest = body.template(gender).rest_joints(betas)
    # Where posing the body puts the pelvis, which is what the benchmark scores.
    pelvis = from_right_forward_up(moved + trans - joints[:, 0] + rest[:, 0]) - M4HUMAN_MOUNT.antenna
    turned = from_right_forward_up((to_radar @ vicon @ to_matrix(root)).swapaxes(1, 2)).swapaxes(1, 2)
    rotvecs = np.concatenate([to_rotvec(turned)[:, None], pose], 1)
    posed = pose_body(to_matrix(rotvecs), rest)[1] + pelvis[:, None]
    return Labels(
        posed[None].astype(np.float32),
        rotvecs=rotvecs[None].astype(np.float32),
        betas=betas[None].astype(np.float32),
        gender=np.array([gender], np.float32),
    )


def _scene(
    folder: Path, cfar: bool, body: BodyModel, tags: dict[str, str], clip: Clip, frames: Ints
) -> Scene:
    labels = _labels(folder, clip, frames, body)
    if not (sound := np.isfinite(labels.joints[0]).all((1, 2))).all():
        problem = f"Clip {clip} of {folder} has NaN in the labels of {np.count_nonzero(~sound)} frames."
        if not sound.any():
            raise RecordingError(f"{problem} Check the copy.")
        logging.getLogger(__name__).warning("%s They are left out.", problem)
        return _scene(folder, cfar, body, tags, clip, frames[sound])
    named = tags | {"subject": str(clip[0]), "action": str(clip[1])}
    return Scene(
        (frames - frames[0]) / RATE,
        *_points(folder, cfar, clip, frames, M4HUMAN_MOUNT),
        M4HUMAN_MOUNT,
        labels,
        named,
    )


def official_splits(
    folder: Path, protocol: str, scale: int, cfar: bool, body: BodyModel
) -> dict[str, list[Entry]]:
    """The scenes of each split. A scene ends where more than a second of frames is missing."""
    tags = {
        "origin": "real",
        "dataset": "M4Human CFAR" if cfar else "M4Human",
        "credit": CREDIT,
        "kind": "single",
        "radar": "pseudo" if cfar else "tensor",
        "body": body.kind.name,
        "protocol": protocol,
        "scale": str(scale),
    }
    splits: dict[str, list[Entry]] = {}
    for split, clips in read_splits(folder, SCALES[scale], PROTOCOLS[protocol]).items():
        entries = splits["validate" if split == "val" else split] = []
        for clip, listed in clips.items():
            valid = np.setdiff1d(listed, np.array(_INVALID.get(clip, []), listed.dtype))
            for run in filter(len, np.split(valid, np.flatnonzero(np.diff(valid) > RATE) + 1)):
                for frames in np.array_split(run, -(-len(run) // _CHUNK_FRAMES) if split == "train" else 1):
                    load = partial(_scene, folder, cfar, body, tags, clip, frames)
                    entries.append(
                        Entry(f"p{clip[0]:02}-a{clip[1]:02}-f{frames[0]:05}", load, partial(len, frames))
                    )
    return splits
