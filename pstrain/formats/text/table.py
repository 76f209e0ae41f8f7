"""Read and write CSV and TSV tables, as programs and spreadsheets save them.

The delimiter is found from the header line, and it decides how quotation marks are read. If it is a
comma or a semicolon, quotation marks follow the rules of CSV. If it is a tab or a |, they are often
part of the text, as in Common Voice and LJSpeech. Then they count as quoting only if they surround
a whole cell.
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
_LOOSELY_QUOTED = "\t|"  # with these delimiters, a quotation mark may be ordinary text


class Header(NamedTuple):
    """A table's column names, its delimiter, and the number of the line that has the names."""

    names: list[str]
    delimiter: str
    line: int


class Row(NamedTuple):
    """The cells of one row, and the number of the line on which the row starts."""

    cells: dict[str, str]  # by column name
    line: int


def column_name(text: str) -> str:
    """Normalise a column's name for comparison, so that `File Name` becomes `file_name`."""
    return re.sub(r"[\s_-]+", "_", text.strip("#\"' \t\u00a0").lower())


def folded(value: str) -> str:
    """Normalise a table cell for comparison, ignoring case, extra spaces and final full stops."""
    return unicodedata.normalize("NFKC", " ".join(value.split()).casefold()).rstrip(".")


def find_header(path: Path, fits: Callable[[Collection[str]], bool]) -> Header | None:
    """Find the line of a CSV or TSV file that has the column names, or return None.

    `fits` is called with the normalised cells of each line near the top of the file, and the first
    line that it accepts is the header. Lines above the header, such as a title, are allowed.
    """
    top_lines = files.read_text(path).split("\n", limits.TITLE_LINES)[:-1]
    for number, line in enumerate(top_lines, 1):
        for delimiter in _DELIMITERS:
            if delimiter in line and len(line) < csv.field_size_limit():
                cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
                names = [column_name(cell) for cell in cells]
                if fits(names):
                    return Header(names, delimiter, number)
    return None


def read(path: Path, header: Header) -> list[Row]:
    """Return the rows below the header. Empty rows and repeats of the header are skipped."""
    names = header.names
    for name in names:
        if name and names.count(name) > 1:
            raise InputError(f"has two columns named {name}", path, header.line)
    width = max(column for column, name in enumerate(names, 1) if name)
    rows = []
    for number, cells in records(path, header):
        if all(column_name(cell) == name for cell, name in zip(cells, names, strict=False)):
            continue
        if any(cells[width:]):
            cause = f"has more cells than the header; quote any that holds {header.delimiter!r}"
            raise InputError(cause, path, number)
        cells += [""] * (len(names) - len(cells))
        by_name = {name: cell for name, cell in zip(names, cells, strict=False) if name}
        rows.append(Row(by_name, number))
    return rows


def write(path: Path, names: Iterable[str], rows: Iterable[Iterable[str]]) -> None:
    """Write a CSV file."""
    files.write_text(path, as_text(names, rows))


def as_text(names: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    """Return the text of a CSV file.

    A spreadsheet would run a cell that starts with =, +, - or @ as a formula, so a space is put
    before such a cell. `read` drops the space again.
    """
    text = io.StringIO()
    csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_ALL).writerows(
        [f" {cell}" if cell.startswith(("=", "+", "-", "@")) else cell for cell in row]
        for row in (names, *rows)
    )
    return text.getvalue()


def records(path: Path, header: Header) -> list[tuple[int, list[str]]]:
    """Return the line number and the cells of each row below the header, except empty rows."""
    lines = files.read_text(path).split("\n")[header.line :]
    if header.delimiter in _LOOSELY_QUOTED:
        rows = _loosely_quoted_records("\n".join((*lines, "")), header)
    else:
        rows = _quoted_records(lines, path, header)
    tidy = ((number, [" ".join(cell.split()) for cell in cells]) for number, cells in rows)
    return [(number, cells) for number, cells in tidy if any(cells)]


def _loosely_quoted_records(text: str, header: Header) -> Iterator[tuple[int, list[str]]]:
    """Yield the line number and the cells of each row of a table whose delimiter is tab or |.

    A quoted cell may contain delimiters or line breaks, but not both. Two stray quotation marks
    therefore cannot join rows together.
    """
    mark = header.delimiter
    quoted = rf'(?:[^"\n]|"")*+|(?:[^"{mark}]|"")*+'
    number = header.line + 1
    n_line = 0  # in the current row
    cells = []
    for match in re.finditer(rf'(?: *+"({quoted})" *|([^{mark}\n]*))([{mark}\n])', text):
        cells.append(match[2] if match[1] is None else match[1].replace('""', '"'))
        n_line += match[0].count("\n")
        if match[3] == "\n":
            yield number, cells
            number += n_line
            n_line = 0
            cells = []


def _quoted_records(
    lines: list[str], path: Path, header: Header
) -> Iterator[tuple[int, list[str]]]:
    """Yield the line number and the cells of each row, by the quoting rules of CSV."""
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
    """Return whether a cell seems to contain the next row, because a quote was never closed."""
    return "\n" in cell and cell.count(header.delimiter) >= len(header.names) - 1
