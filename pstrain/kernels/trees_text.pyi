def preorder(children: list[tuple[int, int]]) -> list[int]: ...
def lines(
    children: list[tuple[int, int]],
    scores: list[float],
    occupancies: list[float],
    questions: list[bytes],
) -> bytes: ...
