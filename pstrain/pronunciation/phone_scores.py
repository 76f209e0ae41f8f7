"""Score the pronunciation of aligned phones, words and utterances, and flag the poor ones.

This has two steps. `PhoneMeasurer` computes measures of each phone, such as its goodness of
pronunciation (gop) and its duration. `scored` then applies a calibration: a regression that
predicts human ratings from the measures. A calibration can be fitted between the two steps.
"""

import itertools
import zlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from pstrain.alignment.recording_search import SpokenWord
from pstrain.arrays import Floats
from pstrain.model import AcousticModel
from pstrain.neural.symbols import RATE
from pstrain.pronunciation import features, fluency, goodness
from pstrain.pronunciation.calibration import ENCODER, Calibration
from pstrain.pronunciation.embedding import PhoneMap
from pstrain.pronunciation.evidence import AlignedSpeech, Evidence, Sentence
from pstrain.pronunciation.goodness import (
    DIFFERENT_SENTENCE,
    NO_SPEECH,
    ScoredPhone,
    ScoredUtterance,
    ScoredWord,
    colour_of,
)
from pstrain.pronunciation.substitutes import Substitutes
from pstrain.pronunciation.voice import Sound
from pstrain.timings.timed_text import TimedPhone

if TYPE_CHECKING:
    from pstrain.neural.embedder import Embedder

# Sound without a voice counts as speech only if the expected phones' mean probability exceeds this.
_MIN_PROBABILITY = 0.25


class Measured(NamedTuple):
    """The phones of one sentence, with the measures from which their scores will be predicted."""

    phones: list[ScoredPhone]
    measures: features.Measures

    @property
    def names(self) -> list[str]:
        return [phone.phone for phone in self.phones]

    def scored(self, calibration: Calibration) -> list[ScoredPhone]:
        """Return the phones with their predicted scores, and flag those under the cutoff."""
        scores = calibration.scores(self.measures, self.names).tolist()
        pairs = zip(self.phones, scores, strict=True)
        return [_with_score(phone, score, calibration.cutoff) for phone, score in pairs]


@dataclass(frozen=True)
class PhoneMeasurer:
    """Computes the measures, such as posteriors, from which pronunciation is scored.

    It uses an acoustic model and, if one is given, an embedder (a neural phone recogniser).
    """

    model: AcousticModel
    threshold: float = goodness.THRESHOLD  # the least probability of a correct phone
    embedder: "Embedder | None" = None

    def measure(self, sentence: Sentence) -> Measured:
        """Return each phone's goodness of pronunciation, and the other inputs to its score."""
        if not self.embedder:
            return self.fused(sentence, None)
        table = self.embedder.log_posteriors(sentence.samples(RATE))
        phone_map = PhoneMap(self.embedder.phones, self.model.mdef)
        return self.fused(sentence, phone_map.evidence(sentence, table))

    def fused(self, sentence: Sentence, neural: Evidence | None) -> Measured:
        """Measure a sentence's phones for scoring, from the posteriors of one or two models.

        `neural` has the times and posteriors from a neural phone recogniser, or is None. If it is
        given, the phones take its times, and its log posteriors are averaged with those of the
        acoustic model.
        """
        names = self.model.phones
        times, table = sentence.evidence
        if neural:
            times = neural.times
            table = (table + neural.log_posteriors) / 2
        times = times + sentence.stretch.start_ms
        phones = []
        for phone, span, means in zip(sentence.phones.tolist(), times.tolist(), table, strict=True):
            timed = TimedPhone(names[phone], *span)
            phones.append(goodness.of_means(timed, means, names, self.threshold))
        phones = self._described(phones, sentence, table)
        return Measured(phones, features.of_sentence(sentence, names, neural))

    def _described(
        self, phones: Sequence[ScoredPhone], sentence: Sentence, log_posteriors: Floats
    ) -> list[ScoredPhone]:
        """Return a sentence's phones with their IPA, and with any substitutes."""
        starts = np.flatnonzero(np.diff(sentence.owners, prepend=-1)).tolist()
        result = []
        for first, end in itertools.pairwise([*starts, len(phones)]):
            word = slice(first, end)
            result += self.substitutes.described(
                phones[word], sentence.rival_likelihoods[word], log_posteriors[word]
            )
        return result

    @cached_property
    def substitutes(self) -> Substitutes:
        return Substitutes(self.model.mdef)


def scored(
    speech: AlignedSpeech, measured: Sequence[Measured], calibration: Calibration
) -> ScoredUtterance:
    """Score an utterance. `measured` has an item for each of its sentences.

    Noises, and words that have no pronunciation, are left out of the result.
    """
    spoken: list[tuple[SpokenWord, list[ScoredPhone]]] = []
    for sentence, measures in zip(speech.sentences, measured, strict=True):
        by_word = defaultdict(list)
        for index, phone in zip(sentence.owners, measures.scored(calibration), strict=True):
            by_word[index].append(phone)
        spoken += [(sentence.words[index], phones) for index, phones in by_word.items()]
    every_phone = [phone for _, phones in spoken for phone in phones]
    problem = _problem(speech, every_phone)
    if problem:  # these sounds were no attempt at the expected phones
        spoken = [(word, list(map(_without_substitute, phones))) for word, phones in spoken]

    every_word = spoken + [(word, []) for word in speech.unspoken]
    every_word.sort(key=lambda pair: pair[0].place)
    cutoff = calibration.cutoff
    is_silent = problem == NO_SPEECH
    words = [_word(word, [] if is_silent else phones, cutoff) for word, phones in every_word]

    credit = 0 if is_silent else speech.credit
    score = round(credit * _mean(every_phone, speech.n_unspoken_phone), 3)
    is_complete = not problem and all(word.phones for word in words)
    return ScoredUtterance(
        speech.utterance.id,
        words,
        score,
        needs_work=score < cutoff or not is_complete,
        untranscribed=speech.untranscribed,
        problem=problem,
        colour=colour_of(score, cutoff),
        cutoff=cutoff,
        completeness=0.0 if problem else fluency.completeness(words),
        speaking_rate=None if problem else fluency.words_per_minute(words),
        pauses=[] if problem else fluency.pauses(words, speech),
    )


def _with_score(phone: ScoredPhone, score: float, cutoff: float) -> ScoredPhone:
    needs_work = score < cutoff
    if not needs_work:  # a teacher does not correct a phone that is good enough
        phone = _without_substitute(phone)
    return replace(phone, score=score, needs_work=needs_work, colour=colour_of(score, cutoff))


def _without_substitute(phone: ScoredPhone) -> ScoredPhone:
    return replace(phone, substitute=None, substitute_ipa=None)


def _word(word: SpokenWord, phones: list[ScoredPhone], cutoff: float) -> ScoredWord:
    score = _mean(phones)
    return ScoredWord(
        word.word,
        phones,
        word.guessed,
        score,
        needs_work=not phones or any(phone.needs_work for phone in phones),
        colour=colour_of(score, cutoff),
        start_ms=phones[0].start_ms if phones else None,
        end_ms=phones[-1].end_ms if phones else None,
        ipa="".join(phone.ipa or "" for phone in phones) or None,
    )


def _problem(speech: AlignedSpeech, phones: Sequence[ScoredPhone]) -> str | None:
    """Return NO_SPEECH or DIFFERENT_SENTENCE, or None if the speaker read the given text."""
    if speech.sound == Sound.VOICE:
        return None if speech.matches_text else DIFFERENT_SENTENCE
    # A whisper or a monotone has no moving pitch, but the model still recognises its phones.
    n_expected = len(phones) + speech.n_unspoken_phone
    probability = sum(phone.probability for phone in phones) / max(1, n_expected)
    return None if speech.matches_text and probability > _MIN_PROBABILITY else NO_SPEECH


def _mean(phones: Sequence[ScoredPhone], n_unspoken: int = 0) -> float:
    """Return the mean score of `phones` and of `n_unspoken` further phones, which score 0."""
    total = sum(phone.score or 0 for phone in phones)
    return round(total / max(1, len(phones) + n_unspoken), 3)


def fingerprint(model: AcousticModel) -> str:
    """Return a checksum of a model's means. It identifies the model, whatever its folder."""
    checksum = zlib.crc32(np.ascontiguousarray(model.means, "<f4").data)
    return f"{ENCODER if model.encoder else ''}{checksum:08x}"
