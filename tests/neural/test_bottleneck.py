"""The network that turns hidden states into features."""

import numpy as np
from scipy.special import log_softmax

from pstrain.gmm import lda
from pstrain.neural import bottleneck, realignment
from pstrain.neural.bottleneck import Affine


def test_the_gradients_are_those_of_the_cross_entropy():
    rng = np.random.default_rng(0)
    layers = [
        Affine(rng.normal(size=(n, m)), rng.normal(size=m)) for n, m in [(4, 6), (6, 2), (2, 3)]
    ]
    inputs = rng.normal(size=(5, 4))
    gains = rng.choice([0, 1.25], (5, 6))
    labels = rng.integers(3, size=5)

    def loss():
        logits = layers[2](layers[1](gains * np.maximum(layers[0](inputs), 0)))
        return -log_softmax(logits, axis=1)[np.arange(5), labels].sum()

    slopes = bottleneck.gradients(*layers, inputs, gains, labels)
    parameters = [values for layer in layers for values in layer]
    for values, slope in zip(parameters, slopes, strict=True):
        for index in np.ndindex(values.shape):
            before = loss()
            values[index] += 1e-6
            np.testing.assert_allclose((loss() - before) / 1e-6, slope[index], atol=1e-3)
            values[index] -= 1e-6


def test_it_separates_classes_that_no_linear_projection_can():
    rng = np.random.default_rng(0)
    reduced = rng.choice([-3, 3], (5000, 2)).astype(np.float32)
    labels = (reduced[:, 0] == reduced[:, 1]).astype(np.int32)
    network = bottleneck.train(Affine(np.eye(2), np.zeros(2)), reduced, labels, n_feature=2)
    features = network.features(reduced)
    means = np.array([features[labels == label].mean(axis=0) for label in (0, 1)])
    nearest = np.linalg.norm(features[:, np.newaxis] - means, axis=2).argmin(axis=1)
    assert np.mean(nearest == labels) > 0.99


def test_a_layer_can_take_in_the_decorrelation_of_its_output():
    rng = np.random.default_rng(0)
    labels = rng.integers(4, size=4000)
    inputs = rng.normal(size=(4000, 3)) * rng.uniform(0.5, 2, (4, 3))[labels] + labels[:, None]
    layer = Affine(rng.normal(size=(3, 3)), rng.normal(size=3))
    classes = lda.merged([lda.of_frames(layer(inputs), labels, pooled=False)], 3, pooled=False)
    outputs = layer.followed_by(lda.decorrelation(classes), layer(inputs).mean(axis=0))(inputs)
    np.testing.assert_allclose(outputs.mean(axis=0), 0, atol=1e-4)
    groups = [outputs[labels == label].T for label in range(4)]
    pooled = np.average([np.var(group, axis=1) for group in groups], axis=0, weights=classes.sizes)
    np.testing.assert_allclose(pooled, 1, atol=1e-3)
    np.testing.assert_allclose([np.corrcoef(group) for group in groups], [np.eye(3)] * 4, atol=0.1)


def test_realignment_moves_boundaries_to_where_the_states_change():
    rng = np.random.default_rng(0)
    senones = np.arange(300) % 5
    edges = 2 * np.cumsum([0, *rng.integers(3, 8, 300)])
    truth = np.repeat(senones, np.diff(edges))
    edges[1:-1] += rng.integers(-2, 3, 299)
    given = np.repeat(senones, np.diff(edges))
    states = 10 * np.eye(5)[truth[::2]] + rng.normal(size=(len(truth) // 2, 5))
    assert np.mean(given == truth) < 0.9
    assert np.mean(realignment.realigned(states, given) == truth) > 0.99
