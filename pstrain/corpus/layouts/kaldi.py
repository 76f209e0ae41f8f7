"""Read a Kaldi data folder: `text` and `wav.scp`, and optionally `segments` and `utt2spk`."""

import os
from pathlib import Path

from pstrain.corpus.layouts import times
from pstrain.corpus.layouts.collector import Collector
from pstrain.corpus.utterance import Utterance
from pstrain.errors import InputError, Kind
from pstrain.storage import files

_SPEAKER_FACTS = {"spk2gender": "gender", "spk2age": "age", "spk2accent": "accent"}
Keyed = dict[str, tuple[str, int]]  # for each key, the rest of its line and the line's number


def is_folder(folder: Path) -> bool:
    """Return whether a folder is a Kaldi data folder."""
    return (folder / "wav.scp").is_file()


def read(folder: Path, collector: Collector) -> None:
    """Add the utterances of a Kaldi data folder to `collector`."""
    audio_files = _audio_files(folder, collector)
    segments = _optional(folder / "segments", collector)
    speakers = _optional(folder / "utt2spk", collector)
    facts = {fact: _optional(folder / name, collector) for name, fact in _SPEAKER_FACTS.items()}
    source = folder / "text"
    for name, (text, line) in _keyed(source, collector).items():
        audio = None if segments else audio_files.get(name)
        span = None
        channel = None
        if name in segments:
            try:
                audio, span, channel = _segment(segments[name][0], audio_files, collector)
            except InputError as error:
                collector.fault(Kind.BAD_TIMES, error.cause, folder / "segments", segments[name][1])
        speaker = speakers[name][0] if name in speakers else ""
        metadata = {fact: known[speaker][0] for fact, known in facts.items() if speaker in known}
        collector.add(
            Utterance(name, audio, text, source, line, speaker or None, span, metadata, channel)
        )


def _optional(path: Path, collector: Collector) -> Keyed:
    return _keyed(path, collector) if path.exists() else {}


def _keyed(path: Path, collector: Collector) -> Keyed:
    """Read a Kaldi table, in which each line is a key followed by a value."""
    result: Keyed = {}
    for number, line in files.read_lines(path):
        if line.startswith("#"):
            continue
        key, *rest = line.split(None, 1)
        first, first_number = result.setdefault(key, ("".join(rest), number))
        if first != "".join(rest):
            cause = f"the id {key} is also on line {first_number}, with other contents"
            collector.fault(Kind.REPEATED_ID, cause, path, number)
    return result


def _audio_files(folder: Path, collector: Collector) -> dict[str, Path | None]:
    """Return the audio file of each recording in wav.scp, or None where it is missing."""
    path = folder / "wav.scp"
    # Relative paths start from the folder of the Kaldi recipe, which usually contains data/NAME.
    starts = (collector.audio.root, folder, *folder.absolute().parents[:3], Path())
    audio_files: dict[str, Path | None] = {}
    for key, (typed, line) in _keyed(path, collector).items():
        if typed.endswith("|"):
            cause = "is a command, which pstrain never runs; name a plain audio file instead"
            collector.fault(Kind.COMMAND, cause, path, line)
            continue
        typed = typed.strip("\"'")
        existing = next(filter(os.path.isfile, (start / typed for start in starts)), None)
        audio_files[key] = existing or collector.audio_for(typed, path, line)
    return audio_files


def _segment(
    text: str, audio_files: dict[str, Path | None], collector: Collector
) -> tuple[Path | None, times.Span | None, int | None]:
    """Parse a line of Kaldi's `segments` file to its audio file, (start, end) and channel.

    `text` is the line without the utterance's id. An end of -1 means the end of the recording.
    """
    fields = text.split()
    if len(fields) not in (3, 4):
        raise InputError("expected 'utterance recording start end', and perhaps a channel")
    key, start, end, *channel = fields
    audio = audio_files.get(key)
    if audio is None:
        return None, None, None
    chosen = None
    header = collector.header(audio) if channel else None
    if header and header.n_channel > 1:
        if channel[0] not in map(str, range(header.n_channel)):
            cause = f"asks for channel {channel[0]}, but {audio} has 0 to {header.n_channel - 1}"
            raise InputError(cause)
        chosen = int(channel[0])
    last = times.end_of(audio, collector) if times.seconds(end) == -1 else times.seconds(end)
    span = (times.seconds(start), last)
    typed = f"'{start}' and '{end}'"
    advice = "Kaldi's times are in seconds"
    return audio, times.checked(span, typed, audio, collector, advice), chosen
