"""Bands, which let a Baum-Welch pass search only near the posteriors of the pass before it.

An utterance's band is a list of spans. A span is three numbers: a state of the utterance's graph,
the first frame in which that state may be occupied, and the frame after the last.

A band is only a guess. If no path fits it, or if the posteriors press on its edge, the utterance
gets the full search.

A file of bands has the s3 format. It holds the number of utterances; the key of each; the number of
spans of each; and then all the spans.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pstrain.arrays import Int32, Ints
from pstrain.formats.model import s3, s3_reader
from pstrain.hmm.batches import Sentences

_SPAN_LENGTH = 3


class BandRules(NamedTuple):
    """How a pass finds bands, and when it trusts them.

    A state's span has every frame in which the backward beam left it any posterior.
    """

    # A state whose posterior is above this is heavily occupied. If that happens in the first or the
    # last frame of a span, the band is not trusted.
    heavy: float = 0.1
    margin: int = 2  # frames that a span has before and after the heavily occupied ones, at least
    # Where a few states press on the band in that way, it is first widened by this many frames.
    widening: int = 8
    n_widening: int = 2  # times that this is tried
    most_pressed: float = 0.02  # the share of the band's states that counts as a few
    negligible: float = 1e-3  # a smaller posterior of a state or of a Gaussian is not counted
    widest: float = 8  # states in an average frame; a wider band is no faster than the full search


@dataclass(frozen=True, eq=False)
class Bands:
    """The bands of several utterances. An utterance with no spans has no band."""

    keys: Int32  # (n_utterance,): see `keys_of`
    spans: Int32  # (n_span, 3)
    starts: Ints  # (n_utterance + 1,): the first span of each utterance

    @cached_property
    def _numbers(self) -> dict[int, int]:
        return dict(zip(self.keys.tolist(), itertools.count()))

    def ranges(self, keys: Int32) -> Ints:
        """Return the first span and the end of the band with each key, (len(keys), 2)."""
        numbers = np.array([self._numbers.get(key, -1) for key in keys.tolist()])
        return np.where(numbers[:, np.newaxis] < 0, 0, self.starts[np.add.outer(numbers, [0, 1])])


NONE = Bands(np.empty(0, np.int32), np.empty((0, _SPAN_LENGTH), np.int32), np.zeros(1, np.int64))


def keys_of(batch: Sentences, n_nodes: Ints) -> Int32:
    """Return a hash of each utterance's id, its length, and the number of nodes in its graph.

    A band is tried only for an utterance with the same key.
    """
    return (batch.id_checksums ^ (np.diff(batch.starts) << 16) ^ n_nodes).astype(np.int32)


def read(path: Path) -> Bands:
    reader = s3_reader.Reader(path, "bands")
    keys = np.frombuffer(reader.vector(), np.int32)
    starts = np.concatenate([[0], np.cumsum(reader.words(len(keys)), dtype=np.int64)])
    spans = np.frombuffer(reader.words(int(starts[-1]) * _SPAN_LENGTH), np.int32)
    reader.finish()
    return Bands(keys, spans.reshape(-1, _SPAN_LENGTH), starts)


def write(path: Path, parts: Sequence[Bands]) -> None:
    """Write the bands of several batches to one file."""
    keys = np.concatenate([part.keys for part in parts])
    n_spans = np.concatenate([np.diff(part.starts) for part in parts], dtype=np.int32)
    arrays = [keys, n_spans, *(part.spans.ravel() for part in parts)]
    s3.write(path, [s3.integers(len(keys)), *(array.view(np.uint32).data for array in arrays)])
