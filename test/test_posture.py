"""Posture and falls, from the true joints of scripted people with a network's worth of noise."""

import numpy as np
import pytest

from radar_mesh_ros.core.body.model import load_body
from radar_mesh_ros.core.body.person import Posture
from radar_mesh_ros.core.pose import Mount
from radar_mesh_ros.lab.simulation.actors import cast, labels_of
from radar_mesh_ros.lab.simulation.moves import FALLS
from radar_mesh_ros.lab.simulation.performer import Performer
from radar_mesh_ros.perception.posture import PostureWatch

MOUNT = Mount(2.4, 0.7, 1.0)


def watched(script, seed=0, rate=10):
    """The performer, and for each frame its time, the watch that has seen it, and the pelvis's height."""
    rng = np.random.default_rng(seed)
    performer = script(Performer((3, 0), rng.uniform(0, 6), rng).stay(1.5))
    stamps, watch = np.arange(0, performer.seconds, 1 / rate), PostureWatch()
    (joints,) = labels_of(
        [cast(load_body(), performer.motion.sampled(stamps), rng)], MOUNT, len(stamps)
    ).joints

    def frames():
        for stamp, true in zip(stamps, joints, strict=True):
            watch.see(true + rng.normal(0, 0.015, true.shape), MOUNT, stamp)
            yield stamp, watch, MOUNT.to_floor(true[0])[2]

    return performer, frames()


@pytest.mark.parametrize("rate", [8, 30])
@pytest.mark.parametrize("way", FALLS)
def test_a_fall_is_flagged_at_once_and_until_they_get_up(way, rate):
    performer, frames = watched(lambda each: each.fall(way).stay(3).get_up().stay(2), rate=rate)
    (impact,) = performer.falls
    for stamp, watch, _ in frames:
        if stamp < impact - 0.6:
            assert not watch.fallen
        elif impact + 0.5 < stamp < impact + 3:
            assert (watch.fallen, watch.posture) == (True, Posture.LYING)
    assert (watch.fallen, watch.posture) == (False, Posture.STANDING)


@pytest.mark.parametrize("way", FALLS)
def test_somebody_who_vanishes_on_the_way_down_has_fallen(way):
    _, frames = watched(lambda each: each.fall(way).stay(1), rate=30)
    watch = next(watch for _, watch, pelvis in frames if pelvis < 0.42)
    watch.lose()
    assert (watch.fallen, watch.posture) == (True, Posture.LYING)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("script", "posture"),
    [
        (lambda each: each.lie_down(), Posture.LYING),
        (lambda each: each.lie_down(bed=0.5), Posture.LYING),
        (lambda each: each.sit_down(seconds=0.8).work(2), Posture.SITTING),
        (lambda each: each.sit_down(on_floor=True), Posture.SITTING),
        (lambda each: each.exercise(3, "squats").exercise(2, "jumping"), Posture.STANDING),
        (lambda each: each.exercise(3, "bending").walk((1, 1)), Posture.STANDING),
    ],
    ids=["floor", "bed", "chair", "sitting on the floor", "squats and jumps", "bending and walking"],
)
def test_other_ways_down_are_no_falls(script, posture, seed):
    _, frames = watched(lambda each: script(each).stay(1.5), seed)
    for _, watch, _ in frames:
        assert not watch.fallen
    watch.lose()
    assert (watch.fallen, watch.posture) == (False, posture)


@pytest.mark.parametrize(("pelvis", "posture"), [(0.68, Posture.LYING), (0.9, Posture.STANDING)])
def test_a_flat_trunk_over_hanging_legs_is_in_bed_or_stooping_by_its_height(pelvis, posture):
    joints = np.tile([3.0, 0, pelvis], (22, 1))
    joints[12] += (0.5, 0, 0.05)
    joints[[4, 5], 2] -= 0.38
    watch = PostureWatch()
    watch.see(MOUNT.to_sensor(joints), MOUNT, 0.0)
    assert watch.posture == posture
