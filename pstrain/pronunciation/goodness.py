"""The goodness of pronunciation (gop), and the types that hold pronunciation scores.

A phone's gop is the mean, over its frames, of its log posterior among all phones. The posteriors
may come from any model.
"""

import json
import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from pstrain.arrays import Floats
from pstrain.errors import InputError
from pstrain.timings.timed_text import Stretch, TimedPhone

THRESHOLD = 0.4  # by default, the least probability of a phone that counts as correct
RED_BELOW = 1.5  # a lower score is nearer to a heavy accent, which is rated 1, than to right
# The problems for which a recording is not a reading of its text.
NO_SPEECH = "no speech"
DIFFERENT_SENTENCE = "different sentence"
ADVICE = {
    NO_SPEECH: "Check the microphone, and record the sentence again.",
    DIFFERENT_SENTENCE: "Check that the text is what was said.",
}


@dataclass(frozen=True)
class ScoredPhone(TimedPhone):
    """An expected phone with its times, and how well it was pronounced."""

    gop: float  # the mean log posterior of the expected phone
    probability: float  # the exponential of `gop`
    is_correct: bool  # whether the probability reaches the threshold
    heard: str  # the phone with the highest mean log posterior
    score: float | None = None  # from 0 to 2; None without a calibration
    needs_work: bool | None = None  # whether the score is under the calibration's cutoff
    colour: str | None = None  # as `colour_of` gives it
    ipa: str | None = None  # None if the model's phones cannot be written in IPA
    substitute: str | None = None  # what was clearly said instead, if the phone needs work
    substitute_ipa: str | None = None


@dataclass(frozen=True)
class ScoredWord:
    """A word of the text, and how well it was pronounced."""

    word: str
    phones: list[ScoredPhone]  # empty if the word was not spoken
    guessed: bool  # whether its expected phones are a guess
    score: float  # the mean score of its phones
    needs_work: bool  # whether any of its phones needs work, or the word was not spoken
    colour: str  # of its score
    start_ms: int | None  # these three are None if the word was not spoken
    end_ms: int | None
    ipa: str | None


@dataclass(frozen=True)
class ScoredUtterance:
    """An utterance, and how well it was pronounced."""

    id: str
    words: list[ScoredWord]
    score: float  # the mean score of its phones, lowered for unspoken words and a doubtful text
    needs_work: bool  # whether the score is under the cutoff, or a word was not spoken
    untranscribed: list[Stretch]  # sound that the text lacks
    problem: str | None  # NO_SPEECH or DIFFERENT_SENTENCE
    colour: str  # of its score
    cutoff: float  # the least score that is green
    completeness: float  # the share of its words that were spoken; 0 if there is a problem
    speaking_rate: float | None  # words per minute; None if there is a problem
    pauses: list[Stretch]  # between its words

    @property
    def phones(self) -> list[ScoredPhone]:
        return [phone for word in self.words for phone in word.phones]

    def to_dict(self) -> dict[str, Any]:
        """Return all the fields as plain dicts and lists, which a web framework can send."""
        return asdict(self)

    def to_json(self) -> str:
        """Return the JSON object that `pstrain gop` writes for this utterance."""
        return json.dumps(self.to_dict())


def colour_of(score: float, cutoff: float) -> str:
    """Return "green" for a score that reaches the cutoff, and else "amber" or "red"."""
    if score >= cutoff:
        return "green"
    return "red" if score < RED_BELOW else "amber"


def shown(score: float) -> str:
    """Write a score with two decimals. It is rounded down, so that it never passes a cutoff."""
    return f"{round(1000 * score) // 10 / 100:.2f}"


@dataclass(frozen=True, eq=False)
class PhoneScorer:
    """Scores the phones of one utterance by their mean log posterior."""

    log_posteriors: Floats  # (n_frame, n_phone)
    phones: Sequence[str]  # the phone of each column
    boundaries_ms: Sequence[int]  # when each frame begins, and when the last one ends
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
    """Return the aligned phone `timed` with its goodness of pronunciation (gop).

    `means` has the log posterior of each of `phones`, averaged over the frames of `timed`. The
    phone counts as correct if exp(gop) is at least `threshold`.
    """
    gop = round(float(means[phones.index(timed.phone)]), 6)
    probability = round(math.exp(gop), 6)
    return ScoredPhone(
        timed.phone,
        timed.start_ms,
        timed.end_ms,
        gop=gop,
        probability=probability,
        is_correct=probability >= threshold,
        heard=phones[int(means.argmax())],
    )
