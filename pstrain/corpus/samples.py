"""Convert samples from a file or from a caller's array to mono, at a model's sample rate."""

import math
from numbers import Real
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from pstrain.arrays import Samples
from pstrain.errors import InputError, Kind
from pstrain.formats.audio import audio_file
from pstrain.formats.audio.audio_file import FULL_SCALE, Audio


def from_array(samples: ArrayLike, sample_rate: float, rate: float) -> Samples:
    """Convert an array at `sample_rate` to mono samples at `rate`, on the 16-bit scale.

    `samples` has the shape (n,) or (n, n_channel). It may hold 16-bit or 32-bit integers, unsigned
    8-bit integers, or floats that range either to 1 or to 32768. The result is the same as for a
    file with these samples.
    """
    check_rate(sample_rate)
    try:
        array = np.asarray(samples)
    except (TypeError, ValueError) as error:
        raise InputError(f"the samples are not an array of numbers: {error}") from None
    if array.dtype == np.uint8:  # as in an 8-bit WAV file, where 128 is silence
        array = (array.astype(np.int16) - 128) * 256
    if array.dtype.kind not in "if":
        given = array.dtype if array.ndim else type(samples).__name__
        raise InputError(f"the samples must be an array of signed integers or floats, not {given}")
    if array.ndim == 1:
        array = array[:, None]
    if array.ndim != 2 or not 0 < array.shape[1] <= max(1, len(array)):
        hint = "; transpose the array" if array.ndim == 2 and array.size else ""
        raise InputError(
            f"the samples must have the shape (n,) or (n, channels), not {array.shape}{hint}"
        )
    return to_mono(Audio(_on_16_bit_scale(array), sample_rate), rate)


def to_mono(sound: Audio, rate: float, path: Path | None = None) -> Samples:
    """Mix the channels to one, and resample down to `rate`. A lower sample rate is an error.

    `path` is the file that errors and warnings name.
    """
    check_rate(rate)
    if sound.rate < rate:
        raise InputError(
            f"{'' if path else 'the audio '}is sampled at {sound.rate:g} Hz, and cannot be raised "
            f"to {rate:g} Hz, the model's rate; use a model for {sound.rate:g} Hz, or audio "
            "recorded at a higher rate",
            path,
            kind=Kind.LOW_RATE,
        )
    mono = audio_file.mixed_down(sound.samples, path)
    return mono if sound.rate == rate else audio_file.resampled(mono, sound.rate, rate)


def check_rate(rate: object) -> None:
    """Raise an error unless `rate` is a positive, finite number."""
    if isinstance(rate, bool) or not isinstance(rate, Real) or not 0 < float(rate) < math.inf:
        raise InputError(f"a sample rate must be a positive number of Hz, not {rate!r}")


def _on_16_bit_scale(array: np.ndarray) -> Samples:
    """Scale samples to the range of 16-bit integers.

    Their present range, such as -1 to 1, is inferred from their data type and their peak value.
    """
    lowest = float(array.min(initial=0))
    highest = float(array.max(initial=0))
    peak = max(-lowest, highest)
    if array.dtype.kind == "i" and lowest >= -FULL_SCALE and highest < FULL_SCALE:
        return array.astype(np.int16)
    if array.dtype.kind == "i" and peak <= 2**31:
        return array.astype(np.float32) / np.float32(2**16)
    scale = audio_file.scale_for(peak)
    if scale:
        return array.astype(np.float32) * np.float32(scale)
    raise InputError("the samples have values that are not numbers, or far too large")
