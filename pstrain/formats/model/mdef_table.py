"""Read and write a model definition as a plain table, without loading numpy.

A model definition says which senones and transition matrix each triphone uses. mdef.py offers the
same data as numpy arrays.
"""

import re
from array import array
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from pstrain import limits
from pstrain.errors import InputError
from pstrain.formats.text import columns
from pstrain.kernels import columns as kernel
from pstrain.storage import files

SILENCE = "SIL"
# The positions of a phone in its word: begin, end, inside, and single (the word's only phone).
# A position is stored as an index into this string.
POSITIONS = "beis"
BEGIN, END, INSIDE, SINGLE = range(4)
NONE = -1  # stands for the contexts and the position that a base phone does not have
# The columns of the table. From SENONES on, there is one column for each state.
BASE, LEFT, RIGHT, POSITION, TMAT, SENONES = range(6)
# A file may declare more senones and matrices than it uses. These generous bounds on the excess
# stop a damaged header from making us allocate huge arrays.
_MAX_SENONES_PER_STATE = 16
_MAX_UNUSED = 65536
_BINARY_MARKS = b"BMDF", b"FDMB"
_SIZES = ("n_base", "n_tri", "n_state_map", "n_tied_state", "n_tied_ci_state", "n_tied_tmat")
_LEGEND = "#\n# Columns definitions\n#base lft  rt p attrib tmat      ... state id's ...\n"
# An indented line that starts with # is a comment, unless it ends with N. In that case it is the
# row of a phone whose name is #.
_INDENTED_COMMENT = re.compile(r"^[^\S\n]++#(?!.*[^\S\n]N[^\S\n]*$).*", re.MULTILINE)


class MdefTable(NamedTuple):
    """A model definition with a row for each HMM: first the base phones, then the triphones."""

    phones: tuple[str, ...]
    is_filler: Sequence[bool]
    cells: "array[int]"  # row after row
    n_state: int
    n_senone: int
    n_tmat: int

    @property
    def width(self) -> int:
        """The number of integers in each HMM's row of the model definition."""
        return SENONES + self.n_state

    @property
    def n_row(self) -> int:
        return len(self.cells) // self.width

    @property
    def n_ci_senone(self) -> int:
        """The number of context-independent senones, which are numbered before all others."""
        rows = range(len(self.phones))
        return max(senone for row in rows for senone in self.row(row)[SENONES:]) + 1

    def row(self, row: int) -> Sequence[int]:
        return self.cells[row * self.width : (row + 1) * self.width]

    def triphone_column(self, column: int) -> Sequence[int]:
        """Return one column of the model definition, for the triphones but not the base phones."""
        return self.cells[len(self.phones) * self.width + column :: self.width]


def read(path: Path) -> MdefTable:
    """Read and check a model definition, in the text form or in PocketSphinx's binary form."""
    with path.open("rb") as stream:
        is_binary = stream.read(4) in _BINARY_MARKS
    if is_binary:
        from pstrain.formats.model import binary_mdef  # only here, because it loads numpy

        table = MdefTable(*binary_mdef.read(path))
    else:
        table = _read_text(path)
    problem = _inconsistency(table)
    if problem:
        raise InputError(f"the model definition {problem}", path)
    return table


def _inconsistency(table: MdefTable) -> str | None:
    """Return what is wrong with a model definition, or None if it is consistent.

    The text completes an error message that begins with "the model definition".
    """
    n_phone = len(table.phones)
    if len(set(table.phones)) < n_phone:
        return "lists a base phone twice"
    if any(list(table.row(n)[:TMAT]) != [n, NONE, NONE, NONE] for n in range(n_phone)):
        return "does not begin with its base phones"
    lows, highs = kernel.extremes(table.cells, table.width, n_phone)
    if (
        min(lows[:TMAT]) < 0
        or max(highs[:POSITION]) >= n_phone
        or highs[POSITION] >= len(POSITIONS)
    ):
        return "has a triphone without a valid context or position"
    n_all_states = table.n_row * table.n_state
    if table.n_senone > min(limits.SENONES, _MAX_SENONES_PER_STATE * n_all_states + _MAX_UNUSED):
        return f"declares {table.n_senone:,} senones, far more than it uses"
    if table.n_tmat > table.n_row + _MAX_UNUSED or table.n_state > limits.STATES_PER_PHONE:
        return "declares far too many transition matrices or states"
    lows, highs = kernel.extremes(table.cells, table.width, 0)
    if min(lows[SENONES:]) < 0 or max(highs[SENONES:]) >= table.n_senone:
        return f"uses a senone outside 0 to {table.n_senone - 1}"
    if lows[TMAT] < 0 or highs[TMAT] >= table.n_tmat:
        return f"uses a transition matrix outside 0 to {table.n_tmat - 1}"
    return None


def _read_text(path: Path) -> MdefTable:
    text = files.read_text(path)
    # The regular expression is slow, so it is used only if some # is not at the start of a line.
    if text.count("#") > text.count("\n#") + int(text.startswith("#")):
        text = _INDENTED_COMMENT.sub("", text)
    header, body = columns.Text(path, text).split(1 + len(_SIZES))
    n_phone, n_triphone, n_state_map, n_senone, _, n_tmat = _sizes(header, path)
    n_row = n_phone + n_triphone
    base_lines, _ = body.split(n_phone)
    if not 1 <= n_phone == len(base_lines):
        raise InputError(f"declares {n_row} models but has {len(base_lines)}", path)
    n_state = n_state_map // n_row - 1
    if not 1 <= n_state <= limits.STATES_PER_PHONE or n_state_map % n_row:
        raise InputError("n_state_map does not fit the number of models", path, header[3][0])
    base_fields = [line.split() for _, line in base_lines]
    phones = tuple(fields[0] for fields in base_fields)
    phone = {"-": NONE} | {name: index for index, name in enumerate(phones)}
    position = {"-": NONE} | {name: index for index, name in enumerate(POSITIONS)}
    expected = (
        f"expected {n_state + 7} fields: a base phone, its contexts and position, an attribute, "
        "the matrix and the senones as whole numbers, and N"
    )
    kinds = "nnnn-i" + "i" * n_state + "k"  # see `columns.parse`
    names = (phone, phone, phone, position, {"N": 0})
    parsed = columns.parse(body, kinds, expected, names)
    if len(parsed.lines) != n_row:
        raise InputError(f"declares {n_row} models but has {len(parsed.lines)}", path)
    cells = parsed.integers
    if "-" in phones:
        # "-" was read as that phone everywhere, but in a base phone's row it means "no context".
        for start in range(0, len(cells), SENONES + n_state):
            if cells[start + POSITION] == NONE:
                cells[start + LEFT] = cells[start + RIGHT] = NONE
    is_filler = ["filler" in fields[4].split(",") for fields in base_fields]
    return MdefTable(phones, is_filler, cells, n_state, n_senone, n_tmat)


def _sizes(header: Sequence[tuple[int, str]], path: Path) -> list[int]:
    """Return the six counts in a text model definition's header, in the order of `_SIZES`."""
    if len(header) <= len(_SIZES) or header[0][1] != "0.3":
        raise InputError("not a model definition: it must begin with 0.3 and six sizes", path)
    sizes = []
    for (number, line), name in zip(header[1:], _SIZES, strict=True):
        value, *rest = line.split()
        if rest != [name] or not value.isdecimal() or len(value) > 9:
            raise InputError(f"expected a number and '{name}'", path, number)
        sizes.append(int(value))
    return sizes


def write(path: Path, table: MdefTable, *, untied: bool = False) -> None:
    """Write a model definition in the text form.

    The column widths are those of SphinxTrain's `tiestate`, or of its `mk_mdef_gen` if `untied` is
    true. SphinxTrain's Python package finds the table by counting lines, so the number of comment
    lines must not change.
    """
    n_phone = len(table.phones)
    n_row = table.n_row
    sizes = [n_phone, n_row - n_phone, n_row * (table.n_state + 1)]
    sizes += table.n_senone, table.n_ci_senone, table.n_tmat
    header = ["# Generated by pstrain's mk_mdef_gen"] if untied else []
    header += ["0.3", *(f"{size} {name}" for size, name in zip(sizes, _SIZES, strict=True))]
    names = [*table.phones, "-"]
    attributes = ["filler" if is_filler else "n/a" for is_filler in table.is_filler]
    fields = [
        columns.Field(BASE, 5, names),
        *(columns.Field(context, 3, names) for context in (LEFT, RIGHT)),
        columns.Field(POSITION, 1, [*POSITIONS, "-"]),
        columns.Field(BASE, 6, attributes),
        columns.Field(TMAT, 4),
        *(columns.Field(column, 4 if untied else 6) for column in range(SENONES, table.width)),
    ]
    rows = columns.printed(table.cells, table.width, fields, "   N" if untied else "N")
    files.write_bytes(path, files.encode("\n".join([*header, _LEGEND])), rows)
