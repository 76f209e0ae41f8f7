"""Damage single phones of correct speech, and see whether the flags notice."""

import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pstrain.arrays import Float32
from pstrain.corpus.utterance import Utterance
from pstrain.errors import InputError
from pstrain.formats.text.dictionary import Entry
from pstrain.pronunciation import listed_phones, reference_phones
from pstrain.pronunciation.calibration import Calibration
from pstrain.pronunciation.goodness import ScoredPhone
from pstrain.pronunciation.phone_scores import PhoneMeasurer
from pstrain.pronunciation.sentence_aligner import SentenceAligner
from pstrain.pronunciation.sentences import Sentence
from pstrain.reporting.progress_bar import Advance

KINDS = ("silence", "noise", "low-pass")
# Each kind of damage gets as many trials as its seconds of speech allow, within bounds.
_SECONDS, MIN_TRIALS, MAX_TRIALS = 750, 40, 200
DISTANT_MS, HELD_MS = 300, 20
_LOW_PASS_HZ = 500


@dataclass(frozen=True)
class DamageResult:
    kind: str  # "none" for the speech as it is
    n_trial: int
    flagged: float | None  # the share of the damaged phones
    others_pass: float
    boundaries_held: float | None  # the share of the distant ones


class Trial(NamedTuple):
    original: Sentence
    target: int  # the index of the phone to damage


def run(
    aligner: SentenceAligner,
    measurer: PhoneMeasurer,
    calibration: Calibration,
    sentences: Sequence[Sentence],
    advance: Advance,
) -> list[DamageResult]:
    """Return a result for the undamaged speech, and for each kind of damage."""

    def scored(trials: Sequence[Trial], kind: str) -> Iterator[list[ScoredPhone]]:
        for own in damaged(aligner, trials, kind):
            yield [phone for each in own for phone in measurer.measure(each).scored(calibration)]
            advance(1 / (1 + len(KINDS)) / len(trials))

    trials = choose(sentences, MAX_TRIALS)
    ms = np.cumsum([x.original.extent.end_ms - x.original.extent.start_ms for x in trials])
    trials = trials[: max(MIN_TRIALS, int(np.searchsorted(ms, 1000 * _SECONDS)))]
    once = list({id(trial.original): trial for trial in trials}.values())
    clean = {id(x.original): own for x, own in zip(once, scored(once, "none"), strict=True)}
    trials = [x for x in trials if len(clean[id(x.original)]) == len(x.original.phones)]
    if not trials:
        raise InputError("the self-test needs a sentence whose words all have pronunciations")
    passing = [not phone.needs_work for own in clean.values() for phone in own]
    results = [DamageResult("none", len(once), None, _share(passing) or 0, None)]
    for kind in KINDS:
        pairs = zip(trials, scored(trials, kind), strict=True)
        tallies = [_compared(clean[id(x.original)], x.target, own) for x, own in pairs]
        flagged, passed, held = (np.concatenate(each) for each in zip(*tallies, strict=True))
        shares = _share(flagged), _share(passed) or 0, _share(held)
        results.append(DamageResult(kind, len(trials), *shares))
    return results


def choose(sentences: Sequence[Sentence], n_trial: int) -> list[Trial]:
    """Choose phones at random, and always the same ones."""
    every = [Trial(x, n) for x in sentences if not x.unknown for n in range(len(x.phones))]
    return [every[n] for n in np.random.default_rng(0).permutation(len(every))[:n_trial]]


def damaged(
    aligner: SentenceAligner, trials: Sequence[Trial], kind: str
) -> Iterator[list[Sentence]]:
    """Yield each trial's damaged speech, aligned anew with the phones that it had."""
    import soundfile

    model, rng, corpus = aligner.model, np.random.default_rng(0), list[Utterance]()
    with tempfile.TemporaryDirectory(prefix="pstrain-") as folder:
        for number, (original, target) in enumerate(trials):
            samples = original.samples(rate := model.sample_rate)
            first, end = original.evidence.times[target] * rate // 1000
            samples[first:end] = _replacement(samples, kind, rate, rng)[first:end]
            soundfile.write(path := Path(folder, f"{number}.wav"), samples, rate, "FLOAT")
            corpus.append(Utterance(str(number), path))
        lexicon = reference_phones.empty_lexicon(model)
        listed = {str(n): _entries(x.original, model.phones) for n, x in enumerate(trials)}
        texts = reference_phones.as_texts(listed)
        # A word of one phone must keep its place when that phone is silenced.
        aligned, _ = replace(aligner, lexicon=lexicon, checks_text=False).align(corpus, texts)
        found = {each.utterance.id: each.sentences for each in aligned}
        yield from (found.get(each.id, []) for each in corpus)


def _entries(sentence: Sentence, names: Sequence[str]) -> list[Entry]:
    words = (sentence.phones[sentence.owners == n] for n in np.unique(sentence.owners))
    entries = (Entry("word", tuple(names[n] for n in own), Path(), 0) for own in words)
    return [listed_phones.own_entry(entry, names) for entry in entries]


def _replacement(samples: Float32, kind: str, rate: int, rng: np.random.Generator) -> Float32:
    if kind == "low-pass":
        from scipy import signal

        low_pass = signal.butter(6, _LOW_PASS_HZ, fs=rate, output="sos")
        return np.asarray(signal.sosfiltfilt(low_pass, samples, padlen=0), np.float32)
    if kind == "noise":
        return rng.normal(0, samples.std(), len(samples)).astype(np.float32)
    return np.zeros_like(samples) if kind == "silence" else samples


def _compared(
    clean: Sequence[ScoredPhone], target: int, changed: Sequence[ScoredPhone]
) -> tuple[list[bool], list[bool], list[bool]]:
    """Return whether the target is flagged, others pass, and distant boundaries hold."""
    start, end = clean[target].start_ms - DISTANT_MS, clean[target].end_ms + DISTANT_MS
    distant = [n for n, phone in enumerate(clean) if not start < phone.start_ms < end]
    if len(changed) != len(clean):  # a sentence that was lost fails on every count
        return [False], [False] * (len(clean) - 1), [False] * len(distant)
    passing = [not phone.needs_work for phone in changed]
    held = [abs(changed[n].start_ms - clean[n].start_ms) <= HELD_MS for n in distant]
    return [not passing.pop(target)], passing, held


def _share(values: Sequence[bool] | np.ndarray) -> float | None:
    return round(float(np.mean(values)), 3) if len(values) else None
