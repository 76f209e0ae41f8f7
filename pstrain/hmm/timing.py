"""An alignment in milliseconds: when each word and phone was spoken."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from pstrain.formats.dictionary import base_word
from pstrain.formats.mdef import SILENCE
from pstrain.frontend.settings import FrontEnd
from pstrain.hmm.alignment import AlignedUtterance, Alignment, Span
from pstrain.hmm.fit import text_fits
from pstrain.hmm.scorer import Scorer
from pstrain.text import phrases
from pstrain.text.lexicon import Lexicon
from pstrain.text.phrases import SearchText
from pstrain.text.tokens import REMARK

TIERS = ("words", "phones", "tokens", "notes")
CATCH_ALL_LABEL = "spn"  # for spoken noise, as in Kaldi
_LABELS = {phrases.CATCH_ALL: CATCH_ALL_LABEL}


@dataclass(frozen=True)
class TimedPhone:
    phone: str
    start_ms: int
    end_ms: int


@dataclass(frozen=True)
class TimedWord:
    word: str
    start_ms: int
    end_ms: int
    phones: list[TimedPhone]
    guessed: bool = False  # whether the dictionary lacks it


@dataclass(frozen=True)
class TimedToken:
    """A token as it was written. A remark that was not heard has no times."""

    text: str
    start_ms: int | None
    end_ms: int | None
    words: list[str]  # as they were spoken


@dataclass(frozen=True)
class TimedUtterance:
    """The words of an utterance, without its silences. Times count from its start."""

    id: str
    duration_ms: int
    fit: float  # how well the text explains the speech; the lower, the worse
    words: list[TimedWord]
    tokens: list[TimedToken]

    @property
    def phones(self) -> list[TimedPhone]:
        return [phone for word in self.words for phone in word.phones]

    def intervals(self, tier: str) -> list[tuple[float, float, str]]:
        """Return the start and end, in seconds, and the label of each item in one of `TIERS`."""
        items: Iterable[tuple[Any, str]] = {
            "words": ((word, word.word) for word in self.words),
            "phones": ((phone, phone.phone) for word in self.words for phone in word.phones),
            "tokens": ((token, token.text) for token in self.tokens if token.start_ms is not None),
            "notes": ((word, "guessed") for word in self.words if word.guessed),
        }[tier]
        return [(item.start_ms / 1000, item.end_ms / 1000, label) for item, label in items]


class SpokenWord(NamedTuple):
    word: str
    token: int  # the index of the token that it is part of
    phones: Sequence[Span]  # without silence
    guessed: bool


def spoken_words(alignment: Alignment, text: SearchText, lexicon: Lexicon) -> Iterator[SpokenWord]:
    """Yield the words on a path, with each phrase as the words of the reading that was chosen."""
    for span, place in zip(alignment.words, alignment.places, strict=True):
        if not 0 < place <= len(text.words):  # a pause, or a sentence marker
            continue
        token, phones = text.owners[place - 1], iter(span.phones)
        parts = phrases.parts_of(span.name, lexicon)
        sizes = [(part.word, len(part.phones)) for part in parts] if parts else [(span.name, None)]
        for name, n_phone in sizes:
            own = [phone for phone in itertools.islice(phones, n_phone) if phone.name != SILENCE]
            if name == REMARK and parts:
                yield SpokenWord(text.tokens[token].written, token, own, False)
            elif own:
                guessed = name in lexicon.guessed or own[0].name == phrases.CATCH_ALL
                yield SpokenWord(base_word(name), token, own, guessed)


def boundaries_ms(front_end: FrontEnd, n_frame: int, seconds: float) -> list[int]:
    """Return the time at which each frame begins, and at which the last ends.

    Windows overlap, so a boundary lies midway between the centres of two of them.
    """
    samples = np.arange(1, n_frame) * front_end.shift + (front_end.width - front_end.shift) / 2
    times = np.concatenate([[0], samples / front_end.samprate, [seconds]])
    boundaries: list[int] = np.rint(1000 * times).astype(int).tolist()
    return boundaries


def timed(
    aligned: AlignedUtterance, text: SearchText, lexicon: Lexicon, scorer: Scorer, ms: list[int]
) -> TimedUtterance:
    """Return the times and the fit of an utterance, whose frames begin at the times `ms`."""
    assert aligned.alignment
    words, by_token = [], [list[TimedWord]() for _ in text.tokens]
    for word, token, spans, guessed in spoken_words(aligned.alignment, text, lexicon):
        phones = [TimedPhone(_LABELS.get(x.name, x.name), ms[x.first], ms[x.end]) for x in spans]
        words.append(TimedWord(word, phones[0].start_ms, phones[-1].end_ms, phones, guessed))
        by_token[token].append(words[-1])
    tokens = [
        TimedToken(token.written, own[0].start_ms, own[-1].end_ms, [word.word for word in own])
        if own
        else TimedToken(token.written, None, None, [])
        for token, own in zip(text.tokens, by_token, strict=True)
    ]
    (fit,) = text_fits([aligned], scorer)
    return TimedUtterance(aligned.result.id, ms[-1], round(fit, 3), words, tokens)
