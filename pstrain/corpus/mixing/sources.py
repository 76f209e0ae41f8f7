"""Read one of the corpora that `pstrain mix` combines.

If its `speakers` setting names a table, that table's columns are added to the metadata of the
utterances.
"""

import logging
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from pstrain.corpus.corpus import Corpus
from pstrain.corpus.layouts import tables
from pstrain.corpus.layouts.listing import walk
from pstrain.corpus.mixing import shards
from pstrain.corpus.mixing.recipe import MixSource
from pstrain.corpus.utterance import Utterance
from pstrain.errors import InputError, some_of
from pstrain.formats.audio.audio_file import has_audio_suffix
from pstrain.formats.text import parquet, table

log = logging.getLogger(__name__)

_KEYS = ("id", "audio", "speaker")  # what a row can describe, the most specific first


def read(source: MixSource, scratch: Path) -> Corpus:
    """Read one of the corpora that `pstrain mix` combines, with its table of speakers.

    Audio that is stored inside Parquet files is unpacked into the folder `scratch`.
    """
    corpus = _corpus(source, scratch)
    if source.speakers:
        return Corpus(_joined(corpus, source.speakers), corpus.untranscribed, corpus.folder)
    return corpus


def _corpus(source: MixSource, scratch: Path) -> Corpus:
    place = source.transcription or source.audio
    assert place
    paths = walk(place) if place.is_dir() else [place]
    parquet_files = [path for path in paths if path.suffix.lower() == parquet.SUFFIX]
    audio_folder = source.audio or place
    if not audio_folder.is_dir():
        audio_folder = place if place.is_dir() else place.parent
    if parquet_files and not any(map(has_audio_suffix, paths)):
        if source.tier:
            raise InputError(f"has no tiers; remove tier from the source {source.name}", place)
        return shards.read(parquet_files, audio_folder, scratch)
    try:
        return Corpus.read(source.audio, source.transcription, source.tier)
    except InputError:
        # Parquet files beside the recordings are the last place in which to look for their text.
        parquet_files = list(filter(shards.has_text, parquet_files))
        if source.tier or not parquet_files:
            raise
    log.info("Taking the text of %s from %s", source.name, some_of(parquet_files, 2))
    return shards.read(parquet_files, audio_folder, scratch)


def _joined(corpus: Corpus, path: Path) -> list[Utterance]:
    """Return the utterances, each with the metadata from its row in the table at `path`.

    A row may describe one utterance, one recording or one speaker.
    """

    def has_key(names: Collection[str]) -> bool:
        return any(role in tables.column_roles(tuple(names)) for role in _KEYS)

    header = table.find_header(path, has_key)
    if header is None:
        cause = "has no header that names a column of speakers (speaker, client_id) or of ids"
        raise InputError(cause, path)
    rows = table.read(path, header)
    columns = tables.column_roles(tuple(header.names))
    keys = {
        "id": [utterance.id for utterance in corpus],
        "audio": [
            utterance.audio.stem if corpus.folder and utterance.audio else utterance.id
            for utterance in corpus
        ],
        "speaker": [utterance.speaker or "" for utterance in corpus],
    }
    pairs = [(role, columns[role]) for role in _KEYS if role in columns]
    if "id" in columns:
        pairs.append(("speaker", columns["id"]))  # in a table of speakers, id means the speaker
    for role, column in pairs:  # find the first column whose values match any of the corpus's
        wanted = list(map(_key, keys[role]))
        if not {_key(row.cells[column]) for row in rows}.isdisjoint(filter(None, wanted)):
            break
    else:
        names = some_of(corpus.speakers or [utterance.id for utterance in corpus], 2)
        raise InputError(f"has none of the source's speakers or ids, such as {names}", path)
    known = _by_key(rows, column, path)
    absent = sorted({typed for typed in keys[role] if _key(typed) not in known} - {""})
    if absent:
        log.warning("%s has no row for %s", path, some_of(absent, 3))
    return [
        _with(utterance, known.get(key, {}), columns)
        for utterance, key in zip(corpus, wanted, strict=True)
    ]


def _key(typed: str) -> str:
    """Normalise a speaker's name or an id, so that a table's rows can be matched to a corpus.

    Folders, an audio suffix and letter case are ignored. So are the leading zeros of a number,
    because a spreadsheet may have turned 007 into 7.
    """
    name = table.folded(shards.stem(typed))
    return (name.lstrip("0") or "0") if name.isdecimal() else name


def _by_key(rows: Sequence[table.Row], column: str, path: Path) -> dict[str, dict[str, str]]:
    """Index the rows of a table by their normalised value in `column`.

    Each value maps to the cells of its row. Raise an InputError if two rows have the same value
    there, but differ elsewhere.
    """
    known: dict[str, table.Row] = {}
    for row in rows:
        key = _key(row.cells[column])
        first = known.setdefault(key, row)
        if key and {**first.cells, column: ""} != {**row.cells, column: ""}:
            cause = f"{row.cells[column]} is also on line {first.line}, with other contents"
            raise InputError(cause, path, row.line)
    return {key: row.cells for key, row in known.items() if key}


def _with(utterance: Utterance, cells: dict[str, str], columns: dict[str, str]) -> Utterance:
    """Return a copy of an utterance, with the speaker and metadata from a row of a table.

    `cells` is the row, by column name. Metadata that the utterance has already is kept. `columns`
    says which column holds the speaker, the id and so on.
    """
    speaker = cells.get(columns.get("speaker", ""))
    if not speaker or _key(speaker) == _key(utterance.speaker or ""):
        speaker = utterance.speaker
    facts = {name: cell for name, cell in cells.items() if name not in columns.values()}
    existing = {
        name: cell for name, cell in utterance.metadata.items() if cell or name not in facts
    }
    return replace(utterance, speaker=speaker, metadata=facts | existing)
