"""Read the s3 binary format, in which Sphinx stores model parameters and counts.

A file has a text header, a body of 32-bit values in either byte order, and usually a checksum. This
module does not load numpy.
"""

import math
from array import array
from pathlib import Path

from pstrain import limits
from pstrain.errors import InputError
from pstrain.kernels.words import all_finite, checksum

BYTE_ORDER_MARK = 0x11223344
START = b"s3\n"
END_OF_HEADER = b"endhdr\n"
_LONGEST_HEADER = 1 << 16  # bytes; real headers have a few short lines


def attributes(path: Path) -> dict[str, str]:
    """Return the names and the values in the header of a Sphinx binary (s3) file."""
    with path.open("rb") as stream:
        header = stream.read(_LONGEST_HEADER).partition(END_OF_HEADER)[0].decode("latin-1")
    return dict(line.partition(" ")[::2] for line in header.splitlines()[1:])


class Reader:
    """Reads the values of a Sphinx binary (s3) file of parameters or counts, in order.

    Every size that the file declares is checked against the data that remain. `what` describes the
    expected contents, such as "mixture weights", for error messages.
    """

    def __init__(self, path: Path, what: str) -> None:
        self.path = path
        self._what = what
        if path.stat().st_size > 4 * limits.MODEL_VALUES + _LONGEST_HEADER:
            raise self.error(f"it has more than the limit of {limits.MODEL_VALUES:,} values")
        data = path.read_bytes()
        end = data.find(END_OF_HEADER, 0, _LONGEST_HEADER)
        if not data.startswith(START) or end < 0:
            raise self.error("it has no s3 header")
        start = end + len(END_OF_HEADER)
        if len(data) < start + 4 or (len(data) - start) % 4:
            raise self.error("it is cut short")
        # The body is copied only if it does not start on a 4-byte boundary.
        body = data[start:] if start % 4 else memoryview(data)[start:]
        words = memoryview(body).cast("I")
        if words[0] != BYTE_ORDER_MARK:
            swapped = array("I", data[start:])
            swapped.byteswap()
            words = memoryview(swapped)
        if words[0] != BYTE_ORDER_MARK:
            raise self.error("its byte-order mark is wrong")
        self._words = words[1:]
        if b"chksum0" in data[:end].split():
            self._words = words[1:-1]
            if checksum(self._words) != words[-1]:
                raise self.error("its checksum is wrong, so it is damaged or cut short")

    def error(self, cause: str) -> InputError:
        """Return an error that names the file and the cause, for the caller to raise."""
        return InputError(f"cannot be read as {self._what}: {cause}", self.path)

    @property
    def remaining(self) -> int:
        """The number of 32-bit values that have not been read yet."""
        return len(self._words)

    def words(self, n_word: int) -> memoryview:
        """Read the next `n_word` 32-bit values of the file, as unsigned integers."""
        if n_word > self.remaining:
            raise self.error("it holds fewer values than it declares")
        taken = self._words[:n_word]
        self._words = self._words[n_word:]
        return taken

    def integer(self) -> int:
        return self.words(1)[0]

    def sizes(self, n_size: int) -> list[int]:
        """Read the next `n_size` integers as the dimensions of an array. A 0 is an error."""
        sizes = self.words(n_size).tolist()
        if 0 in sizes:
            raise self.error("one of its dimensions is 0")
        return sizes

    def vector(self) -> memoryview:
        """Read a count, and then that number of 32-bit unsigned integers."""
        return self.words(self.integer())

    def floats(self) -> "memoryview[float]":
        """Read a count, and then that number of floats, all of which must be finite."""
        words = self.vector()
        if not all_finite(words):
            raise self.error("it holds a value that is not a finite number")
        return words.cast("B").cast("f")

    def array(self) -> "memoryview[float]":
        """Read a three-dimensional array of floats, which is stored after its shape."""
        shape = self.sizes(3)
        values = self.floats()
        if len(values) != math.prod(shape):
            raise self.error(f"{len(values)} values do not fill the shape {tuple(shape)}")
        return values.cast("B").cast("f", shape)

    def finish(self) -> None:
        """Raise `InputError` if the file still has unread data."""
        if self.remaining:
            raise self.error("it holds more values than it declares")
