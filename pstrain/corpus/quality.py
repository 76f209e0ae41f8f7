"""Detect two kinds of damage that harm training: clipping, and missing high frequencies."""

import numpy as np

from pstrain.arrays import Float64, Samples

TELEPHONE_HZ = 4000  # the highest frequency in telephone speech, which is sampled at 8000 Hz

# Clipping is judged by the samples near the peak, and not only those at it, because resampling and
# compression put ripples on the flat tops of a clipped waveform.
_NEAR_PEAK = 0.8  # the fraction of the peak from which a sample counts as near it
_MAX_NEAR_PEAK = 0.04  # of all samples; undamaged speech has up to 0.025 near the peak
_MIN_PEAK = 100  # on the 16-bit scale; quieter audio has too few distinct values to judge

_WINDOW_SECONDS = 0.032  # the window of the power spectrum
_LOWER_BAND = (2000, 3400)  # Hz; telephone speech still has this band
_UPPER_BAND = (4600, 7000)  # Hz; it starts well above 4000 to allow for a resampler's slope
_MIN_UPPER_WIDTH = 500  # Hz of the upper band that the sample rate must allow, to measure it
_MIN_UPPER_SHARE = 1e-4  # of the lower band's power (-40 dB); dull wideband speech has -36 dB
_ROUNDING_POWER = 1.0  # just above the power of 16-bit rounding noise, with or without dither
_AUDIBLE_POWER = 100.0  # with less power in the lower band, a recording is too quiet to judge


def is_clipped(samples: Samples) -> bool:
    """Return whether a recording is heavily clipped.

    It is if far more of its samples lie near the peak amplitude than in undamaged speech.
    """
    if not len(samples):
        return False
    levels = np.abs(samples - samples.mean(dtype=np.float64))
    peak = levels.max()
    return bool(peak >= _MIN_PEAK and np.mean(levels >= _NEAR_PEAK * peak) > _MAX_NEAR_PEAK)


def lacks_upper_band(samples: Samples, rate: float) -> bool:
    """Return whether audio has sound below 4 kHz but none above, like upsampled telephone speech.

    Return False if the sample rate is too low to hold higher frequencies.
    """
    width = round(_WINDOW_SECONDS * rate)
    if rate / 2 < _UPPER_BAND[0] + _MIN_UPPER_WIDTH or len(samples) < width:
        return False
    hertz = np.fft.rfftfreq(width, 1 / rate)
    power = _mean_spectrum(samples, width)
    lower = power[(_LOWER_BAND[0] <= hertz) & (hertz < _LOWER_BAND[1])].mean()
    upper = power[(_UPPER_BAND[0] <= hertz) & (hertz < _UPPER_BAND[1])].mean()
    return bool(lower > _AUDIBLE_POWER and upper < max(_MIN_UPPER_SHARE * lower, _ROUNDING_POWER))


def _mean_spectrum(samples: Samples, width: int) -> Float64:
    """Return the mean power spectrum. For white noise, every bin equals the noise's variance."""
    window = np.hanning(width)
    frames = samples[: len(samples) // width * width].reshape(-1, width) * window
    power: Float64 = (np.abs(np.fft.rfft(frames)) ** 2).mean(axis=0) / (window**2).sum()
    return power
