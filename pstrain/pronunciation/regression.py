"""Logistic regression with a ridge penalty, for targets anywhere from 0 to 1."""

from dataclasses import dataclass

import numpy as np

from pstrain.arrays import Float64, Floats

_RIDGE = 10
_MIN_SPREAD = 0.1  # so that a measure which hardly varied gets no wild weight
_N_STEP = 12


@dataclass(frozen=True)
class Regression:
    weights: list[float]
    bias: float

    def logits(self, measures: Floats) -> Float64:
        return np.asarray(measures @ np.array(self.weights) + self.bias)


def logistic(logits: Floats) -> Float64:
    return np.asarray((1 + np.tanh(logits / 2)) / 2)


def fit(measures: Floats, targets: Floats, n_unscaled: int = 0) -> Regression:
    """Fit by Newton's method. Measures are standardised, but for the last `n_unscaled`."""
    centres, spreads = measures.mean(axis=0), measures.std(axis=0).clip(_MIN_SPREAD)
    spreads[len(spreads) - n_unscaled :] = 1
    inputs = np.column_stack([(measures - centres) / spreads, np.ones(len(measures))])
    penalties = np.array([_RIDGE] * len(spreads) + [_RIDGE / 100])  # the last is for the bias
    weights = np.zeros(len(penalties))
    for _ in range(_N_STEP):
        predicted = logistic(inputs @ weights)
        curvature = (inputs.T * predicted * (1 - predicted)) @ inputs + np.diag(penalties)
        weights -= np.linalg.solve(
            curvature, inputs.T @ (predicted - targets) + penalties * weights
        )
    own = weights[:-1] / spreads
    return Regression(own.round(6).tolist(), round(float(weights[-1] - own @ centres), 6))
