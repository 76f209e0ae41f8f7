"""A table with a row for each utterance, such as Common Voice's."""

import math
from collections.abc import Collection
from pathlib import Path

from pstrain.corpus.layouts.collector import Collector
from pstrain.corpus.layouts.listing import bare, is_audio
from pstrain.corpus.recording import Recording
from pstrain.formats import table

SUFFIXES = (".csv", ".tsv")
# The names that each column may have, the preferred ones first.
COLUMNS = {
    "id": ("utterance_id", "utt_id", "id", "file_id", "fileid", "utterance", "utt"),
    "audio": (
        *("path", "audio", "file", "filename", "file_name", "filepath", "file_path", "wav"),
        *("audio_path", "audio_file", "audio_filepath", "wav_path", "wav_filename", "recording"),
    ),
    "text": ("text", "sentence", "transcript", "transcription", "words", "prompt"),
    "speaker": ("speaker", "speaker_id", "client_id", "spk", "spk_id"),
    "start": ("start", "start_time"),
    "end": ("end", "end_time"),
}


def _roles(names: Collection[str]) -> dict[str, str]:
    present = {role: [n for n in known if n in names] for role, known in COLUMNS.items()}
    return {role: found[0] for role, found in present.items() if found}


def find_header(path: Path) -> table.Header | None:
    def fits(names: Collection[str]) -> bool:
        roles = _roles(names)
        return "text" in roles and ("audio" in roles or "id" in roles)

    return table.find_header(path, fits)


def read(path: Path, header: table.Header, found: Collector) -> None:
    roles = _roles(header.names)
    for metadata, line in table.read(path, header):
        cells = {role: metadata.pop(name) for role, name in roles.items()}
        typed = cells.get("audio") or cells.get("id")
        if not typed:
            found.fault("form", "the row names no recording", path, line)
            continue
        audio = _audio(typed, path, line, found)
        name = cells.get("id") or _id(typed, audio, found)
        seconds = None
        if cells.get("start") or cells.get("end"):
            seconds = span(cells.get("start", ""), cells.get("end", ""), path, line, found)
            if seconds and not cells.get("id"):
                name += f"-{round(seconds[0] * 1000):08d}"
        speaker = cells.get("speaker") or None
        found.add(Recording(name, audio, cells["text"], path, line, speaker, seconds, metadata))


def _audio(typed: str, path: Path, line: int, found: Collector) -> Path | None:
    if is_audio(Path(typed)):
        for folder in (found.audio.root, path.parent):
            if is_file(folder / typed):
                return folder / typed
    return found.audio_for(typed, path, line)


def is_file(path: Path) -> bool:
    try:
        return path.is_file()
    except OSError:  # a name that is too long, for one
        return False


def _id(typed: str, audio: Path | None, found: Collector) -> str:
    if audio in found.audio.names:
        return found.audio.id_of(audio)
    return bare(typed).rpartition("/")[2]


def span(
    start: str, end: str, path: Path, line: int, found: Collector
) -> tuple[float, float] | None:
    """Read the times of a segment, with a decimal point or comma."""
    try:
        first, last = (float(time.replace(",", ".")) for time in (start, end))
    except ValueError:
        first = last = math.nan
    if 0 <= first < last < 1e9:
        return first, last
    cause = f"expected a start and a later end, in seconds, not '{start}' and '{end}'"
    found.fault("times", cause, path, line)
    return None
