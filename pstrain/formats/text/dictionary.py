"""Read and write pronunciation dictionaries, which have a word and its phones on each line.

A word with several pronunciations has several lines. The later ones are called variants, and are
numbered: READ, READ(2), READ(3).
"""

import itertools
import re
import sys
from collections.abc import Container, Iterable
from pathlib import Path
from typing import NamedTuple

from pstrain.errors import InputError, Kind
from pstrain.storage import files

Phones = tuple[str, ...]
SPACE = "_"  # stands for a space in a headword, since PocketSphinx's words cannot have one
_TABBED_SHARE = 0.9  # a file is tab-separated if this share of its lines have a tab
_PROBABILITY = re.compile(r"[01]|\d*[.,]\d+(e-?\d+)?", re.IGNORECASE)
_VARIANT = re.compile(r"(.+)\(\d+\)")


class Entry(NamedTuple):
    """One line of a dictionary. `line` is 0 for an entry that was not read from a file."""

    word: str  # with its variant number, if any, as in READ(2)
    phones: Phones
    path: Path
    line: int


def base_word(word: str) -> str:
    """Return a word without its variant number: READ for READ(2)."""
    match = ")" in word and _VARIANT.fullmatch(word)
    return match[1] if match else word


def free_variant(base: str, words: Container[str], after: int = 1) -> int:
    """Return an unused number n for a new pronunciation of a word, to be named `base(n)`.

    It is the lowest n above `after` for which `words` does not contain that name.
    """
    return next(n for n in itertools.count(after + 1) if f"{base}({n})" not in words)


def variants(word: str, pronunciations: Iterable[Phones], path: Path) -> list[Entry]:
    """Return an entry for each of a word's pronunciations, named WORD, WORD(2) and so on."""
    return [
        Entry(f"{word}({number})" if number > 1 else word, phones, path, 0)
        for number, phones in enumerate(pronunciations, 1)
    ]


def used_phones(entries: Iterable[Entry]) -> set[str]:
    return set().union(*[entry.phones for entry in entries])


def by_word(entries: Iterable[Entry]) -> dict[str, list[Phones]]:
    """Return the pronunciations of each word. READ and READ(2) are both listed under READ."""
    pronunciations: dict[str, list[Phones]] = {}
    for entry in entries:
        pronunciations.setdefault(base_word(entry.word), []).append(entry.phones)
    return pronunciations


def read(path: Path, *, hash_is_phone: bool = False, skip_unfilled: bool = False) -> list[Entry]:
    """Read the entries of a dictionary file.

    A # after a word starts a comment, unless `hash_is_phone` is set. A word without phones is an
    error, unless `skip_unfilled` is set, which leaves it out.
    """
    entries: list[Entry] = []
    spaced = {}  # for each entry that has several words before its first tab, their number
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
            # Sharing the phones' strings saves about half of a large dictionary's memory.
            entries.append(Entry(word, tuple(map(sys.intern, phones)), path, number))
        elif not skip_unfilled:
            hint = "; separate them with spaces" if re.search(r"\w[,;|]\S", word) else ""
            raise InputError(f"{word} has no phones{hint}", path, number, kind=Kind.NO_PHONES)
    if spaced:
        _join_headwords(entries, spaced, is_tabbed=n_tabbed >= _TABBED_SHARE * len(entries))
    return entries


def _join_headwords(entries: list[Entry], spaced: dict[int, int], *, is_tabbed: bool) -> None:
    """Repair, in place, the dictionary entries whose word has spaces, such as "ice cream".

    Such a line has a tab before its phones, but it was split at every space, so "cream" was read as
    a phone. The repaired word is "ice_cream". `spaced` maps the index of each such entry to the
    number of words before its tab.

    Some files mix tabs and spaces at random. So a word that is also the name of a phone stays a
    phone, unless `is_tabbed` says that nearly all lines of the file have a tab.
    """
    phones: set[str] = set()
    for index, entry in enumerate(entries):
        phones.update(entry.phones[spaced.get(index, 1) - 1 :])
    for index, n_word in spaced.items():
        entry = entries[index]
        rest = entry.phones[: n_word - 1]
        phones_after_tab = entry.phones[n_word - 1 :]
        if all(map(_PROBABILITY.fullmatch, rest)):
            continue
        # The "a" of "vitamin a" could be a phone, but a real headword has more phones than words.
        is_headword = (
            is_tabbed and len(spaced) < len(entries) and len(phones_after_tab) >= n_word + 1
        )
        if is_headword or not phones.issuperset(rest):
            word = SPACE.join((entry.word, *rest))
            entries[index] = Entry(word, phones_after_tab, entry.path, entry.line)


def as_text(entries: Iterable[Entry]) -> str:
    return "".join(f"{entry.word} {' '.join(entry.phones)}\n" for entry in entries)


def write(path: Path, entries: Iterable[Entry]) -> None:
    files.write_text(path, as_text(entries))
