"""Score how well each phone of a corpus was pronounced."""

import logging
import math
import random
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from pstrain import extras, parallel
from pstrain.alignment import skips, speech, texts
from pstrain.calls import public
from pstrain.corpus.cleaning import MAX_NOISE_SUBTRACTION
from pstrain.corpus.corpus import Corpus, Tiers
from pstrain.corpus.utterance import Utterance
from pstrain.errors import InputError, UsageError, describe, some_of
from pstrain.hmm.search import Skip
from pstrain.model import AcousticModel, as_model
from pstrain.pronunciation import calibration as calibrations
from pstrain.pronunciation import (
    page,
    phone_scores,
    posteriors,
    ratings,
    reference_phones,
)
from pstrain.pronunciation import self_test as self_testing
from pstrain.pronunciation.calibration import Calibration, RatedSentence
from pstrain.pronunciation.cleaned import cleaned
from pstrain.pronunciation.embedding import PhoneMap
from pstrain.pronunciation.goodness import ADVICE, THRESHOLD, ScoredUtterance
from pstrain.pronunciation.phone_scores import Measured, PhoneMeasurer
from pstrain.pronunciation.ratings import Ratings
from pstrain.pronunciation.self_test import DamageResult
from pstrain.pronunciation.sentence_aligner import SentenceAligner
from pstrain.pronunciation.sentences import AlignedSpeech
from pstrain.reporting import progress_bar
from pstrain.reporting.progress_bar import Advance
from pstrain.storage import files, ownership
from pstrain.storage.files import Place
from pstrain.text import guess_files
from pstrain.text.dictionaries import Dictionaries, names_of
from pstrain.text.oov import GUESS
from pstrain.timings import time_files

if TYPE_CHECKING:
    from pstrain.neural.embedder import Embedder

log = logging.getLogger(__name__)

_ALIGNING_SHARE = 0.1  # of the work, when there is an embedder

MeasuredSpeech = tuple[AlignedSpeech, list[Measured]]


@dataclass(frozen=True)
class PronunciationScores:
    """The scores of the utterances that were aligned, and why the others were not."""

    utterances: list[ScoredUtterance]
    skipped: list[Skip]
    calibration: Calibration
    self_test: list[DamageResult] | None


@public
def gop(
    model: AcousticModel | Place,
    *,
    corpus: Corpus | None = None,
    audio: Place | None = None,
    transcription: Place | None = None,
    tier: Tiers | None = None,
    dictionary: Dictionaries | None = None,
    language: str | None = None,
    unknown_words: str = GUESS,
    phones: Place | None = None,
    embedder: Place | None = None,
    calibrate: Place | None = None,
    calibration: Place | None = None,
    trim: bool = False,
    noise_subtraction: float = 0,
    self_test: bool = False,
    output: Place | None = None,
    html: Place | None = None,
    threshold: float = THRESHOLD,
    evidence: float = posteriors.EVIDENCE,
    jobs: int | None = None,
    progress: TextIO | None = None,
) -> PronunciationScores:
    """Return the score and the goodness of pronunciation of every phone.

    Give a `corpus`, or its `audio` and `transcription`.
    `phones` lists the expected phones of some or all utterances, in place of the dictionary's.
    `embedder` is "en-us", or a folder that `train_embedder` wrote.
    `calibrate` is a table of ratings to fit the scores to. The file `calibration` then gets the
    result; without `calibrate` it is read.
    `output` gets JSON Lines, and `html` a page on which to see and hear the phones.
    `evidence` scales the likelihoods, as docs/pronunciation.md explains.
    """
    _check_numbers(threshold, evidence, noise_subtraction)
    if embedder:
        extras.require("neural", "an embedder")
    corpus = speech.read_corpus(corpus, audio, transcription, tier)
    corpus.report_untranscribed()
    model, named = as_model(model), output or html
    kept = calibration or (named and Path(named).with_suffix(f".{calibrations.FILE}"))
    outputs = [Path(each) for each in (output, html, calibrate and kept) if each]
    lists = [Path(each) for each in (phones, calibrate) if each]
    inputs = [transcription, *names_of(dictionary), *lists, None if calibrate else calibration]
    _check_outputs(outputs, inputs, model, corpus)
    rated = ratings.read(Path(calibrate)) if calibrate else {}
    lexicon, read = reference_phones.read(model, corpus, lists, dictionary, language, unknown_words)
    aligner = SentenceAligner(model, lexicon, evidence, jobs or parallel.usable_cores())
    utterances = _sample(corpus) if self_test and not (named or calibrate) else list(corpus)
    if trim or noise_subtraction:
        clean = partial(
            cleaned, rate=model.sample_rate, trim=trim, noise_subtraction=noise_subtraction
        )
        utterances = list(parallel.ordered_map(clean, utterances, aligner.n_threads))

    with _loaded(embedder, model, aligner.n_threads) as neural:
        measurer, owners = PhoneMeasurer(model, threshold, neural), _fingerprints(model, neural)
        scale = None if calibrate else _calibration(calibration, owners, neural)
        with progress_bar.shown(progress) as advance:
            measured_speech, skipped = _measure_all(aligner, measurer, utterances, read, advance)
        skips.report(skipped, len(measured_speech))
        scale = scale or calibrations.fit(_rated(measured_speech, rated), *owners, lists[-1])
        damage = None
        if self_test:
            sentences = [sentence for each, _ in measured_speech for sentence in each.sentences]
            with progress_bar.shown(progress) as advance:
                damage = self_testing.run(aligner, measurer, scale, sentences, advance)

    scores = [phone_scores.scored(*each, scale) for each in measured_speech]
    _report_problems(scores)
    if html:  # first, since it reads the audio again and so is the likelier to fail
        with ownership.beside(Path(html)).writing():
            page.write(Path(html), scores, skipped, corpus, model.sample_rate, scale)
    if output:
        with ownership.beside(Path(output)).writing():
            files.write_text(Path(output), time_files.json_lines(scores))
    if calibrate:
        _keep(scale, kept)
    guess_files.publish_heard(scores, lexicon, Path(named) if named else None, names_of(dictionary))
    return PronunciationScores(scores, skipped, scale, damage)


def _report_problems(scores: Sequence[ScoredUtterance]) -> None:
    for problem, advice in ADVICE.items():
        names = [each.id for each in scores if each.problem == problem]
        if names:
            log.warning("%s: %s. %s", problem, some_of(names, 3), advice)


def _check_numbers(threshold: float, evidence: float, noise_subtraction: float) -> None:
    if not 0 <= threshold <= 1:
        raise UsageError(f"the threshold must be a probability, from 0 to 1, not {threshold}")
    if not 0 < evidence < math.inf:
        raise UsageError(f"the evidence must be a positive number of frames, not {evidence}")
    if not 0 <= noise_subtraction <= MAX_NOISE_SUBTRACTION:
        limit = MAX_NOISE_SUBTRACTION
        raise UsageError(f"noise subtraction must be from 0 to {limit}, not {noise_subtraction}")


def _check_outputs(
    outputs: Sequence[Path], inputs: Sequence[Place | None], model: AcousticModel, corpus: Corpus
) -> None:
    inputs = [*inputs, model.dictionary, *model.path.glob("*")]
    inputs += {path for utterance in corpus for path in (utterance.audio, utterance.source)}
    for place, path in enumerate(outputs):
        ownership.check_output(path, [*outputs[:place], *inputs])


def _sample(corpus: Corpus) -> list[Utterance]:
    """Return no more utterances than a self-test can use."""
    chosen = random.Random(0).sample(range(len(corpus)), min(len(corpus), self_testing.MAX_TRIALS))
    return [corpus[index] for index in sorted(chosen)]


@contextmanager
def _loaded(
    name: Place | None, model: AcousticModel, n_threads: int
) -> Iterator["Embedder | None"]:
    if not name:
        yield None
        return
    from pstrain.neural import embedder, runtime

    with runtime.using(n_threads):
        folder = embedder.folder_of(name, calibrations.SHIPPED / "embedder")
        PhoneMap(embedder.describe(folder).phones, model.mdef).check()
        yield embedder.load(folder)


def _fingerprints(model: AcousticModel, neural: "Embedder | None") -> tuple[str, str | None]:
    return phone_scores.fingerprint(model), neural.head.fingerprint() if neural else None


def _calibration(
    named: Place | None, owners: tuple[str, str | None], neural: "Embedder | None"
) -> Calibration:
    if named:
        return calibrations.load_for(Path(named), *owners)
    own = neural.folder / calibrations.FILE if neural else calibrations.SHIPPED / "en-us.json"
    return calibrations.choose(*owners, own)


def _measure_all(
    aligner: SentenceAligner,
    measurer: PhoneMeasurer,
    corpus: Sequence[Utterance],
    read: texts.Texts,
    advance: Advance,
) -> tuple[list[MeasuredSpeech], list[Skip]]:
    share = _ALIGNING_SHARE if measurer.embedder else 1
    aligned, skipped = aligner.align(corpus, read, progress_bar.part(advance, share))
    measured_speech = []
    n_sentence = sum(len(each.sentences) for each in aligned)
    for each in aligned:
        if each.is_its_text and not each.sentences and not each.n_unspoken_phone:
            skipped.append(Skip(each.utterance.id, "its text has no word that can be scored"))
            continue
        measured = []
        try:
            for sentence in each.sentences:
                measured.append(measurer.measure(sentence))
                advance((1 - share) / n_sentence)
            measured_speech.append((each, measured))
        except InputError as error:
            skipped.append(Skip(each.utterance.id, describe(error)))
    return measured_speech, sorted(skipped)


def _rated(
    measured_speech: Sequence[MeasuredSpeech], rated: Mapping[str, Ratings]
) -> list[RatedSentence]:
    folds = calibrations.folds([x.utterance for x, _ in measured_speech if x.utterance.id in rated])
    return [
        RatedSentence(folds[name], own.names, own.measures, ratings.of_sentence(x, rated[name]))
        for each, measured in measured_speech
        if (name := each.utterance.id) in rated
        for x, own in zip(each.sentences, measured, strict=True)
    ]


def _keep(calibration: Calibration, place: Place | None) -> None:
    known = calibration.reliability
    fit = f"On ratings that it was not fitted to, the score correlates {known.correlation:.2f}."
    if not place:
        return log.warning("%s To keep this calibration, name a file with --calibration", fit)
    with ownership.beside(Path(place)).writing():
        calibration.save(Path(place))
    return log.info("%s Use it again with --calibration %s", fit, place)
