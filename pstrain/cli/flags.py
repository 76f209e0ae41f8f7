"""Read `-name value` pairs against a flag table, as stock does."""

import enum
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Final, NamedTuple

from pstrain.cli.kinds import Kind
from pstrain.errors import UsageError

REQUIRED: Final = "(required)"


class Status(enum.Enum):
    """What a flag does here; the value is the remark that the help adds."""

    ACTIVE = ""
    NO_EFFECT = "Accepted, and has no effect."
    REFUSED = "Not supported: setting it is an error."


NO_EFFECT: Final = Status.NO_EFFECT
REFUSED: Final = Status.REFUSED


class Flag(NamedTuple):
    name: str
    kind: Kind
    default: str | None  # as it would be typed; or None, or REQUIRED
    help: str
    status: Status = Status.ACTIVE

    def default_value(self) -> Any:
        return None if self.default in (None, REQUIRED) else self.kind.parse(self.default or "")


class Arguments:
    """Flag values: `args.topn`, or `args["2passvar"]` where a name is no identifier."""

    def __init__(self, flags: Iterable[Flag], typed: Mapping[str, str]) -> None:
        self._flags = {flag.name: flag for flag in flags}
        self._typed = dict(typed)
        self._values = {name[1:]: self._value(flag) for name, flag in self._flags.items()}

    def _value(self, flag: Flag) -> Any:
        if flag.name not in self._typed:
            return flag.default_value()
        typed = self._typed[flag.name]
        try:
            value = flag.kind.parse(typed)
        except ValueError as expected:
            raise UsageError(f"{flag.name} takes {expected}, not '{typed}'") from None
        if flag.status is REFUSED and value != flag.default_value():
            raise UsageError(f"{flag.name} {typed} is not supported")
        return value

    def __getitem__(self, name: str) -> Any:
        return self._values[name]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in self._values:
            raise AttributeError(name)
        return self[name]

    def given(self, name: str) -> bool:
        return f"-{name}" in self._typed

    def require(self, *names: str, purpose: str = "") -> None:
        if missing := [f"-{name}" for name in names if self[name] is None]:
            raise UsageError(f"{' and '.join(missing)} must be given {purpose}".strip())

    def overridden(self, typed: Mapping[str, str]) -> "Arguments":
        """Return these arguments with `-name: text` pairs on top. Unknown names are left out."""
        known = {name: value for name, value in typed.items() if name in self._flags}
        return Arguments(self._flags.values(), self._typed | known)

    def completed(self, typed: Mapping[str, str]) -> "Arguments":
        """Return these arguments, with the pairs filling in the flags that were not given."""
        return self.overridden({**typed, **self._typed})


def read_pairs(flags: Sequence[Flag], words: Sequence[str]) -> dict[str, str]:
    names = [flag.name for flag in flags]
    typed: dict[str, str] = {}
    for position in range(0, len(words), 2):
        name = words[position]
        if name not in names:
            raise UsageError(f"unknown flag {name}{suggestion(name, names)}")
        if name in typed:
            raise UsageError(f"{name} is given twice")
        if position + 1 == len(words):
            raise UsageError(f"{name} needs a value")
        typed[name] = re.sub(
            r"\$\((\w+)\)", lambda match: os.environ.get(match[1], ""), words[position + 1]
        )
    return typed


def suggestion(name: str, names: Iterable[str]) -> str:
    import difflib

    nearest = difflib.get_close_matches(name, list(names), n=1)
    return f"; did you mean {nearest[0]}?" if nearest else ""
