"""Bands, which let a Baum-Welch pass search only near the posteriors of the pass before it.

An utterance's band is a list of spans. A span is three numbers: a state of the utterance's graph,
the first frame in which that state may be occupied, and the frame after the last.

A band is only a guess. If no path fits it, or if the posteriors press on its edge, the utterance
gets the full search.

A file of bands has the s3 format. It holds the number of utterances; then each utterance's key and
its number of spans; and then all the spans.
"""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pstrain.arrays import Int32, Ints
from pstrain.formats.model import s3, s3_reader
from pstrain.hmm.batches import Sentences
from pstrain.storage import files

# A band suits only the utterance that has its key: a checksum of the id, the number of frames and
# the number of nodes in the graph.
Key = tuple[int, ...]
_KEY_LENGTH = 3
_SPAN_LENGTH = 3


class BandRules(NamedTuple):
    """How a pass finds bands, and when it trusts them.

    A state's span has every frame in which the backward beam left it any posterior.
    """

    # A state whose posterior is above this is heavily occupied. If that happens in the first or the
    # last frame of a span, the band is not trusted.
    heavy: float = 0.1
    margin: int = 3  # frames that a span has before and after the heavily occupied ones, at least
    negligible: float = 1e-4  # a smaller posterior of a state or of a Gaussian is not counted
    widest: float = 8  # states in an average frame; a wider band is no faster than the full search


@dataclass(frozen=True, eq=False)
class Bands:
    """The bands of several utterances. An utterance with no spans has no band."""

    keys: Sequence[Key]
    spans: Int32  # (n_span, 3)
    starts: Ints  # (n_utterance + 1,): the first span of each utterance

    @cached_property
    def _places(self) -> dict[Key, slice]:
        starts = self.starts.tolist()
        return dict(zip(self.keys, map(slice, starts, starts[1:]), strict=True))

    def of(self, keys: Sequence[Key]) -> tuple[Int32, Ints]:
        """Return `spans` and `starts` for the utterances that have these keys."""
        parts = [self.spans[self._places.get(key, slice(0))] for key in keys]
        return np.concatenate(parts), np.cumsum([0, *map(len, parts)], dtype=np.int64)


NONE = Bands([], np.empty((0, _SPAN_LENGTH), np.int32), np.zeros(1, np.int64))


def keys_of(batch: Sentences, n_nodes: Ints) -> list[Key]:
    """Return the key of each utterance in a batch. `n_nodes` gives the sizes of their graphs."""
    checksums = [zlib.crc32(files.encode(name)) for name in batch.ids]
    return list(zip(checksums, np.diff(batch.starts).tolist(), n_nodes.tolist(), strict=True))


def read(path: Path) -> Bands:
    reader = s3_reader.Reader(path, "bands")
    table = np.asarray(reader.words(reader.integer() * (_KEY_LENGTH + 1)))
    table = table.reshape(-1, _KEY_LENGTH + 1)
    starts = np.concatenate([[0], np.cumsum(table[:, -1], dtype=np.int64)])
    spans = np.frombuffer(reader.words(int(starts[-1]) * _SPAN_LENGTH), np.int32)
    reader.finish()
    keys = list(map(tuple, table[:, :-1].tolist()))
    return Bands(keys, spans.reshape(-1, _SPAN_LENGTH), starts)


def write(path: Path, parts: Sequence[Bands]) -> None:
    """Write the bands of several batches to one file."""
    tables = [np.column_stack([part.keys, np.diff(part.starts)]) for part in parts]
    arrays = [*tables, *(part.spans for part in parts)]
    words = [array.astype(np.int32, copy=False).view(np.uint32).ravel().data for array in arrays]
    s3.write(path, [s3.integers(sum(map(len, tables))), *words])
