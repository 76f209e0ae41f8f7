"""Parquet files with the audio inside, as Hugging Face stores a data set of speech."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from pstrain import extras
from pstrain.errors import InputError
from pstrain.formats.table import column_name

SUFFIX = ".parquet"
_ROWS_AT_ONCE = 64


class AudioRow(NamedTuple):
    cells: dict[str, str]  # by column name
    audio: bytes | None  # a whole audio file
    name: str  # the path that it had, if that is known


def read(path: Path) -> Iterator[AudioRow]:
    """Yield the rows. Class labels get their names, and nested values are left out."""
    extras.require("parquet", f"reading {path}")
    import pyarrow.parquet

    try:
        with pyarrow.parquet.ParquetFile(path) as file:
            column, labels = _audio_column(file.schema_arrow, path), _labels(file.schema_arrow)
            for batch in file.iter_batches(_ROWS_AT_ONCE):
                for row in batch.to_pylist():
                    sound = row.pop(column) or {}
                    cells = {column_name(k): _text(v, labels.get(k)) for k, v in row.items()}
                    plain = {name: text for name, text in cells.items() if text is not None}
                    yield AudioRow(plain, sound.get("bytes"), sound.get("path") or "")
    except (pyarrow.ArrowException, OSError, ValueError) as error:
        cause = f"cannot be read as Parquet; was all of it downloaded? {str(error)[:200]}"
        raise InputError(cause, path) from None


def _audio_column(schema: Any, path: Path) -> str:
    def holds_files(kind: Any) -> bool:
        return "bytes" in (kind.field(n).name for n in range(kind.num_fields))

    names: list[str] = [field.name for field in schema if holds_files(field.type)]
    if len(names) > 1:  # the others may be images
        names = [name for name in names if "audio" in name.lower()] or names
    if len(names) != 1:
        seen = f"the columns {' and '.join(names)}" if names else "no column"
        raise InputError(f"has {seen} of audio files, with bytes and path; one is needed", path)
    return names[0]


def _labels(schema: Any) -> dict[str, list[str]]:
    described = json.loads((schema.metadata or {}).get(b"huggingface", "{}"))
    features = described.get("info", {}).get("features", {})
    return {
        name: x["names"] for name, x in features.items() if isinstance(x, dict) and "names" in x
    }


def _text(value: object, labels: list[str] | None) -> str | None:
    if isinstance(value, bool):
        return json.dumps(value)
    if labels and isinstance(value, int):
        return labels[value] if 0 <= value < len(labels) else ""
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        value = ",".join(value)
    if isinstance(value, list | dict | bytes):
        return None
    return "" if value is None else " ".join(str(value).replace("\0", " ").split())
