"""Label aligned speech for an embedder, train it, and calibrate it on ratings. This needs torch."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple, TextIO

import numpy as np

from pstrain.arrays import Float64
from pstrain.corpus import splitting
from pstrain.corpus.utterance import Utterance
from pstrain.errors import InputError
from pstrain.model import AcousticModel
from pstrain.neural import examples
from pstrain.neural.encoder import Encoder
from pstrain.neural.examples import Example
from pstrain.neural.symbols import BLANK, FRAME_MS, FRAME_SAMPLES, RATE, UNLABELLED
from pstrain.neural.trainer import Trainer
from pstrain.pronunciation import calibration, ratings
from pstrain.pronunciation.calibration import RatedSentence
from pstrain.pronunciation.embedding import PhoneMap
from pstrain.pronunciation.phone_scores import PhoneMeasurer
from pstrain.pronunciation.ratings import Ratings
from pstrain.pronunciation.sentences import AlignedSpeech, Sentence
from pstrain.reporting import progress_bar

log = logging.getLogger(__name__)

_HELD_OUT_SHARE, _MAX_HELD_OUT = 0.1, 500  # of each source's utterances
_MIN_RATING = 1.5  # of a phone to learn from


class LabelledSentence(NamedTuple):
    utterance: Utterance
    sentence: Sentence
    ratings: Float64 | None
    example: Example


@dataclass(frozen=True)
class Labeller:
    """Makes the sentences of one corpus into examples for one embedder."""

    model: AcousticModel
    phone_map: PhoneMap
    encoder: Encoder
    cache: Path

    def of_speech(
        self, speech: Sequence[AlignedSpeech], rated: Mapping[str, Ratings], progress: TextIO | None
    ) -> list[LabelledSentence]:
        pairs, labelled = [(x.utterance, each) for x in speech for each in x.sentences], []
        with progress_bar.shown(progress) as advance:
            for utterance, sentence in pairs:
                own = rated.get(utterance.id)
                scores = ratings.of_sentence(sentence, own) if own else None
                example = self._example(sentence, scores, utterance.metadata.get("source", ""))
                labelled.append(LabelledSentence(utterance, sentence, scores, example))
                advance(1 / len(pairs))
        return labelled

    def _example(self, sentence: Sentence, scores: Float64 | None, source: str) -> Example:
        samples = sentence.samples(RATE)
        labels = self.phone_map.symbols[sentence.phones].astype(np.int64)
        sure = labels if scores is None else np.where(scores < _MIN_RATING, UNLABELLED, labels)
        stretches = [*zip(sentence.evidence.times.tolist(), sure, strict=True)]
        stretches += (((x.start_ms, x.end_ms), UNLABELLED) for x in sentence.unknown)
        frames = np.full(max(1, len(samples) // FRAME_SAMPLES), BLANK, np.int64)
        for (start, end), symbol in stretches:
            frames[round(start / FRAME_MS) : round(end / FRAME_MS)] = symbol
        cached = examples.cache(samples, self.encoder, self.cache)
        return Example(partial(sentence.samples, RATE), cached, frames, labels, source)

    def rated_as_new(
        self,
        labelled: Sequence[LabelledSentence],
        training: Sequence[LabelledSentence],
        trainer: Trainer,
        n_epoch: int,
    ) -> Iterator[RatedSentence]:
        """Measure each rated sentence by a head that has not heard its speaker.

        A head is too sure of what it was trained on, so another is trained for each fold.
        """
        rated = [each for each in labelled if each.ratings is not None]
        folds, measurer = calibration.folds([x.utterance for x in rated]), PhoneMeasurer(self.model)
        n_phone = len(self.phone_map.phones)
        for fold in sorted(set(folds.values())):
            others = [x.example for x in training if folds.get(x.utterance.id) != fold]
            unbiased = trainer
            if 0 < len(others) < len(training):
                unbiased = Trainer(others, n_phone, None)
                for epoch in range(1, n_epoch + 1):
                    unbiased.train(epoch)
            for utterance, sentence, scores, example in rated:
                if folds[utterance.id] == fold and scores is not None:
                    neural = self.phone_map.evidence(
                        sentence, unbiased.log_posteriors(example, n_epoch)
                    )
                    own = measurer.fused(sentence, neural)
                    yield RatedSentence(fold, own.names, own.measures, scores)


def split(
    labelled: Sequence[LabelledSentence],
) -> tuple[list[LabelledSentence], list[LabelledSentence]]:
    """Return sentences to train on and to test on. Every source holds out speakers of its own."""
    by_source: dict[str, dict[str, Utterance]] = defaultdict(dict)
    for each in labelled:
        by_source[each.example.source][each.utterance.id] = each.utterance
    held = set[str]()
    for own in by_source.values():
        share = min(_HELD_OUT_SHARE, _MAX_HELD_OUT / len(own))
        held.update(each.id for each in splitting.split(list(own.values()), share, 0)[1])
    is_held = [each.utterance.id in held for each in labelled]
    if not held:  # as when the corpus is one long recording
        is_held = [place % round(1 / _HELD_OUT_SHARE) == 1 for place in range(len(labelled))]
    training, tests = (
        [x for x, y in zip(labelled, is_held, strict=True) if y == z] for z in (0, 1)
    )
    if not tests:
        raise InputError("there are too few sentences to train on some and test on others")
    speakers = [{each.utterance.speaker for each in own} for own in (training, tests)]
    log.info("Training on %d sentences, and testing on %d", len(training), len(tests))
    if not speakers[0].isdisjoint(speakers[1]):
        log.info("Too few speakers are named to hold out whole ones, so the test has known voices")
    return training, tests
