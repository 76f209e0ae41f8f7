"""A model for new phones scores speech as the phones that it copied do."""

import numpy as np
import pytest
import toy

from pstrain.hmm import cloning
from pstrain.hmm.scorer import Scorer, Scoring


@pytest.mark.parametrize("kind", [".cont.", ".ptm.", ".semi."])
def test_copies_score_as_their_sources(kind):
    old = toy.model(kind, lengths=(2, 3))
    new = cloning.with_phones(old, {"x": ["C"], "a": ["A"], "b": ["A"], "ab": ["A", "B"]})
    assert new.mdef.phones == ("+N+", "SIL", "a", "ab", "b", "x")
    frames = np.random.default_rng(0).normal(size=(9, 5)).astype(np.float32)
    before, after = (
        Scorer(model, Scoring()).ci_log_likelihoods(frames).reshape(9, -1, 3)
        for model in (old, new)
    )
    assert after[:, [0, 1, 2, 4, 5]] == pytest.approx(before[:, [0, 4, 1, 1, 3]], abs=1e-4)
    assert (new.tmat[3] == [old.tmat[1, 0], *old.tmat[2, 1:]]).all()
    if kind != ".ptm.":  # which has room for only some of the Gaussians of both sources
        assert after[:, 3] == pytest.approx(before[:, [1, 2, 2], [0, 1, 2]], abs=1e-4)
