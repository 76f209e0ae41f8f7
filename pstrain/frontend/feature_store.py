"""Load the features of a list of utterances in chunks.

A chunk is a run of consecutive utterances. It is the unit of work for a thread, or for a worker in
a cluster.
"""

import copy
import os
import tempfile
import threading
import weakref
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Protocol

import numpy as np

from pstrain.arrays import Float32, Ints
from pstrain.errors import InputError, Kind
from pstrain.formats.features import mfc
from pstrain.formats.text.control import ControlEntry
from pstrain.frontend.features import VectorConfig
from pstrain.frontend.normalisation import Normaliser
from pstrain.storage import files, memo, spool
from pstrain.storage.spool import Spooled

FEWEST_FRAMES = 9  # SphinxTrain skips a shorter utterance

# The chunks depend only on the corpus, and never on the number of threads. Sums are therefore
# rounded in the same way on every machine.
_CHUNKS_WANTED = 16  # enough to keep several threads busy
_CHUNK_MIN_FRAMES = 1 << 12  # a smaller chunk costs more to hand out than to process
# These bound the memory that one thread needs.
_CHUNK_MAX_FRAMES = 1 << 16
_CHUNK_MAX_VALUES = 1 << 22

# Features take only this share of --memory while the spool has room. They are read back from the
# spool much faster than sentence graphs are built again, so the graphs get the rest.
_SHARE_OF_MEMORY = 1 / 16
# Vectors that are more times longer than their cepstra are not kept. They are spliced frames, which
# are only passed over on the way to LDA.
_MAX_KEPT_GROWTH = 4

_MAX_CEPSTRUM = 1e9  # far above any real value, yet its square is still finite in float32


class CepstrumSource(Protocol):
    """The interface for getting an utterance's cepstra by its name in a .fileids file.

    `place` returns the path to show in messages. `n_cep` is the number of values in a frame. An
    implementation must be hashable.
    """

    def place(self, name: str) -> str: ...
    def count_frames(self, name: str, n_cep: int) -> int: ...
    def read(self, name: str, n_cep: int) -> Float32: ...


@dataclass(frozen=True)
class CepstrumFiles:
    """Provides the cepstra of each utterance from its own file, FOLDER/NAME.SUFFIX."""

    folder: Path | None
    suffix: str  # with its dot

    def place(self, name: str) -> str:
        return f"{self.folder}{os.sep}{name}{self.suffix}" if self.folder else name + self.suffix

    def places(self, entries: Sequence[ControlEntry]) -> list[str]:
        start = f"{self.folder}{os.sep}" if self.folder else ""
        return [start + entry.name + self.suffix for entry in entries]

    def count_frames(self, name: str, n_cep: int) -> int:
        return mfc.count_frames(self.place(name), n_cep)

    def read(self, name: str, n_cep: int) -> Float32:
        return mfc.read(self.place(name), n_cep)


class CepstrumSpool:
    """Stores the cepstra of a corpus in one temporary file, since they may not fit in memory.

    It is a `CepstrumSource`. Any number of threads may read at once, but not while one is adding.
    """

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._seeking = threading.Lock()
        self._extents: dict[str, tuple[int, int]] = {}  # by name: first byte, number of frames

    def __contains__(self, name: str) -> bool:
        return name in self._extents

    def add(self, name: str, frames: Float32) -> None:
        start = self._file.seek(0, os.SEEK_END)
        with files.blaming(Path(tempfile.gettempdir())):
            data = frames.tobytes()
            # The file is unbuffered, so that a full disk causes no second error when it is closed.
            # One write may therefore take only part of the data.
            while data:
                data = data[self._file.write(data) :]
        self._extents[name] = start, len(frames)

    def place(self, name: str) -> str:
        return name

    def count_frames(self, name: str, n_cep: int) -> int:
        return self._extents[name][1]

    def read(self, name: str, n_cep: int) -> Float32:
        start, n_frame = self._extents[name]
        with self._seeking:
            self._file.seek(start)
            data = self._file.read(4 * n_frame * n_cep)
        return np.frombuffer(data, np.float32).reshape(n_frame, n_cep)


class _Cache:
    """Holds the features of one chunk between training passes, in memory or in the spool."""

    def __init__(self) -> None:
        self._kept: Float32 | Spooled | None = None

    def __reduce__(self) -> tuple[object, ...]:
        return _Cache, ()  # a cluster's worker loads the features itself

    def get(self) -> Float32 | None:
        return self._kept.read() if isinstance(self._kept, Spooled) else self._kept

    def offer(self, features: Float32) -> None:
        """Keep `features`, if there is room anywhere."""
        files = spool.current()
        if files and not memo.reserve(self, features.nbytes, _SHARE_OF_MEMORY):
            self._kept = files.add(features)
        if self._kept is None and memo.reserve(self, features.nbytes):
            self._kept = features


@dataclass(eq=False)
class Chunk:
    """Consecutive utterances, whose features are loaded together into one array."""

    span: slice  # the chunk's position in the whole list of utterances
    entries: Sequence[ControlEntry]
    starts: Ints  # (n_utterance + 1,): each utterance's first frame in `features()`
    source: CepstrumSource
    settings: VectorConfig
    normaliser: Normaliser  # in its state after the earlier chunks
    cache: _Cache = field(default_factory=_Cache)

    def features(self) -> Float32:
        """Return the feature vectors, (n_frame, n_dim), of the utterances end to end.

        During training, they are cached for the next pass if there is room.
        """
        features = self.cache.get()
        if features is None:
            features = self.new_features()
            if features.shape[1] <= _MAX_KEPT_GROWTH * self.settings.ceplen:
                self.cache.offer(features)
        return features

    def new_features(self) -> Float32:
        """Compute the feature vectors for a caller that needs them only once."""
        cepstra = self.cepstra()
        copy.copy(self.normaliser).apply(cepstra, self.starts)
        return self.settings.expand(cepstra, self.starts)

    def utterances(self) -> Iterator[tuple[ControlEntry, Float32]]:
        """Yield the .fileids entry and the feature vectors of each utterance in this chunk."""
        return zip(self.entries, np.split(self.features(), self.starts[1:-1]), strict=True)

    def cepstra(self) -> Float32:
        """Read the cepstra, (n_frame, ceplen), of the utterances end to end."""
        source = self.source
        starts = self.starts
        cepstra = np.empty((starts[-1], self.settings.ceplen), np.float32)
        is_read = np.zeros(len(self.entries), bool)
        if isinstance(source, CepstrumFiles):
            firsts = np.array([entry.first for entry in self.entries], np.int64)
            is_read = mfc.read_many(source.places(self.entries), firsts, starts, cepstra)
        for index in np.flatnonzero(~is_read).tolist():
            entry = self.entries[index]
            target = cepstra[starts[index] : starts[index + 1]]
            frames = source.read(entry.name, self.settings.ceplen)[entry.first :][: len(target)]
            if len(frames) != len(target):
                raise InputError("changed while in use", Path(source.place(entry.name)))
            target[:] = frames
        self._check_values(cepstra)
        return cepstra

    def _check_values(self, cepstra: Float32) -> None:
        """Raise an error that names the first frame with a NaN or a huge value, if there is one."""
        if not cepstra.size or -_MAX_CEPSTRUM < cepstra.min() <= cepstra.max() < _MAX_CEPSTRUM:
            return
        frame = int(np.argmin((np.abs(cepstra) < _MAX_CEPSTRUM).all(axis=1)))
        index = int(np.searchsorted(self.starts, frame, side="right")) - 1
        entry = self.entries[index]
        cause = f"frame {entry.first + frame - self.starts[index]} is NaN or absurdly large"
        raise InputError(cause, Path(self.source.place(entry.name)), kind=Kind.UNUSABLE_FILE)


@memo.remembered(2)
def chunks(
    entries: tuple[ControlEntry, ...], source: CepstrumSource, settings: VectorConfig
) -> tuple[Chunk, ...]:
    """Divide a list of utterances into chunks, whose features are loaded together.

    Each chunk has consecutive utterances, and is one task for a thread or a worker. The frames of
    every file are counted here, so a missing file raises an error before the work starts.
    """
    if isinstance(source, CepstrumFiles):
        file_lengths = mfc.count_many(source.places(entries), settings.ceplen).tolist()
    else:
        file_lengths = [source.count_frames(entry.name, settings.ceplen) for entry in entries]
    lengths = [
        _n_used(entry, n_frame, source)
        for entry, n_frame in zip(entries, file_lengths, strict=True)
    ]
    starts = np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])
    size = _chunk_size(int(starts[-1]), sum(settings.lengths))
    firsts = np.flatnonzero(np.diff(starts[:-1] // size, prepend=-1)).tolist()
    normaliser = settings.normaliser()
    result = []
    for first, end in zip(firsts, [*firsts[1:], len(entries)], strict=False):
        span = slice(first, end)
        chunk_starts = starts[first : end + 1] - starts[first]
        chunk = Chunk(span, entries[span], chunk_starts, source, settings, copy.copy(normaliser))
        if settings.normalisation.has_history:
            normaliser.apply(chunk.cepstra(), chunk_starts)
        elif isinstance(source, CepstrumFiles):
            chunk.cache = _shared_caches().setdefault(
                (chunk.entries, source, settings), chunk.cache
            )
        result.append(chunk)
    return tuple(result)


def _chunk_size(n_frame: int, n_dim: int) -> int:
    """Return about how many frames a chunk should have, in a corpus of `n_frame` frames."""
    largest = min(_CHUNK_MAX_FRAMES, _CHUNK_MAX_VALUES // n_dim)
    wanted = n_frame // _CHUNKS_WANTED + 1
    # The largest size is taken early, so that the chunks stay the same as the corpus is augmented.
    return max(_CHUNK_MIN_FRAMES, largest if 3 * wanted > 2 * largest else wanted)


@memo.remembered(1)
def _shared_caches() -> weakref.WeakValueDictionary[Hashable, _Cache]:
    """Return the caches of the chunks that exist, by their utterances and settings.

    A list that has grown, as by an augmented copy, starts with the same chunks as before.
    """
    return weakref.WeakValueDictionary()


def _n_used(entry: ControlEntry, n_frame: int, source: CepstrumSource) -> int:
    """Return how many of a file's `n_frame` frames lie in the range that `entry` selects."""
    if entry.first and entry.first >= n_frame:
        cause = f"has {n_frame} frames, but {entry.id} is to start at frame {entry.first}"
        raise InputError(cause, Path(source.place(entry.name)), kind=Kind.PAST_END)
    return (n_frame if entry.last is None else min(n_frame, entry.last + 1)) - entry.first
