"""Read a trained model as the sufficient statistics from which decision trees are grown.

This module does not import numpy, so that the tree programs start quickly.
"""

from array import array
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from pstrain.errors import InputError
from pstrain.formats.model import parameter_tables
from pstrain.formats.model.mdef_table import SENONES, MdefTable
from pstrain.kernels.trees import Criterion, Senones

_MIN_FLOOR = 1e-30  # keeps logarithms finite when the user's floor is 0


def as_table(values: "array[Any]", n_row: int) -> memoryview:
    """Return a flat array as a two-dimensional view of `n_row` rows, for compiled code."""
    layout: Any = values.typecode
    return memoryview(values).cast("B").cast(layout, (n_row, len(values) // n_row))


class Members(NamedTuple):
    """The sufficient statistics of the phones or triphones that are to be clustered.

    Each phone or triphone has a row, and the statistics of a cluster are the sum of its rows. A row
    has one block of values for each pair of HMM state and feature stream.
    """

    rows: "array[float]"  # all the rows, flattened
    weights: "array[float]"  # the weight of each block in the likelihood
    floors: "array[float]"  # (n_block, n_dim), flattened; 0 where a short stream is padded
    is_gaussian: bool  # True for a continuous model, False for counts of mixture weights

    @classmethod
    def of(
        cls,
        senones: Senones,
        models: Sequence[Sequence[int]],
        state_weights: Sequence[float],
        floor: float,
    ) -> "Members":
        """Collect the statistics for clustering `models`, the rows of some phones or triphones.

        The rows come from a model definition. HMM states whose entry in `state_weights` is 0 are
        left out. `floor` is the minimum variance in a continuous model, and the minimum mixture
        weight in other models.
        """
        states = [state for state, weight in enumerate(state_weights) if weight]
        states.sort(key=state_weights.__getitem__, reverse=True)
        chosen = array("i", [row[SENONES + state] for row in models for state in states])
        rows = senones.rows(as_table(chosen, len(models)), floor) if models else array("d")
        lengths = senones.lengths
        weights = array("d", [state_weights[state] for state in states for _ in lengths])
        least = max(floor, _MIN_FLOOR)
        floors_of_state = array("d")
        for length in lengths:
            floors_of_state.extend([least if dim < length else 0 for dim in range(senones.n_dim)])
        return cls(rows, weights, floors_of_state * len(states), senones.is_gaussian)

    def criterion(self) -> Criterion:
        """Return the compiled object that computes the log likelihood of a cluster.

        The object takes the summed statistics of the cluster's phones or triphones.
        """
        return Criterion(self.weights, as_table(self.floors, len(self.weights)), self.is_gaussian)


def read_discrete(model: MdefTable, mixw: Path) -> Senones:
    """Read the statistics for growing decision trees from a semi-continuous or PTM model.

    These statistics are the mixture weight counts in the file `mixw`.
    """
    return Senones(_read_counts(model, mixw))


def _read_counts(model: MdefTable, mixw: Path) -> "memoryview[float]":
    counts = parameter_tables.read_mixw(mixw)
    if len(counts) != model.n_senone:
        cause = f"has {len(counts)} senones, but the model definition has {model.n_senone}"
        raise InputError(cause, mixw)
    return counts


def read_continuous(
    model: MdefTable, mixw: Path, means: Path, variances: Path, *, full: bool
) -> Senones:
    """Read the statistics for growing decision trees from a continuous model's files.

    If `full` is true, the model must have full covariance matrices.
    """
    counts = _read_counts(model, mixw)
    centres = parameter_tables.read_means(means)
    spreads = parameter_tables.read_gaussians(variances)
    if full and not spreads.is_full and max(spreads.lengths) > 1:
        raise InputError("holds diagonal variances, but full ones were asked for", variances)
    if centres.shape != counts.shape:
        cause = f"does not have one Gaussian for each weight in {mixw}, as a continuous model does"
        raise InputError(cause, means)
    if (centres.shape, centres.lengths) != (spreads.shape, spreads.lengths):
        raise InputError(f"does not have the shape of {means}", variances)
    return Senones(counts, centres.values, spreads.values, centres.lengths, spreads.is_full)
