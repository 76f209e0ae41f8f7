"""A small neural network that rates each phone of a sentence, and sees the phone's context.

The first layer describes each phone by itself. The second layer sees that description beside those
of the previous and the next phone, and their means over the word and over the sentence. The output
is one logit for each phone. Fitting and use need only numpy.
"""

import base64
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pstrain.arrays import Bools, Float32, Floats
from pstrain.neural.bottleneck import AdamW

N_VIEW = 5  # of a phone's context: itself, its two neighbours, its word and its sentence
_N_FIRST = 48  # units in the first layer
_N_SECOND = 32
_N_MEMBER = 3
_STORED = "<f2"  # the type of the saved weights
_MIN_DEVIATION = 0.1  # of an input, so that one which hardly varied gets no huge weight

_N_EPOCH = 10
_BATCH_PHONES = 300  # on average; a batch holds whole sentences
_LEARNING_RATE = 4e-3  # at its peak
_RISING_SHARE = 0.1  # of the steps; the learning rate then falls to 0
_DROPOUT = 0.2  # the share of the first layer's units that each step leaves out


def logistic(logits: Floats) -> Floats:
    return np.asarray((1 + np.tanh(logits / 2)) / 2)


class Context:
    """Gives each phone the values of the phones around it, in one or several sentences."""

    def __init__(self, starts_word: Bools, starts_sentence: Bools) -> None:
        self._continues = ~starts_sentence[1:, np.newaxis]
        self._starts_word = starts_word | starts_sentence
        self._starts_sentence = starts_sentence

    def views(self, values: Float32) -> Float32:
        """Turn values of the shape (n_phone, n) into those of each view: (n_phone, N_VIEW * n)."""
        word = _group_means(values, self._starts_word)
        sentence = _group_means(values, self._starts_sentence)
        return np.hstack([values, self._previous(values), self._next(values), word, sentence])

    def gradient(self, of_views: Float32) -> Float32:
        """Return the gradient for the input of `views`, given the gradient for its output."""
        own, previous, following, word, sentence = np.split(of_views, N_VIEW, axis=1)
        total = own + self._next(previous) + self._previous(following)
        total += _group_means(word, self._starts_word)
        total += _group_means(sentence, self._starts_sentence)
        return total

    def _previous(self, values: Float32) -> Float32:
        shifted = np.zeros_like(values)
        shifted[1:] = values[:-1] * self._continues
        return shifted

    def _next(self, values: Float32) -> Float32:
        shifted = np.zeros_like(values)
        shifted[:-1] = values[1:] * self._continues
        return shifted


def _group_means(values: Float32, starts_group: Bools) -> Float32:
    """Replace each row of `values` with the mean of its group. Each group is a run of rows."""
    firsts = np.flatnonzero(starts_group)
    sizes = np.diff(firsts, append=len(values))
    means = np.add.reduceat(values, firsts) / sizes[:, np.newaxis].astype(values.dtype)
    return np.repeat(means, sizes, axis=0)


class Weights(NamedTuple):
    """The weights of one network. Each layer's last row is its bias."""

    first: Float32  # (n_input + 1, n_first)
    second: Float32  # (N_VIEW * n_first + 1, n_second)
    output: Float32  # (n_second + 1, 1)

    def logits(self, inputs: Float32, context: Context) -> Float32:
        """Return a logit for each row of `inputs`, which are standardised."""
        views = context.views(_through(self.first, inputs).clip(0))
        return _through(self.output, _through(self.second, views).clip(0))[:, 0]

    def gradients(self, batch: "Examples", kept: Float32) -> list[Float32]:
        """Return each layer's gradient of the weighted sum of the batch's cross-entropies.

        `kept` multiplies the first layer's output, for dropout.
        """
        context = Context(batch.starts_word, batch.starts_sentence)
        first = _through(self.first, batch.inputs)
        gates = kept * (first > 0)
        views = context.views(first * gates)
        second = _through(self.second, views).clip(0)
        predicted = logistic(_through(self.output, second)[:, 0])

        at_output = (batch.weights * (predicted - batch.targets))[:, np.newaxis]
        at_second = at_output * self.output[:-1].T * (second > 0)
        at_first = context.gradient(at_second @ self.second[:-1].T) * gates
        pairs = (batch.inputs, at_first), (views, at_second), (second, at_output)
        return [np.vstack([inputs.T @ errors, errors.sum(axis=0)]) for inputs, errors in pairs]


def _through(layer: Float32, inputs: Float32) -> Float32:
    return np.asarray(inputs @ layer[:-1] + layer[-1])


class Examples(NamedTuple):
    """The phones of whole sentences, to fit a network to. Each array has a row for each phone."""

    inputs: Float32
    starts_word: Bools
    starts_sentence: Bools
    targets: Float32  # from 0 to 1
    weights: Float32  # in the loss; 0 for a phone that is only context


@dataclass(frozen=True)
class ContextNetwork:
    """Several networks that were fitted to the same examples. Their logits are averaged.

    `weights` is the Base64 text of little-endian 16-bit floats. They are the mean of each input,
    the standard deviation of each input, and then the rows of each network's layers.
    """

    columns: list[str]  # the names of the inputs
    n_member: int
    n_first: int  # units in the first layer
    n_second: int
    weights: str = field(repr=False, metadata={"is_printed": False})

    def __post_init__(self) -> None:
        if min(len(self.columns), self.n_member, self.n_first, self.n_second) < 1:
            raise ValueError("the network is empty")
        n_input = len(self.columns)
        per_member = sum(n_row * n for n_row, n in _shapes(n_input, self.n_first, self.n_second))
        n_value = 2 * n_input + self.n_member * per_member
        if len(self._values) != n_value or not np.isfinite(self._values).all():
            raise ValueError(f"the network needs {n_value} finite weights")
        if self._scaling[1].min() <= 0:
            raise ValueError("an input's standard deviation must be positive")

    def logits(self, inputs: Floats, starts_word: Bools) -> Float32:
        """Return the logit of each phone of one sentence."""
        standard = _standardised(inputs, self._scaling)
        context = Context(starts_word, np.arange(len(inputs)) == 0)
        by_member = [member.logits(standard, context) for member in self._members]
        return np.asarray(np.mean(by_member, axis=0))

    @cached_property
    def _values(self) -> Float32:
        return np.frombuffer(base64.b64decode(self.weights), _STORED).astype(np.float32)

    @property
    def _scaling(self) -> Float32:
        return self._values[: 2 * len(self.columns)].reshape(2, -1)

    @cached_property
    def _members(self) -> list[Weights]:
        shapes = _shapes(len(self.columns), self.n_first, self.n_second)
        ends = np.cumsum([n_row * n for n_row, n in shapes])
        members = np.split(self._values[self._scaling.size :], self.n_member)
        return [Weights(*map(np.reshape, np.split(each, ends[:-1]), shapes)) for each in members]


def _shapes(n_input: int, n_first: int, n_second: int) -> list[tuple[int, int]]:
    """Return the shape of each layer of `Weights`."""
    return [(n_input + 1, n_first), (N_VIEW * n_first + 1, n_second), (n_second + 1, 1)]


def _standardised(inputs: Floats, scaling: Floats) -> Float32:
    return np.asarray((inputs - scaling[0]) / scaling[1], np.float32)


def fit(columns: Sequence[str], examples: Examples) -> ContextNetwork:
    """Fit several networks, each from other random weights. The seeds are fixed."""
    inputs = examples.inputs
    scaling = np.array([inputs.mean(axis=0), inputs.std(axis=0).clip(_MIN_DEVIATION)], _STORED)
    examples = examples._replace(inputs=_standardised(inputs, scaling))
    members = [_fit_one(examples, np.random.default_rng(seed)) for seed in range(_N_MEMBER)]
    arrays = [scaling, *(layer for member in members for layer in member)]
    weights = base64.b64encode(b"".join(array.astype(_STORED).tobytes() for array in arrays))
    return ContextNetwork(list(columns), _N_MEMBER, _N_FIRST, _N_SECOND, weights.decode())


def _fit_one(examples: Examples, rng: np.random.Generator) -> Weights:
    """Fit one network by Adam, with weight decay and dropout."""
    n_phone, n_input = examples.inputs.shape
    shapes = _shapes(n_input, _N_FIRST, _N_SECOND)
    weights = Weights(*(_random_layer(*shape, rng) for shape in shapes))
    weights.first[:] /= 2  # many inputs move together, and would start with too large a sum
    mean = np.average(examples.targets, weights=examples.weights)
    weights.output[-1] = np.log(mean / (1 - mean))
    optimiser = AdamW(list(weights))

    sentences = np.split(np.arange(n_phone), np.flatnonzero(examples.starts_sentence)[1:])
    n_batch = int(np.clip(n_phone // _BATCH_PHONES, 1, len(sentences)))
    batches = [
        batch
        for _ in range(_N_EPOCH)
        for batch in np.array_split(rng.permutation(len(sentences)), n_batch)
    ]
    for step, batch in enumerate(batches, 1):
        rows = np.concatenate([sentences[index] for index in batch])
        is_kept = rng.random((len(rows), _N_FIRST), np.float32) >= _DROPOUT
        kept = np.divide(is_kept, 1 - _DROPOUT, dtype=np.float32)
        gradients = weights.gradients(Examples(*(array[rows] for array in examples)), kept)
        progress = step / len(batches)
        share = min(progress / _RISING_SHARE, (1 - progress) / (1 - _RISING_SHARE))
        optimiser.step(gradients, share * _LEARNING_RATE)
    return weights


def _random_layer(n_row: int, n_column: int, rng: np.random.Generator) -> Float32:
    layer = rng.normal(0, n_row**-0.5, (n_row, n_column)).astype(np.float32)
    layer[-1] = 0
    return layer
