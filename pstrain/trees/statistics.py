"""The sums that describe a senone's frames, laid out for the tree kernel. No numpy is loaded."""

from array import array
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from pstrain.errors import InputError
from pstrain.formats import parameter_tables
from pstrain.formats.mdef_table import SENONES, MdefTable
from pstrain.kernels.trees import Criterion, Senones

_MIN_FLOOR = 1e-30


def as_table(values: "array[Any]", n_row: int) -> memoryview:
    """Return a view with two dimensions, as the kernel takes it."""
    layout: Any = values.typecode
    return memoryview(values).cast("B").cast(layout, (n_row, len(values) // n_row))


class Members(NamedTuple):
    """Triphones or phones, with statistics that add up when they are pooled."""

    rows: "array[float]"  # one after another, each with a block for every state and stream
    weights: "array[float]"  # of the blocks
    floors: "array[float]"  # of each block's dimensions; zero in padding
    is_gaussian: bool

    @classmethod
    def of(
        cls,
        senones: Senones,
        models: Sequence[Sequence[int]],
        state_weights: Sequence[float],
        floor: float,
    ) -> "Members":
        """Sum up rows of a model definition. `floor` is for variances, or else for weights."""
        states = [state for state, weight in enumerate(state_weights) if weight]
        states.sort(key=state_weights.__getitem__, reverse=True)
        chosen = array("i", [row[SENONES + state] for row in models for state in states])
        least, lengths = max(floor, _MIN_FLOOR), senones.lengths
        return cls(
            senones.rows(as_table(chosen, len(models)), floor) if models else array("d"),
            array("d", [state_weights[state] for state in states for _ in lengths]),
            array("d", [least * (d < n) for n in lengths for d in range(senones.n_dim)])
            * len(states),
            senones.is_gaussian,
        )

    def criterion(self) -> Criterion:
        return Criterion(self.weights, as_table(self.floors, len(self.weights)), self.is_gaussian)


def read_discrete(model: MdefTable, mixw: Path) -> Senones:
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
