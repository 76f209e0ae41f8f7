"""A Kaldi data folder: text and wav.scp, and perhaps segments and utt2spk."""

from pathlib import Path

from pstrain import files
from pstrain.corpus.layouts import tables, times
from pstrain.corpus.layouts.collector import Collector
from pstrain.corpus.utterance import Utterance
from pstrain.errors import InputError

_SPEAKER_FACTS = {"spk2gender": "gender", "spk2age": "age", "spk2accent": "accent"}
Keyed = dict[str, tuple[str, int]]  # the rest of each key's line, and its number


def is_folder(folder: Path) -> bool:
    return (folder / "wav.scp").is_file()


def read(folder: Path, found: Collector) -> None:
    sounds = _sounds(folder, found)
    segments = _optional(folder / "segments", found)
    speakers = _optional(folder / "utt2spk", found)
    facts = {fact: _optional(folder / name, found) for name, fact in _SPEAKER_FACTS.items()}
    for name, (text, line) in _keyed(folder / "text", found).items():
        sound, seconds, channel = None if segments else sounds.get(name), None, None
        if name in segments:
            try:
                sound, seconds, channel = _segment(segments[name][0], sounds, found)
            except InputError as error:
                found.fault("segments", error.cause, folder / "segments", segments[name][1])
        speaker = speakers.get(name, ("", 0))[0]
        metadata = {fact: known[speaker][0] for fact, known in facts.items() if speaker in known}
        found.add(
            Utterance(
                name,
                sound,
                text,
                folder / "text",
                line,
                speaker or None,
                seconds,
                metadata,
                channel,
            )
        )


def _optional(path: Path, found: Collector) -> Keyed:
    return _keyed(path, found) if path.exists() else {}


def _keyed(path: Path, found: Collector) -> Keyed:
    result: Keyed = {}
    for number, line in files.read_lines(path):
        if line.startswith("#"):
            continue
        key, *rest = line.split(None, 1)
        first, first_number = result.setdefault(key, ("".join(rest), number))
        if first != "".join(rest):
            cause = f"the id {key} is also on line {first_number}, with other contents"
            found.fault("twice", cause, path, number)
    return result


def _sounds(folder: Path, found: Collector) -> dict[str, Path | None]:
    path = folder / "wav.scp"
    # Kaldi's paths start from its recipe's folder, which usually holds data/NAME.
    starts = (found.audio.root, folder, *folder.absolute().parents[:3], Path())
    sounds: dict[str, Path | None] = {}
    for key, (typed, line) in _keyed(path, found).items():
        if typed.endswith("|"):
            cause = "is a command, and none is ever run; name a plain audio file instead"
            found.fault("command", cause, path, line)
            continue
        typed = typed.strip("\"'")
        places = (start / typed for start in starts)
        sounds[key] = next(filter(tables.is_file, places), None) or found.audio_for(
            typed, path, line
        )
    return sounds


def _segment(
    text: str, sounds: dict[str, Path | None], found: Collector
) -> tuple[Path | None, times.Span | None, int | None]:
    fields = text.split()
    if len(fields) not in (3, 4):
        raise InputError("expected 'utterance recording start end', and perhaps a channel")
    key, start, end, *channel = fields
    if (sound := sounds.get(key)) is None:
        return None, None, None
    chosen = None
    if channel and (header := found.header(sound)) and header.n_channel > 1:
        if channel[0] not in map(str, range(header.n_channel)):
            cause = f"asks for channel {channel[0]}, but {sound} has 0 to {header.n_channel - 1}"
            raise InputError(cause)
        chosen = int(channel[0])
    last = times.end_of(sound, found) if times.seconds(end) == -1 else times.seconds(end)
    span, typed = (times.seconds(start), last), f"'{start}' and '{end}'"
    return sound, times.checked(span, typed, sound, found, "Kaldi's times are in seconds"), chosen
