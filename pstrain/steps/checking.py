"""Steps that check a corpus, and put it in the form that training needs."""

import logging
from dataclasses import replace
from pathlib import Path

from pstrain.corpus.file_lists import CorpusFiles
from pstrain.corpus.validation import Validation
from pstrain.errors import InputError
from pstrain.formats import dictionary, mfc, phone_list, transcript
from pstrain.formats.control import ControlEntry
from pstrain.formats.dictionary import base_word
from pstrain.runner import Run, Step
from pstrain.steps import model_size
from pstrain.steps.list_validation import ListValidator, unspoken_notices
from pstrain.steps.model_size import Advice, ModelSize
from pstrain.steps.options import TrainingData
from pstrain.text import guess_files, lexicon
from pstrain.text.guessing import Guesser
from pstrain.text.spelling import bare
from pstrain.text.tokens import tokenise

log = logging.getLogger(__name__)


def check(
    run: Run, data: TrainingData, size: ModelSize, stem: Path, advice: Advice, *, skip_unknown: bool
) -> CorpusFiles:
    """Stop at a faulty corpus. Return it, or a tidied copy in files that begin with `stem`."""
    corpus, features = data.corpus, data.features
    size, front_end = replace(size, skips=data.topology.skips), features.config.front_end
    fileids, transcription, unknown = (
        Path(f"{stem}.{suffix}") for suffix in ("fileids", "transcription", "unknown_words")
    )

    def count_frames(entry: ControlEntry) -> int:
        path = f"{features.folder}/{entry.name}.{features.extension}"
        return mfc.count_frames(path, front_end.n_out)

    def work(step: Step) -> bool:
        validator = ListValidator(corpus, advice, skip_unknown)
        validation = validator.check(count_frames, size, front_end.frate)
        step.mkdir(stem.parent)
        step.remove(fileids, transcription, unknown)
        if validator.unknown:
            step.write_lines(unknown, (f"{w.word}\t{w.count}\t{w.line}" for w in validator.unknown))
            log.warning("%s lists each unknown word, its count and its first line", unknown)
        _report(validation)
        if altered := validator.tidy != validator.listed:
            step.write_lists(fileids, transcription, validator.tidy)
        return altered

    uses = corpus, features, size, skip_unknown
    altered = run.step("check the corpus", work, uses=uses, makes=[fileids, transcription])
    if altered is None:  # a dry run: its plan goes by the last real one
        altered = fileids.exists()
    return replace(corpus, fileids=fileids, transcription=transcription) if altered else corpus


def check_size(run: Run, data: TrainingData, size: ModelSize) -> None:
    """Check that a triphone model of this size suits a training set that is already validated."""
    corpus, features, advice = data.corpus, data.features, Advice()

    def work(_: Step) -> None:
        phones, frame_rate = phone_list.read(corpus.phones), features.config.front_end.frate
        entries = [*dictionary.read(corpus.dictionary), *dictionary.read(corpus.fillers)]
        spoken = {phone for entry in entries for phone in entry.phones}
        faults = model_size.decoder_faults(size, len(phones), f"lower {advice.senones}")
        faults += model_size.tree_name_faults(phones, corpus.phones)
        notices = unspoken_notices(phones, spoken, corpus.phones, [])
        notices += model_size.scarcity_warnings(
            size, len(phones), features.n_frame, frame_rate, advice
        )
        _report(Validation([str(fault) for fault in faults], notices))

    uses = corpus.phones, corpus.dictionary, features.n_frame, size
    run.step("check the model's size", work, uses=uses, makes=[])


def _report(validation: Validation) -> None:
    for notice in validation.notices:
        log.warning("%s", notice)
    validation.raise_errors("corpus")


def complete_dictionary(run: Run, given: Path, corpus: CorpusFiles) -> None:
    """Write the corpus's dictionary: the `given` one, with guesses for the words that it lacks."""

    def work(step: Step) -> None:
        known = lexicon.load(given, corpus.fillers)
        lines = transcript.read(corpus.transcription)
        words = {base_word(w) for x in lines for w in tokenise(x.words, known, True).unknown}
        guesser = Guesser(known, always=True)
        words = {guesser.headword(bare(word)) for word in words if not known.candidates(word)}
        guesses = guesser.entries(sorted(words - {""}))
        step.write_entries(corpus.dictionary, [*dictionary.read(given), *guesses])
        guess_files.report(guesses, corpus.dictionary)

    uses = given, corpus.fillers, corpus.transcription
    run.step("guess the unknown words", work, uses=uses, makes=[corpus.dictionary])


def restrict_dictionary(run: Run, corpus: CorpusFiles, restricted: Path) -> CorpusFiles:
    """Keep only the words of the transcripts, with all of their pronunciations."""
    if restricted == corpus.dictionary:
        raise InputError("the restricted dictionary would replace the full one", restricted)

    def work(step: Step) -> None:
        lines = transcript.read(corpus.transcription)
        spoken = {base_word(word) for line in lines for word in line.words}
        kept = (e for e in dictionary.read(corpus.dictionary) if base_word(e.word) in spoken)
        step.mkdir(restricted.parent)
        step.write_entries(restricted, kept)

    uses = corpus.transcription, corpus.dictionary
    run.step("restrict the dictionary", work, uses=uses, makes=[restricted])
    return replace(corpus, dictionary=restricted)
