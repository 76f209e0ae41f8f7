"""The Gaussian counts of adaptation data, checked against the model that they are to adapt."""

from typing import NamedTuple

from pstrain.arrays import Floats, Streams
from pstrain.errors import InputError
from pstrain.formats import parameters
from pstrain.formats.counts import GaussianCounts


class AdaptationCounts(NamedTuple):
    occupancy: Floats  # (n_codebook, n_stream, n_density)
    first: Streams
    second: Streams | None
    two_pass: bool


def checked(counts: GaussianCounts | None, means: Streams) -> AdaptationCounts:
    if not counts or not counts.first:
        raise InputError("the counts hold no sums for the means: run bw with -meanreest yes")
    if describe(counts.first) != describe(means):
        raise InputError(
            f"the counts are for {describe(counts.first)}, but the model has {describe(means)}"
        )
    if not counts.occupancy.any():
        raise InputError("there is no adaptation data: the counts are empty, so see bw's log")
    return AdaptationCounts(counts.occupancy, counts.first, counts.second, counts.two_pass)


def describe(gaussians: Streams) -> str:
    n_codebook, n_density = gaussians[0].shape[:2]
    lengths = "+".join(map(str, parameters.stream_lengths(gaussians)))
    return f"{n_codebook} codebooks of {n_density} Gaussians in {lengths} dimensions"
