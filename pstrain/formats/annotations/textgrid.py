"""Read and write Praat's TextGrids.

Praat saves a TextGrid as long text, short text, chronological text or binary. This module reads all
four forms, and writes long text. In the text forms, only numbers, quoted strings and <flags> are
data. All other text is a comment.
"""

import codecs
import math
import re
import struct
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from pstrain.errors import InputError
from pstrain.formats.annotations.intervals import Interval, Tier, read_bytes

SUFFIX = ".textgrid"

_BINARY = b"ooBinaryFile"
_CHRONOLOGICAL = "Praat chronological TextGrid text file"
_INTERVAL_TIER = "IntervalTier"
_POINT_TIER = "TextTier"
_CUT_OFF = "is cut off: it ends before its last tier does"
_NOT_A_TEXTGRID = "is not a TextGrid: it lacks the first lines that Praat writes"
_TOKEN = re.compile(
    r"""
    (?: [\s=]++ | ![^\n]*+ | \[[^]\n"]{0,20}\] | (?![-+]?\.?\d|<\w+>)[^\s="]++ )*+  # comments
    (?: "(?P<string>(?:[^"]++|"")*+)"
      | (?P<unclosed>")
      | <(?P<flag>\w+)>
      | (?P<number>[-+]?\.?\d[^\s!"]*)
      | \Z )
    """,
    re.VERBOSE,
)
SHORTEST_GAP_SECONDS = 1e-8  # a shorter gap between two intervals is a rounding error


class TextGrid(NamedTuple):
    start: float  # in seconds
    end: float
    tiers: list[Tier]


class _TextValues:
    """Reads the strings, flags and numbers of a TextGrid in a text form, one at a time."""

    def __init__(self, text: str, path: Path) -> None:
        self._text = text
        self._path = path
        self._tokens = (match for match in _TOKEN.finditer(text) if match.lastgroup)
        self._next = next(self._tokens, None)
        self._position = 0

    def error(self, cause: str) -> InputError:
        return InputError(cause, self._path, self._text.count("\n", 0, self._position) + 1)

    def has_more(self) -> bool:
        return self._next is not None

    def _take(self, kind: str) -> str:
        token = self._next
        if token is None or token.lastgroup == "unclosed":
            self._position = len(self._text.rstrip())
            raise self.error(_CUT_OFF)
        self._position = token.end()
        if token.lastgroup != kind:
            found = token[token.lastgroup or 0]
            raise self.error(f"is damaged: expected a {kind}, not {found[:40]!r}")
        self._next = next(self._tokens, None)
        return token[kind]

    def string(self) -> str:
        return self._take("string").replace('""', '"')

    class_name = string

    def flag(self) -> bool:
        return self._take("flag") == "exists"

    def time(self) -> float:
        typed = self._take("number")
        try:
            seconds = float(typed.removesuffix("s"))
        except ValueError:
            seconds = math.nan
        if not math.isfinite(seconds):
            raise self.error(f"is damaged: {typed[:40]} is not a time, such as 1.25")
        return seconds

    def count(self) -> int:
        typed = self._take("number")
        if not re.fullmatch(r"[0-9]{1,12}", typed):
            raise self.error(f"is damaged: expected a whole number, not {typed[:40]}")
        return int(typed)


class _BinaryValues:
    """Reads the values of a binary TextGrid, one at a time. Numbers are big-endian."""

    _WIDE = 0xFFFF  # as a string's length, this means that the true length and UTF-16 follow

    def __init__(self, data: bytes, path: Path) -> None:
        self._data = data
        self._path = path
        self._position = len(_BINARY)

    def error(self, cause: str) -> InputError:
        return InputError(cause, self._path)

    def has_more(self) -> bool:
        return self._position < len(self._data)

    def _take(self, size: int) -> bytes:
        start = self._position
        self._position += size
        if self._position > len(self._data):
            raise self.error(_CUT_OFF)
        return self._data[start : self._position]

    def _integer(self, size: int) -> int:
        return int.from_bytes(self._take(size), "big")

    def class_name(self) -> str:
        return self._take(self._integer(1)).decode("latin-1")

    def string(self) -> str:
        length = self._integer(2)
        if length != self._WIDE:
            return self._take(length).decode("latin-1")
        units = bytearray()
        for _ in range(self._integer(2)):
            unit = self._take(2)
            units += unit
            if 0xD8 <= unit[0] <= 0xDB:  # the length counts a surrogate pair as one character
                units += self._take(2)
        return units.decode("utf-16-be", "replace")

    def flag(self) -> bool:
        return bool(self._integer(1))

    def time(self) -> float:
        seconds: float = struct.unpack(">d", self._take(8))[0]
        if not math.isfinite(seconds):
            raise self.error("is damaged: one of its times is not a number")
        return seconds

    def count(self) -> int:
        return self._integer(4)


_Values = _TextValues | _BinaryValues


def read(path: Path, *, with_points: bool = False) -> TextGrid:
    """Read a TextGrid in any of its forms. A file that is cut off or damaged is an error.

    The point tiers are left out, unless `with_points` is set.
    """
    grid = _read_any_form(path)
    return grid._replace(tiers=[tier for tier in grid.tiers if with_points or not tier.has_points])


def _read_any_form(path: Path) -> TextGrid:
    data = read_bytes(path)
    if data.startswith(_BINARY):
        return _read_by_tier(_BinaryValues(data, path))
    if data.startswith((codecs.BOM_UTF16_BE, codecs.BOM_UTF16_LE)):
        text = data.decode("utf-16", "replace")
    else:
        text = data.decode("utf-8-sig", "surrogateescape")
    if not re.match(rf'[^"]*"(ooTextFile|{_CHRONOLOGICAL})', text):
        raise InputError(_NOT_A_TEXTGRID, path)
    values = _TextValues(re.sub(r"\r\n?", "\n", text), path)
    if values.string() == _CHRONOLOGICAL:
        return _read_by_time(values)
    return _read_by_tier(values)


def _read_by_tier(values: _Values) -> TextGrid:
    """Read a TextGrid in Praat's long, short or binary form, which go tier by tier."""
    object_class = values.class_name()
    if object_class.partition(" ")[0] != "TextGrid":  # a version may follow the name
        raise values.error(f"holds Praat's {object_class[:40]!r}, and not a TextGrid")
    grid = TextGrid(values.time(), values.time(), [])
    n_tier = values.count() if values.flag() else 0
    for _ in range(n_tier):
        heading = _read_heading(values)
        entries = [_read_entry(values, heading) for _ in range(values.count())]
        grid.tiers.append(Tier(heading.name, entries, has_points=not heading.has_intervals))
    if values.has_more():
        raise values.error("is damaged: more follows than the sizes of its tiers allow for")
    return grid


def _read_by_time(values: _TextValues) -> TextGrid:
    """Read a TextGrid in Praat's chronological form, which mixes the tiers in time order.

    Each interval or point begins with the number of its tier.
    """
    grid = TextGrid(values.time(), values.time(), [])
    headings = [_read_heading(values) for _ in range(values.count())]
    entries: list[list[Interval]] = [[] for _ in headings]
    while values.has_more():
        number = values.count()
        if not 1 <= number <= len(headings):
            raise values.error(f"is damaged: it has no tier {number}")
        entries[number - 1].append(_read_entry(values, headings[number - 1]))
    for heading, intervals in zip(headings, entries, strict=True):
        # This form states no sizes, but Praat fills each tier with intervals up to its end.
        is_full = intervals and intervals[-1].end >= heading.end - SHORTEST_GAP_SECONDS
        if heading.has_intervals and not is_full:
            raise values.error(f"is cut off: the tier {heading.name!r} stops before its end")
        grid.tiers.append(Tier(heading.name, intervals, has_points=not heading.has_intervals))
    return grid


class _Heading(NamedTuple):
    """The header of a TextGrid tier: its kind (intervals or points), name, start and end."""

    has_intervals: bool
    name: str
    start: float
    end: float


def _read_heading(values: _Values) -> _Heading:
    kind = values.class_name().partition(" ")[0]
    if kind not in (_INTERVAL_TIER, _POINT_TIER):
        raise values.error(f"is damaged: expected a tier, not {kind[:40]!r}")
    return _Heading(kind == _INTERVAL_TIER, values.string(), values.time(), values.time())


def _read_entry(values: _Values, heading: _Heading) -> Interval:
    start = values.time()
    end = values.time() if heading.has_intervals else start
    return Interval(start, end, values.string())


def as_text(tiers: Sequence[Tier], end: float, start: float = 0) -> str:
    """Return the text of a TextGrid file, in Praat's long form, from `start` to `end`.

    Each tier's intervals must be in order, and must not overlap.
    """
    lines = [
        'File type = "ooTextFile"',
        'Object class = "TextGrid"',
        "",
        f"xmin = {_number(start)} ",
        f"xmax = {_number(end)} ",
        "tiers? <exists> ",
        f"size = {len(tiers)} ",
        "item []: ",
    ]
    for number, tier in enumerate(tiers, 1):
        lines += _tier_lines(number, tier, start, end)
    return "\n".join(lines) + "\n"


def _tier_lines(number: int, tier: Tier, start: float, end: float) -> Iterator[str]:
    yield f"    item [{number}]:"
    yield f'        class = "{_POINT_TIER if tier.has_points else _INTERVAL_TIER}" '
    yield f"        name = {_quoted(tier.name)} "
    yield f"        xmin = {_number(start)} "
    yield f"        xmax = {_number(end)} "
    if tier.has_points:
        yield from _point_lines(tier.intervals)
    else:
        yield from _interval_lines(_with_gaps_filled(tier.intervals, start, end))


def _point_lines(points: Sequence[Interval]) -> Iterator[str]:
    yield f"        points: size = {len(points)} "
    for index, point in enumerate(points, 1):
        yield f"        points [{index}]:"
        yield f"            number = {_number(point.start)} "
        yield f"            mark = {_quoted(point.text)} "


def _interval_lines(intervals: Sequence[Interval]) -> Iterator[str]:
    yield f"        intervals: size = {len(intervals)} "
    for index, interval in enumerate(intervals, 1):
        yield f"        intervals [{index}]:"
        yield f"            xmin = {_number(interval.start)} "
        yield f"            xmax = {_number(interval.end)} "
        yield f"            text = {_quoted(interval.text)} "


def _with_gaps_filled(intervals: Sequence[Interval], start: float, end: float) -> list[Interval]:
    """Add empty intervals, because Praat needs a tier to be covered from `start` to `end`."""
    filled = []
    reached = start
    for interval in intervals:
        if interval.end <= interval.start:  # Praat cannot hold two intervals with one start
            continue
        if interval.start - reached > SHORTEST_GAP_SECONDS:
            filled.append(Interval(reached, interval.start, ""))
        filled.append(interval)
        reached = interval.end
    if end - reached > SHORTEST_GAP_SECONDS or not filled:
        filled.append(Interval(reached, end, ""))
    return filled


def _number(seconds: float) -> str:
    return repr(float(seconds)).removesuffix(".0")


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'
