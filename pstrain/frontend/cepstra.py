"""Compute mel-frequency cepstra from audio samples, and remove silence from them if asked to."""

import functools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pstrain import limits
from pstrain.arrays import Bools, Float32, Float64, Samples
from pstrain.errors import InputError, Kind
from pstrain.frontend import zeros
from pstrain.frontend.encoder import EncoderFrontEnd
from pstrain.frontend.settings import AnyFrontEnd, FrontEnd
from pstrain.kernels.cepstra import Analyser

# Silence removal tracks the peak of the log power. A frame far below that peak is not speech.
_SPEECH_RANGE = 8  # how far below the peak speech may be, in natural logarithms
_PEAK_RISE = 0.1  # the fraction of the way that the peak moves towards a louder frame
_PEAK_FALL = 0.0005  # the same for a quieter frame; it is small, so the peak outlasts a pause


class Analysis(NamedTuple):
    cepstra: Float32  # (n_frame, n_out)
    n_silent: int  # the number of frames of digital silence (exact zeros)


def cepstra(samples: Samples, front_end: AnyFrontEnd) -> Float32:
    """Return the cepstra, (n_frame, n_out), of mono samples on the 16-bit scale.

    Digital silence (a run of exact zeros) is left out of the analysis, so that it does not disturb
    the noise estimate. Frames without energy take its place, which keeps the timing.
    """
    return analyse(samples, front_end, "skip").cepstra


def analyse(samples: Samples, front_end: AnyFrontEnd, on_zeros: str = "keep") -> Analysis:
    """Compute cepstra, and count the frames of digital silence (runs of exact zeros).

    `on_zeros` says how to treat digital silence. "keep" analyses it like any other audio, as
    SphinxTrain does. "skip" leaves it out of the analysis, and puts frames without energy in its
    place. "trim" does the same, but drops most such frames at the two ends. See zeros.py.
    """
    if front_end.count_frames(len(samples)) > limits.UTTERANCE_FRAMES:
        raise InputError(
            f"gives more than the limit of {limits.UTTERANCE_FRAMES:,} frames", kind=Kind.TOO_LONG
        )
    if isinstance(front_end, EncoderFrontEnd):
        return Analysis(front_end.frames(samples), 0)
    if on_zeros == "keep" or front_end.dither:  # dither leaves no digital silence
        return _analyse(samples, front_end)
    remaining, places = zeros.cut_out(samples, front_end)
    analysis = _analyse(remaining, front_end)
    if not len(places) or front_end.remove_silence:
        return analysis
    if on_zeros == "trim":
        places = zeros.trimmed(places, remaining, front_end)
    blank = _analyse(np.zeros(front_end.width, np.int16), front_end).cepstra[0]
    return Analysis(np.insert(analysis.cepstra, places, blank, axis=0), len(places))


def _analyse(samples: Samples, front_end: FrontEnd) -> Analysis:
    n_frame = front_end.count_frames(len(samples))
    if front_end.dither:
        # The generator restarts for every recording, so the order of files changes nothing.
        random = np.random.default_rng(front_end.seed % 2**32)
        samples = samples.astype(np.float32) + (random.integers(4, size=len(samples)) == 0)
    samples = np.ascontiguousarray(samples, np.int16 if samples.dtype == np.int16 else np.float32)
    out = np.empty((n_frame, front_end.n_out), np.float32)
    levels = np.empty((n_frame, 2), np.float32) if front_end.remove_silence else None
    n_silent = _analyser(front_end).analyse(samples, out, levels)
    return Analysis(out if levels is None else out[_frames_to_keep(levels, front_end)], n_silent)


def _frames_to_keep(levels: Float32, front_end: FrontEnd) -> Bools:
    """Return a mask of the frames that remain when silence is removed from a recording.

    A stretch of kept frames starts after enough consecutive speech frames, and ends after enough
    consecutive non-speech frames. `levels` has two values for each frame: the highest
    signal-to-noise ratio in any mel filter, and the total power above the noise.
    """
    keep = np.zeros(len(levels), bool)
    is_open = False
    run = 0  # consecutive frames that disagree with the state of the gate
    closed_at = -1
    for t, is_speech in enumerate(_detect_speech(levels, front_end.vad_threshold)):
        run = run + 1 if is_speech != is_open else 0
        if run and run >= (front_end.vad_postspeech if is_open else front_end.vad_startspeech):
            is_open = not is_open
            run = 0
            if is_open:
                keep[max(t - front_end.vad_prespeech, closed_at + 1) : t] = True
            else:
                closed_at = t
        keep[t] = is_open
    return keep


def _detect_speech(levels: Float32, threshold: float) -> Iterator[bool]:
    """Yield whether each frame is speech: well above the noise, and not far below the peak."""
    peak = 0.0
    for ratio, power in np.log(levels).tolist():
        peak += (_PEAK_RISE if power > peak else _PEAK_FALL) * (power - peak)
        yield ratio >= threshold and power >= peak - _SPEECH_RANGE


def from_log_spectra(spectra: Float32, front_end: FrontEnd) -> Float32:
    """Convert log mel spectra to cepstra.

    As in SphinxTrain, no lifter is applied, and the transform "htk" is treated as "dct".
    """
    transform = "legacy" if front_end.transform == "legacy" else "dct"
    return (spectra @ _cosines(front_end, transform).T).astype(np.float32)


def to_log_spectra(values: Float32, front_end: FrontEnd) -> Float32:
    """Convert cepstra to log mel spectra, by inverting the transform "dct" without a lifter."""
    return (values @ _cosines(front_end, "dct")).astype(np.float32)


@functools.lru_cache(maxsize=32)
def _analyser(front_end: FrontEnd) -> Analyser:
    return Analyser(
        np.hamming(front_end.width).astype(np.float32),
        front_end.filter_bank.weights().astype(np.float32),
        _output_matrix(front_end).astype(np.float32),
        front_end.shift,
        front_end.alpha,
        front_end.remove_dc,
        front_end.remove_noise,
    )


def _output_matrix(front_end: FrontEnd) -> Float64:
    """Return the matrix, (n_out, nfilt), that applies the DCT and the lifter to a log spectrum."""
    if front_end.smoothspec:
        matrix = _cosines(front_end, "dct").T @ _cosines(front_end, "dct")
    elif front_end.logspec:
        matrix = np.eye(front_end.nfilt)
    else:
        matrix = _cosines(front_end, front_end.transform)
    if front_end.lifter:
        rows = matrix[: front_end.ncep]
        sines = np.sin(np.pi * np.arange(len(rows)) / front_end.lifter)
        rows *= 1 + front_end.lifter // 2 * sines[:, None]
    return matrix


def _cosines(front_end: FrontEnd, transform: str) -> Float64:
    """Return the DCT matrix, (ncep, nfilt), scaled as `transform` (legacy, dct or htk) requires."""
    n_filter = front_end.nfilt
    angles = np.outer(np.arange(front_end.ncep), np.arange(n_filter) + 0.5) * np.pi / n_filter
    scale = 1 / n_filter if transform == "legacy" else np.sqrt(2 / n_filter)
    matrix: Float64 = scale * np.cos(angles)
    if transform == "legacy":
        matrix[:, 0] /= 2
    elif transform == "dct":
        matrix[0] /= np.sqrt(2)
    return matrix
