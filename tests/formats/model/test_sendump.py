import logging

import decoder_files
import numpy as np
import pytest
from model_files import EN_US

from pstrain.errors import InputError
from pstrain.formats.model import parameters


@pytest.mark.parametrize("order", ["<", ">"])
@pytest.mark.parametrize("clustered", [False, True])
@pytest.mark.parametrize("n_senone", [6, 7])
def test_every_layout_is_read_as_weights(tmp_path, order, clustered, n_senone):
    rng = np.random.default_rng(n_senone)
    clusters = rng.integers(160, size=16, dtype=np.uint8)
    indices = rng.integers(16, size=(2, 5, n_senone), dtype=np.uint8)
    stored = (indices, order, clusters) if clustered else (clusters[indices], order)
    (tmp_path / "dump").write_bytes(decoder_files.sendump(*stored))
    expected = 1.0001 ** (-1024.0 * clusters[indices].transpose(2, 0, 1))
    np.testing.assert_allclose(parameters.read_mixw(tmp_path / "dump"), expected, rtol=1e-6)


def test_the_shipped_weights_sum_to_nearly_one_and_need_no_notice(caplog):
    with caplog.at_level(logging.INFO, "pstrain"):
        mixw = parameters.read_mixw(EN_US / "sendump")
    assert mixw.shape == (5126, 3, 128)
    np.testing.assert_allclose(mixw.sum(axis=2), 0.95, rtol=0, atol=0.05)
    assert not caplog.text


def test_the_loss_of_a_whole_stream_is_noticed(tmp_path):
    (tmp_path / "dump").write_bytes(decoder_files.sendump(np.ones((2, 5, 6), np.uint8))[:-30])
    with pytest.raises(InputError, match="cut short"):
        parameters.read_mixw(tmp_path / "dump")
