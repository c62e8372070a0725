"""A manifest that would crash a run or spoil its results is refused by name."""

import json

import pytest

from radar_mesh_ros.core.errors import ModelError
from radar_mesh_ros.perception.model import FORMAT, MANIFEST, SHIPPED, Model


def edited(folder, path, value):
    fields = holder = json.loads((SHIPPED / "vayyar" / MANIFEST).read_text())
    *parents, name = path.split(".")
    for parent in parents:
        holder = holder[parent]
    holder[name] = value
    (folder / MANIFEST).write_text(json.dumps(fields))
    return folder


@pytest.mark.parametrize(
    ("path", "value", "named"),
    [
        ("frame_rate", 0, "frame_rate"),
        ("frame_rate", "14", "frame_rate"),
        ("frame_rate", float("nan"), "frame_rate"),
        ("radius_scale", -1, "radius_scale"),
        ("radius_scale", float("inf"), "radius_scale"),
        ("design.cutoff", 2, "cutoff"),
        ("design.radar", "lidar", "radar is 'lidar'"),
        ("design.architecture", "mesh", "architecture"),
        ("design.hre", "no", "hre"),
        ("design.grid.shape", [10**5] * 3, "number of voxels"),
        ("design.grid.shape", [111, 121], "shape"),
        ("design.grid.shape", [111.5, 121, 31], "shape"),
        ("design.grid.voxel", [0.05, 0, 0.1], "voxel"),
        ("design.grid.origin", [0, None, 0], "origin"),
        ("training_data", ["MARS"], "training_data"),
        ("limits", "none", "limits"),
        ("sha256", [], "sha256"),
        ("body_model", 7, "BodyKind"),
        ("format", FORMAT + 1, "Upgrade"),
    ],
)
def test_a_field_out_of_range_is_named(tmp_path, path, value, named):
    with pytest.raises(ModelError, match=named):
        Model(edited(tmp_path, path, value))


@pytest.mark.parametrize("text", ["[" * 100_000, " " * 11 * 2**20, "[]"], ids=["deep", "huge", "list"])
def test_what_is_no_manifest_is_refused(tmp_path, text):
    (tmp_path / MANIFEST).write_text(text)
    with pytest.raises(ModelError, match="damaged"):
        Model(tmp_path)


def test_a_manifest_comes_back_as_it_was_saved(tmp_path):
    manifest = Model("vayyar").manifest
    manifest.save(tmp_path)
    assert Model(tmp_path).manifest == manifest
