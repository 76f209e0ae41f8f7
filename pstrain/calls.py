"""What every public call does around its work, as cli/console.py does for the commands."""

import functools
import inspect
import numbers
import os
import types
import typing
from collections.abc import Callable, Sequence
from typing import Any, ParamSpec, TypeVar

from pstrain import limits
from pstrain.errors import UsageError, file_errors
from pstrain.reporting import once

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

_ACCEPTED: dict[Any, Any] = {int: numbers.Integral, float: numbers.Real}  # numpy's too
_NAMES = {str: "text", os.PathLike: "a path", int: "a whole number", float: "a number"}
_NOUNS = _NAMES | {Sequence: "a list of them"}


def public(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Check the arguments against their annotations, and raise InputError for a file that fails.

    BLAS gets one thread meanwhile. Ours do the parallel work, and its own would change rounding.
    """

    @functools.wraps(function)
    def call(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        hints = typing.get_type_hints(function)
        for name, value in inspect.signature(function).bind(*args, **kwargs).arguments.items():
            _check(name, value, hints.get(name))
        with once.run(), file_errors(), blas_controller().limit(limits=1):
            return function(*args, **kwargs)

    return call


@functools.cache
def blas_controller() -> Any:
    """Return the controller of the loaded libraries, which is slow to make."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def _check(name: str, value: object, hint: Any) -> None:
    is_union = typing.get_origin(hint) in (typing.Union, types.UnionType)
    kinds = [typing.get_origin(k) or k for k in (typing.get_args(hint) if is_union else [hint])]
    if not any(kind in _NAMES for kind in kinds):
        return  # flags, streams and arrays take anything that behaves as one
    if not isinstance(value, tuple(_ACCEPTED.get(kind, kind) for kind in kinds)):
        expected = " or ".join(_NOUNS.get(k, k.__name__) for k in kinds if k is not type(None))
        raise UsageError(f"{name} takes {expected}, not {type(value).__name__}")
    if name == "jobs" and isinstance(value, _ACCEPTED[int]) and not 1 <= value <= limits.THREADS:
        raise UsageError(f"jobs takes a whole number from 1 to {limits.THREADS}")
