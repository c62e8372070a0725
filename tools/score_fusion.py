"""Score `Fusion` on rooms with two simulated radars: `python tools/score_fusion.py MODEL [ROOMS] [SEED]`.

A frame is right if the people reported are exactly those present, each within 0.75 m along the floor. Errors
are of the joints, over the people whom both radars and the fusion have in that frame.
"""

import argparse
import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from radar_mesh_ros import Fusion, Person, Pipeline, RadarMeshError
from radar_mesh_ros.core.arrays import Floats
from radar_mesh_ros.core.pose import Mount, Pose
from radar_mesh_ros.lab.simulation.scenarios import scenario

KINDS = ("wander", "pair", "sit", "fall", "pair", "lie_down", "exercise", "approach", "door")
MIDDLE = 3.0
"""The radars look at the floor this far along x [m]."""
NEAR = 0.75
"""[m]."""
SETTLING = 2.0
"""Not scored: so many seconds from the start, and after somebody leaves."""


@dataclass(frozen=True)
class Room:
    """What two radars made of one scenario."""

    kind: str
    poses: list[Pose]
    stamps: Floats
    people: list[list[list[Person] | None]]
    """By radar and frame, in the sensor frame; None while it is blind."""
    truths: list[Floats | None]
    """By frame, (person, 22, 3) joints [m, world]; None where it is not scored."""


def _aimed(bearing: float, rng: np.random.Generator) -> Pose:
    """A radar on a wall, 1 to 2.4 m up, that looks at the middle of the room along `bearing` [rad]."""
    height = rng.uniform(1, 2.4)
    mount = Mount(height, math.atan2(height - 1, MIDDLE))
    return Pose(mount, MIDDLE * (1 - math.cos(bearing)), -MIDDLE * math.sin(bearing), bearing)


def run_room(model: str, seed: int) -> Room:
    """Simulate a room, with its radars a quarter to half a turn apart, and run a pipeline on each."""
    kind, rng = KINDS[seed % len(KINDS)], np.random.default_rng(seed)
    script = scenario(kind, seed)
    script = replace(script, seconds=script.seconds and min(script.seconds, 20))
    leavers = [person for person in script.people if math.isfinite(person.leaves)]
    exits = [(*person.motion.pelvis[-1, :2], 0.6) for person in leavers]
    poses = [_aimed(0, rng), _aimed(rng.choice([-1, 1]) * rng.uniform(math.pi / 2, math.pi), rng)]
    outputs = []
    for number, pose in enumerate(poses):
        take, pipeline = (
            script.record("points" if model == "ti" else "tensor", pose, number),
            Pipeline(model, exits=exits),
        )
        own: list[list[Person] | None] = []
        for frame in take.scene.frames():
            try:
                own.append(pipeline.step(frame.points, frame.stamp, pose))
            except RadarMeshError:
                own.append(None)
        outputs.append(own)
    joints, stamps, changes = (
        pose.to_world(take.scene.labels.joints),
        take.scene.stamps,
        [0, *(each.leaves for each in leavers)],
    )
    truths = [
        None
        if any(0 <= stamp - change < SETTLING for change in changes)
        else joints[take.present[:, index], index]
        for index, stamp in enumerate(stamps)
    ]
    return Room(kind, poses, stamps, outputs, truths)


def _matches(people: Sequence[Person], truth: Floats) -> dict[int, Person]:
    """By index in (person, 22, 3) `truth`, who was reported near them."""
    distances = cdist(truth[:, 0, :2], np.reshape([each.joints[0, :2] for each in people], (-1, 2)))
    pairs = zip(*linear_sum_assignment(np.minimum(distances, 2 * NEAR)), strict=True)
    return {row: people[column] for row, column in pairs if distances[row, column] < NEAR}


def score_room(room: Room) -> dict[str, Floats]:
    """Sums and counts, as (sum or count, first radar or second radar or fusion) for each measure."""
    fusion, tally = Fusion(), defaultdict[str, Floats](lambda: np.zeros((2, 3)))
    fused: list[Person] = []
    ids: list[set[int]] = [set(), set(), set()]
    down: list[set[int]] = [set(), set(), set()]
    for index, (stamp, truth) in enumerate(zip(room.stamps, room.truths, strict=True)):
        views = []
        for name, (pose, outputs) in enumerate(zip(room.poses, room.people, strict=True)):
            if (people := outputs[index]) is not None:
                fused = fusion.step(str(name), people, pose, stamp)
            views.append([person.transformed(pose) for person in people or []])
        views.append(fused)
        for column, people in enumerate(views):
            ids[column] |= {person.id for person in people}
            fallen = {person.id for person in people if person.fallen}
            tally["fall events a fall" if room.kind == "fall" else "false fall events"][0, column] += len(
                fallen - down[column]
            )
            down[column] = fallen
        if truth is None:
            continue
        matches = [_matches(people, truth) for people in views]
        for column, (people, found) in enumerate(zip(views, matches, strict=True)):
            tally["right frames, %"][:, column] += 100 * (len(people) == len(found) == len(truth)), 1
            for row in set(matches[0]).intersection(*matches):
                errors = np.linalg.norm(found[row].joints - truth[row], axis=1)
                tally["joint error, mm"][:, column] += 1000 * errors.mean(), 1
                tally["within joint_radius, %"][:, column] += (
                    100 * (errors < found[row].joint_radius).mean(),
                    1,
                )
    tally["ids a person"] += [
        list(map(len, ids)),
        [max(len(each) for each in room.truths if each is not None)] * 3,
    ]
    tally["fall events a fall"][1] += room.kind == "fall"
    return tally


def report(rooms: Iterable[Room]) -> None:
    """Print the means. "Better" is the radar that had the lower error in each room, chosen with hindsight."""
    total = defaultdict[str, Floats](lambda: np.zeros((2, 3)))
    for tally in map(score_room, rooms):
        order = [*np.argsort(tally["joint error, mm"][0, :2]), 2]
        for name, sums in tally.items():
            total[name] += sums[:, order]
    print(f"{'':24}{'better':>8}{'worse':>8}{'fused':>8}")
    for name, (sums, counts) in sorted(total.items()):
        print(f"{name:24}" + "".join(f"{value:8.2f}" for value in sums / np.maximum(counts, 1)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=["ti", "vayyar"])
    parser.add_argument("rooms", type=int, nargs="?", default=45)
    parser.add_argument("seed", type=int, nargs="?", default=1000)
    args = parser.parse_args()
    report(run_room(args.model, args.seed + number) for number in range(args.rooms))
