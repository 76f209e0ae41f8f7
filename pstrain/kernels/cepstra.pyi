# Types of the compiled module for computing cepstra from audio samples.
# The code and its documentation are in pyx/cepstra.pyx.

import numpy as np
from numpy.typing import NDArray

from pstrain.arrays import Float32

class Analyser:
    def __init__(
        self,
        window: Float32,
        filters: Float32,
        transform: Float32,
        shift: int,
        alpha: float,
        remove_dc: bool,
        remove_noise: bool,
    ) -> None: ...
    def analyse(
        self, samples: NDArray[np.int16 | np.float32], out: Float32, levels: Float32 | None = None
    ) -> int: ...
