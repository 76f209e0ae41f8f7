"""Front ends for vocal tract length normalisation (VTLN).

Each one warps the frequency axis. A speaker with a shorter or longer vocal tract then gives
cepstra like those of the speakers on whom the model was trained.
"""

import contextlib
from dataclasses import replace

import numpy as np

from pstrain.errors import InputError
from pstrain.frontend.settings import AnyFrontEnd, FrontEnd

# Ratios of a speaker's formant frequencies to the model's. The last one suits a young child.
_FACTORS = (0.9, 1.1, 1.2, 1.3, 1.4)
# This fraction of the spectrum is scaled by the factor. The rest is squeezed or stretched to fit.
_KNEE = 0.75


def alternatives(front_end: AnyFrontEnd) -> list[FrontEnd]:
    """Return a copy of the front end for each VTLN warp factor that is worth trying.

    Return an empty list if the front end warps the frequency axis already, or is an encoder.
    """
    if not isinstance(front_end, FrontEnd) or front_end.warp_params:
        return []
    found = []
    for factor in _FACTORS:
        with contextlib.suppress(InputError):  # a warp may make filters narrower than an FFT bin
            found.append(_warped(front_end, factor))
    return found


def _warped(front_end: FrontEnd, factor: float) -> FrontEnd:
    """Return a copy of the front end that warps the frequency axis by `factor`, for VTLN.

    `lowerf` and `upperf` are warped too. Setting -warp_params alone would leave those edges of the
    filter bank where they are.
    """
    nyquist = front_end.samprate / 2
    knee = _KNEE * nyquist
    band = (front_end.lowerf, front_end.upperf)
    lowerf, upperf = np.interp(band, (0, knee / factor, nyquist), (0, knee, nyquist)).tolist()
    warp = f"{1 / factor} {knee}"
    return replace(
        front_end, lowerf=lowerf, upperf=upperf, warp_type="piecewise_linear", warp_params=warp
    )
