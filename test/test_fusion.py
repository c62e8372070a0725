"""`Fusion`, on people whose places are known exactly."""

from dataclasses import replace

import numpy as np
import pytest
from bodies import reference_of
from figures import figure, held, lying, seen_from
from hypothesis import given, settings
from hypothesis import strategies as st
from transforms import matrix

from radar_mesh_ros import Fusion, Posture, RadarMeshError, State

POSES = {
    "front": matrix((0, 0, 1.5), (0, 0.2, 0)),
    "back": matrix((6, 1, 2.4), (0.3, 0.6, 3.0)),
    "top": matrix((3, 0, 2.8), (0, np.pi / 2, 0)),
}


class Room:
    """Steps the radars that are named, ten times a second, with people given in the world."""

    def __init__(self, fusion=None):
        self.fusion, self.time, self.history = fusion or Fusion(), 100.0, []

    def run(self, seconds=0.1, **radars):
        """Each radar's people are a list, or a function of the seconds since this call began."""
        for frame in range(round(seconds * 10)):
            for name, people in radars.items():
                people = seen_from(POSES[name], people(frame / 10) if callable(people) else people)
                self.history.append(self.fusion.step(name, people, POSES[name], self.time))
            self.time += 0.1
        return self.history[-1]

    @property
    def ids(self):
        return {person.id for everyone in self.history for person in everyone}

    @property
    def falls(self):
        down = [set(), *({each.id for each in everyone if each.fallen} for everyone in self.history)]
        return sum(len(after - before) for before, after in zip(down, down[1:], strict=False))  # noqa: RUF007


def walker(identity, start, velocity, **fields):
    return lambda t: [figure(identity, np.add(start, np.multiply(velocity, t)), velocity=velocity, **fields)]


def test_one_radar_gives_its_people_in_the_world():
    truth = figure(7, (3, 1), heading=1.0, velocity=(0.5, 0.2))
    (person,) = Room().run(back=[truth])
    for name in ("joints", "velocity", "joint_radius", "vertices"):
        np.testing.assert_allclose(getattr(person, name), getattr(truth, name), atol=1e-4)


def test_radars_are_weighted_by_their_inverse_squared_radius():
    (person,) = Room().run(front=[figure(4, (3, 0), 0.1)], back=[figure(9, (3.25, 0), 0.2)])
    assert person.x == pytest.approx(3.05, abs=1e-3)


def test_each_joint_follows_the_radar_that_is_surer_of_it_and_the_parameters_give_those_joints():
    waving = figure(
        1, (3, 0), np.where(np.isin(range(22), [17, 19, 21]), 0.03, 0.3), angles={"right_raise": 100}
    )
    sitting = figure(1, (3, 0), np.where(np.isin(range(22), [17, 19, 21]), 0.5, 0.05), betas=0.5, gender=0.2)
    (person,) = Room().run(front=[waving], back=[sitting])
    assert np.linalg.norm(waving.joints[21] - sitting.joints[21]) > 0.6
    assert np.linalg.norm(person.joints[21] - waving.joints[21]) < 0.06
    assert np.linalg.norm(person.joints[[7, 8, 20]] - sitting.joints[[7, 8, 20]], axis=1).max() < 0.04
    vertices, joints = reference_of(person)
    np.testing.assert_allclose(person.joints, joints, atol=1e-4)
    np.testing.assert_allclose(person.vertices, vertices, atol=1e-4)


def test_the_radius_shrinks_with_agreement_and_covers_disagreement():
    (agreed,) = Room().run(front=[figure(1, (3, 0), 0.2)], back=[figure(1, (3, 0), 0.2)])
    (disputed,) = Room().run(front=[figure(1, (3, -0.25), 0.2)], back=[figure(1, (3, 0.25), 0.2)])
    assert 0.14 < agreed.joint_radius.min() <= agreed.joint_radius.max() < 0.2
    assert disputed.joint_radius.min() > 0.25


def test_radars_that_disagree_on_front_and_back_do_not_flatten_the_body():
    arms_out = {"raise": 90}
    one, other = figure(1, (3, 0), angles=arms_out), figure(1, (3, 0), heading=np.pi, angles=arms_out)
    (person,) = Room().run(front=[one], back=[other])
    spans = [np.linalg.norm(each.joints[20] - each.joints[21]) for each in (one, person)]
    assert spans[1] == pytest.approx(spans[0], abs=0.05)


def test_the_template_does_not_flip_when_a_radar_of_another_mind_takes_over():
    room, woman = Room(), figure(1, (3, 0), gender=0.1)
    room.run(front=[figure(1, (3, 0))])
    room.run(front=[figure(1, (3, 0))], back=[woman])
    (person,) = room.run(front=[], back=[woman])
    assert all(each.gender > 0.5 for (each,) in room.history)
    np.testing.assert_allclose(person.joints, woman.joints, atol=0.04)


def test_people_without_a_body_model_are_still_placed():
    (person,) = Room().run(front=[figure(1, (3, 0), body=None)], back=[figure(1, (3.2, 0), body=None)])
    assert person.x == pytest.approx(3.1, abs=1e-3)


def test_frames_of_different_times_are_brought_to_the_newest():
    fusion, walking = Fusion(), walker(1, (2, 0), (1.5, 0))
    for name, stamp in (("front", 0.2), ("back", 0.05)):
        (person,) = fusion.step(name, seen_from(POSES[name], walking(stamp)), POSES[name], stamp)
        assert person.x == pytest.approx(2.3, abs=1e-3)
    assert fusion.lag("back") == pytest.approx(0.15)


def test_equal_ids_of_different_radars_are_different_people():
    everyone = Room().run(1, front=[figure(1, (3, 0))], back=[figure(1, (3, 0.9))])
    assert [(each.id, round(each.y, 2)) for each in everyone] == [(1, 0), (2, 0.9)]


def test_two_people_side_by_side_are_paired_as_a_whole():
    front, back = [figure(1, (3, 0)), figure(2, (3, 0.5))], [figure(1, (3, 0.8)), figure(2, (3, 0.3))]
    assert [each.y for each in Room().run(front=front, back=back)] == pytest.approx([0.15, 0.65], abs=1e-3)


@pytest.mark.parametrize("gap", [0.0, 0.5])
def test_an_id_passes_from_one_radar_to_the_next(gap):
    room = Room()
    room.run(2, front=walker(5, (1, 0), (1, 0)), back=[])
    assert not gap or room.run(gap, front=[], back=[]) == []
    room.run(2, front=[], back=walker(8, (3 + gap, 0), (1, 0)))
    assert room.ids == {1}


def test_people_who_pass_each_other_stay_two_though_each_radar_sees_one():
    room = Room()
    first, second = room.run(4, front=walker(1, (1, 0), (1, 0)), back=walker(1, (5, 0.4), (-1, 0)))
    assert {len(everyone) for everyone in room.history[1:]} == {2}
    assert (first.id, first.x, second.id, second.x) == pytest.approx((1, 4.9, 2, 1.1), abs=1e-3)


def test_two_who_were_taken_for_one_part_and_a_double_merges_under_the_older_id():
    room, first = Room(), [figure(1, (3, 0))]
    room.run(1, front=first, back=[figure(1, (3, 0.4))])
    everyone = room.run(2, front=first, back=walker(1, (3, 0.4), (0, 1)))
    assert [(each.id, round(each.y, 1)) for each in everyone] == [(1, 0), (2, 2.3)]
    room.run(2, front=first, back=walker(1, (3, 2.2), (0, -1)))
    assert [each.id for each in room.run(front=first, back=[figure(1, (3, 0.1))])] == [1]


def test_a_fall_stays_with_the_one_who_fell_when_two_part():
    room, down = Room(), [lying(1, (3, 0), fallen=1)]
    room.run(1, front=[figure(1, (3.2, 0.2))], back=down)
    everyone = room.run(2, front=walker(1, (3.2, 0.2), (0, 1)), back=down)
    assert ([(each.id, each.fallen) for each in everyone], room.falls) == ([(1, 1), (2, 0)], 1)


def test_someone_held_by_one_radar_and_seen_walking_away_by_another_is_one_person_and_then_gone():
    room = Room()
    room.run(1, front=[figure(1, (3, 0))], back=[figure(1, (3, 0))])
    room.run(1, front=[held(1, (3, 0))], back=[held(1, (3, 0))])
    (person,) = room.run(3, front=[held(1, (3, 0))], back=walker(1, (3, 0), (0, 1)))
    assert (person.state, person.y) == (State.SEEN, pytest.approx(2.9, abs=1e-3))
    assert {len(everyone) for everyone in room.history} == {1}
    assert room.run(2, front=[held(1, (3, 0))], back=[]) == []
    assert len(room.run(front=[figure(1, (3, 0))], back=[])) == 1  # Its hold wakes: somebody is there.


@pytest.mark.parametrize(
    ("distance", "pace", "ids"), [(0.3, 1, {1}), (1.1, 1, {1}), (1.1, -1, {1, 2}), (2, 1, {1, 2})]
)
def test_someone_who_turns_up_coming_from_a_held_place_is_that_person(distance, pace, ids):
    room = Room()
    room.run(1, front=[figure(1, (3, 0))], back=[])
    room.run(1, front=[held(1, (3, 0))], back=[])
    room.run(3, front=[held(1, (3, 0))], back=walker(4, (3, distance), (0, pace)))
    assert room.ids == ids


def test_a_passer_by_does_not_carry_off_a_held_person():
    room = Room()
    room.run(4, front=[held(1, (3, 0))], back=walker(1, (1, 0.2), (1, 0)))
    (person,) = room.run(front=[held(1, (3, 0))], back=[])
    assert (person.id, person.state, person.x) == (1, State.HELD, pytest.approx(3, abs=1e-3))


def test_a_restarted_radar_that_reuses_an_id_does_not_carry_off_a_held_person():
    room = Room()
    room.run(2, front=[held(1, (3, 0))], back=[figure(1, (3, 0))])
    everyone = room.run(2, front=[held(1, (3, 0))], back=[figure(1, (5, 2))])
    assert [(each.id, each.state) for each in everyone] == [(1, State.HELD), (2, State.SEEN)]


def test_a_passing_ghost_does_not_end_a_hold():
    room = Room()
    room.run(0.7, front=[held(1, (3, 0))], back=walker(1, (3, 0.3), (0, 2)))
    assert [each.state for each in room.run(front=[held(1, (3, 0))], back=[])] == [State.HELD]


def test_a_radar_that_loses_a_walker_and_lingers_behind_makes_no_double():
    room = Room()
    room.run(1, front=[figure(1, (3, 0))], back=[figure(1, (3, 0))])
    (person,) = room.run(2, front=[figure(1, (3, 0), confidence=0.3)], back=walker(1, (3, 0), (0, 0.8)))
    assert person.y == pytest.approx(1.52, abs=1e-3)
    assert len(room.run(front=[held(1, (3, 0))], back=[figure(1, (3, 1.6))])) == 1


def test_someone_held_by_both_is_where_they_were_seen_last():
    room = Room()
    room.run(1, front=[figure(1, (3, 0))], back=[figure(1, (3, 0))])
    room.run(1, front=[held(1, (3, 0))], back=walker(1, (3, 0), (0.5, 0)))
    (person,) = room.run(front=[held(1, (3, 0))], back=[held(1, (3.5, 0))])
    assert (person.state, person.x) == (State.HELD, pytest.approx(3.5, abs=1e-3))


def test_one_fall_is_one_fall_whichever_radars_see_it_and_lasts_until_they_get_up():
    room, standing = Room(), [figure(1, (3, 0))]
    room.run(1, front=standing, back=standing)
    (person,) = room.run(0.4, front=[lying(1, (3, 0), fallen=1)], back=standing)
    assert (person.fallen, person.posture) == (1, Posture.LYING)
    room.run(1, front=[lying(1, (3, 0), fallen=1)], back=[lying(1, (3, 0), fallen=1)])
    down = lying(1, (3, 0), fallen=1, state=State.HELD)
    (person,) = room.run(3, front=[down], back=[down])
    assert (person.fallen, person.posture, person.state) == (1, Posture.LYING, State.HELD)
    assert not room.run(front=[down], back=standing)[0].fallen
    assert not room.run(1, front=[lying(1, (3, 0), fallen=1)], back=standing)[0].fallen
    assert room.falls == 1
    room.run(1, front=standing, back=standing)
    room.run(front=standing, back=[lying(1, (3, 0), fallen=1)])
    assert room.falls == 2


def test_a_fall_outlasts_the_only_radar_that_saw_it():
    room = Room()
    room.run(1, front=[lying(1, (3, 0), fallen=1)], back=[lying(1, (3, 0))])
    assert room.run(5, back=[lying(1, (3, 0))])[0].fallen
    assert not room.run(2, back=[figure(1, (3, 0))])[0].fallen


def test_a_blind_radar_is_named_and_its_people_are_held_until_it_returns():
    room = Room(Fusion(["front", "back", "top"]))
    room.run(1, front=walker(1, (2, 0), (1, 0)), back=[])
    assert room.fusion.blind == ["top"]
    (person,) = room.run(30, back=[], top=[])
    assert (person.state, person.x, *person.velocity) == pytest.approx((State.HELD, 2.9, 0, 0, 0), abs=1e-3)
    assert person.joint_radius.min() > 1
    assert "'front' is blind" in room.fusion.suspicion
    assert "back" not in room.fusion.suspicion
    (person,) = room.run(front=[figure(1, (4, 0))], back=[], top=[])
    assert (person.id, person.state, room.fusion.suspicion) == (1, State.SEEN, "")


def test_clear_held_forgets_only_the_held_and_reset_everyone():
    room, people = Room(), [figure(1, (2, 0)), held(2, (4, 0))]
    room.run(front=people)
    assert room.fusion.clear_held() == 1
    assert [each.id for each in room.run(front=people)] == [1]
    room.fusion.reset()
    assert [each.id for each in room.run(front=people)] == [3, 4]


def test_recordings_that_loop_together_raise_no_suspicion():
    room, people = Room(), [figure(1, (3, 0))]
    room.run(3, front=people, back=people)
    room.time = 100.0
    (person,) = room.run(3, front=people, back=people)
    assert (person.state, room.fusion.suspicion) == (State.SEEN, "")


def test_a_radar_on_another_clock_is_named_counts_and_can_go_blind():
    fusion = Fusion()
    for frame in range(40):
        if frame < 20:
            fusion.step(
                "front", seen_from(POSES["front"], [figure(1, (3, 0))]), POSES["front"], 1.8e9 + frame / 10
            )
        everyone = fusion.step(
            "back", seen_from(POSES["back"], [figure(1, (5, 0))]), POSES["back"], frame / 10
        )
        if frame == 19:
            assert [each.state for each in everyone] == [State.SEEN, State.SEEN]
            assert "'back' are 1800000000.0 s behind those of 'front'" in fusion.suspicion
    assert ([each.state for each in everyone], fusion.blind) == ([State.HELD, State.SEEN], ["front"])


@pytest.mark.parametrize(
    ("people", "pose", "stamp", "words"),
    [
        ([], np.eye(3), 0, "shape"),
        ([], matrix((0, 0, -1)), 0, "above the floor"),
        ([], np.eye(4), np.nan, "stamp"),
        ([figure(1, (1, 0))] * 2, np.eye(4), 0, "same id"),
        ([figure(1, (1, 0))] * 101, np.eye(4), 0, "limit is 100"),
        ([replace(figure(1, (1, 0)), joint_radius=np.full(22, np.nan))], np.eye(4), 0, "not finite"),
    ],
)
def test_a_bad_step_is_refused_and_changes_nothing(people, pose, stamp, words):
    room = Room()
    room.run(front=[figure(1, (3, 0))])
    with pytest.raises(RadarMeshError, match=words):
        room.fusion.step("front", people, pose, stamp)
    assert [each.id for each in room.run(back=[])] == [1]


_REPORTS = st.lists(
    st.tuples(st.integers(1, 4), st.floats(1, 4), st.floats(-1, 1), st.booleans()),
    unique_by=lambda each: each[0],
)


@settings(max_examples=40)
@given(st.lists(st.tuples(st.sampled_from(list(POSES)), _REPORTS, st.floats(-2, 2)), min_size=5, max_size=15))
def test_whatever_the_radars_say_nobody_seen_is_lost_and_nobody_is_invented(steps):
    fusion, stamp, latest = Fusion(), 0.0, {}
    for name, reports, elapsed in steps:
        stamp += elapsed
        latest[name] = [(figure if seen else held)(identity, (x, y)) for identity, x, y, seen in reports]
        everyone = fusion.step(name, seen_from(POSES[name], latest[name]), POSES[name], stamp)
        ids, seen = (
            [each.id for each in everyone],
            [each for each in latest[name] if each.state == State.SEEN],
        )
        assert ids == sorted(set(ids))
        assert len(seen) <= sum(each.state == State.SEEN for each in everyone)
        assert len(everyone) <= sum(map(len, latest.values()))
        strayed = 0.5 * fusion.lag(name)  # A late frame says only roughly where they are now.
        for person in seen:
            misses = [
                np.linalg.norm(each.joints[0] - person.joints[0]) - 2 * each.joint_radius[0]
                for each in everyone
            ]
            assert min(misses) < strayed
