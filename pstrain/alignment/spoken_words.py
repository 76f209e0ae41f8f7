"""The words of a text as a search found them. A phrase becomes the words of its chosen reading."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pstrain.formats.model.mdef_table import SILENCE
from pstrain.formats.text.dictionary import base_word
from pstrain.hmm.graph_compiler import STAND_INS
from pstrain.hmm.viterbi import Alignment, Span
from pstrain.text.alternatives import SearchText
from pstrain.text.search_words import Pronunciation, WordKind


class SpokenWord(NamedTuple):
    """One word of a text, with the frames of its phones."""

    word: str
    place: int  # the index in `SearchText.words`; the words of a phrase share one
    phones: Sequence[Span]  # without silence; empty if the word was not found
    guessed: bool  # whether no dictionary gave its pronunciation


def spoken_words(path: Alignment, places: Sequence[int], text: SearchText) -> Iterator[SpokenWord]:
    """Yield the words that lie on a path. `places` are the text's words that were searched for."""
    for span, number, chosen in zip(path.words, path.places, path.pronunciations, strict=True):
        is_of_text = 0 < number <= len(places)  # and so neither a sentence marker nor a pause
        if is_of_text and chosen not in STAND_INS:
            words = _words(text, places[number - 1], chosen, span.phones)
            yield from (word for word in words if word.phones)


def with_unspoken(found: Sequence[SpokenWord], text: SearchText) -> list[SpokenWord]:
    """Return the words that were found and those that were not, in the order of the text.

    A pause, a noise or a remark that was not found is left out.
    """
    found_places = {word.place for word in found}
    words = list(found)
    for place, word in enumerate(text.words):
        if word.is_speech and place not in found_places:
            words += _words(text, place, word.usual, ())
    return sorted(words, key=lambda word: word.place)


def _words(
    text: SearchText, place: int, chosen: Pronunciation, spans: Sequence[Span]
) -> Iterator[SpokenWord]:
    """Share the `spans` of a pronunciation's phones among the words that it consists of."""
    search_word = text.words[place]
    remaining = iter(spans)
    for entry in chosen.entries:
        entry_spans = itertools.islice(remaining, len(entry.phones))
        phones = [span for span in entry_spans if span.name != SILENCE]
        if search_word.kind is WordKind.REMARK:
            spelling = text.tokens[text.token_indices[place]].written
        else:
            spelling = base_word(entry.word)
        yield SpokenWord(spelling, place, phones, entry.word in search_word.guessed)
