"""The types of value that a flag can take, such as a number, a path or a list."""

import math
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from pstrain.storage import files


class ValueKind(NamedTuple):
    """A type of flag value, with the function that parses it from the command line."""

    placeholder: str  # stands for the value in the help, such as FILE or N
    parse: Callable[[str], Any]  # on bad text, raises a ValueError that says what was expected

    @property
    def is_list(self) -> bool:
        return self.placeholder.endswith(",...")


def _boolean(value: str) -> bool:
    """Parse yes or no by the first character alone, as SphinxTrain does."""
    if value[:1] in tuple("ytYT1"):
        return True
    if value[:1] in tuple("nfNF0"):
        return False
    raise ValueError("yes or no")


def whole(minimum: float = -math.inf, maximum: float = math.inf) -> ValueKind:
    """Return the type of a flag that takes an integer from `minimum` to `maximum` inclusive."""

    def parse(value: str) -> int:
        # SphinxTrain's scripts pass values such as -stride 1.5, and expect them to be truncated.
        match = re.fullmatch(r"\s*([-+]?\d{1,18})(\.\d*)?\s*", value)
        if not match:
            raise ValueError("a whole number")
        if not minimum <= int(match[1]) <= maximum:
            raise ValueError(f"a whole number {_describe_range(minimum, maximum)}")
        return int(match[1])

    return ValueKind("N", parse)


def real(minimum: float = -math.inf, maximum: float = math.inf) -> ValueKind:
    """Return the type of a flag that takes a finite number from `minimum` to `maximum`.

    Both limits are allowed.
    """

    def parse(value: str) -> float:
        try:
            result = float(value)
        except ValueError:
            raise ValueError("a number") from None
        if not math.isfinite(result):
            raise ValueError("a finite number")
        if not minimum <= result <= maximum:
            raise ValueError(f"a number {_describe_range(minimum, maximum)}")
        return result

    return ValueKind("X", parse)


def _describe_range(minimum: float, maximum: float) -> str:
    return f"of at least {minimum}" if maximum == math.inf else f"from {minimum} to {maximum}"


def choice(*choices: str) -> ValueKind:
    """Return the type of a flag whose value must be one of the words in `choices`."""

    def parse(value: str) -> str:
        if value not in choices:
            raise ValueError(f"one of {', '.join(choices)}")
        return value

    return ValueKind("|".join(choices), parse)


def list_of(kind: ValueKind) -> ValueKind:
    """Return the type of a flag that takes a comma-separated list of values of type `kind`.

    The list is parsed into a tuple.
    """

    def parse(value: str | tuple[str, ...]) -> tuple[Any, ...]:
        items = value.rstrip(",").split(",") if isinstance(value, str) else value
        return tuple(map(kind.parse, items))

    return ValueKind(f"{kind.placeholder},...", parse)


def as_text(value: object) -> str:
    """Return the text that a user would type on a command line to give this value."""
    if isinstance(value, tuple):
        return ",".join(map(as_text, value))
    if isinstance(value, bool):
        return "yes" if value else "no"
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def _path(value: str) -> Path:
    if not value:
        raise ValueError("a path")
    return Path(value)


def _output(value: str) -> Path:
    """Parse the path of an output file, and check now that a file can be created there.

    A bad path is then reported before the program does any work.
    """
    if not _path(value).exists():
        files.check_writable(Path(value).parent)
    elif Path(value).is_dir():
        raise ValueError("a file, not a folder")
    return Path(value)


text = ValueKind("TEXT", str)
boolean = ValueKind("yes|no", _boolean)
integer = whole()
index = whole(0)
count = whole(1)
number = real()
non_negative = real(0)
probability = real(0, 1)
path = ValueKind("FILE", _path)
folder = ValueKind("DIR", _path)
output = ValueKind("FILE", _output)
