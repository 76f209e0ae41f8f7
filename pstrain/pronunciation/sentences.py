"""A few seconds of aligned speech, with what the acoustic model makes of each expected phone."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pstrain.alignment import segmentation
from pstrain.alignment.spoken_words import SpokenWord
from pstrain.arrays import Float32, Floats, Ints
from pstrain.corpus.utterance import Utterance
from pstrain.formats.audio import audio_file
from pstrain.formats.model.mdef import ModelDef
from pstrain.frontend.recording import Recording
from pstrain.pronunciation.parts import Part
from pstrain.pronunciation.posteriors import FrameEvidence
from pstrain.pronunciation.voice import Sound
from pstrain.text.lexicon import GARBAGE
from pstrain.timings.timed_text import Stretch

MAX_MS = 20_000
_MARGIN_MS = 1000  # the most that is kept before the first word and after the last
_MIN_CREDIT = 0.5  # about one right text in 150 has less, and five wrong ones in six


class Evidence(NamedTuple):
    """What one model makes of a sentence's phones."""

    times: Ints  # (n, 2): the start and the end in milliseconds, from the sentence's start
    log_posteriors: Floats  # (n, n_phone): the mean over the phone's frames, for every phone


@dataclass(frozen=True, eq=False)
class Sentence:
    """A run of words. Each array has a row for each of their phones, without noises."""

    part: Part
    extent: Stretch  # within the part
    words: Sequence[SpokenWord]
    owners: Ints  # the index of each phone's word
    phones: Ints  # as the acoustic model numbers them
    evidence: Evidence
    shortfalls: Floats  # of the phone's log likelihood from the best one's, in the mean frame
    unknown: list[Stretch]  # the words that have no pronunciation, from the sentence's start

    @property
    def offset_ms(self) -> int:
        """When it starts in its utterance."""
        return self.part.offset_ms + self.extent.start_ms

    def samples(self, rate: float) -> Float32:
        """Return its sound on the unit scale."""
        sound = Recording.of_utterance(self.part.utterance, rate, upsamples=True)
        samples = sound.read((self.extent.start_ms / 1000, self.extent.end_ms / 1000))
        return samples.astype(np.float32) / np.float32(audio_file.FULL_SCALE)


class AlignedSpeech(NamedTuple):
    """An utterance as sentences, and all the words of its text, spoken or not."""

    utterance: Utterance
    sentences: list[Sentence]
    words: list[SpokenWord]
    untranscribed: list[Stretch]
    n_unspoken_phone: int  # in the words that were not spoken
    sound: Sound
    credit: float  # the factor on its score; under 1 if it may be a different sentence

    @property
    def is_its_text(self) -> bool:
        """Whether it may be a reading of the text, or of a part of it."""
        return self.credit >= _MIN_CREDIT


def of_part(
    part: Part, words: Sequence[SpokenWord], ms: Ints, frames: FrameEvidence, mdef: ModelDef
) -> Iterator[Sentence]:
    """Cut a part into sentences at its longest pauses. `ms` has the times of its frames."""
    if not words:
        return
    starts, ends = ms[[(word.phones[0].first, word.phones[-1].end) for word in words]].T
    pauses, middles = starts[1:] - ends[:-1], (starts[1:] + ends[:-1]) // 2
    extent = max(0, starts[0] - _MARGIN_MS), min(ms[-1], ends[-1] + _MARGIN_MS)
    gaps = list(segmentation.cuts(middles, pauses >= 0, pauses, extent, MAX_MS))
    indices = itertools.pairwise([0, *(gap + 1 for gap in gaps), len(words)])
    times = itertools.pairwise(map(int, [extent[0], *middles[gaps], extent[1]]))
    for (first, end), (start_ms, end_ms) in zip(indices, times, strict=True):
        yield _sentence(part, Stretch(start_ms, end_ms), words[first:end], ms, frames, mdef)


def _sentence(
    part: Part,
    extent: Stretch,
    words: Sequence[SpokenWord],
    ms: Ints,
    frames: FrameEvidence,
    mdef: ModelDef,
) -> Sentence:
    ms = ms - extent.start_ms
    spans = [(n, span) for n, word in enumerate(words) for span in word.phones]
    unknown = [Stretch(*ms[[x.first, x.end]].tolist()) for _, x in spans if x.name == GARBAGE]
    known = ((n, mdef.phone_index[x.name], x.first, x.end) for n, x in spans if x.name != GARBAGE)
    rows = np.array([row for row in known if not mdef.is_filler[row[1]]], int).reshape(-1, 4)
    means, shortfalls = (means_over(values, rows[:, 2:]) for values in frames)
    evidence = Evidence(ms[rows[:, 2:]], means)
    return Sentence(part, extent, words, rows[:, 0], rows[:, 1], evidence, shortfalls, unknown)


def means_over(values: Floats, spans: Ints) -> Float32:
    """Return the mean of the frames' values from each span's first frame to its end."""
    means = [values[first:end].mean(axis=0) for first, end in spans.tolist()]
    return np.array(means, np.float32).reshape(len(spans), *values.shape[1:])
