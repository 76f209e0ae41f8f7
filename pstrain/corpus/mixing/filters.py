"""Decide from an utterance's text and metadata whether `pstrain mix` leaves it out."""

import difflib
import functools
import logging
import unicodedata
from collections.abc import Collection, Sequence
from typing import NamedTuple

from pstrain.corpus.mixing.recipe import Filter, MixSource
from pstrain.corpus.utterance import Utterance
from pstrain.errors import InputError, some_of
from pstrain.formats.text import transcript
from pstrain.formats.text.table import column_name, folded
from pstrain.text.lexicon import Lexicon
from pstrain.text.tokens import tokenise

log = logging.getLogger(__name__)

# The ways in which tables write true and false.
_FLAGS = {
    "true": {"true", "yes", "y", "t", "1", "1.0"},
    "false": {"false", "no", "n", "f", "0", "0.0"},
}


class Refusal(NamedTuple):
    """The reason why an utterance is left out of the corpus that `pstrain mix` builds."""

    reason: str  # one of a few fixed phrases, by which the report adds up the hours
    detail: str = ""


class Filters:
    """The tests that an utterance of one source corpus must pass to enter a mixed corpus.

    Its metadata must satisfy the source's `keep` and `drop` settings. Its text must use only the
    allowed `scripts` (writing systems, such as Latin), and only words in `lexicon`, if those are
    given. `utterances` has the whole source corpus, against which the settings are checked for
    mistakes.
    """

    def __init__(
        self,
        source: MixSource,
        utterances: Sequence[Utterance],
        scripts: Collection[str],
        lexicon: Lexicon | None,
    ) -> None:
        self._keep = _checked(source.keep, source.name, utterances)
        self._drop = _checked(source.drop, source.name, utterances)
        self._scripts = {"CJK" if name == "Han" else name.upper() for name in scripts}
        self._lexicon = lexicon

    def refusal(self, utterance: Utterance) -> Refusal | None:
        """Return why an utterance must be left out, or None if it passes every filter."""
        for column, values in self._keep.items():
            cell = _cell(utterance, column)
            if values.isdisjoint(_items(cell)):
                return Refusal(f"by {column}", cell)
        for column, values in self._drop.items():
            cell = _cell(utterance, column)
            if not values.isdisjoint(_items(cell)):
                return Refusal(f"by {column}", cell)
        tokens = transcript.split_words(utterance.text)
        text = "".join(token for token in tokens if token.lower() not in transcript.MARKERS)
        if not any(map(str.isalnum, text)):
            return Refusal("no words")
        if self._scripts:
            letters = unicodedata.normalize("NFKC", text)
            allowed = {None, *self._scripts}
            foreign = [letter for letter in letters if _script(letter) not in allowed]
            if foreign:
                return Refusal("another script", "".join(foreign))
        if self._lexicon and (unknown := tokenise(utterance.text, self._lexicon).unknown):
            return Refusal("words outside the dictionary", " ".join(unknown))
        return None


@functools.cache
def _script(character: str) -> str | None:
    """Return the writing system of a letter, such as "LATIN" or "CYRILLIC".

    Return None for digits, punctuation, accents and modifier letters.
    """
    if unicodedata.category(character) not in ("Lu", "Ll", "Lt", "Lo"):
        return None
    return unicodedata.name(character, "UNKNOWN").partition(" ")[0]


def _cell(utterance: Utterance, column: str) -> str:
    if column == "speaker":
        return utterance.speaker or ""
    return utterance.metadata.get(column, "")


@functools.lru_cache(4096)
def _items(cell: str) -> frozenset[str]:
    """Return the values in a cell of metadata that a `keep` or `drop` filter can match.

    They are the whole text and each of its comma-separated items, with case and spacing normalised.
    Common Voice, for example, lists several accents in one cell.
    """
    return frozenset(map(folded, (cell, *cell.split(","))))


def _meanings(value: str) -> set[str]:
    """Return the spellings in a table that count as `value` in a `keep` or `drop` filter.

    For `true`, they include `yes` and `1`. Most other values have only one spelling.
    """
    return _FLAGS.get(folded(value), {folded(value)})


def _checked(tests: Filter, source: str, utterances: Sequence[Utterance]) -> dict[str, set[str]]:
    """Check a `keep` or `drop` filter against the metadata of the corpus named `source`.

    `tests` maps column names to the values to look for. Return the same mapping, normalised for
    comparison. Raise `InputError` for a column that the corpus lacks, and warn about a value that
    no utterance has.
    """
    columns = {"speaker", *(name for utterance in utterances for name in utterance.metadata)}
    result: dict[str, set[str]] = {}
    for typed, values in tests.items():
        column = column_name(typed)
        if column not in columns:
            nearest = difflib.get_close_matches(column, sorted(columns), 1, 0)[0]
            raise InputError(f"{source} has no column {typed}; the nearest is {nearest}")
        seen = {item for utterance in utterances for item in _items(_cell(utterance, column))}
        absent = [value for value in values if seen.isdisjoint(_meanings(value))]
        if absent:
            message = "no %s in %s is %s; it has %s"
            log.warning(message, column, source, " or ".join(absent), some_of(sorted(seen)))
        result.setdefault(column, set()).update(*map(_meanings, values))
    return result
