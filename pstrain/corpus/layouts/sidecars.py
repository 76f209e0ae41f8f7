"""A text file for each recording: beside it, or in a parallel folder."""

from collections.abc import Iterator
from pathlib import Path

from pstrain import files
from pstrain.corpus.layouts import prompts
from pstrain.corpus.layouts.collector import Collector
from pstrain.corpus.layouts.listing import FEW, FileIndex
from pstrain.corpus.utterance import Utterance
from pstrain.errors import some_of

SUFFIXES = (".txt", ".lab")


def pairs(audio: FileIndex, texts: FileIndex) -> Iterator[tuple[Path, list[Path]]]:
    """Yield each recording that has text files, with them."""
    for path, name in audio.names.items():
        matches = texts.find(name)
        if not matches and "/" not in audio.id_of(path):
            matches = texts.find(audio.id_of(path))
        beside = [text for text in matches[:FEW] if text.parent == path.parent]
        if matches := beside or [text for text in matches[:FEW] if not _is_taken(text, audio)]:
            yield path, matches


def _is_taken(text: Path, audio: FileIndex) -> bool:
    return any(path.parent == text.parent for path in audio.find(str(text.with_suffix("")))[:FEW])


def add(audio: Path, sources: list[Path], collector: Collector) -> None:
    name = collector.audio.id_of(audio)
    texts = {_text(source, audio.stem) for source in sources}
    namesakes = (path for path in collector.audio.find(name)[:FEW] if path != audio)
    if twins := [path for path in namesakes if path.with_suffix("") == audio.with_suffix("")]:
        cause = f"is the text of both {audio.name} and {twins[0].name}; keep one of them"
        collector.fault("ambiguous", cause, sources[0], None)
    elif len(texts) > 1:
        cause = f"has text files that differ: {some_of(sources, 2)}; give --transcription"
        collector.fault("texts", cause, audio, None)
    else:
        collector.add(Utterance(name, audio, texts.pop(), sources[0], 1))


def _text(path: Path, name: str) -> str:
    text = " ".join(line for _, line in files.read_lines(path))
    with_id = prompts.id_last(text)
    return with_id[1] if with_id and with_id[0] == name else text
