"""Test pronunciation scoring: damage phones of correct speech, and count those flagged.

Each trial damages one phone of one sentence, with silence, noise or a low-pass filter. The sentence
is then aligned and scored again, with the same expected phones, and is compared with its undamaged
scores.
"""

import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pstrain.alignment.texts import Texts
from pstrain.arrays import Float32
from pstrain.corpus.utterance import Utterance
from pstrain.errors import InputError
from pstrain.formats.text.dictionary import Entry
from pstrain.pronunciation import reference_phones
from pstrain.pronunciation.calibration import Calibration
from pstrain.pronunciation.evidence import AlignedSpeech, Sentence, SentenceAligner
from pstrain.pronunciation.goodness import ScoredPhone
from pstrain.pronunciation.phone_scores import PhoneMeasurer
from pstrain.pronunciation.utterance_audio import NO_CLEANING
from pstrain.reporting.progress_bar import Advance
from pstrain.text import alternatives
from pstrain.text.alternatives import SearchText

KINDS = ("silence", "noise", "low-pass")  # of damage
_SECONDS = 750  # each kind gets as many trials as fit into this much speech, within the next bounds
MIN_TRIALS = 40
MAX_TRIALS = 200
DISTANT_MS = 300  # a boundary that is further than this from the damage should not move
HELD_MS = 20  # a boundary holds if it moves by no more than this
_LOW_PASS_HZ = 500  # this removes the formants above the first
_LOW_PASS_ORDER = 6


@dataclass(frozen=True)
class DamageResult:
    """How one kind of audio damage, such as noise, affected the scoring of pronunciation.

    It says how often damaged phones were flagged, and whether the other phones were affected.
    """

    kind: str  # one of KINDS, or "none" for the undamaged speech
    n_trial: int
    flagged: float | None  # the share of the damaged phones that were flagged
    others_pass: float  # the share of the other phones that were not flagged
    boundaries_held: float | None  # the share of the distant boundaries that held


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
    """Damage single phones of `sentences`, and measure how often scoring flags them as bad.

    Return a result for the undamaged speech, and one for each kind of damage in `KINDS`.
    """

    def scored(trials: Sequence[Trial], kind: str) -> Iterator[list[ScoredPhone]]:
        for found in damaged(aligner, trials, kind):
            phones = []
            for sentence in found:
                phones += measurer.measure(sentence).scored(calibration)
            yield phones
            advance(1 / (1 + len(KINDS)) / len(trials))

    trials = choose(sentences, MAX_TRIALS)
    total_ms = np.cumsum([trial.original.stretch.duration_ms for trial in trials])
    trials = trials[: max(MIN_TRIALS, int(np.searchsorted(total_ms, 1000 * _SECONDS)))]
    one_of_each = {trial.original: trial for trial in trials}
    clean = dict(zip(one_of_each, scored(list(one_of_each.values()), "none"), strict=True))
    trials = [trial for trial in trials if len(clean[trial.original]) == len(trial.original.phones)]
    if not trials:
        raise InputError("the self-test needs a sentence whose words all have pronunciations")
    passing = [not phone.needs_work for phones in clean.values() for phone in phones]
    results = [DamageResult("none", len(clean), None, _share(passing) or 0, None)]
    for kind in KINDS:
        tally = _Tally([], [], [])
        for trial, changed in zip(trials, scored(trials, kind), strict=True):
            tally.add(clean[trial.original], trial.target, changed)
        results.append(tally.result(kind))
    return results


def choose(sentences: Sequence[Sentence], n_trial: int) -> list[Trial]:
    """Choose up to `n_trial` phones to damage, at random but with a fixed seed."""
    usable = [sentence for sentence in sentences if not sentence.unknown]
    every = [Trial(sentence, index) for sentence in usable for index in range(len(sentence.phones))]
    order = np.random.default_rng(0).permutation(len(every))
    return [every[index] for index in order[:n_trial]]


def damaged(
    aligner: SentenceAligner, trials: Sequence[Trial], kind: str
) -> Iterator[list[Sentence]]:
    """For each trial, damage the audio of one phone, and align its sentence again.

    `kind` is "silence", "noise", "low-pass" or "none". Each yielded list usually has one sentence.
    It is empty if the damaged speech could not be aligned.
    """
    import soundfile

    model = aligner.model
    rate = model.sample_rate
    rng = np.random.default_rng(0)
    # The samples are already cleaned. The text is not checked, because a word of one phone must
    # keep its place when that phone is silenced.
    lexicon = reference_phones.empty_lexicon(model)
    aligner = replace(aligner, lexicon=lexicon, cleaning=NO_CLEANING, checks_text=False)
    corpus = []
    texts = Texts()
    with tempfile.TemporaryDirectory(prefix="pstrain-") as folder:
        for number, (original, target) in enumerate(trials):
            samples = original.samples(rate)
            first, end = original.evidence.times[target] * rate // 1000
            samples[first:end] = replacement(samples, kind, rate, rng)[first:end]
            path = Path(folder, f"{number}.wav")
            soundfile.write(path, samples, rate, "FLOAT")
            corpus.append(Utterance(str(number), path))
            texts[str(number)] = text_of(original, model.phones)
        for outcome in aligner.each(corpus, texts):
            yield outcome.sentences if isinstance(outcome, AlignedSpeech) else []


def text_of(sentence: Sentence, names: Sequence[str]) -> SearchText:
    """Return a text with exactly the phones of a sentence. `names` is the model's phone set."""
    entries = []
    for index in np.unique(sentence.owners):
        phones = tuple(names[phone] for phone in sentence.phones[sentence.owners == index])
        entries.append(Entry(sentence.words[index].word, phones, Path(), 0))
    return alternatives.of_entries(entries)


def replacement(samples: Float32, kind: str, rate: int, rng: np.random.Generator) -> Float32:
    """Return `samples` low-pass filtered, or replaced by silence or noise, as `kind` says.

    With the kind "none", they are returned unchanged.
    """
    if kind == "low-pass":
        from scipy import signal

        low_pass = signal.butter(_LOW_PASS_ORDER, _LOW_PASS_HZ, fs=rate, output="sos")
        return np.asarray(signal.sosfiltfilt(low_pass, samples, padlen=0), np.float32)
    if kind == "noise":
        return rng.normal(0, samples.std(), len(samples)).astype(np.float32)
    return np.zeros_like(samples) if kind == "silence" else samples


class _Tally(NamedTuple):
    """Collects the results of all the trials that damage a phone's audio in the same way."""

    flagged: list[bool]  # for each damaged phone
    passed: list[bool]  # for each other phone
    held: list[bool]  # for each distant boundary

    def add(
        self, clean: Sequence[ScoredPhone], target: int, changed: Sequence[ScoredPhone]
    ) -> None:
        """Compare a sentence's phones before and after the damage to the phone `target`."""
        start = clean[target].start_ms - DISTANT_MS
        end = clean[target].end_ms + DISTANT_MS
        distant = [index for index, phone in enumerate(clean) if not start < phone.start_ms < end]
        if len(changed) != len(clean):  # a sentence that was lost fails in every way
            self.flagged.append(False)
            self.passed.extend([False] * (len(clean) - 1))
            self.held.extend([False] * len(distant))
            return
        others = [*changed[:target], *changed[target + 1 :]]
        shifts = [abs(changed[index].start_ms - clean[index].start_ms) for index in distant]
        self.flagged.append(bool(changed[target].needs_work))
        self.passed.extend(not phone.needs_work for phone in others)
        self.held.extend(shift <= HELD_MS for shift in shifts)

    def result(self, kind: str) -> DamageResult:
        passed = _share(self.passed) or 0
        return DamageResult(
            kind, len(self.flagged), _share(self.flagged), passed, _share(self.held)
        )


def _share(values: Sequence[bool]) -> float | None:
    return round(float(np.mean(values)), 3) if values else None
