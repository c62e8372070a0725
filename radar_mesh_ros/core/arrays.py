"""Array type aliases. Axes, unit and frame are given where each array is declared.

Two frames are in use, both with x forward, y left and z up:

- the *sensor frame* has its origin at the antenna and x along the boresight;
- the *floor frame* is level, with its origin on the floor below the antenna.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Records = NDArray[np.void]
