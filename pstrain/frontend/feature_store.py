"""The features of a list of utterances, in chunks that threads or workers take one at a time."""

import copy
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np

from pstrain.arrays import Float32, Ints
from pstrain.errors import InputError
from pstrain.formats.audio import decoded
from pstrain.formats.features import mfc
from pstrain.formats.text.control import ControlEntry
from pstrain.frontend.features import VectorConfig
from pstrain.frontend.normalisation import Normaliser
from pstrain.storage import memo

FEWEST_FRAMES = 9  # stock skips a shorter utterance
# Chunks depend on the corpus alone, never on the threads, so that sums round the same way.
_CHUNKS_WANTED, _CHUNK_MIN_FRAMES, _CHUNK_MAX_FRAMES = 16, 1 << 12, 1 << 15


class CepstrumSource(Protocol):
    """Where the cepstra of a control file's names come from. It must be hashable."""

    def place(self, name: str) -> str: ...
    def count_frames(self, name: str, n_cep: int) -> int: ...
    def read(self, name: str, n_cep: int) -> Float32: ...


@dataclass(frozen=True)
class CepstrumFiles:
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


@dataclass(frozen=True, eq=False)
class FramesInMemory:
    """One array of frames, whatever name is asked for."""

    frames: Float32

    def place(self, name: str) -> str:
        return name

    def count_frames(self, name: str, n_cep: int) -> int:
        return len(self.frames)

    def read(self, name: str, n_cep: int) -> Float32:
        return self.frames


@dataclass(eq=False)
class Chunk:
    span: slice  # its place in the list of utterances
    entries: Sequence[ControlEntry]
    starts: Ints  # (n_utterance + 1,): each utterance's first frame in `features()`
    source: CepstrumSource
    settings: VectorConfig
    normaliser: Normaliser  # as the earlier chunks left it
    _kept: Float32 | None = None

    def __getstate__(self) -> dict[str, object]:
        return self.__dict__ | {"_kept": None}  # a worker reads them for itself

    def features(self) -> Float32:
        """Return (n_frame, n_dim). A recipe keeps them for the next pass, up to its budget."""
        if self._kept is not None:
            return self._kept
        cepstra = self.cepstra()
        copy.copy(self.normaliser).apply(cepstra, self.starts)
        features = self.settings.expand(cepstra, self.starts)
        has_room = memo.reserve(self, features.nbytes)
        if not has_room and decoded.give_up_memory():  # features are read far more often
            has_room = memo.reserve(self, features.nbytes)
        if has_room:
            self._kept = features
        return features

    def utterances(self) -> Iterator[tuple[ControlEntry, Float32]]:
        return zip(self.entries, np.split(self.features(), self.starts[1:-1]), strict=True)

    def cepstra(self) -> Float32:
        source, entries, starts = self.source, self.entries, self.starts
        cepstra = np.empty((starts[-1], self.settings.ceplen), np.float32)
        is_read = np.zeros(len(entries), bool)
        if isinstance(source, CepstrumFiles):
            firsts = np.array([entry.first for entry in entries], np.int64)
            is_read = mfc.read_many(source.places(entries), firsts, starts, cepstra)
        for index in np.flatnonzero(~is_read).tolist():
            entry, own = entries[index], cepstra[starts[index] : starts[index + 1]]
            part = source.read(entry.name, self.settings.ceplen)[entry.first :][: len(own)]
            if len(part) != len(own):
                raise InputError("changed while in use", Path(source.place(entry.name)))
            own[:] = part
        # The bound is far above any real cepstrum, and keeps every square finite in float32.
        if cepstra.size and not -1e9 < cepstra.min() <= cepstra.max() < 1e9:
            frame = int(np.argmin((np.abs(cepstra) < 1e9).all(axis=1)))
            index = int(np.searchsorted(self.starts, frame, side="right")) - 1
            entry = self.entries[index]
            cause = f"frame {entry.first + frame - self.starts[index]} is NaN or absurdly large"
            raise InputError(cause, Path(self.source.place(entry.name)))
        return cepstra


@memo.remembered(2)
def chunks(
    entries: tuple[ControlEntry, ...], source: CepstrumSource, settings: VectorConfig
) -> tuple[Chunk, ...]:
    """Cut the list into chunks. A missing file is an error now, before any work."""
    if isinstance(source, CepstrumFiles):
        wholes = mfc.count_many(source.places(entries), settings.ceplen).tolist()
    else:
        wholes = [source.count_frames(entry.name, settings.ceplen) for entry in entries]
    lengths = [_n_used(*pair, source) for pair in zip(entries, wholes, strict=True)]
    starts = np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])
    size = np.clip(starts[-1] // _CHUNKS_WANTED + 1, _CHUNK_MIN_FRAMES, _CHUNK_MAX_FRAMES)
    firsts = np.flatnonzero(np.diff(starts[:-1] // size, prepend=-1)).tolist()
    normaliser, result = settings.normaliser(), []
    for first, end in zip(firsts, [*firsts[1:], len(entries)], strict=False):
        span, own_starts = slice(first, end), starts[first : end + 1] - starts[first]
        chunk = Chunk(span, entries[span], own_starts, source, settings, copy.copy(normaliser))
        if settings.normalisation.has_history:
            normaliser.apply(chunk.cepstra(), own_starts)
        result.append(chunk)
    return tuple(result)


def _n_used(entry: ControlEntry, n_frame: int, source: CepstrumSource) -> int:
    if entry.first and entry.first >= n_frame:
        cause = f"has {n_frame} frames, but {entry.id} is to start at frame {entry.first}"
        raise InputError(cause, Path(source.place(entry.name)))
    return (n_frame if entry.last is None else min(n_frame, entry.last + 1)) - entry.first
