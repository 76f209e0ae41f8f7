"""The function behind `pstrain adapt`, which adapts an acoustic model to new speech."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TextIO, TypeVar

from pstrain import limits
from pstrain.adaptation import methods, selection
from pstrain.adaptation.testing import AdaptationTest
from pstrain.alignment import speech, texts
from pstrain.calls import public
from pstrain.corpus.corpus import Corpus, Tiers
from pstrain.errors import InputError, UsageError
from pstrain.formats.text import dictionary
from pstrain.formats.text.dictionary import Entry, base_word
from pstrain.jobs import inputs
from pstrain.model import AcousticModel, as_model
from pstrain.model_folder import DICTIONARY, LANGUAGE, RECORD
from pstrain.reporting.faults import Skip
from pstrain.screening import corpus_screening
from pstrain.storage import drafts, files, ownership
from pstrain.storage.files import Place
from pstrain.text import guess_files, oov
from pstrain.text.dictionaries import Dictionaries
from pstrain.text.lexicon import Lexicon
from pstrain.text.oov import GUESS
from pstrain.text.phones import mapping

log = logging.getLogger(__name__)

Measure = TypeVar("Measure")

_MISFITS = "misfits.tsv"
_CARD_NOTE = b"Adapted by `pstrain adapt`. What follows describes the original model.\n\n"


@dataclass(frozen=True)
class Change(Generic[Measure]):
    """The values of one measure, such as the word error rate, before and after adaptation."""

    before: Measure
    after: Measure


@dataclass(frozen=True)
class Adaptation:
    """The result of `adapt`: the new model's folder, the method used, and the improvement."""

    output: Path
    method: str
    n_utterance: int
    seconds: float  # of the speech that was used
    n_held_out: int  # utterances; with none, the likelihood is that of the adaptation speech
    log_likelihood: Change[float]  # per frame
    n_test_word: int | None  # this and the next are None without a test set
    error_rate: Change[float] | None
    skipped: list[Skip]
    had_text: bool = True  # if not, the model adapted to the words that it recognised


@public
def adapt(
    model: AcousticModel | Place,
    *,
    output: Place,
    corpus: Corpus | None = None,
    audio: Place | None = None,
    transcription: Place | None = None,
    tier: Tiers | None = None,
    dictionary: Dictionaries | None = None,
    language: str | None = None,
    unknown_words: str = GUESS,
    phone_map: Place | None = None,
    method: str = "auto",
    test_audio: Place | None = None,
    test_transcription: Place | None = None,
    lm: Place | None = None,
    screen: bool = True,
    keep_times: bool = False,
    segment_with: AcousticModel | Place | None = None,
    jobs: int | None = None,
    progress: TextIO | None = None,
) -> Adaptation:
    """Adapt `model` to the voices in some speech, and write the result to the new folder `output`.

    Give the speech as a `corpus`, or as `audio` and `transcription`. The original model is not
    changed. Return the likelihood, and any error rate, before and after adaptation.

    If the speech has no text, it is transcribed with the language model `lm`, as by `transcribe`.
    With `screen`, only the segments whose words are sure are then used.

    If the dictionary's phones are not the model's, the new model has the dictionary's. Each begins
    as a copy of the nearest of the model's phones, or of the one that the file `phone_map` names.

    If a test set is given, it is decoded before and after adaptation. `lm` is the language model
    for that, by default PocketSphinx's general English one. The test set never influences the
    adaptation.

    With `screen`, utterances whose transcript does not match their speech are left out. Long
    recordings are first cut into segments, by aligning them with the model `segment_with`, which is
    `model` by default.

    With `keep_times`, the model learns from the times of words and phones in the user's TextGrids
    or ELAN files.
    """
    if method not in methods.NAMES:
        raise UsageError(f"the method {method} is none of {', '.join(methods.NAMES)}")
    target = Path(output)
    model = as_model(model).remembering_frames()
    with _new_folder(target, model.path) as draft:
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
            test_audio=test_audio,
            test_transcription=test_transcription,
            keep_times=keep_times,
            allows_no_text=True,
        ).mapped(phone_map)
        has_text = any(utterance.text or utterance.source for utterance in given.corpus)
        if has_text and lm and not given.test_corpus:
            raise UsageError(
                "a language model needs a test set: give --test-transcription or --test-audio"
            )
        if not has_text and (given.foreign or phone_map or segment_with):
            raise UsageError("mapping phones and --segment-with need the text of the recordings")
        chosen_map = None
        if given.foreign:
            _check_phone_count(given.model)
            aligning_model, chosen_map = given.adapted(given.read_texts(), progress)
            assert chosen_map
            model = given.foreign.model(chosen_map)
        else:
            aligning_model = model
        hmm = model.hmm()
        lexicon = given.lexicon
        n_threads = given.n_threads
        test = None
        if given.test_corpus:
            test = AdaptationTest(
                given.test_corpus, given.corpus, model.front_end, lexicon, lm, n_threads
            )
        if has_text:
            corpus, left_out = selection.with_long_recordings_cut(
                given.corpus, aligning_model, segment_with, lexicon, jobs, progress
            )
            search_texts = texts.read(corpus, lexicon, unknown_words)
        else:
            from pstrain.transcription import sure_speech  # it loads scipy, which is slow

            corpus, search_texts, left_out = sure_speech.transcribed(
                given.corpus, model, lexicon, lm, n_threads, progress, screen=screen
            )
        errors_before = test.errors(model) if test else None

        with speech.prepared(
            model, corpus, lexicon, search_texts, n_threads, upsamples=model.is_mapped
        ) as ready:
            selected = selection.alignable(hmm, ready)
            if screen and has_text:
                listing = target / _MISFITS
                selected = selection.without_misfits(selected, model, corpus, search_texts, listing)
            usable = selected.usable
            seconds = sum(ready.seconds[utterance.entry.id] for utterance in usable.utterances)
            choice = methods.choose(hmm, usable, method, seconds)
            adapted = model.with_hmm(methods.Adapter(hmm, usable).adapted(choice.method))

        guesses = [entry for word, entry in lexicon.entries.items() if word in lexicon.guessed]
        _write(adapted, guesses, selected.misfits, draft)
        if given.dictionaries or given.foreign or guesses:  # else the lexicon is the model's own
            _write_dictionary(adapted, lexicon, draft)
        if chosen_map:
            files.write_text(draft / mapping.FILE, chosen_map.as_text())
            if lexicon.language:
                files.write_text(draft / LANGUAGE, f"{lexicon.language}\n")
        error_rate = None
        if test and errors_before:
            error_rate = Change(errors_before.rate, test.errors(adapted).rate)

    mapping.report(chosen_map, target / mapping.FILE)
    guess_files.report(guesses, target / oov.FILE)
    if error_rate and error_rate.after > error_rate.before:
        log.warning("the adapted model makes more errors on the test set than the original")
    return Adaptation(
        output=target,
        method=str(choice.method),
        n_utterance=len(usable.utterances),
        seconds=seconds,
        n_held_out=choice.n_held_out,
        log_likelihood=Change(choice.likelihood_before, choice.likelihood_after),
        n_test_word=errors_before.total if errors_before else None,
        error_rate=error_rate,
        skipped=sorted(selected.skipped + left_out),
        had_text=has_text,
    )


def _check_phone_count(model: AcousticModel) -> None:
    if len(model.phones) > limits.DECODER_PHONES:
        raise InputError(
            f"the new model would have {len(model.phones)} phones, and PocketSphinx's limit is "
            f"{limits.DECODER_PHONES}; use fewer marks, such as those of tone, in the dictionary"
        )


@contextmanager
def _new_folder(output: Path, original: Path) -> Iterator[Path]:
    """Yield an empty temporary folder, which is renamed to `output` if no error occurs.

    Raise UsageError if `output` is inside `original`, the folder of the model being adapted.
    """
    target = output.resolve()
    if target.is_relative_to(original.resolve()):
        raise UsageError("would alter the original model; name a folder outside it", output)
    ownership.check_folder(output)
    target.parent.mkdir(parents=True, exist_ok=True)
    with drafts.folder_in(target.parent) as draft, files.blaming(output, draft):
        yield draft
        drafts.put_in_place(draft, target)


def _write(
    model: AcousticModel, guesses: Sequence[Entry], misfits: corpus_screening.Misfits, folder: Path
) -> None:
    """Save the adapted model in `folder`.

    Two lists are written too, unless they are empty. `guesses` are the guessed pronunciations.
    `misfits` are the utterances that were left out because their text does not match their speech.
    """
    model.save(folder)
    # Without the record, a later save in this folder backs these files up before it replaces them.
    (folder / RECORD).unlink()
    (folder / _MISFITS).unlink(missing_ok=True)
    if misfits:
        table = corpus_screening.table({corpus_screening.SET_ASIDE: misfits})
        files.write_text(folder / _MISFITS, table)
    if guesses:
        files.write_text(folder / oov.FILE, guess_files.as_text(guesses))
    card = folder / "README.md"
    if card.exists():
        card.write_bytes(_CARD_NOTE + card.read_bytes())


def _write_dictionary(model: AcousticModel, lexicon: Lexicon, folder: Path) -> None:
    """Write the model's dictionary in `folder` again, if `lexicon` has words to add to it."""
    original = model.entries() if model.dictionary else []
    known = {base_word(entry.word) for entry in original}
    added = lexicon.decodable(lexicon.entries.keys() - known)
    if added:
        dictionary.write(folder / DICTIONARY, [*original, *added])
