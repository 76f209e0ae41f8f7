"""A model definition as a plain table, and its text form. Nothing here loads numpy."""

import re
from array import array
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from pstrain import files, limits
from pstrain.errors import InputError
from pstrain.formats import columns
from pstrain.kernels import columns as kernel

SILENCE = "SIL"
POSITIONS = "beis"  # in a word: begin, end, inside, single; a position is an index into this
BEGIN, END, INSIDE, SINGLE = range(4)
NONE = -1  # the contexts and position of a base phone
BASE, LEFT, RIGHT, POSITION, TMAT, SENONES = range(6)  # the columns; each state has a senone
_BINARY_MARKS = b"BMDF", b"FDMB"
_SIZES = ("n_base", "n_tri", "n_state_map", "n_tied_state", "n_tied_ci_state", "n_tied_tmat")
_LEGEND = "#\n# Columns definitions\n#base lft  rt p attrib tmat      ... state id's ...\n"
# The rows of a phone called # are indented too, but end with N.
_INDENTED_COMMENT = re.compile(r"^[^\S\n]++#(?!.*[^\S\n]N[^\S\n]*$).*", re.MULTILINE)


class MdefTable(NamedTuple):
    """A row for each HMM: first the base phones, then the triphones."""

    phones: tuple[str, ...]
    is_filler: Sequence[bool]
    cells: "array[int]"  # row after row
    n_state: int
    n_senone: int
    n_tmat: int

    @property
    def width(self) -> int:
        return SENONES + self.n_state

    @property
    def n_row(self) -> int:
        return len(self.cells) // self.width

    @property
    def n_ci_senone(self) -> int:
        rows = range(len(self.phones))
        return max(senone for row in rows for senone in self.row(row)[SENONES:]) + 1

    def row(self, row: int) -> Sequence[int]:
        return self.cells[row * self.width : (row + 1) * self.width]

    def triphone_column(self, column: int) -> Sequence[int]:
        return self.cells[len(self.phones) * self.width + column :: self.width]


def read(path: Path) -> MdefTable:
    """Read the text form, or PocketSphinx's binary one."""
    with path.open("rb") as stream:
        is_binary = stream.read(4) in _BINARY_MARKS
    if is_binary:
        from pstrain.formats import binary_mdef

    table = MdefTable(*binary_mdef.read(path)) if is_binary else _read_text(path)
    if problem := _inconsistency(table):
        raise InputError(f"the model definition {problem}", path)
    return table


def _inconsistency(table: MdefTable) -> str | None:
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
    if table.n_senone > min(limits.SENONES, 16 * table.n_row * table.n_state + 65536):
        return f"declares {table.n_senone:,} senones, far more than it uses"
    if table.n_tmat > table.n_row + 65536 or table.n_state > limits.STATES_PER_PHONE:
        return "declares an absurd number of transition matrices or states"
    lows, highs = kernel.extremes(table.cells, table.width, 0)
    if min(lows[SENONES:]) < 0 or max(highs[SENONES:]) >= table.n_senone:
        return f"uses a senone outside 0 to {table.n_senone - 1}"
    if lows[TMAT] < 0 or highs[TMAT] >= table.n_tmat:
        return f"uses a transition matrix outside 0 to {table.n_tmat - 1}"
    return None


def _read_text(path: Path) -> MdefTable:
    text = files.read_text(path)
    if text.count("#") > text.count("\n#") + text.startswith("#"):
        text = _INDENTED_COMMENT.sub("", text)
    header, body = columns.Text(path, text).split(1 + len(_SIZES))
    n_phone, n_triphone, n_state_map, n_senone, _, n_tmat = _sizes(header, path)
    n_row, base_lines = n_phone + n_triphone, body.split(n_phone)[0]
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
    kinds, names = f"nnnn-i{'i' * n_state}k", (phone, phone, phone, position, {"N": 0})
    parsed = columns.parse(body, kinds, expected, names)
    if len(parsed.lines) != n_row:
        raise InputError(f"declares {n_row} models but has {len(parsed.lines)}", path)
    cells = parsed.integers
    for start in range(0, len(cells), SENONES + n_state) if "-" in phones else ():
        if cells[start + POSITION] == NONE:
            cells[start + LEFT] = cells[start + RIGHT] = NONE
    is_filler = ["filler" in fields[4].split(",") for fields in base_fields]
    return MdefTable(phones, is_filler, cells, n_state, n_senone, n_tmat)


def _sizes(header: Sequence[tuple[int, str]], path: Path) -> list[int]:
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
    """Write the text form in tiestate's columns, or with `untied` in mk_mdef_gen's.

    SphinxTrain's Python package finds the table by counting lines, so the comments matter.
    """
    n_phone, n_row = len(table.phones), table.n_row
    sizes = [n_phone, n_row - n_phone, n_row * (table.n_state + 1)]
    sizes += table.n_senone, table.n_ci_senone, table.n_tmat
    header = ["# Generated by pstrain's mk_mdef_gen"] if untied else []
    header += ["0.3", *(f"{size} {name}" for size, name in zip(sizes, _SIZES, strict=True))]
    names, attributes = [*table.phones, "-"], ["filler" if x else "n/a" for x in table.is_filler]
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
