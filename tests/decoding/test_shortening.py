import numpy as np

from pstrain.decoding.shortening import without_zeros
from pstrain.frontend.settings import FrontEnd
from pstrain.timings.timed_text import Stretch


def test_zeros_are_taken_out_and_times_are_restored():
    second = np.ones(16000, np.int16)
    samples = np.concatenate([0 * second[:8000], second, 0 * second, second, 0 * second[:999]])
    shortened, gaps = without_zeros(samples, FrontEnd())
    assert len(shortened) == 32000 and shortened.all()
    assert gaps.restored(Stretch(0, 400)) == Stretch(500, 900)
    assert gaps.restored(Stretch(1400, 2000)) == Stretch(2900, 3500)
    # A word does not reach over a gap for the sake of a few frames.
    assert gaps.restored(Stretch(600, 1020)) == Stretch(1100, 1500)
    assert gaps.restored(Stretch(980, 1400)) == Stretch(2500, 2900)
    assert gaps.restored(Stretch(800, 1200)) == Stretch(1300, 2700)


def test_nothing_is_left_of_silence():
    assert not len(without_zeros(np.zeros(8000, np.int16), FrontEnd())[0])


def test_dithered_or_constant_padding_goes_unless_the_recording_is_as_quiet():
    random = np.random.default_rng(0)
    dither = random.integers(-1, 2, 8000, np.int16)
    sound = random.integers(20, 200, 16000, np.int16)
    padded = np.concatenate([dither, sound, np.full(8000, 8, np.int16)])
    shortened, gaps = without_zeros(padded, FrontEnd())
    assert np.array_equal(shortened, sound)
    assert gaps.restored(Stretch(0, 400)) == Stretch(500, 900)
    quiet = np.concatenate([dither, 1 + sound // 40, sound])
    assert np.array_equal(without_zeros(quiet, FrontEnd())[0], quiet)
