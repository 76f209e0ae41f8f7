"""Read phone lists, which name the base phones of a model and may also list triphones.

A base phone's line is `PHONE` or `PHONE - - -`. A triphone's line is `BASE LEFT RIGHT`, optionally
followed by its position in the word.
"""

import logging
from pathlib import Path
from typing import NamedTuple

from pstrain.errors import InputError, some_of
from pstrain.formats.model.mdef_table import INSIDE, POSITIONS
from pstrain.storage import files

log = logging.getLogger(__name__)


class Triphone(NamedTuple):
    """A triphone in a phone list, with its word position and its line number."""

    phones: tuple[str, ...]  # base, left, right
    position: int
    line: int


def read(path: Path) -> tuple[str, ...]:
    """Return the base phones in the file's order."""
    return read_with_triphones(path)[0]


def read_with_triphones(path: Path) -> tuple[tuple[str, ...], list[Triphone]]:
    """Return the base phones and the triphones, both in the file's order."""
    phones: dict[str, None] = {}
    triphones = []
    repeats = []
    for number, fields in _without_comments(path):
        if _is_base_phone(fields):
            if fields[0] in phones:
                repeats.append(f"{fields[0]} (line {number})")
            phones[fields[0]] = None
        elif _is_triphone(fields):
            position = POSITIONS.index(fields[3]) if len(fields) == 4 else INSIDE
            triphones.append(Triphone(tuple(fields[:3]), position, number))
        else:
            cause = "expected one phone, or a triphone as: base left right and one of b, e, i, s"
            raise InputError(cause, path, number)
    if repeats:
        log.warning("%s: listed more than once: %s", path, some_of(repeats))
    if not phones:
        raise InputError("lists no base phones", path)
    return tuple(phones), triphones


def _is_base_phone(fields: list[str]) -> bool:
    return fields[1:] in ([], ["-", "-"], ["-", "-", "-"])


def _is_triphone(fields: list[str]) -> bool:
    return len(fields) == 3 or (len(fields) == 4 and fields[3] in tuple(POSITIONS))


def _without_comments(path: Path) -> list[tuple[int, list[str]]]:
    """Return the number and the fields of each line, with the comments removed.

    A # normally starts a comment. But a line that has only # defines a phone of that name, unless
    the line before or after it also starts with #.
    """
    lines = {number: text.split() for number, text in files.read_lines(path)}
    marked = {number for number, fields in lines.items() if fields[0][0] == "#"}
    for number in marked:
        fields = lines[number]
        if fields[0] != "#" or not _is_base_phone(fields) or marked & {number - 1, number + 1}:
            del lines[number]
    hash_is_phone = bool(marked & lines.keys())
    for fields in lines.values():
        if not (hash_is_phone and len(fields) == 4 and _is_triphone(fields)):
            for index in range(1, len(fields)):
                if fields[index][0] == "#":
                    del fields[index:]
                    break
    return list(lines.items())
