"""The small network that turns an encoder's long hidden states into short feature vectors.

It has three layers. The first is linear, and comes from LDA. The second has rectified linear units.
The third is linear again, and is the bottleneck. During training, a fourth layer predicts each
frame's senone from the bottleneck.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pstrain.arrays import Float32, Floats, Int32, Ints

_N_HIDDEN = 512
_BATCH_FRAMES = 512
_MOST_STEPS = 3000
_MOST_EPOCHS = 8
_WARM_UP_STEPS = 50
_LEARNING_RATE = 0.002
_WEIGHT_DECAY = 0.05
_MOMENTUM = 0.9
_SQUARE_DECAY = 0.99  # of Adam's running mean of the squared gradient
# Noise and dropout keep the network from learning the few voices of the training set.
_INPUT_NOISE = 0.5  # in within-class standard deviations
_DROPOUT = 0.2
_LOWEST_LOGIT = -30  # lower ones would give denormal probabilities, which are very slow


class Affine(NamedTuple):
    """A linear layer, which maps a row of values to row @ weights + bias."""

    weights: Float32  # (n_in, n_out)
    bias: Float32

    def __call__(self, rows: Float32) -> Float32:
        return rows @ self.weights + self.bias

    def followed_by(self, matrix: Floats, mean: Floats) -> "Affine":
        """Return one layer that also subtracts `mean` from its output, and applies `matrix`."""
        weights = self.weights @ matrix.T
        bias = (self.bias - mean) @ matrix.T
        return Affine(weights.astype(np.float32), bias.astype(np.float32))


class Bottleneck(NamedTuple):
    """The three layers from hidden states to features."""

    reduction: Affine
    hidden: Affine
    output: Affine

    def features(self, reduced: Float32) -> Float32:
        """Return the features of some frames, given the first layer's output for them."""
        return self.output(np.maximum(self.hidden(reduced), 0))


def train(reduction: Affine, reduced: Float32, labels: Int32, n_feature: int) -> Bottleneck:
    """Train the layers after `reduction` to tell the classes in `labels` apart.

    `reduced` is the output of `reduction` for each frame. The same input gives the same network.
    """
    rng = np.random.default_rng(0)
    n_input = reduced.shape[1]
    hidden = _random_layer(rng, n_input, _N_HIDDEN, gain=0.7)
    output = _random_layer(rng, _N_HIDDEN, n_feature)
    classifier = _random_layer(rng, n_feature, labels.max() + 1)
    batches = list(_batches(rng, len(labels)))
    optimiser = AdamW([*hidden, *output, *classifier])
    for number, frames in enumerate(batches):
        noise = rng.standard_normal((len(frames), n_input), np.float32)
        inputs = reduced[frames] + _INPUT_NOISE * noise
        is_kept = rng.random((len(frames), _N_HIDDEN), np.float32) > _DROPOUT
        gains = is_kept * np.float32(1 / (1 - _DROPOUT))
        slopes = gradients(hidden, output, classifier, inputs, gains, labels[frames])
        share = min(1, (number + 1) / _WARM_UP_STEPS) * (1 - number / len(batches))
        optimiser.step(slopes, share * _LEARNING_RATE)
    return Bottleneck(reduction, hidden, output)


def gradients(
    hidden: Affine,
    output: Affine,
    classifier: Affine,
    inputs: Float32,
    gains: Float32,
    labels: Int32,
) -> list[Float32]:
    """Return the gradient of the summed cross-entropy for each layer's weights and bias, in order.

    `gains` multiplies the hidden units. It is 0 for a unit that is dropped out.
    """
    sums = hidden(inputs)
    slopes = gains * (sums > 0)
    units = sums * slopes
    features = output(units)
    logits = classifier(features)
    at_logits = np.exp(np.maximum(logits - logits.max(axis=1, keepdims=True), _LOWEST_LOGIT))
    at_logits /= at_logits.sum(axis=1, keepdims=True)
    at_logits[np.arange(len(labels)), labels] -= 1
    at_features = at_logits @ classifier.weights.T
    at_sums = (at_features @ output.weights.T) * slopes
    result = []
    for below, above in (inputs, at_sums), (units, at_features), (features, at_logits):
        result += [below.T @ above, above.sum(axis=0)]
    return result


def _random_layer(rng: np.random.Generator, n_in: int, n_out: int, gain: float = 1) -> Affine:
    weights = rng.standard_normal((n_in, n_out), np.float32) * np.float32(gain / math.sqrt(n_in))
    return Affine(weights, np.zeros(n_out, np.float32))


def _batches(rng: np.random.Generator, n_frame: int) -> Iterator[Ints]:
    """Yield the frames of each training step. Each epoch has the frames in a new order."""
    steps_in_epoch = math.ceil(n_frame / _BATCH_FRAMES)
    n_epoch = min(_MOST_EPOCHS, math.ceil(_MOST_STEPS / steps_in_epoch))
    order = np.concatenate([rng.permutation(n_frame) for _ in range(n_epoch)])
    yield from np.array_split(order, n_epoch * steps_in_epoch)[:_MOST_STEPS]


class AdamW:
    """Changes parameters in place, by the method Adam with weight decay."""

    def __init__(self, parameters: list[Float32]) -> None:
        self._parameters = parameters
        self._means = [np.zeros_like(values) for values in parameters]
        self._squares = [np.zeros_like(values) for values in parameters]

    def step(self, slopes: list[Float32], rate: float) -> None:
        rows = zip(self._parameters, slopes, self._means, self._squares, strict=True)
        for values, slope, mean, square in rows:
            mean += (1 - _MOMENTUM) * (slope - mean)
            square += (1 - _SQUARE_DECAY) * (slope * slope - square)
            values *= 1 - rate * _WEIGHT_DECAY
            values -= rate * mean / (np.sqrt(square) + 1e-4)
