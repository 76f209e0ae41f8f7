"""JSON Lines, such as NeMo's manifests, read as the rows of a table."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from pstrain.errors import InputError
from pstrain.formats.text.table import Row, column_name
from pstrain.storage import files

SUFFIXES = (".json", ".jsonl", ".ndjson")
_BETWEEN_OBJECTS = re.compile(r"[\s,\[\]]*")  # so that an array of objects is read too
# Numbers stay as typed, and an object is a tuple of pairs, so that a repeated key is seen.
_DECODER = json.JSONDecoder(
    object_pairs_hook=tuple,
    parse_int=str,
    parse_float=str,
    parse_constant=lambda name: None if name == "NaN" else name,  # a data frame's empty cell
)


def read(path: Path) -> Iterator[Row]:
    """Yield each object's plain values as text. Nested lists and objects are left out."""
    text = files.read_text(path)
    line, start, end = 1, 0, 0
    while (gap := _BETWEEN_OBJECTS.match(text, end)) and gap.end() < len(text):
        line += text.count("\n", start, gap.end())
        start = gap.end()
        try:
            pairs, end = _DECODER.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise InputError(f"is not valid JSON: {error.msg}", path, line) from None
        except RecursionError:
            raise InputError("is nested too deeply", path, line) from None
        if not isinstance(pairs, tuple):
            raise InputError("expected a JSON object, in braces, on each line", path, line)
        yield Row(_cells(pairs, path, line), line)


def _cells(pairs: tuple[tuple[str, object], ...], path: Path, line: int) -> dict[str, str]:
    cells: dict[str, str] = {}
    for key, value in pairs:
        if (name := column_name(key)) in cells:
            raise InputError(f"has two keys named {name}", path, line)
        if isinstance(value, bool):
            cells[name] = json.dumps(value)
        elif value is None or isinstance(value, str):
            cells[name] = " ".join((value or "").split())
    if re.search("[\0\ud800-\udc7f\udd00-\udfff]", "".join((*cells, *cells.values()))):
        raise InputError("has a \\u escape that is no character of text", path, line)
    return cells
