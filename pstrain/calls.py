"""The decorator `public`, which wraps every function of pstrain's Python API.

It checks the caller's arguments, turns errors about files into InputError, and limits the linear
algebra library (BLAS) to one thread.
"""

import functools
import inspect
import numbers
import os
import threading
import types
import typing
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, ParamSpec, TypeVar

from pstrain import limits
from pstrain.errors import UsageError, file_errors
from pstrain.reporting import once

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

# The types that an annotation accepts. The abstract number types include numpy's numbers.
_ACCEPTED: dict[Any, Any] = {int: numbers.Integral, float: numbers.Real}
# An argument is checked only if its annotation has one of these types.
_CHECKED = {str: "text", os.PathLike: "a path", int: "a whole number", float: "a number"}
_NOUNS = _CHECKED | {Sequence: "a list of them"}  # what error messages call each type

_counting = threading.Lock()
_n_call = 0  # the calls of the API that are running, on all threads
_blas_limit: Any = None  # what the first of them set


def public(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Wrap a function of the Python API.

    The wrapper checks the arguments against their annotations, and turns an OSError about a file
    into an InputError. It also limits BLAS to one thread during the call. pstrain's own threads do
    the parallel work, and BLAS threads would make the rounding depend on the machine.
    """

    @functools.wraps(function)
    def call(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        hints = typing.get_type_hints(function)
        for name, value in inspect.signature(function).bind(*args, **kwargs).arguments.items():
            _check(name, value, hints.get(name))
        with once.run(), file_errors(), _one_blas_thread():
            return function(*args, **kwargs)

    return call


@contextmanager
def _one_blas_thread() -> Iterator[None]:
    """Limit BLAS to one thread, until the last of any calls that overlap has ended.

    The limit is for the whole process, so calls on several threads must not each restore it.
    """
    global _n_call, _blas_limit
    with _counting:
        if not _n_call:
            _blas_limit = blas_controller().limit(limits=1, user_api="blas")
        _n_call += 1
    try:
        yield
    finally:
        with _counting:
            _n_call -= 1
            if not _n_call:
                _blas_limit.restore_original_limits()


@functools.cache
def blas_controller() -> Any:
    """Return the object that sets how many threads the linear algebra library (BLAS) uses.

    The object is cached, because it is slow to create. It does not reach Accelerate, the BLAS of
    macOS, which commands/launch.py limits through the environment.
    """
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def _check(name: str, value: object, hint: Any) -> None:
    """Raise a UsageError if the argument `name` does not match its annotation, `hint`."""
    is_union = typing.get_origin(hint) in (typing.Union, types.UnionType)
    choices = typing.get_args(hint) if is_union else [hint]
    classes = [typing.get_origin(choice) or choice for choice in choices]
    if not any(cls in _CHECKED for cls in classes):
        return  # booleans, streams and arrays may be anything that behaves like one
    if not isinstance(value, tuple(_ACCEPTED.get(cls, cls) for cls in classes)):
        nouns = [_NOUNS.get(cls, cls.__name__) for cls in classes if cls is not type(None)]
        raise UsageError(f"{name} takes {' or '.join(nouns)}, not {type(value).__name__}")
    if name == "jobs" and isinstance(value, _ACCEPTED[int]) and not 1 <= value <= limits.THREADS:
        raise UsageError(f"jobs takes a whole number from 1 to {limits.THREADS}")
