import numpy as np
import pytest
from sounds import bursts

from pstrain.frontend.cepstra import cepstra
from pstrain.frontend.settings import FrontEnd
from pstrain.kernels.cepstra import Analyser


def energies_of(samples, n_frame, window, filters, shift, remove_dc):
    emphasised = samples - 0.97 * np.append(0, samples)[:-1]
    padded = np.pad(emphasised, (0, n_frame * shift + len(window)))
    frames = padded[shift * np.arange(n_frame)[:, None] + np.arange(len(window))]
    frames -= remove_dc * frames.mean(axis=1, keepdims=True)
    spectra = np.fft.rfft(frames * window, 2 * filters.shape[1])[:, :-1]
    return np.abs(spectra) ** 2 @ filters.T


def track_noise(energies):
    """Return the gains, and the levels that silence removal uses."""

    def envelope(old, new):
        return np.where(new >= old, 0.995 * old + 0.005 * new, (old + new) / 2)

    index = np.arange(energies.shape[1])
    near = np.abs(index[:, None] - index) <= 4
    gains, levels = np.zeros_like(energies), np.zeros((len(energies), 2))
    for t, energy in enumerate(energies):
        if t == 0:
            power, noise, floor, peak = energy, energy / 20, energy / 20, 0
        power = 0.7 * power + 0.3 * energy
        noise = envelope(noise, power)
        excess = np.maximum(power - noise, 1)
        floor = envelope(floor, excess)
        masked = np.where(excess < 0.85**2 * peak, 0.2 * 0.85 * peak, excess)
        peak = np.maximum(0.85 * peak, excess)
        gains[t] = near @ (np.maximum(masked, floor) / power).clip(1 / 20, 20) / near.sum(axis=1)
        levels[t] = (power / noise).max(), excess.sum()
    return gains, levels


def tables(width=410, n_fft=512, n_filter=25, n_out=13):
    rng = np.random.default_rng(0)
    filters = rng.random((n_filter, n_fft // 2)) * (rng.random((n_filter, n_fft // 2)) < 0.7)
    transform = rng.normal(size=(n_out, n_filter)) / n_filter
    return [table.astype(np.float32) for table in (np.hamming(width), filters, transform)]


@pytest.mark.usefixtures("vector_path")
@pytest.mark.parametrize("dtype", [np.int16, np.float32])
@pytest.mark.parametrize(("remove_dc", "remove_noise"), [(False, True), (True, False)])
@pytest.mark.parametrize(
    ("n_frame", "shift", "sizes"),
    [
        (0, 160, (410, 512, 25, 13)),
        (1, 160, (410, 512, 25, 13)),
        (53, 160, (410, 512, 25, 13)),
        (32, 81, (205, 256, 17, 17)),
        (19, 441, (1130, 2048, 40, 1)),
        (70, 16, (16, 16, 3, 2)),
    ],
)
def test_analyse_follows_the_formulas(n_frame, shift, sizes, remove_dc, remove_noise, dtype):
    window, filters, transform = tables(*sizes)
    samples = (bursts(max(n_frame * shift - 5, 0)) + 200).astype(dtype)
    energies = energies_of(samples, n_frame, window, filters, shift, remove_dc)
    gains, expected_levels = track_noise(energies)
    expected = np.log(energies * (gains if remove_noise else 1) + 1e-4) @ transform.T

    out, levels = np.empty(expected.shape, np.float32), np.empty((n_frame, 2), np.float32)
    analyser = Analyser(window, filters, transform, shift, 0.97, remove_dc, remove_noise)
    assert analyser.analyse(samples, out, levels) == 0
    np.testing.assert_allclose(out, expected, rtol=0, atol=5e-5)
    np.testing.assert_allclose(levels, expected_levels, rtol=1e-3)


@pytest.mark.usefixtures("vector_path")
def test_frames_of_zeros_are_counted_and_stay_finite():
    window, filters, transform = tables()
    samples = np.concatenate([np.zeros(160 * 20 + 410, np.int16), bursts(800)])
    out = np.empty((25, 13), np.float32)
    assert Analyser(window, filters, transform, 160, 0.97, False, True).analyse(samples, out) == 21
    np.testing.assert_allclose(out[20], np.log(1e-4) * transform.sum(axis=1), atol=1e-5)
    assert np.isfinite(out).all()


@pytest.mark.parametrize(("shift", "width", "n_fft"), [(0, 8, 8), (9, 8, 8), (4, 9, 8), (4, 8, 12)])
def test_impossible_sizes_are_refused(shift, width, n_fft):
    with pytest.raises(ValueError, match="shift <= width"):
        Analyser(*tables(width, n_fft), shift, 0.97, False, False)


@pytest.mark.parametrize(("out", "levels"), [((5, 12), (5, 2)), ((5, 13), (4, 2))])
def test_outputs_of_the_wrong_shape_are_refused(out, levels):
    analyser = Analyser(*tables(), 160, 0.97, False, False)
    with pytest.raises(ValueError, match="disagree in shape"):
        analyser.analyse(bursts(), np.empty(out, np.float32), np.empty(levels, np.float32))


def test_whole_and_float_samples_give_the_same_bytes(vector_path):
    samples = np.random.default_rng(0).integers(-9000, 9000, 4000).astype(np.int16)
    for n in range(3900, 4000):  # the last few samples are not done in vectors
        whole, real = (cepstra(samples[:n].astype(kind), FrontEnd()) for kind in ("i2", "f4"))
        assert whole.tobytes() == real.tobytes()
