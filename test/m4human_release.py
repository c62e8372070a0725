"""A small folder in the format of M4Human's processed release, filled by the simulator."""

import gzip
import pickle
import struct
from dataclasses import replace

import lmdb
import msgpack
import numpy as np
from scipy.spatial.transform import Rotation

from radar_mesh_ros.lab.simulation.scripted import improvise
from radar_mesh_ros.lab.simulation.settings import BENCHMARK, draw
from radar_mesh_ros.lab.simulation.staging import Stage

FEMALE = (1, 3, 4, 7, 8, 10, 13, 15)
CLIPS = {
    (1, 12): [*range(45, 69)],  # the release's frame 58 is invalid
    (2, 2): [*range(0, 11), *range(13, 26)],
    (2, 10): [*range(95, 119)],
    (5, 1): [*range(0, 12), *range(40, 52)],
    (17, 1): [*range(24)],
}
TO_RADAR = np.array([[0, -1, 0], [1, 0, 0], [0, 0, 1.0]])
"""From REP-103's axes to right, forward, up."""


def packed_array(array):
    return struct.pack(f"<{array.ndim + 1}I", array.ndim, *array.shape) + array.astype("<f4").tobytes()


def packed_dict(fields):
    def encode(array):
        return {
            "__nd__": True,
            "dtype": str(array.dtype),
            "shape": list(array.shape),
            "data": array.tobytes(),
        }

    return msgpack.packb(fields, default=encode)


def put(folder, name, values):
    with (
        lmdb.open(str(folder / f"{name}.lmdb"), subdir=False, lock=False, map_size=2**36) as database,
        database.begin(write=True) as transaction,
    ):
        for key, value in values.items():
            transaction.put(str(list(key)).encode(), value)


def simulated(body, subject, action, frames):
    rng = np.random.default_rng([subject, action])
    settings = draw(BENCHMARK | {"height": (1.5, 1.5), "fade_floor": (1, 1)}, rng)
    stage, stamps, male = Stage("tensor", body), (np.array(frames) - frames[0]) / 12, subject not in FEMALE
    motion = improvise(stamps[-1], rng).placed(0, rng.uniform([2.5, -0.5], [3.2, 0.5]), np.pi).at(stamps)
    actor = replace(stage.cast(motion, rng), template=body.template(male), male=male)
    return stage.record([actor], stamps, settings, 0, rng, {})


def write_clip(folder, body, subject, action, frames, scene):
    """The labels go into a Vicon frame of their own, by way of a camera's."""
    rng = np.random.default_rng(subject)
    vicon, radar = Rotation.from_rotvec(rng.normal(0, 1, (2, 3)))
    vicon_mm, radar_m = rng.normal(0, 2000, 3), rng.normal(0, 0.5, 3)
    calibration = {
        "cam_intrinsic": np.eye(3),
        "vicon_to_cam_rotmatrix": vicon.as_matrix(),
        "vicon_to_cam_tvec": vicon_mm,
        "radar_to_cam_rotmatrix": radar.as_matrix(),
        "radar_to_cam_tvec": radar_m,
    }
    betas, gender = scene.labels.betas[0].astype(float), int(subject not in FEMALE)
    files = {name: {} for name in ("radar_comp", "radar_pc", "params", "calib", "indicator")}
    for index, frame in enumerate(frames):
        points, rotvecs = scene.frame_points(index), scene.labels.rotvecs[0, index].astype(float)
        xyz = points[:, :3] @ TO_RADAR.T + (0, 0, 1.5)
        in_camera = radar.apply(scene.labels.joints[0, index] @ TO_RADAR.T + (0, 0, 1.5)) + radar_m
        joints = vicon.inv().apply(in_camera - vicon_mm / 1000)
        root = vicon.inv() * radar * Rotation.from_matrix(TO_RADAR) * Rotation.from_rotvec(rotvecs[0])
        parameters = {
            "joints": np.resize(joints, (55, 3)),
            "betas": betas,
            "pose_body": rotvecs[1:].ravel(),
            "root_orient": root.as_rotvec(),
            "trans": joints[0] - body.template(gender).rest_joints(betas)[0],
            "gender": gender,
        }
        voxels = np.rint((xyz - (-3, 0.5, 0)) / (0.05, 0.05, 0.1))
        values = (
            packed_array(np.column_stack([voxels, points[:, 3]])),
            packed_array(np.column_stack([xyz, points[:, 3]])[np.argsort(-points[:, 3])[:488]]),
            packed_dict(parameters),
            packed_dict(calibration),
            msgpack.packb([subject, action, frame]),
        )
        for file, value in zip(files.values(), values, strict=True):
            file[subject, action, frame] = value
    for name, values in files.items():
        put(folder, name, values)


def write_splits(folder, clips):
    """By the official subjects and actions. A smaller scale is the start of each clip."""
    lists = {}
    for scale, share in (("p1", 1), ("p2", 0.5), ("p3", 0.25)):
        lists[scale] = {name: {"train": [], "val": [], "test": []} for name in ("s1", "s2", "s3")}
        for (subject, action), frames in clips.items():
            count = int(len(frames) * share)
            for index, frame in enumerate(frames[:count]):
                splits = {
                    "s1": "train" if index < 0.75 * count else "val" if index < 0.8 * count else "test",
                    "s2": "test" if subject in (5, 8, 10, 19) else "val" if subject == 17 else "train",
                    "s3": "test" if action in (2, 11, 23) else "val" if action in (10, 24, 32) else "train",
                }
                for protocol, split in splits.items():
                    lists[scale][protocol][split].append([subject, action, frame])
    with gzip.open(folder / "indeces.pkl.gz", "wb") as file:
        pickle.dump(lists, file, pickle.HIGHEST_PROTOCOL)


def write_release(folder, body):
    """Returns the scene that each clip was written from."""
    folder.mkdir(parents=True)
    scenes = {clip: simulated(body, *clip, frames) for clip, frames in CLIPS.items()}
    for clip, frames in CLIPS.items():
        write_clip(folder, body, *clip, frames, scenes[clip])
    write_splits(folder, CLIPS)
    return scenes
