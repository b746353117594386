"""Type aliases for the NumPy arrays that the scoring packages exchange."""

import numpy as np
from numpy.typing import NDArray

Float32Array = NDArray[np.float32]
Float64Array = NDArray[np.float64]
