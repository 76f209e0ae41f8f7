"""Pronouncing dictionaries: a word and its phones on each line."""

import itertools
import re
from collections.abc import Container, Iterable
from pathlib import Path
from typing import NamedTuple

from pstrain.errors import InputError
from pstrain.storage import files

Phones = tuple[str, ...]
SPACE = "_"  # stands for a space in a headword, since PocketSphinx's words cannot have one
_TABBED_SHARE = 0.9  # a file with tabs in this share of its lines parts its fields by tabs
_PROBABILITY = re.compile(r"[01]|\d*[.,]\d+(e-?\d+)?", re.IGNORECASE)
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
    entries: list[Entry] = []
    spaced = {}  # the count of words before the first tab, by the entry's index, where it is over 1
    n_tabbed = 0
    for number, line in files.read_lines(path):
        if line.startswith(("#", ";;")):
            continue
        if "#" in line and not hash_is_phone:
            line = re.split(r"\s#", line)[0].rstrip()
        word, *phones = line.split()
        if "\t" in line:
            n_tabbed += 1
            n_word = len(line.partition("\t")[0].split())
            if n_word > 1:
                spaced[len(entries)] = n_word
        if phones:
            entries.append(Entry(word, tuple(phones), path, number))
        elif not skip_unfilled:
            hint = "; separate them with spaces" if re.search(r"\w[,;|]\S", word) else ""
            raise InputError(f"{word} has no phones{hint}", path, number)
    if spaced:
        _join_headwords(entries, spaced, is_tabbed=n_tabbed >= _TABBED_SHARE * len(entries))
    return entries


def _join_headwords(entries: list[Entry], spaced: dict[int, int], *, is_tabbed: bool) -> None:
    """Move the rest of a headword such as "ice cream" out of its entry's phones.

    Some files mix tabs and spaces at random. There, what looks like phones stays so.
    """
    phones: set[str] = set()
    for index, entry in enumerate(entries):
        phones.update(entry.phones[spaced.get(index, 1) - 1 :])
    for index, n_word in spaced.items():
        entry = entries[index]
        rest, own_phones = entry.phones[: n_word - 1], entry.phones[n_word - 1 :]
        if all(map(_PROBABILITY.fullmatch, rest)):
            continue
        # "vitamin a" ends in a phone, but its phones outnumber its words.
        is_headword = is_tabbed and len(spaced) < len(entries) and len(own_phones) >= n_word + 1
        if is_headword or not phones.issuperset(rest):
            word = SPACE.join((entry.word, *rest))
            entries[index] = Entry(word, own_phones, entry.path, entry.line)


def as_text(entries: Iterable[Entry]) -> str:
    return "".join(f"{entry.word} {' '.join(entry.phones)}\n" for entry in entries)


def write(path: Path, entries: Iterable[Entry]) -> None:
    files.write_text(path, as_text(entries))
