"""Read one source of a mix: a corpus or Parquet files, with what a table says of its speakers."""

import hashlib
import logging
import os
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from pstrain.corpus.corpus import Corpus
from pstrain.corpus.layouts import tables
from pstrain.corpus.layouts.collector import Collector
from pstrain.corpus.layouts.listing import FileIndex, bare, is_audio, walk
from pstrain.corpus.mixing.recipe import MixSource
from pstrain.corpus.utterance import Utterance
from pstrain.errors import InputError, some_of
from pstrain.formats import audio, parquet, table

log = logging.getLogger(__name__)

_KEYS = ("id", "audio", "speaker")  # by which a table's row may be joined, the finest first


def read(source: MixSource, scratch: Path) -> Corpus:
    """Read a source. The audio of Parquet files is unpacked into the folder `scratch`."""
    if shards := _shards(source):
        corpus = _unpacked(shards, scratch)
    else:
        corpus = Corpus.read(source.audio, source.transcription)
    if source.speakers:
        return Corpus(_joined(corpus, source.speakers), corpus.untranscribed, corpus.folder)
    return corpus


def _shards(source: MixSource) -> list[Path]:
    place = source.transcription or source.audio
    assert place
    paths = walk(place) if place.is_dir() else [place]
    shards = [path for path in paths if path.suffix.lower() == parquet.SUFFIX]
    return [] if any(map(is_audio, paths)) else shards


def _unpacked(shards: Sequence[Path], scratch: Path) -> Corpus:
    rows = [row for shard in shards for row in _rows(shard, scratch)]
    # An id may be that of a sentence which several people read.
    by_choice = zip(*(names for names, _ in rows), strict=True)
    ids = next((x for x in by_choice if all(x) and len(set(x)) == len(x)), ())
    collector = Collector(FileIndex(scratch, ()))
    for name, (_, utterance) in zip(ids, rows, strict=True):
        collector.add(replace(utterance, id=name))
    if not (utterances := collector.finish()):
        raise InputError("holds no utterances", shards[0])
    return Corpus(utterances)


def _rows(shard: Path, scratch: Path) -> Iterator[tuple[tuple[str, ...], Utterance]]:
    """Yield each row's possible ids, the best first, and its utterance."""
    key = hashlib.sha256(os.fsencode(shard.resolve())).hexdigest()[:12]
    for number, (cells, sound, name) in enumerate(parquet.read(shard), 1):
        # The audio is cut already, whatever times the row has.
        cells = {k: v for k, v in cells.items() if k not in tables.TIME_COLUMNS}
        own = {
            role: cells.pop(column) for role, column in tables.column_roles(tuple(cells)).items()
        }
        if "text" not in own:
            cause = f"has no column of text ({', '.join(tables.COLUMNS['text'][:4])})"
            raise InputError(cause, shard)
        path, place = None, f"{shard.stem}-{number}"
        if sound:  # PyAV reads the formats that have no signature of ours
            path = scratch / f"{key}-{number}{'.wav' if audio.signature_of(sound) else '.mka'}"
            path.write_bytes(sound)
        ids = own.get("id", ""), _stem(name or own.get("audio", "")), place, f"{key}-{number}"
        speaker = own.get("speaker") or None
        yield ids, Utterance("", path, own["text"], shard, number, speaker, metadata=cells)


def _stem(path: str) -> str:
    return bare(path).rpartition("/")[2]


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
    name = table.folded(_stem(typed))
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
