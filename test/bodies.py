"""A second body in SMPL-X's layout, and the smplx package as the reference for posing one."""

import numpy as np
import pytest

from radar_mesh_ros.core.body.model import OPEN_BODY


def write_other_body(folder):
    """Long legs, narrow hips and drooping arms; other betas, pose blend shapes and curled hands."""
    rng = np.random.default_rng(5)
    mixing = np.linalg.qr(rng.normal(size=(10, 10)))[0] * 1.3
    (folder / "smplx").mkdir()
    for sex in ("MALE", "FEMALE"):
        body = dict(np.load(OPEN_BODY / f"SMPLX_{sex}.npz"))
        x, y, z = body["v_template"].T
        narrowing = np.interp(y, [-0.6, -0.2], [0.75, 1.04])
        droop = 0.15 * np.maximum(np.abs(x) - 0.2, 0)
        body["v_template"] = np.stack(
            [x * narrowing, np.where(y < -0.35, -0.35 + (y + 0.35) * 1.09, y * 1.02) - droop, z - 0.02], 1
        )
        body["shapedirs"] = body["shapedirs"].astype(np.float32)
        body["shapedirs"][..., :10] = body["shapedirs"][..., :10] @ mixing
        body["posedirs"] = (np.sin(9 * body["v_template"])[..., None] * rng.normal(0, 0.002, 486)).astype(
            np.float32
        )
        body["hands_meanl"], body["hands_meanr"] = rng.normal(0, 0.2, (2, 45))
        np.savez(folder / "smplx" / f"SMPLX_{sex}.npz", **body)
    return folder


def reference(path, *, betas, global_orient, body_pose, transl):
    """Vertices and the first 22 joints, as the smplx package gives them."""
    torch, smplx = pytest.importorskip("torch"), pytest.importorskip("smplx")
    values = {"betas": betas, "global_orient": global_orient, "body_pose": body_pose, "transl": transl}
    with torch.no_grad():
        output = smplx.SMPLX(str(path))(
            **{name: torch.tensor(value, dtype=torch.float32)[None] for name, value in values.items()}
        )
    return output.vertices[0].numpy(), output.joints[0, :22].numpy()


def reference_of(person):
    names = ("betas", "global_orient", "body_pose", "transl")
    return reference(person.template.path, **{name: getattr(person, name) for name in names})
