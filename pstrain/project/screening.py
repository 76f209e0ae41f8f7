"""Remove the utterances whose text does not match their audio from a project's training set.

Such utterances are called misfits. Misfits in the test set are reported but still tested, because
removing difficult utterances would make the error rate too low.
"""

import logging
from pathlib import Path
from typing import Any

from pstrain.alignment import cutting
from pstrain.alignment.texts import Texts
from pstrain.corpus import file_lists
from pstrain.corpus.file_lists import CorpusFiles, ListedUtterance
from pstrain.corpus.utterance import Utterance
from pstrain.errors import InputError, some_of
from pstrain.formats.text import phone_list
from pstrain.formats.text.transcript import Line
from pstrain.frontend.feature_store import CepstrumFiles
from pstrain.frontend.features import VectorConfig
from pstrain.frontend.normalisation import Normalisation
from pstrain.hmm.batches import UtteranceSet
from pstrain.model import AcousticModel
from pstrain.project import cepstra, layout
from pstrain.project.config.settings import Settings, TrainingSettings
from pstrain.project.data_folder import DataFolder
from pstrain.runner import Run, Step
from pstrain.screening import corpus_screening, monophones, utterance_screening
from pstrain.screening.corpus_screening import SET_ASIDE, Misfits
from pstrain.steps.options import FeatureSet
from pstrain.storage import files
from pstrain.text import alternatives, lexicon
from pstrain.text.dictionaries import BUILT_IN

log = logging.getLogger(__name__)

_STILL_TESTED = "still tested"  # the label of a test utterance in the table of misfits


def screen(run: Run, settings: Settings, lists: DataFolder) -> None:
    """Write the training lists without the utterances whose transcript does not match the audio.

    Warn about those utterances. Raise InputError if most of the transcripts seem to be wrong.
    """
    makes = [lists.training.fileids, lists.training.transcription, lists.misfits]
    if not settings.training.screen_transcripts:
        title = "take every transcript on trust"
        uses = lists.unscreened
        run.step(title, lambda step: _write(step, lists, {}, {}), uses=uses, makes=makes)
        return
    plain = settings.for_helper_model(TrainingSettings())
    features = cepstra.extract(run, plain, lists.everything, cepstra.planned(run, plain))
    # The screening model is small. Without variance normalisation, it fits noisy recordings badly.
    vectors = VectorConfig("1s_c_d_dd", features.config.vectors.ceplen, Normalisation(varnorm=True))

    def work(step: Step) -> dict[str, Any]:
        speech = read(lists.unscreened, features, vectors, run.n_threads)
        tested = Misfits()
        verdict = corpus_screening.from_scratch(speech)
        if verdict:
            misfits = verdict.misfits
            most_are_wrong = verdict.most_are_wrong
            for part in lists.test, lists.held_out:
                if part.fileids.stat().st_size:
                    tested |= verdict.misfits_among(read(part, features, vectors, run.n_threads))
        else:
            misfits = _by_english_model(run, settings, speech)
            most_are_wrong = 2 * len(misfits) > len(speech.utterances)
        _write(step, lists, misfits, tested)
        return {
            "most_are_wrong": most_are_wrong,
            "n_utterance": len(speech.utterances),
            SET_ASIDE: [utterance.entry.id for utterance in misfits],
            _STILL_TESTED: [utterance.entry.id for utterance in tested],
        }

    parts = lists.unscreened, lists.test, lists.held_out
    outcome = run.step("screen the transcripts", work, uses=(parts, features), makes=makes)
    if outcome:
        _announce(outcome, lists)


def _by_english_model(run: Run, settings: Settings, speech: UtteranceSet) -> Misfits:
    """Find wrong transcripts with PocketSphinx's en-us model, if the dictionary uses its phones.

    Normally a small model is trained on the corpus itself to find them. This function is for a
    corpus that is too small or too uniform for that.
    """
    english = AcousticModel.load(BUILT_IN)
    entries = speech.lexicon.decodable()
    if not english.suits(entries):
        run.progress.say(
            "The transcripts were not screened: there is too little speech, or too little variety"
        )
        return {}
    words = cutting.lexicon_for(english, entries, None)
    recordings = cepstra.audio(run, settings)
    utterances = []
    texts = Texts()
    for utterance, n_frame in zip(speech.utterances, speech.lengths, strict=True):
        path = Path(recordings.folder, f"{utterance.entry.name}.{settings.audio.format}")
        assert isinstance(utterance, ListedUtterance)
        spoken = tuple(word for word in utterance.words if word not in speech.lexicon.fillers)
        if not spoken or not all(word in words.entries for word in spoken):
            continue
        # Skip a text that is too long for its audio. Training gives a clearer message for that.
        n_phone = sum(len(words.entries[word].phones) for word in spoken)
        if n_frame >= monophones.N_STATE * n_phone:
            utterances.append(Utterance(utterance.entry.name, path))
            texts[utterance.entry.name] = alternatives.of_words(spoken, words)
    listed = {utterance.entry.name: utterance for utterance in speech.utterances}
    fits = utterance_screening.find(english, utterances, texts, words, run.n_threads)
    return {listed[name]: fit for name, fit in fits.items()}


def read(
    corpus: CorpusFiles, features: FeatureSet, vectors: VectorConfig, n_threads: int
) -> UtteranceSet:
    """Load the transcripts and the feature files of `corpus`, ready for forced alignment."""
    phones = phone_list.read(corpus.phones)
    words = lexicon.load(corpus.dictionary, corpus.fillers, phones)
    source = CepstrumFiles(Path(features.folder), f".{features.extension}")
    listed = file_lists.read(corpus.fileids, corpus.transcription)
    return UtteranceSet(listed, source, vectors, words, phones, n_threads)


def set_aside(lists: DataFolder) -> list[list[str]]:
    """Return the utterances removed from training because their transcripts seem wrong.

    Each item of the result holds an utterance's name and the reason in words.
    """
    rows = (line.split("\t") for _, line in files.read_lines(lists.misfits))
    return [[row[0], corpus_screening.reason(float(row[1]))] for row in rows if row[2] == SET_ASIDE]


def _write(step: Step, lists: DataFolder, misfits: Misfits, tested: Misfits) -> None:
    """Write the training lists, and the table of utterances whose transcripts seem wrong.

    `misfits` has such utterances in the training set, which are left out of the lists. `tested` has
    those in the test and held-out sets.
    """
    source = lists.unscreened
    target = lists.training
    if misfits:
        kept = [
            utterance
            for utterance in file_lists.read(source.fileids, source.transcription)
            if utterance not in misfits
        ]
        step.write_lines(target.fileids, (utterance.entry for utterance in kept))
        step.write_lines(
            target.transcription,
            (Line(utterance.words, utterance.entry.name) for utterance in kept),
        )
    else:
        step.copy(source.fileids, target.fileids)
        step.copy(source.transcription, target.transcription)
    step.write(lists.misfits, corpus_screening.table({SET_ASIDE: misfits, _STILL_TESTED: tested}))


def _announce(outcome: dict[str, Any], lists: DataFolder) -> None:
    """Warn about the wrong transcripts, or raise InputError if most transcripts are wrong.

    `outcome` is the saved result of the step that checks the transcripts. The messages are given
    outside that step, so that they also appear when the step is skipped as up to date.
    """
    if outcome["most_are_wrong"]:
        listing = f" {lists.misfits} lists them." if outcome[SET_ASIDE] else ""
        raise InputError(
            f"{corpus_screening.MOST_ARE_WRONG}{listing} "
            f"To train in any case, set training.screen_transcripts to false in {layout.CONFIG}"
        )
    names = outcome[SET_ASIDE]
    if names:
        corpus_screening.warn_of_set_aside(names, outcome["n_utterance"], lists.misfits)
    names = outcome[_STILL_TESTED]
    if names:
        log.warning(
            "the text of %d test utterances seems wrong, which would raise the error rate: "
            "%s; see %s",
            len(names),
            some_of(names, 3),
            lists.misfits,
        )
