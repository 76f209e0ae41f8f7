import numpy as np
import pytest
import toy

from pstrain.adaptation.fmllr import compensated
from pstrain.hmm.probabilities import normalised
from pstrain.hmm.viterbi import Alignment

SILENCE_ROW = toy.PHONES.index("SIL")


def spoken(model, n_frame, row=None):
    """Return a random path, and frames drawn from its senones."""
    rng = np.random.default_rng(0)
    rows = rng.integers(5, len(model.mdef.triphones), n_frame) if row is None else [row] * n_frame
    states = rng.integers(3, size=n_frame)
    senones, streams = model.mdef.senones[rows, states], []
    for f, (means, variances) in enumerate(zip(model.means, model.variances, strict=True)):
        densities = rng.multinomial(1, normalised(model.mixw[senones, f])).argmax(axis=1)
        chosen = model.codebooks[senones], densities
        streams.append(rng.normal(means[chosen], np.sqrt(variances[chosen])))
    return np.hstack(streams, dtype="f4"), Alignment(
        [], [], [], np.array(rows), states, *np.zeros((2, n_frame))
    )


@pytest.mark.parametrize(("kind", "lengths"), [(".cont.", (3,)), (".ptm.", (2, 3))])
def test_a_gain_and_an_offset_are_undone(kind, lengths):
    model = toy.model(kind, lengths)
    frames, path = spoken(model, 20_000)
    assert np.abs(compensated(0.6 * frames + 0.8, path, model) - frames).mean() < 0.05


def test_a_few_frames_change_little_and_silence_nothing():
    model = toy.model()
    frames, path = spoken(model, 5)
    assert np.abs(compensated(frames + 2, path, model) - frames).mean() > 1.6
    frames, path = spoken(model, 200, SILENCE_ROW)
    np.testing.assert_array_equal(compensated(frames + 2, path, model), frames + 2)


def test_a_ruined_phone_hardly_moves_the_others():
    model = toy.model()
    frames, path = spoken(model, 1000)
    ruined = np.vstack([frames[:-10], frames[-10:] - 1000])
    assert np.abs(compensated(ruined, path, model) - frames)[:-10].mean() < 0.1
