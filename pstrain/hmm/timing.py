"""An alignment in milliseconds: when each word and phone was spoken."""

from dataclasses import dataclass

import numpy as np

from pstrain.formats.dictionary import base_word
from pstrain.formats.mdef import SILENCE
from pstrain.frontend.settings import FrontEnd
from pstrain.hmm.alignment import AlignedUtterance
from pstrain.hmm.fit import text_fits
from pstrain.hmm.scorer import Scorer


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


@dataclass(frozen=True)
class TimedUtterance:
    """The words of an utterance, without its silences. Times count from its start."""

    id: str
    duration_ms: int
    fit: float  # how well the text explains the speech; the lower, the worse
    words: list[TimedWord]

    @property
    def phones(self) -> list[TimedPhone]:
        return [phone for word in self.words for phone in word.phones]

    def intervals(self, tier: str) -> list[tuple[float, float, str]]:
        """Return the start and end, in seconds, and the label of the `words` or the `phones`."""
        if tier == "words":
            return [(w.start_ms / 1000, w.end_ms / 1000, w.word) for w in self.words]
        return [(p.start_ms / 1000, p.end_ms / 1000, p.phone) for p in self.phones]


def boundaries_ms(front_end: FrontEnd, n_frame: int, seconds: float) -> list[int]:
    """Return the time at which each frame begins, and at which the last ends.

    Windows overlap, so a boundary lies midway between the centres of two of them.
    """
    samples = np.arange(1, n_frame) * front_end.shift + (front_end.width - front_end.shift) / 2
    times = np.concatenate([[0], samples / front_end.samprate, [seconds]])
    boundaries: list[int] = np.rint(1000 * times).astype(int).tolist()
    return boundaries


def timed(
    aligned: AlignedUtterance, scorer: Scorer, front_end: FrontEnd, seconds: float
) -> TimedUtterance:
    """Return the times and the fit of an utterance that was aligned, and lasts so many seconds."""
    assert aligned.alignment
    ms, words = boundaries_ms(front_end, len(aligned.features), seconds), []
    for word in aligned.alignment.words:
        sounds = (span for span in word.phones if span.name != SILENCE)
        if phones := [TimedPhone(span.name, ms[span.first], ms[span.end]) for span in sounds]:
            start, end = phones[0].start_ms, phones[-1].end_ms
            words.append(TimedWord(base_word(word.name), start, end, phones))
    (fit,) = text_fits([aligned], scorer)
    return TimedUtterance(aligned.result.id, ms[-1], round(fit, 3), words)
