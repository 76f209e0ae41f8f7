"""The s3 container: a text header, then 32-bit words, then a checksum."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pstrain import files, limits
from pstrain.arrays import Float32, Floats
from pstrain.errors import InputError
from pstrain.kernels.checksum import checksum

Words = NDArray[np.uint32]

BYTE_ORDER_MARK = 0x11223344
_END_OF_HEADER = b"endhdr\n"
_LONGEST_HEADER = 1 << 16


class Reader:
    """A cursor over a file's body, which checks each declared size against the bytes left."""

    def __init__(self, path: Path, what: str) -> None:
        self.path, self._what = path, what
        if path.stat().st_size > 4 * limits.MODEL_VALUES + _LONGEST_HEADER:
            raise self.error(f"it has more than the limit of {limits.MODEL_VALUES:,} values")
        data = path.read_bytes()
        end = data.find(_END_OF_HEADER, 0, _LONGEST_HEADER)
        if not data.startswith(b"s3\n") or end < 0:
            raise self.error("it has no s3 header")
        start = end + len(_END_OF_HEADER)
        if len(data) < start + 4 or (len(data) - start) % 4:
            raise self.error("it is cut short")
        words = np.require(np.frombuffer(data, np.uint32, offset=start), requirements="A")
        if words[0] != BYTE_ORDER_MARK:
            words = words.byteswap()
        if words[0] != BYTE_ORDER_MARK:
            raise self.error("its byte-order mark is wrong")
        self._words = words[1:]
        if b"chksum0" in data[:end].split():
            self._words = words[1:-1]
            if checksum(self._words) != words[-1]:
                raise self.error("its checksum is wrong, so it is damaged or cut short")

    def error(self, cause: str) -> InputError:
        return InputError(f"cannot be read as {self._what}: {cause}", self.path)

    @property
    def remaining(self) -> int:
        return len(self._words)

    def words(self, n_word: int) -> Words:
        if n_word > self.remaining:
            raise self.error("it holds fewer values than it declares")
        taken, self._words = self._words[:n_word], self._words[n_word:]
        return taken

    def integer(self) -> int:
        return int(self.words(1)[0])

    def sizes(self, n_size: int) -> list[int]:
        sizes: list[int] = self.words(n_size).tolist()
        if 0 in sizes:
            raise self.error("one of its dimensions is 0")
        return sizes

    def vector(self) -> Words:
        return self.words(self.integer())

    def floats(self) -> Float32:
        values = self.vector().view(np.float32)
        if not _all_finite(values):
            raise self.error("it holds a value that is not a finite number")
        return values

    def array(self) -> Float32:
        shape = self.sizes(3)
        values = self.floats()
        if len(values) != math.prod(shape):
            raise self.error(f"{len(values)} values do not fill the shape {tuple(shape)}")
        return values.reshape(shape)

    def finish(self) -> None:
        if self.remaining:
            raise self.error("it holds more values than it declares")


def _all_finite(values: Float32) -> bool:
    """Return whether all values are finite. Testing the extremes needs no temporary array."""
    return math.isfinite(values.min(initial=0)) and math.isfinite(values.max(initial=0))


def integers(*values: int) -> Words:
    return np.array(values, np.uint32)


def vector(values: ArrayLike) -> list[Words]:
    words = np.asarray(values).astype(np.uint32).ravel()
    return [integers(len(words)), words]


def floats(values: Floats) -> list[Words]:
    with np.errstate(over="ignore"):
        stored = np.ascontiguousarray(values, np.float32).ravel()
    if not _all_finite(stored):
        raise InputError("a result is not a finite number, so it was not written")
    return [integers(len(stored)), stored.view(np.uint32)]


def array(values: Floats) -> list[Words]:
    return [integers(*values.shape), *floats(values)]


def write(path: Path, pieces: Sequence[Words], version: str = "1.0") -> None:
    header = f"s3\nversion {version}\nchksum0 yes\n".encode()
    header += b" " * (-(len(header) + len(_END_OF_HEADER)) % 8) + _END_OF_HEADER
    total = 0
    for piece in pieces:
        total = checksum(piece, total)
    words = [integers(BYTE_ORDER_MARK), *pieces, integers(total)]
    files.write_bytes(path, header, *(piece.data for piece in words))
