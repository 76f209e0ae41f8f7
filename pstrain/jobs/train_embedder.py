"""The function behind `pstrain train-embedder`, which trains a neural phoneme embedder.

`pstrain gop` can use the embedder to score pronunciation. An acoustic model aligns the training
speech, which labels each frame with a phone. A small network, the head, then learns to predict
those labels from the output of a pretrained speech encoder.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

import numpy as np

from pstrain import extras
from pstrain.arrays import Float64
from pstrain.calls import public
from pstrain.corpus.corpus import Corpus, Tiers
from pstrain.errors import InputError, UsageError
from pstrain.formats.text import table
from pstrain.jobs import inputs
from pstrain.model import AcousticModel
from pstrain.neural.health import Epoch
from pstrain.neural.symbols import DEFAULT_ENCODER
from pstrain.pronunciation import calibration, phone_scores, posteriors, ratings, reference_phones
from pstrain.pronunciation.calibration import Calibration, fitting
from pstrain.pronunciation.embedding import PhoneMap
from pstrain.pronunciation.evidence import AlignedSpeech, SentenceAligner
from pstrain.pronunciation.ratings import Ratings
from pstrain.reporting import progress_bar
from pstrain.reporting.faults import Skip, report_skips
from pstrain.storage import drafts, files, locks, ownership
from pstrain.storage.files import Place
from pstrain.text.dictionaries import Dictionaries
from pstrain.text.oov import GUESS

EPOCHS = 8  # the most that are run, by default
TARGET_ERROR_RATE = 0.15  # by default, training stops at this phone error rate
CACHE = "cache"  # the folder for the encoder's output, and for the checkpoint
HISTORY = "epochs.csv"  # the table of each epoch's figures
_LOCK = ".embedder.lock"


@dataclass(frozen=True)
class TrainedEmbedder:
    """The result of `train_embedder`: the embedder's folder, and the figures of each epoch."""

    folder: Path
    epochs: list[Epoch]
    calibration: Calibration | None  # None unless ratings were given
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
    """Train a neural phoneme embedder, which `gop` can use to score pronunciation.

    The embedder learns the phones of the acoustic model `model`, and is saved in `folder`. If
    training in that folder was interrupted, it resumes.

    Give the speech as a `corpus`, or as `audio` and `transcription`. `encoder` is the pretrained
    speech encoder: a name on Hugging Face, or a folder. `scores` is a table of human ratings of
    phones. If it is given, the pronunciation scores are calibrated to match those ratings.
    """
    extras.require("neural", "training an embedder")
    folder = Path(folder)
    _check(folder, epochs, target_error_rate)
    given = inputs.load(
        model,
        corpus=corpus,
        audio=audio,
        transcription=transcription,
        tier=tier,
        dictionary=dictionary,
        language=language,
        unknown_words=unknown_words,
        jobs=jobs,
    )
    model = given.model
    rated = ratings.read(Path(scores)) if scores else {}
    if scores and fine_tune and all(utterance.id in rated for utterance in given.corpus):
        cause = "rates every utterance, but fine-tuning needs others to train on"
        raise InputError(cause, Path(scores))
    phone_lists = [Path(scores)] if scores else []
    lexicon, texts = reference_phones.read(
        model, given.corpus, phone_lists, lambda: given.lexicon, unknown_words
    )

    # These need torch, which is optional and slow to import.
    from pstrain.neural import embedder, examples, runtime
    from pstrain.neural.encoder import Encoder, ExportedEncoder
    from pstrain.neural.training_loop import TrainingLoop
    from pstrain.pronunciation import embedder_examples

    with runtime.using(given.n_threads):
        tuned = Encoder(str(encoder), layer) if fine_tune else None
        network = tuned or ExportedEncoder(str(encoder), layer)
        aligner = SentenceAligner(model, lexicon, posteriors.EVIDENCE, given.n_threads)
        with progress_bar.shown(progress) as advance:
            aligned, skipped = aligner.align(given.corpus, texts, advance)
        report_skips(skipped, len(aligned))
        if scores:
            fitting.check_enough(_all_ratings(aligned, rated), Path(scores))
        phones = _spoken_phones(aligned, model)
        with locks.held(folder / _LOCK, folder):
            cache = folder / CACHE
            cache.mkdir(exist_ok=True)
            phone_map = PhoneMap(phones, model.mdef)
            labeller = embedder_examples.Labeller(model, phone_map, network, cache, given.n_threads)
            labelled = labeller.of_speech(aligned, rated, progress)
            # A fine-tuned encoder cannot be trained again for each fold of the calibration, so
            # it is never trained on rated speech.
            usable = [item for item in labelled if item.ratings is None or not fine_tune]
            training_sentences, test_sentences = embedder_examples.split(usable)
            training = [item.example for item in training_sentences]
            tests = [item.example for item in test_sentences]
            checkpoint = examples.checkpoint_for((training, tests), fine_tune, cache)
            loop = TrainingLoop(tuned, len(phones), epochs, target_error_rate, checkpoint)
            trainer, history = loop.run(training, tests, progress)
            with drafts.folder_in(folder) as draft, files.blaming(folder, draft):
                fingerprint = embedder.save(draft, network, trainer.head, phones)
                fitted = None
                if scores:
                    sentences = labeller.cross_validated(
                        labelled, training_sentences, trainer, len(history)
                    )
                    fingerprints = phone_scores.fingerprint(model), fingerprint
                    fitted = fitting.fit(list(sentences), *fingerprints, Path(scores))
                _publish(draft, folder, history, fitted)
            examples.prune(cache, [checkpoint, *(item.example.cached for item in labelled)])
    return TrainedEmbedder(folder, history, fitted, skipped)


def _check(folder: Path, epochs: int, target_error_rate: float) -> None:
    if epochs < 1:
        raise UsageError(f"epochs takes a whole number from 1, not {epochs}")
    if not 0 <= target_error_rate < 1:
        raise UsageError(f"the target error rate is a share, such as 0.15, not {target_error_rate}")
    ownership.check_folder(folder, [CACHE, HISTORY], "an embedder in training")


def _all_ratings(aligned: Sequence[AlignedSpeech], rated: Mapping[str, Ratings]) -> Float64:
    """Return the human rating of every aligned phone, with NaN for a phone that has none."""
    by_sentence = (
        ratings.of_sentence(sentence, rated.get(speech.utterance.id))
        for speech in aligned
        for sentence in speech.sentences
    )
    return np.concatenate([[], *by_sentence])


def _spoken_phones(aligned: Sequence[AlignedSpeech], model: AcousticModel) -> list[str]:
    """Return the model's phones that occur in the speech. They become the embedder's phone set."""
    sentences = (sentence for speech in aligned for sentence in speech.sentences)
    spoken = {phone for sentence in sentences for phone in sentence.phones.tolist()}
    if len(spoken) < 2:
        raise InputError("the speech has fewer than two different phones; check the dictionary")
    return [model.phones[phone] for phone in sorted(spoken)]


def _publish(draft: Path, folder: Path, history: list[Epoch], fitted: Calibration | None) -> None:
    """Move a trained embedder from the temporary folder `draft` to `folder`.

    First add two files to it: the table of epochs, `history`, and the calibration of pronunciation
    scores, `fitted`, if there is one.
    """
    if fitted:
        fitted.save(draft / calibration.FILE)
    names = "epoch", "loss", "diversity", "phone_error_rate", *history[0].by_source
    rows = []
    for epoch in history:
        figures = [epoch.number, epoch.loss, epoch.diversity, epoch.phone_error_rate]
        figures += epoch.by_source.values()
        rows.append([f"{figure:.4g}" for figure in figures])
    table.write(draft / HISTORY, names, rows)
    ledger = ownership.Ledger(folder / ownership.RECORD)
    ledger.publish(drafts.moving(draft, folder), ledger.paths(), force=True)
