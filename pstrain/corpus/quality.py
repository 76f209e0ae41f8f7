"""Measures of damage that no front end can undo: clipping, and a missing upper band."""

import numpy as np

from pstrain.arrays import Float64, Samples

TELEPHONE_HZ = 4000  # half the usual telephone rate

# A level near the peak, and not the peak itself, since resampling or coding ripples flat tops.
_NEAR_PEAK = 0.8
_MAX_NEAR_PEAK = 0.04  # undamaged speech has up to 0.025 of its samples there
_MIN_PEAK = 100  # below this, there are too few distinct sample values to judge by

_WINDOW_SECONDS = 0.032
_LOWER_BAND, _UPPER_BAND = (2000, 3400), (4600, 7000)  # the gap allows for a resampler's slope
_MIN_UPPER_SHARE = 1e-4  # -40 dB; the dullest wideband speech has about -36 dB
_ROUNDING_POWER = 1.0  # above that of 16-bit rounding, dithered or not
_AUDIBLE_POWER = 100.0


def is_clipped(samples: Samples) -> bool:
    """Return whether far more samples lie near the peak than do in speech."""
    levels = np.abs(samples - samples.mean(dtype=np.float64)) if len(samples) else np.zeros(1)
    peak = levels.max()
    return bool(peak >= _MIN_PEAK and np.mean(levels >= _NEAR_PEAK * peak) > _MAX_NEAR_PEAK)


def lacks_upper_band(samples: Samples, rate: float) -> bool:
    """Return whether there is sound below 4 kHz and none above, though the rate has room for it."""
    width = round(_WINDOW_SECONDS * rate)
    if rate / 2 < _UPPER_BAND[0] + 500 or len(samples) < width:
        return False
    hertz, power = np.fft.rfftfreq(width, 1 / rate), _mean_spectrum(samples, width)
    lower, upper = (
        power[(low <= hertz) & (hertz < high)].mean() for low, high in (_LOWER_BAND, _UPPER_BAND)
    )
    return bool(lower > _AUDIBLE_POWER and upper < max(_MIN_UPPER_SHARE * lower, _ROUNDING_POWER))


def _mean_spectrum(samples: Samples, width: int) -> Float64:
    """Return the power spectrum, on a scale where white noise has its variance in every bin."""
    window = np.hanning(width)
    frames = samples[: len(samples) // width * width].reshape(-1, width) * window
    power: Float64 = (np.abs(np.fft.rfft(frames)) ** 2).mean(axis=0) / (window**2).sum()
    return power
