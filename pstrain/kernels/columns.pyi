import numpy as np
from numpy.typing import NDArray

from pstrain.arrays import Float64, Int32

class BadField(Exception): ...

def parse(
    text: bytes, kinds: bytes, names: list[list[tuple[bytes, int]]]
) -> tuple[Int32, Int32, Float64, bytes]: ...
def digits(numbers: NDArray[np.uint32], width: int) -> NDArray[np.uint8]: ...
