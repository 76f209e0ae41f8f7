# Types of the compiled module for parsing and printing tables of integers.
# The code and its documentation are in pyx/columns.pyx.

from array import array
from collections.abc import Sequence

class BadField(Exception): ...

def parse(
    text: bytes, kinds: bytes, names: list[list[tuple[bytes, int]]], first_line: int
) -> tuple[array[int], array[int], array[float], bytes]: ...
def extremes(cells: array[int], width: int, first_row: int) -> tuple[list[int], list[int]]: ...
def fill(cells: array[int], width: int, rows: array[int], column: int, value: int) -> None: ...
def divide(
    cells: array[int],
    width: int,
    rows: array[int],
    alternatives: Sequence[Sequence[tuple[int, Sequence[bool]]]],
) -> tuple[array[int], array[int]]: ...
def lines(
    cells: array[int], width: int, fields: list[tuple[int, int, list[bytes]]], ending: bytes
) -> bytes: ...
