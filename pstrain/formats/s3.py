"""Write arrays in the s3 container, which s3_reader.py reads."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pstrain import files
from pstrain.arrays import Floats
from pstrain.errors import InputError
from pstrain.formats.s3_reader import BYTE_ORDER_MARK, END_OF_HEADER
from pstrain.kernels.words import all_finite, checksum

Words = NDArray[np.uint32]


def integers(*values: int) -> Words:
    return np.array(values, np.uint32)


def vector(values: ArrayLike) -> list[Words]:
    words = np.asarray(values).astype(np.uint32).ravel()
    return [integers(len(words)), words]


def floats(values: Floats) -> list[Words]:
    with np.errstate(over="ignore"):
        stored = np.ascontiguousarray(values, np.float32).ravel().view(np.uint32)
    if not all_finite(stored.data):
        raise InputError("a result is not a finite number, so it was not written")
    return [integers(len(stored)), stored]


def array(values: Floats) -> list[Words]:
    return [integers(*values.shape), *floats(values)]


def write(path: Path, pieces: Sequence[Words], version: str = "1.0") -> None:
    header = f"s3\nversion {version}\nchksum0 yes\n".encode()
    header += b" " * (-(len(header) + len(END_OF_HEADER)) % 8) + END_OF_HEADER
    total = 0
    for piece in pieces:
        total = checksum(piece.data, total)
    words = [integers(BYTE_ORDER_MARK), *pieces, integers(total)]
    files.write_bytes(path, header, *(piece.data for piece in words))
