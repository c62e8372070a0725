import io
import os
import re
import shutil

import numpy as np
import psutil
import pytest

pytest.importorskip("rclpy")
pytest.importorskip("viser")
webdriver = pytest.importorskip("selenium.webdriver")

from PIL import Image


@pytest.fixture
def browser(tmp_path):
    if not (shutil.which("chromium") and shutil.which("chromedriver")):
        pytest.skip("needs chromium and chromedriver on PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    flags = "headless enable-unsafe-swiftshader window-size=700,600 no-first-run"
    flags += " disable-background-networking disable-component-update disable-sync disable-quic"
    for flag in [
        *flags.split(),
        f"user-data-dir={tmp_path / 'profile'}",
        "host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ]:
        options.add_argument(f"--{flag}")
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield driver


def test_the_browser_shows_the_person_and_only_loopback_is_served(rig, browser):
    child = rig.run("--view", 18_000 + os.getpid() % 2000)
    url = rig.wait(lambda: re.search(r"Watch at (\S+)", child.log.read_text()))[1]
    listening = [
        each.laddr.ip for each in psutil.Process(child.pid).net_connections("tcp") if each.status == "LISTEN"
    ]
    assert listening == ["127.0.0.1"]
    browser.get(url)
    rig.wait(lambda: "People: 1." in browser.page_source)
    assert "Simulated radar" in browser.page_source

    def body_pixels():
        """Person 1 is light blue, and the middle of the page has nothing else of that hue in such amounts."""
        picture = Image.open(io.BytesIO(browser.get_screenshot_as_png())).convert("HSV")
        hue, saturation, value = np.moveaxis(np.asarray(picture), -1, 0)
        return ((np.abs(hue - 145.0) < 8) & (saturation > 40) & (saturation < 160) & (value > 110)).sum()

    rig.wait(lambda: body_pixels() > 600)
    browser.save_screenshot(rig.folder / "view.png")
