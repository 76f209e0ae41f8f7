"""Parse and check the start and end times that a corpus gives for a segment of audio."""

import re
from pathlib import Path

from pstrain.corpus.layouts.collector import Collector
from pstrain.errors import InputError
from pstrain.formats.text.numerals import number_or_nan

Span = tuple[float, float]  # the start and the end, in seconds
_CLOCK = re.compile(r"(?:(\d{1,3}):)?(\d{1,4}):([0-5]\d(?:\.\d+)?)")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(,\d{3})+(\.\d+)?")
_LONG_SECONDS = 100  # even one word lasts longer, if milliseconds are misread as seconds


def seconds(typed: str, *, milliseconds: bool = False) -> float:
    """Parse a time and return it in seconds, or return NaN if it is not a time.

    A time is h:mm:ss, mm:ss, or a number with a decimal point or comma. If `milliseconds` is set, a
    plain number counts milliseconds.
    """
    if milliseconds and _THOUSANDS.fullmatch(typed):
        typed = typed.replace(",", "")
    typed = typed.replace(",", ".")
    clock = _CLOCK.fullmatch(typed)
    if clock:
        return 3600 * int(clock[1] or 0) + 60 * int(clock[2]) + float(clock[3])
    number = number_or_nan(typed)
    return number / 1000 if milliseconds else number


def checked(span: Span, typed: str, audio: Path | None, collector: Collector, advice: str) -> Span:
    """Return `span`, a segment's start and end in seconds, after checking that it is valid.

    Impossible times raise an InputError. `typed` is the times as the user wrote them, for the
    message. `advice` is added to the message if the times are far too large to be seconds.
    """
    start, end = span
    if not 0 <= start < end < 1e9:
        raise InputError(f"expected a start and a later end, not {typed}")
    header = collector.header(audio) if audio and end - start > _LONG_SECONDS else None
    if header and end > 2 * header.seconds:
        raise InputError(f"{typed} cannot be seconds: {audio} has {header.seconds:g} s; {advice}")
    return span


def end_of(audio: Path, collector: Collector) -> float:
    """Return the length of a recording in seconds, for a segment that runs to its end."""
    header = collector.header(audio)
    if header:
        return header.seconds
    raise InputError(f"needs the length of {audio}, which cannot be read as audio")


def segment_id(name: str, span: Span | None) -> str:
    """Return an id for a segment: its recording's `name` and its start in milliseconds."""
    return f"{name}-{round(span[0] * 1000):08d}" if span else name
