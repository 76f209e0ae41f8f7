"""Names for the array types that pass between modules."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Float32 = NDArray[np.float32]
Float64 = NDArray[np.float64]
Ints = NDArray[np.signedinteger[Any]]
Int32 = NDArray[np.int32]
Bytes = NDArray[np.uint8]
Bools = NDArray[np.bool_]

# Audio samples, always scaled to the range of 16-bit integers. 16-bit audio stays int16. Other
# audio is float32, to keep its precision.
Samples = NDArray[np.int16 | np.float32]

# The means or variances of a model. Feature streams differ in length, so each stream has its own
# array, (n_codebook, n_density, n_dim). Full covariances have a second n_dim axis.
Streams = list[Floats]
