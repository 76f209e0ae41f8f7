"""Train a phoneme embedder on a corpus."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

import numpy as np

from pstrain import extras, parallel
from pstrain.alignment import skips, speech
from pstrain.calls import public
from pstrain.corpus.corpus import Corpus, Tiers
from pstrain.errors import InputError, UsageError
from pstrain.formats.text import table
from pstrain.hmm.search import Skip
from pstrain.model import AcousticModel, as_model
from pstrain.neural.health import Epoch
from pstrain.neural.symbols import DEFAULT_ENCODER
from pstrain.pronunciation import (
    calibration,
    phone_scores,
    posteriors,
    ratings,
    reference_phones,
)
from pstrain.pronunciation.calibration import Calibration
from pstrain.pronunciation.embedding import PhoneMap
from pstrain.pronunciation.ratings import Ratings
from pstrain.pronunciation.sentence_aligner import SentenceAligner
from pstrain.pronunciation.sentences import AlignedSpeech
from pstrain.reporting import progress_bar
from pstrain.storage import drafts, files, locks, ownership
from pstrain.storage.files import Place
from pstrain.text.dictionaries import Dictionaries
from pstrain.text.oov import GUESS

EPOCHS, TARGET_ERROR_RATE = 8, 0.15
CACHE, HISTORY = "cache", "epochs.csv"
_LOCK = ".embedder.lock"


@dataclass(frozen=True)
class TrainedEmbedder:
    folder: Path
    epochs: list[Epoch]
    calibration: Calibration | None
    skipped: list[Skip]


@public
def train_embedder(
    folder: Place,
    *,
    model: AcousticModel | Place,
    corpus: Corpus | None = None,
    audio: Place | None = None,
    transcription: Place | None = None,
    tier: Tiers | None = None,
    dictionary: Dictionaries | None = None,
    language: str | None = None,
    unknown_words: str = GUESS,
    encoder: Place = DEFAULT_ENCODER,
    layer: int | None = None,
    scores: Place | None = None,
    fine_tune: bool = False,
    epochs: int = EPOCHS,
    target_error_rate: float = TARGET_ERROR_RATE,
    jobs: int | None = None,
    progress: TextIO | None = None,
) -> TrainedEmbedder:
    """Train an embedder of `model`'s phones in `folder`, or resume its training there.

    Give a `corpus`, or its `audio` and `transcription`. `encoder` is a name on Hugging Face, or a
    folder. `scores` is a table of ratings, to which the embedder's calibration is fitted.
    """
    extras.require("neural", "an embedder")
    _check(folder := Path(folder), epochs, target_error_rate)
    corpus = speech.read_corpus(corpus, audio, transcription, tier)
    corpus.report_untranscribed()
    model, n_threads = as_model(model), jobs or parallel.usable_cores()
    rated, lists = (ratings.read(Path(scores)), [Path(scores)]) if scores else ({}, [])
    if fine_tune and all(each.id in rated for each in corpus):
        raise InputError(
            "rates every utterance, but fine-tuning needs others to train on", lists[0]
        )
    lexicon, read = reference_phones.read(model, corpus, lists, dictionary, language, unknown_words)

    from pstrain.neural import embedder, examples, runtime, training_loop
    from pstrain.neural.encoder import Encoder
    from pstrain.pronunciation import embedder_examples

    with runtime.using(n_threads):
        network = Encoder(str(encoder), layer)
        aligner = SentenceAligner(model, lexicon, posteriors.EVIDENCE, n_threads)
        with progress_bar.shown(progress) as advance:
            aligned, skipped = aligner.align(corpus, read, advance)
        skips.report(skipped, len(aligned))
        for path in lists:
            calibration.check_enough(_all_ratings(aligned, rated), path)
        phone_map = PhoneMap(_spoken_phones(aligned, model), model.mdef)
        with locks.held(folder / _LOCK, folder):
            (cache := folder / CACHE).mkdir(exist_ok=True)
            labeller = embedder_examples.Labeller(model, phone_map, network, cache)
            labelled = labeller.of_speech(aligned, rated, progress)
            # A tuned encoder cannot be trained again for each fold, so it hears no rated speech.
            split = embedder_examples.split(
                [x for x in labelled if x.ratings is None or not fine_tune]
            )
            training, tests = ([each.example for each in own] for own in split)
            checkpoint = examples.checkpoint_for((training, tests), fine_tune, cache)
            plan = network, len(phone_map.phones), fine_tune, epochs, target_error_rate, checkpoint
            trainer, history = training_loop.TrainingLoop(*plan).run(training, tests, progress)
            fitted = None
            if scores:
                sentences = list(labeller.rated_as_new(labelled, split[0], trainer, len(history)))
                owners = phone_scores.fingerprint(model), trainer.head.fingerprint()
                fitted = calibration.fit(sentences, *owners, Path(scores))
            with drafts.folder_in(folder) as draft, files.blaming(folder, draft):
                made = embedder.Embedder(draft, network, trainer.head, list(phone_map.phones))
                made.save(is_fine_tuned=fine_tune)
                _publish(draft, folder, history, fitted)
            examples.prune(cache, [checkpoint, *(each.example.cached for each in labelled)])
    return TrainedEmbedder(folder, history, fitted, skipped)


def _check(folder: Path, epochs: int, target_error_rate: float) -> None:
    if epochs < 1:
        raise UsageError(f"epochs takes a whole number from 1, not {epochs}")
    if not 0 <= target_error_rate < 1:
        raise UsageError(f"the target error rate is a share, such as 0.15, not {target_error_rate}")
    ownership.check_folder(folder, [CACHE, HISTORY], "an embedder in training")


def _all_ratings(aligned: Sequence[AlignedSpeech], rated: Mapping[str, Ratings]) -> np.ndarray:
    own = (ratings.of_sentence(y, rated.get(x.utterance.id)) for x in aligned for y in x.sentences)
    return np.concatenate([[], *own])


def _spoken_phones(aligned: Sequence[AlignedSpeech], model: AcousticModel) -> list[str]:
    spoken = {phone for x in aligned for each in x.sentences for phone in each.phones.tolist()}
    if len(spoken) < 2:
        raise InputError("the speech has fewer than two different phones; check the dictionary")
    return [model.phones[phone] for phone in sorted(spoken)]


def _publish(draft: Path, folder: Path, history: list[Epoch], fitted: Calibration | None) -> None:
    if fitted:
        fitted.save(draft / calibration.FILE)
    names = "epoch", "loss", "diversity", "phone_error_rate", *history[0].by_source
    rows = (
        (x.number, x.loss, x.diversity, x.phone_error_rate, *x.by_source.values()) for x in history
    )
    table.write(draft / HISTORY, names, ([f"{value:.4g}" for value in row] for row in rows))
    ledger = ownership.Ledger(folder / ownership.RECORD)
    ledger.publish(drafts.moving(draft, folder), ledger.paths(), force=True)
