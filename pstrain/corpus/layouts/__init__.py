"""Read a corpus in the layout that it came in.

A layout is the way in which a corpus stores its text and names its audio, such as a Kaldi data
folder or a CSV table. This module detects the layout, and calls the module that reads it.
docs/corpora.md describes each layout.
"""

import functools
import logging
import os
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from pstrain.corpus.layouts import annotated, headerless, kaldi, line_ids, prompts, sidecars, tables
from pstrain.corpus.layouts.collector import Collector
from pstrain.corpus.layouts.fileids import FileList
from pstrain.corpus.layouts.listing import FileIndex, walk
from pstrain.corpus.layouts.tier_choice import TierChoice
from pstrain.corpus.utterance import Utterance
from pstrain.errors import InputError, Kind, UsageError, some_of
from pstrain.formats.audio.audio_file import AUDIO_SUFFIXES, has_audio_suffix
from pstrain.formats.text import json_lines, parquet, table, transcript
from pstrain.storage import files, ownership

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
_LANGUAGE_TAG = re.compile(r"\.[a-z]{2,3}([-_][A-Za-z0-9]+)*(\.(sdh|cc))?$")  # as in talk.en.srt
_SAYMORE_TAG = ".annotations"  # SayMore names its ELAN files talk.wav.annotations.eaf
_LIST_SUFFIXES = (*tables.SUFFIXES, *json_lines.SUFFIXES)  # such a file is always a list, not prose


class CorpusListing(NamedTuple):
    """The utterances of a corpus, and the audio files that none of them uses."""

    utterances: list[Utterance]  # in the order of their ids
    untranscribed: list[Path]  # the audio files that have no text
    folder: Path  # in which the audio was looked for
    ids_as_read: list[str]  # in the order of the lines or tiers that they came from


def read(audio: Path | None, transcription: Path | None, tiers: TierChoice) -> CorpusListing:
    """Read a corpus from its `audio` and its `transcription`, each a file or a folder.

    If only one is given, the other is looked for beside it. Text that cannot be understood raises
    an InputError. An utterance that lacks audio or words is returned like any other, for the caller
    to report.
    """
    source = transcription or audio
    if source is None:
        raise UsageError("name the corpus with --audio, --transcription or both")
    for path in (source, audio or source):
        path.stat()
    if source.name in ("text", "wav.scp") and kaldi.is_folder(source.parent):
        source = source.parent
    if audio and not audio.is_dir():
        _refuse_parquet(audio, [audio])
        collector = _one_recording(audio, transcription, tiers)
    else:
        collector = _many_recordings(audio or _folder_of(source), source, tiers)
    utterances = collector.finish()
    if not utterances:
        tiers.check(source)
        raise InputError("holds no utterances", source)
    used = {utterance.audio for utterance in utterances}
    unused = [path for path in collector.audio.names if path not in used]
    if unused:  # a table or wav.scp may have reached the same file by another path
        real = {path.resolve() for path in used if path and path not in collector.audio.names}
        unused = [path for path in unused if not real or path.resolve() not in real]
    return CorpusListing(utterances, unused, collector.audio.root, collector.ids_as_read())


def _many_recordings(root: Path, source: Path, tiers: TierChoice) -> Collector:
    """Read the text in the file or folder `source`, for the audio files under `root`."""
    paths = walk(root)
    _refuse_parquet(source, paths)
    collector = Collector(FileIndex(root, filter(has_audio_suffix, paths)), tiers)
    if source.is_dir():
        _read_folder(source, paths if source == root else walk(source), collector)
    elif annotated.is_annotation(source):
        _read_annotation(source, collector)
    else:
        _read_file(source, collector)
        if len(collector.audio.names) == 1:
            return _as_prose_if_it_is(source, collector)
    return collector


def _as_prose_if_it_is(source: Path, listed: Collector) -> Collector:
    """Read the file `source` again as one transcript, if it is not really a list with ids.

    This is for a corpus of only one recording. `listed` has the utterances that were found when
    `source` was read as a list. But the file may be continuous text, in which one line happens to
    begin with the recording's name. In that case, return a new Collector that has the whole text as
    one utterance. Otherwise return `listed`.
    """
    (audio,) = listed.audio.names
    if not listed.has_text_for(audio) or _is_list(source, audio, listed):
        return listed
    collector = Collector(listed.audio, listed.tiers)
    sidecars.add(audio, [source], collector)
    return collector


def _is_list(path: Path, audio: Path, collector: Collector) -> bool:
    """Return whether a file is a list of utterances with ids, and not the prose of `audio`."""
    if path.suffix.lower() in _LIST_SUFFIXES or _is_json(path):
        return True
    if _header(path, collector) or headerless.delimiter_of(path, collector):
        return True
    return bool(FileList(path).entries) or line_ids.is_list(path, audio)


def _is_json(path: Path) -> bool:
    return files.read_text(path).lstrip().startswith('{"')


def recordings(places: Sequence[Path]) -> list[Utterance]:
    """Return an utterance without text for each audio file in `places`.

    Each of the `places` is an audio file, or a folder that is searched for audio files.
    """
    paths: dict[Path, Path] = {}
    for place in places:
        place.stat()
        found = list(filter(has_audio_suffix, walk(place))) if place.is_dir() else [place]
        if not found:
            raise InputError("holds no recordings", place)
        paths |= {Path(os.path.abspath(path)): path for path in found}  # noqa: PTH100 (drops "..")
    if not paths:
        raise UsageError("name a recording, or a folder of them")
    root = Path(os.path.commonpath([path.parent for path in paths]))
    collector = Collector(FileIndex(root, paths))
    uses = Counter(map(collector.audio.id_of, paths))
    for whole, path in paths.items():
        name = collector.audio.id_of(whole)
        if uses[name] > 1:  # talk.wav and talk.mp3 become talk-wav and talk-mp3
            name += path.suffix.replace(".", "-")
        collector.add(Utterance(name, path))
    return collector.finish()


def _refuse_parquet(source: Path, paths: list[Path]) -> None:
    """Refuse a corpus whose audio is only in Parquet files, which `pstrain mix` must unpack."""
    suffixes = {path.suffix.lower() for path in (paths if source.is_dir() else [source])}
    if parquet.SUFFIX in suffixes and suffixes.isdisjoint(AUDIO_SUFFIXES):
        raise InputError("has its audio in Parquet; make a corpus of it with pstrain mix", source)


def _folder_of(source: Path) -> Path:
    """Return the folder in which to look for audio, when the user named only the text."""
    if source.is_dir():
        return source
    folder = source.absolute().parent
    return folder.parent if folder.name == "etc" else source.parent


def _read_file(path: Path, collector: Collector) -> None:
    """Detect the form of a file that lists many utterances, and add them to `collector`."""
    suffix = path.suffix.lower()
    start = files.read_text(path).lstrip()[:10]
    if suffix == ".transcription" and start.startswith(transcript.START):  # as a project has it
        prompts.read(path, collector)
    elif suffix in json_lines.SUFFIXES or start.startswith('{"'):
        for row in json_lines.read(path):
            tables.add(row, path, collector)
    elif header := _header(path, collector):
        for row in table.read(path, header):
            tables.add(row, path, collector)
    elif delimiter := headerless.delimiter_of(path, collector):
        headerless.read(path, delimiter, collector)
    elif suffix in tables.SUFFIXES:
        cause = (
            f"has no header that names a column of text ({', '.join(tables.COLUMNS['text'][:3])}) "
            "and one of audio (path, file, id), with rows below it"
        )
        raise InputError(cause, path)
    else:
        prompts.read(path, collector)


def _header(path: Path, collector: Collector) -> table.Header | None:
    """Return the line of column names in the file `path`, or None if it is not a table.

    In a file of "id words" lines, a line such as "u7 send the text, file" can look like column
    names. So a header below the first line does not count if the first line names a recording.
    """
    header = table.find_header(path, tables.is_enough)
    if header is None:
        return None
    number, line = files.read_lines(path)[0]
    names = [line.partition("|")[0].strip()]
    if path.suffix.lower() not in tables.SUFFIXES:
        names += [form[0] for form in (prompts.id_first(line), prompts.id_last(line)) if form]
    if number < header.line and any(map(collector.audio.find, names)):
        return None
    return header


def _read_folder(folder: Path, paths: list[Path], collector: Collector) -> None:
    """Detect how a corpus folder stores its text, and add its utterances to `collector`.

    `paths` lists all the files under `folder`.
    """
    if collector.tiers.names and any(map(annotated.has_tiers, paths)):
        _read_sidecars(folder, paths, collector)
    elif kaldi.is_folder(folder):
        kaldi.read(folder, collector)
    elif chapters := [path for path in paths if path.name.endswith(prompts.LIBRISPEECH_SUFFIX)]:
        for path in chapters:
            prompts.read(path, collector)
    elif usual := [folder / name for name in _USUAL_TEXTS if (folder / name).is_file()]:
        _report_choice(usual[:1], usual[1:])
        _read_file(usual[0], collector)
    else:
        _read_sidecars(folder, paths, collector)


def _read_sidecars(folder: Path, paths: list[Path], collector: Collector) -> None:
    """Read a corpus folder in which each recording has a text file of the same name.

    Such a file is plain text, or an annotation (a TextGrid, an ELAN file or subtitles). If there
    are none, the folder must have one file that lists all the utterances, and that file is read.
    Plain text or such a list is preferred to annotations, unless --tier was given.
    """
    plain = dict(sidecars.pairs(collector.audio, _text_files(folder, paths)))
    timed = dict(sidecars.pairs(collector.audio, _annotations(folder, paths, collector.audio)))
    wants_tiers = bool(timed and collector.tiers.names)
    if plain or wants_tiers or (timed and not _has_list(folder, paths, collector)):
        _add_from_sidecars(plain, timed, collector)
    else:
        text = _only_text(folder, paths)
        _report_choice([text], [path for sources in timed.values() for path in sources])
        _read_file(text, collector)


def _add_from_sidecars(
    plain: Mapping[Path, list[Path]], timed: Mapping[Path, list[Path]], collector: Collector
) -> None:
    """Add the utterances of recordings that each have their own text files.

    `plain` and `timed` map a recording to its plain text files and to its annotations. The plain
    text is used if there is any, unless --tier asks for the tiers of an annotation.
    """
    taken = []
    passed_over = []
    for audio in {**timed, **plain}:
        texts = plain.get(audio, [])
        annotations = timed.get(audio, [])
        if not texts or (collector.tiers.names and any(map(annotated.has_tiers, annotations))):
            annotated.add(audio, annotations, collector)
        else:
            sidecars.add(audio, texts, collector)
            taken += texts
            passed_over += annotations
    _report_choice(taken, passed_over)


def _report_choice(taken: Sequence[Path], others: Sequence[Path]) -> None:
    """Tell the user which transcript files were read, when there were other candidates.

    `taken` has the files that were read, and `others` those that were not. Nothing is logged if
    pstrain itself wrote all of the `others`.
    """
    ledger_of = functools.cache(lambda folder: ownership.beside(folder / ownership.RECORD))
    other = next((path for path in others if ledger_of(path.parent).is_users(path)), None)
    if other:
        message = "The text is read from %s, and not from %s; --transcription chooses another"
        log.info(message, some_of(taken, 1), other)


def _has_list(folder: Path, paths: list[Path], collector: Collector) -> bool:
    """Return whether a folder has one list of utterances that names some of its recordings."""
    try:
        trial = Collector(collector.audio)
        _read_file(_only_text(folder, paths), trial)
    except InputError:
        return False
    return trial.keep_only_with_audio()


def _read_annotation(path: Path, collector: Collector) -> None:
    """Add the utterances of one annotation file, for the recording that has the same name."""
    index = _annotations(path.parent, [path], collector.audio)
    recordings = [audio for name in {*index.names.values()} for audio in collector.audio.find(name)]
    if len(recordings) != 1:
        cause = f"{len(recordings) or 'no'} recordings in {collector.audio.root} have its name"
        raise InputError(f"{cause}; name its recording with --audio", path)
    annotated.add(recordings[0], [path], collector)


def _text_files(folder: Path, paths: list[Path]) -> FileIndex:
    return FileIndex(folder, (path for path in paths if path.suffix.lower() in sidecars.SUFFIXES))


def _annotations(folder: Path, paths: list[Path], audio: FileIndex) -> FileIndex:
    """Index the TextGrids, ELAN files and subtitles in `paths` by their recordings' names."""

    def stem_of_recording(path: Path) -> str:
        """Return the name of the recording that an annotation file belongs to.

        That is "talk" for talk.wav.srt. It is also "talk" for talk.en.srt, unless there is a
        recording talk.en.wav.
        """
        stem = path.stem
        if annotated.is_subtitles(path) and not audio.find(stem):
            stem = _LANGUAGE_TAG.sub("", stem)
        whole_name = Path(stem.removesuffix(_SAYMORE_TAG))
        if has_audio_suffix(whole_name) and not audio.find(f"{stem}.wav"):
            return whole_name.stem
        return stem

    return FileIndex(folder, filter(annotated.is_annotation, paths), stem_of_recording)


def _only_text(folder: Path, paths: list[Path]) -> Path:
    """Return the file in a corpus folder that can hold the text of all its utterances.

    Raise an InputError if the folder has no such file, or more than one.
    """
    near = [
        path
        for path in paths
        if path.parent in (folder, folder / "etc") and sidecars.may_be_transcript(path)
    ]
    texts = [path for path in near if path.suffix.lower() in _TEXT_SUFFIXES]
    # A JSON file beside another text is more often a description than a manifest.
    texts = texts or [path for path in near if path.suffix.lower() in json_lines.SUFFIXES]
    if len(texts) == 1:
        return texts[0]
    annotations = list(filter(annotated.is_annotation, paths))
    if annotations and not texts:
        cause = f"no recording has the name of {some_of(annotations, 3)}"
        raise InputError(f"{cause}; give each such file its recording's name", folder)
    seen = f"could take its text from {some_of(texts, 3)}" if texts else "has no text for its audio"
    cause = f"{seen}; give --transcription, or put a .txt or .lab file beside each recording"
    raise InputError(cause, folder, kind=Kind.OTHER if texts else Kind.NO_TEXT)


def _one_recording(audio: Path, transcription: Path | None, tiers: TierChoice) -> Collector:
    """Read the transcript of a corpus that consists of the one audio file `audio`.

    If `transcription` lists utterances with ids, only the lines for this recording are used. An
    annotation file is read as usual, and any other file is taken whole as the recording's words.
    Without a `transcription`, the text is looked for beside the audio.
    """
    collector = Collector(FileIndex(audio.parent, [audio]), tiers)
    if transcription is None or transcription.is_dir():
        folder = transcription or audio.parent
        paths = sorted(folder.iterdir())
        plain = _text_files(folder, paths).find(audio.stem)
        timed = _annotations(folder, paths, collector.audio).find(audio.stem)
        if not plain and not timed:
            cause = "has no .txt or .lab file, and no annotation or subtitles"
            raise InputError(f"{cause}; give --transcription", audio, kind=Kind.NO_TEXT)
        _add_from_sidecars({audio: plain}, {audio: timed}, collector)
    elif annotated.is_annotation(transcription):
        annotated.add(audio, [transcription], collector)
    elif _is_sidecar(transcription, audio) or not _is_list(transcription, audio, collector):
        sidecars.add(audio, [transcription], collector)
    else:
        _read_file(transcription, collector)
        if not collector.keep_only_with_audio():
            collector.finish()
            cause = f"is read as a list with ids, and has no line for {audio.name}"
            advice = f"if all of it is spoken there, name it {audio.stem}.txt"
            raise InputError(f"{cause}; {advice}", transcription)
    return collector


def _is_sidecar(text: Path, audio: Path) -> bool:
    return text.stem == audio.stem and text.suffix.lower() not in _LIST_SUFFIXES
