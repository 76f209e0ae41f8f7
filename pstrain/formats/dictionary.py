"""Pronouncing dictionaries: a word and its phones on each line."""

import itertools
import re
from collections.abc import Container, Iterable
from pathlib import Path
from typing import NamedTuple

from pstrain import files
from pstrain.errors import InputError

Phones = tuple[str, ...]
_VARIANT = re.compile(r"(.+)\(\d+\)")


class Entry(NamedTuple):
    word: str  # with its suffix, as in READ(2)
    phones: Phones
    path: Path
    line: int


def base_word(word: str) -> str:
    match = word.endswith(")") and _VARIANT.fullmatch(word)
    return match[1] if match else word


def free_variant(base: str, words: Container[str], after: int = 1) -> int:
    """Return the first number past `after` that no alternative of `base` has among `words`."""
    return next(n for n in itertools.count(after + 1) if f"{base}({n})" not in words)


def variants(word: str, pronunciations: Iterable[Phones], path: Path) -> list[Entry]:
    """Return entries for a word's pronunciations, numbered as alternatives."""
    return [
        Entry(f"{word}({number})" if number > 1 else word, phones, path, 0)
        for number, phones in enumerate(pronunciations, 1)
    ]


def read(path: Path, *, hash_is_phone: bool = False, skip_unfilled: bool = False) -> list[Entry]:
    """Read the entries. With `skip_unfilled`, a word without phones is left out, not refused."""
    entries = []
    for number, line in files.read_lines(path):
        if line.startswith(("#", ";;")):
            continue
        if "#" in line and not hash_is_phone:
            line = re.split(r"\s#", line)[0]
        word, *phones = line.split()
        if phones:
            entries.append(Entry(word, tuple(phones), path, number))
        elif not skip_unfilled:
            hint = "; separate them with spaces" if re.search(r"\w[,;|]\S", word) else ""
            raise InputError(f"{word} has no phones{hint}", path, number)
    return entries


def as_text(entries: Iterable[Entry]) -> str:
    return "".join(f"{entry.word} {' '.join(entry.phones)}\n" for entry in entries)


def write(path: Path, entries: Iterable[Entry]) -> None:
    files.write_text(path, as_text(entries))
