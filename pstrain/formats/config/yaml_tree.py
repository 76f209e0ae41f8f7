"""Read a YAML file as a tree in which every value records its file and line.

Every scalar stays a string, because its meaning depends on the type of the setting. yaml_file.py
converts the strings to those types.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path
from typing import Any

import yaml

from pstrain import limits
from pstrain.errors import InputError
from pstrain.storage import files

_NULLS = ("", "~", "null", "Null", "NULL")
_TOO_DEEP = f"is nested deeper than the limit of {limits.YAML_DEPTH} levels"
# A setting typed as name:value or name = value. YAML reads such a line as plain text.
_MISTYPED_SETTING = re.compile(r"\s*([\w.]+)(?::(?=\S)|\s*=)")


@dataclass(frozen=True)
class Node:
    """A YAML value with its file and line. It is text, a list, a mapping, or None if empty."""

    value: "str | list[Node] | dict[str, Node] | None"
    path: Path = field(compare=False)
    line: int = field(compare=False)  # of its key, if it has one
    value_line: int | None = field(default=None, compare=False)  # set only if it has a key

    def error(self, cause: str) -> InputError:
        """Return an error that names this value's file and line."""
        return InputError(cause, self.path, self.line)

    def __str__(self) -> str:
        if isinstance(self.value, str):
            return f"'{self.value[:60]}'"
        if self.value is None:
            return "an empty value"
        return "a list" if isinstance(self.value, list) else "a section"


def load(path: Path) -> Node:
    """Read a YAML file as one tree of nodes.

    Mappings that appear under the same key twice are merged. So are several YAML documents in one
    file.
    """
    if path.stat().st_size > limits.YAML_BYTES:
        raise InputError(f"larger than the limit of {limits.YAML_BYTES:,} bytes for settings", path)
    # Editors leave no-break spaces, and tabs at the ends of lines. PyYAML would misread both.
    lines = files.read_text(path).replace("\u00a0", " ").split("\n")
    text = "\n".join(line.rstrip() for line in lines)
    try:
        return _Loader(text, path).documents()
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        cause = "has a character that YAML does not allow; save the file as UTF-8"
        raise InputError(cause, path, line) from None
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(error, path, lines) from None
    except (ValueError, OverflowError):
        raise InputError("has an escape or a directive that is out of range", path) from None


def mistyped_setting(text: str, path: Path, line: int) -> InputError | None:
    """Return an error if `text` looks like `name:value` or `name = value`, or else None.

    YAML needs a colon and a space after the name.
    """
    match = _MISTYPED_SETTING.match(text)
    if match is None:
        return None
    name = match[1][:60]
    return InputError(f"put a colon and a space after {name}, as in '{name}: value'", path, line)


def _mistyped_setting_near(lines: list[str], path: Path, error_line: int) -> InputError | None:
    """Return an error if `name:value` or `name = value` explains a YAML syntax error.

    The last two lines with content, up to `error_line`, are checked, because PyYAML often notices
    this mistake only at the next setting. Return None if neither line has the mistake.
    """
    numbered = enumerate(lines[:error_line], 1)
    settings = [(number, text) for number, text in numbered if text.partition("#")[0].strip()]
    for number, text in settings[-2:]:
        error = mistyped_setting(text, path, number)
        if error:
            return error
    return None


def _syntax_error(error: yaml.MarkedYAMLError, path: Path, lines: list[str]) -> InputError:
    line = error.problem_mark.line + 1 if error.problem_mark else None
    mistyped = _mistyped_setting_near(lines, path, line) if line else None
    if mistyped:
        return mistyped
    cause = f"not valid YAML: {error.problem}"
    if "'\\t'" in cause:
        cause = "YAML does not allow a tab here; use spaces"
    elif "escape" in cause:
        cause += "; put text with backslashes in single quotes"
    elif error.context and error.context_mark:
        cause += f" ({error.context} from line {error.context_mark.line + 1})"
    return InputError(cause, path, line)


def merged(base: Node, over: Node) -> Node:
    """Merge two YAML trees, key by key. Where both have a value, that of `over` is used."""
    if not isinstance(base.value, dict) or not isinstance(over.value, dict | None):
        return over
    entries = dict(base.value)
    for key, node in (over.value or {}).items():
        entries[key] = merged(entries[key], node) if key in entries else node
    return replace(over, value=entries)


def _repeated(first: Node, second: Node, key: str) -> Node:
    """Join the two values of a key that appears twice. Raise `InputError` if they conflict."""
    if second.value in (None, {}) or first == second:
        return first
    if first.value is None:
        return second
    if not (isinstance(first.value, dict) and isinstance(second.value, dict)):
        raise second.error(f"{key} has another value on line {first.line}; keep one")
    entries = dict(first.value)
    for name, node in second.value.items():
        entries[name] = _repeated(entries[name], node, name) if name in entries else node
    return replace(first, value=entries)


class _Loader(yaml.BaseLoader):
    """A PyYAML loader that builds `Node`s, and limits the depth and the number of values.

    Only PyYAML's parser and composer are used. Its constructor would guess types, and would for
    example read `no` as false.
    """

    def __init__(self, text: str, path: Path) -> None:
        super().__init__(text)
        self._path = path
        self._n_composed = count(1)  # values as they are written
        self._n_expanded = count(1)  # values after aliases are copied, which can be many more

    def documents(self) -> Node:
        """Return all the documents of the file as one tree."""
        tree = Node(None, self._path, 1)
        anchors = self.anchors
        try:
            while self.check_node():
                tree = _repeated(tree, self._expanded(self.get_node(), 0), "the document")
                self.anchors = anchors  # PyYAML forgets them after each document
        except RecursionError:
            raise InputError(_TOO_DEEP, self._path, self.line + 1) from None
        return tree

    def compose_node(self, parent: Any, index: Any) -> yaml.Node:
        """Check each node as PyYAML reads it, so that common mistakes get a clear message."""
        event = self.peek_event()  # type: ignore[no-untyped-call]
        here = self._counted(event.start_mark, self._n_composed)
        if not isinstance(event, yaml.AliasEvent):
            self.anchors.pop(event.anchor, None)  # YAML lets an anchor be defined again
        elif event.anchor not in self.anchors:
            raise here.error(f"*{event.anchor} names no anchor; put such text in quotes")
        if isinstance(event, yaml.ScalarEvent) and not event.style:
            _check_unquoted(event, here)
        return super().compose_node(parent, index)

    def _expanded(self, node: Any, depth: int) -> Node:
        """Convert one of PyYAML's nodes to a `Node`. Each alias becomes a copy of its target."""
        here = self._counted(node.start_mark, self._n_expanded)
        if depth > limits.YAML_DEPTH:
            raise here.error(_TOO_DEEP)
        if isinstance(node, yaml.ScalarNode):
            is_null = not node.style and node.value in _NULLS
            return here if is_null else replace(here, value=node.value)
        if isinstance(node, yaml.SequenceNode):
            return replace(here, value=[self._expanded(item, depth + 1) for item in node.value])
        pairs = ([self._expanded(part, depth + 1) for part in pair] for pair in node.value)
        return replace(here, value=_entries(pairs))

    def _counted(self, mark: Any, counter: Iterator[int]) -> Node:
        """Count one more YAML value in `counter`, and return an empty `Node` at `mark`'s line.

        Raise `InputError` if the file has too many values.
        """
        here = Node(None, self._path, mark.line + 1)
        if next(counter) > limits.YAML_VALUES:
            cause = f"has more than the limit of {limits.YAML_VALUES:,} values, with its aliases"
            raise here.error(cause)
        return here


def _check_unquoted(event: yaml.ScalarEvent, here: Node) -> None:
    """Refuse an unquoted YAML value that starts with ! or with a curly quotation mark.

    YAML would read the ! as a tag, and would keep the quotation mark as part of the text.
    """
    if event.tag and not event.tag.startswith("tag:yaml.org"):
        raise here.error(f"{event.tag} is read as a tag; put text that starts with ! in quotes")
    if event.value.startswith(("\u201c", "\u2018", "\u201e")):
        raise here.error(f"{event.value[:60]} has curly quotes; type straight ones")


def _entries(pairs: Iterator[list[Node]]) -> dict[str, Node]:
    """Build the dict of a YAML mapping from its pairs of key and value.

    YAML's merge key, <<, adds the entries of other mappings, for the keys that this one lacks.
    """
    entries: dict[str, Node] = {}
    inherited: dict[str, Node] = {}
    for key, value in pairs:
        node = replace(value, line=key.line, value_line=value.line)
        name = key.value
        if not isinstance(name, str):
            raise key.error(f"expected a name before the colon, not {key}")
        if name != "<<":
            entries[name] = _repeated(entries[name], node, name) if name in entries else node
            continue
        for source in node.value if isinstance(node.value, list) else [node]:
            if not isinstance(source.value, dict):
                raise key.error(f"<< takes a section, not {source}")
            inherited = source.value | inherited
    return inherited | entries
