import numpy as np
import pytest

from pstrain.frontend.features import FeatureTransform, VectorConfig
from pstrain.kernels.features import loud_sums, stack, subtract

STARTS = np.array([0, 1, 1, 12, 40])
CEPSTRA = np.random.default_rng(0).normal(size=(40, 13)).astype(np.float32)


def test_loud_sums_leave_out_frames_with_negative_c0():
    loud = [part[part[:, 0] >= 0] for part in np.split(CEPSTRA, STARTS[1:-1])]
    sums, counts = loud_sums(CEPSTRA, STARTS)
    np.testing.assert_allclose(sums, [part.sum(0, dtype=float) for part in loud], atol=1e-12)
    assert counts.tolist() == [len(part) for part in loud]


def textbook(name, cepstra):
    def at(offset):
        return cepstra[np.clip(np.arange(len(cepstra)) + offset, 0, len(cepstra) - 1)]

    c, d, long, dd = at(0), at(2) - at(-2), at(4) - at(-4), (at(3) - at(-1)) - (at(1) - at(-3))
    power = [c[:, :1], d[:, :1], dd[:, :1]]
    return np.hstack(
        {
            "1s_c": [c],
            "1s_c_d": [c, d],
            "1s_c_d_dd": [c, d, dd],
            "1s_c_d_ld_dd": [c, d, long, dd],
            "s3_1x39": [c[:, 1:], d[:, 1:], *power, dd[:, 1:]],
            "s2_4x": [c[:, 1:], d[:, 1:], long[:, 1:], *power, dd[:, 1:]],
            "1s_3c": [at(t) for t in range(-3, 4)],
            "6,7:1": [at(t)[:, :6] for t in (-1, 0, 1)] + [at(t)[:, 6:] for t in (-1, 0, 1)],
        }[name]
    )


@pytest.mark.parametrize(
    "name", ["1s_c", "1s_c_d", "1s_c_d_dd", "1s_c_d_ld_dd", "s3_1x39", "s2_4x", "1s_3c", "6,7:1"]
)
def test_features_never_reach_into_the_next_utterance(name):
    expected = np.vstack([textbook(name, part) for part in np.split(CEPSTRA, STARTS[1:-1])])
    np.testing.assert_array_equal(VectorConfig(name).expand(CEPSTRA, STARTS), expected)


def test_the_transform_precedes_the_split_into_streams():
    matrix = np.random.default_rng(1).normal(size=(9, 13)).astype(np.float32)
    settings = VectorConfig("1s_c", transform=FeatureTransform.of(matrix, 6), svspec="3-5/0,2")
    assert settings.lengths == (3, 2)
    expected = (CEPSTRA @ matrix.T)[:, [3, 4, 5, 0, 2]]
    np.testing.assert_allclose(settings.expand(CEPSTRA, STARTS), expected, atol=1e-5)


@pytest.mark.parametrize(
    ("starts", "term"),
    [([0, 41], [0, 13, 1]), ([0, 30, 20, 40], [0, 13, 1]), ([0, 40], [1, 14, 1])],
)
def test_stack_refuses_to_read_outside_the_cepstra(starts, term):
    terms = np.array([[*term, 0, 0, 0, 0]], np.int32)
    with pytest.raises(ValueError, match=r"ascend|disagree"):
        stack(CEPSTRA, np.array(starts), terms, np.empty_like(CEPSTRA))


@pytest.mark.parametrize("loud_only", [False, True])
def test_each_utterance_loses_its_own_mean(loud_only):
    rng, starts = np.random.default_rng(0), np.array([0, 4, 4, 30])
    cepstra, means = (rng.normal(size=(n, 13)).astype(np.float32) for n in (30, 3))
    is_changed = (cepstra[:, :1] >= 0) | (not loud_only)
    expected = cepstra - np.repeat(means, np.diff(starts), axis=0) * is_changed
    subtract(cepstra, starts, means, loud_only)
    np.testing.assert_array_equal(cepstra, expected)
