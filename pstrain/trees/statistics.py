"""The sums that describe a senone's frames, laid out for the tree kernel."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from pstrain.arrays import Float32, Float64, Floats, Ints, Streams
from pstrain.errors import InputError
from pstrain.formats import parameters
from pstrain.formats.mdef import ModelDef
from pstrain.kernels import trees as kernel

_VECTOR = 8  # the kernel's rows are padded to this many values
_MIN_FLOOR = 1e-30


class NodeSums(NamedTuple):
    """Statistics that add up when members, which are triphones or phones, are pooled."""

    counts: Float64  # (n_member, n_state, n_stream)
    # (n_member, n_state, n_stream, n_order, n_dim): the sums of x and of x squared in a
    # continuous model, or else the count of each density
    moments: Float64
    floors: Float64  # (n_stream, n_dim); zero in padding

    def weighted(self, state_weights: Floats) -> tuple[kernel.Criterion, Float64]:
        """Return the kernel's criterion and its row for each member, heaviest state first."""
        states = np.argsort(-state_weights, kind="stable")[: np.count_nonzero(state_weights)]
        n_member, _, n_stream, n_order, n_dim = self.moments.shape
        n_block, size = len(states) * n_stream, n_stream * n_order * n_dim
        head = _padded(n_block)
        rows = kernel.aligned_rows(n_member, head + len(states) * size)
        rows[:, :n_block] = self.counts[:, states].reshape(n_member, n_block)
        for place, state in zip(range(head, rows.shape[1], size), states, strict=True):
            rows[:, place : place + size] = self.moments[:, state].reshape(n_member, size)
        weights = np.repeat(state_weights[states], n_stream).astype(np.float64)
        floors = np.tile(self.floors, (len(states), 1))
        return kernel.Criterion(weights, floors, n_order == 2), rows


class Statistics(NamedTuple):
    """A trained model's raw weight counts, with its Gaussians if it is continuous."""

    counts: Float32  # (n_senone, n_stream, n_density)
    means: Streams
    variances: Streams  # diagonal

    def occupancies(self, senones: Ints) -> Float64:
        return np.asarray(self.counts[senones].sum(axis=-1, dtype=np.float64))

    def sums(self, senones: Ints, floor: float) -> NodeSums:
        """Sum up senones, (n_member, n_state). `floor` is for variances, or else for weights."""
        counts, occupancies = self.counts[senones].astype(np.float64), self.occupancies(senones)
        lengths = parameters.stream_lengths(self.means) or [counts.shape[-1]] * counts.shape[-2]
        n_dim = _padded(max(lengths))
        floors = (np.arange(n_dim) < np.c_[lengths]) * max(floor, _MIN_FLOOR)
        moments = np.zeros((*occupancies.shape, 2 if self.means else 1, n_dim))
        if not self.means:
            # Every stream describes the same frames, so all take the first one's total.
            scale = occupancies[..., :1] / np.where(occupancies, occupancies, 1)
            moments[..., 0, : lengths[0]] = counts * scale[..., np.newaxis]
            return NodeSums(occupancies * scale, moments, floors)
        for stream, length in enumerate(lengths):
            gaussians = self.means[stream][senones], self.variances[stream][senones]
            mean, variance = _one_gaussian(counts[:, :, stream], *gaussians)
            frames = occupancies[:, :, stream, np.newaxis]
            moments[:, :, stream, 0, :length] = frames * mean
            moments[:, :, stream, 1, :length] = frames * (np.maximum(variance, floor) + mean**2)
        return NodeSums(occupancies, moments, floors)


def _one_gaussian(counts: Float64, means: Floats, variances: Floats) -> tuple[Floats, Floats]:
    """Return the mean and variance of each whole mixture."""
    if counts.shape[-1] == 1:
        return means[..., 0, :].astype(np.float64), variances[..., 0, :]
    shares = (counts / counts.sum(axis=-1, keepdims=True))[..., np.newaxis]
    mean = (shares * means).sum(axis=-2)
    return mean, (shares * (variances + (means - mean[..., np.newaxis, :]) ** 2)).sum(axis=-2)


def _padded(length: int) -> int:
    return -(-length // _VECTOR) * _VECTOR


def read_discrete(model: ModelDef, mixw: Path) -> Statistics:
    counts = parameters.read_mixw(mixw)
    if len(counts) != model.n_senone:
        cause = f"has {len(counts)} senones, but the model definition has {model.n_senone}"
        raise InputError(cause, mixw)
    return Statistics(counts, [], [])


def read_continuous(
    model: ModelDef, mixw: Path, means: Path, variances: Path, *, full: bool
) -> Statistics:
    counts = read_discrete(model, mixw).counts
    centres, spreads = parameters.read_means(means), parameters.read_gaussians(variances)
    if parameters.is_full(spreads):
        spreads = [np.diagonal(stream, axis1=2, axis2=3) for stream in spreads]
    elif full and max(parameters.stream_lengths(spreads)) > 1:
        raise InputError("holds diagonal variances, but full ones were asked for", variances)
    n_codebook, n_density = centres[0].shape[:2]
    if (n_codebook, len(centres), n_density) != counts.shape:
        cause = f"does not have one Gaussian for each weight in {mixw}, as a continuous model does"
        raise InputError(cause, means)
    if [stream.shape for stream in spreads] != [stream.shape for stream in centres]:
        raise InputError(f"does not have the shape of {means}", variances)
    return Statistics(counts, centres, spreads)
