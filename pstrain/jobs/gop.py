"""The function behind `pstrain gop`, which scores how well each phone was pronounced."""

import logging
import random
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, TextIO

from pstrain import parallel
from pstrain.alignment.texts import Texts
from pstrain.calls import public
from pstrain.corpus.corpus import Corpus, Tiers
from pstrain.corpus.utterance import Utterance
from pstrain.errors import InputError, UsageError, some_of
from pstrain.jobs import inputs
from pstrain.jobs.inputs import JobInputs
from pstrain.jobs.pronunciation_scorer import PronunciationScorer
from pstrain.model import AcousticModel
from pstrain.pronunciation import calibration as calibrations
from pstrain.pronunciation import phone_scores, posteriors, ratings, reference_phones
from pstrain.pronunciation import self_test as self_testing
from pstrain.pronunciation.calibration import Calibration, fitting
from pstrain.pronunciation.calibration.fitting import RatedSentence
from pstrain.pronunciation.evidence import AlignedSpeech, SentenceAligner
from pstrain.pronunciation.goodness import ADVICE, THRESHOLD, ScoredUtterance
from pstrain.pronunciation.page import ScorePage
from pstrain.pronunciation.phone_scores import Measured, PhoneMeasurer
from pstrain.pronunciation.ratings import Ratings
from pstrain.pronunciation.self_test import DamageResult
from pstrain.reporting import progress_bar
from pstrain.reporting.faults import Skip, report_skips
from pstrain.reporting.progress_bar import Advance
from pstrain.storage import files, ownership
from pstrain.storage.files import Place
from pstrain.text import guess_files
from pstrain.text.dictionaries import Dictionaries
from pstrain.text.oov import GUESS
from pstrain.timings import time_files

log = logging.getLogger(__name__)

_ALIGNING_SHARE = 0.1  # of the work, for the progress bar, when an embedder takes the rest


@dataclass(frozen=True)
class PronunciationScores:
    """The result of `gop`: each utterance's scores, and why any utterances were skipped."""

    utterances: list[ScoredUtterance]
    skipped: list[Skip]
    calibration: Calibration
    self_test: list[DamageResult] | None


class _MeasuredSpeech(NamedTuple):
    speech: AlignedSpeech
    measured: list[Measured]  # for each of its sentences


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
    ipa: bool = False,
    output: Place | None = None,
    html: Place | None = None,
    threshold: float = THRESHOLD,
    evidence: float = posteriors.EVIDENCE,
    jobs: int | None = None,
    progress: TextIO | None = None,
) -> PronunciationScores:
    """Return a pronunciation score and the goodness of pronunciation (GOP) of every phone.

    The score predicts a human expert's rating, from 0 to 2. Give the speech as a `corpus`, or as
    `audio` and `transcription`.

    `phones` is a file of the expected phones of some or all utterances, which replace the
    dictionary's pronunciations. `embedder` adds a neural model of phones to the scoring. It is
    "en-us", or a folder that `train_embedder` wrote.

    A calibration converts acoustic measurements to scores. To fit a new one, give a table of human
    ratings as `calibrate`. The new calibration is written to the file `calibration`. Without
    `calibrate`, the file `calibration` is read and used.

    The scores are written to `output` as JSON Lines, and to `html` as a web page on which you can
    see and hear the phones. With `ipa`, the page opens with the phones in IPA. The JSON always has
    both forms. `evidence` scales the likelihoods, as docs/pronunciation.md explains.
    """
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
    main_output = output or html
    fitted_file = _fitted_file(calibration, main_output) if calibrate else None
    phone_lists = [Path(path) for path in (phones, calibrate) if path]
    other_inputs = phone_lists if calibrate else [*phone_lists, calibration]
    _check_outputs([output, html, fitted_file], other_inputs, given)

    scorer = PronunciationScorer(
        model,
        embedder,
        dictionary=dictionary,
        language=language,
        unknown_words=unknown_words,
        calibration=calibration,
        trim=trim,
        noise_subtraction=noise_subtraction,
        threshold=threshold,
        evidence=evidence,
        preload=False,  # --calibrate reads no calibration, and --phones may need no dictionary
    )
    if ipa and not scorer.measurer.substitutes.phone_set.has_ipa:
        raise UsageError("--ipa needs a model whose phones are named in ARPAbet or in IPA")
    scale = None if calibrate else scorer.calibration
    rated = ratings.read(Path(calibrate)) if calibrate else {}
    lexicon, texts = reference_phones.read(
        model, given.corpus, phone_lists, scorer.lexicon, unknown_words
    )
    aligner = replace(scorer.aligner, n_threads=given.n_threads)
    is_only_self_test = self_test and not (main_output or calibrate)
    utterances = _sample(given.corpus) if is_only_self_test else list(given.corpus)
    page = ScorePage(model.sample_rate) if html else None

    with progress_bar.shown(progress) as advance:
        results, skipped = _measure_all(aligner, scorer.measurer, utterances, texts, page, advance)
    report_skips(skipped, len(results))
    if scale is None:
        scale = fitting.fit(_rated(results, rated), *scorer.fingerprints, phone_lists[-1])
    damage = None
    if self_test:
        sentences = [sentence for result in results for sentence in result.speech.sentences]
        with progress_bar.shown(progress) as advance:
            damage = self_testing.run(aligner, scorer.measurer, scale, sentences, advance)

    scores = [phone_scores.scored(speech, measured, scale) for speech, measured in results]
    _report_problems(scores)
    if html and page:
        with ownership.beside(Path(html)).writing():
            page.write(Path(html), scores, skipped, scale, ipa)
    if output:
        with ownership.beside(Path(output)).writing():
            files.write_text(Path(output), time_files.json_lines(scores))
    if calibrate:
        _save_calibration(scale, fitted_file)
    guesses_beside = Path(main_output) if main_output else None
    guess_files.publish_heard(scores, lexicon, guesses_beside, given.dictionaries)
    return PronunciationScores(scores, skipped, scale, damage)


def _fitted_file(calibration: Place | None, main_output: Place | None) -> Path | None:
    """Return the file in which to save a newly fitted calibration of pronunciation scores.

    This is `calibration` if the user named that file, or else a file beside `main_output`. Return
    None if the user named neither.
    """
    if calibration:
        return Path(calibration)
    return Path(main_output).with_suffix(f".{calibrations.FILE}") if main_output else None


def _check_outputs(
    outputs: Iterable[Place | None], other_inputs: Iterable[Place | None], given: JobInputs
) -> None:
    """Raise an error if an output file would overwrite an input file or another output."""
    model = given.model
    taken = [*given.text_files, *other_inputs, model.dictionary, *model.path.glob("*")]
    taken += {utterance.audio for utterance in given.corpus}
    for output in outputs:
        if output:
            ownership.check_output(Path(output), taken)
            taken.append(Path(output))


def _sample(corpus: Corpus) -> list[Utterance]:
    """Return a random sample of the corpus, no larger than `pstrain gop --self-test` can use.

    That test damages phones in the recordings, and counts how many the scoring detects.
    """
    chosen = random.Random(0).sample(range(len(corpus)), min(len(corpus), self_testing.MAX_TRIALS))
    return [corpus[index] for index in sorted(chosen)]


def _measure_all(
    aligner: SentenceAligner,
    measurer: PhoneMeasurer,
    corpus: Sequence[Utterance],
    texts: Texts,
    page: ScorePage | None,
    advance: Advance,
) -> tuple[list[_MeasuredSpeech], list[Skip]]:
    """Align each utterance, and compute the acoustic measurements that its scores come from.

    Return the measured utterances, and the skipped ones with the reasons. If there is an HTML
    report, `page`, each utterance's audio is added to it now, while that audio is in memory.
    """
    aligning_share = _ALIGNING_SHARE if measurer.embedder else 1

    def measure(speech: AlignedSpeech | Skip) -> _MeasuredSpeech | Skip:
        if isinstance(speech, Skip):
            return speech
        measured = []
        try:
            speech.check_scorable()
            for sentence in speech.sentences:
                measured.append(measurer.measure(sentence))
                advance((1 - aligning_share) / len(corpus) / len(speech.sentences))
        except InputError as error:
            return Skip.of(speech.utterance.id, error)
        return _MeasuredSpeech(speech, measured)

    advance_aligning = progress_bar.part(advance, aligning_share)
    aligned = aligner.each(corpus, texts, advance_aligning, keeps_audio=True)
    n_threads = aligner.n_threads if measurer.embedder else 1  # only an embedder gains from more
    results = []
    skipped = []
    for outcome in parallel.ordered_map(measure, aligned, n_threads):
        if isinstance(outcome, Skip):
            skipped.append(outcome)
            continue
        results.append(outcome)
        if page:
            page.add(outcome.speech.audio)
        outcome.speech.audio.release()
    return results, sorted(skipped)


def _rated(results: Sequence[_MeasuredSpeech], rated: Mapping[str, Ratings]) -> list[RatedSentence]:
    """Pair each sentence's acoustic measurements with the human ratings of its phones.

    The pairs are used to fit a calibration of the scores. `rated` has the ratings by utterance id,
    and utterances that are not in it are left out.
    """
    results = [result for result in results if result.speech.utterance.id in rated]
    folds = fitting.folds([result.speech.utterance for result in results])
    sentences = []
    for speech, every_measured in results:
        name = speech.utterance.id
        for sentence, measured in zip(speech.sentences, every_measured, strict=True):
            values = ratings.of_sentence(sentence, rated[name])
            sentences.append(RatedSentence(folds[name], measured.names, measured.measures, values))
    return sentences


def _report_problems(scores: Sequence[ScoredUtterance]) -> None:
    for problem, advice in ADVICE.items():
        names = [utterance.id for utterance in scores if utterance.problem == problem]
        if names:
            log.warning("%s: %s. %s", problem, some_of(names, 3), advice)


def _save_calibration(calibration: Calibration, path: Path | None) -> None:
    """Save a newly fitted calibration of pronunciation scores to `path`, unless that is None.

    Also tell the user how well the calibrated scores correlate with held-out human ratings.
    """
    known = calibration.reliability
    fit = f"On ratings that it was not fitted to, the score correlates {known.correlation:.2f}."
    if not path:
        log.warning("%s To keep this calibration, name a file with --calibration", fit)
        return
    with ownership.beside(path).writing():
        calibration.save(path)
    log.info("%s Use it again with --calibration %s", fit, path)
