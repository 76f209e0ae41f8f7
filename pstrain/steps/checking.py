"""Steps that validate the training corpus, and that prepare its transcripts and dictionary."""

import logging
from dataclasses import replace
from pathlib import Path

from pstrain.corpus.file_lists import CorpusFiles
from pstrain.corpus.validation import Validation
from pstrain.errors import InputError
from pstrain.formats.features import mfc
from pstrain.formats.text import dictionary, phone_list, transcript
from pstrain.formats.text.control import ControlEntry
from pstrain.formats.text.dictionary import base_word
from pstrain.runner import Run, Step
from pstrain.steps import model_size
from pstrain.steps.list_validation import ListValidator, unspoken_notices
from pstrain.steps.model_size import Advice, ModelSize
from pstrain.steps.options import TrainingData
from pstrain.text import guess_files, lexicon
from pstrain.text.oov import Guesser
from pstrain.text.spelling import bare
from pstrain.text.tokens import tokenise

log = logging.getLogger(__name__)


def validate_corpus(
    run: Run, data: TrainingData, size: ModelSize, stem: Path, advice: Advice, *, skip_unknown: bool
) -> CorpusFiles:
    """Validate the corpus, and return the files to train on. Raise InputError if it has errors.

    If the transcripts need corrections, such as missing sentence markers, corrected lists are
    written to `stem`.fileids and `stem`.transcription, and are returned in place of the originals.
    Out-of-vocabulary words are listed in `stem`.unknown_words. They are errors, unless
    `skip_unknown` asks to leave their utterances out.
    """
    corpus, features = data.corpus, data.features
    size = replace(size, skips=data.topology.skips)
    front_end = features.config.front_end
    fileids = Path(f"{stem}.fileids")
    transcription = Path(f"{stem}.transcription")
    unknown = Path(f"{stem}.unknown_words")

    def count_frames(entry: ControlEntry) -> int:
        path = f"{features.folder}/{entry.name}.{features.extension}"
        return mfc.count_frames(path, front_end.n_out)

    def work(step: Step) -> bool:
        validator = ListValidator(corpus, advice, skip_unknown)
        validation = validator.check(count_frames, size, front_end.frate)
        step.mkdir(stem.parent)
        step.remove(fileids, transcription, unknown)
        if validator.unknown:
            step.write_lines(
                unknown, (f"{word.word}\t{word.count}\t{word.line}" for word in validator.unknown)
            )
            log.warning("%s lists each unknown word, its count and its first line", unknown)
        _report(validation)
        corrected = validator.tidy != validator.listed
        if corrected:
            step.write_lists(fileids, transcription, validator.tidy)
        return corrected

    uses = corpus, features, size, skip_unknown
    corrected = run.step("check the corpus", work, uses=uses, makes=[fileids, transcription])
    if corrected is None:  # This is a dry run, so assume the outcome of the last real run.
        corrected = fileids.exists()
    return replace(corpus, fileids=fileids, transcription=transcription) if corrected else corpus


def check_size(run: Run, data: TrainingData, size: ModelSize) -> None:
    """Check that a triphone model of this size suits the training data.

    The corpus must already be validated. A model that PocketSphinx could not load is an error. Too
    little speech for the model gives a warning.
    """
    corpus = data.corpus
    features = data.features
    advice = Advice()

    def work(_: Step) -> None:
        phones = phone_list.read(corpus.phones)
        frame_rate = features.config.front_end.frate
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
    """Log the warnings that a check of the corpus found, and raise InputError for any errors."""
    for notice in validation.notices:
        log.warning("%s", notice)
    validation.raise_errors("corpus")


def complete_dictionary(run: Run, given: Path, corpus: CorpusFiles) -> None:
    """Write a dictionary that has every word of the transcripts, to `corpus.dictionary`.

    It has the entries of the user's dictionary, `given`, and guessed pronunciations for the words
    that `given` lacks. The guesses come from grapheme-to-phoneme conversion.
    """

    def work(step: Step) -> None:
        known = lexicon.load(given, corpus.fillers)
        lines = transcript.read(corpus.transcription)
        unknown: set[str] = set()
        for line in lines:
            unknown.update(base_word(word) for word in tokenise(line.words, known, True).unknown)
        guesser = Guesser(known, always=True)
        words = {guesser.headword(bare(word)) for word in unknown if not known.candidates(word)}
        guesses = guesser.entries(sorted(words - {""}))
        step.write_entries(corpus.dictionary, [*dictionary.read(given), *guesses])
        guess_files.report(guesses, corpus.dictionary)

    uses = given, corpus.fillers, corpus.transcription
    run.step("guess the unknown words", work, uses=uses, makes=[corpus.dictionary])


def restrict_dictionary(run: Run, corpus: CorpusFiles, restricted: Path) -> CorpusFiles:
    """Write a dictionary of only the transcripts' words, and return a corpus that uses it.

    `restricted` is the file to write. Every pronunciation of a kept word is kept.
    """
    if restricted == corpus.dictionary:
        raise InputError("the restricted dictionary would replace the full one", restricted)

    def work(step: Step) -> None:
        lines = transcript.read(corpus.transcription)
        spoken = {base_word(word) for line in lines for word in line.words}
        kept = (
            entry for entry in dictionary.read(corpus.dictionary) if base_word(entry.word) in spoken
        )
        step.mkdir(restricted.parent)
        step.write_entries(restricted, kept)

    uses = corpus.transcription, corpus.dictionary
    run.step("restrict the dictionary", work, uses=uses, makes=[restricted])
    return replace(corpus, dictionary=restricted)
