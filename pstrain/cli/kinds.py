"""The kinds of value that a flag takes. Each turns the text of a command line into a value."""

import math
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from pstrain import files


class Kind(NamedTuple):
    placeholder: str
    parse: Callable[[str], Any]  # raises ValueError, saying what was expected

    @property
    def is_list(self) -> bool:
        return self.placeholder.endswith(",...")


def _boolean(value: str) -> bool:
    if value[:1] in tuple("ytYT1"):
        return True
    if value[:1] in tuple("nfNF0"):
        return False
    raise ValueError("yes or no")


def whole(minimum: float = -math.inf, maximum: float = math.inf) -> Kind:
    def parse(value: str) -> int:
        # The Perl recipe passes fractions, as in -stride 1.5, and relies on their truncation.
        if not (match := re.fullmatch(r"\s*([-+]?\d{1,18})(\.\d*)?\s*", value)):
            raise ValueError("a whole number")
        if not minimum <= int(match[1]) <= maximum:
            raise ValueError(f"a whole number {_span(minimum, maximum)}")
        return int(match[1])

    return Kind("N", parse)


def real(minimum: float = -math.inf, maximum: float = math.inf) -> Kind:
    def parse(value: str) -> float:
        try:
            result = float(value)
        except ValueError:
            raise ValueError("a number") from None
        if not math.isfinite(result):
            raise ValueError("a finite number")
        if not minimum <= result <= maximum:
            raise ValueError(f"a number {_span(minimum, maximum)}")
        return result

    return Kind("X", parse)


def _span(minimum: float, maximum: float) -> str:
    return f"of at least {minimum}" if maximum == math.inf else f"from {minimum} to {maximum}"


def choice(*choices: str) -> Kind:
    def parse(value: str) -> str:
        if value not in choices:
            raise ValueError(f"one of {', '.join(choices)}")
        return value

    return Kind("|".join(choices), parse)


def list_of(kind: Kind) -> Kind:
    def parse(value: str | tuple[str, ...]) -> tuple[Any, ...]:
        items = value.rstrip(",").split(",") if isinstance(value, str) else value
        return tuple(map(kind.parse, items))

    return Kind(f"{kind.placeholder},...", parse)


def as_text(value: object) -> str:
    """Return a value as it is typed on a command line."""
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
    if not _path(value).exists():
        files.check_writable(Path(value).parent)
    elif Path(value).is_dir():
        raise ValueError("a file, not a folder")
    return Path(value)


text = Kind("TEXT", str)
boolean = Kind("yes|no", _boolean)
integer = whole()
index = whole(0)
count = whole(1)
number = real()
non_negative = real(0)
probability = real(0, 1)
path = Kind("FILE", _path)
folder = Kind("DIR", _path)
output = Kind("FILE", _output)  # its folder is checked before any work
