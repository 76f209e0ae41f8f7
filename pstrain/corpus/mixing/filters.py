"""Decide from an utterance's text and metadata whether to leave it out of a mix."""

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
    """Why an utterance is left out of a mix."""

    reason: str  # one of a few fixed phrases, by which the report adds up the hours
    detail: str = ""


class Filters:
    """The filters for one source: its `keep` and `drop` columns, the scripts and the dictionary.

    `utterances` are all those of the source. They are used to check the columns and their values.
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
    """Return a letter's script, or None for digits, punctuation, accents and modifier letters."""
    if unicodedata.category(character) not in ("Lu", "Ll", "Lt", "Lo"):
        return None
    return unicodedata.name(character, "UNKNOWN").partition(" ")[0]


def _cell(utterance: Utterance, column: str) -> str:
    if column == "speaker":
        return utterance.speaker or ""
    return utterance.metadata.get(column, "")


@functools.lru_cache(4096)
def _items(cell: str) -> frozenset[str]:
    """Return a cell's text and each of its comma-separated items, ready for comparison.

    Common Voice, for example, lists several accents in one cell.
    """
    return frozenset(map(folded, (cell, *cell.split(","))))


def _meanings(value: str) -> set[str]:
    """Return the cell texts that match a filter value. For `true`, they include `yes` and `1`."""
    return _FLAGS.get(folded(value), {folded(value)})


def _checked(tests: Filter, source: str, utterances: Sequence[Utterance]) -> dict[str, set[str]]:
    """Return the cell texts that a filter matches, by column.

    Raise `InputError` for a column that the source lacks, and warn about a value that no row has.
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
