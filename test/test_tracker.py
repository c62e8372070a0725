import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from radar_mesh_ros import State
from radar_mesh_ros.core.grid import Grid
from radar_mesh_ros.perception.detection import Detection
from radar_mesh_ros.perception.field import BoxField
from radar_mesh_ros.perception.tracker import MAX_HELD, MAX_SEEN, Tracker

SPOTS = [(x, y) for x in (1.0, 2.2, 3.4, 4.6, 5.75) for y in (-2.75, -1.65, -0.55, 0.55, 1.65, 2.75)]


def feed(tracker, places, frames=1, probability=0.999, fresh=True):
    for _ in range(frames):
        people = tracker.update([Detection((x, y, 0.9), probability, fresh) for x, y in places], 0.1)
    return people


def test_two_people_keep_their_ids_as_they_pass_each_other():
    tracker = Tracker(BoxField(Grid()))
    for y in np.arange(-2, 2, 0.15):
        first, second = feed(tracker, [(3.0, y), (3.5, -y)][:: 1 if y < 0 else -1])
        assert (first.id, first.centre[0], second.id, second.centre[0]) == (1, 3.0, 2, 3.5)


def test_doubtful_detections_never_become_a_person_but_keep_one():
    tracker = Tracker(BoxField(Grid()))
    assert feed(tracker, [(3, 0)], 100, probability=0.6) == []
    feed(tracker, [(4, 1)], 25)
    assert [person.state for person in feed(tracker, [(4, 1)], 20, probability=0.6)] == [State.SEEN]


def test_a_glimpse_is_not_held():
    tracker = Tracker(BoxField(Grid()))
    assert feed(tracker, [(3, 0)], 3)
    assert feed(tracker, [], 20) == []


def test_someone_who_walks_up_and_stops_is_held():
    tracker = Tracker(BoxField(Grid()))
    for x in [*np.arange(5, 3, -0.12), 2.97, 2.93, 2.91, 2.9]:
        feed(tracker, [(x, 0)])
    assert [person.state for person in feed(tracker, [], 600)] == [State.HELD]


def test_the_localisers_memory_of_a_walker_does_not_pass_for_standing():
    tracker = Tracker(BoxField(Grid()))
    for x in np.arange(5, 3, -0.1):
        feed(tracker, [(x, 0)])
    feed(tracker, [(3.1, 0)], 6, fresh=False)
    assert feed(tracker, [], 14) == []


def test_someone_who_fades_at_the_edge_has_left():
    tracker = Tracker(BoxField(Grid()))
    feed(tracker, [(3, 2.95)], 30)
    assert feed(tracker, [], 20) == []


def test_a_passer_by_neither_takes_nor_ends_a_hold():
    tracker = Tracker(BoxField(Grid()))
    feed(tracker, [(3, 0)], 20)
    feed(tracker, [], 10)
    for y in np.arange(-2.5, 2.5, 0.1):
        people = feed(tracker, [(2.5, y)])
    assert [(person.id, person.state, person.centre[0]) for person in people] == [
        (1, State.HELD, 3),
        (2, State.SEEN, 2.5),
    ]


def test_held_people_never_crowd_out_seen_ones():
    tracker = Tracker(BoxField(Grid()))
    for start in (0, 8, 16):
        people = feed(tracker, SPOTS[start : start + MAX_SEEN], 20)
        assert sum(person.state == State.SEEN for person in people) == MAX_SEEN
    assert sum(person.state == State.HELD for person in people) == MAX_HELD
    assert [person.id for person in feed(tracker, [], 20)] == list(range(9, 25))


@given(
    st.lists(
        st.tuples(st.lists(st.sampled_from(SPOTS), unique=True), st.integers(1, 12), st.floats(0.2, 1)),
        max_size=12,
    )
)
def test_limits_hold_and_ids_are_never_reused(script):
    tracker, gone, present = Tracker(BoxField(Grid())), set(), set()
    for places, frames, probability in script:
        people = feed(tracker, places, frames, probability)
        ids = {person.id for person in people}
        assert len(ids) == len(people)
        assert not ids & gone
        assert sum(person.state == State.SEEN for person in people) <= MAX_SEEN
        assert sum(person.state == State.HELD for person in people) <= MAX_HELD
        assert all(0 <= person.confidence <= 1 for person in people)
        gone, present = gone | (present - ids), ids


def test_a_passable_likeness_counts_only_if_it_moves():
    tracker = Tracker(BoxField(Grid()))
    feed(tracker, [(3, 0)], probability=0.99)  # one lucky frame
    assert feed(tracker, [(3, 0)], 50, probability=0.77) == []
    for x in np.arange(3, 4.2, 0.1):
        people = feed(tracker, [(x, 0)], probability=0.77)
    assert people
    assert feed(tracker, [(4.2, 0)], 100, probability=0.77)


def test_someone_who_moved_during_a_gap_leaves_no_body_behind():
    tracker = Tracker(BoxField(Grid()))
    feed(tracker, [(3, 0)], 20)
    tracker.skip(5)
    assert [person.state for person in feed(tracker, [])] == [State.HELD]
    assert [person.centre[:2] for person in feed(tracker, [(5, 2)], 3)] == [(5, 2)]


def test_a_walker_who_returns_after_a_gap_does_not_end_anothers_hold():
    tracker = Tracker(BoxField(Grid()))
    for y in np.arange(-2, 0, 0.1):
        feed(tracker, [(3, 0), (5, y)])
    tracker.skip(5)
    assert [person.centre[:2] for person in feed(tracker, [(2, 2)], 30)] == [(3, 0), (2, 2)]
