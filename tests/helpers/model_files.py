"""Small random model files, and comparisons of them, for the tests of the model programs."""

from pathlib import Path

import numpy as np
import pocketsphinx

from pstrain.formats.model import mdef, parameters

EN_US = Path(pocketsphinx.get_model_path()) / "en-us/en-us"


def random_streams(rng, n_codebook, n_density, lengths, n_axis=1):
    shapes = [(n_codebook, n_density, *[length] * n_axis) for length in lengths]
    return [rng.normal(size=shape).astype(np.float32) for shape in shapes]


def covariances(variances):
    """Full matrices with these diagonals."""
    return [
        stream[..., np.newaxis] * np.eye(stream.shape[2]) + 0.01 * (1 - np.eye(stream.shape[2]))
        for stream in variances
    ]


def base_rows(n_phone):
    return [(phone, -1, -1, -1) for phone in range(n_phone)]


def untied_mdef(phones, n_state, triphones=()):
    rows = np.vstack([base_rows(len(phones)), *triphones]).astype(np.int32)
    senones = np.arange(len(rows) * n_state, dtype=np.int32).reshape(-1, n_state)
    is_filler = np.array([phone == "SIL" for phone in phones])
    return mdef.ModelDef(
        tuple(phones), is_filler, rows, rows[:, 0], senones, senones.size, len(phones)
    )


def folders(parent, *names):
    for name in names:
        (parent / name).mkdir()
    return [parent / name for name in names]


def assert_same_gaussians(path, expected, rtol=1e-5, atol=1e-6):
    """`expected` is another file, or the streams themselves."""
    expected = parameters.read_gaussians(expected) if isinstance(expected, Path) else expected
    for found, wanted in zip(parameters.read_gaussians(path), expected, strict=True):
        assert found.shape == wanted.shape
        np.testing.assert_allclose(found, wanted, rtol=rtol, atol=atol)


def assert_same_weights(path, expected, rtol=1e-5, atol=0):
    """For weights, transitions and density counts, which share one layout."""
    expected = parameters.read_mixw(expected) if isinstance(expected, Path) else expected
    found = parameters.read_mixw(path)
    assert found.shape == np.shape(expected)
    np.testing.assert_allclose(found, expected, rtol=rtol, atol=atol)


def assert_same_model(folder, expected, atol=1e-6):
    for name in "means", "variances":
        assert_same_gaussians(folder / name, expected / name, atol=atol)
    for name in "mixture_weights", "transition_matrices":
        assert_same_weights(folder / name, expected / name)
