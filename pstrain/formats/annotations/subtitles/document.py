"""The classes and functions that the SRT, WebVTT and SubStation Alpha modules share.

A cue is one subtitle. Each of its time stamps records where it is written in the file, so that the
times can be replaced without any other change to the file.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from pstrain.errors import InputError

TIME = r"(?:\d{1,4}:)?\d{1,3}:\d\d?(?:[.,]\d{1,9})?"
CUT_OFF = "is cut off in the middle of a subtitle"

_TIMING = re.compile(rf"\s*({TIME})\s*-{{1,3}}>\s*({TIME})(?:\s.*)?")
_LINE = re.compile(r"\ufeff?([^\r\n]*)(?:\r*\n|\r|\Z)")


class FileLine(NamedTuple):
    number: int  # from 1
    offset: int  # of its first character in the file's text
    text: str


class Stamp(NamedTuple):
    """A time stamp in a subtitle file, such as 00:01:02,500, and its position there."""

    offset: int  # of its first character in the file's text
    text: str

    @property
    def seconds(self) -> float:
        total = 0.0
        for part in self.text.replace(",", ".").split(":"):
            total = 60 * total + float(part)
        return total


class TextRun(NamedTuple):
    """The part of a subtitle's text that one speaker says, with line breaks but no markup."""

    speaker: str  # empty unless the markup names one
    text: str


@dataclass(frozen=True)
class Cue:
    """One subtitle."""

    start: Stamp
    end: Stamp
    runs: Sequence[TextRun]
    inner_stamps: Sequence[Stamp] = ()  # at which WebVTT reveals the following words
    is_dialogue: bool = True  # False for the translation of a sign, or a title

    @property
    def text(self) -> str:
        lines = "".join(run.text for run in self.runs).split("\n")
        return "\n".join(" ".join(line.split()) for line in lines if line.strip())


@dataclass(frozen=True)
class Document:
    """A subtitle file: its whole text, and its subtitles (cues) in the file's order."""

    format: str  # srt, vtt or ass
    text: str
    cues: Sequence[Cue]

    def retimed(self, spans: Sequence[tuple[float, float]]) -> str:
        """Return the text of the subtitle file with new times, and no other change.

        `spans` has the new start and end of each subtitle, in seconds.
        """
        changes = []
        for cue, (start, end) in zip(self.cues, spans, strict=True):
            changes += [(cue.start, start), (cue.end, end)]
            old_span = cue.start.seconds, cue.end.seconds
            for stamp in cue.inner_stamps:
                changes.append((stamp, rescaled(stamp.seconds, old_span, (start, end))))
        pieces = []
        position = 0
        for stamp, seconds in sorted(changes):
            pieces += [self.text[position : stamp.offset], self._written_like(stamp, seconds)]
            position = stamp.offset + len(stamp.text)
        return "".join([*pieces, self.text[position:]])

    def _written_like(self, stamp: Stamp, seconds: float) -> str:
        """Return the time `seconds` as text, in the same style as the time stamp `stamp`."""
        if self.format == "ass":
            return substation_clock(seconds)
        has_comma = "," in stamp.text or (self.format == "srt" and "." not in stamp.text)
        written = clock(seconds, "," if has_comma else ".")
        return written if stamp.text.count(":") == 2 else written.removeprefix("00:")


def rescaled(time: float, old: tuple[float, float], new: tuple[float, float]) -> float:
    """Map a time linearly from the `old` span to the `new` one, and keep it within the new span."""
    share = (time - old[0]) / (old[1] - old[0]) if old[1] > old[0] else 0
    return new[0] + min(max(share, 0), 1) * (new[1] - new[0])


def clock(seconds: float, decimal_mark: str) -> str:
    """Return a time as SRT and WebVTT write it, such as 00:01:02,500."""
    minutes, ms = divmod(round(1000 * seconds), 60_000)
    return f"{minutes // 60:02d}:{minutes % 60:02d}:{ms // 1000:02d}{decimal_mark}{ms % 1000:03d}"


def substation_clock(seconds: float) -> str:
    """Return a time as SubStation Alpha writes it, such as 0:01:02.50."""
    minutes, hundredths = divmod(round(100 * seconds), 6000)
    return f"{minutes // 60}:{minutes % 60:02d}:{hundredths / 100:05.2f}"


def lines_of(text: str) -> list[FileLine]:
    """Split a file's text into lines. The last line is empty if the text ends with a break."""
    matches = (match for match in _LINE.finditer(text) if match[0] or text.endswith(("\n", "\r")))
    return [FileLine(number, match.start(1), match[1]) for number, match in enumerate(matches, 1)]


def timing(line: FileLine) -> tuple[Stamp, Stamp] | None:
    """Return the two time stamps of an SRT or WebVTT line "start --> end", or else None."""
    match = _TIMING.fullmatch(line.text)
    if match is None:
        return None
    start = Stamp(line.offset + match.start(1), match[1])
    end = Stamp(line.offset + match.start(2), match[2])
    return start, end


def bad_timing(lines: Sequence[FileLine], index: int, path: Path) -> InputError:
    """Return the error for a line that should give a subtitle's times but does not.

    The faulty line is `lines[index]`.
    """
    line = lines[index]
    if not any(later.text.strip() for later in lines[index + 1 :]) and line.text[:1].isdecimal():
        return InputError(CUT_OFF, path, line.number)
    cause = f"expected a subtitle's start and end with --> between them, not {line.text[:60]!r}"
    return InputError(cause, path, line.number)
