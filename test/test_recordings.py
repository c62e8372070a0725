import shutil
import tracemalloc

import h5py
import numpy as np
import pytest
from clouds import columns_of, pack
from packets import ti_frame, vayyar_tensor
from PIL import Image
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore
from scipy.io import savemat

from radar_mesh_ros import Pipeline
from radar_mesh_ros.cli.main import main
from radar_mesh_ros.core.body.person import RECORD
from radar_mesh_ros.core.errors import RecordingError
from radar_mesh_ros.core.pose import Mount
from radar_mesh_ros.io.recordings.opening import BUILTIN_SCENE, open_recording, whole_frames

CLOUD = "sensor_msgs/msg/PointCloud2"
START = 1_800_000_000 * 10**9


@pytest.fixture(scope="module")
def clouds(frames):
    return [frame.points[:: 1 + index % 3] for index, frame in enumerate(frames[:12])] + [
        np.zeros((0, 4), np.float32)
    ]


def make_bag(path, clouds, kind="mcap", compression=None, topics=("/driver/points",), stamped=True, first=0):
    """A bag of 32-byte padded points, written by rosbags rather than by the package."""
    ros1 = kind == "ros1"
    store = get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.ROS2_HUMBLE)
    types = {
        name.rpartition("/")[2]: value for name, value in store.types.items() if name != "std_msgs/msg/Time"
    }
    if ros1:
        writer = rosbag1.Writer(path)
        writer.chunk_threshold = 100_000
        if compression:
            writer.set_compression(rosbag1.Writer.CompressionFormat[compression])
    else:
        writer = rosbag2.Writer(path, version=9, storage_plugin=rosbag2.StoragePlugin[kind.upper()])
        if compression:
            writer.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)
    with writer:
        connections = [writer.add_connection(topic, CLOUD, typestore=store) for topic in topics]
        for index, points in enumerate(clouds, first):
            cloud = vars(
                pack(columns_of(points), gaps={"intensity": 16}) if isinstance(points, np.ndarray) else points
            )
            time = START + index * 10**8
            header = types["Header"](*[0] * ros1, types["Time"](*divmod(time * stamped, 10**9)), "ti_mmwave")
            fields = [types["PointField"](**vars(field)) for field in cloud["fields"]]
            message = types["PointCloud2"](
                **cloud
                | {
                    "header": header,
                    "fields": fields,
                    "data": np.frombuffer(cloud["data"], np.uint8),
                    "is_dense": True,
                }
            )
            for connection in connections:
                writer.write(
                    connection,
                    time + 5,
                    (store.serialize_ros1 if ros1 else store.serialize_cdr)(message, CLOUD),
                )
    return path


def read(path, **options):
    return [frame for _, frame in whole_frames(open_recording(path, **options))]


def assert_same(frames, clouds):
    assert len(frames) == len(clouds)
    for frame, points in zip(frames, clouds, strict=True):
        ordered = (each[np.lexsort(each[:, :3].round(3).T)] for each in (frame.points, points))
        np.testing.assert_allclose(*ordered, atol=1e-5)


BAGS = [
    ("mcap", None),
    ("mcap", "STORAGE"),
    ("mcap", "FILE"),
    ("sqlite3", None),
    ("sqlite3", "MESSAGE"),
    ("ros1", None),
    ("ros1", "BZ2"),
    ("ros1", "LZ4"),
]


@pytest.mark.parametrize(("kind", "compression"), BAGS)
def test_every_kind_of_bag(tmp_path, clouds, kind, compression, caplog):
    frames = read(make_bag(tmp_path / ("a.bag" if kind == "ros1" else "a"), clouds, kind, compression))
    assert_same(frames, clouds)
    assert [(frame.stamp_ns, frame.frame_id) for frame in frames] == [
        (START + index * 10**8, "ti_mmwave") for index in range(len(clouds))
    ]
    assert not caplog.text


@pytest.mark.parametrize(
    ("kind", "name"), [("mcap", "*.mcap"), ("sqlite3", "*.db3"), ("mcap", "metadata.yaml")]
)
def test_one_file_of_a_bag(tmp_path, clouds, kind, name):
    assert_same(read(next(make_bag(tmp_path / "a", clouds, kind).glob(name))), clouds)


@pytest.mark.parametrize("metadata", [True, False])
def test_a_split_bag(tmp_path, clouds, metadata):
    whole = make_bag(tmp_path / "a", clouds)
    (whole / "a.mcap").unlink()
    for index, points in enumerate(clouds):
        shutil.move(make_bag(tmp_path / f"a_{index}", [points], first=index) / f"a_{index}.mcap", whole)
    if metadata:
        yaml = pytest.importorskip("yaml")
        about = yaml.safe_load((whole / "metadata.yaml").read_text())
        about["rosbag2_bagfile_information"] |= {
            "relative_file_paths": [f"a_{index}.mcap" for index in range(len(clouds))],
            "files": [],
        }
        (whole / "metadata.yaml").write_text(yaml.safe_dump(about))
    else:
        (whole / "metadata.yaml").unlink()
    assert_same(read(whole), clouds)


@pytest.mark.parametrize(("kind", "compression"), [each for each in BAGS if each[1] != "FILE"])
def test_a_bag_cut_off_mid_write_gives_its_whole_frames_and_says_so(
    tmp_path, clouds, kind, compression, caplog
):
    path = make_bag(tmp_path / ("a.bag" if kind == "ros1" else "a"), clouds[:12] * 6, kind, compression)
    file = path if kind == "ros1" else next(path.glob("a.*"))
    file.write_bytes(file.read_bytes()[: int(0.8 * file.stat().st_size)])
    if kind != "ros1":
        (path / "metadata.yaml").unlink()
    frames = read(path)
    assert (50 if compression is None else 25) <= len(frames) < 72
    assert_same(frames, (clouds[:12] * 6)[: len(frames)])
    assert "cut off" in caplog.text


def test_run_says_once_that_a_bag_was_cut_off(rig, tmp_path, clouds):
    path = make_bag(tmp_path / "a.bag", clouds[:12], "ros1")
    path.write_bytes(path.read_bytes()[: int(0.8 * path.stat().st_size)])
    child = rig.run("--bag", path, "--mount-height", 1.5, "--loop")
    rig.wait(lambda: rig.meshes)
    assert child.log.read_text().count("cut off") == 1


def test_zero_stamps_take_the_bags_time(tmp_path, clouds):
    assert read(make_bag(tmp_path / "a", clouds[:2], stamped=False))[1].stamp_ns == START + 10**8 + 5


def test_topics_are_chosen_or_listed(tmp_path, clouds):
    bag = make_bag(tmp_path / "two", clouds[:1], topics=("/lidar", "/radar"))
    with pytest.raises(RecordingError, match="/lidar, /radar"):
        read(bag)
    with pytest.raises(RecordingError, match="no PointCloud2 topic /sonar"):
        read(bag, topic="/sonar")
    assert len(read(bag, topic="radar")) == 1
    assert open_recording(
        make_bag(tmp_path / "ours", clouds[:1], topics=("/human_mesh", "/a/radar/tensor", "/lidar"))
    ).name.endswith("/a/radar/tensor")
    with pytest.raises(RecordingError, match="no PointCloud2 topic"):
        read(make_bag(tmp_path / "none", [], topics=()))


def save_tensors(folder, kind, tensors):
    if kind.startswith("mat"):
        for index, tensor in enumerate(tensors):
            if kind == "mat5":
                savemat(
                    folder / f"{index}.mat",
                    {"rawImage_XYZ": np.where(tensor, tensor, np.nan)},
                    do_compression=True,
                )
            else:
                with h5py.File(folder / f"{index}.mat", "w", userblock_size=512) as file:
                    file["rawImage_XYZ"] = tensor.T
        (folder / "._0.mat").write_bytes(b"resource fork")
        return folder
    if kind == "npz":
        np.savez_compressed(folder / "a.npz", notes=np.arange(3), radar=tensors.astype(">f8"))
        return folder / "a.npz"
    np.save(folder / "a.npy", np.asfortranarray(tensors) if kind == "fortran" else tensors)
    return folder / "a.npy"


@pytest.mark.parametrize("kind", ["mat5", "mat73", "npy", "fortran", "npz"])
def test_dense_tensors(tmp_path, clouds, kind):
    frames = read(
        save_tensors(tmp_path, kind, np.stack([vayyar_tensor(points, 1.5) for points in clouds])),
        mount_height=1.5,
    )
    assert_same(frames, clouds)
    assert frames[12].stamp == 1


@pytest.mark.parametrize("kind", ["mat5", "npy", "dat"])
def test_other_recordings_cut_off_mid_write(tmp_path, clouds, kind, caplog):
    if kind == "dat":
        (path := tmp_path / "a.dat").write_bytes(ti_frame(np.ones((9, 5))) * 4)
    else:
        path = save_tensors(tmp_path, kind, np.stack([vayyar_tensor(points) for points in clouds[:4]]))
    last = path / "3.mat" if kind == "mat5" else path
    last.write_bytes(last.read_bytes()[:-100])
    assert len(read(path)) == 3
    assert "cut off" in caplog.text


@pytest.mark.parametrize("kind", ["npy", "npz", "dat", "mcap", "sqlite3"])
def test_a_longer_recording_takes_no_more_memory(tmp_path, clouds, kind):
    peaks = []
    for times in (1, 5):
        (folder := tmp_path / str(times)).mkdir()
        if kind == "dat":
            (path := folder / "a.dat").write_bytes(ti_frame(np.ones((60, 5))) * 500 * times)
        elif kind in ("npy", "npz"):
            path = save_tensors(folder, kind, np.stack([vayyar_tensor(clouds[0])] * 4 * times))
        else:
            path = make_bag(folder / "a", [pack(columns_of(clouds[0]))] * 100 * times, kind)
        source = open_recording(path)
        tracemalloc.start()
        assert sum(1 for _ in source.frames()) >= 4 * times
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.5 * peaks[0] + 50_000


def test_convert_keeps_every_frame_and_point_and_the_mounting(tmp_path, clouds):
    kept = [*clouds, np.array([[np.nan, 0, 0, 1], [0, 0, 0, -5]], np.float32)]
    assert (
        main(
            [
                "convert",
                str(make_bag(tmp_path / "a", kept)),
                "-o",
                str(tmp_path / "b"),
                "--mount-height",
                "1.2",
                "--mount-pitch",
                "0.25",
            ]
        )
        == 0
    )
    source = open_recording(tmp_path / "b")
    assert source.name.endswith("/radar/tensor")
    assert (source.mount.height, source.mount.pitch) == pytest.approx((1.2, 0.25))
    for ours, theirs in zip(read(tmp_path / "b"), read(tmp_path / "a"), strict=True):
        np.testing.assert_array_equal(ours.points, theirs.points)
        assert ours.stamp_ns == theirs.stamp_ns


def test_convert_a_mars_clip(tmp_path, mars_clip):
    assert main(["convert", str(mars_clip), "-o", str(tmp_path / "bag")]) == 0
    with h5py.File(mars_clip) as file:
        number, _, x, y, z, doppler, intensity, _ = next(iter(file.values()))[()]
    frames = read(tmp_path / "bag")
    np.testing.assert_allclose(
        np.concatenate([frame.points for frame in frames]),
        np.stack([y, -x, z, intensity, doppler], 1),
        atol=1e-6,
    )
    assert len(frames) == 1 + np.count_nonzero(np.diff(number))
    assert (frames[10].stamp, open_recording(tmp_path / "bag").mount) == (1, Mount(1.0))


def test_a_radar_without_elevation_converts_but_is_refused_by_the_pipeline(tmp_path, data, capsys):
    assert (
        main(
            [
                "convert",
                str(data / "ti_uart" / "awr1843.dat"),
                "-o",
                str(tmp_path / "bag"),
                "--frame-rate",
                "20",
            ]
        )
        == 0
    )
    frames = read(tmp_path / "bag")
    assert (len(frames), sum(len(frame.points) for frame in frames), frames[20].stamp) == (199, 27981, 1)
    assert (
        main(
            [
                "infer",
                str(tmp_path / "bag"),
                "--model",
                "ti",
                "--mount-height",
                "1",
                "-o",
                str(tmp_path / "out.npz"),
            ]
        )
        == 1
    )
    assert "no elevation" in capsys.readouterr().err


def test_infer_gives_what_pipeline_gives(tmp_path, clouds):
    bag, out = make_bag(tmp_path / "a", [clouds[-1], *clouds]), tmp_path / "out.npz"
    assert (
        main(
            [
                "infer",
                str(bag),
                "--model",
                "vayyar",
                "--mount-height",
                "1.5",
                "-o",
                str(out),
                "--gif",
                str(tmp_path / "a.gif"),
            ]
        )
        == 0
    )
    pipeline = Pipeline("vayyar", 1.5)
    rows = [
        (index, frame.stamp, person)
        for index, frame in enumerate(read(bag))
        for person in pipeline.step(frame.points, frame.stamp)
    ]
    with np.load(out) as result:
        assert len(rows) > 8
        assert list(zip(result["frame"], result["stamp"], strict=True)) == [row[:2] for row in rows]
        assert result["joints"].shape == (len(rows), 22, 3)
        for name in RECORD.names:
            np.testing.assert_allclose(result[name], [getattr(row[2], name) for row in rows], rtol=1e-6)
    assert Image.open(tmp_path / "a.gif").n_frames > 10


def test_a_bad_frame_stops_offline_work_unless_it_may_be_skipped(tmp_path, clouds, capsys):
    bag = make_bag(tmp_path / "a", [*clouds[:6], pack({"x": [1.0]}), *clouds[6:]])
    infer = ["infer", str(bag), "--mount-height", "1.5", "-o", str(tmp_path / "out.npz")]
    assert main(infer) == main(["convert", str(bag), "-o", str(tmp_path / "b")]) == 1
    assert "Frame 6" in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["a"]
    assert main([*infer, "--skip-bad-frames"]) == 0
    assert {5, 6, 7} & set(np.load(tmp_path / "out.npz")["frame"]) == {5, 7}


def test_no_output_overwrites_anything_unasked(tmp_path):
    recording, out = shutil.copy(BUILTIN_SCENE, tmp_path / "scene.npz"), tmp_path / "out.npz"
    out.write_bytes(b"precious")
    for command in (
        ["infer", "-o", out],
        ["convert", "-o", out],
        ["convert", "-o", tmp_path],
        ["infer", "-o", recording, "--force"],
    ):
        assert main([*map(str, command), str(recording)]) == 1
    assert (out.read_bytes(), recording.read_bytes()) == (b"precious", BUILTIN_SCENE.read_bytes())
    assert main(["infer", str(recording), "-o", str(out), "--force"]) == 0
    assert len(np.load(out)["id"]) > 100


@pytest.mark.parametrize(
    "name", ["a.mcap", "a.db3", "a.bag", "a.mat", "a.npy", "a.npz", "a.dat", "a.csv", "missing"]
)
@pytest.mark.parametrize("content", [b"", b"not a recording" * 50])
def test_a_wrong_file_gets_one_line(tmp_path, capsys, name, content):
    if name != "missing":
        (tmp_path / name).write_bytes(content)
    assert main(["infer", str(tmp_path / name), "--mount-height", "1", "-o", str(tmp_path / "out.npz")]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert name in line


def test_a_recording_without_a_mounting_needs_one(tmp_path, clouds, capsys):
    for path in (make_bag(tmp_path / "a", clouds), save_tensors(tmp_path, "npy", vayyar_tensor(clouds[0]))):
        assert main(["infer", str(path), "-o", str(tmp_path / "out.npz")]) == 1
        assert "--mount-height" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("kind", "compression"),
    [("mcap", None), ("mcap", "STORAGE"), ("sqlite3", None), ("ros1", None), ("ros1", "LZ4")],
)
def test_a_damaged_bag_gives_frames_or_a_clear_error(tmp_path, clouds, kind, compression):
    path = make_bag(
        tmp_path / ("a.bag" if kind == "ros1" else "a"), [points[:9] for points in clouds], kind, compression
    )
    file = path if kind == "ros1" else next(path.glob("a.*"))
    original, rng, outcomes = np.frombuffer(file.read_bytes(), np.uint8), np.random.default_rng(0), set()
    for _ in range(120):
        damaged = original.copy()
        damaged[rng.integers(len(damaged), size=4)] = rng.integers(256, size=4)
        file.write_bytes(damaged[: rng.integers(2 * len(damaged))].tobytes())
        try:
            outcomes.add(all(frame.points.shape[1] == 4 for frame in read(file)))
        except RecordingError:
            outcomes.add("refused")
    assert outcomes == {True, "refused"}


AWKWARD_NAMES = ["take#1", "what?", "100%41", "two words", "雷达 данные"]


@pytest.mark.parametrize("name", AWKWARD_NAMES)
def test_convert_and_infer_under_any_name(tmp_path, clouds, name, caplog):
    plain, bag = make_bag(tmp_path / "a", clouds, "sqlite3"), tmp_path / name / name
    assert main(["convert", str(plain), "-o", str(bag), "--mount-height", "1.5"]) == 0
    assert {path.name for path in tmp_path.iterdir()} == {"a", name}
    assert [path.name for path in bag.parent.iterdir()] == [name]
    assert_same(read(bag), clouds)
    for recording, result in ((plain, tmp_path / "plain.npz"), (bag, bag.parent / f"{name}.npz")):
        assert main(["infer", str(recording), "--mount-height", "1.5", "-o", str(result)]) == 0
    assert len(np.load(result)["joints"]) > 8
    np.testing.assert_array_equal(np.load(result)["joints"], np.load(tmp_path / "plain.npz")["joints"])
    assert "cut off" not in caplog.text


@pytest.mark.parametrize("name", AWKWARD_NAMES)
@pytest.mark.parametrize("compression", [None, "FILE"])
def test_a_bag_whose_files_were_named_after_an_awkward_folder(tmp_path, clouds, name, compression, caplog):
    bag = make_bag(tmp_path / "a", clouds, "sqlite3", compression).rename(tmp_path / name)
    file = next(bag.glob("a.*"))
    file = file.rename(bag / file.name.replace("a.db3", f"{name}_0.db3"))
    metadata = bag / "metadata.yaml"
    metadata.write_text(metadata.read_text().replace("a.db3", f"{name}_0.db3"), "utf-8")
    assert_same(read(bag), clouds)
    assert_same(read(file), clouds)
    assert not caplog.text
