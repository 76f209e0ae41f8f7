# Types of the compiled module for CTC forced alignment.
# The code and its documentation are in pyx/ctc.pyx.

from pstrain.arrays import Float32, Int32

def align(log_posteriors: Float32, labels: Int32, blank: int) -> tuple[Int32, float]: ...
