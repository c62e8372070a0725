"""The speed that is allowed near people, and the node that enforces it."""

import time

import numpy as np
import pytest
from figures import figure, seen_from
from hypothesis import given
from hypothesis import strategies as st
from transforms import matrix

from radar_mesh_ros import RadarMeshError
from radar_mesh_ros.perception.separation import Separation
from radar_mesh_ros.ros.nav2 import limiter_remappings

POST = np.array([[0, 0, 0, 0, 0, 2, 0.1]])
"""A robot that is a pillar on the origin."""


def diagnosed(rig, words):
    return any(words in status.message for report in rig.reports for status in report.status)


def gap_to_post(person):
    return (np.hypot(*person.joints[:, :2].T) - person.joint_radius).min() - 0.1


def test_the_scale_runs_from_the_stop_distance_to_the_full_speed_distance():
    near, middle, far = (figure(1, (x, 0)) for x in (0.9, 1.7, 2.5))
    scales = [Separation().scale(people, POST) for people in ([far, near], [middle, far], [far], [])]
    assert scales == pytest.approx([0, (gap_to_post(middle) - 0.7) / 1.3, 1, 1], abs=1e-5)


def test_an_approach_costs_the_way_walked_until_the_robot_stands_and_leaving_gains_nothing():
    coming, still, going = (
        Separation().scale([figure(1, (2.1, 0), velocity=(v, 0))], POST) for v in (-1, 0, 1)
    )
    assert (still - coming, going) == pytest.approx((1 * (0.1 + 0.3) / 1.3, still), abs=0.01)


@given(st.floats(0.3, 6), st.floats(0, 0.5), st.floats(0.05, 1.5), st.floats(0.1, 3), st.floats(0, 3))
def test_whoever_sets_off_now_cannot_touch_the_robot_before_it_stands(
    x, age, stopping_time, robot_speed, pace
):
    person = figure(1, (x, 0), velocity=(-pace, 0))
    separation = Separation(
        stop_distance=0, full_speed_distance=0.1, stopping_time=stopping_time, robot_speed=robot_speed
    )
    speed = robot_speed * separation.scale([person], POST, age)
    times = np.linspace(0, age + 0.1 + stopping_time, 500)
    robot = np.interp(times, [age + 0.1, times[-1]], [speed, 0])
    closing = (robot + max(pace, 1.6)).mean() * times[-1]
    assert speed == 0 or gap_to_post(person) - closing > 0.18


def test_a_body_that_is_not_finite_stops_the_robot():
    assert Separation().scale([figure(1, (9, 0)), figure(2, (9, np.nan))], POST) == 0


@pytest.mark.parametrize("settings", [{"stop_distance": 2.0}, {"stopping_time": -1}, {"latency": np.inf}])
def test_bad_distances_are_refused(settings):
    with pytest.raises(RadarMeshError, match=next(iter(settings))):
        Separation(**settings)


def test_a_base_is_slowed_near_people_and_stopped_when_the_radar_is_blind(rig):
    from geometry_msgs.msg import Twist, Vector3
    from std_msgs.msg import Float32
    from talking import Radar

    radar, wishes = Radar(rig), rig.node.create_publisher(Twist, "cmd_vel_in", 1)
    commands, scales = rig.listen("cmd_vel", Twist), rig.listen("speed_scale", Float32)
    robot, person = [0.5, 0.0, 1.0], figure(1, (2.9, 0))
    rig.start_node("speed_limiter", robot_position=robot, stop_distance=0.5, full_speed_distance=2.5)
    assert rig.wait(lambda: scales)[0].data == 0
    gap = np.linalg.norm(person.joints - robot, axis=1).min() - 0.15

    def drive(people, stamp, wish=2.0):
        return lambda: (radar.report(people, stamp()), wishes.publish(Twist(linear=Vector3(x=wish))))

    for people, speed in (([], 2.0), ([person], gap - 0.5)):
        wanted = pytest.approx(speed, abs=1e-4)
        rig.wait(lambda wanted=wanted: commands and commands[-1].linear.x == wanted, drive(people, lambda: 1))
    rig.wait(lambda: commands[-1].linear.x == 0 == scales[-1].data)

    commands.clear()
    rig.wait(lambda: diagnosed(rig, "after its stamp"), drive([person], lambda: time.time() - 2, np.nan))
    assert {command.linear.x for command in commands} == {0}
    rig.node.create_publisher(Twist, "cmd_vel", 1)
    rig.wait(lambda: diagnosed(rig, "rig publishes on"), drive([], time.time))


def test_an_arm_is_measured_along_its_links_and_stopped_without_tf(rig):
    from geometry_msgs.msg import TwistStamped
    from std_msgs.msg import Float32
    from talking import Broadcaster, Radar

    sensor, person = matrix((0, -2, 2), (0, 0.4, 1.0)), figure(1, (3.5, 0))
    radar, tf = Radar(rig, frame_id="cell_radar"), Broadcaster(rig)
    wishes = rig.node.create_publisher(TwistStamped, "cmd_vel_in", 1)
    commands, scales = rig.listen("cmd_vel", TwistStamped), rig.listen("speed_scale", Float32)
    rig.start_node("speed_limiter", robot_chains=["cell:0.2 elbow:0.1 tool"])
    wish = TwistStamped()
    wish.header.frame_id, wish.twist.angular.z = "tool", 0.5

    def work(reach=None):
        def poke():
            if reach:  # The forearm lies across the person's way, with its ends far from them.
                tf.send("cell", cell_radar=sensor, elbow=matrix((reach, -3, 1)), tool=matrix((reach, 3, 1)))
            radar.report(seen_from(sensor, [person]), 1)
            wishes.publish(wish)

        return poke

    gap = np.hypot(person.joints[:, 0] - 1.5, person.joints[:, 2] - 1).min() - 0.1 - 0.15
    for reach, scale in ((0.5, 1), (2.8, 0), (1.5, (gap - 0.7) / 1.3), (None, 0)):
        wanted = pytest.approx((scale, scale / 2), abs=1e-3)
        rig.wait(
            lambda wanted=wanted: (
                scales and commands and (scales[-1].data, commands[-1].twist.angular.z) == wanted
            ),
            work(reach),
        )
    rig.wait(lambda: diagnosed(rig, "stale"), work())
    commands.clear()
    stop = rig.wait(lambda: len(commands) > 2 and commands[-1])
    assert (stop.header.frame_id, stop.twist.angular.z) == ("tool", 0)
    assert stop.header.stamp.sec > time.time() - 60


def test_a_robot_that_is_nowhere_and_a_base_of_another_type_are_reported(rig):
    from geometry_msgs.msg import Twist, TwistStamped
    from std_msgs.msg import Float32
    from talking import Radar

    radar, scales = Radar(rig, frame_id="map"), rig.listen("speed_scale", Float32)
    rig.node.create_publisher(TwistStamped, "cmd_vel_in", 1)
    rig.listen("cmd_vel", Twist)
    rig.start_node("speed_limiter")
    rig.wait(lambda: diagnosed(rig, "Set robot_chains"), lambda: radar.report([]))
    assert {scale.data for scale in scales} == {0}
    radar.frame_id = "radar"
    words = "The commands are TwistStamped, but rig expects geometry_msgs/msg/Twist"
    rig.wait(lambda: diagnosed(rig, words), lambda: radar.report([]))


_NAV = [("cmd_vel", "cmd_vel_nav")]
NAV2 = {
    # Each node's command topics, and the remappings that nav2_bringup's navigation_launch.py gives it.
    "humble": {
        "controller_server": (None, "cmd_vel", _NAV),
        "behavior_server": (None, "cmd_vel", []),
        "velocity_smoother": ("cmd_vel", "cmd_vel_smoothed", [*_NAV, ("cmd_vel_smoothed", "cmd_vel")]),
    },
    "jazzy and kilted": {
        "controller_server": (None, "cmd_vel", _NAV),
        "behavior_server": (None, "cmd_vel", _NAV),
        "velocity_smoother": ("cmd_vel", "cmd_vel_smoothed", _NAV),
        "collision_monitor": ("cmd_vel_smoothed", "cmd_vel", []),
        "docking_server": (None, "cmd_vel", []),
    },
}


@pytest.mark.parametrize("release", NAV2)
def test_every_command_of_nav2_ends_at_the_limiter(rig, release):
    import rclpy

    ours, sources, relays = limiter_remappings("collision_monitor" in NAV2[release]), [], {}
    for name, (heard, said, theirs) in NAV2[release].items():
        rules = [word for rule in ours + theirs for word in ("-r", ":=".join(rule))]
        node = rclpy.create_node(name, context=rig.context, cli_args=["--ros-args", *rules])
        if heard:
            relays[node.resolve_topic_name(heard)] = node.resolve_topic_name(said)
        else:
            sources.append(node.resolve_topic_name(said))
        node.destroy_node()
    for _ in relays:
        sources = [relays.get(topic, topic) for topic in sources]
    assert set(sources) == {"/cmd_vel_in"}
    assert set(relays) <= {"/cmd_vel_nav", "/cmd_vel_smoothed"}
