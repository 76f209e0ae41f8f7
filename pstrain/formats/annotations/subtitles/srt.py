"""Read and write SubRip subtitle files (SRT).

The format has no standard, so the reader accepts the same variations as video players accept.
"""

import re
from collections.abc import Sequence
from pathlib import Path

from pstrain.errors import InputError
from pstrain.formats.annotations.intervals import Interval
from pstrain.formats.annotations.subtitles import markup
from pstrain.formats.annotations.subtitles.document import (
    CUT_OFF,
    Cue,
    FileLine,
    bad_timing,
    clock,
    timing,
)

# Other text in angle brackets is shown as it is.
_TAG = re.compile(
    r"</?(?:[biusc]|em|strong|font|span|div|p|v|lang|ruby|rb)\b[^<>]*>|<[\d:.]+>"
    r"|\{\\[^{}]*\}|\{/?[biu]\}|\{[a-z]:[^{}]*\}",
    re.IGNORECASE,
)
_LIKE_TIMES = re.compile(r"\s*-?\d+:\d+[:.,]\d")


def read(lines: Sequence[FileLine], path: Path) -> list[Cue]:
    """Return the cues in an SRT file's lines. `path` is for error messages."""
    starts = [index for index in range(len(lines)) if _starts_cue(lines, index, path)]
    if not starts:
        return []
    is_numbered = _is_number(lines, starts[0] - 1)
    for index in range(starts[0]):
        if not _is_blank(lines, index) and not _is_number(lines, index):
            raise bad_timing(lines, index, path)
    _check_end(lines, starts[-1], path)
    cues = []
    for start, end in zip(starts, [*starts[1:], len(lines)], strict=True):
        has_number = end < len(lines) and _is_number(lines, end - 1)
        if has_number and (is_numbered or _is_blank(lines, end - 2)):
            end -= 1
        payload = "\n".join(line.text for line in lines[start + 1 : end])
        stamps = timing(lines[start])
        assert stamps
        cues.append(Cue(*stamps, markup.runs_of(markup.with_breaks_decoded(payload), _TAG)))
    return cues


def _is_blank(lines: Sequence[FileLine], index: int) -> bool:
    return index < 0 or not lines[index].text.strip()


def _is_number(lines: Sequence[FileLine], index: int) -> bool:
    return index >= 0 and lines[index].text.strip().isdecimal()


def _starts_cue(lines: Sequence[FileLine], index: int, path: Path) -> bool:
    """Return whether `lines[index]` is the line with a subtitle's start and end times.

    Raise `InputError` if times are expected on this line, but they are malformed.
    """
    text = lines[index].text
    follows_number = _is_number(lines, index - 1) and _is_blank(lines, index - 2)
    is_expected = follows_number or _is_blank(lines, index - 1)
    if timing(lines[index]):
        # Within a subtitle, "9:00 --> 10:00" is text.
        return is_expected or bool(_LIKE_TIMES.match(text))
    if is_expected and (_LIKE_TIMES.match(text) or (follows_number and "-->" in text)):
        raise bad_timing(lines, index, path)
    return False


def _check_end(lines: Sequence[FileLine], last_start: int, path: Path) -> None:
    """Raise `InputError` if an SRT file is cut off in a subtitle's number or times.

    `last_start` is the index of the last line that has a valid start and end time.
    """
    if last_start == len(lines) - 1:
        raise InputError(CUT_OFF, path, lines[-1].number)
    for index in range(last_start + 2, len(lines)):
        if _is_number(lines, index) and _is_blank(lines, index - 1):
            if not any(character.isalpha() for line in lines[index:] for character in line.text):
                raise InputError(CUT_OFF, path, lines[index].number)
            return


def as_text(subtitles: Sequence[Interval]) -> str:
    """Return the text of an SRT file that holds `subtitles`."""
    blocks = []
    for number, (start, end, text) in enumerate(subtitles, 1):
        times = f"{clock(start, ',')} --> {clock(end, ',')}"
        blocks.append(f"{number}\n{times}\n{markup.inert(text)}\n\n")
    return "".join(blocks)
