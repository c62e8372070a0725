"""Where a user's labels lie from their radar, told from where a model sees the same person."""

from itertools import permutations, product

import numpy as np

from ...core.arrays import Floats
from ...core.errors import RecordingError
from ...io.messages.clouds import axes_matrix

_FEWEST = 20
_WORST = 0.45
"""Labels whose joints stay this far from the model's, on average, are of something else [m]."""
_CLEARLY_BETTER = 0.8
_OPPOSITES = (("forward", "back"), ("left", "right"), ("up", "down"))


def turned(joints: Floats, axes: str) -> Floats:
    """(..., 3) positions along `axes`, in REP-103's."""
    return joints if (turn := axes_matrix(axes)) is None else joints @ turn


def offset_option(offset: Floats) -> str:
    """As the command line takes it."""
    return "--offset " + " ".join(f"{each:.3f}" for each in offset)


def _fit(labelled: Floats, seen: Floats) -> tuple[float, Floats]:
    """How far apart (frame, joint, 3) skeletons typically stay [m], and the (3,) offset between them."""
    offset = np.median((seen - labelled).mean(1), 0)
    return float(np.median(np.linalg.norm(seen - labelled - offset, axis=2).mean(1))), offset


def check_nearness(gaps: Floats, name: str) -> None:
    """Refuse labels that are mostly far from the radar's points, by (frame,) `gaps` to the nearest [m]."""
    if len(gaps) and np.median(gaps) > _WORST:
        raise RecordingError(
            f"The joints of {name} do not follow the radar's points: in half of the frames, most "
            f"are over {np.median(gaps):.2f} m from them. Check --offset, --joint-axes and --time-offset."
        )


def find_offset(labelled: Floats, seen: Floats, axes: str) -> Floats:
    """(3,) the labels' origin [m, sensor frame].

    Args:
        labelled: (frame, joint, 3) as the files have them [m].
        seen: The same joints as the model reports them [m, sensor frame].
        axes: The labels', as the user gave them.
    """
    if len(seen) < _FEWEST:
        raise RecordingError(
            f"The model sees one person in only {len(seen)} labelled frames, too few to place the labels. "
            "Check --mount-height and --axes, or measure where the labels' origin is and give --offset."
        )
    sample = slice(None, None, -(-len(seen) // 2000))
    apart, offset = _fit(turned(labelled, axes), seen)
    least, best = min(
        (_fit(turned(labelled[sample], ",".join(words)), seen[sample])[0], ",".join(words))
        for order in permutations(_OPPOSITES)
        for words in product(*order)
    )
    if least < min(_CLEARLY_BETTER * apart, _WORST):
        raise RecordingError(
            f"The labels stay {apart:.2f} m from the person that the radar sees, but {least:.2f} m with "
            f"--joint-axes {best}. Give that, or to keep the axes as they are, {offset_option(offset)}."
        )
    if apart > _WORST:
        raise RecordingError(
            f"The labels stay {apart:.2f} m from the person that the radar sees, wherever they are put. "
            "Check that they are of this recording and on its clock, and turn them to the radar's axes."
        )
    return offset
