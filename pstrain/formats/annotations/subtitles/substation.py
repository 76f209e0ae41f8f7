"""Read and write SubStation Alpha (SSA and ASS). Each Dialogue line in a file is a subtitle."""

import re
from collections.abc import Sequence
from pathlib import Path

from pstrain.errors import InputError
from pstrain.formats.annotations.intervals import Interval
from pstrain.formats.annotations.subtitles import markup
from pstrain.formats.annotations.subtitles.document import (
    TIME,
    Cue,
    FileLine,
    Stamp,
    TextRun,
    substation_clock,
)

_USUAL_FIELDS = "Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text"
_OVERRIDE = re.compile(r"(\{[^{}]*\})")
_DRAWING_SCALE = re.compile(r"\\p(\d+)")  # above 0, the text that follows is a shape
_SIGN_STYLE = re.compile(r"(?<![a-z])(signs?|titles?|notes?|credits?)(?![a-z])", re.IGNORECASE)
_HEADER = f"""[Script Info]
ScriptType: v4.00+

[V4+ Styles]
Format: Name, Fontname, Fontsize, PrimaryColour, SecondaryColour, OutlineColour, BackColour, \
Bold, Italic, Underline, StrikeOut, ScaleX, ScaleY, Spacing, Angle, BorderStyle, Outline, Shadow, \
Alignment, MarginL, MarginR, MarginV, Encoding
Style: Default,Arial,20,&H00FFFFFF,&H000000FF,&H00000000,&H00000000,0,0,0,0,100,100,0,0,1,2,0,2,\
10,10,10,1

[Events]
Format: {_USUAL_FIELDS}
"""


def read(lines: Sequence[FileLine], path: Path) -> list[Cue]:
    """Return the cues in an SSA or ASS file's lines. `path` is for error messages."""
    cues = []
    section = ""
    names = _field_names(_USUAL_FIELDS)
    for line in lines:
        key, _, value = line.text.partition(":")
        key = key.strip().lower()
        if key.startswith("["):
            section = key
        elif section == "[events]" and key == "format":
            names = _field_names(value)
            if not {"start", "end"} <= set(names) or names[-1] != "text":
                raise InputError("needs the fields Start, End and, last, Text", path, line.number)
        elif section == "[events]" and key == "dialogue":
            cues.append(_cue(line, names, path))
    return cues


def _field_names(listed: str) -> list[str]:
    return [name.strip().lower() for name in listed.split(",")]


def _cue(line: FileLine, names: Sequence[str], path: Path) -> Cue:
    """Parse a Dialogue line into a subtitle. `names` are the names of the line's fields."""
    start = line.text.index(":") + 1
    cells = line.text[start:].split(",", len(names) - 1)
    if len(cells) < len(names):
        cause = f"is cut off or damaged: this line has {len(cells)} of {len(names)} fields"
        raise InputError(cause, path, line.number)
    stamps = {}
    offset = line.offset + start
    for name, cell in zip(names, cells, strict=True):
        if name in ("start", "end"):
            match = re.fullmatch(rf"\s*({TIME})\s*", cell)
            if match is None:
                raise InputError(f"{cell[:40]!r} is not a time like 0:01:02.50", path, line.number)
            stamps[name] = Stamp(offset + match.start(1), match[1])
        offset += len(cell) + 1
    fields = dict(zip(names, cells, strict=True))
    speaker = fields.get("name") or fields.get("actor", "")
    run = TextRun(speaker.strip(), _shown_text(fields["text"]))
    is_sign = _SIGN_STYLE.search(fields.get("style", ""))
    return Cue(stamps["start"], stamps["end"], [run], is_dialogue=not is_sign)


def _shown_text(text: str) -> str:
    """Return the words that a player shows, without style codes in braces and without drawings."""
    shown = []
    is_drawing = False
    for piece in _OVERRIDE.split(text):
        if _OVERRIDE.fullmatch(piece):
            for scale in _DRAWING_SCALE.findall(piece):
                is_drawing = bool(scale.strip("0"))
        elif not is_drawing:
            shown.append(piece)
    return markup.with_breaks_decoded("".join(shown)).replace("\\n", " ")


def as_text(subtitles: Sequence[Interval]) -> str:
    """Return the text of an ASS file that holds `subtitles`, all in one default style."""
    lines = [_HEADER]
    for start, end, text in subtitles:
        # Players hide anything in braces, so full-width braces take their place.
        text = text.replace("{", "\uff5b").replace("}", "\uff5d")
        text = markup.inert(text).replace("\n", "\\N")
        times = f"{substation_clock(start)},{substation_clock(end)}"
        lines.append(f"Dialogue: 0,{times},Default,,0,0,0,,{text}\n")
    return "".join(lines)
