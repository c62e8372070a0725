"""The MoveIt and ROS4HRI bridges. Their nodes are tested only where the message packages are installed."""

import importlib.util

import numpy as np
import pytest
from figures import figure, lying
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from radar_mesh_ros import Posture, RadarMeshError
from radar_mesh_ros.io.messages.hri import Body
from radar_mesh_ros.io.messages.moveit import CYLINDER, SPHERE, body_primitives


def inside(points, primitives):
    """By shape_msgs/SolidPrimitive's own definition: centred, with a cylinder's height along z."""
    found = np.zeros(len(points), bool)
    for each in primitives:
        local = Rotation.from_quat(each.orientation).inv().apply(points - each.position)
        if each.type == SPHERE:
            found |= np.linalg.norm(local, axis=1) <= each.dimensions[0]
        else:
            assert each.type == CYLINDER
            height, radius = each.dimensions
            found |= (np.abs(local[:, 2]) <= height / 2) & (np.hypot(local[:, 0], local[:, 1]) <= radius)
    return found


_ANGLES = st.fixed_dictionaries(
    {
        name: st.integers(0, most)
        for name, most in {"raise": 170, "aim": 90, "elbow": 130, "hip": 100, "knee": 120, "bend": 40}.items()
    }
)


@settings(max_examples=25)
@given(_ANGLES, st.integers(0, 1000), st.floats(0, 0.4))
def test_the_shapes_hold_the_mesh_wherever_within_its_radius_it_is_and_little_else(angles, seed, radius):
    rng = np.random.default_rng(seed)
    person = figure(
        1, (2, 1), radius, rng.uniform(-3, 3), angles, betas=rng.normal(0, 0.8, 10), gender=rng.random()
    )
    primitives, away = body_primitives(person), Rotation.random(random_state=seed).apply([1.0, 0, 0])
    assert inside(person.light_vertices + radius * away, primitives).mean() > 0.98
    outermost = person.light_vertices[(person.light_vertices @ away).argmax()]
    assert not inside(outermost[None] + (radius + 0.2) * away, primitives).any()


def test_a_limb_that_points_straight_down_gets_an_upright_cylinder():
    person = figure(1, (0, 0), 0.0)
    person.joints[7] = person.joints[4] - (0, 0, 0.4)
    shin = np.linspace(person.joints[4], person.joints[7], 20)
    assert inside(shin, body_primitives(person)).all()


def test_a_body_that_is_not_finite_is_refused():
    with pytest.raises(RadarMeshError, match="not finite"):
        body_primitives(figure(1, (np.nan, 0)))


def test_ros4hri_gets_its_own_postures_and_the_point_between_the_hips():
    names = [Body.of(figure(1, (0, 0), posture=posture)).posture for posture in Posture]
    assert names == ["OTHER", "STANDING", "SITTING", "LAYING"]
    person = figure(1, (2, 1), velocity=(0.5, 0))
    body = Body.of(person)
    assert body.position == pytest.approx((person.joints[1] + person.joints[2]) / 2)
    assert body.velocity == [0.5, 0, 0]


@pytest.mark.parametrize("package", ["moveit", "hri"])
def test_a_bridge_names_its_missing_package(rig, package):
    if importlib.util.find_spec(f"{package}_msgs"):
        pytest.skip("it is installed")
    bridge = rig.start_node(f"{package}_bridge")
    assert bridge.wait(60) == 1
    assert f"ros-$ROS_DISTRO-{package}-msgs" in bridge.log.read_text()


def test_moveit_gets_each_person_keeps_them_while_blind_and_loses_those_who_left(rig):
    moveit = pytest.importorskip("moveit_msgs.msg")
    from moveit_msgs.srv import GetPlanningScene
    from talking import Radar

    name = f"{rig.namespace[1:]}_person_"
    scene = {"table": None, f"{name}99": None}  # One is left from an earlier run.

    def apply(change):
        if change.operation == change.ADD:
            scene[change.id] = change
        else:
            scene.pop(change.id, None)

    def list_names(request, response):
        assert request.components.components == request.components.WORLD_OBJECT_NAMES
        response.scene.world.collision_objects = [moveit.CollisionObject(id=each) for each in scene]
        return response

    rig.node.create_subscription(moveit.CollisionObject, "collision_object", apply, 10)
    rig.node.create_service(GetPlanningScene, "get_planning_scene", list_names)
    rig.start_node("moveit_bridge", timeout=0.5)
    radar, people = Radar(rig), [figure(1, (2, 0)), lying(2, (4, 0))]
    rig.wait(lambda: scene.keys() == {"table", f"{name}1", f"{name}2"}, lambda: radar.report(people))
    added = scene[f"{name}2"]
    assert (added.header.frame_id, len(added.primitives)) == ("radar", len(added.primitive_poses))
    assert {each.type for each in added.primitives} == {
        added.primitives[0].SPHERE,
        added.primitives[0].CYLINDER,
    }
    assert max(pose.position.z for pose in added.primitive_poses) < 0.5
    rig.status("moveit_bridge", b"\x02", "blind")
    assert len(scene) == 3
    rig.wait(lambda: scene.keys() == {"table"}, lambda: radar.report([]))


def test_ros4hri_gets_ids_postures_and_places(rig):
    hri = pytest.importorskip("hri_msgs.msg")
    from geometry_msgs.msg import PointStamped
    from talking import Radar

    label, radar = f"{rig.namespace[1:]}_p3", Radar(rig)
    tracked = rig.listen("/humans/bodies/tracked", hri.IdsList)
    postures = rig.listen(f"/humans/bodies/{label}/posture", hri.BodyPosture)
    places = rig.listen(f"/humans/bodies/{label}/position", PointStamped)
    rig.start_node("hri_bridge")
    rig.wait(lambda: tracked and postures and places, lambda: radar.report([lying(3, (2, 1))]))
    assert (tracked[-1].ids, postures[-1].posture) == ([label], hri.BodyPosture.LAYING)
    assert (places[-1].point.x, places[-1].point.y) == pytest.approx((2, 1), abs=0.15)
    rig.wait(lambda: not tracked[-1].ids, lambda: radar.report([]))
    rig.wait(lambda: not rig.node.count_publishers(f"/humans/bodies/{label}/posture"))
