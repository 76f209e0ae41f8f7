"""Read and write WebVTT.

The reader also accepts two common mistakes: commas in times, and no blank line between cues.
"""

import html
import re
from collections.abc import Sequence
from pathlib import Path

from pstrain.errors import InputError
from pstrain.formats.annotations.intervals import Interval
from pstrain.formats.annotations.subtitles import markup
from pstrain.formats.annotations.subtitles.document import (
    CUT_OFF,
    TIME,
    Cue,
    FileLine,
    Stamp,
    bad_timing,
    clock,
    timing,
)

_TAG = re.compile(r"</?\w[^<>]*>|\{\\[^{}]*\}")
_INNER_TIME = re.compile(rf"<({TIME})>")
_OTHER_BLOCK = re.compile(r"\s*(WEBVTT|NOTE|STYLE|REGION)\b")


def read(lines: Sequence[FileLine], path: Path) -> list[Cue]:
    """Return the cues in a WebVTT file's lines. `path` is for error messages."""
    cues = []
    index = 0
    while index < len(lines):
        line = lines[index]
        stamps = timing(line)
        if stamps:
            if index == len(lines) - 1:
                raise InputError(CUT_OFF, path, line.number)
            is_numbered = index > 0 and lines[index - 1].text.strip().isdecimal()
            end = _end_of_block(lines, index, is_numbered)
            cues.append(_cue(stamps, lines[index + 1 : end]))
            index = end
        elif not line.text.strip() or _has_times(lines, index + 1):  # blank, or a cue's name
            index += 1
        elif _OTHER_BLOCK.match(line.text):
            index = _end_of_block(lines, index, False)
        else:
            is_name = index + 1 < len(lines) and lines[index + 1].text[:1].isdecimal()
            raise bad_timing(lines, index + 1 if is_name else index, path)
    return cues


def _has_times(lines: Sequence[FileLine], index: int) -> bool:
    return index < len(lines) and timing(lines[index]) is not None


def _end_of_block(lines: Sequence[FileLine], first: int, is_numbered: bool) -> int:
    """Return the index of the first line after the cue or comment at `lines[first]`.

    A cue or comment ends at an empty line, or where the next cue begins. A line of spaces does not
    end it, because automatic captions have such lines inside cues. `is_numbered` says that this cue
    has a number above its times, so the next cue may have one too.
    """
    for index in range(first + 1, len(lines)):
        text = lines[index].text
        if not text or _has_times(lines, index):
            return index
        follows_spaces = index > first + 1 and lines[index - 1].text.isspace()
        is_number = is_numbered and text.strip().isdecimal()
        if (follows_spaces or is_number) and _has_times(lines, index + 1):
            return index  # this is the name of the next cue
    return len(lines)


def _cue(stamps: tuple[Stamp, Stamp], lines: Sequence[FileLine]) -> Cue:
    inner_stamps = [
        Stamp(line.offset + match.start(1), match[1])
        for line in lines
        for match in _INNER_TIME.finditer(line.text)
    ]
    payload = markup.with_breaks_decoded("\n".join(line.text for line in lines))
    return Cue(*stamps, markup.runs_of(payload, _TAG), inner_stamps)


def as_text(subtitles: Sequence[Interval]) -> str:
    """Return the text of a WebVTT file that holds `subtitles`."""
    blocks = ["WEBVTT\n\n"]
    for number, (start, end, text) in enumerate(subtitles, 1):
        times = f"{clock(start, '.')} --> {clock(end, '.')}"
        blocks.append(f"{number}\n{times}\n{markup.inert(html.escape(text, quote=False))}\n\n")
    return "".join(blocks)
