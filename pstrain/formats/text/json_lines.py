"""Read JSON Lines, such as NeMo's manifests, as the rows of a table."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from pstrain.errors import InputError
from pstrain.formats.text.table import Row, column_name
from pstrain.storage import files

SUFFIXES = (".json", ".jsonl", ".ndjson")
_BETWEEN_OBJECTS = re.compile(r"[\s,\[\]]*")  # so that an array of objects is read too
# Numbers are kept as text. An object becomes a tuple of pairs, so that a repeated key can be found.
_DECODER = json.JSONDecoder(
    object_pairs_hook=tuple,
    parse_int=str,
    parse_float=str,
    parse_constant=lambda name: None if name == "NaN" else name,  # pandas writes NaN for no value
)


def read(path: Path) -> Iterator[Row]:
    """Yield a row for each object in the file. Values that are lists or objects are left out."""
    text = files.read_text(path)
    line = 1
    start = 0  # of the current object, in characters
    end = 0
    while True:
        gap = _BETWEEN_OBJECTS.match(text, end)
        if gap is None or gap.end() == len(text):
            return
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
    """Convert one JSON object to a table row: a dict from column names to text.

    `pairs` has the object's keys and values. `path` and `line` are for error messages.
    """
    cells: dict[str, str] = {}
    for key, value in pairs:
        name = column_name(key)
        if name in cells:
            raise InputError(f"has two keys named {name}", path, line)
        if isinstance(value, bool):
            cells[name] = json.dumps(value)
        elif value is None or isinstance(value, str):
            cells[name] = " ".join((value or "").split())
    if re.search("[\0\ud800-\udc7f\udd00-\udfff]", "".join((*cells, *cells.values()))):
        raise InputError("has a \\u escape that is not a valid character", path, line)
    return cells
