import numpy as np
from numpy.typing import NDArray

def checksum(words: NDArray[np.uint32], start: int = 0) -> int: ...
