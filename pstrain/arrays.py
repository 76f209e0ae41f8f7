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

# Always on the 16-bit scale. 16-bit data stays int16; the rest is float32, to keep its precision.
Samples = NDArray[np.int16 | np.float32]

# One array for each feature stream, (n_codebook, n_density, n_dim), because streams differ in
# length. Full covariances have a second n_dim axis.
Streams = list[Floats]
