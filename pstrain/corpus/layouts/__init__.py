"""Read a corpus in the layout that it came in. docs/corpora.md describes each one."""

import logging
from dataclasses import dataclass
from pathlib import Path

from pstrain import files
from pstrain.corpus.layouts import headerless, kaldi, prompts, sidecars, tables
from pstrain.corpus.layouts.collector import Collector, once
from pstrain.corpus.layouts.listing import FileIndex, is_audio, walk
from pstrain.corpus.utterance import Utterance
from pstrain.errors import InputError, UsageError, some_of
from pstrain.formats import json_lines, table, transcript

__all__ = ["Corpus", "Utterance", "read"]

log = logging.getLogger(__name__)

# Where a corpus folder keeps the text of all its recordings, the preferred places first.
_USUAL_TEXTS = (
    "etc/txt.done.data",
    "txt.done.data",
    "validated.tsv",
    "metadata.csv",
    "train/metadata.csv",
)
_TEXT_SUFFIXES = (*tables.SUFFIXES, ".transcription", ".txt", ".data")
_LIST_SUFFIXES = (*tables.SUFFIXES, *json_lines.SUFFIXES)  # never one recording's plain words


@dataclass(frozen=True)
class Corpus:
    recordings: list[Utterance]  # in the order of their ids
    untranscribed: list[Path]  # audio files that have no text

    def report_untranscribed(self) -> None:
        if left := self.untranscribed:
            log.warning(
                "recordings left out for want of a transcript (%d): %s", len(left), some_of(left, 3)
            )

    def problems(self) -> list[InputError]:
        """Return one error for all recordings without audio, and one for all without words."""
        return [once(faults) for faults in self.faults().values() if faults]

    def faults(self) -> dict[str, list[InputError]]:
        silent, wordless = [], []
        for each in self.recordings:
            if each.audio is None:
                silent.append(InputError(f"found no audio for {each.id}", each.source, each.line))
            if all(word.lower() in transcript.MARKERS for word in each.text.split()):
                wordless.append(InputError(f"{each.id} has no words", each.source, each.line))
        if len(silent) == len(self.recordings):
            cause = (
                f"{silent[0].cause} or any other id; check --audio, and that lines are "
                "'id words' or '<s> words </s> (id)' where the id is a recording's name"
            )
            silent = [InputError(cause, silent[0].path, silent[0].line)]
        return {"no audio": silent, "no words": wordless}


def read(audio: Path | None, transcription: Path | None) -> Corpus:
    """Read the text, a file or a folder, and find its audio. Either may stand for both.

    Text that cannot be understood raises an InputError. A recording without audio or words is
    returned, so that the caller may skip it or raise the corpus's `problems()`.
    """
    source = transcription or audio
    if source is None:
        raise UsageError("name the corpus with --audio, --transcription or both")
    for path in (source, audio or source):
        path.stat()
    if source.name in ("text", "wav.scp") and kaldi.is_folder(source.parent):
        source = source.parent
    if audio and not audio.is_dir():
        found = _one_recording(audio, transcription)
    else:
        root = audio or _folder_of(source)
        paths = walk(root)
        found = Collector(FileIndex(root, filter(is_audio, paths)))
        if source.is_dir():
            _read_folder(source, paths if source == root else walk(source), found)
        else:
            _read_file(source, found)
    recordings = found.finish()
    if not recordings:
        raise InputError("holds no utterances", source)
    used = {recording.audio for recording in recordings}
    unused = [path for path in found.audio.names if path not in used]
    if unused:  # a table or wav.scp may spell a path in another way
        real = {path.resolve() for path in used if path and path not in found.audio.names}
        unused = [path for path in unused if not real or path.resolve() not in real]
    return Corpus(recordings, unused)


def _folder_of(source: Path) -> Path:
    if source.is_dir():
        return source
    folder = source.absolute().parent
    return folder.parent if folder.name == "etc" else source.parent


def _read_file(path: Path, found: Collector) -> None:
    suffix = path.suffix.lower()
    if suffix in json_lines.SUFFIXES or files.read_text(path).lstrip().startswith('{"'):
        for row in json_lines.read(path):
            tables.add(row, path, found)
    elif (header := tables.find_header(path)) and not _is_among_utterances(header, path, found):
        for row in table.read(path, header):
            tables.add(row, path, found)
    elif delimiter := headerless.delimiter_of(path, found):
        headerless.read(path, delimiter, found)
    elif suffix in tables.SUFFIXES:
        cause = (
            f"has no header that names a column of text ({', '.join(tables.COLUMNS['text'][:3])}) "
            "and one of audio (path, file, id), with rows below it"
        )
        raise InputError(cause, path)
    else:
        prompts.read(path, found)


def _is_among_utterances(header: table.Header, path: Path, found: Collector) -> bool:
    """A sentence in a list may read like a header: "u7 send the text, file, and all"."""
    number, line = files.read_lines(path)[0]
    names = [line.partition("|")[0].strip()]
    if path.suffix.lower() not in tables.SUFFIXES:
        names += [each[0] for each in (prompts.id_first(line), prompts.id_last(line)) if each]
    return number < header.line and any(map(found.audio.find, names))


def _read_folder(folder: Path, paths: list[Path], found: Collector) -> None:
    if kaldi.is_folder(folder):
        kaldi.read(folder, found)
    elif chapters := [path for path in paths if path.name.endswith(prompts.LIBRISPEECH_SUFFIX)]:
        for path in chapters:
            prompts.read(path, found)
    elif usual := [folder / name for name in _USUAL_TEXTS if (folder / name).is_file()]:
        _read_file(usual[0], found)
    elif pairs := list(sidecars.pairs(found.audio, _text_files(folder, paths))):
        for audio, sources in pairs:
            sidecars.add(audio, sources, found)
    else:
        _read_file(_only_text(folder, paths), found)


def _text_files(folder: Path, paths: list[Path]) -> FileIndex:
    return FileIndex(folder, (path for path in paths if path.suffix.lower() in sidecars.SUFFIXES))


def _only_text(folder: Path, paths: list[Path]) -> Path:
    near = [
        path
        for path in paths
        if path.parent in (folder, folder / "etc")
        and path.stem.lower() not in ("readme", "license", "licence")
    ]
    texts = [path for path in near if path.suffix.lower() in _TEXT_SUFFIXES]
    # A JSON file beside another text is more often a description than a manifest.
    texts = texts or [path for path in near if path.suffix.lower() in json_lines.SUFFIXES]
    if len(texts) == 1:
        return texts[0]
    seen = f"could take its text from {some_of(texts, 3)}" if texts else "has no text for its audio"
    cause = f"{seen}; give --transcription, or put a .txt or .lab file beside each recording"
    raise InputError(cause, folder)


def _one_recording(audio: Path, transcription: Path | None) -> Collector:
    """Take the recording's line of a transcript, or else a whole file as its words."""
    index = FileIndex(audio.parent, [audio])
    if transcription is None or transcription.is_dir():
        folder = transcription or audio.parent
        texts = _text_files(folder, sorted(folder.iterdir())).find(audio.stem)
        if not texts:
            raise InputError("has no .txt or .lab file; give --transcription", audio)
    else:
        texts = [transcription]
        may_list = transcription.stem != audio.stem or transcription.suffix in _LIST_SUFFIXES
        if may_list and (listed := _listed(index, transcription)):
            return listed
    found = Collector(index)
    sidecars.add(audio, texts, found)
    return found


def _listed(audio: FileIndex, transcription: Path) -> Collector | None:
    found = Collector(audio)
    _read_file(transcription, found)
    return found if found.keep_only_with_audio() else None
