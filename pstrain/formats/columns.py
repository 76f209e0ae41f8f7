"""Long text tables, read and written without a Python step for each field.

Blank lines, and lines with # in the first column, are skipped.
"""

import re
from array import array
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from pstrain import files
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
    lines: "array[int]"  # each row's line number
    integers: "array[int]"  # the i, o and n columns, row after row
    reals: "array[float]"  # likewise the r columns
    tails: list[str]  # if there is a t column


def parse(body: Text, kinds: str, expected: str, names: Sequence[Mapping[str, int]] = ()) -> Table:
    """Parse rows with a column for each letter of `kinds`, or fail with the message `expected`.

    i is an integer; o is one, or - for -1; n is a key of the next of `names`, and k is one
    that is not kept; r is a finite number; - is any field, ignored; and a last t is the rest of
    the line, which may be empty.
    """
    text = body.text if body.text.isascii() else _OTHER_SPACE.sub(" ", body.text)
    keys = [sorted((files.encode(name), value) for name, value in n.items()) for n in names]
    try:
        lines, integers, reals, tails = kernel.parse(
            files.encode(text), kinds.encode(), keys, body.line
        )
    except kernel.BadField as error:
        line, field = error.args
        detail = f"; not {field[:40].decode(errors='replace')!r}" if field else ""
        raise InputError(expected + detail, body.path, line) from None
    rests = tails.decode("utf-8", "surrogateescape").split("\n")[:-1]
    return Table(lines, integers, reals, rests)


class Field(NamedTuple):
    """How to print a column: as "%*d " would, or as "%*s " would its entry in `texts`."""

    column: int
    width: int
    texts: Sequence[str] = ()  # -1 picks the last


def printed(cells: "array[int]", width: int, fields: Sequence[Field], ending: str) -> bytes:
    """Return a line for each row of `width` cells."""
    padded = [
        (column, size, [files.encode(text).rjust(size) + b" " for text in texts])
        for column, size, texts in fields
    ]
    return kernel.lines(cells, width, padded, f"{ending}\n".encode())
