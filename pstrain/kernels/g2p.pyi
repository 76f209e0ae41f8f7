# Types of the compiled module for grapheme-to-phoneme alignment and search.
# The code and its documentation are in pyx/g2p.pyx.

from typing import Any

from pstrain.arrays import Float32, Float64, Int32, Ints

class Lattices:
    def __init__(
        self, letters: Int32, letter_starts: Ints, chunks: Int32, phone_starts: Ints, n_chunk: int
    ) -> None: ...
    def expected_counts(self, table: Float64) -> Float64: ...
    def best_chunks(self, table: Float64) -> Int32: ...

class BeamSearch:
    def __init__(self, model: Any, symbol_starts: Int32, start: int, end: int) -> None: ...
    def search(self, letters: Int32, width: int, margin: float) -> tuple[Float32, Int32]: ...
