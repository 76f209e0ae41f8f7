"""Parse a command line of `-name value` pairs, as SphinxTrain's programs do.

Each program declares its flags in a table, which is a sequence of `Flag`.
"""

import enum
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Final, NamedTuple

from pstrain.cli.kinds import ValueKind
from pstrain.errors import UsageError

REQUIRED: Final = "(required)"


class Status(enum.Enum):
    """Whether pstrain supports a SphinxTrain flag. Each value is a remark for the flag's help."""

    ACTIVE = ""
    NO_EFFECT = "Accepted, and has no effect."
    REFUSED = "Not supported: setting it is an error."


NO_EFFECT: Final = Status.NO_EFFECT
REFUSED: Final = Status.REFUSED


class Flag(NamedTuple):
    """The definition of one command-line flag. Its name includes the leading dash."""

    name: str
    kind: ValueKind
    default: str | None  # the text that a user would type, or None for no default, or REQUIRED
    help: str
    status: Status = Status.ACTIVE

    def default_value(self) -> Any:
        """Return the parsed default, or None if the flag has no default."""
        if self.default is None or self.default == REQUIRED:
            return None
        return self.kind.parse(self.default)


class Arguments:
    """The parsed values of a program's flags, with defaults for the flags that were left out.

    Read a value as `args.topn`, or as `args["2passvar"]` if the name is not a Python identifier.
    `typed` maps each flag on the command line, with its dash, to the text that follows the flag.
    """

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
        """Return whether a flag was set explicitly. `name` has no leading dash."""
        return f"-{name}" in self._typed

    def require(self, *names: str, purpose: str = "") -> None:
        """Raise UsageError if any of the named flags has no value.

        The names have no leading dash. `purpose` ends the message, as in "with -segdir".
        """
        missing = [f"-{name}" for name in names if self[name] is None]
        if missing:
            raise UsageError(f"{' and '.join(missing)} must be given {purpose}".strip())

    def overridden(self, typed: Mapping[str, str]) -> "Arguments":
        """Return a copy of these arguments in which the flags in `typed` have new values.

        `typed` maps a flag's name, with its dash, to the value as it would be typed. Flags that the
        program does not have are ignored.
        """
        known = {name: value for name, value in typed.items() if name in self._flags}
        return Arguments(self._flags.values(), self._typed | known)

    def completed(self, typed: Mapping[str, str]) -> "Arguments":
        """Return a copy of these arguments in which `typed` supplies the flags not yet given.

        `typed` maps a flag's name, with its dash, to the value as it would be typed.
        """
        return self.overridden({**typed, **self._typed})


def read_pairs(flags: Sequence[Flag], words: Sequence[str]) -> dict[str, str]:
    """Split a command line into {flag name: the text of its value}.

    Raise UsageError for a flag that is unknown, repeated or without a value. As in SphinxTrain,
    $(NAME) in a value is replaced by the environment variable NAME.
    """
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
    """Return "; did you mean X?" for a misspelt name, or "" if none of `names` is similar."""
    import difflib

    nearest = difflib.get_close_matches(name, list(names), n=1)
    return f"; did you mean {nearest[0]}?" if nearest else ""
