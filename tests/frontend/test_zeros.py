import numpy as np
import pytest
from sounds import RECIPE, bursts

from pstrain.formats.audio import audio_file
from pstrain.frontend.cepstra import analyse, cepstra
from pstrain.frontend.features import VectorConfig
from pstrain.frontend.settings import FrontEnd

FRONT_END, STATIC = FrontEnd(**RECIPE), VectorConfig("1s_c")
CLEAN = bursts(16000) | 1


def with_zeros(place, n_zero):
    return np.insert(CLEAN, place, np.zeros(n_zero, np.int16))


@pytest.mark.parametrize("samples", [CLEAN, with_zeros(5000, 409), 0 * CLEAN, CLEAN / 1000])
def test_cepstra_are_untouched_without_both_a_stretch_and_sound(samples):
    assert cepstra(samples, FRONT_END).tobytes() == analyse(samples, FRONT_END).cepstra.tobytes()


@pytest.mark.parametrize(("place", "first"), [(0, 0), (8000, 49), (16000, 99)])
def test_zeros_change_no_other_frame(place, first):
    features = STATIC.compute(cepstra(with_zeros(place, 8000), FRONT_END))
    others = np.delete(features, np.s_[first : first + 50], axis=0)
    np.testing.assert_array_equal(others, STATIC.compute(cepstra(CLEAN, FRONT_END)))
    filled = features[first : first + 50]
    assert filled.std(axis=0).min() > 0.1
    assert others[:, 0].min() < filled[:, 0].mean() < np.median(others[:, 0])


def test_any_stretches_keep_the_number_of_frames_and_their_places():
    rng = np.random.default_rng(0)
    for _ in range(100):
        samples = CLEAN.copy()
        for start in rng.integers(-2000, 16000, size=5):
            samples[max(start, 0) : max(start + rng.integers(4000), 0)] = 0
        ours, plain = cepstra(samples, FRONT_END), analyse(samples, FRONT_END).cepstra
        assert ours.shape == plain.shape
        is_blank = plain[:, 0] < -45
        inner = is_blank[:-2] & is_blank[2:] & is_blank[1:-1]
        assert (ours[1:-1][inner, 0] < -45).all()


def test_trimming_leaves_blank_frames_only_where_an_end_has_no_pause():
    loud = np.tile(bursts(2000)[1000:], 8)
    pause = np.tile(CLEAN[:100], 40)
    for samples, n_added in (np.r_[pause, loud, pause], 0), (np.r_[pause, loud[:-500]], 15):
        trimmed = analyse(np.pad(samples, 8000), FRONT_END, "trim").cepstra
        plain = cepstra(samples, FRONT_END)
        assert len(trimmed) == len(plain) + n_added
        np.testing.assert_array_equal(trimmed[: len(plain)], plain)


def test_resampled_zeros_count_too():
    samples = audio_file.resampled(np.pad(bursts(44100), 44100), 44100, 16000)
    assert analyse(samples, FRONT_END, "skip").n_silent >= 196


def test_frames_of_zeros_from_any_front_end_are_filled_repeatably():
    plain = analyse(with_zeros(0, 8000), FRONT_END).cepstra
    assert not plain[:40].std(axis=0, dtype=float).any()
    assert STATIC.compute(plain)[:40].std(axis=0).min() > 0.1
    np.testing.assert_array_equal(STATIC.compute(plain), STATIC.compute(plain))


def test_a_recording_of_nothing_but_zeros_stays_constant():
    assert not np.ptp(STATIC.compute(cepstra(0 * CLEAN, FRONT_END)), axis=0).any()
