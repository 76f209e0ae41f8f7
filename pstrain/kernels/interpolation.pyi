# Types of the compiled module for the weights of deleted interpolation.
# The code and its documentation are in pyx/interpolation.pyx.

from pstrain.arrays import Float64

def fit_weights(
    counts: Float64,
    first: Float64,
    second: Float64,
    uniform: float,
    weights: Float64,
    max_steps: int,
    tolerance: float,
) -> bool: ...
