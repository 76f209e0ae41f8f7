"""A table with a row for each utterance, such as Common Voice's."""

import functools
import os
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from pstrain.corpus.layouts import times
from pstrain.corpus.layouts.collector import Collector
from pstrain.corpus.layouts.listing import FEW, bare, is_audio
from pstrain.corpus.utterance import OVERSHOOT_SECONDS, Utterance
from pstrain.errors import InputError
from pstrain.formats.text import table

SUFFIXES = (".csv", ".tsv")
_SECONDS = ("s", "sec", "secs", "seconds")
_MILLISECONDS = ("ms", "msec", "millis", "milliseconds")
_SHORTEST_SECONDS = 0.02  # a segment in milliseconds that is shorter was surely typed in seconds


def _with_units(names: Iterable[str], units: Iterable[str]) -> tuple[str, ...]:
    """Spell each name with each unit: start_ms, startMs, Start (ms), start[ms] and so on."""
    forms = ("{}", "({})", "[{}]", "in_{}")
    ends = [gap + form.format(unit) for unit in units for form in forms for gap in ("_", "")]
    return tuple(name + end for name in names for end in ends if end != "s")


_TIMES = {
    "start": ("start", "start_time", "starttime", "begin", "begin_time", "onset", "offset"),
    "end": ("end", "end_time", "endtime", "stop", "stop_time"),
    "duration": ("duration", "dur"),
}
# The names that each column may have, the preferred ones first.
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
# A mixed corpus has these columns. Its clips are cut, but it may list its sources' offsets.
_OF_A_MIX = frozenset(("utterance_id", "path", "text", "speaker", "source", "seconds"))
_ALWAYS_TIMES = frozenset(("start", "start_time", "end", "end_time"))


@functools.lru_cache(maxsize=64)
def column_roles(names: tuple[str, ...]) -> dict[str, str]:
    """Return the name of the column that plays each role of `COLUMNS`."""
    usable = set(names)
    if usable >= _OF_A_MIX:
        usable -= TIME_COLUMNS - _ALWAYS_TIMES
    present = {role: [n for n in known if n in usable] for role, known in COLUMNS.items()}
    if present["start"] and present["start"][0].startswith("onset"):  # then offset is the end
        present["end"] += [name for name in present["start"] if name.startswith("offset")]
        if not (present["end"] or present["duration"]):  # a syllable's onset, perhaps
            present["start"] = []
    if not present["start"]:
        present["end"] = [name for name in present["end"] if name.startswith("end")]
    if present["end"] or not present["start"]:
        present["duration"] = []
    return {role: columns[0] for role, columns in present.items() if columns}


def is_enough(names: Collection[str]) -> bool:
    """Return whether columns of these names give a text and its recording."""
    roles = column_roles(tuple(names))
    return "text" in roles and ("audio" in roles or "id" in roles)


def add(row: table.Row, path: Path, collector: Collector) -> None:
    """Add the utterance of one row, whatever kind of file it came from."""
    metadata, line = dict(row.cells), row.line
    if not is_enough(metadata):
        cause = "expected the keys audio_filepath (or path, or id) and text"
        return collector.fault("form", cause, path, line)
    roles = column_roles(tuple(metadata))
    cells = {role: metadata.pop(name) for role, name in roles.items()}
    typed = cells.get("audio") or cells.get("id")
    if not typed:
        return collector.fault("form", "the row names no recording", path, line)
    audio = _audio(typed, path, line, collector)
    try:
        span = _span(cells, roles, audio, collector)
    except InputError as error:
        return collector.fault("times", error.cause, path, line)
    name = cells.get("id") or times.segment_id(_id(typed, audio, collector), span)
    speaker = cells.get("speaker") or None
    if not re.fullmatch(r"\d{0,3}", channel := cells.get("channel", "")):
        return collector.fault("form", "channel_index counts the channels from 0", path, line)
    utterance = Utterance(name, audio, cells["text"], path, line, speaker, span, metadata)
    return collector.add(replace(utterance, channel=int(channel)) if channel else utterance)


def write(path: Path, utterances: Sequence[Utterance]) -> None:
    """Write a table that can be read from anywhere, since it has each recording's whole path."""
    rows = [
        {
            "id": each.id,
            "path": str(Path(each.audio or "").absolute()),
            **dict(zip(("start", "end"), map(str, each.span or ("", "")), strict=True)),
            "speaker": each.speaker or "",
            "text": each.text,
            **({} if each.channel is None else {"channel_index": str(each.channel)}),
            **{name: value for name, value in each.metadata.items() if name not in _RESERVED},
        }
        for each in utterances
    ]
    names = list(dict.fromkeys(name for row in rows for name in row))
    table.write(path, names, ([row.get(name, "") for name in names] for row in rows))


def _span(
    cells: dict[str, str], roles: dict[str, str], audio: Path | None, collector: Collector
) -> times.Span | None:
    if not (cells.get("start") or cells.get("end")):
        if audio and cells.get("duration"):
            _check_is_whole(cells["duration"], roles, audio, collector)
        return None
    second = "duration" if "duration" in roles else "end"
    (start_name, start_text), (end_name, end_text) = (
        (roles.get(role, role), cells.get(role, "")) for role in ("start", second)
    )
    start = times.seconds(start_text, milliseconds=start_name in _IN_MILLISECONDS)
    end = times.seconds(end_text, milliseconds=end_name in _IN_MILLISECONDS)
    if start_name.startswith("offset") and start == 0 and not end_text:
        return None  # NeMo's way to say the whole recording
    if second == "duration":
        end = round(start + end, 9)
    typed = f"{start_name} '{start_text}' and {end_name} '{end_text}'"
    if end_name in _IN_MILLISECONDS and 0 < end - start < _SHORTEST_SECONDS:
        raise InputError(f"{typed} are too close for milliseconds; are they seconds?")
    advice = f"if they are milliseconds, name the columns start_ms and {second}_ms"
    return times.checked((start, end), typed, audio, collector, advice)


def _check_is_whole(typed: str, roles: dict[str, str], audio: Path, collector: Collector) -> None:
    """Refuse an empty offset, which means the whole recording, beside a shorter duration."""
    duration = times.seconds(typed, milliseconds=roles["duration"] in _IN_MILLISECONDS)
    if (header := collector.header(audio)) and header.seconds - duration > OVERSHOOT_SECONDS:
        raise InputError(f"{roles['start']} is empty, but {typed} is only a part of {audio}")


def _audio(typed: str, path: Path, line: int, collector: Collector) -> Path | None:
    if is_audio(Path(typed)):
        for folder in (collector.audio.root, path.parent):
            if os.path.isfile(audio := folder / typed):  # noqa: PTH113 (it may be too long)
                return audio if audio in collector.audio.names else _as_indexed(audio, collector)
    return collector.audio_for(typed, path, line)


def _as_indexed(audio: Path, collector: Collector) -> Path:
    """Spell an absolute or roundabout path as the index does, so that it gets the same id."""
    namesakes = collector.audio.find(str(audio))[:FEW]
    return next((path for path in namesakes if path.is_file() and path.samefile(audio)), audio)


def _id(typed: str, audio: Path | None, collector: Collector) -> str:
    if audio in collector.audio.names:
        return collector.audio.id_of(audio)
    return bare(typed).rpartition("/")[2]
