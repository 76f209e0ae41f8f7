"""Adapt a model to new speech, and write it as a complete folder."""

import logging
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

from pstrain import drafts, files, parallel
from pstrain import model as models
from pstrain.adaptation import methods
from pstrain.adaptation.methods import UNCHANGED, Adapter, Method
from pstrain.adaptation.testing import AdaptationTest
from pstrain.alignment import speech
from pstrain.alignment.speech import Speech
from pstrain.corpus.file_lists import ListedUtterance
from pstrain.decoding.scoring import ErrorCounts
from pstrain.errors import InputError, UsageError, some_of
from pstrain.formats import arg_file, dictionary, parameters, sendump
from pstrain.formats.dictionary import Entry
from pstrain.hmm import probabilities, screening
from pstrain.hmm.batches import Batch
from pstrain.hmm.model import Hmm
from pstrain.hmm.search import Skip
from pstrain.model import AcousticModel, Place

log = logging.getLogger(__name__)

Measure = TypeVar("Measure")

_HELD_OUT_EVERY, _MOST_HELD_OUT = 5, 200
_SENDUMP_FLOOR = 1e-5  # mk_s2sendump's
_MISFITS = "misfits.tsv"
_CARD_NOTE = b"Adapted by `pstrain adapt`. What follows describes the original model.\n\n"


@dataclass(frozen=True)
class Change(Generic[Measure]):
    before: Measure
    after: Measure


@dataclass(frozen=True)
class Adaptation:
    output: Path
    method: str
    n_utterance: int
    seconds: float
    n_held_out: int  # if none could be, the likelihood is that of the adaptation speech itself
    log_likelihood: Change[float]  # per frame
    n_test_word: int | None
    error_rate: Change[float] | None
    skipped: list[Skip]


class _Choice(NamedTuple):
    method: Method
    n_held_out: int
    log_likelihood: Change[float]


def adapt(
    model: Place,
    *,
    output: Place,
    audio: Place | None = None,
    transcription: Place | None = None,
    dictionary: Place | None = None,
    method: str = "auto",
    test_audio: Place | None = None,
    test_transcription: Place | None = None,
    lm: Place | None = None,
    screen: bool = True,
    jobs: int | None = None,
) -> Adaptation:
    """Write the adapted model to the new folder `output`, and return how much it gained.

    A test set, if given, is decoded before and after with the language model `lm`, by default
    PocketSphinx's general English one. It has no say in any choice.

    With `screen`, utterances whose text does not fit their speech are set aside.
    """
    if method not in methods.NAMES:
        raise UsageError(f"the method {method} is none of {', '.join(methods.NAMES)}")
    if lm and not (test_audio or test_transcription):
        raise UsageError("--lm needs a test set: give --test-transcription or --test-audio")
    folder, n_threads = models.as_model(model), jobs or parallel.usable_cores()
    with _new_folder(Path(output), folder.path) as draft:
        sources = audio, transcription, test_audio, test_transcription
        recordings, tests = speech.read_with_test_set(*sources)
        words = folder.entries(dictionary)
        lexicon, trial = folder.lexicon(words), None
        if tests:
            trial = AdaptationTest(tests, recordings, folder.front_end, lexicon, lm, n_threads)
        _copy(folder, words, draft)
        before = trial and trial.errors(draft)
        with speech.prepared(folder, recordings, lexicon, n_threads) as ready:
            usable, skipped = _usable(ready, n_threads)
            if screen:
                usable, misfits = _screened(ready, usable, draft, Path(output), n_threads)
                skipped = sorted(skipped + misfits)
            seconds = sum(ready.seconds[each.entry.id] for each in usable)
            choice = _choose(ready, usable, methods.candidates(method, seconds), n_threads)
            choice = _unless_worse(choice, may_decline=method == "auto")
            adapter = Adapter(folder.scorer().model, ready.batches(usable), n_threads)
            _write_parameters(adapter.adapted(choice.method), draft)
        errors = Change(before, trial.errors(draft)) if trial and before else None
    return Adaptation(
        Path(output),
        str(choice.method),
        len(usable),
        seconds,
        choice.n_held_out,
        choice.log_likelihood,
        errors.before.n_word if errors else None,
        _rates(errors) if errors else None,
        skipped,
    )


def _usable(ready: Speech, n_threads: int) -> tuple[list[ListedUtterance], list[Skip]]:
    summary, _ = methods.survey(
        ready.folder.scorer().model, ready.batches(ready.utterances), n_threads
    )
    skipped = sorted(ready.skipped + summary.skipped)
    speech.report(skipped, summary.n_used)
    pairs = zip(ready.utterances, summary.results, strict=True)
    return [utterance for utterance, result in pairs if not result.problem], skipped


def _screened(
    ready: Speech, usable: list[ListedUtterance], draft: Path, output: Path, n_threads: int
) -> tuple[list[ListedUtterance], list[Skip]]:
    """Return the utterances whose text fits, and the others, which are also listed in a file."""
    speech = screening.Utterances(usable, ready.batches, ready.lexicon, n_threads)
    verdict = screening.with_model(speech, ready.folder.scorer().model)
    if verdict and verdict.most_are_wrong:
        raise InputError(
            f"{screening.MOST_ARE_WRONG} Check also that the model suits the speech. "
            "To adapt in any case, give --no-screen"
        )
    if not (misfits := verdict and verdict.misfits):
        return usable, []
    files.write_text(draft / _MISFITS, screening.table({screening.SET_ASIDE: misfits}))
    log.warning(
        "%d of %d utterances were set aside, as their text does not fit their speech: %s; see %s",
        *(len(misfits), len(usable), some_of([x.entry.id for x in misfits], 3), output / _MISFITS),
    )
    skipped = [Skip(each.entry.id, screening.reason(fit)) for each, fit in misfits.items()]
    return [each for each in usable if each not in misfits], skipped


def _choose(
    ready: Speech, usable: list[ListedUtterance], candidates: Sequence[Method], n_threads: int
) -> _Choice:
    """Adapt with most of the speech, and take the method under which the rest is likeliest."""
    step = max(min(_HELD_OUT_EVERY, len(usable)), len(usable) // _MOST_HELD_OUT)
    held_out = usable[step - 1 :: step] if len(usable) > 1 else []
    if len(usable) < _HELD_OUT_EVERY:  # a trial would lack too much of the speech to be fair
        candidates = candidates[:1]
    kept = sorted(set(usable) - set(held_out))
    adapter = Adapter(ready.folder.scorer().model, ready.batches(kept), n_threads)
    judged = ready.batches(held_out or usable)
    fits = {
        each: _per_frame(adapter.adapted(each), judged, n_threads)
        for each in (UNCHANGED, *candidates)
    }
    best = max(candidates, key=fits.__getitem__)
    return _Choice(best, len(held_out), Change(fits[UNCHANGED], fits[best]))


def _per_frame(model: Hmm, batches: Sequence[Batch], n_threads: int) -> float:
    summary, _ = methods.survey(model, batches, n_threads)
    summary.check()
    return summary.log_likelihood / summary.n_frame


def _unless_worse(choice: _Choice, *, may_decline: bool) -> _Choice:
    before, after = choice.log_likelihood.before, choice.log_likelihood.after
    if after >= before:
        return choice
    outcome = "the model is copied unchanged" if may_decline else "the original may be better"
    log.warning(
        "adapting made held-out speech less likely, by %.2f, so %s", before - after, outcome
    )
    return _Choice(UNCHANGED, choice.n_held_out, Change(before, before)) if may_decline else choice


def _rates(errors: Change[ErrorCounts]) -> Change[float]:
    if errors.after.n_error > errors.before.n_error:
        log.warning("the adapted model makes more errors on the test set than the original")
    return Change(errors.before.error_rate, errors.after.error_rate)


@contextmanager
def _new_folder(output: Path, original: Path) -> Iterator[Path]:
    """Yield an empty folder, which becomes `output` if the block succeeds."""
    target = output.resolve()
    if target.is_relative_to(original.resolve()):
        raise UsageError("would alter the original model; name a folder outside it", output)
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise UsageError("already exists; name a new folder, or remove this one", output)
    target.parent.mkdir(parents=True, exist_ok=True)
    with drafts.folder_in(target.parent) as draft, files.blaming(output, draft):
        yield draft
        draft.replace(target)


def _copy(folder: AcousticModel, words: Sequence[Entry], target: Path) -> None:
    """Copy the model, and supply whatever it lacks to be complete."""
    dictionary.write(target / "noisedict", folder.fillers)
    if folder.dictionary:
        shutil.copyfile(folder.dictionary, target / models.DICTIONARY)
    else:
        dictionary.write(target / models.DICTIONARY, words)
    for path in folder.path.iterdir():
        # The trees fit only the old means, and a hidden mark would let packaging replace the copy.
        if (
            path.is_file()
            and path.name not in ("kdtrees", _MISFITS)
            and not path.name.startswith(".")
        ):
            shutil.copyfile(path, target / path.name)
    arg_file.write(target / "feat.params", folder.front_end.without_usual_rate(folder._feat_params))
    if (card := target / "README.md").exists():
        card.write_bytes(_CARD_NOTE + card.read_bytes())


def _write_parameters(model: Hmm, target: Path) -> None:
    parameters.write_gaussians(target / "means", model.means)
    parameters.write_gaussians(target / "variances", model.variances)
    parameters.write_mixw(target / "mixture_weights", model.mixw)
    if (target / "sendump").exists():  # the decoder prefers it to mixture_weights
        sendump.write(target / "sendump", probabilities.weights(model.mixw, _SENDUMP_FLOOR))
