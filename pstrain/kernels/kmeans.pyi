import numpy as np
from numpy.typing import NDArray

BLOCK: int
MOST_CENTRES: int

def reassign(
    blocks: NDArray[np.float32],
    centres: NDArray[np.float32],
    half_norms: NDArray[np.float32],
    labels: NDArray[np.int32],
    sizes: NDArray[np.int64],
    moments: NDArray[np.float64],
) -> None: ...
