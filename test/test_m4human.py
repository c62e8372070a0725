import gzip
import json
import os
import pickle
import shutil
import socket
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest

torch = pytest.importorskip("torch")

from bodies import reference
from m4human_release import CLIPS, TO_RADAR, packed_dict, put, write_release
from PIL import Image
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from radar_mesh_ros import Pipeline
from radar_mesh_ros.cli.main import main
from radar_mesh_ros.core.body.model import load_body
from radar_mesh_ros.core.errors import RecordingError
from radar_mesh_ros.io.recordings.m4human_files import read_fields
from radar_mesh_ros.io.recordings.opening import open_recording
from radar_mesh_ros.lab.datasets.dataset import Dataset, Selection
from radar_mesh_ros.lab.training.trainer import load_checkpoint
from radar_mesh_ros.perception.model import Model
from radar_mesh_ros.ros.launching import node_parameters


@pytest.fixture(scope="module")
def release(tmp_path_factory, other_body):
    folder = tmp_path_factory.mktemp("m4human") / "rf3dpose_all"
    scenes = write_release(folder, load_body(str(other_body)))
    return SimpleNamespace(folder=folder, scenes=scenes, data=[str(folder), "--body-model", str(other_body)])


@pytest.fixture
def copy(release, tmp_path):
    return shutil.copytree(release.folder, tmp_path / "copy")


def opened(folder, body, **selection):
    return Dataset(folder, Selection(**selection), str(body))


def test_points_and_labels_come_back_in_the_sensor_frame(release, other_body):
    (entry,) = opened(release.folder.parent, other_body).scenes("validate")
    scene, written = entry.load(), release.scenes[17, 1]
    assert (scene.mount.height, scene.tags["subject"], scene.labels.gender[0]) == (1.5, "17", 1)
    np.testing.assert_allclose(scene.points, written.points, atol=1e-5)
    np.testing.assert_allclose(scene.labels.joints, written.labels.joints, atol=1e-4)
    np.testing.assert_allclose(scene.labels.rotvecs, written.labels.rotvecs, atol=1e-4)


def test_the_labelled_mesh_is_the_vicon_mesh_seen_from_the_radar(release, other_body):
    scene = opened(release.folder, other_body).scenes("train")[0].load()
    where, template = (release.folder, (1, 12), np.array([45])), load_body(str(other_body)).female
    names = {"betas": "betas", "root_orient": "global_orient", "pose_body": "body_pose", "trans": "transl"}
    values = read_fields(where[0], "params", *where[1:], dict.fromkeys(names, (-1,)))
    _, joints = reference(
        template.path, **{name: each[0] for name, each in zip(names.values(), values, strict=True)}
    )
    shapes = {
        f"{a}_to_cam_{b}": shape
        for a in ("vicon", "radar")
        for b, shape in (("rotmatrix", (3, 3)), ("tvec", (3,)))
    }
    vicon, vicon_mm, radar, radar_m = (each[0] for each in read_fields(where[0], "calib", *where[1:], shapes))
    seen = (joints @ vicon.T + vicon_mm / 1000 - radar_m) @ radar - (0, 0, 1.5)
    np.testing.assert_allclose(scene.labels.joints[0, 0], seen @ TO_RADAR, atol=1e-4)


def test_official_splits_scales_gaps_and_invalid_frames(release, other_body):
    def counts(**selection):
        dataset = opened(release.folder, other_body, **selection)
        return {split: [entry.count() for entry in entries] for split, entries in dataset.splits.items()}

    assert counts() == {"train": [23, 24, 24], "validate": [24], "test": [12, 12]}
    assert counts(protocol="cross-action") == {"train": [23, 12, 12, 24], "validate": [24], "test": [24]}
    assert counts(scale=25) == {"train": [6, 6, 6], "validate": [6], "test": [6]}
    assert counts(protocol="random")["validate"] == [2] * 5
    invalid, gap, _ = (entry.load() for entry in opened(release.folder, other_body).scenes("train"))
    assert np.rint(invalid.stamps * 12).tolist() == [frame - 45 for frame in CLIPS[1, 12] if frame != 58]
    assert np.rint(gap.stamps * 12).tolist() == CLIPS[2, 2]


def test_infer_and_convert_need_only_the_tensors(release, tmp_path):
    (folder := tmp_path / "bare").mkdir()
    for name in ("radar_comp.lmdb", "indicator.lmdb"):
        shutil.copy(release.folder / name, folder)
    assert main(["convert", str(folder), "-o", str(tmp_path / "bag")]) == 0
    bag = open_recording(tmp_path / "bag")
    assert bag.mount.height == 1.5
    written = [frame.points for clip in sorted(CLIPS) for frame in release.scenes[clip].frames()]
    for frame, points in zip(bag.frames(), written, strict=True):
        np.testing.assert_allclose(frame.points, points, atol=1e-5)

    assert main(["infer", str(folder), "-o", str(tmp_path / "all.npz")]) == 0
    assert main(["infer", str(folder), "--clip", "2/10", "-o", str(tmp_path / "one.npz")]) == 0
    every, one = np.load(tmp_path / "all.npz"), np.load(tmp_path / "one.npz")
    assert len(one["key"]) > 20
    same = (every["key"][:, :2] == (2, 10)).all(1)
    np.testing.assert_allclose(every["joints"][same], one["joints"], atol=1e-4)
    truth = release.scenes[2, 10].labels.joints[0, one["key"][:, 2] - 95]
    assert np.linalg.norm(one["joints"] - truth, axis=2).mean() < 0.2


def test_a_pickle_that_would_run_code_is_refused(copy, other_body, tmp_path):
    class Payload:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    (copy / "indeces.pkl.gz").write_bytes(gzip.compress(pickle.dumps(Payload())))
    with pytest.raises(RecordingError, match="mkdir, which was not run"):
        opened(copy, other_body)
    assert not (tmp_path / "ran").exists()


def test_damage_and_missing_files_are_named(copy, release, other_body, tmp_path, capsys, caplog):
    def error(*words):
        assert main([*words]) == 1
        return capsys.readouterr().err

    evaluate = ["evaluate", str(copy), "--model", "vayyar"]
    assert "--body-model" in error(*evaluate)
    assert "no clip 9" in error("infer", str(copy), "--clip", "9", "-o", str(tmp_path / "out.npz"))
    fields = {"joints": np.zeros((55, 3)), "betas": np.zeros(10), "pose_body": np.full(63, np.nan)}
    put(
        copy,
        "params",
        {(17, 1, 3): packed_dict(fields | dict.fromkeys(("root_orient", "trans"), np.zeros(3)))},
    )
    assert len(opened(copy, other_body).scenes("validate")[0].load()) == 23
    assert "NaN in the labels of 1 frames" in caplog.text
    os.truncate(copy / "radar_comp.lmdb", 100_000)
    assert "radar_comp.lmdb is not as M4Human publishes it (it is cut off)" in error(
        *evaluate, *release.data[1:]
    )
    (copy / "calib.lmdb").unlink()
    assert "calib.lmdb is missing" in error(*evaluate, *release.data[1:])


def test_one_command_makes_a_model_that_the_launch_file_accepts(release, other_body, tmp_path, capsys):
    model, steps = tmp_path / "model", ["--steps", "localiser=150", "segmenter=20", "recovery=120"]
    train = ["train", *release.data, "-o", str(tmp_path / "run"), "--export", str(model)]
    assert main([*train, "--batch", "32", "--device", "cpu", *steps]) == 0
    assert f"model:={model} body_model:={other_body}" in capsys.readouterr().out
    nodes = node_parameters({"model": str(model), "body_model": str(other_body), "bag": str(release.folder)})
    pipeline = Pipeline(nodes["mesh_recovery"]["model"], 1.5, body_model=nodes["mesh_recovery"]["body_model"])
    (person,) = [pipeline.step(frame.points, frame.stamp) for frame in release.scenes[2, 10].frames()][-1]
    assert person.body_model == 1
    (survey,) = pipeline.model.manifest.training_data
    assert (survey["dataset"], survey["protocol"], survey["frames"]) == ("M4Human", "cross-subject", 71)
    assert pipeline.model.manifest.accuracy[0]["radius_coverage"] == pytest.approx(0.9, abs=0.01)

    assert pipeline.model.manifest.retrain == [
        f"radar-mesh train rf3dpose_all -o RUN --export MODEL --preset default "
        f"--body-model {other_body.name} {' '.join(steps)} --batch 32"
    ]
    assert "only M4Human" in pipeline.model.manifest.limits[1]

    evaluate = ["evaluate", *release.data, "--model", str(model)]
    assert main([*evaluate, "--split", "train", "--json", "--pictures", str(tmp_path / "pictures")]) == 0
    (figures,) = json.loads(capsys.readouterr().out)
    assert figures["detected"] > 0.8
    assert figures["mje_mm"] < 150
    assert {name: list(groups) for name, groups in figures["by"].items()} == {
        "action": ["2", "10", "12"],
        "subject": ["1", "2"],
    }
    assert [Image.open(path).size for path in (tmp_path / "pictures").iterdir()] == [(1080, 360)] * 3
    assert main([*evaluate, "--protocol", "cross-action"]) == 1
    assert "holds frames that this one tests on" in capsys.readouterr().err
    assert main([*train, "--seed", "1"]) == main([*train[:-2], "--seed", "1"]) == 1
    assert "other settings" in capsys.readouterr().err


def test_a_prepared_copy_scores_as_the_release_does(release, tmp_path, capsys):
    assert main(["prepare", *release.data, "--protocol", "cross-action", "-o", str(tmp_path / "set")]) == 0
    scores = []
    for data in ([*release.data, "--protocol", "cross-action"], [str(tmp_path / "set"), *release.data[1:]]):
        capsys.readouterr()
        assert main(["evaluate", *data, "--model", "vayyar", "--json"]) == 0
        scores += json.loads(capsys.readouterr().out)
    assert scores[0]["people_frames"] == scores[1]["people_frames"] == 24
    assert scores[0]["mve_mm"] == pytest.approx(scores[1]["mve_mm"], abs=0.2)
    assert main(["evaluate", *data, "--model", "vayyar", "--protocol", "random"]) == 1


def test_a_model_of_cfar_pseudo_tensors_reads_any_radars_points(release, other_body, tmp_path, capsys):
    model, steps = tmp_path / "model", ["--steps", "localiser=150", "segmenter=10", "recovery=16"]
    train = ["train", *release.data, "--cfar", "-o", str(tmp_path / "run"), "--export", str(model)]
    assert main([*train, "--batch", "32", "--device", "cpu", *steps]) == 0
    assert Model(model).manifest.design.radar == "pseudo"
    frames, rng = (
        list(open_recording(release.folder, clip="2/10", cfar=True).frames()),
        np.random.default_rng(0),
    )
    assert max(len(frame.points) for frame in frames) == 488
    (clip := tmp_path / "milliflow").mkdir()
    for number, frame in enumerate(frames * 2):
        points = rng.permutation(frame.points)[:150] + rng.normal(0, 0.01, (150, 4))
        rows = np.column_stack([points[:, :3] @ TO_RADAR.T, points[:, 3], np.zeros(150)]).tolist()
        (clip / f"clip7_{number}.json").write_text(json.dumps({"pc1": rows, "pc2": [], "gt": []}))
    infer = ["infer", str(clip), "--model", str(model), *release.data[1:], "--mount-height", "1.5"]
    assert main([*infer, "-o", str(tmp_path / "out.npz")]) == 1
    assert "--axes" in capsys.readouterr().err
    assert main([*infer, "--axes", "right,forward,up", "-o", str(tmp_path / "out.npz")]) == 0
    rows = np.load(tmp_path / "out.npz")
    pelvises = release.scenes[2, 10].labels.joints[0, rows["frame"] % 24, 0]
    assert len(pelvises) > 24
    assert np.median(np.linalg.norm((rows["joints"][:, 0] - pelvises)[:, :2], axis=1)) < 0.3


def test_two_processes_train_under_torchrun(release, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2"]
    torchrun += ["--master-addr", "127.0.0.1", "--master-port", port, "-m", "radar_mesh_ros"]
    train = [
        "train",
        *release.data,
        "-o",
        str(tmp_path),
        "--init",
        "vayyar",
        "--batch",
        "64",
        "--device",
        "cpu",
    ]
    done = subprocess.run(
        [*torchrun, *train, "--steps", "localiser=4", "segmenter=0", "recovery=48"],
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("Trained.") == 1
    assert load_checkpoint(tmp_path / "recovery.pt")["progress"]["step"] == 48
    curve = EventAccumulator(str(tmp_path / "tensorboard" / "recovery")).Reload().Scalars("train/total")
    assert [point.step for point in curve] == [8, 16, 24, 32, 40, 48]
    assert curve[-1].value < 0.9 * curve[0].value
