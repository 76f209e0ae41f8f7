"""The start and end of a segment, as lists give them."""

import math
import re
from pathlib import Path

from pstrain.corpus.layouts.collector import Collector
from pstrain.errors import InputError

Span = tuple[float, float]
_CLOCK = re.compile(r"(?:(\d{1,3}):)?(\d{1,4}):([0-5]\d(?:\.\d+)?)")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(,\d{3})+(\.\d+)?")
_LONG_SECONDS = 100  # any word is longer than this if its milliseconds are taken for seconds


def seconds(typed: str, *, milliseconds: bool = False) -> float:
    """Read a number, with a decimal point or comma, or h:mm:ss. Anything else gives NaN."""
    if milliseconds and _THOUSANDS.fullmatch(typed):
        typed = typed.replace(",", "")
    typed = typed.replace(",", ".")
    if clock := _CLOCK.fullmatch(typed):
        return 3600 * int(clock[1] or 0) + 60 * int(clock[2]) + float(clock[3])
    try:
        return float(typed) / (1000 if milliseconds else 1)
    except ValueError:
        return math.nan


def checked(span: Span, typed: str, audio: Path | None, collector: Collector, advice: str) -> Span:
    """Return the span if it can be one. `advice` is for times that are plainly not seconds."""
    start, end = span
    if not 0 <= start < end < 1e9:
        raise InputError(f"expected a start and a later end, not {typed}")
    header = collector.header(audio) if audio and end - start > _LONG_SECONDS else None
    if header and end > 2 * header.seconds:
        raise InputError(f"{typed} cannot be seconds: {audio} has {header.seconds:g} s; {advice}")
    return span


def end_of(audio: Path, collector: Collector) -> float:
    """Return the end of a segment that runs to the end of its recording."""
    if header := collector.header(audio):
        return header.seconds
    raise InputError(f"needs the length of {audio}, which cannot be read as audio")


def segment_id(name: str, span: Span | None) -> str:
    """Name a segment that has no id, by its recording and its start in milliseconds."""
    return f"{name}-{round(span[0] * 1000):08d}" if span else name
