"""Goodness of pronunciation, from frame posteriors of any origin."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from pstrain.arrays import Floats
from pstrain.errors import InputError
from pstrain.timings.timed_text import Stretch, TimedPhone

THRESHOLD = 0.4
NO_SPEECH = "no speech"
DIFFERENT_SENTENCE = "different sentence"
ADVICE = {
    NO_SPEECH: "Check the microphone, and record the sentence again.",
    DIFFERENT_SENTENCE: "Check that the text is what was said.",
}


@dataclass(frozen=True)
class ScoredPhone(TimedPhone):
    gop: float  # the mean log posterior of the expected phone
    probability: float
    is_correct: bool
    heard: str  # the phone with the highest mean
    score: float | None = None  # from 0 to 2; it and the flag need a calibration
    needs_work: bool | None = None

    @property
    def rival(self) -> str | None:
        """The phone that was heard in its place, if any."""
        return None if self.heard == self.phone else self.heard


@dataclass(frozen=True)
class ScoredWord:
    word: str
    phones: list[ScoredPhone]  # none if it was not spoken
    guessed: bool  # whether its expected phones are a guess
    score: float  # the mean of its phones'
    needs_work: bool  # whether any of them does, or it was not spoken


@dataclass(frozen=True)
class ScoredUtterance:
    id: str
    words: list[ScoredWord]
    score: float  # the mean of its phones', lowered for unspoken words and for a doubtful text
    needs_work: bool  # whether a phone with that score would, or a word was not spoken
    untranscribed: list[Stretch] = field(default_factory=list)  # sound that the text lacks
    problem: str | None = None  # NO_SPEECH or DIFFERENT_SENTENCE

    @property
    def phones(self) -> list[ScoredPhone]:
        return [phone for word in self.words for phone in word.phones]


@dataclass(frozen=True, eq=False)
class PhoneScorer:
    """Scores the phones of one utterance by their mean log posterior."""

    log_posteriors: Floats  # (n_frame, n_phone)
    phones: Sequence[str]  # the names of its columns
    boundaries_ms: Sequence[int]  # (n_frame + 1,)
    threshold: float = THRESHOLD

    def score(self, phone: str, first: int, end: int) -> ScoredPhone:
        """Score a phone that was expected from frame `first` to just before frame `end`."""
        if phone not in self.phones or not 0 <= first < end <= len(self.log_posteriors):
            raise InputError(f"there are no posteriors of {phone} from frame {first} to {end}")
        timed = TimedPhone(phone, self.boundaries_ms[first], self.boundaries_ms[end])
        means = self.log_posteriors[first:end].mean(axis=0)
        return of_means(timed, means, self.phones, self.threshold)


def of_means(
    timed: TimedPhone, means: Floats, phones: Sequence[str], threshold: float
) -> ScoredPhone:
    """Score a phone from the mean log posterior of each of `phones` over its frames."""
    gop = round(float(means[phones.index(timed.phone)]), 6)
    probability, heard = round(math.exp(gop), 6), phones[int(means.argmax())]
    verdict = gop, probability, probability >= threshold, heard
    return ScoredPhone(timed.phone, timed.start_ms, timed.end_ms, *verdict)
