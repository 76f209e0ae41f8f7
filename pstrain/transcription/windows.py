"""Filters over a sliding window of frames, which are the first axis of an array.

scipy.ndimage has these too, but loading it takes longer than recognising a short command.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view


def recent_max(values: np.ndarray, n_frame: int) -> np.ndarray:
    """Return the maximum over each frame and the `n_frame` - 1 before it."""
    return _maxima(_padded(values, n_frame - 1), n_frame)


def recent_median(values: np.ndarray, n_frame: int) -> np.ndarray:
    """Return the median over each frame and the `n_frame` - 1 before it. `n_frame` must be odd."""
    windows = sliding_window_view(_padded(values, n_frame - 1), n_frame, axis=0)
    return np.sort(windows)[..., n_frame // 2]


def centred_mean(values: np.ndarray, n_frame: int) -> np.ndarray:
    """Return the mean over the `n_frame` frames around each frame."""
    windows = sliding_window_view(_mirrored(values, n_frame // 2, n_frame), n_frame, axis=0)
    return np.asarray(windows.mean(axis=-1, dtype=np.float64), values.dtype)


def closing(values: np.ndarray, n_frame: int) -> np.ndarray:
    """Fill in the valleys that are narrower than `n_frame`."""
    return _spread_and_shrunk(values, n_frame, (n_frame - 1) // 2)


def opening(values: np.ndarray, n_frame: int) -> np.ndarray:
    """Cut off the peaks that are narrower than `n_frame`."""
    return -_spread_and_shrunk(-values, n_frame, n_frame // 2)


def _spread_and_shrunk(values: np.ndarray, n_frame: int, n_before: int) -> np.ndarray:
    """Take a running maximum, and then a running minimum over the opposite window."""
    spread = _maxima(_mirrored(values, n_before, n_frame), n_frame)
    return -_maxima(_mirrored(-spread, n_frame - 1 - n_before, n_frame), n_frame)


def _maxima(values: np.ndarray, n_frame: int) -> np.ndarray:
    """Return the maximum of each whole window. Every step joins two windows into a wider one."""
    width = 1
    while width < n_frame:
        step = min(width, n_frame - width)
        values = np.maximum(values[:-step], values[step:])
        width += step
    return values


def _padded(values: np.ndarray, n_before: int) -> np.ndarray:
    """Return `values` after `n_before` copies of the first frame."""
    return np.concatenate([values[:1].repeat(n_before, axis=0), values])


def _mirrored(values: np.ndarray, n_before: int, n_frame: int) -> np.ndarray:
    """Mirror both ends, so that each frame has a whole window that begins `n_before` earlier."""
    widths = [(n_before, n_frame - 1 - n_before)] + [(0, 0)] * (values.ndim - 1)
    return np.pad(values, widths, "symmetric")
