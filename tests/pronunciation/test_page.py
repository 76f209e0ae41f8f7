import numpy as np
import pytest

from pstrain.pronunciation import page


@pytest.mark.parametrize(("peak", "height"), [(1, 1), (300, 100), (30_000, 100)])
def test_sound_fills_the_waveform_but_dither_does_not(peak, height):
    samples = np.tile(np.array([peak, -peak], np.int16), 200)
    points = page._outline(samples, 16000).split()
    assert {abs(int(point.split(",")[1])) for point in points} == {height}
