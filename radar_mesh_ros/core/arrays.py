"""Array type aliases. Axes, unit and frame are given where each array is declared.

Three right-handed frames are in use:

- the *sensor frame* has its origin at the antenna and x along the boresight, y left and z up;
- the *floor frame* is level, with its origin on the floor below the antenna and x under the boresight;
- the *world* is level too, with the floor at z = 0. For a constant mounting it is the floor frame.
"""

from typing import Any  # noqa: F401 (the quoted types use it)

import numpy as np
from numpy.typing import NDArray

# Quoted, because NumPy 1.21 cannot subscript its scalar types at run time.
Floats = NDArray["np.floating[Any]"]
Ints = NDArray["np.integer[Any]"]
Bools = NDArray[np.bool_]
Records = NDArray[np.void]
