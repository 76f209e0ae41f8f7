"""Tempering a model for the decoder, and recovering the trained model."""

import numpy as np
import pytest
from scipy.stats import norm

from pstrain.errors import InputError
from pstrain.formats.model import parameters
from pstrain.hmm import tempering
from pstrain.hmm.tempering import MixtureParameters

N_SENONE, N_DENSITY, LENGTH = 50, 6, 40


@pytest.fixture
def trained():
    """Mixtures whose widths differ between senones, and within each."""
    rng = np.random.default_rng(0)
    log_widths = rng.normal(0, 0.15, (N_SENONE, 1, 1)) + rng.normal(
        0, 0.2, (N_SENONE, N_DENSITY, 1)
    )
    variances = np.exp(log_widths + rng.normal(1, 0.2, (N_SENONE, N_DENSITY, LENGTH)))
    counts = rng.uniform(5, 100, (N_SENONE, 1, N_DENSITY))
    return MixtureParameters([variances.astype(np.float32)], counts.astype(np.float32))


def scores_of_typical_frames(mixtures, trained):
    """Return each weighted Gaussian's log likelihood, one trained deviation from its mean."""
    weights = mixtures.mixw[:, 0] / mixtures.mixw.sum(axis=2)
    densities = norm.logpdf(np.sqrt(trained.variances[0]), scale=np.sqrt(mixtures.variances[0]))
    return np.log(weights) + densities.sum(axis=2)


@pytest.mark.parametrize("temperature", [1.3, 2])
def test_log_likelihoods_are_divided_by_the_temperature(trained, temperature):
    tempered = tempering.applied(trained, tempering.planned(trained, temperature))
    widened = trained._replace(variances=[temperature * trained.variances[0]])
    wanted = scores_of_typical_frames(trained, trained) / temperature
    # A constant that is added to every score does not affect the decoder.
    error, error_by_widening = (
        np.std(scores_of_typical_frames(mixtures, trained) - wanted)
        for mixtures in (tempered, widened)
    )
    assert error < 0.3 * error_by_widening
    np.testing.assert_allclose(tempered.mixw.sum(axis=2), trained.mixw.sum(axis=2), 1e-5)


@pytest.mark.parametrize("temperature", [1.01, 1.6, 4])
def test_the_files_give_back_the_trained_model(trained, temperature, tmp_path):
    variances, counts = trained.variances[0], trained.mixw
    variances[0, 2:] = counts[0, 0, 2:] = 0  # a mixture that is not full
    variances[1] = counts[1] = 0  # a senone that had no frames
    counts[2, 0, 0] = 0  # a Gaussian that kept its old values
    variances[3, 0] = 1e-3  # digital silence
    two_streams = MixtureParameters(
        [variances, 9 * variances[..., :7]], np.hstack([counts, counts])
    )
    plan = tempering.planned(two_streams, temperature)
    paths = tmp_path / "variances", tmp_path / "mixture_weights"
    tempering.write(tempering.applied(two_streams, plan), plan, *paths)

    stored = MixtureParameters(parameters.read_gaussians(paths[0]), parameters.read_mixw(paths[1]))
    assert tempering.stated_in(paths[0], stored) == plan
    recovered = tempering.undone(stored, plan)
    for stream, wanted in zip(recovered.variances, two_streams.variances, strict=True):
        np.testing.assert_allclose(stream, wanted, 1e-3)
    np.testing.assert_allclose(recovered.mixw, two_streams.mixw, 1e-3)


def test_a_part_of_a_model_is_tempered_as_in_the_whole(trained):
    plan = tempering.planned(trained, 1.6)
    part = tempering.applied(MixtureParameters([trained.variances[0][:3]], trained.mixw[:3]), plan)
    assert np.array_equal(part.variances[0], tempering.applied(trained, plan).variances[0][:3])


@pytest.mark.parametrize("text", ["", "hot", "1,0", "1.5", "1.5,nan", "1e9,0", "1.5,0,0"])
def test_a_damaged_header_is_refused(trained, text, tmp_path):
    path = tmp_path / "variances"
    parameters.write_gaussians(path, trained.variances, {"tempering": text})
    with pytest.raises(InputError, match="its header has a damaged line"):
        tempering.stated_in(path, trained)
