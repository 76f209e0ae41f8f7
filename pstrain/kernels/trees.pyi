import numpy as np
from numpy.typing import NDArray

from pstrain.arrays import Float64, Int32

GROUP_LIMIT: int

def aligned_rows(n_row: int, width: int) -> Float64: ...

class Criterion:
    def __init__(self, weights: Float64, floors: Float64, is_gaussian: bool) -> None: ...
    def fits(self, rows: Float64) -> Float64: ...
    def best_split(self, rows: Float64) -> tuple[int, float]: ...

class QuestionFinder:
    def __init__(
        self,
        criterion: Criterion,
        rows: Float64,
        symbols: Int32,
        columns: Int32,
        answers: NDArray[np.uint8],
        min_occupancy: float,
    ) -> None: ...

def grow(
    finder: QuestionFinder, simple: tuple[int, int, float], composite: tuple[int, int, float]
) -> tuple[Int32, Float64, Float64, Int32]: ...
