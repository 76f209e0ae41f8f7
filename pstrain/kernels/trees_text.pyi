# Types of the compiled module for printing decision trees.
# The code and its documentation are in pyx/trees_text.pyx.

def preorder(children: list[tuple[int, int]]) -> list[int]: ...
def lines(
    children: list[tuple[int, int]],
    scores: list[float],
    occupancies: list[float],
    questions: list[bytes],
) -> bytes: ...
