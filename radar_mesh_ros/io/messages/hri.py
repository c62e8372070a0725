"""People in the terms of ROS4HRI (REP-155)."""

from dataclasses import dataclass

from ...core.body.person import Person, Posture
from ...core.body.skeleton import JOINT

BODIES = "/humans/bodies"
"""The namespace of `tracked`, and of each body's topics under its id."""
_POSTURES = {
    Posture.UNKNOWN: "OTHER",
    Posture.STANDING: "STANDING",
    Posture.SITTING: "SITTING",
    Posture.LYING: "LAYING",
}
_HIPS = [JOINT["left_hip"], JOINT["right_hip"]]


@dataclass(frozen=True)
class Body:
    """What ROS4HRI is told of one person, in that person's frame."""

    posture: str
    """The name of a constant of hri_msgs/BodyPosture."""
    position: list[float]
    """Midway between the hips, which is the origin of the body's TF frame [m]."""
    velocity: list[float]
    """[m/s]."""

    @classmethod
    def of(cls, person: Person) -> "Body":
        """From a person."""
        return cls(_POSTURES[person.posture], person.joints[_HIPS].mean(0).tolist(), person.velocity.tolist())
