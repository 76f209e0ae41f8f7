# Types of the compiled module for the anchor search in long recordings.
# The code and its documentation are in pyx/coarse_search.pyx.

from pstrain.arrays import Bools, Bytes, Int32, Ints

def phone_loop(costs: Bytes, n_state: int, phone_cost: int) -> Int32: ...
def find_words(
    costs: Bytes,
    pause_costs: Bytes,
    columns: Int32,
    word_starts: Ints,
    lowest: Int32,
    highest: Int32,
    garbage_cost: int,
    edit_cost: int,
    frames_per_state: int,
    max_marks: int = ...,
) -> tuple[Int32, Bools, Ints, int]: ...
