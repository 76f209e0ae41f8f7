"""Test a list of keywords on transcribed speech, and tune a threshold for each phrase.

The transcripts have no times. If a phrase occurs n times in an utterance's text, its n best
detections in that utterance count as found, and any others are false alarms.
"""

import math
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pstrain.arrays import Float64
from pstrain.corpus.utterance import Utterance
from pstrain.decoding.command_scores import share
from pstrain.decoding.keywords import HeardKeyword, KeywordSearch
from pstrain.decoding.recognizer import Hypothesis, Recognizer
from pstrain.decoding.scoring import spoken
from pstrain.formats.text.dictionary import base_word
from pstrain.formats.text.transcript import split_words

# Thresholds and scores are in powers of ten here.
_EXTRA_DECADES = 4  # tuning looks this far below the threshold that a phrase has by default
# A miss costs as much as this many false alarms. Tuning takes the first of these costs at which it
# expects to find _WANTED_SHARE of the keywords, or else the last.
_MISS_COSTS = (4, 6, 8, 12, 16)
_WANTED_SHARE = 0.92
_PLOTTED_COSTS = np.geomspace(1 / 16, 64, 21).tolist()
_PLOTTED_CONFIDENCES = np.linspace(0, 0.95, 20).tolist()
# A phrase has few examples, so each score is blurred, by this share of how far scores vary.
_BLUR = 0.15
# The other phrases' scores for each phone also count for a phrase, as this many examples.
_BORROWED_EXAMPLES = 3
_MIN_VARIATION = 2  # of the score for each phone; one or two examples show none
FEW_EXAMPLES = 5  # with fewer, a phrase's threshold is mostly a guess


@dataclass(frozen=True)
class Detections:
    """How many times keywords were rightly found, and how many false alarms there were."""

    found: int
    false_alarms: int


@dataclass(frozen=True)
class PhraseScores:
    """The test of one key phrase, with the list as it was given and with a tuned threshold."""

    phrase: str
    n_spoken: int
    given: Detections
    threshold: float | None  # None if no keyword was spoken, so that nothing could be tuned
    tuned: Detections | None


@dataclass(frozen=True)
class KeywordScores:
    """The result of testing keywords.

    `by_threshold` and `by_confidence` show the trade-off, with totals for a range of settings.
    """

    keywords: Path
    hours: float  # of test speech
    phrases: list[PhraseScores]
    by_threshold: list[Detections]
    by_confidence: list[Detections]
    tuned_list: Path | None = None  # for plain PocketSphinx
    dictionary: Path | None = None  # with the words of that list

    @property
    def n_spoken(self) -> int:
        return sum(phrase.n_spoken for phrase in self.phrases)

    @property
    def thresholds(self) -> dict[str, float]:
        """The tuned threshold of each phrase. It is empty if nothing could be tuned."""
        return {each.phrase: each.threshold for each in self.phrases if each.threshold}

    @property
    def given(self) -> Detections:
        return _total(phrase.given for phrase in self.phrases)

    @property
    def tuned(self) -> Detections:
        return _total(phrase.tuned for phrase in self.phrases if phrase.tuned)

    def described(self, counts: Detections) -> str:
        alarms = f"{counts.false_alarms / self.hours:.1f} false alarms an hour"
        return f"found {share(counts.found, self.n_spoken)}, {alarms} ({counts.false_alarms})"

    @property
    def remarks(self) -> list[str]:
        """Sentences that say how far the tuned thresholds can be trusted."""
        if not self.tuned_list:
            return ["No keyword was found in the test set, so no thresholds were tuned."]
        lines = ["The thresholds were tuned on this speech, so expect more errors on other speech."]
        n_rare = sum(phrase.n_spoken < FEW_EXAMPLES for phrase in self.phrases)
        if n_rare:
            few = f"were spoken fewer than {FEW_EXAMPLES} times ({n_rare})"
            lines.append(f"The thresholds of the phrases that {few} are rough.")
        return lines

    def summary(self) -> list[str]:
        """Return the lines that `pstrain test` prints."""
        lines = [f"Test speech: {60 * self.hours:.1f} minutes"]
        lines.append(f"Your list: {self.described(self.given)}")
        if self.tuned_list:
            lines.append(f"Tuned list: {self.described(self.tuned)}")
        lines += ["", f"{'':8}{' Your list ':-^19}  {' Tuned list ':-^36}"]
        lines += ["Spoken  Found  False alarms  Tuned threshold  Found  False alarms  Phrase"]
        for each in self.phrases:
            tuned = f"{'-':>17}{'-':>7}{'-':>14}"
            if each.tuned:
                tuned = f"{each.threshold:17g}{each.tuned.found:7}{each.tuned.false_alarms:14}"
            given = f"{each.given.found:7}{each.given.false_alarms:14}"
            lines.append(f"{each.n_spoken:6}{given}{tuned}  {each.phrase}")
        lines += ["", *self.remarks]
        if self.tuned_list:
            lines += [f"Keywords for PocketSphinx: {self.tuned_list}"]
            lines += [f"Their dictionary: {self.dictionary}"]
        return lines


def _total(parts: Iterable[Detections]) -> Detections:
    pairs = [(part.found, part.false_alarms) for part in parts]
    return Detections(sum(found for found, _ in pairs), sum(alarms for _, alarms in pairs))


@dataclass
class PhraseTrials:
    """The scores of all the detections of one phrase."""

    n_spoken: int = 0
    right: list[float] = field(default_factory=list)
    false: list[float] = field(default_factory=list)

    def at(self, minimum: float = -math.inf) -> Detections:
        """Count the detections whose score is at least `minimum`."""
        found = sum(score >= minimum for score in self.right)
        return Detections(found, sum(score >= minimum for score in self.false))


class _Curve(NamedTuple):
    """The numbers of misses and of false alarms that are expected at each threshold of a phrase."""

    thresholds: Float64
    misses: Float64
    false_alarms: Float64

    def best(self, miss_cost: float) -> int:
        return int(np.argmin(miss_cost * self.misses + self.false_alarms))


class ThresholdTuner:
    """Chooses a threshold for each phrase, from the scores of its detections.

    `n_phones` has each phrase's length, and `floors` has the threshold that it was searched with.
    At least one detection must be right.
    """

    def __init__(
        self,
        trials: Mapping[str, PhraseTrials],
        n_phones: Mapping[str, int],
        floors: Mapping[str, float],
    ) -> None:
        self._trials = trials
        per_phone = np.array([s / n_phones[name] for name in trials for s in trials[name].right])
        variation = max(_MIN_VARIATION, float(per_phone.std()))
        self._curves = {}
        for name, scores in trials.items():
            borrowed = per_phone * n_phones[name]
            # A phrase with no false alarm has one just below the scores that were searched for.
            false = [*scores.false, floors[name]]
            thresholds = np.arange(floors[name], max([*scores.right, *false]) + 2, dtype=np.float64)
            blur = _BLUR * variation * math.sqrt(n_phones[name])
            n_lost = _n_below(scores.right, thresholds, blur)
            n_lost += _n_below(borrowed, thresholds, blur) * _BORROWED_EXAMPLES / len(borrowed)
            n_right = len(scores.right)
            misses = n_lost / (n_right + _BORROWED_EXAMPLES) * max(1, n_right)
            false_alarms = len(false) - _n_below(false, thresholds, blur)
            self._curves[name] = _Curve(thresholds, misses, false_alarms)

    def thresholds(self, miss_cost: float | None = None) -> dict[str, float]:
        """Return the thresholds with the lowest cost, if a false alarm costs 1.

        The default cost of a miss is the lowest at which enough keywords should be found.
        """
        cost = miss_cost or next(filter(self._finds_enough, _MISS_COSTS), _MISS_COSTS[-1])
        return {name: float(c.thresholds[c.best(cost)]) for name, c in self._curves.items()}

    def _finds_enough(self, miss_cost: float) -> bool:
        n_lost = sum(curve.misses[curve.best(miss_cost)] for curve in self._curves.values())
        n_right = sum(len(scores.right) for scores in self._trials.values())
        n_spoken = sum(scores.n_spoken for scores in self._trials.values())
        return bool(n_right - n_lost >= _WANTED_SHARE * n_spoken)


def _n_below(scores: Sequence[float] | Float64, thresholds: Float64, blur: float) -> Float64:
    """Count the scores below each threshold, after spreading each by a logistic distribution."""
    distances = (thresholds[:, None] - np.asarray(scores)) / blur
    return np.asarray((0.5 + 0.5 * np.tanh(distances / 2)).sum(axis=1))


def evaluate(
    given: Recognizer, plain: Recognizer, utterances: Sequence[Utterance], keywords: Path
) -> KeywordScores:
    """Test the list `keywords`, tune its thresholds, and test those.

    Both recognisers have that list. `plain` rejects nothing, and so acts as PocketSphinx does.
    """
    search = plain.search
    assert isinstance(search, KeywordSearch)

    def decode(thresholds: Mapping[str, float]) -> list[Hypothesis]:
        with tempfile.TemporaryDirectory(prefix="pstrain-") as folder:
            path = Path(folder, "kws")
            search.write_list(path, {name: 10**value for name, value in thresholds.items()})
            return plain.transcribe_all(utterances, lambda utterance: {"kws": path})

    floors = {
        name: round(math.log10(search.low_threshold(ways[0]))) - _EXTRA_DECADES
        for name, ways in search.phrases.items()
    }
    candidates = decode(floors)
    n_spoken = [
        _occurrences(search, spoken(split_words(utterance.text), plain.lexicon, heard.words))
        for utterance, heard in zip(utterances, candidates, strict=True)
    ]
    by_score = _trials(n_spoken, candidates, lambda found: math.log10(found.threshold))
    as_given = _trials(n_spoken, given.transcribe_all(utterances))

    thresholds: dict[str, float] = {}
    tuned: dict[str, PhraseTrials] = {}
    by_threshold = []
    if any(scores.right for scores in by_score.values()):
        n_phones = {name: sum(len(e.phones) for e in w[0]) for name, w in search.phrases.items()}
        tuner = ThresholdTuner(by_score, n_phones, floors)
        thresholds = tuner.thresholds()
        # The decoder merges detections that overlap, so only decoding again gives exact counts.
        tuned = _trials(n_spoken, decode(thresholds))
        for chosen in map(tuner.thresholds, _PLOTTED_COSTS):
            by_threshold.append(_total(by_score[name].at(chosen[name]) for name in chosen))

    phrases = [
        PhraseScores(name, scores.n_spoken, scores.at(), 10 ** thresholds[name], tuned[name].at())
        if tuned
        else PhraseScores(name, scores.n_spoken, scores.at(), None, None)
        for name, scores in as_given.items()
    ]
    confidences = _trials(n_spoken, candidates).values()
    by_confidence = [_total(each.at(p) for each in confidences) for p in _PLOTTED_CONFIDENCES]
    rate = plain.model.sample_rate
    hours = max(1, sum(len(utterance.samples(rate)) for utterance in utterances)) / rate / 3600
    return KeywordScores(keywords, hours, phrases, by_threshold, by_confidence)


def _occurrences(search: KeywordSearch, said: Sequence[str]) -> dict[str, int]:
    """Count how often each key phrase occurs in the words `said`, in any of its readings."""
    counts = {}
    for name, ways in search.phrases.items():
        readings = {tuple(base_word(entry.word) for entry in way) for way in ways}
        counts[name] = sum(
            any(tuple(said[first : first + len(reading)]) == reading for reading in readings)
            for first in range(len(said))
        )
    return counts


def _trials(
    n_spoken: Sequence[Mapping[str, int]],
    hypotheses: Sequence[Hypothesis],
    score_of: Callable[[HeardKeyword], float] = lambda found: found.confidence,
) -> dict[str, PhraseTrials]:
    """Sort the detections of each phrase into right and false ones.

    For each utterance, `n_spoken` says how often each phrase occurs in its text.
    """
    trials: dict[str, PhraseTrials] = {}
    for counts, hypothesis in zip(n_spoken, hypotheses, strict=True):
        detections = [found for found in hypothesis.times if isinstance(found, HeardKeyword)]
        for name, count in counts.items():
            scores = sorted((score_of(d) for d in detections if d.word == name), reverse=True)
            of_phrase = trials.setdefault(name, PhraseTrials())
            of_phrase.n_spoken += count
            of_phrase.right += scores[:count]
            of_phrase.false += scores[count:]
    return trials
