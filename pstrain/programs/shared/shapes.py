"""Check that the files of a model, each valid alone, agree with each other and with the flags."""

from collections.abc import Sequence
from pathlib import Path

from pstrain.arrays import Streams
from pstrain.errors import InputError
from pstrain.formats import parameters


def check(path: Path, what: str, actual: Sequence[int], wanted: Sequence[int], by: object) -> None:
    """Fail unless a file has the `wanted` sizes, which the file or flag `by` calls for."""
    if tuple(actual) != tuple(wanted):
        has, needs = (" x ".join(map(str, sizes)) for sizes in (actual, wanted))
        raise InputError(f"has {has} {what}, but {by} calls for {needs}", path)


def mixture_shape(streams: Streams) -> tuple[int, int, int]:
    """Return the numbers of codebooks, streams and densities."""
    return len(streams[0]), len(streams), streams[0].shape[1]


def check_alike(path: Path, streams: Streams, others: Streams, by: object) -> None:
    what = "codebooks x streams x densities"
    check(path, what, mixture_shape(streams), mixture_shape(others), by)
    lengths = parameters.stream_lengths
    check(path, "dimensions", lengths(streams), lengths(others), by)


def check_fullvar(path: Path, variances: Streams, fullvar: bool) -> None:
    if max(parameters.stream_lengths(variances)) == 1:  # the two kinds are then the same
        return
    if parameters.is_full(variances) != fullvar:
        kind, value = ("diagonal", "no") if fullvar else ("full", "yes")
        raise InputError(f"holds {kind} covariances, which need -fullvar {value}", path)


def read_gaussians(means_path: Path, variances_path: Path) -> tuple[Streams, Streams]:
    means = parameters.read_means(means_path)
    variances = parameters.read_gaussians(variances_path)
    check_alike(variances_path, variances, means, means_path)
    return means, variances
