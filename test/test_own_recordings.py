import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from radar_mesh_ros.cli.main import main
from radar_mesh_ros.core.body.skeleton import JOINT, JOINT_NAMES, LIMB_JOINTS
from radar_mesh_ros.core.errors import RecordingError
from radar_mesh_ros.core.frames import Frame
from radar_mesh_ros.io.recordings.bag_writer import write_bag
from radar_mesh_ros.io.recordings.joint_files import read_skeletons
from radar_mesh_ros.io.recordings.scenes import save_scene
from radar_mesh_ros.lab.datasets.dataset import Dataset, Selection
from radar_mesh_ros.perception.model import Model

EPOCH = 1_800_000_000
SIDED = [name for name in JOINT_NAMES if JOINT[name] in LIMB_JOINTS or name.endswith("hip")]
SPELLINGS = {
    "coco": lambda side, part: f"{side}_{part}",
    "kinect": lambda side, part: part.title() + side.title(),
    "azure": lambda side, part: f"{part}_{side}".upper(),
    "short": lambda side, part: f"{side[0].upper()}_{part.title()}",
}


def table(stamps, joints, spelling="coco", suffix="_{}"):
    names = [SPELLINGS[spelling](*name.split("_")) + suffix.format(axis) for name in SIDED for axis in "xyz"]
    values = joints[:, [JOINT[name] for name in SIDED]].reshape(len(joints), -1)
    return [
        ["stamp", *names],
        *([f"{each:.6f}" for each in row] for row in np.column_stack([stamps, values])),
    ]


def save(path, rows, separator=",", newline="\n", start=""):
    path.write_bytes((start + newline.join(map(separator.join, rows)) + newline).encode())
    return path


@given(
    st.sampled_from(list(SPELLINGS)),
    st.sampled_from(["_{}", ".{}", " {}", "_{} (m)"]),
    st.sampled_from([",", ", ", ";", "\t"]),
    st.sampled_from(["\n", "\r\n", "\n\n"]),
    st.sampled_from(["", "\ufeff", "Knee exercises, size M\n\n"]),
    st.sampled_from([1, 100, 1000]),
    st.booleans(),
    st.randoms(),
)
def test_a_table_reads_the_same_however_it_was_saved(
    scene, tmp_path, spelling, suffix, separator, newline, start, unit, commas, random
):
    stamps, joints = EPOCH + scene.stamps[:5], scene.labels.joints[0, :5]
    header, *rows = table(stamps, joints * unit, spelling, suffix)
    if commas and "," not in separator:
        rows = [[cell.replace(".", ",") for cell in row] for row in rows]
    random.shuffle(rows)
    rows = [["note", *header], *(["standing", *row] for row in rows)]
    skeletons = read_skeletons(save(tmp_path / "joints.csv", rows, separator, newline, start))
    np.testing.assert_allclose(skeletons.stamps - EPOCH, scene.stamps[:5], atol=1e-5)
    np.testing.assert_allclose(skeletons.joints[:, LIMB_JOINTS], joints[:, LIMB_JOINTS], atol=1e-5)
    np.testing.assert_allclose(skeletons.joints[:, 0], joints[:, 1:3].mean(1), atol=1e-5)
    assert np.flatnonzero(skeletons.weights == 1).tolist() == sorted(LIMB_JOINTS)


def test_smpl_joints_in_an_npz_all_count_and_gaps_are_not_invented(scene, tmp_path):
    stamps, joints = np.array([0, 0.1, 0.2, 0.3, 1.0, 1.1]), scene.labels.joints[0, :6].copy()
    joints[2, JOINT["left_wrist"]] = 0
    np.savez(tmp_path / "joints.npz", stamps=stamps, joints=joints)
    skeletons = read_skeletons(tmp_path / "joints.npz")
    assert (skeletons.weights == 1).all()
    positions, labelled = skeletons.at(np.array([-0.1, 0.025, 0.2, 0.6, 1.1, 1.2]))
    assert labelled.tolist() == [False, True, True, False, True, False]
    np.testing.assert_allclose(
        positions[1:3], [0.75 * joints[0] + 0.25 * joints[1], joints[[1, 3]].mean(0)], atol=1e-5
    )


@pytest.mark.parametrize(
    ("row", "column", "cell", "message"),
    [
        (2, 3, "1.2m", "line 3: lefthipz is '1.2m'"),
        (2, 3, "1,2", "line 3 has 38 cells for 37 columns"),
        (0, 0, "frame", "no time for each row"),
        (0, 4, "left_hip_x", "lefthipx twice"),
        (2, 0, "0", "different joints for the time 0.0"),
        (0, 1, "nose_x", "Give x, y and z of the hips"),
    ],
)
def test_a_faulty_table_is_refused_with_its_cause(scene, tmp_path, row, column, cell, message):
    rows = table(scene.stamps[:5], scene.labels.joints[0, :5])
    rows[row][column] = cell
    with pytest.raises(RecordingError, match=message):
        read_skeletons(save(tmp_path / "joints.csv", rows))


@pytest.fixture
def prepare(scene, frames, tmp_path):
    """The built-in scene as a bag, and its joints from a camera beside the radar, 200 s behind and in mm."""
    write_bag(
        tmp_path / "bag", (Frame(EPOCH * 10**9 + each.stamp_ns, each.points) for each in frames), scene.mount
    )
    forward, left, up = np.moveaxis(scene.labels.joints[0] - (0.2, -0.5, 0.3), 2, 0)
    joints = save(
        tmp_path / "joints.csv", table(EPOCH - 200 + scene.stamps, 1000 * np.stack([left, up, forward], 2))
    )
    return ["prepare", str(tmp_path / "bag"), "--joints", str(joints), "-o", str(tmp_path / "set")]


def test_the_clock_and_the_axes_are_checked_and_the_offset_is_found(prepare, scene, tmp_path, capsys):
    assert main(prepare) == 1
    assert "--time-offset" in capsys.readouterr().err
    assert main([*prepare, "--time-offset", "200"]) == 1
    assert "--joint-axes left,up,forward" in capsys.readouterr().err
    assert not (tmp_path / "set").exists()
    assert main([*prepare, "--time-offset", "200", "--joint-axes", "left,up,forward"]) == 0
    dataset = Dataset(tmp_path / "set", Selection())
    scenes = [entry.load() for split in ("train", "validate", "test") for entry in dataset.scenes(split)]
    np.testing.assert_allclose(np.concatenate([each.points for each in scenes]), scene.points, atol=1e-3)
    joints = np.concatenate([each.labels.joints[0] for each in scenes])
    np.testing.assert_allclose(joints[:, LIMB_JOINTS], scene.labels.joints[0][:, LIMB_JOINTS], atol=0.05)


def test_fine_tuning_follows_the_labels_and_keeps_the_credit(prepare, tmp_path, capsys):
    pytest.importorskip("torch")

    def error(model):
        capsys.readouterr()
        assert main(["evaluate", str(tmp_path / "set"), "--model", model, "--json"]) == 0
        return json.loads(capsys.readouterr().out)[0]["limb_error_mm"]

    # Labels that are all 0.3 m too high, which only a model that has learnt from them can match.
    assert (
        main(
            [
                *prepare,
                "--time-offset",
                "200",
                "--joint-axes",
                "left,up,forward",
                "--offset",
                "0.2",
                "-0.5",
                "0.6",
            ]
        )
        == 0
    )
    train = ["train", str(tmp_path / "set"), "-o", str(tmp_path / "run"), "--batch", "64", "--device", "cpu"]
    assert main([*train, "--init", "ti"]) == 1
    assert "The radar of ti is points" in capsys.readouterr().err
    steps = ["--steps", "localiser=0", "segmenter=0", "recovery=80"]
    assert main([*train, "--init", "vayyar", *steps, "--export", str(tmp_path / "model")]) == 0
    assert error(str(tmp_path / "model")) < 0.7 * error("vayyar")
    data = Model(tmp_path / "model").manifest.training_data
    assert [(each["dataset"], "inherited" in each) for each in data] == [
        ("own recordings", False),
        ("simulated tensor", True),
    ]


@pytest.mark.parametrize(("radar", "model", "kept"), [("points", "ti", True), ("tensor", "vayyar", False)])
def test_only_a_stage_1_that_never_met_real_radar_is_fine_tuned_unasked(tmp_path, radar, model, kept):
    torch = pytest.importorskip("torch")
    from rooms import gesturing

    from radar_mesh_ros.lab.training.plan import Plan
    from radar_mesh_ros.lab.training.run import Run
    from radar_mesh_ros.lab.training.team import Team

    for split in ("train", "validate"):
        save_scene(gesturing([(2.5, 0)], 1, radar=radar, fade_floor=1), tmp_path / "set" / split / "0.npz")
    plan = Plan("default", [str(tmp_path / "set")], "", {"segmenter": 5}, init=model)
    run = Run.start(tmp_path / "run", plan, Team(torch.device("cpu")))
    steps = [run.recipe(name).steps for name in ("localiser", "segmenter", "recovery")]
    assert steps == [0 if kept else 200, 5, 200]
