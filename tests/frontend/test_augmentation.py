import numpy as np
import pytest
import soundfile
from support import ours, refusal

from pstrain.formats.features import mfc
from pstrain.frontend import augmentation
from pstrain.frontend.augmentation import Degradation
from pstrain.frontend.settings import FrontEnd

TONE = (3000 * np.sin(np.arange(16000) / 3)).astype(np.int16)


def only(monkeypatch, kind):
    for name in "REVERBERATION", "NOISE", "CLIPPED":
        monkeypatch.setattr(augmentation, f"{name}_SHARE", name == kind)


def test_the_seed_decides_and_digital_silence_stays():
    samples = np.r_[np.zeros(800, np.int16), TONE]
    results = [Degradation(seed).apply(samples, FrontEnd()) for seed in [*range(1, 13), 1]]
    np.testing.assert_array_equal(results[0], results[-1])
    assert len({each.tobytes() for each in results}) > 6
    assert all(len(each) == len(samples) and not each[:800].any() for each in results)


@pytest.mark.parametrize("seed", range(1, 6))
def test_noise_and_clipping_stay_in_their_ranges(monkeypatch, seed):
    only(monkeypatch, "NOISE")
    noise = Degradation(seed).apply(TONE, FrontEnd()) - TONE
    assert 6 <= 20 * np.log10(TONE.std() / noise.std()) <= 30
    only(monkeypatch, "CLIPPED")
    assert np.mean(abs(Degradation(seed).apply(TONE, FrontEnd())) == 32768) > 0.5


def test_the_users_noises_and_rooms_are_used(monkeypatch, tmp_path):
    for name, samples in (
        ("noises", np.sin(np.arange(9000) * np.pi / 4)),
        ("rooms", [0, 0.8, 0, 0.6]),
    ):
        (tmp_path / name).mkdir()
        soundfile.write(tmp_path / name / "a.wav", samples, 16000, "FLOAT")
    degradation = Degradation.of(1, tmp_path / "noises", tmp_path / "rooms")
    only(monkeypatch, "NOISE")
    assert abs(np.fft.rfft(degradation.apply(TONE, FrontEnd()) - TONE)).argmax() == 2000
    only(monkeypatch, "REVERBERATION")
    expected = np.convolve(TONE, [0.8, 0, 0.6])[:-2]
    np.testing.assert_allclose(degradation.apply(TONE, FrontEnd()), expected, atol=0.1)


def test_sphinx_fe_degrades_on_request(tmp_path):
    soundfile.write(tmp_path / "a.wav", TONE, 16000)
    for seed in range(7):
        ours("sphinx_fe", i=tmp_path / "a.wav", o=tmp_path / f"{seed}.mfc", degrade=seed)
    clean, *others = (mfc.read(tmp_path / f"{seed}.mfc", 13) for seed in range(7))
    assert max(abs(each - clean).max() for each in others) > 1
    (empty := tmp_path / "empty").mkdir()
    paths = {"i": tmp_path / "a.wav", "o": tmp_path / "b.mfc", "noisedir": empty}
    assert "need -degrade" in refusal("sphinx_fe", **paths)
    assert "holds no recordings" in refusal("sphinx_fe", **paths, degrade=1)


@pytest.mark.parametrize(("n_sample", "n_response"), [(1, 9000), (5000, 4096), (9000, 2049)])
def test_convolving_by_blocks_is_plain_convolution(n_sample, n_response):
    samples, response = (np.random.default_rng(n).normal(size=n) for n in (n_sample, n_response))
    result = augmentation._convolved(samples.astype("f"), response.astype("f"))
    np.testing.assert_allclose(result, np.convolve(samples, response)[:n_sample], atol=1e-3)


@pytest.mark.parametrize("shift", [0, 3, 6])
@pytest.mark.parametrize("n_sample", [2, 7, 25])
def test_a_noise_is_looped(shift, n_sample):
    sound = np.arange(7.0)
    expected = np.resize(np.roll(sound, shift), n_sample)
    np.testing.assert_array_equal(augmentation._looped(sound, shift, n_sample), expected)
