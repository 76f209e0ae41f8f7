import numpy as np
import pytest

from pstrain.pronunciation.calibration import context_network
from pstrain.pronunciation.calibration.context_network import N_VIEW, Context, Examples, Weights

STARTS_WORD = np.array([1, 0, 1, 1, 0], bool)
STARTS_SENTENCE = np.array([1, 0, 0, 1, 0], bool)


def test_a_phone_sees_its_neighbours_word_and_sentence_but_no_other_sentence():
    views = Context(STARTS_WORD, STARTS_SENTENCE).views(np.float32([[1], [2], [6], [10], [20]]))
    assert views.T.tolist() == [
        [1, 2, 6, 10, 20],
        [0, 1, 2, 0, 10],
        [2, 6, 0, 20, 0],
        [1.5, 1.5, 6, 15, 15],
        [3, 3, 3, 15, 15],
    ]


def test_the_gradients_are_those_of_the_weighted_cross_entropy():
    rng = np.random.default_rng(0)
    weights = Weights(*(rng.normal(size=shape) for shape in [(4, 2), (2 * N_VIEW + 1, 3), (4, 1)]))
    weights.second[-1] += 5  # so that some units are active
    batch = Examples(rng.normal(size=(5, 3)), STARTS_WORD, STARTS_SENTENCE, *rng.random((2, 5)))

    def loss():
        logits = weights.logits(batch.inputs, Context(STARTS_WORD, STARTS_SENTENCE))
        return batch.weights @ (np.logaddexp(0, logits) - batch.targets * logits)

    for layer, gradient in zip(weights, weights.gradients(batch, np.ones((5, 2))), strict=True):
        assert gradient.any()
        for place in np.ndindex(layer.shape):
            before = loss()
            layer[place] += 1e-7
            assert gradient[place] == pytest.approx((loss() - before) / 1e-7, abs=1e-4)


def test_it_learns_a_rule_about_the_previous_phone_and_ignores_unrated_ones():
    rng = np.random.default_rng(0)
    inputs = rng.normal(5, 3, (6000, 2)).astype(np.float32)
    places = np.arange(len(inputs))
    is_good = np.roll(inputs[:, 0], 1) > 5
    is_rated = (places % 20 > 0) & (rng.random(len(inputs)) < 0.4)
    examples = Examples(
        inputs, places % 4 == 0, places % 20 == 0, *np.float32([is_good & is_rated, is_rated])
    )
    network = context_network.fit(["a", "b"], examples)
    logits = network.logits(inputs[:200], places[:200] % 4 == 0)
    assert np.mean((logits > 0) == is_good[:200]) > 0.9
