import shutil
from types import SimpleNamespace

import numpy as np
import pytest

from pstrain.storage.spool import Spool

GIB = 2**30


@pytest.mark.parametrize(("n_free", "n_kept"), [(GIB // 2, 0), (GIB, 0), (GIB + 12_000, 3)])
def test_most_of_the_disk_is_left_to_the_project(tmp_path, monkeypatch, n_free, n_kept):
    array = np.arange(250, dtype=np.float32)
    kept = []
    monkeypatch.setattr(
        shutil, "disk_usage", lambda _: SimpleNamespace(free=n_free - len(kept) * array.nbytes)
    )
    spool = Spool(tmp_path)
    while len(kept) < 10 and (spooled := spool.add(array)):
        kept.append(spooled)
    assert len(kept) == n_kept
    assert all(np.array_equal(spooled.read(), array) for spooled in kept)
