import os
import tarfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from radar_mesh_ros import Pipeline
from radar_mesh_ros.io.recordings.opening import BUILTIN_SCENE
from radar_mesh_ros.io.recordings.scenes import load_scene

# A simulated person must never reach a real robot.
os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
# Parallel workers have one parent, and take successive domains.
WORKER = os.environ.get("PYTEST_XDIST_WORKER")
TURN = os.getppid() + int(WORKER.removeprefix("gw")) if WORKER else os.getpid()
os.environ["ROS_DOMAIN_ID"] = str(30 + TURN % 30)
if os.environ.get("ROS_DISTRO") == "humble":
    os.environ["ROS_LOCALHOST_ONLY"] = "1"

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

DATA = Path(os.environ.get("RADAR_MESH_DATA", Path(__file__).parents[2] / "shared" / "data"))


def pytest_collection_modifyitems(items):
    for item in items:
        if "rig" in item.fixturenames:
            item.add_marker(pytest.mark.nodes)


def lacking(what):
    """Skip on a developer's machine. CI must have everything, or it would pass without testing."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


@pytest.fixture(scope="session")
def data():
    if not DATA.is_dir():
        lacking(f"the public datasets, not found at {DATA}: set RADAR_MESH_DATA (see docs/development.md)")
    return DATA


def _unpacked(archive, tmp_path_factory):
    folder = tmp_path_factory.mktemp(archive.parent.name)
    with tarfile.open(archive) as file:
        file.extractall(folder, filter="data")
    return folder


@pytest.fixture(scope="session")
def mars(data, tmp_path_factory):
    return _unpacked(data / "mars" / "mars.tar.xz", tmp_path_factory)


@pytest.fixture(scope="session")
def mars_clip(mars):
    return next(mars.rglob("subject2/radar_data1.mat"))


@pytest.fixture(scope="session")
def mocap(data, tmp_path_factory):
    return _unpacked(data / "mocap" / "bvh.tar.xz", tmp_path_factory)


@pytest.fixture(scope="session")
def scene():
    return load_scene(BUILTIN_SCENE)


@pytest.fixture(scope="session")
def frames(scene):
    """Walking until frame 27, then waving, reaching and squatting in place until frame 105."""
    return list(scene.frames())


@pytest.fixture
def pipeline(scene):
    return Pipeline("vayyar", mount_height=scene.mount.height)


@pytest.fixture(scope="session")
def other_body(tmp_path_factory):
    from bodies import write_other_body

    return write_other_body(tmp_path_factory.mktemp("models"))


@pytest.fixture
def rig(tmp_path):
    from rig import Rig

    rig = Rig(tmp_path)
    yield rig
    rig.close()
