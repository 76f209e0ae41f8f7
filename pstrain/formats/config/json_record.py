"""Save a dataclass as a JSON file with a format version, and read it back with checks."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any, TypeVar

from pstrain.errors import InputError
from pstrain.storage import files

Record = TypeVar("Record")
VERSION = 1


def write(path: Path, record: Any, version: int = VERSION) -> None:
    """Write the dataclass `record` as JSON, with the number `version` in the field "format"."""
    files.write_text(path, json.dumps({"format": version, **asdict(record)}, indent=1) + "\n")


def read(path: Path, kind: type[Record], noun: str, version: int = VERSION) -> Record:
    """Read a JSON file as an instance of the dataclass `kind`, or raise `InputError`.

    The file's format version may be from 1 to `version`. `noun` names the expected kind of file in
    error messages, such as "a calibration".
    """
    from pydantic import TypeAdapter, ValidationError

    def refuse(constant: str) -> None:
        raise ValueError(f"it holds {constant}")

    try:
        data = json.loads(files.read_text(path), parse_constant=refuse)
        if isinstance(data, dict) and data.get("format", 1) not in range(1, version + 1):
            raise InputError(f"has the format {data['format']}; it needs a later pstrain", path)
        return TypeAdapter(kind).validate_python(data)
    except ValidationError as error:
        fault = error.errors()[0]
        cause = ": ".join([*map(str, fault["loc"]), fault["msg"]])
    except json.JSONDecodeError as error:
        cause = "it is not valid JSON" if error.doc.strip() else "the file is empty"
        raise InputError(f"is not {noun}: {cause}", path, error.lineno) from None
    except (ValueError, RecursionError) as error:
        cause = str(error)
    raise InputError(f"is not {noun}: {cause}", path)
