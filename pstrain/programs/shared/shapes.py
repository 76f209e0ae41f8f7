"""Check that the files of a model, each valid alone, agree with each other and with the flags."""

from collections.abc import Sequence
from pathlib import Path

from pstrain.errors import InputError
from pstrain.formats import parameter_tables
from pstrain.formats.parameter_tables import GaussianTable


def check(path: Path, what: str, actual: Sequence[int], wanted: Sequence[int], by: object) -> None:
    """Fail unless a file has the `wanted` sizes, which the file or flag `by` calls for."""
    if tuple(actual) != tuple(wanted):
        has, needs = (" x ".join(map(str, sizes)) for sizes in (actual, wanted))
        raise InputError(f"has {has} {what}, but {by} calls for {needs}", path)


def check_alike(path: Path, table: GaussianTable, other: GaussianTable, by: object) -> None:
    check(path, "codebooks x streams x densities", table.shape, other.shape, by)
    check(path, "dimensions", table.lengths, other.lengths, by)


def check_fullvar(path: Path, variances: GaussianTable, fullvar: bool) -> None:
    if max(variances.lengths) == 1:  # the two kinds are then the same
        return
    if variances.is_full != fullvar:
        kind, value = ("diagonal", "no") if fullvar else ("full", "yes")
        raise InputError(f"holds {kind} covariances, which need -fullvar {value}", path)


def read_gaussians(
    means_path: Path, variances_path: Path, fullvar: bool | None = None
) -> tuple[GaussianTable, GaussianTable]:
    """Read means and variances. `fullvar` is the flag, if the program has one."""
    means = parameter_tables.read_means(means_path)
    variances = parameter_tables.read_gaussians(variances_path)
    check_alike(variances_path, variances, means, means_path)
    if fullvar is not None:
        check_fullvar(variances_path, variances, fullvar)
    return means, variances
