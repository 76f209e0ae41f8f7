"""Compute the cepstra and the feature vectors of a recording of any length.

A long recording is read in blocks, so that its samples need not all be in memory at once.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from pstrain import parallel
from pstrain.arrays import Bools, Float32, Float64, Int32, Samples
from pstrain.corpus.utterance import Utterance
from pstrain.formats.audio import audio_file
from pstrain.frontend.cepstra import cepstra
from pstrain.frontend.features import VectorConfig
from pstrain.frontend.settings import AnyFrontEnd, FrontEnd

BLOCK_SECONDS = 120  # of audio that is read at once
_OVERLAP_SECONDS = 2  # read on both sides of a block, so the resampler and noise tracker can settle
_STEADY_FRAMES = 301  # the window in which the variance of the level is measured; it must be odd
_STEADY_SHARE = 0.05  # a window with less than this fraction of the variance of speech is steady
_SPEECH_QUANTILE = 0.8  # the variance of speech is taken to be this quantile of all the windows
_MEAN_FRAMES = 2000  # frames that share a cepstral mean, which is measured over twice this many


@dataclass(frozen=True)
class Recording:
    """Mono audio at a model's sample rate, which can be read in parts.

    `read((start, end))` returns the samples between two times in seconds. `read(None)` returns all.
    """

    read: Callable[[tuple[float, float] | None], Samples]
    seconds: float

    @classmethod
    def of_samples(cls, samples: Samples, rate: float) -> Self:
        """Make a Recording from samples that are already in memory."""

        def read(span: tuple[float, float] | None) -> Samples:
            return samples[round(span[0] * rate) : round(span[1] * rate)] if span else samples

        return cls(read, len(samples) / rate)

    @classmethod
    def of_utterance(cls, utterance: Utterance, rate: float, *, upsamples: bool = False) -> Self:
        """Make a Recording that reads an utterance's audio file at the sample rate `rate`.

        Reading a file of a lower rate is an error, unless `upsamples` is set. Upsampled audio is
        good enough for finding where the words are.
        """
        offset = utterance.span[0] if utterance.span else 0
        seconds = utterance.duration()
        read_rate = rate
        if upsamples:
            read_rate = min(rate, audio_file.info(Path(utterance.audio or "")).rate)

        def read(span: tuple[float, float] | None) -> Samples:
            segment = utterance
            if span:
                segment = replace(utterance, span=(offset + span[0], offset + span[1]))
            samples = segment.samples(read_rate)
            if read_rate == rate:
                return samples
            return audio_file.as_int16(audio_file.resampled(samples, read_rate, rate))

        return cls(read, seconds)

    @property
    def is_long(self) -> bool:
        """Whether the recording is so long that it is read in blocks, to save memory."""
        return self.seconds > 2 * BLOCK_SECONDS

    def cepstra(self, front_ends: Sequence[AnyFrontEnd], n_threads: int = 1) -> list[Float32]:
        """Return the cepstra that each front end gives. The audio is read once for all of them."""
        if not self.is_long:
            samples = self.read(None)
            return [cepstra(samples, front_end) for front_end in front_ends]
        rate = front_ends[0].samprate
        step = round(BLOCK_SECONDS * rate)
        overlap = round(_OVERLAP_SECONDS * rate)
        n_sample = round(self.seconds * rate)
        starts = range(0, n_sample - overlap, step)

        def analyse(start: int) -> list[Float32]:
            """Return each front end's cepstra for the block of audio from sample `start`."""
            first_sample = max(0, start - overlap)
            end_sample = min(start + step + overlap, n_sample)
            samples = self.read((first_sample / rate, end_sample / rate))
            blocks = []
            for front_end in front_ends:
                # The analysis must start where a frame of the whole recording starts.
                offset = _next_frame(first_sample, front_end)
                frames = cepstra(samples[offset * front_end.shift - first_sample :], front_end)
                first = _next_frame(start, front_end) - offset
                end = None if start == starts[-1] else _next_frame(start + step, front_end) - offset
                blocks.append(frames[first:end])
            return blocks

        # A bytearray grows in place, so the frames are never in memory twice.
        joined = [bytearray() for _ in front_ends]
        for blocks in parallel.ordered_map(analyse, starts, n_threads):
            for data, block in zip(joined, blocks, strict=True):
                data += block.tobytes()
        return [
            np.frombuffer(data, np.float32).reshape(-1, front_end.n_out)
            for data, front_end in zip(joined, front_ends, strict=True)
        ]

    def cepstra_and_levels(
        self, front_ends: Sequence[AnyFrontEnd], n_threads: int = 1
    ) -> tuple[list[Float32], Float32]:
        """Return each front end's cepstra, and the level (c0) of each frame of the first one.

        An encoder's frames have no level, so theirs comes from ordinary cepstra.
        """
        main = front_ends[0]
        if isinstance(main, FrontEnd):
            results = self.cepstra(front_ends, n_threads)
            return results, results[0][:, 0]
        upper = min(FrontEnd.upperf, 0.45 * main.samprate)
        meter = FrontEnd(main.samprate, main.frate, nfilt=20, upperf=upper, transform="dct")
        *results, measured = self.cepstra([*front_ends, meter], n_threads)
        if not len(measured):
            return results, np.zeros(len(results[0]), np.float32)
        # A window of the meter is longer, so its centre lies nearest to the encoder's next frame.
        return results, measured[:, 0].take(np.arange(len(results[0])) - 1, mode="clip")


def _next_frame(sample: int, front_end: AnyFrontEnd) -> int:
    """Return the index of the first frame that starts at or after a sample."""
    return (sample + front_end.shift - 1) // front_end.shift


class RecordingFeatures:
    """The feature vectors of a recording's cepstra. `levels` has each frame's c0.

    They are computed when they are asked for, because they are much larger than the cepstra. The
    speaker or the room may change during a long recording, so each block of frames is normalised
    with the cepstral mean in and around it. Long pauses, steady noise and music are left out of the
    mean that is used for speech.
    """

    def __init__(self, cepstra: Float32, levels: Float32, vectors: VectorConfig) -> None:
        self._cepstra = cepstra
        self._vectors = vectors
        self._speech_frames = np.flatnonzero(_varies_like_speech(levels)).astype(np.int32)

    def __len__(self) -> int:
        return len(self._cepstra)

    def between(self, first: int, end: int) -> Float32:
        """Return the feature vectors of the frames from `first` up to `end`."""
        first, end, _ = slice(first, end).indices(len(self))
        speech = self._speech_frames
        low, high = np.searchsorted(speech, np.array([first, end], np.int32)).tolist()
        of_speech = self._normalised(lambda part: speech[part], len(speech), low, high)
        if len(of_speech) == end - first:
            return of_speech
        result = self._normalised(lambda part: part, len(self), first, end)
        result[speech[low:high] - first] = of_speech
        return result

    def _normalised(
        self, frames_in: Callable[[slice], slice | Int32], n_frame: int, first: int, end: int
    ) -> Float32:
        """Return the feature vectors from `first` to `end` in a selection of `n_frame` frames.

        `frames_in` says where a part of that selection is in the recording.
        """
        block_size = _MEAN_FRAMES if n_frame > 2 * _MEAN_FRAMES else 2 * _MEAN_FRAMES
        result = np.empty((max(0, end - first), sum(self._vectors.lengths)), np.float32)
        position = first
        while position < end:
            block_start = position - position % block_size
            stop = min(block_start + block_size, end)
            start = max(0, min(block_start - _MEAN_FRAMES // 2, n_frame - 2 * _MEAN_FRAMES))
            around = self._cepstra[frames_in(slice(start, start + 2 * _MEAN_FRAMES))]
            vectors = self._vectors.compute(around)
            result[position - first : stop - first] = vectors[position - start : stop - start]
            position = stop
        return result


def _varies_like_speech(levels: Float32) -> Bools:
    """Return, for each frame, whether the level around it rises and falls as it does in speech."""
    if len(levels) <= _STEADY_FRAMES:
        return np.ones(len(levels), bool)
    padded = np.pad(levels.astype(float), (_STEADY_FRAMES // 2,), "reflect")
    variances = (_moving_mean(padded**2) - _moving_mean(padded) ** 2).clip(0)
    return np.asarray(variances >= _STEADY_SHARE * np.quantile(variances, _SPEECH_QUANTILE))


def _moving_mean(values: Float64) -> Float64:
    """Return the mean of every window of _STEADY_FRAMES values."""
    sums = np.append(0, np.cumsum(values))
    return np.asarray((sums[_STEADY_FRAMES:] - sums[:-_STEADY_FRAMES]) / _STEADY_FRAMES)
