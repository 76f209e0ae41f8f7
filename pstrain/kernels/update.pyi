# Types of the compiled module for turning accumulated sums into means and variances.
# The code and its documentation are in pyx/update.pyx.

from array import array
from collections.abc import Sequence
from typing import TypeAlias

_Flat: TypeAlias = memoryview[float] | array[float]

def row_sums(counts: _Flat, n_row: int) -> array[float]: ...

class Rows:
    def __init__(
        self, occupancy: _Flat, lengths: Sequence[int], n_density: int, is_full: bool
    ) -> None: ...
    def totals(self, values: _Flat) -> array[float]: ...
    def averages(
        self,
        sums: _Flat,
        prior: float = 0,
        prior_sums: Sequence[float] | None = None,
        scale: float = 1,
    ) -> memoryview[float]: ...
    def scatter(self, second: _Flat, first: _Flat | None = None) -> memoryview[float]: ...
    def with_fallback(self, values: _Flat, fallback: _Flat) -> memoryview[float]: ...
