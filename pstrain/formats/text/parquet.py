"""Read Parquet files that hold audio files or their paths, as Hugging Face's data sets do."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from pstrain import extras
from pstrain.errors import InputError
from pstrain.formats.text.table import column_name

SUFFIX = ".parquet"
_ROWS_AT_ONCE = 64  # few, because each row may hold a whole audio file


class AudioRow(NamedTuple):
    """One row of a data set: its audio file, and its other columns as text."""

    cells: dict[str, str]  # by column name
    audio: bytes | None  # the contents of the audio file, or None if the row has only its path
    name: str  # the path that the audio file has or had, if that is known


def column_names(path: Path) -> list[str]:
    with _opened(path) as file:
        return [column_name(name) for name in file.schema_arrow.names]


def has_audio_column(path: Path) -> bool:
    """Return whether a Parquet file has a column of audio files, as Hugging Face stores them.

    Each value in such a column has a file's bytes and its path.
    """
    with _opened(path) as file:
        return _audio_column(file.schema_arrow, path) is not None


def read(path: Path) -> Iterator[AudioRow]:
    """Yield each row of a Parquet data set, with its audio file and its other values as text.

    A class label that is stored as a number becomes the class's name. A list of strings is joined
    with commas, and other nested values are left out.
    """
    with _opened(path) as file:
        audio_column = _audio_column(file.schema_arrow, path)
        labels = _labels(file.schema_arrow)
        for batch in file.iter_batches(_ROWS_AT_ONCE):
            for row in batch.to_pylist():
                sound = row.pop(audio_column, None) or {}
                cells = {}
                for name, value in row.items():
                    text = _text(value, labels.get(name))
                    if text is not None:
                        cells[column_name(name)] = text
                yield AudioRow(cells, sound.get("bytes"), sound.get("path") or "")


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    """Open a Parquet file, and turn any failure to read it into an InputError."""
    extras.require("parquet", f"reading {path}")
    import pyarrow.parquet

    try:
        with pyarrow.parquet.ParquetFile(path) as file:
            yield file
    except (pyarrow.ArrowException, OSError, ValueError) as error:
        cause = f"cannot be read as Parquet; was all of it downloaded? {str(error)[:200]}"
        raise InputError(cause, path) from None


def _audio_column(schema: Any, path: Path) -> str | None:
    """Return the name of the column that holds audio files, or None if there is none."""

    def holds_files(kind: Any) -> bool:
        return "bytes" in (kind.field(n).name for n in range(kind.num_fields))

    names: list[str] = [field.name for field in schema if holds_files(field.type)]
    if len(names) > 1:  # the others may be images
        names = [name for name in names if "audio" in name.lower()] or names
    if len(names) > 1:
        cause = f"has the columns {' and '.join(names)} of audio files; only one can be used"
        raise InputError(cause, path)
    return names[0] if names else None


def _labels(schema: Any) -> dict[str, list[str]]:
    """Return the class names of each column that Hugging Face stores as class numbers."""
    described = json.loads((schema.metadata or {}).get(b"huggingface", "{}"))
    features = described.get("info", {}).get("features", {})
    return {
        name: feature["names"]
        for name, feature in features.items()
        if isinstance(feature, dict) and "names" in feature
    }


def _text(value: object, labels: list[str] | None) -> str | None:
    """Convert one value of a Parquet row to text, or return None if it is nested or binary.

    A list of strings is joined with commas. If the column holds class numbers, `labels` has the
    names that replace them.
    """
    if isinstance(value, bool):
        return json.dumps(value)
    if labels and isinstance(value, int):
        return labels[value] if 0 <= value < len(labels) else ""
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        value = ",".join(value)
    if isinstance(value, list | dict | bytes):
        return None
    return "" if value is None else " ".join(str(value).replace("\0", " ").split())
