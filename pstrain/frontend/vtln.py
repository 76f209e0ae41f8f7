"""Front ends that make a shorter or longer vocal tract sound like those that trained the model."""

import contextlib
from dataclasses import replace

import numpy as np

from pstrain.errors import InputError
from pstrain.frontend.settings import FrontEnd

_FACTORS = (0.9, 1.1, 1.2, 1.3, 1.4)  # of the formants; the last suits a young child
_KNEE = 0.75  # of the spectrum; the rest is squeezed or stretched to fit


def alternatives(front_end: FrontEnd) -> list[FrontEnd]:
    """Return the front end with each VTLN warp, or none if it is warped already."""
    found = []
    for factor in () if front_end.warp_params else _FACTORS:
        with contextlib.suppress(InputError):  # the filters may grow narrower than the FFT's bins
            found.append(_warped(front_end, factor))
    return found


def _warped(front_end: FrontEnd, factor: float) -> FrontEnd:
    """Return a warped front end. Unlike the front end's own warp, this moves the band's edges."""
    top = front_end.samprate / 2
    knee, band = _KNEE * top, (front_end.lowerf, front_end.upperf)
    lowerf, upperf = np.interp(band, (0, knee / factor, top), (0, knee, top)).tolist()
    warp = f"{1 / factor} {knee}"
    return replace(
        front_end, lowerf=lowerf, upperf=upperf, warp_type="piecewise_linear", warp_params=warp
    )
