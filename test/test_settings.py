"""The launch arguments, the shipped configuration and the docs against the nodes' own parameters."""

import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import pytest
import yaml

from radar_mesh_ros.core.errors import RadarMeshError
from radar_mesh_ros.ros.launching import ARGUMENTS, node_parameters
from radar_mesh_ros.ros.parameters import ExtractionParameters, PublisherParameters, RecoveryParameters

ROOT = Path(__file__).parents[1]
NODES = {
    "tensor_publisher": PublisherParameters,
    "reflection_extractor": ExtractionParameters,
    "mesh_recovery": RecoveryParameters,
}


@pytest.mark.parametrize("node", NODES)
def test_the_shipped_parameters_are_the_defaults_and_are_documented(node):
    config = yaml.safe_load((ROOT / "config" / "pipeline.yaml").read_text())
    values = config["/**"]["ros__parameters"] | config[f"/**/{node}"]["ros__parameters"]
    for field in fields(NODES[node]):
        assert values.get(field.name) == field.default
        assert f"`{field.name}`" in (ROOT / "docs" / "ros.md").read_text()


def test_rviz_shows_the_published_topics():
    displays = yaml.safe_load((ROOT / "config" / "pipeline.rviz").read_text())["Visualization Manager"][
        "Displays"
    ]
    assert [display["Topic"]["Value"] for display in displays if "Topic" in display] == [
        "radar/tensor",
        "human_reflections",
        "human_mesh/markers",
    ]


def test_launch_arguments_reach_the_nodes_that_take_them():
    assert {
        "source",
        "bag",
        "model",
        "body_model",
        "mount_height",
        "mount_pitch",
        "frame_id",
        "rviz",
        "namespace",
        "params_file",
        "use_sim_time",
    } <= ARGUMENTS.keys()
    parameters = node_parameters(
        {"source": "ti", "mount_height": "1", "frame_id": "7", "use_sim_time": "True", "loop": ""}
    )
    assert parameters["tensor_publisher"] == {
        "source": "ti",
        "frame_id": "7",
        "mount_height": 1.0,
        "use_sim_time": True,
    }
    assert parameters["reflection_extractor"] == {"model": "ti", "mount_height": 1.0, "use_sim_time": True}
    assert parameters["mesh_recovery"] == {"model": "ti", "use_sim_time": True}


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({"source": "topic", "topic": "points"}, "mount_height"),
        ({"source": "vayyar"}, "mount_height"),
        ({"source": "bag"}, "set bag"),
        ({"source": "kinect"}, "choose one of"),
        ({"mount_height": "1,5"}, "point for decimals"),
        ({"model": "nothing"}, "no model"),
    ],
)
def test_a_wrong_launch_is_refused_before_anything_starts(given, expected):
    with pytest.raises(RadarMeshError, match=expected):
        node_parameters(given)


def test_the_launch_file_needs_nothing_from_the_nodes_venv():
    code = """
import sys
sys.modules.update(dict.fromkeys("onnxruntime rosbags websockets serial h5py scipy zstandard tqdm".split()))
from radar_mesh_ros.ros.launching import node_parameters
for given in ({"bag": "walk.mcap"}, {"bag": "radar_data3.mat"}, {"source": "vayyar", "mount_height": "1"}):
    print(node_parameters(given)["mesh_recovery"]["model"])
"""
    output = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert output.split() == ["vayyar", "ti", "vayyar"]
