import numpy as np
import pytest
from bodies import reference
from hypothesis import given
from hypothesis import strategies as st

from radar_mesh_ros.core.body import rotations
from radar_mesh_ros.core.body.model import OPEN_BODY, BodyKind, load_body
from radar_mesh_ros.core.body.skeleton import JOINT, MIRRORED, UPRIGHT, mirror_pose, pose_body, relative
from radar_mesh_ros.core.body.template import Template, vertex_normals
from radar_mesh_ros.core.errors import ModelError

seeds = st.integers(0, 2**32 - 1)


def random_pose(seed):
    return np.random.default_rng(seed).normal(0, 0.5, (22, 3)).astype(np.float32)


@given(seeds, st.sampled_from([0, 1e-7, 1e-3, 1, 3, np.pi - 1e-4, np.pi]))
def test_rotations_agree_with_scipy(seed, angle):
    transform = pytest.importorskip("scipy.spatial.transform")
    axis = np.random.default_rng(seed).normal(size=3)
    rotvec = (axis / np.linalg.norm(axis) * angle).astype(np.float32)
    matrix = transform.Rotation.from_rotvec(rotvec).as_matrix().astype(np.float32)
    np.testing.assert_allclose(rotations.to_matrix(rotvec), matrix, atol=1e-6)
    np.testing.assert_allclose(
        transform.Rotation.from_rotvec(rotations.to_rotvec(matrix)).as_matrix(), matrix, atol=2e-6
    )
    np.testing.assert_allclose(
        transform.Rotation.from_quat(rotations.to_quaternion(matrix)).as_matrix(), matrix, atol=2e-6
    )


@pytest.mark.parametrize("name", ["MALE", "FEMALE", "NEUTRAL", "other"])
def test_skinning_equals_smplx_to_a_tenth_of_a_millimetre(name, other_body):
    path = other_body / "smplx" / "SMPLX_MALE.npz" if name == "other" else OPEN_BODY / f"SMPLX_{name}.npz"
    rng, template = np.random.default_rng(1), Template(path)
    pose, betas, transl = random_pose(2), rng.normal(0, 1.5, 10).astype(np.float32), rng.normal(0, 2, 3)
    vertices, joints = reference(
        path, betas=betas, global_orient=pose[0], body_pose=pose[1:].ravel(), transl=transl
    )
    rest, rotmats = template.rest_joints(betas), rotations.to_matrix(pose)
    assert np.abs(pose_body(rotmats, rest)[1] + rest[0] + transl - joints).max() < 1e-4
    assert np.abs(template.vertices(rotmats, betas, rest[0] + transl, template.skin) - vertices).max() < 1e-4
    assert (template.skin.posedirs is not None) == (name == "other")


@given(seeds)
def test_a_mirrored_pose_gives_mirrored_joints(seed):
    rest, rotmats = load_body().male.rest, rotations.to_matrix(random_pose(seed))
    rotmats[0] = UPRIGHT @ rotmats[0]
    global_rotmats, joints = pose_body(rotmats, rest)
    np.testing.assert_allclose(
        pose_body(mirror_pose(rotmats), rest)[1], joints[MIRRORED] * [1, -1, 1], atol=2e-3
    )
    np.testing.assert_allclose(relative(global_rotmats), rotmats, atol=1e-5)


def test_the_open_body_is_an_adult_in_smplx_rest_pose():
    body = load_body()
    for template in (body.female, body.male):
        rest, skin = template.rest, template.skin
        assert 1.6 < np.ptp(skin.vertices[:, 1]) < 1.8
        assert rest[JOINT["left_wrist"], 0] > 0.6
        assert abs(rest[JOINT["left_wrist"], 1] - rest[JOINT["left_shoulder"], 1]) < 0.02
        assert rest[JOINT["left_foot"], 2] > rest[JOINT["left_ankle"], 2] + 0.08
        for mesh in (skin, template.light_skin):
            litres = 1000 * (mesh.vertices * vertex_normals(mesh.vertices, mesh.faces)).sum() / 3
            assert 45 < litres < 90
        assert 1000 < len(template.light_skin.vertices) < 1500


def test_a_users_body_is_found_as_a_file_or_in_a_folder(other_body):
    for path in (other_body, other_body / "smplx", other_body / "smplx" / "SMPLX_FEMALE.npz"):
        body = load_body(path)
        assert body.kind == BodyKind.SMPLX
        assert body.template(0.1).path.name == "SMPLX_FEMALE.npz"
    assert load_body(other_body).template(0.9).path.name == "SMPLX_MALE.npz"


def test_wrong_body_files_are_explained(tmp_path):
    with pytest.raises(ModelError, match=r"SMPLX_NEUTRAL\.npz.*register"):
        load_body(tmp_path)
    for name, expected in (("cut.npz", "not a readable"), ("SMPLX_MALE.pkl", "pickle")):
        (tmp_path / name).write_bytes((OPEN_BODY / "SMPLX_MALE.npz").read_bytes()[:5000])
        with pytest.raises(ModelError, match=expected):
            load_body(tmp_path / name)
    np.savez(
        tmp_path / "smpl.npz",
        J_regressor=np.zeros((24, 9)),
        v_template=np.zeros((9, 3)),
        shapedirs=np.zeros((9, 3, 10)),
    )
    with pytest.raises(ModelError, match="24 joints"):
        load_body(tmp_path / "smpl.npz")
