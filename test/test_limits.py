"""Files that declare too much or are damaged, a full disk, and signals."""

import gzip
import json
import resource
import signal
import struct
import subprocess
import sys
import tracemalloc

import h5py
import numpy as np
import pytest
from scipy.io import savemat

from radar_mesh_ros.cli.main import main
from radar_mesh_ros.core.errors import RecordingError
from radar_mesh_ros.io.recordings import m4human_files
from radar_mesh_ros.io.recordings.opening import BUILTIN_SCENE, open_recording, whole_frames
from radar_mesh_ros.io.recordings.scenes import load_scene, save_scene


def assert_refused_cheaply(path, message):
    tracemalloc.start()
    try:
        with pytest.raises(RecordingError, match=message):
            list(whole_frames(open_recording(path)))
        assert tracemalloc.get_traced_memory()[1] < 20e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("name", "shape", "message"),
    [("rawImage_XYZ", (1000, 1000, 3000), "limit is 1,000,000"), ("table", (8, 375 * 10**6), "12,000 MB")],
)
def test_a_small_mat_file_that_declares_gigabytes(tmp_path, name, shape, message):
    with h5py.File(tmp_path / "a.mat", "w", userblock_size=512) as file:
        file.create_dataset(name, shape, "f4", chunks=True)
    assert_refused_cheaply(tmp_path / "a.mat", message)


def test_an_older_mat_file_that_does(tmp_path):
    savemat(path := tmp_path / "a.mat", {"rawImage_XYZ": np.ones((2, 3, 4))})
    path.write_bytes(path.read_bytes().replace(struct.pack("<3i", 2, 3, 4), struct.pack("<3i", *[1500] * 3)))
    assert_refused_cheaply(path, "limit is 1,000,000")


@pytest.mark.parametrize(
    ("content", "message"), [(bytes(2000), "unpacks to over"), (b"K\x01K\x01a.", "not as M4Human publishes")]
)
def test_m4humans_splits_if_they_expand_or_are_damaged(tmp_path, monkeypatch, content, message):
    monkeypatch.setattr(m4human_files, "_MAX_SPLITS_BYTES", 1000)
    (tmp_path / "indeces.pkl.gz").write_bytes(gzip.compress(content))
    with pytest.raises(RecordingError, match=message):
        m4human_files.read_splits(tmp_path, "p1", "s1")


def changed_scene(path, **changes):
    arrays = dict(np.load(BUILTIN_SCENE))
    np.savez(path, **arrays | {name: change(arrays.get(name)) for name, change in changes.items()})
    return path


def test_a_small_scene_that_expands(tmp_path):
    np.savez_compressed(tmp_path / "a.npz", xyz_mm=np.zeros((3, 12 * 10**6), "i2"))
    assert_refused_cheaply(tmp_path / "a.npz", "declares 72 MB")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"offsets": lambda offsets: offsets[:-3]}, "offsets is"),
        ({"offsets": lambda offsets: offsets[::-1]}, "offsets do not rise"),
        ({"stamps": lambda stamps: 0 * stamps}, "stamps do not advance"),
        ({"stamps": lambda stamps: np.nan * stamps}, "stamps must be finite"),
        ({"values": lambda values: values[:, 1:]}, "values is"),
        ({"joints": lambda joints: joints[:, 1:]}, "joints is"),
        ({"placements": lambda _: np.zeros((2, 3))}, "placements is"),
        ({"about": lambda _: "[]"}, "not a readable scene"),
        ({"about": lambda about: json.dumps(json.loads(about.item()) | {"tags": {}})}, "tags lack"),
    ],
)
def test_a_damaged_scene_is_refused_with_its_cause(tmp_path, changes, message):
    with pytest.raises(RecordingError, match=message):
        load_scene(changed_scene(tmp_path / "a.npz", **changes))


def test_a_changed_byte_in_compressed_tensors_is_noticed(tmp_path):
    tensors = np.zeros((2, 121, 111, 31), np.uint8)
    tensors[1, 100:] = np.random.default_rng(0).integers(256, size=(21, 111, 31))
    np.savez_compressed(path := tmp_path / "a.npz", tensors)
    assert len(list(open_recording(path).frames())) == 2
    data = bytearray(path.read_bytes())
    data[-20_000] ^= 1
    path.write_bytes(data)
    with pytest.raises(RecordingError, match="not a readable NumPy file"):
        list(open_recording(path).frames())


def test_a_full_disk_gives_one_line_and_leaves_nothing(tmp_path, scene, capsys):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    # Python ignores SIGXFSZ, so a write past this limit fails as one to a full disk does.
    resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, limits[1]))
    try:
        status = main(["convert", str(BUILTIN_SCENE), "-o", str(tmp_path / "bag")])
        with pytest.raises(RecordingError, match="Make room"):
            save_scene(scene, tmp_path / "scene.npz")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    (line,) = capsys.readouterr().err.splitlines()
    assert (status, list(tmp_path.iterdir())) == (1, [])
    assert "Check that the disk has room" in line


_SIGNALLED_PART_WAY = """
import os, sys
from radar_mesh_ros.cli.main import main
from radar_mesh_ros.io.recordings import bag_writer

number, recording, bag = sys.argv[1:]
records = bag_writer.point_records
bag_writer.point_records = lambda points: os.kill(os.getpid(), int(number)) or records(points)
sys.exit(main(["convert", recording, "-o", bag]))
"""


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_while_writing_gives_one_line_and_leaves_nothing(tmp_path, number):
    done = subprocess.run(
        [sys.executable, "-c", _SIGNALLED_PART_WAY, str(int(number)), BUILTIN_SCENE, tmp_path / "bag"],
        capture_output=True,
        text=True,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    )
    (line,) = done.stderr.splitlines()
    assert (done.returncode, list(tmp_path.iterdir())) == (128 + number, [])
    assert f"stopped by {number.name}" in line
