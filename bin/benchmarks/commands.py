"""Make spoken commands for trials of grammars, by cutting words out of recorded sentences."""

import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

import pstrain
from benchmarks.conditions import RATE

DIGITS = ["ZERO", "ONE", "TWO", "THREE", "FOUR", "FIVE", "SIX", "SEVEN", "EIGHT", "NINE"]
COMMANDS = ["YES", "NO", "GO", "STOP", "HELP", "START", "REPEAT", "ERASE", "ENTER", "RUBOUT"]
# Two ways to divide those words into halves. Each half serves as a grammar.
HALVES = [
    [DIGITS[:5] + COMMANDS[::2], DIGITS[5:] + COMMANDS[1::2]],
    [DIGITS[::2] + COMMANDS[:5], DIGITS[1::2] + COMMANDS[5:]],
]
PAUSE_SAMPLES = 3 * RATE // 10
MIN_BACKGROUND_SAMPLES = RATE // 20
SAMPLES_PER_MS = RATE // 1000


class Clip(NamedTuple):
    text: str  # in capitals
    samples: np.ndarray


class Sentence(NamedTuple):
    """A recording whose words have been aligned."""

    samples: np.ndarray
    words: list

    def clip(self, first=0, end=None, *, with_pauses=False):
        """Cut out some words. The pauses around them are copies of the recording's background."""
        words = self.words[first:end]
        text = " ".join(word.word.upper() for word in words)
        if len(words) == len(self.words):
            return Clip(text, self.samples)
        spoken = self.between(words[0].start_ms, words[-1].end_ms)
        before = self.between(0, max(0, self.words[0].start_ms - 50))
        after = self.samples[(self.words[-1].end_ms + 50) * SAMPLES_PER_MS :]
        background = max(before, after, key=len)
        if not with_pauses or len(background) < MIN_BACKGROUND_SAMPLES:
            return Clip(text, spoken)
        pause = np.resize(np.concatenate([background, background[::-1]]), PAUSE_SAMPLES)
        return Clip(text, np.concatenate([pause, spoken, pause]))

    def between(self, start_ms, end_ms):
        return self.samples[start_ms * SAMPLES_PER_MS : end_ms * SAMPLES_PER_MS]


def aligned(utterances, model, dictionary=None):
    """Return the utterances in which the model finds every word, as sentences."""
    model = pstrain.AcousticModel.load(model)
    lexicon = model.lexicon(dictionary)
    sentences = []
    for utterance in utterances:
        samples = utterance.samples(RATE)
        text = " ".join(utterance.transcript_line().words[1:-1])
        words = model.align(samples, RATE, text, lexicon).words
        if all(word.start_ms is not None for word in words):
            sentences.append(Sentence(samples, words))
    return sentences


def single_words(sentences):
    """Cut out each digit and one-word command. Every other one gets a pause on both sides."""
    places = [
        (sentence, index)
        for sentence in sentences
        for index, word in enumerate(sentence.words)
        if word.word.upper() in DIGITS + COMMANDS
    ]
    return [
        sentence.clip(index, index + 1, with_pauses=number % 2 == 1)
        for number, (sentence, index) in enumerate(places)
    ]


def noises(n_clip, rng):
    """Return white noise and rumble, both steady and with a sudden burst."""
    clips = []
    for number in range(n_clip):
        times = np.arange(rng.integers(RATE // 2, 2 * RATE))
        samples = rng.normal(0, 30, len(times))
        if number % 2:
            samples = np.convolve(samples, 0.95 ** np.arange(100), "same")
        if number % 4 > 1:
            distances = (times - times.mean()) / rng.uniform(200, 3000)
            samples *= 1 + rng.uniform(3, 30) * np.exp(-(distances**2))
        clips.append(Clip("", as_samples(samples)))
    return clips


def as_samples(values):
    return np.rint(values).clip(-32768, 32767).astype(np.int16)


def recognizer(model, lexicon, *, rule=None, keywords=None, **options):
    """Return a Recognizer for the text of one JSGF rule, or for a list of key phrases."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "words")
        if rule:
            path.write_text(f"#JSGF V1.0; grammar g; public <g> = {rule};")
            return pstrain.Recognizer(model, lexicon, grammar=path, **options)
        path.write_text("\n".join(keywords))
        return pstrain.Recognizer(model, lexicon, keywords=path, **options)


def speaker_of(utterance):
    """Return the speaker of an utterance of AN4, whose id is such as cen1-fash-b."""
    return utterance.id.split("-")[-2]
