# Types of the compiled module that writes the lines of an ARPA language model.
# The code and its documentation are in pyx/arpa.pyx.

from pstrain.arrays import Float32, Int32, Ints

def lines(spellings: bytes, word_starts: Ints, ngrams: Int32, logarithms: Float32) -> bytes: ...
