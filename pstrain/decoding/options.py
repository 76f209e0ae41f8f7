"""Check the PocketSphinx settings that a caller gives, and convert each value to its type."""

import difflib
import functools
import math
import numbers
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from pstrain.errors import InputError
from pstrain.formats.text.numerals import number_or_nan

Value = bool | int | float | str

# The settings that a Recognizer sets itself, each with the argument to use in its place.
RESERVED = {
    "hmm": "model",
    "dict": "dictionary",
    **dict.fromkeys(("lm", "lmctl", "lmname", "allphone"), "lm"),
    **dict.fromkeys(("jsgf", "fsg"), "grammar"),
    **dict.fromkeys(("kws", "keyphrase"), "keywords"),
}
_TRUTH_VALUES = {"yes": True, "true": True, "1": True, "no": False, "false": False, "0": False}
_KINDS = {bool: "True or False", int: "a whole number", float: "a number", str: "text"}
_LISTS_OF_NUMBERS = ("cmninit", "topn_beam", "warp_params")  # text, but a number is accepted
_CHOICES = {
    "agc": ("none", "max", "emax", "noise"),
    "cmn": ("none", "batch", "live", "current", "prior"),
    "input_endian": ("little", "big"),
    "loglevel": ("DEBUG", "INFO", "WARN", "ERROR", "FATAL"),
    "transform": ("legacy", "dct", "htk"),
}
_AT_LEAST_ONE = ("aw", "ds", "frate", "latsize", "logbase", "samprate", "topn")
_MAY_BE_NEGATIVE = ("maxhmmpf", "maxwpf", "seed")
# A model's other settings are numbers. It may not name files, which the decoder might overwrite.
_TEXT_FROM_MODEL = ("agc", "cmn", "cmninit", "feat", "svspec")
_LARGEST_INTEGER = 2**31 - 1  # PocketSphinx stores most integers in 32 bits


@functools.cache
def _descriptions() -> dict[str, Any]:
    from pocketsphinx import Config

    return {argument.name: argument for argument in Config().describe()}


def default(name: str) -> str:
    """Return PocketSphinx's default value of a setting, as text."""
    return str(_descriptions()[name].default)


def checked(options: Mapping[str, object] | None) -> dict[str, Value]:
    """Check PocketSphinx's options, and return them with each value in its proper type.

    A value may be given as text, as on a command line.
    """
    if options is None:
        return {}
    if not isinstance(options, Mapping):
        raise InputError("options must map PocketSphinx's names to values")
    result = {}
    for written, value in options.items():
        name = str(written).lstrip("-")
        if name in RESERVED:
            raise InputError(f"{name} cannot be an option; give the argument {RESERVED[name]}")
        if name not in _descriptions():
            similar = difflib.get_close_matches(name.lower(), _descriptions(), n=1)
            hint = f"; did you mean {similar[0]}?" if similar else ""
            raise InputError(f"PocketSphinx has no option {name}{hint}")
        kind = _descriptions()[name].type
        if value is None and _descriptions()[name].default is None:
            continue
        typed = _as_type(name, value, kind)
        expected = _KINDS[kind] if typed is None else _range_missed(name, typed)
        if typed is None or expected:
            raise InputError(f"the option {name} takes {expected}, not {value!r}")
        result[name] = typed
    return result


def of_model(settings: Mapping[str, str], path: Path) -> dict[str, Value]:
    """Check the settings that a model with an encoder has for the decoder, in the file `path`.

    An ordinary model has none, because the decoder reads its feat.params.
    """
    if not settings:
        return {}
    try:
        result = checked(settings)
    except InputError as error:
        raise InputError(error.cause, path) from None
    for name, value in result.items():
        if isinstance(value, str) and name not in _TEXT_FROM_MODEL:
            raise InputError(f"a model cannot set the option {name}", path)
    # The decoder refuses such a model's feat.params, which would also override a caller's options.
    return result | {"featparams": os.devnull}


def _as_type(name: str, value: object, kind: type) -> Value | None:
    """Convert the value of the option `name` to the type `kind`, or return None if impossible."""
    if kind is bool:
        return _TRUTH_VALUES.get(str(value).lower())
    if isinstance(value, bool | np.bool_):
        return None
    if kind is str:
        if isinstance(value, numbers.Real) and name in _LISTS_OF_NUMBERS:
            return str(value)
        return os.fsdecode(value) if isinstance(value, str | os.PathLike) else None
    number = number_or_nan(str(value))
    if kind is int:
        return int(number) if number.is_integer() and abs(number) <= _LARGEST_INTEGER else None
    return number if math.isfinite(number) else None


def _range_missed(name: str, value: Value) -> str:
    """Return "" if `value` is allowed for an option, or else a description of what is allowed."""
    if isinstance(value, str):
        is_allowed = name not in _CHOICES or value in _CHOICES[name]
        return "" if is_allowed else f"one of {', '.join(_CHOICES[name])}"
    if name.endswith(("beam", "prob")):
        return "" if 0 <= value <= 1 else "a probability from 0 to 1"
    lowest = 1 if name in _AT_LEAST_ONE else 0
    return "" if value >= lowest or name in _MAY_BE_NEGATIVE else f"a number of {lowest} or more"
