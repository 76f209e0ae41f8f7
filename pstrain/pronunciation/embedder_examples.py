"""Turn aligned speech into training examples for an embedder, a neural phone recogniser.

This module also runs the embedder on speech that people have rated, so that its pronunciation
scores can be calibrated. It needs torch.
"""

import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple, TextIO

import numpy as np

from pstrain import parallel
from pstrain.arrays import Float64
from pstrain.corpus import splitting
from pstrain.corpus.utterance import Utterance
from pstrain.errors import InputError
from pstrain.model import AcousticModel
from pstrain.neural import examples
from pstrain.neural.encoder import Encoder, ExportedEncoder
from pstrain.neural.examples import Example
from pstrain.neural.symbols import BLANK, FRAME_MS, RATE, UNLABELLED, count_frames
from pstrain.neural.trainer import Trainer
from pstrain.pronunciation import ratings
from pstrain.pronunciation.calibration import fitting
from pstrain.pronunciation.calibration.fitting import RatedSentence
from pstrain.pronunciation.embedding import PhoneMap
from pstrain.pronunciation.evidence import AlignedSpeech, Sentence
from pstrain.pronunciation.phone_scores import PhoneMeasurer
from pstrain.pronunciation.ratings import Ratings
from pstrain.reporting import progress_bar

log = logging.getLogger(__name__)

_HELD_OUT_SHARE = 0.1  # of the utterances of each source corpus
_MAX_HELD_OUT = 500  # utterances of each source corpus; more would only slow the test
_MIN_RATING = 1.5  # the frames of a phone with a lower rating get no label


class LabelledSentence(NamedTuple):
    """An aligned sentence, with the example made from it to train a neural phone recogniser."""

    utterance: Utterance
    sentence: Sentence
    ratings: Float64 | None  # of its phones; None if the utterance was not rated
    example: Example


@dataclass(frozen=True)
class Labeller:
    """Turns aligned sentences into training examples for one neural phone recogniser."""

    model: AcousticModel
    phone_map: PhoneMap
    encoder: Encoder | ExportedEncoder
    cache: Path  # the folder that keeps the encoder's output
    n_threads: int

    def of_speech(
        self,
        aligned: Sequence[AlignedSpeech],
        rated: Mapping[str, Ratings],
        progress: TextIO | None,
    ) -> list[LabelledSentence]:
        """Make a training example, with a phone label for each frame, from each sentence.

        The output of the speech encoder is cached on disk. `rated` has human ratings by utterance
        id. The frames of a phone with a low rating get no label.
        """

        def label(sentence: Sentence) -> LabelledSentence:
            utterance = sentence.audio.utterance
            of_utterance = rated.get(utterance.id)
            scores = ratings.of_sentence(sentence, of_utterance) if of_utterance else None
            example = self._example(sentence, scores, utterance.metadata.get("source", ""))
            return LabelledSentence(utterance, sentence, scores, example)

        sentences = [sentence for speech in aligned for sentence in speech.sentences]
        n_threads = 1 if isinstance(self.encoder, Encoder) else self.n_threads  # torch has its own
        labelled = []
        with progress_bar.shown(progress) as advance:
            for item in parallel.ordered_map(label, sentences, n_threads):
                labelled.append(item)
                advance(1 / len(sentences))
        return labelled

    def _example(self, sentence: Sentence, scores: Float64 | None, source: str) -> Example:
        samples = sentence.samples(RATE)
        labels = self.phone_map.symbols[sentence.phones].astype(np.int64)
        trusted = labels if scores is None else np.where(scores < _MIN_RATING, UNLABELLED, labels)
        frames = np.full(count_frames(len(samples)), BLANK, np.int64)

        def label(start_ms: int, end_ms: int, symbol: int) -> None:
            frames[round(start_ms / FRAME_MS) : round(end_ms / FRAME_MS)] = symbol

        for (start_ms, end_ms), symbol in zip(
            sentence.evidence.times.tolist(), trusted, strict=True
        ):
            label(start_ms, end_ms, symbol)
        for word in sentence.unknown:
            label(word.start_ms, word.end_ms, UNLABELLED)
        cached = examples.cache(samples, self.encoder, self.cache)
        return Example(partial(sentence.samples, RATE), cached, frames, labels, source)

    def cross_validated(
        self,
        labelled: Sequence[LabelledSentence],
        training: Sequence[LabelledSentence],
        trainer: Trainer,
        n_epoch: int,
    ) -> Iterator[RatedSentence]:
        """Yield the phone measures and the human ratings of each rated sentence.

        They are the data for calibrating the pronunciation scores. The network's head (the part
        that is trained) is too confident on its own training speech. So a separate head is trained
        for each cross-validation fold, on the sentences of `training` outside that fold.
        """
        rated = [item for item in labelled if item.ratings is not None]
        folds = fitting.folds([item.utterance for item in rated])
        measurer = PhoneMeasurer(self.model)
        for fold in sorted(set(folds.values())):
            others = [item.example for item in training if folds.get(item.utterance.id) != fold]
            unbiased = trainer
            if 0 < len(others) < len(training):
                unbiased = Trainer(others, len(self.phone_map.phones), None)
                for epoch in range(1, n_epoch + 1):
                    unbiased.train(epoch)
            for utterance, sentence, scores, example in rated:
                if folds[utterance.id] == fold and scores is not None:
                    table = unbiased.log_posteriors(example, n_epoch)
                    measured = measurer.fused(sentence, self.phone_map.evidence(sentence, table))
                    yield RatedSentence(fold, measured.names, measured.measures, scores)


def split(
    labelled: Sequence[LabelledSentence],
) -> tuple[list[LabelledSentence], list[LabelledSentence]]:
    """Return the sentences to train on, and those to test on.

    Some speakers of every source corpus are held out, so that each source has an error rate.
    """
    by_source: dict[str, dict[str, Utterance]] = defaultdict(dict)
    for item in labelled:
        by_source[item.example.source][item.utterance.id] = item.utterance
    held_ids = set[str]()
    for utterances in by_source.values():
        share = min(_HELD_OUT_SHARE, _MAX_HELD_OUT / len(utterances))
        _, held = splitting.split(list(utterances.values()), share, 0)
        held_ids.update(utterance.id for utterance in held)
    training: list[LabelledSentence] = []
    tests: list[LabelledSentence] = []
    for place, item in enumerate(labelled):
        if held_ids:
            is_held = item.utterance.id in held_ids
        else:  # as when the corpus is one long recording
            is_held = place % round(1 / _HELD_OUT_SHARE) == 1
        (tests if is_held else training).append(item)
    if not tests:
        raise InputError("there are too few sentences to train on some and test on others")
    log.info("Training on %d sentences, and testing on %d", len(training), len(tests))
    trained_speakers = {item.utterance.speaker for item in training}
    if any(item.utterance.speaker in trained_speakers for item in tests):
        log.info("Too few speakers are named to hold out whole ones, so the test has known voices")
    return training, tests
