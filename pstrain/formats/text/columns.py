"""Read and write long text tables, such as model definitions, with compiled code.

A Python loop over every field would be too slow. When a table is read, blank lines and lines that
start with # are skipped.
"""

import re
from array import array
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from pstrain.errors import InputError
from pstrain.kernels import columns as kernel
from pstrain.storage import files

_OTHER_SPACE = re.compile(r"[^\S \n]")


class Text(NamedTuple):
    """Text from a file, with the path and line number that error messages need."""

    path: Path
    text: str
    line: int = 1  # the number of its first line

    def split(self, n_line: int) -> tuple[list[tuple[int, str]], "Text"]:
        """Return the first `n_line` lines as (line number, stripped text), and the remaining text.

        Blank lines and comments are skipped, and do not count.
        """
        lines: list[tuple[int, str]] = []
        start = 0
        number = self.line
        while len(lines) < n_line and start < len(self.text):
            stop = self.text.find("\n", start) + 1 or len(self.text)
            line = self.text[start:stop].strip()
            if line and self.text[start] != "#":
                lines.append((number, line))
            start = stop
            number += 1
        return lines, Text(self.path, self.text[start:], number)


class Table(NamedTuple):
    """The values of a parsed text table, grouped by type: integers, reals and text."""

    lines: "array[int]"  # each row's line number
    integers: "array[int]"  # the columns of kinds i, o and n, row after row
    reals: "array[float]"  # the columns of kind r, row after row
    tails: list[str]  # each row's column of kind t, if there is one


def parse(body: Text, kinds: str, expected: str, names: Sequence[Mapping[str, int]] = ()) -> Table:
    """Parse a table. If a row does not fit, raise `InputError` with the message `expected`.

    `kinds` has one letter for each column:

    i   an integer
    o   an integer, or "-", which is read as -1
    n   a name, stored as its number in the next mapping of `names`
    k   a name that must be in the next mapping of `names`, but is not stored
    r   a finite real number
    -   any field, which is ignored
    t   the rest of the line, which may be empty; only for the last column
    """
    text = body.text if body.text.isascii() else _OTHER_SPACE.sub(" ", body.text)
    keys = [
        sorted((files.encode(name), value) for name, value in mapping.items()) for mapping in names
    ]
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
    """How to print one column of integers: right-aligned in `width` characters, then a space.

    If `texts` is given, each integer is an index into it, and that text is printed instead.
    """

    column: int
    width: int
    texts: Sequence[str] = ()  # -1 picks the last


def printed(cells: "array[int]", width: int, fields: Sequence[Field], ending: str) -> bytes:
    """Format a table of integers as lines of text, and return the text's bytes.

    `cells` has the rows one after another, with `width` integers in each. `fields` says which
    columns to print, and how. The text `ending` is added to each line.
    """
    padded = [
        (column, size, [files.encode(text).rjust(size) + b" " for text in texts])
        for column, size, texts in fields
    ]
    return kernel.lines(cells, width, padded, f"{ending}\n".encode())
