"""Tell from the signal alone whether a recording can hold speech.

An acoustic model cannot tell this. Its features are normalised, so it mistakes hiss for an average
voice. Here, a voice is a sound that rises above the background, and whose pitch glides.
"""

from enum import IntEnum

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pstrain.arrays import Bools, Float64, Samples
from pstrain.formats.audio import audio_file
from pstrain.frontend.recording import Recording

_RATE = 8000  # Hz; the pitch and the first formants lie under half of it
_BLOCK_SECONDS = 20  # a long recording is read in blocks, until one has a voice
_WINDOW = 320  # samples: 40 ms, which hold two periods of a low voice
_SHIFT = 80  # samples: 10 ms
_N_FFT = 512  # leaves room for the longest period, so that the autocorrelation does not wrap
_BAND_EDGES = (150, 700, 1500, 3800)  # Hz; speech may rise above a noise in only one band
_FLOOR_QUANTILE = 0.1  # this quantile of a band's levels is taken to be its background
_MIN_RISE_DB = 8  # over the background; steady noise does not stay so high for long
_MIN_SOUND_FRAMES = 8  # in a row; a click is shorter
_WORD_SECONDS = 0.5  # a shorter recording may be a single syllable
_SHORTEST_PERIOD = 13  # samples: 615 Hz
_LONGEST_PERIOD = 133  # samples: 60 Hz
_MIN_PERIODICITY = 0.5  # of a voiced frame, as its normalised autocorrelation
_MIN_GLIDE = 0.003  # relative change of pitch in a frame; a note or a hum is steadier
_MAX_GLIDE = 0.06  # relative change of pitch in a frame; more is a jump to another note
_MIN_GLIDING_FRAMES = 5  # fewer may glide by chance
_MIN_GLIDING_SHARE = 0.4  # of the frames whose pitch continues that of the frame before


class Sound(IntEnum):
    """What a recording holds: only background, sounds without a voice, or a voice."""

    NOTHING = 0  # silence, a steady noise, a hum or clicks
    NO_VOICE = 1  # sounds that come and go: knocks, music, but also a whisper or a monotone
    VOICE = 2


def sound_in(recording: Recording, rate: float) -> Sound:
    """Return whether a recording holds a voice, only other sounds, or only background.

    `rate` is the recording's sample rate.
    """
    n_block = max(1, round(recording.seconds / _BLOCK_SECONDS))
    seconds = recording.seconds / n_block
    found = Sound.NOTHING
    for block in range(n_block):
        span = (block * seconds, min((block + 1) * seconds, recording.seconds))
        samples = recording.read(span if n_block > 1 else None)
        found = max(found, _sound_of(audio_file.resampled(samples, rate, _RATE)))
        if found == Sound.VOICE:
            break
    return found


def _sound_of(samples: Samples) -> Sound:
    frames = _frames(samples)
    if len(frames) < _MIN_SOUND_FRAMES:
        return Sound.NOTHING
    power = np.abs(np.fft.rfft(frames * np.hanning(_WINDOW), _N_FFT)) ** 2
    is_raised = _is_raised(power)
    if not sliding_window_view(is_raised, _MIN_SOUND_FRAMES).all(axis=1).any():
        # A single word that was trimmed closely has no background to rise above.
        return Sound.NO_VOICE if len(samples) < _WORD_SECONDS * _RATE else Sound.NOTHING
    periods = np.where(is_raised, _periods(power), np.nan)
    changes = np.abs(np.diff(np.log(periods)))
    is_continued = changes < _MAX_GLIDE
    n_gliding = np.sum(is_continued & (changes > _MIN_GLIDE))
    if n_gliding < max(_MIN_GLIDING_FRAMES, _MIN_GLIDING_SHARE * is_continued.sum()):
        return Sound.NO_VOICE
    return Sound.VOICE


def _frames(samples: Samples) -> Float64:
    """Return overlapping frames, without those that hold any digital silence.

    Digital silence would be mistaken for the background. The shape is (n_frame, _WINDOW).
    """
    if len(samples) < _WINDOW:
        return np.zeros((0, _WINDOW))
    frames = sliding_window_view(samples.astype(float), _WINDOW)[::_SHIFT]
    frames = frames - frames.mean(axis=1, keepdims=True)
    quarters = frames.reshape(len(frames), -1, _SHIFT)
    return np.asarray(frames[np.ptp(quarters, axis=2).min(axis=1) > 0.01])


def _is_raised(power: Float64) -> Bools:
    """Return which frames of a power spectrogram rise above the background in some band."""
    edges = np.array(_BAND_EDGES) * _N_FFT // _RATE
    bands = np.add.reduceat(power, edges, axis=1)[:, :-1]
    floors = np.quantile(bands, _FLOOR_QUANTILE, axis=0)
    return np.asarray((bands > floors * 10 ** (_MIN_RISE_DB / 10)).any(axis=1))


def _periods(power: Float64) -> Float64:
    """Return each frame's pitch period in samples, or NaN if it has none."""
    of_window = np.fft.irfft(np.abs(np.fft.rfft(np.hanning(_WINDOW), _N_FFT)) ** 2)
    # Rumble under the lowest band would look like a pitch.
    lowest_bin = _BAND_EDGES[0] * _N_FFT // _RATE
    correlations = np.fft.irfft(power * (np.arange(power.shape[1]) >= lowest_bin))
    correlations /= correlations[:, :1] + 1e-9
    lags = _SHORTEST_PERIOD + correlations[:, _SHORTEST_PERIOD:_LONGEST_PERIOD].argmax(axis=1)
    rows = np.arange(len(lags))
    before, peak, after = (correlations[rows, lags + step] for step in (-1, 0, 1))
    is_voiced = peak > _MIN_PERIODICITY * of_window[lags] / of_window[0]
    is_voiced &= (peak > before) & (peak > after)
    # The top of a parabola through the peak gives a fraction of a sample.
    curvature = np.where(is_voiced, before - 2 * peak + after, np.nan)
    return np.asarray(lags + (before - after) / (2 * curvature))
