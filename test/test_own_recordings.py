import json
import re
import shutil
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from radar_mesh_ros.cli.main import main
from radar_mesh_ros.core.body.skeleton import JOINT, JOINT_NAMES, LIMB_JOINTS
from radar_mesh_ros.core.errors import RecordingError
from radar_mesh_ros.core.frames import Frame
from radar_mesh_ros.io.recordings.bag_writer import write_bag
from radar_mesh_ros.io.recordings.joint_files import Skeletons, read_skeletons
from radar_mesh_ros.io.recordings.mars import read_subject
from radar_mesh_ros.io.recordings.scenes import save_scene
from radar_mesh_ros.io.source import Source
from radar_mesh_ros.lab.datasets.dataset import Dataset, Selection
from radar_mesh_ros.lab.datasets.own import Recording
from radar_mesh_ros.lab.datasets.synchrony import Agreement, choose_time_offset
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
    st.sampled_from([",", ", ", ";", "\t", "|"]),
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
        (2, 3, "1.2m", "line 3: left_hip_z is '1.2m'"),
        (2, 3, "1,2", "line 3 has 38 cells for 37 columns"),
        (0, 0, "frame", "no time for each row"),
        (0, 4, "left_hip_x", "left_hip_x twice"),
        (2, 0, "0", "different joints for the time 0.0"),
        (0, 1, "nose_x", "Give x, y and z of the hips"),
    ],
)
def test_a_faulty_table_is_refused_with_its_cause(scene, tmp_path, row, column, cell, message):
    rows = table(scene.stamps[:5], scene.labels.joints[0, :5])
    rows[row][column] = cell
    with pytest.raises(RecordingError, match=message):
        read_skeletons(save(tmp_path / "joints.csv", rows))


def assert_limbs(skeletons, scene):
    np.testing.assert_allclose(skeletons.stamps - skeletons.stamps[0], scene.stamps[:5], atol=1e-3)
    np.testing.assert_allclose(
        skeletons.joints[:, LIMB_JOINTS], scene.labels.joints[0, :5][:, LIMB_JOINTS], atol=1e-5
    )


@pytest.mark.parametrize(
    ("name", "per_second", "start", "separator"),
    [
        ("Time (Seconds)", 1, 0, ","),
        ("timestamp_usec", 1e6, 5, ","),
        ("time", 1e3, 0, " "),
        ("timestamp", 1e9, EPOCH, "  "),
    ],
)
def test_times_in_any_unit_and_columns_between_spaces(scene, tmp_path, name, per_second, start, separator):
    rows = table((start + scene.stamps[:5]) * per_second, scene.labels.joints[0, :5])
    rows[0][0] = name
    skeletons = read_skeletons(save(tmp_path / "joints.csv", rows, separator))
    assert skeletons.stamps[0] == pytest.approx(start)
    assert_limbs(skeletons, scene)


MOTIVE_BONES = {"Hip": "pelvis"} | {
    side[0].upper() + bone: f"{side}_{joint}"
    for side in ("left", "right")
    for bone, joint in zip(
        ("Shoulder", "UArm", "FArm", "Hand", "Thigh", "Shin", "Foot", "Toe"),
        ("collar", "shoulder", "elbow", "wrist", "hip", "knee", "ankle", "foot"),
        strict=True,
    )
}


def test_motives_export_of_bones(scene, tmp_path):
    def heading(label, cells):
        return ["", label, *(cell for bone in MOTIVE_BONES for cell in cells(bone))]

    rows = [
        ["Format Version", "1.23", "Length Units", "Millimeters", "Coordinate Space", "Global"],
        [],
        heading("Type", lambda _: ["Bone"] * 7),
        heading("Name", lambda bone: [f"Ann:{bone}"] * 7),
        heading("ID", lambda _: ["1"] * 7),
        heading("", lambda _: ["Rotation"] * 4 + ["Position"] * 3),
        ["Frame", "Time (Seconds)", *"XYZWXYZ" * len(MOTIVE_BONES)],
    ]
    for index, joints in enumerate(1000 * scene.labels.joints[0, :5]):
        cells = [
            each for name in MOTIVE_BONES.values() for each in (0.1, 0.2, 0.3, 0.9, *joints[JOINT[name]])
        ]
        rows.append([str(each) for each in (index, scene.stamps[index], *cells)])
    assert_limbs(read_skeletons(save(tmp_path / "take.csv", rows)), scene)
    rows[0][-1] = "Local"
    with pytest.raises(RecordingError, match="Global"):
        read_skeletons(save(tmp_path / "take.csv", rows))


@pytest.mark.parametrize(
    "lost", [(9999, 9999, 9999), (9999, 0.2, 1), (-1, -1, -1), (0, 0, 0), (np.inf, 0, 1)]
)
def test_a_lost_joint_is_no_label(scene, tmp_path, lost):
    joints = scene.labels.joints[0, :6].copy()
    joints[5, JOINT["left_wrist"]] = lost
    assert_limbs(read_skeletons(save(tmp_path / "joints.csv", table(scene.stamps[:6], joints))), scene)


@pytest.mark.parametrize("suffix", ["csv", "npz"])
def test_joints_that_are_centred_on_the_hips_are_refused(scene, tmp_path, suffix):
    joints = scene.labels.joints[0]
    save(tmp_path / "joints.csv", table(scene.stamps, joints - joints[:, 1:3].mean(1, keepdims=True)))
    np.savez(tmp_path / "joints.npz", stamps=scene.stamps, joints=joints - joints[:, :1])
    with pytest.raises(RecordingError, match="centred on the hips"):
        read_skeletons(tmp_path / f"joints.{suffix}")


def test_each_further_row_of_joints_takes_little_more_memory_than_its_numbers(scene, tmp_path, monkeypatch):
    monkeypatch.setattr("radar_mesh_ros.io.recordings.tables._BLOCK_CELLS", 1000)
    monkeypatch.setattr("radar_mesh_ros.io.recordings.joint_files._ROWS_AT_ONCE", 100)
    header, row = table([0], scene.labels.joints[0, :1])
    peaks = []
    for count in (1000, 2000):
        path = save(tmp_path / "joints.csv", [header, *([str(at / 120), *row[1:]] for at in range(count))])
        tracemalloc.start()
        assert len(read_skeletons(path).stamps) == count
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert (peaks[1] - peaks[0]) / 1000 * 120 * 3600 < 300e6, "an hour at 120 Hz"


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


def test_the_clock_and_the_origin_are_found_and_the_axes_are_checked(prepare, scene, tmp_path, capsys):
    assert main(prepare) == 1
    assert "--joint-axes left,up,forward" in capsys.readouterr().err
    assert not (tmp_path / "set").exists()
    assert main([*prepare, "--joint-axes", "left,up,forward"]) == 0
    assert float(re.search(r"--time-offset ([\d.]+)", capsys.readouterr().out)[1]) == pytest.approx(
        200, abs=0.11
    )
    shutil.rmtree(tmp_path / "set")
    assert main([*prepare, "--time-offset", "200", "--joint-axes", "left,up,forward"]) == 0
    dataset = Dataset(tmp_path / "set", Selection())
    scenes = [entry.load() for split in ("train", "validate", "test") for entry in dataset.scenes(split)]
    np.testing.assert_allclose(np.concatenate([each.points for each in scenes]), scene.points, atol=1e-3)
    joints = np.concatenate([each.labels.joints[0] for each in scenes])
    np.testing.assert_allclose(joints[:, LIMB_JOINTS], scene.labels.joints[0][:, LIMB_JOINTS], atol=0.05)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--time-offset 201", r"--time-offset (199\.9|200\.[01])\d, not 201"),
        ("--time-offset 200 --offset 0.2 1.5 0.3", "do not follow the radar's points"),
        ("--time-offset 0 --offset 0.2 -0.5 0.3", "label 0 frames"),
    ],
)
def test_offsets_that_are_plainly_wrong_are_refused(prepare, tmp_path, capsys, options, message):
    assert main([*prepare, "--joint-axes", "left,up,forward", *options.split()]) == 1
    assert re.search(message, capsys.readouterr().err)
    assert not (tmp_path / "set").exists()


def test_the_joints_of_another_recording_are_refused(prepare, scene, tmp_path, capsys):
    swaying = scene.labels.joints[0, 60] + 0.2 * np.sin(5 * scene.stamps)[:, None, None] * (0, 1, 0)
    save(tmp_path / "joints.csv", table(EPOCH + scene.stamps, swaying))
    assert main(prepare) == 1
    assert "do not move as the person" in capsys.readouterr().err


def test_a_clock_is_not_guessed_from_movements_that_repeat(scene):
    stamps = np.arange(300) / 10
    joints = scene.labels.joints[0, 60] + 0.2 * np.sin(np.pi * stamps)[:, None, None] ** 2 * (0, 1, 0)
    agreement = Agreement.of(*(Skeletons(stamps - late, joints, np.ones(22)) for late in (0, 0.25)))
    with pytest.raises(RecordingError, match="repeat, so that --time-offset"):
        choose_time_offset(replace(agreement, offsets=agreement.offsets + 1000), None, "joints.csv")
    assert choose_time_offset(agreement, 0.25, "joints.csv") == 0.25


def test_the_clock_of_real_labels_is_found(mars):
    subject = next(mars.rglob("subject1"))
    scene = next(scene for part, scene in read_subject(subject) if part == "validate")
    seen = Recording.of(Source("MARS", scene.frames), scene.mount, False).watch("ti", "")
    labels = Skeletons(scene.stamps - 1, scene.labels.joints[0], scene.labels.joint_weights)
    agreement = Agreement.of(seen, labels)
    assert agreement.offsets[agreement.scores.argmax()] == pytest.approx(1, abs=0.2)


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
        *[("simulated tensor", True)] * len(Model("vayyar").manifest.training_data),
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
