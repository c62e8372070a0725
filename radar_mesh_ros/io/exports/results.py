"""What every export and every replay is made from: the outcome of one frame."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...core.arrays import Floats
from ...core.body.person import Person
from ...core.errors import SettingError
from ...core.pose import MAX_MOUNT_HEIGHT, Mount, Pose

WORLD = Pose(Mount(0.0))
"""The pose of people who are in the world frame already."""
_SOLE = 0.03
"""From the lowest joint to the floor [m]."""


@dataclass(frozen=True)
class Result:
    """Who was there in one frame, or why that is unknown."""

    index: int
    """Of the frame in its recording, from 0; -1 for a stretch without frames."""
    stamp: float
    """[s]; NaN where a frame is too damaged to tell."""
    people: Sequence[Person] = ()
    """In the sensor frame."""
    pose: Pose | None = None
    """Of the sensor; None where the recording does not say."""
    points: Floats | None = None
    """As in `Frame.points`; None where only the people were recorded."""
    key: tuple[int, int, int] | None = None
    """As in `Frame.key`."""
    blind: str = ""
    """Why nothing is known. If it is empty, no people means that nobody was there."""
    suspicion: str = ""
    """As in `Pipeline.suspicion`."""

    def in_world(self) -> "Result":
        """The same result with the people in the world frame, and without its points."""
        if self.people and self.pose is None:
            raise SettingError(
                "The recording does not say where the radar was, so there is no world frame. "
                "Give --mount-height, or leave out --in-world."
            )
        people = [person.transformed(self.pose or WORLD) for person in self.people]
        return replace(self, people=people, pose=WORLD, points=None)


class AssumedFloor:
    """Stands people on a floor, for pictures and motion files, where no mounting is known."""

    def __init__(self) -> None:
        self._pose: Pose | None = None

    def __call__(self, people: Sequence[Person]) -> Pose:
        """A level sensor, as high as puts the feet of the first person ever given on the floor."""
        if self._pose is None and people:
            height = float(np.clip(_SOLE - people[0].joints[:, 2].min(), 0, MAX_MOUNT_HEIGHT))
            self._pose = Pose(Mount(height))
            logging.getLogger(__name__).warning(
                "The mounting is unknown. Taking the radar to be level, %.2f m above the floor, by the "
                "first person's feet. To set it, give --mount-height and --mount-pitch.",
                height,
            )
        return self._pose or WORLD
