"""Turn the evidence on aligned speech into scores and flags."""

import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from pstrain.arrays import Float64
from pstrain.formats.mdef_table import SILENCE
from pstrain.hmm.timing import TimedPhone
from pstrain.model import AcousticModel
from pstrain.neural.symbols import RATE
from pstrain.pronunciation import goodness, listed_phones, measures
from pstrain.pronunciation.calibration import Calibration
from pstrain.pronunciation.embedding import PhoneMap
from pstrain.pronunciation.goodness import ScoredPhone, ScoredUtterance, ScoredWord
from pstrain.pronunciation.sentences import AlignedSpeech, Evidence, Sentence

if TYPE_CHECKING:
    from pstrain.neural.embedder import Embedder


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
        return Measured(phones, measures.of_sentence(sentence, names.index(SILENCE), neural))


def scored(
    speech: AlignedSpeech, measured: Sequence[Measured], calibration: Calibration
) -> ScoredUtterance:
    """Score an utterance from the measures of its sentences. Noises are left out."""
    phones_of: dict[int, list[ScoredPhone]] = {}
    for sentence, own in zip(speech.sentences, measured, strict=True):
        for owner, phone in zip(sentence.owners.tolist(), own.scored(calibration), strict=True):
            phones_of.setdefault(id(sentence.words[owner]), []).append(phone)
    words = []
    for word in speech.words:
        if (phones := phones_of.get(id(word), [])) or not word.phones:
            needs_work = not phones or any(phone.needs_work for phone in phones)
            name = listed_phones.word_of(word.word)
            words.append(ScoredWord(name, phones, word.guessed, _mean(phones), needs_work))
    score = _mean(phone for word in words for phone in word.phones)
    needs_work = score < calibration.cutoff or not all(word.phones for word in words)
    return ScoredUtterance(speech.utterance.id, words, score, needs_work, speech.untranscribed)


def _mean(phones: Iterable[ScoredPhone]) -> float:
    return round(float(np.mean([phone.score or 0 for phone in phones] or 0)), 3)


def fingerprint(model: AcousticModel) -> str:
    """Return what tells an acoustic model from others, wherever it lies."""
    return f"{zlib.crc32(np.ascontiguousarray(model.means, '<f4').data):08x}"
