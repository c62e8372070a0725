"""Real processes from a simulated radar to `speed_scale`, which must stay 0 while somebody is near."""

import math

import numpy as np
import pytest

pytest.importorskip("rclpy")

from std_msgs.msg import Float32

from radar_mesh_ros.core.pose import Mount
from radar_mesh_ros.lab.simulation.performer import Performer
from radar_mesh_ros.lab.simulation.scenario import Scenario

MOUNT = Mount(1.5)
SCRIPTS = {
    # Where the robot is over the floor, and what somebody does near it. Then they keep still.
    "walks up to the robot": ((0, 0, 1.0), lambda person: person.walk((0.45, 0), speed=1.0)),
    "falls beside it": ((2.6, 0.3, 0.3), lambda person: person.walk((3, 0), speed=1.0).fall("forward")),
}


@pytest.mark.parametrize("script", SCRIPTS)
def test_the_robot_stays_stopped_when_somebody(rig, script):
    robot, act = SCRIPTS[script]
    person = act(Performer((5.5, 0), math.pi, np.random.default_rng(0))).stay(6)
    scene = Scenario([person]).record("points", MOUNT).scene
    robot = MOUNT.to_sensor(np.array(robot))
    near = np.linalg.norm(scene.labels.joints[0] - robot, axis=2).min(1) < 0.7
    assert not near[0]
    assert near[-60:].all()

    scales = rig.listen("speed_scale", Float32)
    # With these settings a slow machine cannot stop it: only a person can.
    rig.start_node(
        "speed_limiter", robot_position=robot.tolist(), timeout=600.0, human_speed=0.0, robot_speed=0.0
    )
    rig.start_chain("ti")
    rig.wait(lambda: scales and scales[-1].data == 1, rig.sync, 1)
    stopped = None
    for frame, is_near in zip(scene.frames(), near, strict=True):
        if is_near and stopped is None:
            rig.wait(lambda: scales[-1].data == 0)
            stopped = len(scales)
        rig.ask(frame.points, 901 + frame.stamp)
    last_frame = len(scales)
    rig.wait(lambda: len(scales) > last_frame + 5)
    assert not any(scale.data for scale in scales[stopped:])
