"""The features of a recording of any length, computed a block at a time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from pstrain import parallel
from pstrain.arrays import Bools, Float32, Samples
from pstrain.corpus.utterance import Utterance
from pstrain.formats.audio import audio_file
from pstrain.frontend.cepstra import cepstra
from pstrain.frontend.features import VectorConfig
from pstrain.frontend.settings import FrontEnd

BLOCK_SECONDS = 120
_OVERLAP_SECONDS = 2  # in which the resampler and the noise tracker settle
_STEADY_FRAMES, _STEADY_SHARE = 301, 0.05  # the share is of the variance of speech
_MEAN_FRAMES = 2000  # a block's mean is of itself and half a block on either side


@dataclass(frozen=True)
class Recording:
    """Mono audio at a model's rate. `read` gives the samples from one time to another, or all."""

    read: Callable[[tuple[float, float] | None], Samples]
    seconds: float

    @classmethod
    def of_samples(cls, samples: Samples, rate: float) -> Self:
        def read(span: tuple[float, float] | None) -> Samples:
            return samples[round(span[0] * rate) : round(span[1] * rate)] if span else samples

        return cls(read, len(samples) / rate)

    @classmethod
    def of_utterance(cls, utterance: Utterance, rate: float, *, upsamples: bool = False) -> Self:
        """With `upsamples`, a lower rate is raised, which is good enough for finding words."""
        offset, seconds = utterance.span[0] if utterance.span else 0, utterance.duration()
        low = min(rate, audio_file.info(Path(utterance.audio or "")).rate) if upsamples else rate

        def read(span: tuple[float, float] | None) -> Samples:
            own = span and (offset + span[0], offset + span[1])
            samples = (replace(utterance, span=own) if own else utterance).samples(low)
            return (
                samples
                if low == rate
                else audio_file.as_int16(audio_file.resampled(samples, low, rate))
            )

        return cls(read, seconds)

    @property
    def is_long(self) -> bool:
        return self.seconds > 2 * BLOCK_SECONDS

    def cepstra(self, front_ends: Sequence[FrontEnd], n_threads: int = 1) -> list[Float32]:
        """Return the cepstra of each front end. The audio is read once for all of them."""
        if not self.is_long:
            samples = self.read(None)
            return [cepstra(samples, front_end) for front_end in front_ends]
        rate = front_ends[0].samprate
        step, overlap = round(BLOCK_SECONDS * rate), round(_OVERLAP_SECONDS * rate)
        n_sample = round(self.seconds * rate)
        starts = range(0, n_sample - overlap, step)

        def analyse(start: int) -> list[Float32]:
            first, is_last = max(0, start - overlap), start == starts[-1]
            samples = self.read((first / rate, min(start + step + overlap, n_sample) / rate))
            blocks = []
            for front_end in front_ends:  # each starts on one of its own frames
                skipped, low, high = (
                    -(-x // front_end.shift) for x in (first, start, start + step)
                )
                frames = cepstra(samples[skipped * front_end.shift - first :], front_end)
                blocks.append(frames[low - skipped : None if is_last else high - skipped])
            return blocks

        analysed = parallel.ordered_map(analyse, starts, n_threads)
        return [np.concatenate(blocks) for blocks in zip(*analysed, strict=True)]


def features(frames: Float32, vectors: VectorConfig) -> Float32:
    """Return feature vectors. Long pauses, noise and music have no part in the speech's mean."""
    result, varies = _by_blocks(frames, vectors), _varies(frames[:, 0])
    if not varies.all():
        result[varies] = _by_blocks(frames[varies], vectors)
    return result


def _varies(levels: Float32) -> Bools:
    """Return which frames are near a level that rises and falls as much as that of speech does."""
    if len(levels) <= _STEADY_FRAMES:
        return np.ones(len(levels), bool)
    padded = np.pad(levels.astype(float), (_STEADY_FRAMES // 2,), "reflect")
    sums = (np.append(0, np.cumsum(padded**power)) for power in (1, 2))
    mean, square = ((x[_STEADY_FRAMES:] - x[:-_STEADY_FRAMES]) / _STEADY_FRAMES for x in sums)
    variances = (square - mean**2).clip(0)
    return np.asarray(variances >= _STEADY_SHARE * np.quantile(variances, 0.8))


def _by_blocks(frames: Float32, vectors: VectorConfig) -> Float32:
    """Return feature vectors whose mean follows the voice and the room."""
    if len(frames) <= 2 * _MEAN_FRAMES:
        return vectors.compute(frames)
    result = np.empty((len(frames), sum(vectors.lengths)), np.float32)
    for start in range(0, len(frames), _MEAN_FRAMES):
        first = min(max(0, start - _MEAN_FRAMES // 2), len(frames) - 2 * _MEAN_FRAMES)
        around = vectors.compute(frames[first : first + 2 * _MEAN_FRAMES])
        result[start : start + _MEAN_FRAMES] = around[start - first :][:_MEAN_FRAMES]
    return result
