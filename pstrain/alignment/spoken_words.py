"""The words of a text as a search found them: each with its phones, or with none."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pstrain.alignment.recording_search import AlignedPiece
from pstrain.formats.model.mdef_table import SILENCE
from pstrain.formats.text.dictionary import base_word
from pstrain.formats.text.transcript import PAUSE
from pstrain.hmm.viterbi import Span
from pstrain.text import alternatives
from pstrain.text.alternatives import SearchText
from pstrain.text.lexicon import GARBAGE, REMARK, Lexicon


class SpokenWord(NamedTuple):
    word: str
    place: int  # the index of the text's word or phrase that it is part of
    phones: Sequence[Span]  # without silence; none if it was not found
    guessed: bool


def spoken_words(part: AlignedPiece, text: SearchText, lexicon: Lexicon) -> Iterator[SpokenWord]:
    """Yield the words on a piece's path, with each phrase as the words of the chosen reading."""
    if alignment := part.aligned.alignment:
        for span, place in zip(alignment.words, alignment.places, strict=True):
            if 0 < place <= len(part.piece.words) and span.name != GARBAGE:
                words = _words(span.name, part.piece.words[place - 1], span.phones, text, lexicon)
                yield from (word for word in words if word.phones)


def with_unspoken(
    found: Sequence[SpokenWord], text: SearchText, lexicon: Lexicon
) -> list[SpokenWord]:
    """Return all the words of a text in order. A remark or a noise need not have been found."""
    placed, optional = {word.place for word in found}, {PAUSE, REMARK, *lexicon.fillers}
    absent = ((n, x) for n, x in enumerate(text.words) if n not in placed and x not in optional)
    missing = (word for n, name in absent for word in _words(name, n, (), text, lexicon))
    return sorted([*found, *missing], key=lambda word: word.place)


def _words(
    name: str, place: int, spans: Sequence[Span], text: SearchText, lexicon: Lexicon
) -> Iterator[SpokenWord]:
    parts, phones = alternatives.parts_of(name, lexicon), iter(spans)
    for word, size in [(x.word, len(x.phones)) for x in parts] if parts else [(name, None)]:
        own = [phone for phone in itertools.islice(phones, size) if phone.name != SILENCE]
        if parts and word == REMARK:
            yield SpokenWord(text.tokens[text.owners[place]].written, place, own, False)
        else:
            guessed = word in lexicon.guessed or word not in lexicon.entries
            yield SpokenWord(base_word(word), place, own, guessed)
