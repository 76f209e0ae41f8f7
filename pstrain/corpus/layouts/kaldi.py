"""A Kaldi data folder: text and wav.scp, and perhaps segments and utt2spk."""

import os
from pathlib import Path

from pstrain.corpus.layouts import times
from pstrain.corpus.layouts.collector import Collector
from pstrain.corpus.utterance import Utterance
from pstrain.errors import InputError
from pstrain.storage import files

_SPEAKER_FACTS = {"spk2gender": "gender", "spk2age": "age", "spk2accent": "accent"}
Keyed = dict[str, tuple[str, int]]  # the rest of each key's line, and its number


def is_folder(folder: Path) -> bool:
    return (folder / "wav.scp").is_file()


def read(folder: Path, collector: Collector) -> None:
    audio_files = _audio_files(folder, collector)
    segments = _optional(folder / "segments", collector)
    speakers = _optional(folder / "utt2spk", collector)
    facts = {fact: _optional(folder / name, collector) for name, fact in _SPEAKER_FACTS.items()}
    source = folder / "text"
    for name, (text, line) in _keyed(source, collector).items():
        audio, span, channel = None if segments else audio_files.get(name), None, None
        if name in segments:
            try:
                audio, span, channel = _segment(segments[name][0], audio_files, collector)
            except InputError as error:
                collector.fault("segments", error.cause, folder / "segments", segments[name][1])
        speaker = speakers[name][0] if name in speakers else ""
        metadata = {fact: known[speaker][0] for fact, known in facts.items() if speaker in known}
        details = speaker or None, span, metadata, channel
        collector.add(Utterance(name, audio, text, source, line, *details))


def _optional(path: Path, collector: Collector) -> Keyed:
    return _keyed(path, collector) if path.exists() else {}


def _keyed(path: Path, collector: Collector) -> Keyed:
    result: Keyed = {}
    for number, line in files.read_lines(path):
        if line.startswith("#"):
            continue
        key, *rest = line.split(None, 1)
        first, first_number = result.setdefault(key, ("".join(rest), number))
        if first != "".join(rest):
            cause = f"the id {key} is also on line {first_number}, with other contents"
            collector.fault("twice", cause, path, number)
    return result


def _audio_files(folder: Path, collector: Collector) -> dict[str, Path | None]:
    path = folder / "wav.scp"
    # Kaldi's paths start from its recipe's folder, which usually holds data/NAME.
    starts = (collector.audio.root, folder, *folder.absolute().parents[:3], Path())
    audio_files: dict[str, Path | None] = {}
    for key, (typed, line) in _keyed(path, collector).items():
        if typed.endswith("|"):
            cause = "is a command, and none is ever run; name a plain audio file instead"
            collector.fault("command", cause, path, line)
            continue
        typed = typed.strip("\"'")
        existing = next(filter(os.path.isfile, (start / typed for start in starts)), None)
        audio_files[key] = existing or collector.audio_for(typed, path, line)
    return audio_files


def _segment(
    text: str, audio_files: dict[str, Path | None], collector: Collector
) -> tuple[Path | None, times.Span | None, int | None]:
    fields = text.split()
    if len(fields) not in (3, 4):
        raise InputError("expected 'utterance recording start end', and perhaps a channel")
    key, start, end, *channel = fields
    if (audio := audio_files.get(key)) is None:
        return None, None, None
    chosen = None
    if channel and (header := collector.header(audio)) and header.n_channel > 1:
        if channel[0] not in map(str, range(header.n_channel)):
            cause = f"asks for channel {channel[0]}, but {audio} has 0 to {header.n_channel - 1}"
            raise InputError(cause)
        chosen = int(channel[0])
    last = times.end_of(audio, collector) if times.seconds(end) == -1 else times.seconds(end)
    span, typed = (times.seconds(start), last), f"'{start}' and '{end}'"
    advice = "Kaldi's times are in seconds"
    return audio, times.checked(span, typed, audio, collector, advice), chosen
