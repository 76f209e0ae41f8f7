"""The step that keeps utterances with the wrong text out of a project's training set."""

import logging
from dataclasses import replace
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
from pstrain.project import cepstra, layout, training_stages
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

# To drop hard utterances from a test would flatter the model.
_STILL_TESTED = "still tested"


def screen(run: Run, settings: Settings, lists: DataFolder) -> None:
    """Write the lists of `lists.training`, and warn of the misfits. Fail if most are misfits."""
    makes = [lists.training.fileids, lists.training.transcription, lists.misfits]
    if not settings.training.screen_transcripts:
        title, uses = "take every transcript on trust", lists.unscreened
        run.step(title, lambda step: _write(step, lists, {}, {}), uses=uses, makes=makes)
        return
    plain = replace(
        settings, features=training_stages.plain_features(settings), training=TrainingSettings()
    )
    features = cepstra.extract(run, plain, lists.everything)
    # Without unit variance, so small a model would fit the noisier recordings badly.
    vectors = VectorConfig("1s_c_d_dd", features.config.vectors.ceplen, Normalisation(varnorm=True))

    def work(step: Step) -> dict[str, Any]:
        speech = read(lists.unscreened, features, vectors, run.n_threads)
        tested = Misfits()
        if verdict := corpus_screening.from_scratch(speech):
            misfits, most_are_wrong = verdict.misfits, verdict.most_are_wrong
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
            SET_ASIDE: [each.entry.id for each in misfits],
            _STILL_TESTED: [each.entry.id for each in tested],
        }

    parts = lists.unscreened, lists.test, lists.held_out
    if outcome := run.step("screen the transcripts", work, uses=(parts, features), makes=makes):
        _announce(outcome, lists)


def _by_english_model(run: Run, settings: Settings, speech: UtteranceSet) -> Misfits:
    """Screen with en-us a corpus that cannot screen itself, if the corpus has its phones."""
    english = AcousticModel.load(BUILT_IN)
    entries = speech.lexicon.decodable()
    if not english.suits(entries):
        run.progress.say("there is too little speech, or too little contrast, to screen by")
        return {}
    words = cutting.lexicon_for(english, entries, None)
    recordings = cepstra.audio(run, settings)
    utterances = []
    texts = Texts()
    for each, n_frame in zip(speech.utterances, speech.lengths, strict=True):
        path = Path(recordings.folder, f"{each.entry.name}.{settings.audio.format}")
        assert isinstance(each, ListedUtterance)
        spoken = tuple(word for word in each.words if word not in speech.lexicon.fillers)
        if not spoken or not all(word in words.entries for word in spoken):
            continue
        # Training reports a text that is too long for its audio, and gives both lengths.
        n_phone = sum(len(words.entries[word].phones) for word in spoken)
        if n_frame >= monophones.N_STATE * n_phone:
            utterances.append(Utterance(each.entry.name, path))
            texts[each.entry.name] = alternatives.of_words(spoken, words)
    listed = {each.entry.name: each for each in speech.utterances}
    fits = utterance_screening.find(english, utterances, texts, words, run.n_threads)
    return {listed[name]: fit for name, fit in fits.items()}


def read(
    corpus: CorpusFiles, features: FeatureSet, vectors: VectorConfig, n_threads: int
) -> UtteranceSet:
    """Return the utterances of a project's lists, ready for a search."""
    phones = phone_list.read(corpus.phones)
    words = lexicon.load(corpus.dictionary, corpus.fillers, phones)
    source = CepstrumFiles(Path(features.folder), f".{features.extension}")
    listed = file_lists.read(corpus.fileids, corpus.transcription)
    return UtteranceSet(listed, source, vectors, words, phones, n_threads)


def set_aside(lists: DataFolder) -> list[list[str]]:
    """Return the name of each utterance that screening took out, and the reason."""
    rows = (line.split("\t") for _, line in files.read_lines(lists.misfits))
    return [[row[0], corpus_screening.reason(float(row[1]))] for row in rows if row[2] == SET_ASIDE]


def _write(step: Step, lists: DataFolder, misfits: Misfits, tested: Misfits) -> None:
    source, target = lists.unscreened, lists.training
    if misfits:
        kept = [
            x for x in file_lists.read(source.fileids, source.transcription) if x not in misfits
        ]
        step.write_lines(target.fileids, (each.entry for each in kept))
        step.write_lines(target.transcription, (Line(each.words, each.entry.name) for each in kept))
    else:
        step.copy(source.fileids, target.fileids)
        step.copy(source.transcription, target.transcription)
    step.write(lists.misfits, corpus_screening.table({SET_ASIDE: misfits, _STILL_TESTED: tested}))


def _announce(outcome: dict[str, Any], lists: DataFolder) -> None:
    """Report the misfits. This is outside the step, so that an up-to-date run says the same."""
    if outcome["most_are_wrong"]:
        listing = f" {lists.misfits} lists them." if outcome[SET_ASIDE] else ""
        raise InputError(
            f"{corpus_screening.MOST_ARE_WRONG}{listing} "
            f"To train in any case, set training.screen_transcripts to false in {layout.CONFIG}"
        )
    if names := outcome[SET_ASIDE]:
        corpus_screening.warn_of_set_aside(names, outcome["n_utterance"], lists.misfits)
    if names := outcome[_STILL_TESTED]:
        log.warning(
            "the text of %d test utterances seems wrong, which would raise the error rate: "
            "%s; see %s",
            *(len(names), some_of(names, 3), lists.misfits),
        )
