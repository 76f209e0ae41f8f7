# Types of the compiled module for building the phone graphs of sentences.
# The code and its documentation are in pyx/graph.pyx.

from pstrain.arrays import Bools, Float64, Int32, Ints

class Builder:
    def __init__(
        self,
        word_starts: Int32,
        word_skips: Float64,
        phone_starts: Int32,
        weights: Float64,
        phones: Int32,
        contexts: Int32,
        varies: Bools,
        silence: int,
        single_ignores_right: bool,
    ) -> None: ...
    def build(
        self, words: Int32, sentence_starts: Ints
    ) -> tuple[Ints, Int32, Float64, Float64, Ints, Int32, Float64]: ...
