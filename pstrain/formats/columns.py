"""Long text tables, read and written without a Python step for each field.

Blank lines, and lines with # in the first column, are skipped.
"""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pstrain import files
from pstrain.arrays import Float64, Int32, Ints
from pstrain.errors import InputError
from pstrain.kernels import columns as kernel

_OTHER_SPACE = re.compile(r"[^\S \n]")


class Text(NamedTuple):
    path: Path
    text: str
    line: int = 1  # the number of its first line

    def split(self, n_line: int) -> tuple[list[tuple[int, str]], "Text"]:
        """Return the first lines, stripped and with their numbers, and the text after them."""
        lines: list[tuple[int, str]] = []
        start, number = 0, self.line
        while len(lines) < n_line and start < len(self.text):
            stop = self.text.find("\n", start) + 1 or len(self.text)
            if (line := self.text[start:stop].strip()) and self.text[start] != "#":
                lines.append((number, line))
            start, number = stop, number + 1
        return lines, Text(self.path, self.text[start:], number)


class Table(NamedTuple):
    lines: Int32  # (n_row,): each row's line number
    integers: Int32  # (n_row, the number of i, o and n columns)
    reals: Float64  # (n_row, the number of r columns)
    tails: list[str]  # if there is a t column


def parse(body: Text, kinds: str, expected: str, names: Sequence[Mapping[str, int]] = ()) -> Table:
    """Parse rows with a column for each letter of `kinds`, or fail with the message `expected`.

    i is an integer; o is one, or - for -1; n is a key of the next of `names`; r is a finite
    number; - is any field, ignored; and a last t is the rest of the line, which may be empty.
    """
    text = body.text if body.text.isascii() else _OTHER_SPACE.sub(" ", body.text)
    keys = [sorted((files.encode(name), value) for name, value in n.items()) for n in names]
    try:
        lines, integers, reals, tails = kernel.parse(files.encode(text), kinds.encode(), keys)
    except kernel.BadField as error:
        line, field = error.args
        detail = f"; not {field[:40].decode(errors='replace')!r}" if field else ""
        raise InputError(expected + detail, body.path, body.line + line) from None
    rests = tails.decode("utf-8", "surrogateescape").split("\n")[:-1]
    return Table(lines + body.line, integers, reals, rests)


def of_texts(texts: Sequence[str], indices: Ints, width: int) -> NDArray[np.uint8]:
    """Return a column for `joined`: each `texts[index]` as "%*s " prints it."""
    table = np.array([files.encode(text).rjust(width) + b" " for text in texts])
    return table.take(indices).view(np.uint8).reshape(len(indices), -1)


def of_numbers(numbers: Ints, width: int) -> NDArray[np.uint8]:
    """Return columns for `joined`: each row's non-negative numbers as "%*d " prints them."""
    n_extra = max(0, len(str(numbers.max())) - width)
    text = kernel.digits(numbers.astype(np.uint32).ravel(), n_extra + width)
    text[:, :n_extra] *= text[:, :n_extra] != ord(" ")
    return text.reshape(len(numbers), -1)


def joined(parts: Sequence[NDArray[np.uint8]]) -> bytes:
    """Lay columns side by side. A zero byte pads a field that is shorter than others above it."""
    return np.hstack(parts).tobytes().replace(b"\0", b"")
