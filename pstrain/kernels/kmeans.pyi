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
