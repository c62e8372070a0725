"""The launch arguments, the shipped configuration and the docs against the nodes' own parameters."""

import argparse
import subprocess
import sys
import time
from dataclasses import fields
from pathlib import Path

import psutil
import pytest
import yaml

from radar_mesh_ros.cli.commands import run
from radar_mesh_ros.core.errors import RadarMeshError, SettingError
from radar_mesh_ros.ros.launching import ARGUMENTS, node_parameters, parameter_files
from radar_mesh_ros.ros.parameters import DECLARED, PIPELINE, convert

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize("node", PIPELINE)
def test_the_shipped_parameters_are_the_defaults_and_are_documented(node):
    config = yaml.safe_load((ROOT / "config" / "pipeline.yaml").read_text())
    values = config["/**"]["ros__parameters"] | config[f"/**/{node}"]["ros__parameters"]
    for field in fields(PIPELINE[node]):
        assert convert(field, values.get(field.name)) == field.default
        assert f"`{field.name}`" in (ROOT / "docs" / "ros.md").read_text()


def test_rviz_shows_the_published_topics():
    displays = yaml.safe_load((ROOT / "config" / "pipeline.rviz").read_text())["Visualization Manager"][
        "Displays"
    ]
    assert [display["Topic"]["Value"] for display in displays if "Topic" in display] == [
        "radar/tensor",
        "human_reflections",
        "human_mesh/markers",
        "radar/regions",
        "human_mesh/falls",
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
    assert parameters["reflection_extractor"] == {"mount_height": 1.0, "use_sim_time": True}
    assert parameters["mesh_recovery"] == {"use_sim_time": True}


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({"source": "topic", "topic": "points"}, "mount_height"),
        ({"source": "vayyar"}, "mount_height"),
        ({"source": "bag"}, "set bag"),
        ({"source": "kinect"}, "choose one of"),
        ({"mount_height": "1,5"}, "point for decimals"),
        ({"model": "nothing"}, "no model"),
        ({"namespace": "front-radar"}, "underscores"),
        ({"exits": "1 2"}, "exits"),
        ({"ignore_chains": "base_link tool0"}, "radii"),
        ({"rate": "0"}, "above zero"),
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
    print(node_parameters(given | {"model": "ti", "exits": "1 2 3"})["mesh_recovery"]["model"])
"""
    output = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert output.split() == ["ti"] * 3


def test_every_parameter_is_an_option_of_run():
    parser = argparse.ArgumentParser()
    run.arguments(parser)
    args = parser.parse_args(["--exits", "1 2 0.5", "--exits=-3,4,0.5", "--mount-roll", "-3.14", "--loop"])
    assert DECLARED.keys() - vars(args).keys() == {"autostart", "timeout"}
    assert (args.exits, args.mount_roll, args.loop) == ([1, 2, 0.5, -3, 4, 0.5], -3.14, True)


def test_a_live_source_with_tf_needs_no_mounting():
    given = {"topic": "points", "world_frame": "odom", "ignore_chains": "a:0.1 b"}
    assert node_parameters(given)["reflection_extractor"] == {
        "world_frame": "odom",
        "ignore_chains": "a:0.1 b",
    }


@pytest.mark.parametrize(
    ("name", "values", "expected"),
    [
        (
            "exits",
            ["1 2 .5; 3 4 .5", "[[1, 2, 0.5], [3, 4, 0.5]]", ["1 2 .5", "3 4 .5"]],
            (1, 2, 0.5, 3, 4, 0.5),
        ),
        ("exits", ["", "[]", None, [], "null"], ()),
        ("ignore_chains", ["a:1 b; c:1", ["a:1 b", "c:1"], "['a:1 b', 'c:1']"], ("a:1 b", "c:1")),
        ("mount_height", [None, "null", "~", "None", ""], None),
        ("mount_height", [1, 1.0, "1"], 1.0),
        ("baud", [115200, 115200.0, "115200"], 115200),
    ],
)
def test_a_value_is_read_however_it_is_written(name, values, expected):
    assert [convert(DECLARED[name], value) for value in values] == [expected] * len(values)


@pytest.mark.parametrize(
    ("name", "value"),
    [("mount_height", True), ("floor_height", "nan"), ("baud", 1.5), ("frame_id", 7), ("loop", "yes please")],
)
def test_a_value_of_another_kind_is_refused(name, value):
    with pytest.raises(SettingError, match=f"{name} is"):
        convert(DECLARED[name], value)


def test_a_missing_parameter_file_is_named(tmp_path):
    with pytest.raises(SettingError, match=r"none\.yaml is not a file"):
        parameter_files(str(tmp_path / "none.yaml"))


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("/**:\n  ros__parameters:\n    mount_pich: 0.2\n", [], "mount_pich. Did you mean mount_pitch?"),
        ("/**:\n  ros__parameters:\n    roll: 0.2\n", [], "Did you mean mount_roll?"),
        ("/**:\n\tros__parameters:\n\t\tmount_pitch: 0.2\n", [], "indented with spaces"),
        (None, [], "must exist"),
        ("/**:\n  ros__parameters:\n    exits: []\n", ["--namespace", "front-radar"], "front_radar"),
    ],
)
def test_bad_settings_give_one_line(rig, tmp_path, content, options, expected):
    if content:
        (tmp_path / "settings.yaml").write_text(content)
    child = rig.run(*options, "--ros-args", "--params-file", tmp_path / "settings.yaml")
    assert child.wait(60) == 1
    (line,) = (line for line in child.log.read_text().splitlines() if line.startswith("error:"))
    assert expected in line


def test_what_ros2_param_dump_writes_loads_again(rig, tmp_path):
    from rcl_interfaces.srv import GetParameters, ListParameters, SetParameters
    from rclpy.parameter import Parameter, parameter_value_to_python

    def dump():
        names = rig.call(ListParameters, "reflection_extractor/list_parameters").result.names
        values = rig.call(
            GetParameters, "reflection_extractor/get_parameters", GetParameters.Request(names=names)
        )
        return dict(zip(names, map(parameter_value_to_python, values.values), strict=True))

    first = rig.start_node("reflection_extractor", exits=[1.0, 2.0, 0.5], wheel_base=0.4)
    dumped = dump()
    first.terminate()
    first.wait()
    assert "Ignoring the parameter wheel_base" in first.log.read_text()
    assert dumped["mount_height"] is None
    file = tmp_path / "dump.yaml"
    file.write_text(yaml.dump({f"{rig.namespace}/reflection_extractor": {"ros__parameters": dumped}}))
    rig.start([*first.args[: first.args.index("-p")], "--params-file", file])
    assert dump()["exits"] == [1, 2, 0.5]
    again = [Parameter(name, value=dumped[name]).to_parameter_msg() for name in ("exits", "tf_timeout")]
    results = rig.call(
        SetParameters, "reflection_extractor/set_parameters", SetParameters.Request(parameters=again)
    )
    assert all(result.successful for result in results.results)


def test_killing_the_demo_leaves_no_node_behind():
    pytest.importorskip("rclpy")
    command = [sys.executable, "-m", "radar_mesh_ros", "demo", "--seconds", "60"]
    with psutil.Popen(command, stdout=subprocess.DEVNULL) as demo:
        while demo.poll() is None and len(nodes := demo.children()) < 3:
            time.sleep(0.1)
        demo.kill()

    def alive(node):
        try:
            return node.is_running() and node.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    deadline = time.monotonic() + 60
    while (orphans := [*filter(alive, nodes)]) and time.monotonic() < deadline:
        time.sleep(0.1)
    for orphan in orphans:
        orphan.kill()
    assert (len(nodes), orphans) == (3, [])
