# Types of the compiled module for growing the decision trees that tie states.
# The code and its documentation are in pyx/trees.pyx.

from array import array
from collections.abc import Sequence

from pstrain.arrays import Float64

GROUP_LIMIT: int

class Senones:
    is_gaussian: bool
    lengths: list[int]
    n_dim: int
    def __init__(
        self,
        counts: memoryview[float],
        means: memoryview[float] | None = None,
        variances: memoryview[float] | None = None,
        lengths: Sequence[int] = (),
        is_full: bool = False,
    ) -> None: ...
    def least_occupancy(self, senones: Sequence[int]) -> float: ...
    def rows(self, senones: memoryview, floor: float) -> array[float]: ...

class Criterion:
    def __init__(self, weights: array[float], floors: memoryview, is_gaussian: bool) -> None: ...
    def fits(self, rows: Float64) -> array[float]: ...
    def best_split(self, rows: Float64) -> tuple[int, float]: ...

class QuestionFinder:
    def __init__(
        self,
        criterion: Criterion,
        rows: memoryview,
        symbols: memoryview,
        columns: array[int],
        answers: memoryview,
        min_occupancy: float,
    ) -> None: ...

def grow(
    finder: QuestionFinder, simple: tuple[int, int, float], composite: tuple[int, int, float]
) -> tuple[list[int], list[float], list[float], list[list[int]]]: ...
