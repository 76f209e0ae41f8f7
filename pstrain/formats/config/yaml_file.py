"""Check a YAML file against the settings that it may hold, and name the line of any mistake.

yaml_tree.py reads the file, and leaves every value as text. pydantic then converts each value to
the type of its setting. So 1e-100 is a number where a number is wanted, but `no` and 1.10 stay as
they were typed where text is wanted. setting_types.py tells how settings are declared.
"""

import dataclasses
import difflib
import functools
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple, TypeVar, cast

from pydantic import TypeAdapter, ValidationError

from pstrain.errors import InputError
from pstrain.formats.config import setting_types
from pstrain.formats.config.setting_types import Expectation
from pstrain.formats.config.yaml_tree import Node, mistyped_setting

Section = TypeVar("Section")
_adapter = functools.cache(TypeAdapter)


def validate(kind: type[Section], node: Node) -> Section:
    """Convert the YAML `node` to an instance of `kind`, a dataclass of settings.

    If the YAML does not fit the class, raise `InputError` with the line of the mistake.
    """
    adapter = _adapter(cast(Hashable, kind))
    try:
        return cast(Section, adapter.validate_python(_as_data(node, kind)))
    except ValidationError as error:
        raise _explained(error.errors(), _Place("", node, Expectation.of(kind))) from None


def _as_data(node: Node, section: Any = None) -> Any:
    """Convert a YAML node to plain strings, lists and dicts, for pydantic to validate.

    `section` is the dataclass of settings that the node should fill, if any. If it is an instance,
    its values fill in the settings that the node omits. This lets two sections of one class, such
    as training.ci and training.tied, have different defaults.
    """
    if isinstance(node.value, list):
        return [_as_data(item) for item in node.value]
    if not dataclasses.is_dataclass(section):
        if isinstance(node.value, dict):
            return {key: _as_data(child) for key, child in node.value.items()}
        return node.value
    if isinstance(node.value, str):
        return node.value
    data = {} if isinstance(section, type) else dict(vars(section))
    names = setting_types.fields_of(section)
    for key, child in (node.value or {}).items():
        default = setting_types.default_of(section, key) if key in names else None
        data[key] = _as_data(child, default)
    return data


class _Place(NamedTuple):
    """A setting or section in a YAML file: its name, its node and the values it accepts."""

    name: str  # with its sections, as in training.ci; empty for the whole file
    node: Node
    expectation: Expectation

    def name_of(self, key: str) -> str:
        return f"{self.name}.{key}" if self.name else key

    def follow(self, location: Sequence[str | int]) -> "_Place":
        """Return the setting or section that a pydantic error refers to.

        `location` is the error's path of keys and list indices, starting from this section.
        """
        if not location:
            return self
        key = location[0]
        value = self.node.value
        if isinstance(key, int):
            name = self.name
            node = value[key] if isinstance(value, list) else self.node  # one item needs no list
        elif isinstance(value, dict) and key in value:
            name = self.name_of(key)
            node = value[key]
        else:
            return self
        return _Place(name, node, self.expectation.inner(key)).follow(location[1:])


def _explained(errors: Sequence[Any], file: _Place) -> InputError:
    """Return the first of pydantic's errors in plain words, with its line."""
    # A setting is often missing because its name is misspelt, so any other error comes first.
    error = next((error for error in errors if error["type"] != "missing"), None)
    if error is None:
        return _missing_settings([error["loc"] for error in errors], file)
    if error["type"] == "unexpected_keyword_argument":
        *location, key = error["loc"]
        return _unknown_setting(file.follow(location), key)
    place = file.follow(error["loc"])
    if error["type"] == "value_error" and dataclasses.is_dataclass(place.expectation.kind):
        cause = str(error["ctx"]["error"])  # from the section's __post_init__
        return place.node.error(f"{place.name}: {cause}" if place.name else cause)
    node = place.node
    if isinstance(node.value, str) and dataclasses.is_dataclass(place.expectation.kind):
        mistyped = mistyped_setting(node.value, node.path, node.value_line or node.line)
        if mistyped:
            return mistyped
    name = place.name or "the file"
    return node.error(f"{name} takes {place.expectation}, not {node}")


def _missing_settings(locations: Sequence[Sequence[Any]], file: _Place) -> InputError:
    """Return an error that lists the required settings that one section of a file lacks.

    `locations` has pydantic's path of keys for each missing setting. Only the section of the first
    one is reported.
    """
    first = locations[0][:-1]
    names = [location[-1] for location in locations if location[:-1] == first]
    section = file.follow(first)
    return section.node.error(f"{section.name or 'the file'} needs {' and '.join(names)}")


def _unknown_setting(section: _Place, key: str) -> InputError:
    """Return the error for the unknown setting `key`, with the nearest valid name as a hint."""
    kind = section.expectation.kind
    node = cast(dict[str, Node], section.node.value).get(key, section.node)
    key = key[:100]  # a damaged file can have a huge one
    all_names = [setting.name for setting in setting_types.settings(kind)]
    if key in all_names:  # the docs and the messages name a setting with its sections
        return node.error(f"{key} cannot be written with dots; {_how_to_nest(key)}")
    deeper = [name for name in all_names if name.endswith(f".{key}")]
    if deeper:
        nearest = f"{deeper[0]}, so {_how_to_nest(deeper[0])}"
    else:
        names = setting_types.fields_of(kind)
        nearest = difflib.get_close_matches(key.lower(), names, n=1, cutoff=0)[0]
    return node.error(f"{section.name_of(key)} is no setting; the nearest is {nearest}")


def _how_to_nest(dotted_name: str) -> str:
    """Return advice on how to write a name such as training.senones as nested YAML keys."""
    keys = [f"'{key}:'" for key in reversed(dotted_name.split("."))]
    return "indent " + " under ".join(keys)
