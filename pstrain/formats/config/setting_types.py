"""The pydantic types with which settings are declared, and their descriptions for users.

A section of settings is a pydantic dataclass, and `setting` declares each of its fields:

    @dataclass(frozen=True, config=NO_OTHER_NAMES)
    class LoopSettings:
        passes: Integer = setting("The number of passes.", 10, ge=1)

Every value arrives from a YAML file as text. The types here accept the forms that people type, such
as 1e3 for a whole number. A field may also be a `bool`, a `str`, a `Literal` of strings, another
section, or any of these `| None`.
"""

import dataclasses
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from types import NoneType
from typing import Annotated, Any, Literal, NamedTuple, TypeVar, get_args, get_origin

from pydantic import AllowInfNan, BeforeValidator, ConfigDict, Field, WrapValidator
from pydantic.fields import FieldInfo

# The configuration of every section: a misspelt name is an error, and is not ignored.
NO_OTHER_NAMES = ConfigDict(extra="forbid", protected_namespaces=())

_EXACT_INTEGERS = 2**53  # a float holds every whole number below this one exactly
_TYPE_WORDS = {
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    str: "text",
    Path: "a path",
}
_BOUND_WORDS = {"ge": "at least", "gt": "above", "le": "at most", "lt": "below"}


def _read_integer(value: object) -> object:
    """Convert the text of an integer setting to a float, so that users may type 1e3.

    pydantic then checks that the float is a whole number.
    """
    if not isinstance(value, str):
        return value
    number = float(value)
    if abs(number) >= _EXACT_INTEGERS:
        raise ValueError("too large to be exact")
    return number


def _read_number(value: object, check: Callable[[object], float]) -> object:
    """Validate a numeric setting with `check`, and return a float unless it was an int.

    An int is kept because a hash of the settings decides whether a training step must run again,
    and 40 and 40.0 have different hashes.
    """
    number = check(float(value) if isinstance(value, str) else value)
    return value if isinstance(value, int) else number


def _read_path(value: object) -> object:
    if not isinstance(value, str):
        return value
    if not value or "\0" in value:
        raise ValueError("not a possible path")
    return Path(value).expanduser() if value.startswith("~/") else value


def _read_list(value: object) -> object:
    """Convert the value of a list setting: None to no items, and a single value to one item."""
    if value is None:
        return ()
    return value if isinstance(value, list | tuple) else [value]


def _read_mapping(value: object) -> object:
    return {} if value is None else value


def in_case(convert: Callable[[str], str]) -> BeforeValidator:
    """Return a pydantic validator that lets users type a `Literal` in any letter case.

    `convert` changes the typed text to the case of the `Literal`'s strings. For lower-case strings,
    it is `str.lower`.
    """
    return BeforeValidator(lambda value: convert(value) if isinstance(value, str) else value)


Item = TypeVar("Item")
Integer = Annotated[int, BeforeValidator(_read_integer)]
Number = Annotated[float, AllowInfNan(False), WrapValidator(_read_number)]
FilePath = Annotated[Path, BeforeValidator(_read_path)]
Choice = Annotated[Item, in_case(str.lower)]  # of a Literal whose strings are in lower case
ListOf = Annotated[tuple[Item, ...], BeforeValidator(_read_list)]
MappingOf = Annotated[Mapping[str, Item], BeforeValidator(_read_mapping)]


def setting(doc: str, default: Any = ..., *, unset: str = "", **bounds: Any) -> Any:
    """Declare one setting, as a field of a pydantic dataclass of settings.

    Without a `default`, the user must give a value. `doc` is shown in the template of config.yaml
    and in the manual. `unset` tells users what happens when the value is None. The `bounds` of a
    number are `ge`, `gt`, `le` and `lt`.
    """
    details = {"description": doc, "json_schema_extra": {"unset": unset}, **bounds}
    if isinstance(default, dict):  # a dataclass allows no mutable default
        return Field(default_factory=default.copy, **details)
    return Field(default, **details)


class Setting(NamedTuple):
    """The description of one setting, for the template of config.yaml and for the manual."""

    name: str  # with its sections, as in training.ci.topn
    takes: str  # the values that it accepts, in words
    default: Any
    doc: str
    unset: str  # what holds while its value is None


def fields_of(section: Any) -> dict[str, FieldInfo]:
    """Return the fields of a dataclass of settings, by name. It may be a class or instance."""
    return dict(section.__pydantic_fields__)


def default_of(section: Any, name: str) -> Any:
    """Return the default of the setting `name` in `section`, a dataclass of settings.

    If `section` is an instance and not a class, its own value counts as the default.
    """
    if isinstance(section, type):
        return fields_of(section)[name].get_default(call_default_factory=True)
    return getattr(section, name)


def settings(section: Any, prefix: str = "") -> Iterator[Setting]:
    """Yield a description of each setting in `section`, including nested sections.

    `section` is a dataclass of settings: the class, or an instance that holds the defaults.
    `prefix` is put before every setting's name.
    """
    for name, field in fields_of(section).items():
        default = default_of(section, name)
        if dataclasses.is_dataclass(default):
            yield from settings(default, f"{prefix}{name}.")
            continue
        extra: Any = field.json_schema_extra
        unset = extra["unset"] if default is None else ""
        takes = str(Expectation.of(field.annotation, field))
        yield Setting(prefix + name, takes, default, field.description or "", unset)


class Expectation(NamedTuple):
    """The type and the bounds of a setting's values. `str` describes them for a user."""

    kind: Any  # the type, without its annotations and without `| None`
    bounds: Mapping[str, float]

    @classmethod
    def of(cls, hint: Any, *annotations: Any) -> "Expectation":
        """Return the type and the bounds of a setting whose type hint is `hint`.

        The bounds come from pydantic fields, either inside `hint` or among `annotations`.
        """
        arguments = get_args(hint)
        if get_origin(hint) is Annotated:
            return cls.of(*arguments, *annotations)
        if NoneType in arguments:
            return cls.of(arguments[0], *annotations)
        fields = (field for field in annotations if isinstance(field, FieldInfo))
        constraints = [constraint for field in fields for constraint in field.metadata]
        bounds = {
            name: getattr(constraint, name)
            for name in _BOUND_WORDS
            for constraint in constraints
            if hasattr(constraint, name)
        }
        return cls(hint, bounds)

    def inner(self, key: str | int) -> "Expectation":
        """Return the type and the bounds of the part `key` of this setting.

        The part is a field of a section of settings, an item of a list, or a value of a mapping.
        """
        if dataclasses.is_dataclass(self.kind):
            field = fields_of(self.kind)[str(key)]
            return self.of(field.annotation, field)
        arguments = get_args(self.kind)
        return self.of(arguments[0] if get_origin(self.kind) is tuple else arguments[1])

    def __str__(self) -> str:
        if get_origin(self.kind) is Literal:
            return f"one of {', '.join(get_args(self.kind))}"
        if get_origin(self.kind) is tuple:
            return f"a list, each {self.inner(0)}"
        words = _TYPE_WORDS.get(self.kind, "lines of 'name: value'")
        limits = [f"{_BOUND_WORDS[name]} {bound:.10g}" for name, bound in self.bounds.items()]
        return f"{words} ({' and '.join(limits)})" if limits else words
