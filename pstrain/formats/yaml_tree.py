"""A YAML file as a tree of text, lists and mappings that know their lines."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import yaml

from pstrain import files, limits
from pstrain.errors import InputError

_NULLS = ("", "~", "null", "Null", "NULL")


@dataclass(frozen=True)
class Node:
    value: "str | list[Node] | dict[str, Node] | None"
    path: Path = field(compare=False)
    line: int = field(compare=False)  # of its key, if it has one

    def error(self, cause: str) -> InputError:
        return InputError(cause, self.path, self.line)

    def __str__(self) -> str:
        if isinstance(self.value, str):
            return f"'{self.value[:60]}'"
        if self.value is None:
            return "an empty value"
        return "a list" if isinstance(self.value, list) else "a section"


def load(path: Path) -> Node:
    if path.stat().st_size > limits.YAML_BYTES:
        raise InputError(f"larger than the limit of {limits.YAML_BYTES:,} bytes for settings", path)
    # PyYAML takes no-break spaces, and tabs at the ends of lines, for the start of something.
    lines = files.read_text(path).replace("\u00a0", " ").split("\n")
    text = "\n".join(line.rstrip() for line in lines)
    try:
        return _Builder(path, yaml.parse(text, yaml.SafeLoader)).documents()
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        cause = "has a character that YAML does not allow; save the file as UTF-8"
        raise InputError(cause, path, line) from None
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(error, path) from None
    except (ValueError, OverflowError):
        raise InputError("has an escape or a directive that is out of range", path) from None


def _syntax_error(error: yaml.MarkedYAMLError, path: Path) -> InputError:
    cause = f"not valid YAML: {error.problem}"
    if "'\\t'" in cause:
        cause = "YAML does not allow a tab here; use spaces"
    elif "escape" in cause:
        cause += "; put text with backslashes in single quotes"
    elif error.context and error.context_mark:
        cause += f" ({error.context} from line {error.context_mark.line + 1})"
    return InputError(cause, path, error.problem_mark.line + 1 if error.problem_mark else None)


def merged(base: Node, over: Node) -> Node:
    """Return `base` with the values of `over` in place of its own, section by section."""
    if not isinstance(base.value, dict) or not isinstance(over.value, dict | None):
        return over
    entries = dict(base.value)
    for key, node in (over.value or {}).items():
        entries[key] = merged(entries[key], node) if key in entries else node
    return replace(over, value=entries)


def _repeated(first: Node, second: Node, key: str) -> Node:
    """Join two values of one key, unless they conflict."""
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


class _Builder:
    """PyYAML's own composer recurses without limit, and its constructor guesses types."""

    def __init__(self, path: Path, events: Iterator[yaml.Event]) -> None:
        self._path, self._events = path, events
        self._anchors: dict[str | None, tuple[Node, int, int]] = {}  # with its size and height
        self._n_value = self._deepest = 0

    def documents(self) -> Node:
        result = Node(None, self._path, 1)
        for event in self._events:
            if isinstance(event, yaml.NodeEvent):
                result = _repeated(result, self._node(event, 0), "the document")
        return result

    def _node(self, event: yaml.NodeEvent, depth: int) -> Node:
        here = Node(None, self._path, event.start_mark.line + 1 if event.start_mark else 1)
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise here.error(f"*{event.anchor} names no anchor; put such text in quotes")
            node, size, height = self._anchors[event.anchor]
            self._count(size, depth + height, here)
            return replace(node, line=here.line)
        n_before, deepest_before, self._deepest = self._n_value, self._deepest, 0
        self._count(1, depth, here)
        if isinstance(event, yaml.ScalarEvent):
            node = replace(here, value=_text(event, here))
        elif isinstance(event, yaml.SequenceStartEvent):
            node = replace(here, value=list(self._children(depth)))
        else:
            node = replace(here, value=_entries(self._children(depth)))
        self._anchors[event.anchor] = node, self._n_value - n_before, self._deepest - depth
        self._deepest = max(self._deepest, deepest_before)
        return node

    def _children(self, depth: int) -> Iterator[Node]:
        while isinstance(event := next(self._events), yaml.NodeEvent):
            yield self._node(event, depth + 1)

    def _count(self, n_value: int, depth: int, here: Node) -> None:
        self._n_value += n_value
        self._deepest = max(self._deepest, depth)
        if self._n_value > limits.YAML_VALUES:
            cause = f"has more than the limit of {limits.YAML_VALUES:,} values, with its aliases"
            raise here.error(cause)
        if depth > limits.YAML_DEPTH:
            raise here.error(f"is nested deeper than the limit of {limits.YAML_DEPTH} levels")


def _text(event: yaml.ScalarEvent, here: Node) -> str | None:
    if event.style:
        return event.value
    if event.tag and not event.tag.startswith("tag:yaml.org"):
        raise here.error(f"{event.tag} is read as a tag; put text that starts with ! in quotes")
    if event.value.startswith(("\u201c", "\u2018", "\u201e")):
        raise here.error(f"{event.value[:60]} has curly quotes; type straight ones")
    return None if event.value in _NULLS else event.value


def _entries(children: Iterator[Node]) -> dict[str, Node]:
    entries: dict[str, Node] = {}
    inherited: dict[str, Node] = {}
    for key in children:
        node = replace(next(children), line=key.line)
        if not isinstance(name := key.value, str):
            raise key.error(f"expected a name before the colon, not {key}")
        if name != "<<":
            entries[name] = _repeated(entries[name], node, name) if name in entries else node
            continue
        for source in node.value if isinstance(node.value, list) else [node]:
            if not isinstance(source.value, dict):
                raise key.error(f"<< takes a section, not {source}")
            inherited = source.value | inherited
    return inherited | entries
