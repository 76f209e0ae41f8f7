"""CSV and TSV tables, as programs and spreadsheets save them.

The header settles the delimiter, and the delimiter settles how quotation marks are read. With
commas or semicolons they follow CSV's rules. With tabs or bars they are often plain text, as in
Common Voice and LJSpeech, so they count as quoting only around a whole cell.
"""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from pstrain import limits
from pstrain.errors import InputError
from pstrain.storage import files

_DELIMITERS = "\t,;|"
_LOOSELY_QUOTED = "\t|"


class Header(NamedTuple):
    names: list[str]
    delimiter: str
    line: int


class Row(NamedTuple):
    cells: dict[str, str]  # by column name
    line: int


def column_name(text: str) -> str:
    """Return the form in which names are compared: `File Name` is file_name."""
    return re.sub(r"[\s_-]+", "_", text.strip("#\"' \t\u00a0").lower())


def folded(value: str) -> str:
    """Return the form in which values are compared."""
    return unicodedata.normalize("NFKC", " ".join(value.split()).casefold()).rstrip(".")


def find_header(path: Path, fits: Callable[[Collection[str]], bool]) -> Header | None:
    """Return the first line whose column names `fit`."""
    for number, line in enumerate(files.read_text(path).split("\n", limits.TITLE_LINES)[:-1], 1):
        for delimiter in _DELIMITERS:
            if delimiter in line and len(line) < csv.field_size_limit():
                cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
                names = [column_name(cell) for cell in cells]
                if fits(names):
                    return Header(names, delimiter, number)
    return None


def read(path: Path, header: Header) -> list[Row]:
    """Return the rows below the header, without empty ones and repeats of the header."""
    names = header.names
    if twice := next((name for name in names if name and names.count(name) > 1), None):
        raise InputError(f"has two columns named {twice}", path, header.line)
    width = max(column for column, name in enumerate(names, 1) if name)
    rows = []
    for number, cells in records(path, header):
        if all(column_name(cell) == name for cell, name in zip(cells, names, strict=False)):
            continue
        if any(cells[width:]):
            cause = f"has more cells than the header; quote any that holds {header.delimiter!r}"
            raise InputError(cause, path, number)
        cells += [""] * (len(names) - len(cells))
        rows.append(Row({n: cell for n, cell in zip(names, cells, strict=False) if n}, number))
    return rows


def write(path: Path, names: Iterable[str], rows: Iterable[Iterable[str]]) -> None:
    """Write CSV. A space, which `read` drops, keeps a cell from being taken for a formula."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_ALL).writerows(
        [f" {cell}" if cell.startswith(("=", "+", "-", "@")) else cell for cell in row]
        for row in (names, *rows)
    )
    files.write_text(path, text.getvalue())


def records(path: Path, header: Header) -> list[tuple[int, list[str]]]:
    """Return the line number and the cells of each row that is not empty."""
    lines = files.read_text(path).split("\n")[header.line :]
    if header.delimiter in _LOOSELY_QUOTED:
        rows = _loosely_quoted_records("\n".join((*lines, "")), header)
    else:
        rows = _quoted_records(lines, path, header)
    tidy = ((number, [" ".join(cell.split()) for cell in cells]) for number, cells in rows)
    return [(number, cells) for number, cells in tidy if any(cells)]


def _loosely_quoted_records(text: str, header: Header) -> Iterator[tuple[int, list[str]]]:
    """Yield the rows. A quoted cell may hold delimiters or line ends, but never both."""
    mark = header.delimiter
    quoted = rf'(?:[^"\n]|"")*+|(?:[^"{mark}]|"")*+'
    number, n_line, cells = header.line + 1, 0, []
    for match in re.finditer(rf'(?: *+"({quoted})" *|([^{mark}\n]*))([{mark}\n])', text):
        cells.append(match[2] if match[1] is None else match[1].replace('""', '"'))
        n_line += match[0].count("\n")
        if match[3] == "\n":
            yield number, cells
            number, n_line, cells = number + n_line, 0, []


def _quoted_records(
    lines: list[str], path: Path, header: Header
) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(
        (f"{line.rstrip(' ')}\n" for line in lines),
        delimiter=header.delimiter,
        skipinitialspace=True,
        strict=True,
    )
    number = header.line + 1
    try:
        for cells in reader:
            if any(_holds_a_row(cell, header) for cell in cells):
                raise csv.Error("it runs on into the next row")
            yield number, cells
            number = header.line + reader.line_num + 1
    except csv.Error as error:
        cause = f'a cell is too long or badly quoted ({error}); write "" for a " inside quotes'
        raise InputError(cause, path, number) from None


def _holds_a_row(cell: str, header: Header) -> bool:
    return "\n" in cell and cell.count(header.delimiter) >= len(header.names) - 1
