"""Check that the sizes in a model's files agree with each other and with the flags."""

from collections.abc import Sequence
from pathlib import Path

from pstrain.errors import InputError
from pstrain.formats.model import parameter_tables
from pstrain.formats.model.parameter_tables import GaussianTable


def check(path: Path, what: str, actual: Sequence[int], wanted: Sequence[int], by: object) -> None:
    """Raise InputError unless the `actual` sizes in the file at `path` equal the `wanted` sizes.

    For the message, `what` names the things counted, such as "senones", and `by` is the file or
    flag that requires the wanted sizes.
    """
    if tuple(actual) != tuple(wanted):
        has = " x ".join(map(str, actual))
        needs = " x ".join(map(str, wanted))
        raise InputError(f"has {has} {what}, but {by} calls for {needs}", path)


def check_alike(path: Path, table: GaussianTable, other: GaussianTable, by: object) -> None:
    """Check that `table`, read from `path`, has the same shape as `other`, read from `by`."""
    check(path, "codebooks x streams x densities", table.shape, other.shape, by)
    check(path, "dimensions", table.lengths, other.lengths, by)


def check_fullvar(path: Path, variances: GaussianTable, fullvar: bool) -> None:
    """Check that the variances are full covariance matrices if, and only if, -fullvar is yes."""
    if max(variances.lengths) == 1:  # in one dimension, full and diagonal are the same
        return
    if variances.is_full != fullvar:
        kind, value = ("diagonal", "no") if fullvar else ("full", "yes")
        raise InputError(f"holds {kind} covariances, which need -fullvar {value}", path)


def read_gaussians(
    means_path: Path, variances_path: Path, fullvar: bool | None = None
) -> tuple[GaussianTable, GaussianTable]:
    """Read means and variances, and check that their shapes agree.

    `fullvar` is the value of -fullvar, or None to accept both diagonal and full covariances.
    """
    means = parameter_tables.read_means(means_path)
    variances = parameter_tables.read_gaussians(variances_path)
    check_alike(variances_path, variances, means, means_path)
    if fullvar is not None:
        check_fullvar(variances_path, variances, fullvar)
    return means, variances
