# Types of the compiled module for the assignment step of k-means.
# The code and its documentation are in pyx/kmeans.pyx.

from pstrain.arrays import Float32, Float64, Int32, Ints

BLOCK: int
MAX_CENTRES: int

def reassign(
    blocks: Float32,
    centres: Float32,
    half_norms: Float32,
    labels: Int32,
    sizes: Ints,
    moments: Float64,
) -> None: ...
