"""Clean up a recording: find where the speech starts and ends, and subtract steady noise."""

import numpy as np

from pstrain.arrays import Samples
from pstrain.formats.audio import audio_file

PADDING_SECONDS = 0.1  # kept on each side of the speech, so that weak sounds are not cut off
MAX_NOISE_SUBTRACTION = 10  # the largest `strength` that users may give to `without_noise`
_DETECTOR_RATE = 16_000  # Hz; audio is resampled to this for the voice activity detector
_SHORTEST_SPEECH = 3  # frames of 30 ms; a shorter sound is taken to be a click
_WARM_UP_REPEATS = 5  # times that the detector hears the quietest frames before it starts
_WINDOW_SECONDS = 0.032  # the window of the spectral subtraction
_QUIET_SHARE = 0.1  # of the frames; the quietest are taken to be noise
_MIN_POWER = 0.01  # the fraction of the power that every bin keeps; less would cause musical noise


def speech(samples: Samples, rate: int) -> slice | None:
    """Return the range of samples from the first speech to the last, with a little padding.

    Return None if PocketSphinx's voice activity detector finds no speech.
    """
    from pocketsphinx import Vad

    detector = Vad(Vad.LOOSE, _DETECTOR_RATE)
    sound = samples
    if rate != _DETECTOR_RATE:
        sound = audio_file.resampled(samples, rate, _DETECTOR_RATE)
    size = detector.frame_bytes // 2
    frames = audio_file.as_int16(sound)[: len(sound) // size * size].reshape(-1, size)
    if len(frames) < _SHORTEST_SPEECH:
        return None
    # The detector calls everything speech until it has heard the background, so play that first.
    quietest = frames[np.argsort(frames.var(axis=1), kind="stable")[:_SHORTEST_SPEECH]]
    for frame in np.tile(quietest, (_WARM_UP_REPEATS, 1)):
        detector.is_speech(frame.tobytes())
    is_speech = [detector.is_speech(frame.tobytes()) for frame in frames]
    in_a_row = np.convolve(is_speech, np.ones(_SHORTEST_SPEECH), "valid")
    starts = np.flatnonzero(in_a_row == _SHORTEST_SPEECH)
    if not len(starts):
        return None
    start = starts[0] * detector.frame_length - PADDING_SECONDS
    end = (starts[-1] + _SHORTEST_SPEECH) * detector.frame_length + PADDING_SECONDS
    return slice(max(round(start * rate), 0), round(end * rate))


def without_noise(samples: Samples, rate: int, strength: float) -> Samples:
    """Return the samples after spectral subtraction.

    The noise is estimated as the mean power spectrum of the quietest frames. `strength` times that
    estimate is subtracted from every frame.
    """
    from scipy import signal

    size = 4 * round(_WINDOW_SECONDS * rate / 4)
    if len(samples) < size or not samples.any():
        return samples
    overlap = 3 * size // 4
    spectra = signal.stft(samples.astype(np.float32), nperseg=size, noverlap=overlap)[2]
    power = np.abs(spectra) ** 2  # (n_bin, n_frame)
    energy = power.sum(axis=0)
    # Frames of digital silence are left out, because they contain no noise to measure.
    is_quiet = (energy > 0) & (energy <= np.quantile(energy[energy > 0], _QUIET_SHARE))
    noise = power[:, is_quiet].mean(axis=1, keepdims=True)
    power_gain = np.maximum(1 - strength * noise / np.maximum(power, 1e-10), _MIN_POWER)
    cleaned = signal.istft(spectra * np.sqrt(power_gain), nperseg=size, noverlap=overlap)[1]
    return np.asarray(cleaned[: len(samples)], np.float32)
