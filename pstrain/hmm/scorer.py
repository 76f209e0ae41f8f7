"""Compute the likelihoods of feature frames under a model's senones.

Compiled code does the scoring. This module prepares the model for it: it applies the floors (the
minimum variance, mixture weight and transition probability), and converts each Gaussian to a form
that needs only multiplications and additions.
"""

import math
import threading
from dataclasses import dataclass
from typing import Any

import numpy as np

from pstrain.arrays import Float32, Float64, Floats, Int32
from pstrain.formats.model.parameters import is_full
from pstrain.hmm import probabilities
from pstrain.hmm.model import Hmm
from pstrain.kernels import search

_HALF_LOG2_E = 0.5 * math.log2(math.e)  # the kernel works with logarithms to base 2
# These two floors keep every score finite in float32, even if the user sets the floors to 0.
_MIN_VARIANCE = 1e-20
_MIN_WEIGHT = 1e-20
# A covariance counts as singular if the ratio of its extreme eigenvalues is no more than this.
_SINGULAR_RATIO = 1e-9


@dataclass(frozen=True)
class Scoring:
    """The parameter floors and approximations for computing an acoustic model's likelihoods."""

    variance_floor: float = 1e-4
    weight_floor: float = 1e-7
    transition_floor: float = 1e-4
    top_n: int | None = None  # use only this many of a codebook's best Gaussians; None uses all
    diagonal: bool = False  # score with only the diagonals of full covariances
    sums_full: bool = False  # accumulate full covariances
    temperature: float = 1  # each Gaussian's log density is divided by this


class Scorer:
    """Computes the log likelihoods of feature frames under an acoustic model's senones.

    The floors in `scoring` are applied to the model first. A scorer can be pickled and sent to
    another process, which then prepares the model for the compiled scoring code again.
    """

    def __init__(self, model: Hmm, scoring: Scoring) -> None:
        self.model = model
        self.scoring = scoring
        self.transitions = probabilities.transitions(model.tmat, scoring.transition_floor)
        self._kernel: search.Scorer | None = None
        self._preparing = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Scorer, (self.model, self.scoring)

    @property
    def kernel(self) -> search.Scorer:
        """The compiled scorer, which is built on first use."""
        with self._preparing:
            self._kernel = self._kernel or _prepare(self.model, self.scoring)
            return self._kernel

    def log_likelihoods(self, features: Float32, senones: Int32) -> Float32:
        """Return each frame's natural log likelihood under each senone: (n_frame, n_senone)."""
        return self.kernel.score(features, senones)

    def ci_log_likelihoods(self, features: Float32) -> Float32:
        """Return each frame's log likelihood under each context-independent HMM state.

        The shape is (n_frame, n_phone * n_state).
        """
        mdef = self.model.mdef
        return self.log_likelihoods(features, mdef.senones[: mdef.n_phone].ravel())


def _prepare(model: Hmm, scoring: Scoring) -> search.Scorer:
    floor = max(scoring.variance_floor, _MIN_VARIANCE)
    variances = model.variances
    if is_full(variances) and scoring.diagonal:
        variances = [np.diagonal(stream, axis1=2, axis2=3) for stream in variances]
    factorise = _full_factors if is_full(variances) else _diagonal_factors
    factors, constants = zip(
        *(factorise(*stream, floor) for stream in zip(model.means, variances, strict=True)),
        strict=True,
    )
    if scoring.temperature != 1:
        factors = tuple(stream / math.sqrt(scoring.temperature) for stream in factors)
        constants = tuple(stream / scoring.temperature for stream in constants)
    weights = probabilities.weights(model.mixw, scoring.weight_floor)
    return search.Scorer(
        model.lengths,
        factors[0] if len(factors) == 1 else np.concatenate(factors, axis=2),
        np.stack(constants, axis=1).astype(np.float32),
        _padded_means(model),
        np.maximum(weights, _MIN_WEIGHT).astype(np.float32),
        _densities_in_use(model),
        model.codebooks,
        min(scoring.top_n or model.n_density, model.n_density),
        is_full(variances),
        scoring.sums_full,
    )


def _diagonal_factors(means: Floats, variances: Floats, floor: float) -> tuple[Float32, Float64]:
    """Convert the diagonal Gaussians of one feature stream to a form that is fast to score.

    Return `(factors, constants)`. Each Gaussian has one constant, and a pair of factors (a, b) for
    each dimension. For a frame x, the log2 of its density is `constant - sum((a * x - b) ** 2)`.
    """
    floored = np.maximum(variances, np.float32(floor), dtype=np.float32)
    factors = np.empty((*means.shape, 2), np.float32)
    scales = np.sqrt(np.float32(_HALF_LOG2_E) / floored)
    factors[..., 0] = scales
    with np.errstate(over="ignore"):  # the kernel gives the lowest score if a value overflows
        np.multiply(means, scales, out=factors[..., 1])
    log_determinants = np.log2(floored, out=floored).sum(axis=2, dtype=np.float64)
    return factors.reshape(*means.shape[:2], -1), _constants(log_determinants, means.shape[2])


def _full_factors(means: Floats, variances: Floats, floor: float) -> tuple[Float32, Float64]:
    """Convert the full-covariance Gaussians of one stream to a form that is fast to score.

    Return `(factors, constants)`. For a frame x, the log2 of a Gaussian's density is `constant -
    sum((A @ x - b) ** 2)`, where A is lower triangular. The factors hold each row of A, followed by
    that row's value of b. A singular covariance is replaced by its diagonal, with the minimum value
    `floor`.
    """
    n_dim = means.shape[2]
    covariances = variances.astype(np.float64)
    eigenvalues = np.linalg.eigvalsh(covariances)
    singular = eigenvalues[..., 0] <= np.abs(eigenvalues[..., -1]) * _SINGULAR_RATIO
    diagonals = np.diagonal(covariances[singular], axis1=1, axis2=2)
    covariances[singular] = np.maximum(diagonals, floor)[:, np.newaxis] * np.eye(n_dim)
    roots = np.linalg.cholesky(covariances)
    whitening = np.linalg.inv(roots) * math.sqrt(_HALF_LOG2_E)
    rows = np.concatenate([whitening, whitening @ means[..., np.newaxis]], axis=3)
    kept = np.tri(n_dim, n_dim + 1, dtype=bool)
    kept[:, -1] = True
    log_determinants = 2 * np.log2(np.diagonal(roots, axis1=2, axis2=3)).sum(axis=2)
    with np.errstate(over="ignore"):
        factors = np.ascontiguousarray(rows[:, :, kept], np.float32)
    return factors, _constants(log_determinants, n_dim)


def _constants(log_determinants: Float64, n_dim: int) -> Float64:
    """Return the log2 of each Gaussian's peak density, given the log2 of its determinant."""
    return -0.5 * (log_determinants + n_dim * math.log2(2 * math.pi))


def _padded_means(model: Hmm) -> Float32:
    """Return each Gaussian's means for all feature streams, joined into one vector.

    Each stream is padded with zeros to a multiple of the vector width of the compiled scoring code.
    """
    firsts = np.cumsum([0, *(length + -length % search.PADDING for length in model.lengths)])
    padded = np.zeros((model.n_codebook, model.n_density, firsts[-1]), np.float32)
    for first, means in zip(firsts, model.means, strict=False):
        padded[..., first : first + means.shape[2]] = means
    return padded


def _densities_in_use(model: Hmm) -> Int32:
    """Return how many Gaussians of each codebook need to be scored.

    A Gaussian that had no frames is all zeros. Such Gaussians are skipped if they come last.
    """
    if model.n_density == 1:
        return np.ones(model.n_codebook, np.int32)
    in_use = np.zeros((model.n_codebook, model.n_density), bool)
    for stream in (*model.means, *model.variances):
        if not in_use.all():
            in_use |= stream.reshape(*in_use.shape, -1).any(axis=2)
    in_use[:, 0] = True
    return np.asarray(model.n_density - in_use[:, ::-1].argmax(axis=1), np.int32)
