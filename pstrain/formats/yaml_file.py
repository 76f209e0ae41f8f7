"""YAML files of settings, read into documented dataclasses.

Scalars stay text until a field's type says what they are. So 1e-100 is a number where a number
is wanted, and `no`, `on` or 1.10 is the text that was typed where text is wanted.
"""

import dataclasses
import difflib
import math
import types
import typing
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeVar

from pstrain.formats.yaml_tree import Node, load, merged

__all__ = ["Node", "Setting", "fill", "load", "merged", "read", "setting", "settings"]

Section = TypeVar("Section")
_TRUTHS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_NAMES = {bool: "true or false", int: "a whole number", float: "a number", Path: "a path"}
_BOUNDS = {"least": "at least", "above": "above", "most": "at most", "below": "below"}
_UNIONS = (typing.Union, types.UnionType)


class Setting(NamedTuple):
    name: str  # with its sections, as in training.ci.topn
    takes: str
    default: Any  # dataclasses.MISSING if it must be given
    doc: str


def setting(doc: str, default: Any = dataclasses.MISSING, **bounds: float) -> Any:
    """Declare a field. `least`, `above`, `most` and `below` bound its numbers.

    Its type may be bool, int, float, str, Path, a Literal of strings, another dataclass,
    tuple[X, ...] (for which one value will do), Mapping[str, X], or a union of these and None.
    """
    metadata = {"doc": doc, "bounds": bounds}
    if default is dataclasses.MISSING:
        return dataclasses.field(metadata=metadata)
    return dataclasses.field(default_factory=lambda: default, metadata=metadata)


def read(path: Path, kind: type[Section]) -> Section:
    return fill(kind, load(path))


def fill(kind: type[Section], node: Node, base: Section | None = None, name: str = "") -> Section:
    """Make a dataclass from a mapping. What is not given comes from `base` or the defaults.

    A ValueError from the class's __post_init__ is reported at the mapping's line.
    """
    given = {} if node.value is None else node.value
    if not isinstance(given, dict):
        raise node.error(f"{name or 'the file'} takes lines of 'name: value', not {node}")
    fields = {field.name: field for field in dataclasses.fields(kind)}  # type: ignore[arg-type]
    hints = typing.get_type_hints(kind)
    values = {key: getattr(base, key) if base else _default(f) for key, f in fields.items()}
    for key, child in given.items():
        if key not in fields:
            raise child.error(_unknown(key, name, kind))
        bounds = fields[key].metadata.get("bounds", {})
        values[key] = _value(hints[key], child, _joined(name, key), bounds, values[key])
    if missing := [key for key, value in values.items() if value is dataclasses.MISSING]:
        raise node.error(f"{name or 'the file'} needs {' and '.join(missing)}")
    try:
        return kind(**values)
    except ValueError as error:
        raise node.error(f"{name}: {error}" if name else str(error)) from None


def settings(kind: Any, base: Any = None, name: str = "") -> Iterator[Setting]:
    """Describe every setting of a dataclass and of its sections, as for a reference page."""
    hints = typing.get_type_hints(kind)
    for field in dataclasses.fields(kind):
        hint, full_name = hints[field.name], _joined(name, field.name)
        default = getattr(base, field.name) if dataclasses.is_dataclass(base) else _default(field)
        if dataclasses.is_dataclass(hint):
            yield from settings(hint, default, full_name)
        else:
            takes = _expectation(hint, field.metadata.get("bounds", {}))
            yield Setting(full_name, takes, default, field.metadata.get("doc", ""))


def _default(field: dataclasses.Field[Any]) -> Any:
    factory = field.default_factory
    return field.default if factory is dataclasses.MISSING else factory()


def _joined(section: str, key: str) -> str:
    return f"{section}.{key}" if section else key


def _unknown(key: str, section: str, kind: Any) -> str:
    own = [field.name for field in dataclasses.fields(kind)]
    deeper = [each.name for each in settings(kind) if each.name.endswith(f".{key}")]
    nearest = deeper or difflib.get_close_matches(key.lower()[:100], own, 1, 0)
    return f"{_joined(section, key[:100])} is no setting; the nearest is {nearest[0]}"


def _value(hint: Any, node: Node, name: str, bounds: Mapping[str, float], base: Any = None) -> Any:
    choices = typing.get_args(hint) if typing.get_origin(hint) in _UNIONS else (hint,)
    if node.value is None and types.NoneType in choices:
        return None
    for choice in choices:
        try:
            return _convert(choice, node, name, bounds, base)
        except ValueError:
            continue
    raise node.error(f"{name} takes {_expectation(hint, bounds)}, not {node}")


def _convert(hint: Any, node: Node, name: str, bounds: Mapping[str, float], base: Any) -> Any:
    """Raise ValueError if the node is not of this type."""
    origin, arguments, value = typing.get_origin(hint), typing.get_args(hint), node.value
    if isinstance(hint, type) and dataclasses.is_dataclass(hint):
        return fill(hint, node, base if isinstance(base, hint) else None, name)
    if origin is tuple:
        items = value if isinstance(value, list) else [] if value is None else [node]
        return tuple(_value(arguments[0], item, name, bounds) for item in items)
    if origin in (dict, Mapping) and isinstance(entries := {} if value is None else value, dict):
        return {k: _value(arguments[1], v, _joined(name, k), bounds) for k, v in entries.items()}
    if isinstance(value, str):
        return _scalar(hint, value, bounds)
    raise ValueError


def _scalar(hint: Any, text: str, bounds: Mapping[str, float]) -> Any:
    if hint is str:
        return text
    if hint is Path and text and "\0" not in text:
        return Path(text).expanduser() if text.startswith("~/") else Path(text)
    if hint is bool and text.lower() in _TRUTHS:
        return _TRUTHS[text.lower()]
    if hint in (int, float):
        return _number(hint, text, bounds)
    if typing.get_origin(hint) is Literal:
        for choice in typing.get_args(hint):
            if choice.lower() == text.lower():
                return choice
    raise ValueError


def _number(hint: type, text: str, bounds: Mapping[str, float]) -> Any:
    number = float(text)
    if not (
        bounds.get("least", -math.inf) <= number <= bounds.get("most", math.inf)
        and bounds.get("above", -math.inf) < number < bounds.get("below", math.inf)
        and (hint is float or (number.is_integer() and abs(number) < 2**53))
    ):
        raise ValueError
    return hint(number)


def _expectation(hint: Any, bounds: Mapping[str, float]) -> str:
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin in _UNIONS:
        return " or ".join(_expectation(a, bounds) for a in arguments if a is not types.NoneType)
    if origin is Literal:
        return f"one of {', '.join(arguments)}"
    if origin is tuple:
        return f"a list, each {_expectation(arguments[0], bounds)}"
    if hint in (int, float) and bounds:
        limits = " and ".join(f"{_BOUNDS[kind]} {bound:.10g}" for kind, bound in bounds.items())
        return f"{_NAMES[hint]} ({limits})"
    return "text" if hint is str else _NAMES.get(hint, "lines of 'name: value'")
