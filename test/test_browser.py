"""The installer's view, in a real browser."""

import base64
import io
import os
import re
import shutil
import signal
import socket
import sys
import time
from dataclasses import replace

import numpy as np
import psutil
import pytest

pytest.importorskip("rclpy")
webdriver = pytest.importorskip("selenium.webdriver")

from conftest import lacking
from PIL import Image

from radar_mesh_ros import Posture
from radar_mesh_ros.core.pose import Mount, Pose
from radar_mesh_ros.io.recordings.opening import BUILTIN_SCENE
from radar_mesh_ros.views.browser.server import BrowserView
from radar_mesh_ros.views.palette import person_colour
from radar_mesh_ros.views.station import Level, Report, Station

DESKTOP, PHONE = (1000, 640), (360, 700)


class Page:
    def __init__(self, driver, folder):
        self.driver, self.folder = driver, folder

    def open(self, url, size=DESKTOP):
        metrics = {"width": size[0], "height": size[1], "deviceScaleFactor": 1, "mobile": size == PHONE}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
        self.driver.get(url)

    @property
    def text(self):
        return self.driver.execute_script("return document.body.innerText")

    def until(self, condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline, self.text
            time.sleep(0.1)

    def shows(self, *words):
        self.until(lambda: (text := self.text) and all(each in text for each in words))

    def hsv(self):
        picture = self.driver.find_element("tag name", "canvas").screenshot_as_png
        return np.moveaxis(np.asarray(Image.open(io.BytesIO(picture)).convert("HSV"), float), -1, 0)

    def body(self, identity=1):
        """(pixel, 2) rows and columns that have a person's hue and their pale tint."""
        pixel = Image.new("RGB", (1, 1), tuple(round(255 * share) for share in person_colour(identity)))
        own_hue, own_saturation, _ = pixel.convert("HSV").getpixel((0, 0))
        hue, saturation, value = self.hsv()
        return np.argwhere((abs(hue - own_hue) < 3) & (abs(saturation - own_saturation) < 5) & (value > 95))

    def point_pixels(self):
        """The weaker points are a deep blue, and nothing else is."""
        hue, saturation, value = self.hsv()
        return ((abs(hue - 158) < 12) & (saturation > 190) & (value > 100)).sum()

    def sees_someone(self):
        self.shows("People: 1.")
        self.until(lambda: len(self.body()) > 500 and self.point_pixels() > 5)

    def is_blank(self, name):
        assert not re.search(r"People: \d", self.text)
        assert (len(self.body()), self.point_pixels()) == (0, 0)
        self.keep(name)

    def keep(self, name):
        self.driver.save_screenshot(self.folder / f"{name}.png")


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    if not (shutil.which("chromium") and shutil.which("chromedriver")):
        lacking("chromium and chromedriver on PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    flags = "headless disable-gpu no-first-run"
    flags += " disable-background-networking disable-component-update disable-sync disable-quic"
    for flag in [
        *flags.split(),
        f"user-data-dir={tmp_path_factory.mktemp('profile')}",
        # No name leads anywhere, but for one that plays another site which points its name at this machine.
        "host-resolver-rules=MAP other-site.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ]:
        options.add_argument(f"--{flag}")
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield Page(driver, tmp_path_factory.mktemp("screenshots"))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def address(rig, child):
    return rig.wait(lambda: re.search(r"Watch at (\S+)", child.log.read_text()))[1]


def test_a_hung_program_and_ctrl_c_leave_no_body(rig, page):
    child = rig.run("--view", free_port())
    page.open(address(rig, child))
    connections = psutil.Process(child.pid).net_connections("tcp")
    assert [each.laddr.ip for each in connections if each.status == "LISTEN"] == ["127.0.0.1"]
    page.sees_someone()
    page.shows("Simulated radar", "1.50 m up, pitch 0°", "Running", " Hz", "standing")
    assert page.driver.title == "Radar view"
    field = page.driver.execute_async_script(
        "fetch('state').then((answer) => answer.json()).then((all) => arguments[0](all[0].field))"
    )
    corners = np.frombuffer(base64.b64decode(field), "<f4").reshape(-1, 3)
    np.testing.assert_allclose([corners.min(0), corners.max(0)], [(0.5, -3, 0), (6, 3, 0)], atol=0.01)
    page.keep("running")

    child.send_signal(signal.SIGSTOP)
    try:
        page.shows("ended or hangs")
        page.is_blank("hung")
    finally:
        child.send_signal(signal.SIGCONT)
    page.shows("People: 1.")

    child.send_signal(signal.SIGINT)
    assert child.wait(60) == 0
    page.shows("ended or hangs")
    page.is_blank("ctrl_c")


def test_the_end_of_a_recording_is_said_and_leaves_no_body(rig, page):
    page.open(address(rig, rig.run("--view", free_port(), "--bag", BUILTIN_SCENE, "--rate", 1.5)))
    page.shows("People: 1.")
    page.shows("has ended", "People: unknown.", "0.0 Hz")
    page.is_blank("ended")


def test_the_wrong_model_is_named_in_the_nodes_words_while_frames_come(rig, page):
    page.open(address(rig, rig.run("--view", free_port(), "--model", "ti")))
    page.shows("vayyar", "People: unknown.", "1.50 m up")
    assert "No frames" not in page.text
    assert float(re.search(r"([\d.]+) Hz", page.text)[1]) > 1
    page.is_blank("wrong_model")


def test_watch_finds_every_radar_that_runs(rig, page):
    for name in ("/door", "/bed"):
        rig.run(namespace=name)
    command = ["watch", "--namespace", rig.namespace, "--view", str(free_port())]
    watch = rig.start([sys.executable, "-m", "radar_mesh_ros", *command])
    page.open(address(rig, watch))
    page.until(lambda: page.text.count("People: 1.") == 2)
    choices = [each.text for each in page.driver.find_elements("tag name", "option")]
    assert choices == [f"{rig.namespace[1:]}/{name}/radar_floor" for name in ("bed", "door")]
    for name in ("bed", "door"):
        row = rf"/{name} +[\d.]+ Hz +People: 1\. +OK: Running\n.*\n.*\n +1 +\d\.\d\d +[12]\.\d\d .* standing"
        rig.wait(lambda row=row: re.search(row, watch.log.read_text()))


@pytest.fixture
def staged(pipeline, frames):
    """Serves radars of (name, pose, message, values, {id: (x, y) in the world}), which never go stale."""
    (person,) = [pipeline.step(frame.points, frame.stamp) for frame in frames[:30]][-1]
    upright = person.transformed(Pose(pipeline.mount))
    views = []

    def at(identity, x, y, pose):
        shift = np.eye(4)
        shift[:2, 3] = x - upright.x, y - upright.y
        moved = upright.transformed(np.linalg.inv(pose.matrix) @ shift)
        return replace(moved, id=identity, posture=Posture.STANDING)

    def serve(*radars):
        stations = []
        for name, pose, message, values, places in radars:
            stations.append(station := Station(name))
            station.note_pose(pose, "room")
            station.note_report(
                "node", Report(Level.WARN if message else Level.OK, message or "Running", values, 0)
            )
            station.note_people([at(each, *place, pose) for each, place in places.items()], "radar", 0)
        views.append(BrowserView("127.0.0.1", 0, lambda: [station.glance(0) for station in stations]))
        return views[-1].url

    yield serve
    for view in views:
        view.close()


def test_a_phone_shows_everyone_in_a_ten_metre_field_and_a_tap_hides_nothing(page, staged):
    values = {"origin": "live", "field_radius": "10"}
    values |= {"estimated_height": "2.31", "estimated_pitch": "0.26", "estimated_roll": "0"}
    wall = ("/wall", Pose(Mount(2.0, 0.26)), "", values, {1: (9.5, 2), 2: (1, -5)})
    ceiling = ("/ceiling", Pose(Mount(3, np.pi / 2), 2, 3), "", {"field_radius": "10"}, {3: (-1.5, 6)})
    url = staged(wall, ceiling)
    page.open(url)
    page.shows("Live radar", "2.00 m up, pitch 15°", "2.31 m up", "pitch 90°", "9.7 m", "5.1 m", "4.6 m")
    page.keep("two_radars")

    page.open(url, PHONE)
    page.shows("People: 2.")
    page.driver.find_element("tag name", "canvas").click()
    page.keep("phone")
    height, width = page.hsv()[0].shape
    assert page.driver.execute_script("return document.documentElement.scrollWidth") == width == PHONE[0]
    for identity in (1, 2, 3):
        pixels = page.body(identity)
        assert len(pixels) > 20
        assert (pixels.min(0) > 2).all()
        assert (pixels.max(0) < (height - 2, width - 2)).all()
    assert page.driver.find_element("class name", "headcount").is_displayed()


def test_markup_in_names_and_messages_stays_text(page, staged):
    markup = "<b id='made'>take #1 & **more**</b>"
    page.open(staged((markup, Pose(Mount(1)), f"{markup}.mcap has ended", {}, {})))
    page.shows(f"{markup}.mcap has ended", "People: 0.")
    assert page.text.count(markup) == 2
    assert not page.driver.find_elements("id", "made")


def test_another_site_cannot_read_the_view(page, staged):
    radar = ("/ward", Pose(Mount(1)), "", {}, {1: (3, 0)})
    ours, theirs = staged(radar), staged(radar)
    page.open(ours.replace("127.0.0.1", "other-site.test") + "/state")
    assert "403" in page.text
    assert "/ward" not in page.text

    read = "fetch(arguments[0]).then((answer) => answer.text()).then(arguments[1], () => arguments[1]('no'))"
    page.open(f"{theirs}/missing")  # An error page has no policy of its own, so the refusal is the server's.
    assert "/ward" in page.driver.execute_async_script(read, f"{theirs}/state")
    assert page.driver.execute_async_script(read, f"{ours}/state") == "no"
