"""Goodness of pronunciation, from frame posteriors of any origin."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from pstrain.arrays import Floats
from pstrain.errors import InputError
from pstrain.hmm.timing import Stretch, TimedPhone

THRESHOLD = 0.4


@dataclass(frozen=True)
class ScoredPhone(TimedPhone):
    gop: float  # the mean log posterior of the expected phone
    probability: float
    is_correct: bool
    heard: str  # the phone with the highest mean


@dataclass(frozen=True)
class ScoredWord:
    word: str
    phones: list[ScoredPhone]  # none if it was not spoken
    guessed: bool = False  # whether its expected phones are a guess


@dataclass(frozen=True)
class ScoredUtterance:
    id: str
    words: list[ScoredWord]
    untranscribed: list[Stretch] = field(default_factory=list)  # sound that the text lacks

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
        means = self.log_posteriors[first:end].mean(axis=0)
        gop = round(float(means[self.phones.index(phone)]), 6)
        probability = round(math.exp(gop), 6)
        times = self.boundaries_ms[first], self.boundaries_ms[end]
        heard = self.phones[int(means.argmax())]
        return ScoredPhone(phone, *times, gop, probability, probability >= self.threshold, heard)
