"""Cepstral mean normalisation (CMN) and automatic gain control (AGC), as Sphinx does them."""

import itertools
from dataclasses import dataclass

import numpy as np

from pstrain.arrays import Float32, Float64, Ints
from pstrain.frontend import zeros
from pstrain.frontend.setting_error import SettingError
from pstrain.kernels.features import loud_sums, subtract

CMN_SYNONYMS = {"current": "batch", "prior": "live"}  # the older names of the modes
_LIVE_MAX_FRAMES = 800  # when the live mean covers more frames, the older ones lose weight
_LIVE_KEPT_FRAMES = 500  # the weight, in frames, that the live mean then keeps
_GAIN_MAX_UTTERANCES = 16  # at this count, -agc emax halves the weight of the earlier utterances


@dataclass(frozen=True)
class Normalisation:
    """The settings of cepstral mean normalisation and gain control, named as in Sphinx."""

    # "batch" subtracts the utterance's mean, and "live" the mean of earlier utterances. Or "none".
    cmn: str = "batch"
    cmninit: tuple[float, ...] = (40.0, 3.0, -1.0)  # the live mean for the first utterance
    varnorm: bool = False  # whether to divide by the standard deviation too
    agc: str = "none"  # or "max", "emax" or "noise"; see Normaliser._next_gain
    agcthresh: float = 2.0  # for "noise": how far above the lowest c0 a frame is still noise

    def __post_init__(self) -> None:
        if self.varnorm and self.cmn == "live":
            raise SettingError("$varnorm yes needs $cmn batch")

    @property
    def has_history(self) -> bool:
        """Whether an utterance's features depend on the utterances before it."""
        return self.cmn == "live" or self.agc == "emax"


class Normaliser:
    """Applies cepstral mean normalisation and gain control to utterances, one after another.

    It carries the running mean and the gain from each utterance to the next. A shallow copy
    continues from the same state, without affecting the original.
    """

    def __init__(self, settings: Normalisation, n_cep: int) -> None:
        self._settings = settings
        self._live_mean = np.array([*settings.cmninit, *[0.0] * n_cep][:n_cep])
        self._live_sum = np.zeros(n_cep)
        self._live_count = 0
        self._gain = 10.0 if settings.cmn == "none" else 5.0  # the first guess of the peak c0
        self._peak_sum = 0.0
        self._peak_count = 0

    def apply(self, cepstra: Float32, starts: Ints) -> None:
        """Normalise `cepstra` in place, and fill the frames of digital silence with noise.

        `cepstra` holds several utterances end to end, and `starts` gives their boundaries.
        """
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
        """Return the cepstral mean to subtract from each utterance under -cmn live.

        That is the running mean of the earlier utterances, which this method also updates. `sums`
        and `counts` have each utterance's sum of cepstra, and the number of frames in that sum.
        """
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
        """Return the value that automatic gain control subtracts from an utterance's c0.

        `energy` has the c0 of each frame. With -agc max, the value is the highest c0. With -agc
        noise, it is the mean c0 of the quietest frames. With -agc emax, it is the average of the
        highest c0 of each earlier utterance.
        """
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
    """Return each utterance's mean over the frames whose c0 is not negative."""
    sums, counts = loud_sums(cepstra, starts)
    means = sums / np.maximum(counts, 1)[:, np.newaxis]
    # If an utterance has no such frame, use all its frames. SphinxTrain would divide 0 by 0.
    for quiet in np.flatnonzero((counts == 0) & (np.diff(starts) > 0)):
        means[quiet] = cepstra[starts[quiet] : starts[quiet + 1]].mean(axis=0)
    return np.asarray(means)
