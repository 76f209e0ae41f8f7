"""Read one source of a mix: a corpus or Parquet files, with what a table says of its speakers."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from pstrain.corpus.corpus import Corpus
from pstrain.corpus.layouts import tables
from pstrain.corpus.layouts.listing import is_audio, walk
from pstrain.corpus.mixing import shards
from pstrain.corpus.mixing.recipe import MixSource
from pstrain.corpus.utterance import Utterance
from pstrain.errors import InputError, some_of
from pstrain.formats.text import parquet, table

log = logging.getLogger(__name__)

_KEYS = ("id", "audio", "speaker")  # by which a table's row may be joined, the finest first


def read(source: MixSource, scratch: Path) -> Corpus:
    """Read a source. The audio inside Parquet files is unpacked into the folder `scratch`."""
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
    if parquet_files and not any(map(is_audio, paths)):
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
    """Give each utterance the cells of its own row, or of its recording's or its speaker's."""

    def has_key(names: Collection[str]) -> bool:
        return any(role in tables.column_roles(tuple(names)) for role in _KEYS)

    if (header := table.find_header(path, has_key)) is None:
        cause = "has no header that names a column of speakers (speaker, client_id) or of ids"
        raise InputError(cause, path)
    rows, columns = table.read(path, header), tables.column_roles(tuple(header.names))
    keys = {
        "id": [each.id for each in corpus],
        "audio": [each.audio.stem if corpus.folder and each.audio else each.id for each in corpus],
        "speaker": [each.speaker or "" for each in corpus],
    }
    # A table of speakers may call its own first column id.
    pairs = [(role, columns[role]) for role in _KEYS if role in columns]
    for role, column in pairs + [("speaker", name) for role, name in pairs if role == "id"]:
        wanted = list(map(_key, keys[role]))
        if not {_key(row.cells[column]) for row in rows}.isdisjoint(filter(None, wanted)):
            break
    else:
        names = some_of(corpus.speakers or [each.id for each in corpus], 2)
        raise InputError(f"has none of the source's speakers or ids, such as {names}", path)
    known = _by_key(rows, column, path)
    if absent := sorted({typed for typed in keys[role] if _key(typed) not in known} - {""}):
        log.warning("%s has no row for %s", path, some_of(absent, 3))
    return [_with(u, known.get(key, {}), columns) for u, key in zip(corpus, wanted, strict=True)]


def _key(typed: str) -> str:
    """Return the form in which names are compared. A spreadsheet turns 007 into 7."""
    name = table.folded(shards.stem(typed))
    return (name.lstrip("0") or "0") if name.isdecimal() else name


def _by_key(rows: Sequence[table.Row], column: str, path: Path) -> dict[str, dict[str, str]]:
    known: dict[str, table.Row] = {}
    for row in rows:
        first = known.setdefault(key := _key(row.cells[column]), row)
        if key and {**first.cells, column: ""} != {**row.cells, column: ""}:
            cause = f"{row.cells[column]} is also on line {first.line}, with other contents"
            raise InputError(cause, path, row.line)
    return {key: row.cells for key, row in known.items() if key}


def _with(utterance: Utterance, cells: dict[str, str], columns: dict[str, str]) -> Utterance:
    """Fill in what the utterance's own row leaves empty."""
    speaker = cells.get(columns.get("speaker", ""))
    if not speaker or _key(speaker) == _key(utterance.speaker or ""):
        speaker = utterance.speaker
    facts = {name: cell for name, cell in cells.items() if name not in columns.values()}
    own = {name: cell for name, cell in utterance.metadata.items() if cell or name not in facts}
    return replace(utterance, speaker=speaker, metadata=facts | own)
