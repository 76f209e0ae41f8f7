"""Read a linguist's word list as a dictionary. Its IPA may lack spaces, or have slashes."""

import itertools
import logging
import re
from collections import Counter
from collections.abc import Collection

from pstrain.errors import InputError
from pstrain.formats.text.dictionary import Entry
from pstrain.storage import files
from pstrain.text import rules
from pstrain.text.phones import typed_ipa

log = logging.getLogger(__name__)

_SAMPLE_ENTRIES = 100  # are enough to tell the form of a file
_ENCLOSED = re.compile(r"/(.*[^ ].*)/|\[(.*[^ ].*)\]")
_NUMBER = re.compile(r"[-\d.,e]*\d")
_PHRASE_OR_WORD = re.compile(r"\S \S|[^\W\d]{4}")
_WORD_LETTERS = 3  # few phones are written with so many letters, but most words are


def check_columns(entries: list[Entry], phones: Collection[str] | None) -> None:
    """Refuse a table with a further column, such as glosses, which would be read as phones."""
    path = entries[0].path
    used = {phone for entry in entries[:_SAMPLE_ENTRIES] for phone in entry.phones}
    if used.issubset(phones or ()) or not path.is_file():  # a pipe cannot be read again
        return
    rows = {}
    for number, line in itertools.islice(files.read_lines(path), _SAMPLE_ENTRIES):
        if not line.startswith(("#", ";;")):
            _, *cells = (cell.strip() for cell in re.split(r"\s#", line)[0].split("\t"))
            rows[number] = [cell for cell in cells if cell and not _NUMBER.fullmatch(cell)]
    widths = Counter(map(len, rows.values()))
    wide = [
        number
        for number, cells in rows.items()
        if len(cells) > 1
        and 2 * widths[len(cells)] > len(rows)
        and _PHRASE_OR_WORD.search("\t".join(cells))
    ]
    if 2 * len(wide) > len(rows):
        cause = "has a column besides the word and its phones, such as a gloss; remove that column"
        raise InputError(cause, path, wide[0])


def with_separate_phones(entries: list[Entry], phones: Collection[str] | None) -> list[Entry]:
    """Return the entries with their pronunciations unwrapped, and divided into phones if need be.

    `phones` is the phone set of the model, if it is known.
    """
    sample = entries[:: len(entries) // _SAMPLE_ENTRIES + 1]
    if 2 * sum(_unwrapped(entry) != entry for entry in sample) > len(sample):
        entries = list(map(_unwrapped, entries))
        sample = list(map(_unwrapped, sample))
    if not _lacks_spaces(sample, phones):
        return entries
    log.info("%s has no spaces between its phones, so each letter is one phone", entries[0].path)
    return list(map(_divided, entries))


def _unwrapped(entry: Entry) -> Entry:
    found = _ENCLOSED.fullmatch(" ".join(entry.phones))
    return entry._replace(phones=tuple((found[1] or found[2]).split())) if found else entry


def _lacks_spaces(sample: list[Entry], phones: Collection[str] | None) -> bool:
    """Return whether most pronunciations are written as one word.

    A model may also have one phone for each whole word or syllable. So these must be missing from
    the phone set `phones`, or be in IPA if that set is unknown.
    """
    single = [entry.phones[0] for entry in sample if len(entry.phones) == 1]
    words = [
        text
        for text in single
        if text.islower() and text not in (phones or ()) and len(_letters(text)) >= _WORD_LETTERS
    ]
    is_usual = 5 * len(single) > 4 * len(sample) and 3 * len(words) > len(sample)
    return is_usual and (phones is not None or any(map(typed_ipa.has_ipa, words)))


def _divided(entry: Entry) -> Entry:
    phones = tuple(letter for text in entry.phones for letter in _letters(text) or (text,))
    return entry._replace(phones=phones)


def _letters(pronunciation: str) -> tuple[str, ...]:
    # A pronunciation has no punctuation, so these signs are IPA wherever they stand.
    text = pronunciation.translate(str.maketrans(":?'’", "ːʔʼʼ"))
    return rules.letters(typed_ipa.respelt(text, has_tone_digits=True))
