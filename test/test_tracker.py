import math
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from radar_mesh_ros import State
from radar_mesh_ros.core.grid import Grid
from radar_mesh_ros.core.pose import Mount, Pose
from radar_mesh_ros.perception.detection import Detection
from radar_mesh_ros.perception.field import BoxField, RoundField
from radar_mesh_ros.perception.tracker import MAX_HELD, MAX_SEEN, Tracker

SPOTS = [(x, y) for x in (1.0, 2.4, 3.8, 5.2, 6.6) for y in (-3.5, -2.1, -0.7, 0.7, 2.1, 3.5)]
WALL, CEILING = Pose(Mount(1.5)), Pose(Mount(2.6, math.pi / 2))
BOX, ROUND = BoxField(Grid()), RoundField(10)


class Room:
    """A tracker that is fed places at 10 Hz. A place is x, y and optionally the pelvis's height."""

    def __init__(self, field=BOX, pose=WALL, exits=()):
        self.tracker, self.pose = Tracker(field, field is BOX, exits), pose

    def feed(self, places, frames=1, probability=0.999, fresh=True):
        for _ in range(frames):
            found = [Detection((*place, 0.9)[:3], probability, fresh) for place in places]
            people = self.tracker.update(found, 0.1, self.pose)
        return people

    def wait(self, seconds, others=()):
        return self.feed(others, round(10 * seconds))

    def walk(self, *corners, speed=1.1, others=()):
        for start, end in pairwise(corners):
            steps = max(round(math.dist(start[:2], end[:2]) / speed * 10), 1)
            for place in np.linspace(start, end, steps, endpoint=False).tolist():
                people = self.feed([*others, place])
        return people


def states(people):
    return [(person.id, person.state) for person in people]


def test_two_people_keep_their_ids_as_they_pass_each_other():
    room = Room()
    for y in np.arange(-2, 2, 0.15):
        first, second = room.feed([(3.0, y), (3.5, -y)][:: 1 if y < 0 else -1])
        assert (first.id, first.centre[0], second.id, second.centre[0]) == (1, 3.0, 2, 3.5)


def test_assignment_is_best_for_everybody_rather_than_for_the_nearest_pair():
    room = Room()
    room.feed([(3, 0), (3, 0.6)], 10)
    assert [person.centre[1] for person in room.feed([(3, 0.35), (3, 0.95)])] == [0.35, 0.95]


def test_doubtful_detections_never_become_a_person_but_keep_one():
    room = Room()
    assert room.feed([(3, 0)], 100, probability=0.6) == []
    room.feed([(4, 1)], 25)
    assert states(room.feed([(4, 1)], 20, probability=0.6)) == [(1, State.SEEN)]


def test_a_passable_likeness_counts_only_if_it_moves():
    room = Room()
    room.feed([(3, 0)], probability=0.99)  # one lucky frame
    assert room.feed([(3, 0)], 50, probability=0.77) == []
    for x in np.arange(3, 4.2, 0.1):
        people = room.feed([(x, 0)], probability=0.77)
    assert people
    assert room.feed([(4.2, 0)], 100, probability=0.77)


def test_a_glimpse_is_not_held():
    room = Room()
    assert room.feed([(3, 0)], 3)
    assert room.wait(2) == []


@pytest.mark.parametrize("field", [BOX, ROUND])
@pytest.mark.parametrize(
    "way",
    [
        [(5, 0), (3, 0)],
        [(3, -1), (3, 1)],
        [(2, 0), (4, 0)],
        [(3, 0), (0.5, 0)],
        [(2, 0), (0.4, 0.8)],
        [(3, 0, 0.9), (5.4, 0, 0.9), (5.9, 0, 0.3)],
        [(2, 0, 0.9), (2, 2.4, 0.9), (2, 2.9, 0.3)],
    ],
    ids=["inward", "across", "outward", "near", "near and aside", "fall at the far edge", "fall at the side"],
)
def test_whoever_vanishes_without_leaving_is_held(field, way):
    room = Room(field)
    room.walk(*way)
    assert states(room.wait(60)) == [(1, State.HELD)]


@pytest.mark.parametrize("field", [BOX, ROUND])
def test_stopping_at_the_edge_is_not_leaving(field):
    room = Room(field)
    room.walk((3, 0), (5.7, 0))
    room.walk((5.7, 0), (5.8, 0), speed=0.25)
    assert states(room.wait(60)) == [(1, State.HELD)]


@pytest.mark.parametrize(
    ("field", "pose", "way"),
    [
        (BOX, WALL, [(3, 0), (5.9, 0)]),
        (BOX, WALL, [(4, 0), (4, -2.9)]),
        (BOX, WALL, [(3, 2), (0.6, 2)]),
        (ROUND, WALL, [(3, 0), (6.5, 1)]),
        (ROUND, WALL, [(2, 0), (2, 2.6)]),
        (ROUND, CEILING, [(1, 0), (-2, 0)]),
        (ROUND, CEILING, [(0, 0), (1, -1.7)]),
        (ROUND, Pose(Mount(1.5), 10, 20, math.pi / 2), [(10, 23), (9, 26.5)]),
    ],
)
def test_walking_out_of_a_far_or_side_edge_is_leaving(field, pose, way):
    room = Room(field, pose)
    assert room.walk(*way)
    assert room.wait(1) == []


def test_an_unknown_edge_moves_out_to_where_people_have_been_seen():
    room = Room(ROUND)
    room.walk((9, 0), (3, 0), (6.5, 1))
    assert states(room.wait(9)) == [(1, State.HELD)]


def test_somebody_whom_the_radar_turns_away_from_is_held():
    room = Room(ROUND)
    for yaw in np.arange(0, 1.2, 0.1):
        room.pose = Pose(WALL.mount, yaw=yaw)
        room.feed([(3, 0)])
    assert states(room.wait(9)) == [(1, State.HELD)]


@pytest.mark.parametrize(("end", "left"), [([], True), ([(3, 1.9, 0.3)], False)], ids=["walks", "falls"])
def test_a_declared_exit_takes_those_who_walk_through_it(end, left):
    room = Room(exits=[(3, 1.5, 0.5)])
    room.walk((3, -1, 0.9), (3, 1.4, 0.9), *end)
    assert (room.wait(1) == []) == left


@pytest.mark.parametrize(
    ("empty_seconds", "speed", "left"), [(3, 1.1, True), (0.1, 1.1, False), (3, 0.4, False)]
)
def test_a_place_where_a_newcomer_came_walking_in_is_an_exit(empty_seconds, speed, left):
    room = Room()
    room.wait(empty_seconds)
    room.walk((3, 1.5), (3, -1), speed=speed)
    room.walk((3, -1), (3, 1.5))
    assert (room.wait(1) == []) == left


@pytest.mark.parametrize(
    ("seconds", "place"), [(0.4, (3, 1.2)), (1, (3.5, 1.5)), (2.5, (4.5, 2)), (30, (3, 1.5))]
)
def test_a_lost_walker_who_turns_up_within_a_walk_is_the_same_person(seconds, place):
    room = Room(ROUND)
    room.walk((3, -2), (3, 0))
    room.wait(seconds)
    assert states(room.feed([place], 20)) == [(1, State.SEEN)]


@pytest.mark.parametrize(
    ("way", "seconds", "place"),
    [
        ([(2, -1), (2, 0)], 0.7, (6, 1)),
        ([(2, -1), (2, 0)], 30, (4.8, 1)),
        ([(4, 0), (0.5, 0)], 3, (3, 1)),
        ([(3, -1, 0.9), (3, 0, 0.9), (3, 0.6, 0.2)], 3, (4.5, 2)),
    ],
    ids=["too soon", "long after", "near", "fallen"],
)
def test_a_newcomer_erases_nobody(way, seconds, place):
    room = Room(ROUND)
    room.walk(*way)
    room.wait(seconds)
    assert states(room.feed([place], 20)) == [(1, State.HELD), (2, State.SEEN)]


def test_a_passer_by_neither_takes_nor_ends_a_hold():
    room = Room()
    room.feed([(3, 0)], 20)
    room.wait(1)
    people = room.walk((2.5, -2.5), (2.5, 2.5))
    assert states(people) == [(1, State.HELD), (2, State.SEEN)]
    assert people[0].centre[:2] == (3, 0)


def test_stepping_over_somebody_on_the_floor_does_not_erase_them():
    room = Room()
    room.feed([(3, 0, 0.2)], 20)
    room.wait(1)
    room.walk((3, -2.5), (3, 0))
    assert states(room.feed([(3, 0)], 30)) == [(1, State.HELD), (2, State.SEEN)]


def test_a_ghost_that_keeps_step_behind_a_walker_is_not_held():
    room = Room(ROUND)
    room.walk((1.5, 0), (2, 0))
    for x in np.arange(2, 4, 0.1):
        room.feed([(x, 0), (x + 0.5, 2)][: 1 + (x < 3.8)], probability=0.97)
    assert states(room.feed([(4, 0)], 20)) == [(1, State.SEEN)]


def test_a_glimpse_does_not_lead_a_held_person_away():
    room = Room()
    room.feed([(3, 0)], 20)
    room.wait(1)
    room.feed([(3.9, 0.5)], 3)
    assert [(person.id, person.centre[:2]) for person in room.wait(2)] == [(1, (3, 0))]


def test_someone_who_moved_during_a_gap_leaves_no_body_behind():
    room = Room()
    room.feed([(3, 0)], 20)
    room.tracker.skip(5)
    assert states(room.feed([])) == [(1, State.HELD)]
    assert [(person.id, person.centre[:2]) for person in room.feed([(5, 2)], 10)] == [(1, (5, 2))]


def test_someone_who_could_not_have_come_so_far_in_a_gap_is_a_newcomer():
    room = Room()
    room.feed([(1.5, -1)], 20)
    room.tracker.skip(1.1)
    assert states(room.feed([(5, 1)], 20)) == [(1, State.HELD), (2, State.SEEN)]


def test_a_walker_who_returns_after_a_gap_does_not_end_anothers_hold():
    room = Room()
    room.walk((5, -2), (5, 0), others=[(3, 0)])
    room.tracker.skip(5)
    assert [person.centre[:2] for person in room.feed([(2, 2)], 30)] == [(3, 0), (2, 2)]


def test_held_people_never_crowd_out_seen_ones():
    room = Room(ROUND)
    for start in (0, 8, 16):
        people = room.feed(SPOTS[start : start + MAX_SEEN], 40)
        assert sum(person.state == State.SEEN for person in people) == MAX_SEEN
    assert sum(person.state == State.HELD for person in people) == MAX_HELD
    assert [person.id for person in room.wait(2)] == list(range(9, 25))


@given(
    st.lists(
        st.tuples(
            st.lists(st.tuples(st.floats(0, 7), st.floats(-3, 3), st.floats(0, 1)), max_size=20),
            st.integers(1, 12),
            st.floats(0.2, 1),
            st.sampled_from([0, 0, 0, 2]),
        ),
        max_size=12,
    )
)
def test_limits_hold_and_ids_are_never_reused(script):
    room, gone, present = Room(), set(), set()
    for places, frames, probability, gap in script:
        if gap:
            room.tracker.skip(gap)
        people = room.feed(places, frames, probability)
        ids = {person.id for person in people}
        assert len(ids) == len(people)
        assert not ids & gone
        assert sum(person.state == State.SEEN for person in people) <= MAX_SEEN
        assert sum(person.state == State.HELD for person in people) <= MAX_HELD
        assert all(0 <= person.confidence <= 1 for person in people)
        gone, present = gone | (present - ids), ids


def test_a_ghost_that_borrows_a_lost_walkers_id_leaves_no_body_behind():
    room = Room(ROUND)
    room.walk((3, -2), (3, 0))
    room.wait(1)
    room.feed([(4.5, 0)], 2)
    assert states(room.feed([(3, 1.8)], 20)) == [(1, State.SEEN)]


def test_an_old_candidate_can_turn_out_to_be_a_person_who_came_later():
    room = Room(ROUND)
    room.feed([(4, 0)], 5, probability=0.7)
    for _ in range(20):
        room.tracker.update(
            [Detection((3, 0, 0.9), 0.999, True), Detection((4, 0, 0.9), 0.7, True)], 0.1, WALL
        )
    room.feed([(4, 0)], 5, probability=0.7)
    assert states(room.feed([(4, 0)], 10)) == [(1, State.SEEN)]


def test_a_weak_double_beside_a_walker_neither_takes_their_id_nor_stays():
    room, rng = Room(ROUND), np.random.default_rng(0)
    for y in np.arange(-2, 2, 0.08):
        angle = rng.uniform(0, 2 * np.pi)
        double = Detection(
            (3 + 0.55 * np.cos(angle), y + 0.55 * np.sin(angle), 0.9), rng.uniform(0.2, 0.85), True
        )
        people = room.tracker.update(
            [Detection((3, y + rng.normal(0, 0.08), 0.9), 0.999, True), double], 0.1, WALL
        )
        assert states(people) == [(1, State.SEEN)]


def test_a_second_person_who_is_sure_is_held_behind_the_first():
    room = Room(ROUND)
    room.feed([(2, 0)], 10)
    room.feed([(2, 0), (4.5, 1)], 15)
    assert states(room.wait(3, others=[(2, 0)])) == [(1, State.SEEN), (2, State.HELD)]


def test_the_detectors_memory_does_not_keep_somebody_who_has_left():
    room = Room(ROUND)
    room.walk((3, 0), (6.5, 0))
    assert room.feed([(6.4, 0, 0.4)], 15, fresh=False) == []
