"""Read the s3 container, without numpy: a text header, then 32-bit words, then a checksum."""

import math
from array import array
from pathlib import Path

from pstrain import limits
from pstrain.errors import InputError
from pstrain.kernels.words import all_finite, checksum

BYTE_ORDER_MARK = 0x11223344
START, END_OF_HEADER = b"s3\n", b"endhdr\n"
_LONGEST_HEADER = 1 << 16


class Reader:
    """A cursor over a file's body, which checks each declared size against the bytes left."""

    def __init__(self, path: Path, what: str) -> None:
        self.path, self._what = path, what
        if path.stat().st_size > 4 * limits.MODEL_VALUES + _LONGEST_HEADER:
            raise self.error(f"it has more than the limit of {limits.MODEL_VALUES:,} values")
        data = path.read_bytes()
        end = data.find(END_OF_HEADER, 0, _LONGEST_HEADER)
        if not data.startswith(START) or end < 0:
            raise self.error("it has no s3 header")
        start = end + len(END_OF_HEADER)
        if len(data) < start + 4 or (len(data) - start) % 4:
            raise self.error("it is cut short")
        words = memoryview(data[start:] if start % 4 else memoryview(data)[start:]).cast("I")
        if words[0] != BYTE_ORDER_MARK:
            (swapped := array("I", data[start:])).byteswap()
            words = memoryview(swapped)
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

    def words(self, n_word: int) -> memoryview:
        if n_word > self.remaining:
            raise self.error("it holds fewer values than it declares")
        taken, self._words = self._words[:n_word], self._words[n_word:]
        return taken

    def integer(self) -> int:
        return self.words(1)[0]

    def sizes(self, n_size: int) -> list[int]:
        sizes = self.words(n_size).tolist()
        if 0 in sizes:
            raise self.error("one of its dimensions is 0")
        return sizes

    def vector(self) -> memoryview:
        return self.words(self.integer())

    def floats(self) -> "memoryview[float]":
        if not all_finite(words := self.vector()):
            raise self.error("it holds a value that is not a finite number")
        return words.cast("B").cast("f")

    def array(self) -> "memoryview[float]":
        """Return floats of three dimensions."""
        shape = self.sizes(3)
        values = self.floats()
        if len(values) != math.prod(shape):
            raise self.error(f"{len(values)} values do not fill the shape {tuple(shape)}")
        return values.cast("B").cast("f", shape)

    def finish(self) -> None:
        if self.remaining:
            raise self.error("it holds more values than it declares")
