"""Decode a test set with plain PocketSphinx, in the conditions that an application meets."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pocketsphinx
import scipy.signal
import soxr
from rapidfuzz.distance import Levenshtein

from benchmarks.folds import spoken_words

RATE = 16_000
DIGITS = ("OH", "ZERO", "ONE", "TWO", "THREE", "FOUR", "FIVE", "SIX", "SEVEN", "EIGHT", "NINE")
DIGIT_GRAMMAR = f"#JSGF V1.0; grammar digits; public <digits> = ({' | '.join(DIGITS)})+;"
LIVE_BLOCK_SAMPLES = RATE // 10
# The classic recipe tests with these beams and weights.
WIDE_BEAMS = {
    **dict.fromkeys(["beam", "pbeam", "lpbeam", "lponlybeam", "fwdflatbeam"], 1e-80),
    **dict.fromkeys(["wbeam", "fwdflatwbeam"], 1e-40),
    **dict.fromkeys(["lw", "fwdflatlw", "bestpathlw"], 10.0),
    "wip": 0.2,
}


def unchanged(samples, rng):
    return samples


def amplified(decibels):
    return lambda samples, rng: samples * 10 ** (decibels / 20)


def in_white_noise(decibels):
    def added(samples, rng):
        return samples + rng.normal(0, samples.std() * 10 ** (-decibels / 20), len(samples))

    return added


def reverberated(seconds):
    """The reverberation is noise that decays by 60 dB, with a quarter of the direct power."""

    def convolved(samples, rng):
        envelope = np.logspace(0, -3, round(seconds * RATE))
        response = envelope * rng.normal(size=len(envelope))
        response /= 2 * np.sqrt(np.sum(response**2))
        response[0] += 1
        return scipy.signal.oaconvolve(samples, response)[: len(samples)]

    return convolved


class Condition(NamedTuple):
    change: Callable = unchanged
    is_live: bool = False  # whether the decoder gets the samples in blocks
    rate: int = RATE
    has_wide_beams: bool = False


CONDITIONS = {
    "clean": Condition(),
    "44k": Condition(rate=44_100),
    "live": Condition(is_live=True),
    "quiet": Condition(amplified(-20), is_live=True),
    "loud": Condition(amplified(20), is_live=True),
    "noisy": Condition(in_white_noise(15)),
    "room": Condition(reverberated(0.4)),
    "wide-beams": Condition(has_wide_beams=True),
}


def word_error_rate(condition, tests, **files):
    """Return the word errors in per cent. `files` are the decoder's hmm, dict, and lm or jsgf."""
    n_word = sum(len(spoken_words(utterance)) for utterance in tests)
    return 100 * sum(word_errors(condition, tests, **files)) / n_word


def word_errors(condition, tests, **files):
    """Return the number of word errors in each of the `tests`."""
    options = WIDE_BEAMS if condition.has_wide_beams else {}
    paths = {name: str(path) for name, path in files.items()}
    decoder = pocketsphinx.Decoder(samprate=condition.rate, loglevel="FATAL", **paths, **options)
    initial_mean = decoder.get_cmn()
    rng = np.random.default_rng(0)
    counts = []
    for utterance in tests:
        samples = condition.change(utterance.samples(RATE).astype(float), rng)
        if condition.rate != RATE:
            samples = soxr.resample(samples, RATE, condition.rate)
        decoder.reinit_feat()  # so that no recording helps the next
        decoder.set_cmn(initial_mean)
        heard = recognised(decoder, np.rint(samples).clip(-32768, 32767), condition.is_live)
        counts.append(Levenshtein.distance(spoken_words(utterance), heard))
    return counts


def recognised(decoder, samples, is_live):
    step = LIVE_BLOCK_SAMPLES if is_live else len(samples)
    decoder.start_utt()
    for first in range(0, len(samples), step):
        block = samples[first : first + step].astype("<i2")
        decoder.process_raw(block.tobytes(), full_utt=not is_live)
    decoder.end_utt()
    hypothesis = decoder.hyp()
    return hypothesis.hypstr.split() if hypothesis else []
