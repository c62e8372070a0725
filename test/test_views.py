"""What the views say and draw, without a browser or ROS."""

import json
import re
import socket
import urllib.request
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageSequence

from radar_mesh_ros import Pipeline, Posture, State
from radar_mesh_ros.cli.main import main
from radar_mesh_ros.core.errors import SettingError
from radar_mesh_ros.core.frames import Frame
from radar_mesh_ros.core.pose import Mount, Pose
from radar_mesh_ros.io.exports.results import Result
from radar_mesh_ros.io.recordings.opening import BUILTIN_SCENE
from radar_mesh_ros.views.animation import Film
from radar_mesh_ros.views.browser.server import BrowserView
from radar_mesh_ros.views.station import Level, Report, Station
from radar_mesh_ros.views.table import table
from radar_mesh_ros.views.terminal import TerminalView

LEVEL = Pose(Mount(1.5))
NO_POINTS = np.zeros((0, 4), np.float32)
MOUNTINGS = [
    LEVEL,
    Pose(Mount(3.2, np.pi / 2)),
    Pose(Mount(0.3, -0.2, np.pi / 2)),
    Pose(Mount(2, 0.5, np.pi)),
]


@pytest.fixture(scope="module")
def standing(frames):
    """Makes the same upright person at any place on the floor, as a radar with any pose reports them."""
    pipeline = Pipeline("vayyar", 1.5)
    (person,) = [pipeline.step(frame.points, frame.stamp) for frame in frames[:30]][-1]
    upright = person.transformed(LEVEL)

    def at(x, y, pose=LEVEL, **fields):
        shift = np.eye(4)
        shift[:2, 3] = x - upright.x, y - upright.y
        return replace(upright.transformed(np.linalg.inv(pose.matrix) @ shift), **fields)

    return at


def reporting(station, now, **messages):
    for node, (level, message) in messages.items():
        station.note_report(node, Report(level, message, {}, now))
    return station.glance(now)


@given(period=st.floats(0.01, 2), count=st.integers(2, 40))
def test_a_result_lasts_until_the_next_is_overdue_and_no_longer(period, count):
    station = Station("/", LEVEL)
    for index in range(count):
        station.note_points(NO_POINTS, now := index * period)
        station.note_people([], "radar", now)
    assert station.glance(now + 1.5 * period).people == []
    assert station.glance(now).rate == pytest.approx(1 / period)
    late = station.glance(now + max(1.01, 3 * period))
    assert (late.people, late.points, late.rate, late.level) == (None, None, 0, Level.ERROR)


def test_start_up_and_a_long_timeout_are_no_errors():
    station = Station("/", LEVEL)
    assert (station.glance(0).level, station.glance(0).people) == (Level.WARN, None)
    station.note_people([], "radar", 0)
    patient = reporting(station, 8, mesh_recovery=(Level.OK, "Running"))
    assert (patient.level, patient.message, patient.people) == (Level.WARN, "No result for 8 s.", None)


def test_the_cause_is_shown_rather_than_what_follows_from_it():
    station = Station("/", LEVEL)
    station.note_points(np.ones((9, 4), np.float32), 0)
    follows = {"mesh_recovery": (Level.ERROR, "No frames"), "tensor_publisher": (Level.WARN, "Dropped one")}
    blind = reporting(station, 0, **follows, reflection_extractor=(Level.ERROR, "Use the other model"))
    assert (blind.message, blind.points) == ("Use the other model", None)
    assert reporting(station, 5, **follows).message == "reflection_extractor has stopped, or hangs."


@pytest.mark.parametrize("pose", [*MOUNTINGS, Pose(Mount(1, 0.1), 40, -7, 2.0)])
def test_the_table_gives_distance_and_height_over_the_floor(standing, pose):
    station = Station("/a\x1b[2J", pose)
    person = standing(pose.x + 3, pose.y - 4, pose, posture=Posture.LYING, fallen=1, state=State.HELD)
    station.note_people([person], "radar", 0)
    heading, *_, row = table([station.glance(0)])
    assert "\x1b" not in heading
    identity, distance, height, x, y = map(float, row.split()[:5])
    assert (identity, distance, x, y) == (1, 5, pose.x + 3, pose.y - 4)
    assert height == pytest.approx(pose.to_world(person.vertices)[:, 2].max(), abs=0.03)
    assert row.endswith("lying, FALLEN, held")


def test_a_fused_list_is_in_the_world_and_measured_from_the_nearest_radar(standing):
    radars = [Station("/near"), Station("/far")]
    for radar, x in zip(radars, (4, -5), strict=True):
        radar.note_pose(Pose(Mount(2), x), "room")
    fused = Station("/", LEVEL)
    fused.note_report(
        "people_fusion", Report(Level.OK, "Running", {"radars": "2", "floor_height": "-0.5"}, 0)
    )
    fused.note_people([standing(6, 0, Pose(Mount(0.5)))], "room", 0)
    row = table([each.glance(0) for each in (*radars, fused)])[-1].split()
    assert (row[1], row[3]) == ("2.00", "6.00")
    assert float(row[2]) == pytest.approx(standing(0, 0).vertices[:, 2].max() + 1.5, abs=0.03)


def test_the_terminal_draws_the_same_people_from_any_mounting(standing, capsys):
    pictures = []
    for pose in MOUNTINGS:
        people = [standing(9, 4, pose), standing(-1, -3, pose, id=2, posture=Posture.SITTING)]
        TerminalView()(Frame(0, NO_POINTS), people, pose)
        _, *rows, _, caption = capsys.readouterr().out.splitlines()
        assert "person 2 (sitting)" in caption
        pictures.append(np.array([[character != "\u2800" for character in row[37:]] for row in rows]))
    assert all((picture != pictures[0]).sum() < 3 for picture in pictures)
    columns = np.flatnonzero(pictures[0].any(0))
    assert 0 < columns.min() < 8 and 27 < columns.max() < 35


@pytest.mark.parametrize("pose", MOUNTINGS[1:3])
def test_a_gif_follows_someone_across_the_field_and_marks_blindness(standing, pose, tmp_path):
    film = Film()
    for index, place in enumerate([(9.5, 3), (-2, -4), (1, 7)]):
        film.add(Result(index, index / 10, [standing(*place, pose)], pose))
    film.add(Result(3, 0.3, pose=pose))
    film.add(Result(4, 0.4, pose=pose, blind="Covered."))
    film.write(tmp_path / "a.gif", simulated=True)
    with Image.open(tmp_path / "a.gif") as gif:
        *occupied, empty, blind = [
            np.asarray(each.convert("RGB"), int) for each in ImageSequence.Iterator(gif)
        ]
    assert (empty != blind).any()
    for picture in occupied:
        rows, columns = np.nonzero(picture[..., 2] - picture[..., 0] > 40)
        assert np.ptp(rows) > 1.3 * np.ptp(columns) > 0
        assert 0 < min(rows.min(), columns.min()) < max(rows.max(), columns.max()) < 359


def test_watch_plays_results_again_without_ros(tmp_path, capsys):
    assert main(["infer", str(BUILTIN_SCENE), "-o", str(tmp_path / "people.npz")]) == 0
    assert main(["watch", str(tmp_path / "people.npz"), "--seconds", "1.3"]) == 0
    row = re.findall(r"People: 1\. +OK: Playing\n.*\n.*\n(.*)", capsys.readouterr().out)[-1].split()
    assert 1 < float(row[1]) < 6
    assert 1.4 < float(row[2]) < 2


def test_an_ipv6_address_is_served_and_printed_as_one():
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("this machine has no IPv6 loopback")
    with closing(BrowserView("::1", 0, lambda: [Station("/a").glance(0)])) as view:
        assert re.fullmatch(r"http://\[::1\]:\d+", view.url)
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{view.url}/state") as answer:
            assert json.load(answer)[0]["name"] == "/a"


def test_a_port_that_cannot_be_served_is_refused(capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(SettingError, match="free port"):
        BrowserView("127.0.0.1", taken.getsockname()[1], list)
    with pytest.raises(SystemExit):
        main(["watch", "--view", "80910"])
    assert "1 to 65535" in capsys.readouterr().err


def test_watch_names_a_missing_recording(tmp_path, capsys):
    assert main(["watch", str(tmp_path / "walk.mcap")]) == 1
    assert "walk.mcap does not exist" in capsys.readouterr().err
