# Types of the compiled module for reading many feature files in parallel.
# The code and its documentation are in pyx/reading.pyx.

from pstrain.arrays import Bools, Float32, Ints

def sizes(paths: bytes) -> Ints: ...
def cepstra(paths: bytes, firsts: Ints, starts: Ints, frames: Float32) -> Bools: ...
