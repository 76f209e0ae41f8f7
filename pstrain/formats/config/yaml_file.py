"""YAML files of settings, which pydantic checks and turns into plain, documented dataclasses.

Scalars stay text until a field's type says what they are. So 1e-100 is a number where a number
is wanted, and `no`, `on` or 1.10 is the text that was typed where text is wanted.
pydantic is slow to import, so it is imported only when a file is checked.
"""

import dataclasses
import difflib
import functools
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import MISSING
from pathlib import Path
from types import NoneType
from typing import Annotated, Any, Literal, NamedTuple, TypeVar, cast, get_args, get_origin

from pstrain.errors import InputError
from pstrain.formats.config.yaml_tree import Node, load, merged

__all__ = ["Node", "Setting", "load", "merged", "setting", "settings", "validate"]

Section = TypeVar("Section")
_NAMES = {bool: "true or false", int: "a whole number", float: "a number", Path: "a path"}
_BOUNDS = {"ge": "at least", "gt": "above", "le": "at most", "lt": "below"}
# A whole number is read as a float, so that it may be written 1e3, and must be exact as one.
_FINITE: dict[type, Any] = {int: {"gt": -(2**53), "lt": 2**53}, float: {"allow_inf_nan": False}}
_MODEL_CONFIG: Any = {"extra": "forbid", "protected_namespaces": (), "defer_build": True}


class Setting(NamedTuple):
    name: str  # with its sections, as in training.ci.topn
    takes: str
    default: Any  # MISSING if it must be given
    doc: str
    unset: str  # what holds while its value is None


def setting(doc: str, default: Any = MISSING, *, unset: str = "", **bounds: float) -> Any:
    """Declare a field of a dataclass. `ge`, `gt`, `le` and `lt` bound its numbers.

    Its type may be bool, int, float, str, Path, a Literal of strings, another dataclass,
    tuple[X, ...] (for which one value will do), Mapping[str, X], or X | None.
    """
    metadata = {"doc": doc, "bounds": bounds, "default": default, "unset": unset}
    if default is MISSING:
        return dataclasses.field(metadata=metadata)
    return dataclasses.field(default_factory=lambda: default, metadata=metadata)


def settings(section: Any, prefix: str = "") -> Iterator[Setting]:
    """Describe every setting of a dataclass, or of an instance that holds its defaults."""
    for field in dataclasses.fields(section):
        default = getattr(section, field.name, field.metadata["default"])
        if dataclasses.is_dataclass(default):
            yield from settings(default, f"{prefix}{field.name}.")
        else:
            takes = _expectation(field.type, field.metadata["bounds"])
            unset = field.metadata["unset"] if default is None else ""
            yield Setting(prefix + field.name, takes, default, field.metadata["doc"], unset)


def validate(kind: type[Section], node: Node) -> Section:
    """Make a dataclass from a mapping. A ValueError of __post_init__ gets the mapping's line."""
    return cast(Section, _adapter(cast(Hashable, kind)).validate_python(("", node)))


@functools.cache
def _adapter(kind: Any) -> Any:
    from pydantic import TypeAdapter

    return TypeAdapter(_pydantic_type(kind, {}))


def _pydantic_type(hint: Any, bounds: Mapping[str, float], default: Any = MISSING) -> Any:
    """Return a pydantic type that takes a setting's name and node, so that errors have both."""
    from pydantic import AfterValidator, Field, ValidationError, WrapValidator, create_model

    is_optional = NoneType in get_args(hint)
    checked = hint = get_args(hint)[0] if is_optional else hint
    if dataclasses.is_dataclass(checked):
        fields: dict[str, Any] = {}
        for field in dataclasses.fields(hint):
            value = getattr(default, field.name, field.metadata["default"])
            field_type = _pydantic_type(field.type, field.metadata["bounds"], value)
            fields[field.name] = field_type, ... if value is MISSING else value
        model = create_model("Section", __config__=_MODEL_CONFIG, **fields)
        checked = Annotated[model, AfterValidator(lambda values: hint(**dict(values)))]
    elif (origin := get_origin(hint)) is tuple:
        checked = origin[_pydantic_type(get_args(hint)[0], bounds), ...]
    elif origin is Mapping:
        checked = origin[str, _pydantic_type(get_args(hint)[1], bounds)]
    elif hint in _FINITE:
        checked = Annotated[hint, Field(**{**_FINITE[hint], **bounds})]

    def check(named: tuple[str, Node], validator: Callable[[Any], Any]) -> Any:
        name, node = named
        if is_optional and node.value is None:
            return None
        try:
            return validator(_contents(hint, name, node))
        except ValueError as error:
            if dataclasses.is_dataclass(hint) and isinstance(error, ValidationError):
                raise _section_error(hint, name, node, error.errors()) from None
            takes = _expectation(hint, bounds)
            raise node.error(f"{name or 'the file'} takes {takes}, not {node}") from None

    return Annotated[checked, WrapValidator(check)]


def _contents(hint: Any, name: str, node: Node) -> Any:
    """Return a node's value for pydantic, converting the spellings that it would refuse."""
    origin, value = get_origin(hint), node.value
    if origin is tuple:
        items = value if isinstance(value, list) else [] if value is None else [node]
        return [(name, item) for item in items]
    if origin is Mapping or dataclasses.is_dataclass(hint):
        if isinstance(value, dict | None):
            return {key: (_joined(name, key), child) for key, child in (value or {}).items()}
    elif isinstance(value, str):
        if origin is Literal:
            return {choice.lower(): choice for choice in get_args(hint)}.get(value.lower())
        if hint is not Path:
            return float(value) if hint in _FINITE else value
        if value and "\0" not in value:
            return Path(value).expanduser() if value.startswith("~/") else value
    raise ValueError


def _section_error(kind: Any, name: str, node: Node, faults: list[Any]) -> InputError:
    """Put in plain words an unknown name, missing ones, or the objection of __post_init__."""
    if unknown := [fault for fault in faults if fault["type"] == "extra_forbidden"]:
        key, (_, child) = unknown[0]["loc"][0][:100], unknown[0]["input"]
        deeper = [entry.name for entry in settings(kind) if entry.name.endswith(f".{key}")]
        nearest = deeper or difflib.get_close_matches(key.lower(), kind.__annotations__, 1, 0)
        cause = f"{_joined(name, key)} is no setting; the nearest is {nearest[0]}"
        return InputError(cause, child.path, child.line)
    if missing := [fault["loc"][0] for fault in faults if fault["type"] == "missing"]:
        return node.error(f"{name or 'the file'} needs {' and '.join(missing)}")
    cause = str(faults[0].get("ctx", {}).get("error", faults[0]["msg"]))
    return node.error(f"{name}: {cause}" if name else cause)


def _joined(section: str, key: str) -> str:
    return f"{section}.{key}" if section else key


def _expectation(hint: Any, bounds: Mapping[str, float]) -> str:
    origin, arguments = get_origin(hint), get_args(hint)
    if NoneType in arguments:
        return _expectation(arguments[0], bounds)
    if origin is Literal:
        return f"one of {', '.join(arguments)}"
    if origin is tuple:
        return f"a list, each {_expectation(arguments[0], bounds)}"
    if hint in (int, float) and bounds:
        limits = " and ".join(f"{_BOUNDS[kind]} {bound:.10g}" for kind, bound in bounds.items())
        return f"{_NAMES[hint]} ({limits})"
    return "text" if hint is str else _NAMES.get(hint, "lines of 'name: value'")
