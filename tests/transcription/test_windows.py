import numpy as np
import pytest
from scipy import ndimage

from pstrain.transcription import windows

pytestmark = pytest.mark.parametrize("length", [1, 2, 9, 74, 150, 401])


def levels(length):
    return np.random.default_rng(length).normal(size=(length, 3)).astype(np.float32)


@pytest.mark.parametrize("n_frame", [1, 11, 100])
def test_the_recent_maximum_is_scipys(length, n_frame):
    values = levels(length)
    origin = (n_frame - 1) // 2
    expected = ndimage.maximum_filter1d(values, n_frame, 0, mode="nearest", origin=origin)
    np.testing.assert_array_equal(windows.recent_max(values, n_frame), expected, strict=True)


def test_the_recent_median_repeats_the_first_frame(length):
    values = levels(length)
    frames = (np.arange(length)[:, None] - np.arange(11)).clip(0)
    expected = np.median(values[frames], axis=1)
    np.testing.assert_array_equal(windows.recent_median(values, 11), expected, strict=True)


def test_the_centred_mean_is_scipys(length):
    values = levels(length)[:, 0]
    expected = ndimage.uniform_filter1d(values, 25)
    np.testing.assert_allclose(windows.centred_mean(values, 25), expected, atol=1e-6)


@pytest.mark.parametrize("n_frame", [4, 25, 150])
def test_opening_and_closing_are_scipys(length, n_frame):
    values = levels(length)
    opened = ndimage.grey_opening(values, (n_frame, 1))
    closed = ndimage.grey_closing(values, (n_frame, 1))
    np.testing.assert_array_equal(windows.opening(values, n_frame), opened, strict=True)
    np.testing.assert_array_equal(windows.closing(values, n_frame), closed, strict=True)
