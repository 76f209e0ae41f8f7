"""Adapt a model to new speech, and write it as a complete folder."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TextIO, TypeVar

from pstrain.adaptation import methods
from pstrain.adaptation.methods import UNCHANGED, Adapter, Method
from pstrain.adaptation.testing import AdaptationTest
from pstrain.alignment import cutting, speech, texts
from pstrain.calls import public
from pstrain.corpus.corpus import Corpus, Tiers
from pstrain.errors import InputError, Kind, UsageError
from pstrain.formats.text import dictionary
from pstrain.formats.text.dictionary import Entry, base_word
from pstrain.hmm.batches import UtteranceSet
from pstrain.hmm.model import Hmm
from pstrain.jobs import inputs
from pstrain.model import DICTIONARY, RECORD, AcousticModel, as_model
from pstrain.reporting.faults import Skip, report_skips
from pstrain.screening import corpus_screening, utterance_screening
from pstrain.storage import drafts, files, ownership
from pstrain.storage.files import Place
from pstrain.text import guess_files, oov
from pstrain.text.dictionaries import Dictionaries
from pstrain.text.lexicon import Lexicon
from pstrain.text.oov import GUESS

log = logging.getLogger(__name__)

Measure = TypeVar("Measure")

_HELD_OUT_EVERY, _MAX_HELD_OUT = 5, 200
_MISFITS = "misfits.tsv"
_CARD_NOTE = b"Adapted by `pstrain adapt`. What follows describes the original model.\n\n"


@dataclass(frozen=True)
class Change(Generic[Measure]):
    before: Measure
    after: Measure


@dataclass(frozen=True)
class Adaptation:
    """What `adapt` did, and how much it gained."""

    output: Path
    method: str
    n_utterance: int
    seconds: float
    n_held_out: int  # if none could be, the likelihood is that of the adaptation speech itself
    log_likelihood: Change[float]  # per frame
    n_test_word: int | None
    error_rate: Change[float] | None
    skipped: list[Skip]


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
    method: str = "auto",
    test_audio: Place | None = None,
    test_transcription: Place | None = None,
    lm: Place | None = None,
    screen: bool = True,
    segment_with: AcousticModel | Place | None = None,
    jobs: int | None = None,
    progress: TextIO | None = None,
) -> Adaptation:
    """Write the adapted model to the new folder `output`, and return how much it gained.

    Give a `corpus`, or its `audio` and `transcription`. The original model is not changed.

    A test set, if given, is decoded before and after with the language model `lm`, by default
    PocketSphinx's general English one. It has no say in any choice.

    With `screen`, utterances whose text does not fit their speech are set aside. Long recordings
    are cut first, with the model `segment_with` or else this one.
    """
    if method not in methods.NAMES:
        raise UsageError(f"the method {method} is none of {', '.join(methods.NAMES)}")
    if lm and not (test_audio or test_transcription):
        raise UsageError(
            "a language model needs a test set: give --test-transcription or --test-audio"
        )
    target = Path(output)
    model = as_model(model)
    hmm = model.hmm()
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
        )
        corpus = given.corpus
        tests = given.test_corpus
        lexicon = given.lexicon
        n_threads = given.n_threads
        test = None
        if tests:
            test = AdaptationTest(tests, corpus, model.front_end, lexicon, lm, n_threads)
        corpus, uncut = _with_long_cut(corpus, model, segment_with, lexicon, jobs, progress)
        read = texts.read(corpus, lexicon, unknown_words)
        before = test.errors(model) if test else None
        with speech.prepared(model, corpus, lexicon, read, n_threads) as ready:
            usable, skipped = _alignable(hmm, ready)
            misfits = corpus_screening.Misfits()
            if screen:
                misfits = _misfits(model, usable, corpus, read)
                _announce(misfits, len(usable.utterances), target)
            skipped += [
                Skip(each.entry.id, corpus_screening.reason(fit), Kind.WRONG_TEXT)
                for each, fit in misfits.items()
            ]
            usable = usable.of(each for each in usable.utterances if each not in misfits)
            seconds = sum(ready.seconds[each.entry.id] for each in usable.utterances)
            chosen, n_held_out, likelihood = _choose(hmm, usable, method, seconds)
            adapted = model.with_hmm(Adapter(hmm, usable).adapted(chosen))
        guesses = [entry for word, entry in lexicon.entries.items() if word in lexicon.guessed]
        _write(adapted, lexicon, guesses, misfits, draft)
        rates = Change(before.rate, test.errors(draft).rate) if test and before else None
    guess_files.report(guesses, target / oov.FILE)
    if rates and rates.after > rates.before:
        log.warning("the adapted model makes more errors on the test set than the original")
    return Adaptation(
        target,
        str(chosen),
        len(usable.utterances),
        seconds,
        n_held_out,
        likelihood,
        before.total if before else None,
        rates,
        sorted(skipped + uncut),
    )


def _with_long_cut(
    corpus: Corpus,
    model: AcousticModel,
    segment_with: AcousticModel | Place | None,
    lexicon: Lexicon,
    jobs: int | None,
    progress: TextIO | None,
) -> tuple[Corpus, list[Skip]]:
    """Return the corpus with segments for its long recordings, and those that could not be cut."""
    if not (long := [each for each in corpus if cutting.is_long(each)]):
        return corpus, []
    if segment_with:
        model = as_model(segment_with)
        lexicon = cutting.lexicon_for(model, lexicon.decodable(), lexicon.language)
    has_others = len(long) < len(corpus)
    cut = cutting.cut_for_training(model, long, lexicon, jobs, progress, has_others=has_others)
    return corpus.with_segments(long, cut.segments), cut.skipped


def _alignable(model: Hmm, ready: speech.Speech) -> tuple[UtteranceSet, list[Skip]]:
    """Return the utterances that Baum-Welch can use, and report the others."""
    summary, _ = methods.search(model, ready.usable)
    skipped = sorted(ready.skipped + summary.skipped)
    report_skips(skipped, summary.n_used)
    pairs = zip(ready.usable.utterances, summary.results, strict=True)
    return ready.usable.of(utterance for utterance, result in pairs if not result.problem), skipped


def _misfits(
    model: AcousticModel, usable: UtteranceSet, corpus: Corpus, read: texts.Texts
) -> corpus_screening.Misfits:
    """Return the utterances whose text does not fit their speech. Fail if most do not."""
    verdict = corpus_screening.with_model(usable, model.hmm())
    if verdict:
        misfits, most_are_wrong = verdict.misfits, verdict.most_are_wrong
    else:
        listed = {each.entry.id: each for each in usable.utterances}
        utterances = [corpus[name] for name in listed]
        fits = utterance_screening.find(model, utterances, read, usable.lexicon, usable.n_threads)
        misfits = {listed[name]: fit for name, fit in fits.items()}
        most_are_wrong = 2 * len(misfits) > len(listed)
    if most_are_wrong:
        raise InputError(
            f"{corpus_screening.MOST_ARE_WRONG} Check also that the model suits the speech. "
            "To adapt in any case, give --no-screen"
        )
    return misfits


def _announce(misfits: corpus_screening.Misfits, n_utterance: int, output: Path) -> None:
    if misfits:
        ids = [utterance.entry.id for utterance in misfits]
        corpus_screening.warn_of_set_aside(ids, n_utterance, output / _MISFITS)


def _choose(
    model: Hmm, usable: UtteranceSet, name: str, seconds: float
) -> tuple[Method, int, Change[float]]:
    """Adapt with most of the speech, and take the method under which the rest is likeliest.

    Return it with the number of utterances held out, and their log likelihood per frame.
    """
    utterances, candidates = usable.utterances, methods.candidates(name, seconds)
    step = max(min(_HELD_OUT_EVERY, len(utterances)), len(utterances) // _MAX_HELD_OUT)
    held_out = utterances[step - 1 :: step] if len(utterances) > 1 else []
    if len(utterances) < _HELD_OUT_EVERY:  # a trial would lack too much of the speech to be fair
        candidates = candidates[:1]
    adapter = Adapter(model, usable.of(sorted(set(utterances) - set(held_out))))
    validation = usable.of(held_out or utterances)

    def per_frame(method: Method) -> float:
        summary, _ = methods.search(adapter.adapted(method), validation)
        summary.check()
        return summary.log_likelihood / summary.n_frame

    likelihoods = {method: per_frame(method) for method in (UNCHANGED, *candidates)}
    best = max(candidates, key=likelihoods.__getitem__)
    may_decline = name == "auto"
    if (loss := likelihoods[UNCHANGED] - likelihoods[best]) > 0:
        outcome = "the model is copied unchanged" if may_decline else "the original may be better"
        log.warning("adapting made held-out speech less likely, by %.2f, so %s", loss, outcome)
        best = UNCHANGED if may_decline else best
    return best, len(held_out), Change(likelihoods[UNCHANGED], likelihoods[best])


@contextmanager
def _new_folder(output: Path, original: Path) -> Iterator[Path]:
    """Yield an empty folder, which becomes `output` if the block succeeds."""
    target = output.resolve()
    if target.is_relative_to(original.resolve()):
        raise UsageError("would alter the original model; name a folder outside it", output)
    ownership.check_folder(output)
    target.parent.mkdir(parents=True, exist_ok=True)
    with drafts.folder_in(target.parent) as draft, files.blaming(output, draft):
        yield draft
        drafts.put_in_place(draft, target)


def _write(
    model: AcousticModel,
    lexicon: Lexicon,
    guesses: Sequence[Entry],
    misfits: corpus_screening.Misfits,
    folder: Path,
) -> None:
    """Save the adapted model, with a dictionary and the list of utterances that were set aside."""
    model.save(folder)
    (folder / RECORD).unlink()  # so that a later save keeps these files as backups
    (folder / _MISFITS).unlink(missing_ok=True)
    if misfits:
        files.write_text(
            folder / _MISFITS, corpus_screening.table({corpus_screening.SET_ASIDE: misfits})
        )
    if guesses:
        files.write_text(folder / oov.FILE, guess_files.as_text(guesses))
    own = model.entries() if model.dictionary else []
    known = {base_word(entry.word) for entry in own}
    added = [entry for entry in lexicon.decodable() if base_word(entry.word) not in known]
    if added:
        dictionary.write(folder / DICTIONARY, [*own, *added])
    if (card := folder / "README.md").exists():
        card.write_bytes(_CARD_NOTE + card.read_bytes())
