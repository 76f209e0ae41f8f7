"""Turn the evidence on aligned speech into scores and flags."""

import itertools
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from pstrain.arrays import Float64
from pstrain.formats.model.mdef_table import SILENCE
from pstrain.model import AcousticModel
from pstrain.neural.symbols import RATE
from pstrain.pronunciation import features, goodness
from pstrain.pronunciation.calibration import Calibration
from pstrain.pronunciation.embedding import PhoneMap
from pstrain.pronunciation.goodness import (
    DIFFERENT_SENTENCE,
    NO_SPEECH,
    ScoredPhone,
    ScoredUtterance,
    ScoredWord,
)
from pstrain.pronunciation.sentences import AlignedSpeech, Evidence, Sentence
from pstrain.pronunciation.voice import Sound
from pstrain.timings.timed_text import TimedPhone

if TYPE_CHECKING:
    from pstrain.neural.embedder import Embedder

_MIN_PROBABILITY = 0.25  # of the mean expected phone, for a sound without a voice to be speech


class Measured(NamedTuple):
    phones: list[ScoredPhone]  # with no score yet
    measures: Float64

    @property
    def names(self) -> list[str]:
        return [phone.phone for phone in self.phones]

    def scored(self, calibration: Calibration) -> list[ScoredPhone]:
        scores = calibration.scores(self.measures, self.names).tolist()
        return [
            replace(phone, score=score, needs_work=score < calibration.cutoff)
            for phone, score in zip(self.phones, scores, strict=True)
        ]


@dataclass(frozen=True)
class PhoneMeasurer:
    """Measures sentences with an acoustic model, and perhaps with an embedder too."""

    model: AcousticModel
    threshold: float = goodness.THRESHOLD
    embedder: "Embedder | None" = None

    def measure(self, sentence: Sentence) -> Measured:
        if not self.embedder:
            return self.fused(sentence, None)
        table = self.embedder.log_posteriors(sentence.samples(RATE))
        phone_map = PhoneMap(self.embedder.phones, self.model.mdef)
        return self.fused(sentence, phone_map.evidence(sentence, table))

    def fused(self, sentence: Sentence, neural: Evidence | None) -> Measured:
        """With an embedder's evidence, the times are its own, and posteriors count equally."""
        names, (times, table) = self.model.phones, sentence.evidence
        if neural:
            times, table = neural.times, (table + neural.log_posteriors) / 2
        spans = zip(sentence.phones.tolist(), (times + sentence.offset_ms).tolist(), strict=True)
        phones = [
            goodness.of_means(TimedPhone(names[phone], *span), means, names, self.threshold)
            for (phone, span), means in zip(spans, table, strict=True)
        ]
        return Measured(phones, features.of_sentence(sentence, names.index(SILENCE), neural))


def scored(
    speech: AlignedSpeech, measured: Sequence[Measured], calibration: Calibration
) -> ScoredUtterance:
    """Score an utterance from the measures of its sentences. Noises are left out."""
    phones_of: dict[int, list[ScoredPhone]] = {}
    for sentence, own in zip(speech.sentences, measured, strict=True):
        for owner, phone in zip(sentence.owners.tolist(), own.scored(calibration), strict=True):
            phones_of.setdefault(id(sentence.words[owner]), []).append(phone)
    every_phone = list(itertools.chain.from_iterable(phones_of.values()))
    problem = _problem(speech, every_phone)
    words = []
    for word in speech.words:
        phones = phones_of.get(id(word), [])
        if word.phones and not phones:  # a noise, or a word that has no pronunciation
            continue
        if problem == NO_SPEECH:
            phones = []
        needs_work = not phones or any(phone.needs_work for phone in phones)
        words.append(ScoredWord(word.word, phones, word.guessed, _mean(phones), needs_work))
    credit = 0 if problem == NO_SPEECH else speech.credit
    score = round(credit * _mean(every_phone, speech.n_unspoken_phone), 3)
    is_whole = not problem and all(word.phones for word in words)
    needs_work = score < calibration.cutoff or not is_whole
    name = speech.utterance.id
    return ScoredUtterance(name, words, score, needs_work, speech.untranscribed, problem)


def _problem(speech: AlignedSpeech, phones: Sequence[ScoredPhone]) -> str | None:
    """Return why the recording is no reading of its text, if it is none."""
    if speech.sound == Sound.VOICE:
        return None if speech.is_its_text else DIFFERENT_SENTENCE
    # A whisper or a monotone has no moving pitch either, but the model knows its phones.
    n_expected = len(phones) + speech.n_unspoken_phone
    probability = sum(phone.probability for phone in phones) / max(1, n_expected)
    return None if speech.is_its_text and probability > _MIN_PROBABILITY else NO_SPEECH


def _mean(phones: Sequence[ScoredPhone], n_unspoken: int = 0) -> float:
    """Return the mean score of some phones, and of so many more that score 0."""
    total = sum(phone.score or 0 for phone in phones)
    return round(total / max(1, len(phones) + n_unspoken), 3)


def fingerprint(model: AcousticModel) -> str:
    """Return what tells an acoustic model from others, wherever it lies."""
    return f"{zlib.crc32(np.ascontiguousarray(model.means, '<f4').data):08x}"
