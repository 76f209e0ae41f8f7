"""The bank of triangular mel filters, with the frequency warps for vocal tract normalisation."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pstrain.arrays import Float64
from pstrain.frontend.setting_error import SettingError

Warp = Callable[[Float64], Float64]
WARP_TYPES = ("inverse_linear", "affine", "piecewise_linear")


class FilterBank(NamedTuple):
    """A mel filter bank. `FrontEnd` has fields of the same names, and explains them."""

    samprate: float
    fft_size: int
    nfilt: int
    lowerf: float
    upperf: float
    doublebw: bool
    round_filters: bool
    unit_area: bool
    warp_type: str
    warp_params: str | None

    def weights(self) -> Float64:
        """Return the weight of each FFT bin in each filter, (nfilt, fft_size / 2)."""
        left, centre, right = self.corners()[:, :, None]
        hertz = np.arange(self.fft_size // 2) * self.samprate / self.fft_size
        rising = (hertz - left) / (centre - left)
        falling = (right - hertz) / (right - centre)
        weights: Float64 = np.minimum(rising, falling).clip(0)
        return weights * 2 / (right - left) if self.unit_area else weights

    def corners(self) -> Float64:
        """Return each filter's left edge, centre and right edge in hertz, (3, nfilt)."""
        warp, unwarp = self._warps()
        reach = 2 if self.doublebw else 1
        steps = np.arange(1, self.nfilt + 1) + np.array([[-reach], [0], [reach]])
        with np.errstate(all="ignore"):
            low, high = np.log1p(warp(np.array([self.lowerf, self.upperf], float)) / 700)
            hertz = unwarp(700 * np.expm1(low + steps * (high - low) / (self.nfilt + 1)))
        if not np.isfinite(hertz).all():
            raise SettingError(f"$warp_params {self.warp_params} leaves no band for the filters")
        if self.doublebw and not 0 <= hertz.min() <= hertz.max() <= self.samprate / 2:
            raise SettingError(
                f"$doublebw spreads the filters from {hertz.min():.0f} to {hertz.max():.0f} Hz, "
                "beyond the spectrum; raise $lowerf or lower $upperf"
            )
        if self.round_filters:
            spacing = self.samprate / self.fft_size
            hertz = np.floor(hertz / spacing + 0.5) * spacing
        if not (np.diff(hertz, axis=0) > 0).all():
            raise SettingError(
                f"$nfilt {self.nfilt} makes filters narrower than the bins of an FFT of "
                f"{self.fft_size} points; use fewer filters"
            )
        return hertz

    def _warps(self) -> tuple[Warp, Warp]:
        """Return the function that warps frequencies in Hz, and its inverse."""
        kind = self.warp_type
        nyquist = self.samprate / 2
        if kind not in WARP_TYPES:
            raise SettingError(f"$warp_type {kind} is none of {', '.join(WARP_TYPES)}")
        factor, frequency = self._warp_numbers()
        if kind == "piecewise_linear" and 0 < frequency < nyquist:
            if factor * frequency >= nyquist:
                raise SettingError(f"$warp_params {self.warp_params} warps past {nyquist:g} Hz")
            plain = [0, frequency, nyquist]
            warped = [0, factor * frequency, nyquist]
            return lambda f: np.interp(f, plain, warped), lambda f: np.interp(f, warped, plain)
        slope = 1 / factor if kind == "inverse_linear" else factor
        offset = frequency if kind == "affine" else 0
        return lambda f: slope * f + offset, lambda f: (f - offset) / slope

    def _warp_numbers(self) -> tuple[float, float]:
        """Parse `warp_params` to a factor and a frequency in Hz, which is 0 if it is not given.

        The frequency is the offset of an affine warp, or the knee of a piecewise linear one.
        """
        limit = 1 if self.warp_type == "inverse_linear" else 2
        try:
            numbers = [float(word) for word in (self.warp_params or "1").split()]
        except ValueError:
            numbers = []
        if not 0 < len(numbers) <= limit or not numbers[0] > 0:
            expected = "a positive factor" + (", then perhaps a frequency" if limit == 2 else "")
            raise SettingError(f"$warp_params '{self.warp_params}' must be {expected}")
        return numbers[0], numbers[1] if numbers[1:] else 0
