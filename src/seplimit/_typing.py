"""Array type aliases."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[Any]  # float32 or float64, which NumPy's stubs do not allow to be mixed
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
