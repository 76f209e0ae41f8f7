"""Cepstral mean normalisation and gain control, for utterances laid end to end."""

import itertools
from dataclasses import dataclass

import numpy as np

from pstrain.arrays import Float32, Float64, Ints
from pstrain.frontend import zeros
from pstrain.frontend.setting_error import SettingError
from pstrain.kernels.features import loud_sums, subtract

CMN_SYNONYMS = {"current": "batch", "prior": "live"}
_LIVE_MAX_FRAMES, _LIVE_KEPT_FRAMES = 800, 500
_GAIN_MAX_UTTERANCES = 16


@dataclass(frozen=True)
class Normalisation:
    cmn: str = "batch"  # or live, or none
    cmninit: tuple[float, ...] = (40.0, 3.0, -1.0)
    varnorm: bool = False
    agc: str = "none"  # or max, emax, noise
    agcthresh: float = 2.0

    def __post_init__(self) -> None:
        if self.varnorm and self.cmn == "live":
            raise SettingError("$varnorm yes needs $cmn batch")

    @property
    def has_history(self) -> bool:
        """Whether an utterance's features depend on the utterances before it."""
        return self.cmn == "live" or self.agc == "emax"


class Normaliser:
    """Normalises utterances in order. A copy carries on from the same point."""

    def __init__(self, settings: Normalisation, n_cep: int) -> None:
        self._settings = settings
        self._live_mean = np.array([*settings.cmninit, *[0.0] * n_cep][:n_cep])
        self._live_sum, self._live_count = np.zeros(n_cep), 0
        self._gain = 10.0 if settings.cmn == "none" else 5.0
        self._peak_sum, self._peak_count = 0.0, 0

    def apply(self, cepstra: Float32, starts: Ints) -> None:
        """Normalise in place, and fill the frames of exact zeros with noise."""
        settings = self._settings
        is_blank = zeros.blank_frames(cepstra, starts)
        if settings.cmn == "batch":
            subtract(cepstra, starts, _batch_means(cepstra, starts).astype(np.float32), False)
        elif settings.cmn == "live":
            means = self._live_means(*loud_sums(cepstra, starts)).astype(np.float32)
            subtract(cepstra, starts, means, True)
        if is_blank.any():
            for start, end in itertools.pairwise(starts):
                zeros.fill(cepstra[start:end], is_blank[start:end])
        varnorm = settings.varnorm and settings.cmn == "batch"
        if varnorm or settings.agc != "none":
            for frames in filter(len, np.split(cepstra, starts[1:-1])):
                if varnorm:
                    spread = np.sqrt(np.square(frames, dtype=np.float64).mean(axis=0))
                    frames /= np.where(spread > 0, spread, 1)
                frames[:, 0] -= self._next_gain(frames[:, 0])

    def _live_means(self, sums: Float64, counts: Ints) -> Float64:
        means = np.empty_like(sums)
        for utterance, count in enumerate(counts.tolist()):
            means[utterance] = self._live_mean
            self._live_sum = self._live_sum + sums[utterance]
            self._live_count += count
            if self._live_count:
                self._live_mean = self._live_sum / self._live_count
            if self._live_count > _LIVE_MAX_FRAMES:
                self._live_sum = self._live_mean * _LIVE_KEPT_FRAMES
                self._live_count = _LIVE_KEPT_FRAMES
        return means

    def _next_gain(self, energy: Float32) -> float:
        match self._settings.agc:
            case "max":
                return float(energy.max())
            case "noise":
                quiet = energy[energy < energy.min() + self._settings.agcthresh]
                return float(quiet.mean()) if len(quiet) else 0.0
            case "emax":
                gain = self._gain
                self._peak_sum += float(energy.max())
                self._peak_count += 1
                self._gain = self._peak_sum / self._peak_count
                if self._peak_count == _GAIN_MAX_UTTERANCES:
                    self._peak_sum /= 2
                    self._peak_count //= 2
                return gain
        return 0.0


def _batch_means(cepstra: Float32, starts: Ints) -> Float64:
    sums, counts = loud_sums(cepstra, starts)
    means = sums / np.maximum(counts, 1)[:, np.newaxis]
    for quiet in np.flatnonzero((counts == 0) & (np.diff(starts) > 0)):  # stock divides 0 by 0
        means[quiet] = cepstra[starts[quiet] : starts[quiet + 1]].mean(axis=0)
    return np.asarray(means)
