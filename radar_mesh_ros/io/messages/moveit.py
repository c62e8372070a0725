"""People as the shapes of MoveIt's collision objects."""

from dataclasses import dataclass

import numpy as np

from ...core.body.limbs import limb_capsules
from ...core.body.person import Person
from ...core.body.rotations import swing, to_quaternion
from ...core.errors import FrameError

SPHERE = 2
CYLINDER = 3
"""Types of shape_msgs/SolidPrimitive, which has no capsule."""
_CYLINDER_AXIS = np.array([0.0, 0.0, 1.0])


@dataclass(frozen=True)
class Primitive:
    """A shape_msgs/SolidPrimitive and its pose, in the person's frame."""

    type: int
    dimensions: list[float]
    """A sphere's radius; a cylinder's height and radius [m]."""
    position: list[float]
    """Of its middle [m]."""
    orientation: list[float]
    """Quaternion x y z w."""


def body_primitives(person: Person) -> list[Primitive]:
    """A capsule for each limb, as a cylinder and two spheres. Limbs that meet share the larger sphere."""
    capsules = limb_capsules(person)
    if not np.isfinite(capsules).all():
        raise FrameError(f"Person {person.id} has joints or radii that are not finite.")
    axes = capsules[:, 3:6] - capsules[:, :3]
    # A cylinder is the same either way up, and the turn to an axis that points straight down is undefined.
    turns = to_quaternion(swing(_CYLINDER_AXIS, np.where(axes[:, 2:] < 0, -axes, axes)))
    cylinders, spheres = [], dict[tuple[float, ...], float]()
    for capsule, axis, turn in zip(capsules, axes, turns, strict=True):
        radius, middle = float(capsule[6]), capsule[:3] + axis / 2
        cylinders.append(
            Primitive(CYLINDER, [float(np.linalg.norm(axis)), radius], middle.tolist(), turn.tolist())
        )
        for end in (tuple(capsule[:3].tolist()), tuple(capsule[3:6].tolist())):
            spheres[end] = max(spheres.get(end, 0.0), radius)
    balls = [Primitive(SPHERE, [radius], list(end), [0.0, 0.0, 0.0, 1.0]) for end, radius in spheres.items()]
    return cylinders + balls
