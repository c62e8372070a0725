"""Bake the open body from Anny (code Apache-2.0, MakeHuman assets CC0) into SMPL-X's file layout.

    pip install anny==0.6.2 scipy && python -m tools.bake_body

The three templates share their shape directions and their stature, so a set of betas means nearly
the same skeleton whichever template a noisy gender estimate picks.
"""

from typing import Any

import anny
import numpy as np
import torch
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components

from radar_mesh_ros.core.arrays import Floats, Ints
from radar_mesh_ros.core.body.model import OPEN_BODY
from radar_mesh_ros.core.body.rotations import nearest_rotation, swing
from radar_mesh_ros.core.body.skeleton import BETAS, FULL_PARENTS, JOINT

SAMPLES_PER_SEX = 300
TO_SMPLX_AXES = np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]], float)
PELVIS = np.array([0, -0.35, 0])
FINGERS = (2, 3, 5, 4, 1)  # Anny's numbers for index, middle, pinky, ring and thumb


def joint_sources() -> list[tuple[str, ...]]:
    """For each of the 55 joints, the bones whose heads it is the mean of. The last one it drives."""

    def sides(*bones: str) -> list[tuple[str, ...]]:
        return [tuple(f"{bone}.{side}" for bone in bones) for side in "LR"]

    return [
        ("spine04",), *sides("upperleg01"), ("spine02", "spine03"), *sides("lowerleg01"),
        ("spine01", "spine02"), *sides("foot"), ("spine01",), *sides("toe3-1"), ("neck01",),
        *sides("shoulder01", "clavicle", "clavicle"), ("head",), *sides("upperarm01"),
        *sides("lowerarm01"), *sides("wrist"), ("head",), *sides("eye"),
        *((f"finger{f}-{link}.{side}",) for side in "LR" for f in FINGERS for link in (1, 2, 3)),
    ]  # fmt: skip


def merged_weights(model: anny.Anny) -> Floats:
    """(vertex, 55) Anny's weights, each bone's given to the joint that drives it."""
    owner = {bones[-1]: joint for joint, bones in reversed(list(enumerate(joint_sources())))}
    joints: list[int] = []
    for label, parent in zip(model.bone_labels, model.bone_parents, strict=True):
        bone = f"toe3-1{label[-2:]}" if label.startswith("toe") else label
        joints.append(owner.get(bone, joints[parent] if parent >= 0 else 0))
    bones = model.vertex_bone_indices.numpy()
    weights = np.zeros((len(bones), len(FULL_PARENTS)))
    rows = np.arange(len(bones))[:, None]
    np.add.at(weights, (rows, np.array(joints)[bones]), model.vertex_bone_weights.numpy())
    return weights


def t_pose(vertices: Floats, joints: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Straighten one A-posed body: legs down, arms level, palms down."""
    turns: dict[int, Floats] = {}
    for side, sign, index in (("left", 1, 25), ("right", -1, 40)):
        hip, knee, ankle, shoulder, elbow, wrist = (
            JOINT[f"{side}_{name}"] for name in ("hip", "knee", "ankle", "shoulder", "elbow", "wrist")
        )
        out = np.array([sign, 0.0, 0.0])
        turns[hip] = swing(joints[ankle] - joints[hip], np.array([0.0, -1.0, -0.02]))
        turns[knee], turns[ankle] = turns[hip], np.eye(3)
        turns[shoulder] = swing(joints[elbow] - joints[shoulder], out)
        forearm = turns[shoulder] @ (joints[wrist] - joints[elbow])
        turns[elbow] = swing(forearm, out) @ turns[shoulder]
        along, across = joints[index + 3] - joints[wrist], joints[index] - joints[index + 6]
        turns[wrist] = nearest_rotation(np.outer(out, along) + np.outer([0, 0, 1], across))
    rotmats: list[Floats] = [np.eye(3)]
    posed = [PELVIS]
    for joint, parent in list(enumerate(FULL_PARENTS))[1:]:
        rotmats.append(turns.get(joint, rotmats[parent]))
        posed.append(posed[parent] + rotmats[parent] @ (joints[joint] - joints[parent]))
    shifts = np.array(posed) - np.einsum("jab,jb->ja", rotmats, joints)
    blended = np.tensordot(weights, np.array(rotmats), 1)
    return np.einsum("vab,vb->va", blended, vertices) + weights @ shifts, np.array(posed)


def outer_skin(faces: Ints) -> tuple[Ints, Ints]:
    """The vertices of the largest connected piece (no eyes, no tongue), and its faces."""
    size = faces.max() + 1
    edges = coo_matrix((np.ones(faces.size), (faces.ravel(), np.roll(faces, 1, 1).ravel())), (size, size))
    piece = connected_components(edges, directed=False)[1]
    kept = piece == np.bincount(piece).argmax()
    return np.flatnonzero(kept), (np.cumsum(kept) - 1)[faces[kept[faces[:, 0]]]]


def sample_adult(model: anny.Anny, male: bool, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Vertices and 55 joints of a random A-posed adult [m, SMPL-X axes]."""
    traits = {
        "gender": abs(rng.normal(0, 0.1)) if male else 1 - abs(rng.normal(0, 0.1)),
        "age": rng.uniform(0.67, 1),
        "muscle": rng.beta(3, 3),
        "weight": rng.beta(2, 1.6),
        "height": rng.normal(0.38, 0.07),
        "proportions": rng.beta(2, 2),
    }
    with torch.no_grad():
        body = model(phenotype_kwargs={name: float(value) for name, value in traits.items()})
    heads = dict(zip(model.bone_labels, body["rest_bone_heads"][0].numpy(), strict=True))
    joints = np.array([np.mean([heads[bone] for bone in bones], 0) for bones in joint_sources()])
    return body["rest_vertices"][0].numpy() @ TO_SMPLX_AXES.T, joints @ TO_SMPLX_AXES.T


def joint_regressor(vertices: Floats, joints: Floats) -> Floats:
    """(55, vertex) Ridge fit of each joint to 160 vertices around it, with weights summing to 1."""
    regressor = np.zeros((joints.shape[1], vertices.shape[1]))
    for row, joint in zip(regressor, joints.swapaxes(0, 1), strict=True):
        near = np.linalg.norm(vertices.mean(0) - joint.mean(0), axis=1).argsort()[:640:4]
        offsets = (vertices[:, near] - joint[:, None]).swapaxes(0, 1).reshape(len(near), -1)
        fit = np.linalg.solve(offsets @ offsets.T + 0.05 * np.eye(len(near)), np.ones(len(near)))
        row[near] = fit / fit.sum()
    return regressor


def main() -> None:
    """Write SMPLX_MALE.npz, SMPLX_FEMALE.npz and SMPLX_NEUTRAL.npz."""
    rng = np.random.default_rng(0)
    model = anny.Anny()
    weights = merged_weights(model)
    kept, faces = outer_skin(model.faces.numpy())
    male = np.arange(2 * SAMPLES_PER_SEX) % 2
    bodies = [t_pose(*sample_adult(model, bool(sex), rng), weights) for sex in male]
    vertices = np.array([body[0][kept] for body in bodies])
    joints = np.array([body[1] for body in bodies])

    flat = (vertices - vertices.mean(0)).reshape(len(vertices), -1)
    stature = np.ptp(vertices[..., 1], axis=1)
    factors = np.column_stack([male - 0.5, stature - stature.mean()])
    sex_dir = np.linalg.lstsq(factors, flat, rcond=None)[0][0]
    _, spread, directions = np.linalg.svd(flat - np.outer(male - 0.5, sex_dir), full_matrices=False)
    shapedirs = np.zeros((len(kept), 3, 2 * BETAS), np.float16)
    scaled = directions[:BETAS].T * spread[:BETAS] / np.sqrt(len(flat))
    shapedirs[..., :BETAS] = scaled.reshape(-1, 3, BETAS)
    print(f"{BETAS} betas keep {(spread[:BETAS] ** 2).sum() / (spread**2).sum():.2%} of the variance")

    shared: dict[str, Any] = {
        "f": faces.astype(np.uint32),
        "shapedirs": shapedirs,
        "posedirs": np.zeros((len(kept), 3, 9 * (len(FULL_PARENTS) - 1)), np.int8),
        "weights": weights[kept].astype(np.float32),
        "J_regressor": joint_regressor(vertices, joints).astype(np.float32),
        "kintree_table": np.array([FULL_PARENTS, range(len(FULL_PARENTS))]),
        "lmk_faces_idx": np.zeros(51, np.int64),
        "lmk_bary_coords": np.full((51, 3), 1 / 3, np.float32),
    }
    for side in "lr":
        shared[f"hands_components{side}"] = np.eye(45, dtype=np.float32)
        shared[f"hands_mean{side}"] = np.zeros(45, np.float32)
    for name, share in (("MALE", 0.5), ("FEMALE", -0.5), ("NEUTRAL", 0.0)):
        template = (vertices.mean(0) + share * sex_dir.reshape(-1, 3)).astype(np.float32)
        np.savez_compressed(OPEN_BODY / f"SMPLX_{name}.npz", v_template=template, **shared)


if __name__ == "__main__":
    main()
