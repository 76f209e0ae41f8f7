from pathlib import Path

import numpy as np
import pytest
import soundfile
from scipy.signal import fftconvolve

from pstrain.formats.audio import channels
from pstrain.reporting import once

DEMO = Path(__file__).parents[3] / "etc/demo"
RNG = np.random.default_rng(0)
ONE, OTHER = (
    soundfile.read(min((DEMO / "wav" / voice).iterdir()), dtype="int16")[0].astype(np.float32)
    for voice in ("slt", "awb")
)
OTHER = np.resize(OTHER, len(ONE))
NOISE = RNG.normal(size=len(ONE)).astype(np.float32)
ROOM = RNG.normal(size=6400) * 10 ** (-3 * np.arange(6400) / 6400)  # it rings for 0.4 s


@pytest.fixture(autouse=True)
def one_run():
    with once.run():
        yield


@pytest.mark.parametrize("gain", [-1, -0.6])
def test_where_channels_cancel_one_is_used(caplog, gain):
    stereo = np.c_[ONE, gain * ONE + 500]
    for _ in range(2):
        np.testing.assert_array_equal(channels.mixed_down(stereo, "a.wav"), ONE)
    (message,) = caplog.messages
    assert message.startswith("a.wav: the channels cancel")


@pytest.mark.parametrize(
    "stereo",
    [
        np.c_[ONE, OTHER],
        np.c_[np.r_[ONE, 0.1 * OTHER], np.r_[0.1 * ONE, OTHER]],  # in turns, on two microphones
    ],
)
def test_two_speakers_are_mixed_with_a_warning(caplog, stereo):
    np.testing.assert_allclose(channels.mixed_down(stereo), stereo.mean(axis=1))
    assert "different sound" in caplog.text


@pytest.mark.parametrize(
    "second",
    [
        ONE,
        0.2 * ONE + 20 * NOISE,
        np.roll(ONE, 9),
        0 * ONE,
        5 * NOISE,
        ONE + fftconvolve(ONE, 0.5 * ROOM / np.linalg.norm(ROOM))[: len(ONE)],
    ],
    ids=["same", "quieter", "later", "dead", "unused", "reverberant"],
)
def test_ordinary_stereo_is_mixed_without_a_word(caplog, second):
    stereo = np.c_[ONE, second].astype(np.float32)
    np.testing.assert_allclose(channels.mixed_down(stereo), stereo.mean(axis=1))
    assert not caplog.messages


@pytest.mark.parametrize("n_sample", [0, 1, 5000])
def test_silence_and_scraps_are_mixed(n_sample):
    assert channels.mixed_down(np.zeros((n_sample, 2), np.int16)).shape == (n_sample,)
