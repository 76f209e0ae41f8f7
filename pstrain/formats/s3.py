"""Write the s3 container, which s3_reader.py reads. Nothing here loads numpy."""

from array import array
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from pstrain import files
from pstrain.errors import InputError
from pstrain.formats.s3_reader import BYTE_ORDER_MARK, END_OF_HEADER
from pstrain.kernels.words import all_finite, checksum

# Contiguous float32 values. At run time, memoryview takes no subscript.
if TYPE_CHECKING:
    Values = memoryview[float]
else:
    Values = memoryview


def flat(values: Values) -> Values:
    return values.cast("B").cast("f")


def shaped(values: Values, shape: tuple[int, ...]) -> Values:
    return values.cast("B").cast("f", shape)


def integers(*values: int) -> memoryview:
    return memoryview(array("I", [value % 2**32 for value in values]))


def vector(values: Sequence[int]) -> list[memoryview]:
    return [integers(len(values), *values)]


def floats(values: Values) -> list[memoryview]:
    if not all_finite(words := values.cast("B").cast("I")):
        raise InputError("a result is not a finite number, so it was not written")
    return [integers(len(words)), words]


def shaped_floats(values: Values) -> list[memoryview]:
    return [integers(*values.shape or ()), *floats(values)]


def write(path: Path, pieces: Sequence[memoryview], version: str = "1.0") -> None:
    header = f"s3\nversion {version}\nchksum0 yes\n".encode()
    header += b" " * (-(len(header) + len(END_OF_HEADER)) % 8) + END_OF_HEADER
    total = 0
    for piece in pieces:
        total = checksum(piece, total)
    files.write_bytes(path, header, integers(BYTE_ORDER_MARK), *pieces, integers(total))
