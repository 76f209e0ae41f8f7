"""Measure how loud each channel of a recording is over time, to tell whose microphone it is."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from pstrain.arrays import Float32, Float64
from pstrain.formats.audio import audio_file

_FRAME_SECONDS = 0.02
_BLOCK_FRAMES = 6000  # that are read at once
_FLOOR = 1  # is added to each power, on the 16-bit scale, so that silence has a level
# A word's crosstalk is judged with this much of the sound on each side of it.
_CONTEXT_SECONDS = 0.1
_SAME_SOUND = 0.8  # if the levels of two channels correlate by more, they hear the same voice


@dataclass(frozen=True)
class ChannelPowers:
    """The power of each channel of a recording, in consecutive frames."""

    powers: Float32  # (n_frame, n_channel)
    frame_seconds: float

    @classmethod
    def of(cls, path: Path) -> Self:
        header = audio_file.info(path)
        width = max(1, round(_FRAME_SECONDS * header.rate))
        step = _BLOCK_FRAMES * width
        blocks = [np.zeros((0, header.n_channel), np.float32)]
        for first in range(0, header.n_sample, step):
            samples = audio_file.read(path, part=slice(first, first + step)).samples
            frames = samples[: len(samples) // width * width].reshape(-1, width, header.n_channel)
            blocks.append(frames.var(axis=1, dtype=np.float32))
        return cls(np.concatenate(blocks) + _FLOOR, width / header.rate)

    @property
    def n_channel(self) -> int:
        return int(self.powers.shape[1])

    def _during(self, start: float, end: float) -> Float32:
        first, last = (max(0, int(time / self.frame_seconds)) for time in (start, end))
        return self.powers[first : last + 1]

    def decibels(self, spans: Iterable[tuple[float, float]]) -> Float64:
        """Return the mean level of each channel in some stretches, which are given in seconds."""
        frames = np.concatenate([self._during(*span) for span in spans])
        if not len(frames):
            return np.zeros(self.n_channel)
        return np.asarray(10 * np.log10(frames.mean(axis=0, dtype=np.float64)))

    def is_crosstalk(self, channel: int, span: tuple[float, float]) -> bool:
        """Return whether the sound of a channel in a `span` is also on another one, and louder.

        Of two equal channels, the later counts as the crosstalk.
        """
        levels = np.log(self._during(span[0] - _CONTEXT_SECONDS, span[1] + _CONTEXT_SECONDS))
        if not len(levels):
            return False
        levels = levels - levels.mean(axis=0)
        norms = np.linalg.norm(levels, axis=0)
        is_alike = levels[:, channel] @ levels > _SAME_SOUND * norms[channel] * norms
        is_alike[channel] = True
        return int(np.where(is_alike, self.decibels([span]), -np.inf).argmax()) != channel
