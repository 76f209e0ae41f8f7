"""Whatever reads a tempered model must work as it does with the model that was trained."""

import shutil

import numpy as np
import pytest
import stock_counts
from support import model_flags, ours, refusal

from pstrain.hmm import model as models
from pstrain.hmm.model import ModelPaths
from pstrain.model import AcousticModel


@pytest.fixture
def plain(stock_an4, tmp_path):
    return normalised(stock_an4, tmp_path / "plain", temperature=1)


@pytest.fixture
def tempered(stock_an4, tmp_path):
    return normalised(stock_an4, tmp_path / "tempered", temperature=1.6)


def normalised(stock_an4, folder, **flags):
    source = stock_an4 / "tied4"
    ours(
        "norm", accumdir=source / "counts", varprior=10, **model_flags(new(folder, source)), **flags
    )
    return folder


def new(folder, source):
    folder.mkdir()
    shutil.copyfile(source / "mdef", folder / "mdef")
    return folder


def temperature_of(folder):
    _, how = models.read_as_stored(ModelPaths.in_folder(folder))
    return how.temperature if how else 1


def assert_trained_alike(first, second):
    one, other = (AcousticModel.load(folder).hmm() for folder in (first, second))
    np.testing.assert_allclose(one.means, other.means, atol=1e-3)
    np.testing.assert_allclose(one.variances, other.variances, 1e-3, 1e-4)
    np.testing.assert_allclose(one.mixw, other.mixw, 1e-3, 1e-5)


def test_the_decoder_gets_wider_gaussians_and_pstrain_the_trained_ones(plain, tempered):
    assert_trained_alike(plain, tempered)
    before, after = (AcousticModel.load(folder).variances for folder in (plain, tempered))
    assert np.median(after[before > 0] / before[before > 0]) == pytest.approx(1.6, 0.05)


def test_splitting_starts_from_the_trained_model(plain, tempered):
    results = [new(source / "split", source) for source in (plain, tempered)]
    for result in results:
        source = result.parent
        flags = model_flags(source, "in") | model_flags(result, "out")
        del flags["intmatfn"], flags["outtmatfn"]
        ours("inc_comp", **flags, dcountfn=source / "mixture_weights", ninc=2)
        shutil.copy(source / "transition_matrices", result)
    assert_trained_alike(*results)


def test_map_adapts_the_trained_model_and_tempers_the_result(
    stock, stock_an4, once, plain, tempered
):
    counts = stock_counts.gather(stock, stock_an4, once, "tied4", two_pass=False)
    results = [new(source / "adapted", source) for source in (plain, tempered)]
    for result in results:
        ours(
            "map_adapt", **model_flags(result.parent), **model_flags(result, "map"), accumdir=counts
        )
    assert_trained_alike(*results)
    assert [temperature_of(result) for result in results] == [1, 1.6]


def test_a_model_with_new_parameters_is_saved_tempered(plain, tempered, tmp_path):
    model = AcousticModel.load(tempered)
    model.with_hmm(model.hmm()).save(tmp_path / "saved")
    assert temperature_of(tmp_path / "saved") == 1.6
    assert_trained_alike(plain, tmp_path / "saved")


def test_a_caller_s_variances_are_used_and_saved_as_they_are(tempered, tmp_path):
    model = AcousticModel.load(tempered)
    model.variances *= 1.5
    model.save(tmp_path / "saved")
    for changed in model, AcousticModel.load(tmp_path / "saved"):
        assert np.array_equal(changed.hmm().variances[0], model.variances)


def test_shared_codebooks_cannot_be_tempered(stock, stock_an4, once, tmp_path):
    counts = stock_counts.gather(stock, stock_an4, once, "semi", two_pass=False)
    message = refusal("norm", accumdir=counts, **model_flags(tmp_path), temperature=2)
    assert "-temperature needs continuous mixtures" in message
    assert not list(tmp_path.iterdir())
