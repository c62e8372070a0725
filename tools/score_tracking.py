"""Print the simulated figures of docs/tracking.md: who is kept, who is gone, falls, drives and arms.

python tools/score_tracking.py vayyar [--scenes 40] [--first-seed 1000] [--only fall leave]
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import SupportsFloat

import numpy as np

from radar_mesh_ros import Person, Pipeline, RadarMeshError, State
from radar_mesh_ros.core.arrays import Bools, Floats
from radar_mesh_ros.core.pose import Mount
from radar_mesh_ros.lab.parallel import parallel_map
from radar_mesh_ros.lab.simulation.scenario import Take
from radar_mesh_ros.lab.simulation.scenarios import scenario
from radar_mesh_ros.perception.model import Model

NEAR = 0.75
"""A reported pelvis this near the true one, along the floor, is that person's [m]."""
SETTLING, DEADLINE = 1.5, 2.0
"""Seconds at the start that are not scored; and within which a fall or a departure must be reported."""
Figures = Iterator[tuple[str, SupportsFloat]]


@dataclass(frozen=True)
class Run:
    """What a pipeline made of one take."""

    take: Take
    people: list[list[Person]]
    """For each frame, in the world."""

    @property
    def stamps(self) -> Floats:
        """(frame,) [s]."""
        return self.take.scene.stamps

    def nearest(self, frame: int) -> Person | None:
        """Whoever is reported at the first true person's place."""
        scene = self.take.scene
        truth = scene.pose(frame).to_world(scene.labels.joints[0, frame, 0])
        near = [each for each in self.people[frame] if np.linalg.norm((each.joints[0] - truth)[:2]) < NEAR]
        return near[0] if near else None

    def after(self, seconds: float) -> Bools:
        """(frame,) which frames come after a time."""
        return self.stamps > seconds


def staying(run: Run) -> Figures:
    """Of somebody who ends up still in the room."""
    yield "reported at the end", bool(run.people[-1])
    yield "nobody else at the end", len(run.people[-1]) <= 1
    fallen = np.array([any(each.fallen for each in people) for people in run.people])
    if run.take.falls:
        yield "fall reported within 2 s", fallen[~run.after(run.take.falls[0] + DEADLINE)].any()
        yield "fallen at the end", fallen[-1]
    else:
        yield "false fall", fallen.any()
    (known,) = np.nonzero(run.take.postures[0] * run.after(SETTLING))
    reported = [[each.posture for each in run.people[frame]][:1] for frame in known]
    yield (
        "posture right",
        np.mean([[run.take.postures[0, f]] == p for f, p in zip(known, reported, strict=True)]),
    )


def leaving(run: Run) -> Figures:
    """Of somebody who walks out. The clock starts when they are last seen at their place."""
    seen = [
        each is not None and each.state == State.SEEN for each in map(run.nearest, range(len(run.people)))
    ]
    late = run.after(run.stamps[seen].max(initial=0) + DEADLINE)
    late[-1] = True
    yield "gone within 2 s", any(seen) and not any(run.people[frame] for frame in np.flatnonzero(late))


def empty(run: Run) -> Figures:
    """Of a room with nobody in it."""
    yield "frames with a person", np.mean([bool(people) for people in run.people])


def finding(run: Run) -> Figures:
    """Of somebody who is in view throughout."""
    frames = np.flatnonzero(run.after(SETTLING)).tolist()
    yield "found", np.mean([run.nearest(frame) is not None for frame in frames])
    yield (
        "found, and nobody else",
        np.mean([bool(run.nearest(f)) and len(run.people[f]) == 1 for f in frames]),
    )


def passing(run: Run) -> Figures:
    """Of somebody who stands while the radar drives past."""
    last = run.nearest(len(run.people) - 1)
    yield "at their place at the end", last is not None
    if last and last.state == State.HELD:
        own = [each for people in run.people for each in people if each.id == last.id]
        since = max(index for index, each in enumerate(own) if each.state == State.SEEN)
        yield "drift while held [m]", float(np.linalg.norm((last.joints - own[since].joints)[0, :2]))


JUDGES = {
    **dict.fromkeys(("fall", "approach", "sit", "lie_down", "bed", "exercise"), staying),
    **{"leave": leaving, "door": leaving, "drive": empty, "drive_by": passing},
    **{"arm": empty, "cobot": finding, "wander": finding},
}


def score(model: str, name: str, seed: int) -> list[tuple[str, float]]:
    """Simulate one scene before a typical radar 1 to 1.8 m up, and judge it. A refused frame has nobody."""
    mount = Mount(np.random.default_rng(seed).uniform(1, 1.8))
    radar = "tensor" if Model(model).manifest.design.radar == "tensor" else "points"
    take = scenario(name, seed, mount).record(radar, mount, seed)
    pipeline, people = Pipeline(model), []
    for index, frame in enumerate(take.scene.frames()):
        pose, ignore = take.scene.pose(index), take.ignore(index)
        try:
            found = pipeline.step(frame.points, frame.stamp, pose, ignore if len(ignore) else None)
        except RadarMeshError:
            found = []
        people.append([each.transformed(pose) for each in found])
    return [(figure, float(value)) for figure, value in JUDGES[name](Run(take, people))]


def main() -> None:
    """Print one line for each scenario."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--scenes", type=int, default=40, help="of each scenario")
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--only", nargs="+", choices=JUDGES, default=list(JUDGES))
    args = parser.parse_args()
    for name in args.only:
        figures = defaultdict(list)
        seeds = range(args.first_seed, args.first_seed + args.scenes)
        for scored in parallel_map(partial(score, args.model, name), seeds, name):
            for figure, value in scored:
                figures[figure].append(value)
        print(f"{name:9}", "; ".join(f"{figure} {np.mean(values):.3f}" for figure, values in figures.items()))


if __name__ == "__main__":
    main()
