"""Write the s3 binary format, in which Sphinx stores model parameters and counts.

A file has a text header, a body of 32-bit values, and a checksum. The small functions here encode
the parts of a body. s3_reader.py reads the format. Neither module loads numpy.
"""

from array import array
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from pstrain.errors import InputError
from pstrain.formats.model.s3_reader import BYTE_ORDER_MARK, END_OF_HEADER
from pstrain.kernels.words import all_finite, checksum
from pstrain.storage import files

# Contiguous float32 values. At run time, memoryview takes no subscript.
if TYPE_CHECKING:
    Values = memoryview[float]
else:
    Values = memoryview


def flat(values: Values) -> Values:
    """Return a one-dimensional view of `values`."""
    return values.cast("B").cast("f")


def shaped(values: Values, shape: tuple[int, ...]) -> Values:
    """Return a view of `values` that has the given shape."""
    return values.cast("B").cast("f", shape)


def integers(*values: int) -> memoryview:
    """Encode integers as 32-bit values, for the body of a Sphinx binary (s3) file."""
    return memoryview(array("I", [value % 2**32 for value in values]))


def vector(values: Sequence[int]) -> list[memoryview]:
    """Encode a list of integers, preceded by its length."""
    return [integers(len(values), *values)]


def floats(values: Values) -> list[memoryview]:
    """Encode the count of `values` and then the floats themselves, for a Sphinx binary file.

    Raise `InputError` if a value is not finite.
    """
    words = values.cast("B").cast("I")
    if not all_finite(words):
        raise InputError("a result is not a finite number, so it was not written")
    return [integers(len(words)), words]


def shaped_floats(values: Values) -> list[memoryview]:
    """Encode an array of floats, preceded by its shape and its number of values."""
    return [integers(*values.shape or ()), *floats(values)]


def write(
    path: Path,
    parts: Sequence[memoryview],
    version: str = "1.0",
    attributes: Mapping[str, str] | None = None,
) -> None:
    """Write a Sphinx binary (s3) file: a header, the encoded `parts`, and a checksum.

    Each of the `attributes` is one more line of the header. A value must have no spaces.
    """
    lines = "".join(f"{name} {value}\n" for name, value in (attributes or {}).items())
    header = f"s3\nversion {version}\n{lines}chksum0 yes\n".encode()
    # Spaces pad the header to a multiple of 8 bytes, so that the body is aligned in memory.
    header += b" " * (-(len(header) + len(END_OF_HEADER)) % 8) + END_OF_HEADER
    total = 0
    for part in parts:
        total = checksum(part, total)
    files.write_bytes(path, header, integers(BYTE_ORDER_MARK), *parts, integers(total))
