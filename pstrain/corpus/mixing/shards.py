"""Read a corpus from the Parquet files of a Hugging Face data set. Each file is called a shard."""

import functools
import hashlib
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from pstrain.corpus.corpus import Corpus
from pstrain.corpus.layouts import tables
from pstrain.corpus.layouts.collector import Collector
from pstrain.corpus.layouts.listing import FileIndex, bare, walk
from pstrain.corpus.utterance import Utterance
from pstrain.errors import InputError, some_of
from pstrain.formats.audio import audio_file
from pstrain.formats.audio.audio_file import has_audio_suffix
from pstrain.formats.text import parquet, table

_KEY_DIGITS = 12  # of a hash of a shard's path, which keeps the shards' unpacked files apart


class _Clip(NamedTuple):
    """An utterance from one row of a Parquet file, before its id has been chosen."""

    possible_ids: tuple[str, ...]  # the best first; the last is always unique
    utterance: Utterance


class _AudioFolder:
    """A folder of recordings that Parquet files refer to. It is searched only if needed."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @functools.cached_property
    def index(self) -> FileIndex:
        return FileIndex(self.folder, filter(has_audio_suffix, walk(self.folder)))

    def find(self, name: str, shard: Path, number: int) -> Path | None:
        """Return the audio file that a row of a Parquet file names, or None if it is missing.

        `name` is the path in the row. It may come from another machine, so the folder is also
        searched for a file of that name. The Parquet file `shard` and the row's `number` are shown
        in any error.
        """
        for folder in (self.folder, shard.parent):
            if os.path.isfile(folder / name):  # noqa: PTH113 (the name may be too long)
                return folder / name
        matches = self.index.find(name)
        if len(matches) > 1:
            cause = f"{name} matches more than one audio file: {some_of(matches, 2)}"
            raise InputError(cause, shard, number)
        return matches[0] if matches else None


def read(shards: Sequence[Path], audio_folder: Path, scratch: Path) -> Corpus:
    """Read a corpus from `shards`, the Parquet files of a Hugging Face data set.

    Audio that is stored inside these files is unpacked into the folder `scratch`. Audio that they
    only name is looked for in `audio_folder`.
    """
    outside = _AudioFolder(audio_folder)
    if any(map(parquet.has_audio_column, shards)):
        utterances = _read_clips(shards, outside, scratch)
    else:
        utterances = _read_tables(shards, outside)
    if not utterances:
        raise InputError("holds no utterances", shards[0])
    return Corpus(utterances)


def has_text(shard: Path) -> bool:
    return "text" in tables.column_roles(tuple(parquet.column_names(shard)))


def stem(path: str) -> str:
    """Return the file name in a path, without its audio extension."""
    return bare(path).rpartition("/")[2]


def _read_tables(shards: Sequence[Path], outside: _AudioFolder) -> list[Utterance]:
    """Read the utterances of Parquet files that have paths to audio, not the audio itself.

    The rows are treated like those of a CSV table. `outside` is the folder of the recordings.
    """
    for shard in shards:
        _check_has_text(shard)
        if not tables.is_enough(parquet.column_names(shard)):
            raise InputError("has no column of audio files, or of their paths", shard)
    collector = Collector(outside.index)
    for shard in shards:
        for number, row in enumerate(parquet.read(shard), 1):
            tables.add(table.Row(row.cells, number), shard, collector)
    return collector.finish()


def _read_clips(shards: Sequence[Path], outside: _AudioFolder, scratch: Path) -> list[Utterance]:
    """Read the utterances of Parquet files that have a column of audio."""
    clips = [clip for shard in shards for clip in _clips(shard, outside, scratch)]
    collector = Collector(FileIndex(scratch, ()))
    for name, clip in zip(_best_ids(clips), clips, strict=True):
        collector.add(replace(clip.utterance, id=name))
    utterances = collector.finish()
    utterances_as_read = [clip.utterance for clip in clips]
    names_speakers = any(utterance.speaker for utterance in utterances_as_read)
    was_unpacked = any(
        utterance.audio and utterance.audio.parent == scratch for utterance in utterances_as_read
    )
    if was_unpacked and not names_speakers:
        # The collector takes folders for speakers, but the scratch folder is not a speaker.
        return [replace(utterance, speaker=None) for utterance in utterances]
    return utterances


def _best_ids(clips: Sequence[_Clip]) -> tuple[str, ...]:
    """Choose an id for each utterance that was read from Parquet files.

    The first of these kinds of id that is unique for all the utterances is used: the id column, the
    audio file's name, or a name made from the Parquet file and the row's number. The id column is
    not always unique, since it may identify a sentence that several speakers read.
    """
    for ids in zip(*(clip.possible_ids for clip in clips), strict=True):
        if all(ids) and len(set(ids)) == len(ids):
            return ids
    return ()


def _clips(shard: Path, outside: _AudioFolder, scratch: Path) -> Iterator[_Clip]:
    _check_has_text(shard)
    if not parquet.has_audio_column(shard):
        raise InputError("has no column of audio files, though the other Parquet files do", shard)
    key = hashlib.sha256(os.fsencode(shard.resolve())).hexdigest()[:_KEY_DIGITS]
    for number, row in enumerate(parquet.read(shard), 1):
        # Ignore any columns of times, because the row's audio is cut already.
        metadata = {k: v for k, v in row.cells.items() if k not in tables.TIME_COLUMNS}
        roles = tables.column_roles(tuple(metadata))
        cells = {role: metadata.pop(column) for role, column in roles.items()}
        name = row.name or cells.get("audio", "")
        path = None
        if row.audio:
            # The extension chooses the reader. PyAV gets the formats that are not recognised here.
            suffix = ".wav" if audio_file.signature_of(row.audio) else ".mka"
            path = scratch / f"{key}-{number}{suffix}"
            path.write_bytes(row.audio)
        elif name:
            path = outside.find(name, shard, number)
        ids = (cells.get("id", ""), stem(name), f"{shard.stem}-{number}", f"{key}-{number}")
        text = cells.get("text", "")
        speaker = cells.get("speaker") or None
        yield _Clip(ids, Utterance("", path, text, shard, number, speaker, metadata=metadata))


def _check_has_text(shard: Path) -> None:
    if not has_text(shard):
        raise InputError(f"has no column of text ({', '.join(tables.COLUMNS['text'][:4])})", shard)
