"""`people_fusion` as a process of its own."""

import pytest
from figures import figure, held, lying, seen_from
from talking import Broadcaster, Radar
from transforms import matrix

rclpy = pytest.importorskip("rclpy")

from rclpy.signals import SignalHandlerOptions
from rig import ERROR
from std_srvs.srv import Trigger
from visualization_msgs.msg import Marker

from radar_mesh_ros import RadarMeshError, State, people_from_message
from radar_mesh_ros.ros.fusion import FusionNode

POSES = {"front": matrix((0, 0, 1.0), (0, 0.2, 0)), "back": matrix((6, 1, 1.9), (0.3, 0.6, 3.0))}
"""In a world whose floor is at z = -0.5."""


class Radars:
    def __init__(self, rig):
        self.rig, self.tf = rig, Broadcaster(rig, static=True)
        self.radars = {name: Radar(rig, f"{name}/human_mesh", name) for name in POSES}

    def until(self, condition, **people):
        """Report people, given in the world, until the fused ones or the diagnostics meet a condition."""

        def poke():
            for name, own in people.items():
                self.radars[name].report(seen_from(POSES[name], own))

        def met():
            if isinstance(condition, str):
                return [
                    each for report in self.rig.reports for each in report.status if condition in each.message
                ]
            return self.rig.meshes and condition(people_from_message(self.rig.meshes[-1]))

        self.rig.reports.clear()
        return self.rig.wait(met, poke)


def test_two_radars_give_one_list_one_fall_a_named_warning_and_then_silence(rig):
    room, falls = Radars(rig), rig.listen("human_mesh/falls", Marker)
    room.tf.send("room", **POSES)
    rig.start_node("people_fusion", world_frame="room", floor_height=-0.5, timeout=1.0)
    front, back = [figure(4, (3, 0))], [figure(1, (3.2, 0)), figure(2, (5, 2))]
    room.until(
        lambda everyone: sorted(round(each.x, 2) for each in everyone) == [3.1, 5], front=front, back=back
    )
    assert rig.meshes[-1].header.frame_id == "room"
    assert people_from_message(rig.meshes[-1])[0].z == pytest.approx(front[0].z, abs=1e-3)

    front, back[0] = [lying(4, (3, 0), fallen=1)], lying(1, (3.2, 0), fallen=1)
    room.until(lambda everyone: falls, front=front, back=back)
    (warning,) = room.until(f"{rig.namespace}/back' is blind", front=front)
    assert warning.level != ERROR
    room.until(
        lambda everyone: sorted(each.state for each in everyone) == [State.SEEN, State.HELD], front=front
    )
    (fall,) = falls
    assert (fall.header.frame_id, fall.pose.position.x) == ("room", pytest.approx(3.1, abs=0.15))

    assert rig.call(Trigger, "human_mesh/clear").message == "Forgot 1 held people."
    room.until(lambda everyone: len(everyone) == 1, front=front)
    rig.status("people_fusion", ERROR, "blind")
    rig.meshes.clear()
    rig.pause(0.3)
    assert not rig.meshes


def test_a_radar_that_tf_cannot_place_is_blind_and_nobody_is_not_said_without_it(rig):
    room = Radars(rig)
    room.tf.send("map", front=POSES["front"])
    rig.start_node("people_fusion", radars=["front", "back"], require_all=True)
    people = {"front": [], "back": [held(1, (3, 0))]}
    room.until("TF does not connect back to map", **people)
    assert not rig.meshes
    room.tf.send("map", back=POSES["back"])
    room.until(lambda everyone: True, **people)
    assert all(message.width == 1 for message in rig.meshes)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"radars": ["front", "/"]}, "Give each radar a namespace"),
        ({"radars": ["front-radar"]}, "Give namespaces"),
        ({"radars": ["front"], "radar_poses": [0.0, 0.0, 2.0]}, "x y z roll pitch yaw for each"),
        ({"radars": ["front"], "radar_poses": [0.0, 0.0, 2.0, 0.0, 20.0, 0.0]}, "for /front.*radians"),
        ({"radars": ["front"], "radar_poses": [0.0, 0.0, 2.0, 0.0, 0.0, 180.0]}, "yaw.*radians"),
        ({"world_frame": ""}, "world_frame is empty"),
    ],
)
def test_bad_settings_are_refused(settings, words):
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    node = FusionNode(overrides=settings)
    try:
        with pytest.raises(RadarMeshError, match=words):
            node.start()
    finally:
        node.destroy_node()
        rclpy.shutdown()
