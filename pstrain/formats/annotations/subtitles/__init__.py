"""Read and write subtitles as SRT, WebVTT and SubStation Alpha (ASS or SSA)."""

from collections.abc import Sequence
from pathlib import Path

from pstrain.errors import InputError
from pstrain.formats.annotations.intervals import Interval
from pstrain.formats.annotations.subtitles import srt, substation, webvtt
from pstrain.formats.annotations.subtitles.document import Document, lines_of
from pstrain.storage import files

FORMAT_OF_SUFFIX = {".srt": "srt", ".vtt": "vtt", ".ass": "ass", ".ssa": "ass"}

_READERS = {"srt": srt.read, "vtt": webvtt.read, "ass": substation.read}
_WRITERS = {"srt": srt.as_text, "vtt": webvtt.as_text, "ass": substation.as_text}


def read(path: Path) -> Document:
    """Read a subtitle file. The format is found from its first line, or else its extension."""
    start = files.read_text(path).lstrip()[:20].lower()
    # Retiming keeps the byte order mark and the line ends, which the call above drops.
    text = path.read_bytes().decode("utf-8", "surrogateescape")
    if start.startswith("webvtt"):
        format = "vtt"
    elif start.startswith("[script info]"):
        format = "ass"
    else:
        format = FORMAT_OF_SUFFIX[path.suffix.lower()]
    cues = _READERS[format](lines_of(text), path)
    if not cues:
        needed = "a Dialogue line under [Events]" if format == "ass" else "a line of times with -->"
        raise InputError(f"has no subtitles; each needs {needed}", path)
    return Document(format, text, cues)


def as_text(subtitles: Sequence[Interval], format: str) -> str:
    """Return the text of a subtitle file in `format`, which is "srt", "vtt" or "ass".

    Any text in `subtitles` that looks like markup is escaped.
    """
    return _WRITERS[format](subtitles)
