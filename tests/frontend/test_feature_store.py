import pickle

import numpy as np
import pytest

from pstrain.formats.features import mfc
from pstrain.formats.text.control import ControlEntry
from pstrain.frontend import feature_store
from pstrain.frontend.feature_store import CepstrumFiles
from pstrain.frontend.features import VectorConfig
from pstrain.storage import memo, spool


@pytest.fixture
def chunks_of(tmp_path):
    """Return the chunks of the first few of three files, each of which fills a chunk."""
    for name in "abc":
        mfc.write(tmp_path / f"{name}.mfc", np.random.default_rng(ord(name)).random((4096, 13)))
    entries = tuple(ControlEntry(name, name) for name in "abc")
    source = CepstrumFiles(tmp_path, ".mfc")
    return lambda n_file: feature_store.chunks(entries[:n_file], source, VectorConfig())


@pytest.mark.parametrize(("megabytes", "spool_bytes"), [(100, 0), (0, 2**30), (2, 0), (16, 2**20)])
def test_features_are_computed_once_if_there_is_room_anywhere(
    chunks_of, tmp_path, monkeypatch, megabytes, spool_bytes
):
    expected = [chunk.features() for chunk in chunks_of(3)]
    monkeypatch.setattr(spool, "MAX_BYTES", spool_bytes)
    with memo.remembering(megabytes), spool.in_folder(tmp_path):
        first = [chunk.features() for chunk in chunks_of(2)]
        longer = chunks_of(3)
        longer[2].features()
        for path in tmp_path.iterdir():
            path.unlink()
        assert all(map(np.array_equal, first, expected))
        for chunk, features in zip(longer, expected, strict=True):
            np.testing.assert_array_equal(chunk.features(), features)
        assert len(pickle.dumps(longer[0])) < 9999  # a cluster's worker is sent no features


def test_features_are_computed_again_if_the_spool_cannot_be_written(chunks_of, tmp_path):
    with memo.remembering(0), spool.in_folder(tmp_path / "missing"):
        (chunk,) = chunks_of(1)
        np.testing.assert_array_equal(chunk.features(), chunk.features())
        assert chunk.cache.get() is None


def test_forgotten_features_are_not_shared(chunks_of, tmp_path):
    with memo.remembering():
        (old,) = chunks_of(1)
        before = old.features()
        mfc.write(tmp_path / "a.mfc", np.ones((4096, 13)))
        memo.forget()
        assert not np.array_equal(chunks_of(1)[0].features(), before)
