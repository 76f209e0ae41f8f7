"""Turn samples into cepstra."""

import functools
from typing import NamedTuple

import numpy as np

from pstrain import limits
from pstrain.arrays import Float32, Float64, Samples
from pstrain.errors import InputError
from pstrain.frontend import silence, zeros
from pstrain.frontend.settings import FrontEnd
from pstrain.kernels.cepstra import Analyser


class Analysis(NamedTuple):
    cepstra: Float32  # (n_frame, n_out)
    n_silent: int  # frames of exact zeros


def cepstra(samples: Samples, front_end: FrontEnd) -> Float32:
    """Return (n_frame, n_out) for one channel on the 16-bit scale, passing over exact zeros."""
    return analyse(samples, front_end, "skip").cepstra


def analyse(samples: Samples, front_end: FrontEnd, on_zeros: str = "keep") -> Analysis:
    """Compute cepstra. `on_zeros` is keep, which gives stock's result, or skip, or trim."""
    if front_end.count_frames(len(samples)) > limits.UTTERANCE_FRAMES:
        raise InputError(f"gives more than the limit of {limits.UTTERANCE_FRAMES:,} frames")
    if on_zeros == "keep" or front_end.dither:  # a decoder that dithers never meets a zero
        return _analyse(samples, front_end)
    left, places = zeros.cut_out(samples, front_end)
    analysis = _analyse(left, front_end)
    if not len(places) or front_end.remove_silence:
        return analysis
    if on_zeros == "trim":
        places = zeros.trimmed(places, left, front_end)
    blank = _analyse(np.zeros(front_end.width, np.int16), front_end).cepstra[0]
    return Analysis(np.insert(analysis.cepstra, places, blank, axis=0), len(places))


def _analyse(samples: Samples, front_end: FrontEnd) -> Analysis:
    n_frame = front_end.count_frames(len(samples))
    if front_end.dither:
        # Drawn afresh for each recording, so that order and threads change nothing.
        random = np.random.default_rng(front_end.seed % 2**32)
        samples = samples.astype(np.float32) + (random.integers(4, size=len(samples)) == 0)
    samples = np.ascontiguousarray(samples, np.int16 if samples.dtype == np.int16 else np.float32)
    out = np.empty((n_frame, front_end.n_out), np.float32)
    levels = np.empty((n_frame, 2), np.float32) if front_end.remove_silence else None
    n_silent = _analyser(front_end).analyse(samples, out, levels)
    return Analysis(out if levels is None else out[silence.kept(levels, front_end)], n_silent)


def from_log_spectra(spectra: Float32, front_end: FrontEnd) -> Float32:
    """Return cepstra. As in stock, there is no lifter, and the htk transform counts as dct."""
    transform = "legacy" if front_end.transform == "legacy" else "dct"
    return (spectra @ _cosines(front_end, transform).T).astype(np.float32)


def to_log_spectra(values: Float32, front_end: FrontEnd) -> Float32:
    """Invert the dct transform, with no lifter."""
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
    """Return all that follows the logarithm as one matrix, (n_out, nfilt)."""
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
    n_filter = front_end.nfilt
    angles = np.outer(np.arange(front_end.ncep), np.arange(n_filter) + 0.5) * np.pi / n_filter
    scale = 1 / n_filter if transform == "legacy" else np.sqrt(2 / n_filter)
    matrix: Float64 = scale * np.cos(angles)
    if transform == "legacy":
        matrix[:, 0] /= 2
    elif transform == "dct":
        matrix[0] /= np.sqrt(2)
    return matrix
