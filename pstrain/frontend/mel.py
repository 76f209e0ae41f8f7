"""Triangular filters on the mel scale, with the frequency warps that normalise speakers."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from pstrain.arrays import Float64
from pstrain.errors import InputError
from pstrain.frontend.setting_error import SettingError

if TYPE_CHECKING:
    from pstrain.frontend.settings import FrontEnd

Warp = Callable[[Float64], Float64]
WARP_TYPES = ("inverse_linear", "affine", "piecewise_linear")


def filters(front_end: "FrontEnd") -> Float64:
    """Return the weights of the FFT's bins, (nfilt, fft_size / 2)."""
    left, centre, right = corners(front_end)[:, :, None]
    hertz = np.arange(front_end.fft_size // 2) * front_end.samprate / front_end.fft_size
    rising, falling = (hertz - left) / (centre - left), (right - hertz) / (right - centre)
    weights: Float64 = np.minimum(rising, falling).clip(0)
    return weights * 2 / (right - left) if front_end.unit_area else weights


def corners(front_end: "FrontEnd") -> Float64:
    """Return each filter's left edge, centre and right edge in hertz, (3, nfilt)."""
    warp, unwarp = _warps(front_end)
    reach = 2 if front_end.doublebw else 1
    steps = np.arange(1, front_end.nfilt + 1) + np.array([[-reach], [0], [reach]])
    with np.errstate(all="ignore"):
        low, high = np.log1p(warp(np.array([front_end.lowerf, front_end.upperf], float)) / 700)
        hertz = unwarp(700 * np.expm1(low + steps * (high - low) / (front_end.nfilt + 1)))
    if not np.isfinite(hertz).all():
        raise InputError(f"-warp_params {front_end.warp_params} leaves no band for the filters")
    if front_end.doublebw and not 0 <= hertz.min() <= hertz.max() <= front_end.samprate / 2:
        raise SettingError(
            f"$doublebw spreads the filters from {hertz.min():.0f} to {hertz.max():.0f} Hz, "
            "beyond the spectrum; raise $lowerf or lower $upperf"
        )
    if front_end.round_filters:
        spacing = front_end.samprate / front_end.fft_size
        hertz = np.floor(hertz / spacing + 0.5) * spacing
    if not (np.diff(hertz, axis=0) > 0).all():
        raise SettingError(
            f"$nfilt {front_end.nfilt} makes filters narrower than the bins of an FFT of "
            f"{front_end.fft_size} points; use fewer filters"
        )
    return hertz


def _warps(front_end: "FrontEnd") -> tuple[Warp, Warp]:
    """Return the warp and its inverse."""
    kind, nyquist = front_end.warp_type, front_end.samprate / 2
    if kind not in WARP_TYPES:
        raise InputError(f"-warp_type {kind} is none of {', '.join(WARP_TYPES)}")
    factor, second = _warp_numbers(front_end)
    if kind == "piecewise_linear" and 0 < second < nyquist:
        if factor * second >= nyquist:
            raise InputError(f"-warp_params {front_end.warp_params} warps past {nyquist:g} Hz")
        plain, warped = [0, second, nyquist], [0, factor * second, nyquist]
        return lambda f: np.interp(f, plain, warped), lambda f: np.interp(f, warped, plain)
    slope = 1 / factor if kind == "inverse_linear" else factor
    offset = second if kind == "affine" else 0
    return lambda f: slope * f + offset, lambda f: (f - offset) / slope


def _warp_numbers(front_end: "FrontEnd") -> tuple[float, float]:
    most = 1 if front_end.warp_type == "inverse_linear" else 2
    try:
        numbers = [float(word) for word in (front_end.warp_params or "1").split()]
    except ValueError:
        numbers = []
    if not 0 < len(numbers) <= most or not numbers[0] > 0:
        expected = "a positive factor" + (", then perhaps a frequency" if most == 2 else "")
        raise InputError(f"-warp_params '{front_end.warp_params}' must be {expected}")
    return numbers[0], numbers[1] if numbers[1:] else 0
