"""Read and write tables that have a row for each utterance, such as Common Voice's.

Corpora give their columns many different names. Each known name maps to a role, such as audio, text
or speaker. Columns with other names are kept as the utterance's metadata.
"""

import functools
import os
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from pstrain.corpus.layouts import times
from pstrain.corpus.layouts.collector import Collector
from pstrain.corpus.layouts.listing import FEW, bare
from pstrain.corpus.utterance import OVERSHOOT_SECONDS, Utterance
from pstrain.errors import InputError, Kind
from pstrain.formats.audio.audio_file import has_audio_suffix
from pstrain.formats.text import table

SUFFIXES = (".csv", ".tsv")
_SECONDS = ("s", "sec", "secs", "seconds")
_MILLISECONDS = ("ms", "msec", "millis", "milliseconds")
_SHORTEST_SECONDS = 0.02  # a shorter segment means that seconds were labelled as milliseconds


def _with_units(names: Iterable[str], units: Iterable[str]) -> tuple[str, ...]:
    """Return the ways to write each column name with each unit, such as start_ms.

    The spellings are in lower case. They match headers such as startMs, Start (ms) and start[ms].
    """
    forms = ("{}", "({})", "[{}]", "in_{}")
    ends = [gap + form.format(unit) for unit in units for form in forms for gap in ("_", "")]
    return tuple(name + end for name in names for end in ends if end != "s")


_TIMES = {
    "start": ("start", "start_time", "starttime", "begin", "begin_time", "onset", "offset"),
    "end": ("end", "end_time", "endtime", "stop", "stop_time"),
    "duration": ("duration", "dur"),
}
# For each role, the names that its column may have, the preferred ones first.
COLUMNS = {
    "id": ("utterance_id", "utt_id", "id", "file_id", "fileid", "utterance", "utt", "audio_id"),
    "audio": (
        *("path", "audio", "file", "filename", "file_name", "filepath", "file_path", "wav"),
        *("audio_path", "audio_file", "audio_filepath", "wav_path", "wav_filename", "recording"),
    ),
    "text": (
        *("text", "sentence", "transcript", "transcription", "words", "prompt"),
        *("normalized_text", "text_normalized", "raw_text", "text_original"),
    ),
    "speaker": ("speaker", "speaker_id", "client_id", "spk", "spk_id", "speaker_name"),
    "channel": ("channel_index",),
    **{
        role: (*names, *_with_units(names, _SECONDS + _MILLISECONDS))
        for role, names in _TIMES.items()
    },
}
# Every name that can make a row a segment. A table of clips that are already cut must have none.
TIME_COLUMNS = frozenset(name for role in _TIMES for name in COLUMNS[role])
_IN_MILLISECONDS = frozenset(
    name for names in _TIMES.values() for name in _with_units(names, _MILLISECONDS)
)
_RESERVED = frozenset(name for names in COLUMNS.values() for name in names)
# The columns that `pstrain mix` writes. Its clips are already cut, so a column such as offset is
# only metadata from the source corpus.
_MIX_COLUMNS = frozenset(("utterance_id", "path", "text", "speaker", "source", "seconds"))
_ALWAYS_TIMES = frozenset(("start", "start_time", "end", "end_time"))


@functools.lru_cache(maxsize=64)
def column_roles(names: tuple[str, ...]) -> dict[str, str]:
    """Return which column of a table holds the audio, the text, the speaker and so on.

    `names` has the table's column names. The result maps each role (a key of `COLUMNS`, such as
    "text") to one of those names. A role without a column is left out.
    """
    usable = set(names)
    if usable >= _MIX_COLUMNS:
        usable -= TIME_COLUMNS - _ALWAYS_TIMES
    present = {role: [name for name in known if name in usable] for role, known in COLUMNS.items()}
    if present["start"] and present["start"][0].startswith("onset"):  # then offset is the end
        present["end"] += [name for name in present["start"] if name.startswith("offset")]
        if not (present["end"] or present["duration"]):  # alone, it may be a syllable's onset
            present["start"] = []
    if not present["start"]:
        present["end"] = [name for name in present["end"] if name.startswith("end")]
    if present["end"] or not present["start"]:
        present["duration"] = []
    return {role: columns[0] for role, columns in present.items() if columns}


def is_enough(names: Collection[str]) -> bool:
    """Return whether these column names include one for text, and one for audio or id."""
    roles = column_roles(tuple(names))
    return "text" in roles and ("audio" in roles or "id" in roles)


def add(row: table.Row, path: Path, collector: Collector) -> None:
    """Add the utterance of one row of a CSV, TSV or JSON Lines file to `collector`."""
    metadata = dict(row.cells)
    line = row.line
    if not is_enough(metadata):
        cause = "expected the keys audio_filepath (or path, or id) and text"
        return collector.fault(Kind.BAD_FORM, cause, path, line)
    roles = column_roles(tuple(metadata))
    cells = {role: metadata.pop(name) for role, name in roles.items()}
    typed = cells.get("audio") or cells.get("id")
    if not typed:
        return collector.fault(Kind.BAD_FORM, "the row names no recording", path, line)
    audio = _audio(typed, path, line, collector)
    try:
        span = _span(cells, roles, audio, collector)
    except InputError as error:
        return collector.fault(Kind.BAD_TIMES, error.cause, path, line)
    name = cells.get("id") or times.segment_id(_id(typed, audio, collector), span)
    speaker = cells.get("speaker") or None
    channel = cells.get("channel", "")
    if not re.fullmatch(r"\d{0,3}", channel):
        cause = "channel_index counts the channels from 0"
        return collector.fault(Kind.BAD_FORM, cause, path, line)
    utterance = Utterance(name, audio, cells["text"], path, line, speaker, span, metadata)
    return collector.add(replace(utterance, channel=int(channel)) if channel else utterance)


def write(path: Path, utterances: Sequence[Utterance]) -> None:
    """Write utterances as a CSV table. Its paths are absolute, so that the table can be moved."""
    rows = [_row_of(utterance) for utterance in utterances]
    names = list(dict.fromkeys(name for row in rows for name in row))
    table.write(path, names, ([row.get(name, "") for name in names] for row in rows))


def _row_of(utterance: Utterance) -> dict[str, str]:
    start, end = utterance.span or ("", "")
    row = {
        "id": utterance.id,
        "path": str(Path(utterance.audio or "").absolute()),
        "start": str(start),
        "end": str(end),
        "speaker": utterance.speaker or "",
        "text": utterance.text,
    }
    if utterance.channel is not None:
        row["channel_index"] = str(utterance.channel)
    for name, value in utterance.metadata.items():
        if name not in _RESERVED:
            row[name] = value
    return row


def _span(
    cells: dict[str, str], roles: dict[str, str], audio: Path | None, collector: Collector
) -> times.Span | None:
    """Return the start and end in seconds of a table row, or None for a whole recording.

    The keys of `cells` and `roles` say what a column holds, such as "start" or "duration". `cells`
    gives the row's text in that column, and `roles` gives the column's name.
    """
    if not (cells.get("start") or cells.get("end")):
        if audio and cells.get("duration"):
            _check_is_whole(cells["duration"], roles, audio, collector)
        return None
    end_role = "duration" if "duration" in roles else "end"
    start_name = roles.get("start", "start")
    start_text = cells.get("start", "")
    end_name = roles.get(end_role, end_role)
    end_text = cells.get(end_role, "")
    start = times.seconds(start_text, milliseconds=start_name in _IN_MILLISECONDS)
    end = times.seconds(end_text, milliseconds=end_name in _IN_MILLISECONDS)
    if start_name.startswith("offset") and start == 0 and not end_text:
        return None  # NeMo's way to say the whole recording
    if end_role == "duration":
        end = round(start + end, 9)
    typed = f"{start_name} '{start_text}' and {end_name} '{end_text}'"
    if end_name in _IN_MILLISECONDS and 0 < end - start < _SHORTEST_SECONDS:
        raise InputError(f"{typed} are too close for milliseconds; are they seconds?")
    advice = f"if they are milliseconds, name the columns start_ms and {end_role}_ms"
    return times.checked((start, end), typed, audio, collector, advice)


def _check_is_whole(typed: str, roles: dict[str, str], audio: Path, collector: Collector) -> None:
    """Refuse a row that has no start, but whose duration is shorter than its recording.

    An empty start means the whole recording, so such a row contradicts itself.
    """
    duration = times.seconds(typed, milliseconds=roles["duration"] in _IN_MILLISECONDS)
    header = collector.header(audio)
    if header and header.seconds - duration > OVERSHOOT_SECONDS:
        raise InputError(f"{roles['start']} is empty, but {typed} is only a part of {audio}")


def _audio(typed: str, path: Path, line: int, collector: Collector) -> Path | None:
    """Return the audio file that a table's cell names, or None if there is no such file.

    `typed` is the cell's text. It is tried first as a path, and then as an utterance id.
    """
    if has_audio_suffix(Path(typed)):
        for folder in (collector.audio.root, path.parent):
            audio = folder / typed
            if os.path.isfile(audio):  # noqa: PTH113 (pathlib fails if the name is too long)
                return audio if audio in collector.audio.names else _as_indexed(audio, collector)
    return collector.audio_for(typed, path, line)


def _as_indexed(audio: Path, collector: Collector) -> Path:
    """Return the path under which the corpus's index of recordings has the file `audio`.

    A table may reach the same file by another path, but the file must always get the same utterance
    id. If the index does not have the file, return `audio`.
    """
    namesakes = collector.audio.find(str(audio))[:FEW]
    return next((path for path in namesakes if path.is_file() and path.samefile(audio)), audio)


def _id(typed: str, audio: Path | None, collector: Collector) -> str:
    if audio in collector.audio.names:
        return collector.audio.id_of(audio)
    return bare(typed).rpartition("/")[2]
