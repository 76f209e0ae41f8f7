"""Measure the level of a sound in a few frequency bands, and find where it is steady."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft, ndimage

from pstrain.arrays import Bools, Float32, Samples
from pstrain.formats.audio.audio_file import as_int16

FRAME_RATE = 100  # frames in a second
# Speech never keeps a steady level in every band for this many frames.
STEADY_FRAMES = 100
# Steady noise stays within this range. Speech exceeds it in some band, even in louder noise.
STEADY_RANGE_DB = 7
# The bands are wide, so that the level of noise varies little. Hum and rumble lie below them.
_BAND_EDGES_HZ = (200, 700, 1400, 2400, 3800, 6800)
# Anti-aliasing filters leave nothing above this share of the Nyquist frequency.
_HIGHEST_SHARE = 0.95
# The median of this many frames removes clicks, and keeps the shortest vowels.
_MEDIAN_FRAMES = 11
# The levels lag behind the sound by this many frames, so the first levels mean nothing.
DELAY_FRAMES = _MEDIAN_FRAMES // 2 + 1
# This flattens the spectrum of most noise, so that a band's low end does not dominate it.
_PREEMPHASIS = 0.97
# Changes of less than about one 16-bit step are rounding, and not sound.
_FLOOR_POWER = 0.25
# A frame's results depend on this many earlier frames.
_HISTORY_FRAMES = STEADY_FRAMES + _MEDIAN_FRAMES


class Levels(NamedTuple):
    """The level of each frequency band in consecutive audio frames, with flags for each frame.

    Each array has a row for each frame.
    """

    decibels: Float32  # (n_frame, n_band)
    is_blank: Bools  # all of the frame's samples are zero, once rounded to 16 bits
    is_near_blank: Bools  # a recent blank frame may have lowered the frame's level
    ends_steady: Bools  # the frame is the last of STEADY_FRAMES whose sound is steady

    def between(self, first: int, end: int | None = None) -> "Levels":
        return Levels._make(values[first:end] for values in self)

    def followed_by(self, later: "Levels") -> "Levels":
        return Levels._make(np.concatenate(pair) for pair in zip(self, later, strict=True))


class Meter:
    """Measures the level in each frequency band and frame of audio that arrives in blocks.

    The sizes of the blocks do not change the result.
    """

    def __init__(self, rate: float) -> None:
        self.shift = round(rate / FRAME_RATE)  # samples in a frame
        self._window = np.hanning(2 * self.shift).astype(np.float32)
        self._window /= np.linalg.norm(self._window)
        frequencies = fft.rfftfreq(len(self._window), 1 / rate)
        edges_hz = np.minimum(_BAND_EDGES_HZ, _HIGHEST_SHARE * rate / 2)
        self._edges = np.unique(np.searchsorted(frequencies, edges_hz))
        self._samples = np.zeros(self.shift + 1, np.float32)  # the first window reaches back
        self._powers = np.zeros((0, len(self._edges) - 1), np.float32)
        self._is_blank = np.zeros(0, bool)

    def measure(self, block: Samples) -> Levels:
        """Take the next block of samples, and return the band levels of the frames it completes."""
        samples = np.concatenate([self._samples, block], dtype=np.float32)
        n_frame = (len(samples) - 1) // self.shift - 1
        self._samples = samples[n_frame * self.shift :]
        if not n_frame:
            no_flags = self._is_blank[:0]
            return Levels(self._powers[:0], no_flags, no_flags, no_flags)
        frames = samples[self.shift + 1 :][: n_frame * self.shift].reshape(n_frame, self.shift)
        is_blank = np.concatenate([self._is_blank, ~as_int16(frames).any(axis=1)])
        powers = np.concatenate([self._powers, self._band_powers(samples)])
        self._is_blank = is_blank[-_HISTORY_FRAMES:]
        self._powers = powers[-_HISTORY_FRAMES:]
        return _levels(powers, is_blank).between(-n_frame)

    def _band_powers(self, samples: Float32) -> Float32:
        """Return the mean power in each band of each frame: (n_frame, n_band)."""
        emphasised = samples[1:] - np.float32(_PREEMPHASIS) * samples[:-1]
        windows = sliding_window_view(emphasised, len(self._window))[:: self.shift]
        spectra = fft.rfft(windows * self._window)[:, : self._edges[-1]]
        sums = np.add.reduceat(spectra.real**2 + spectra.imag**2, self._edges[:-1], axis=1)
        return np.asarray(sums / np.diff(self._edges), np.float32)


def _levels(powers: Float32, is_blank: Bools) -> Levels:
    """Turn each frame's band powers into smoothed decibels, and mark where they are steady.

    `is_blank` marks the frames whose samples are all zero. No frame's result depends on later
    frames.
    """
    origin = _MEDIAN_FRAMES // 2
    medians = [
        ndimage.median_filter(band, _MEDIAN_FRAMES, origin=origin, mode="nearest")
        for band in powers.T
    ]
    decibels = 10 * np.log10(np.stack(medians, axis=1) + np.float32(_FLOOR_POWER))
    is_near_blank = _recent_max(is_blank, _MEDIAN_FRAMES)
    is_steady = _has_small_range(decibels, np.zeros_like(is_blank))
    if is_near_blank.any():
        # Noise with dropouts is steady too. A short word among zeros is not.
        n_near = np.convolve(is_near_blank, np.ones(STEADY_FRAMES))[: len(powers)]
        is_steady |= (n_near <= STEADY_FRAMES // 2) & _has_small_range(decibels, is_near_blank)
    is_steady[: STEADY_FRAMES - 1] = False
    return Levels(decibels, is_blank, is_near_blank, is_steady)


def _has_small_range(decibels: Float32, is_ignored: Bools) -> Bools:
    """Return, for each frame, whether the level of every frequency band has been steady.

    Steady means that it varied by less than STEADY_RANGE_DB over the last STEADY_FRAMES frames. The
    frames that `is_ignored` marks do not count.
    """
    highest = _recent_max(np.where(is_ignored[:, None], -np.inf, decibels), STEADY_FRAMES)
    lowest = -_recent_max(np.where(is_ignored[:, None], -np.inf, -decibels), STEADY_FRAMES)
    return np.asarray((highest - lowest < STEADY_RANGE_DB).all(axis=1))


def _recent_max(values: np.ndarray, n_frame: int) -> np.ndarray:
    """Return a running maximum of `values`, over each frame and the `n_frame` - 1 before it."""
    origin = (n_frame - 1) // 2
    return np.asarray(ndimage.maximum_filter1d(values, n_frame, 0, mode="nearest", origin=origin))
