"""Bands, which let a Baum-Welch pass search only near the posteriors of the pass before it.

An utterance's band is a list of spans. A span is three numbers: a state of the utterance's graph,
the first frame in which that state may be occupied, and the frame after the last.

A band is only a guess. If no path fits it, or if the posteriors press on its edge, the utterance
gets the full search.

A file of bands has a line that names its format, and then 32-bit integers: all the spans, the key
of each utterance, the number of spans of each, and the number of utterances. The spans are written
and read one batch at a time, so that a large corpus needs no memory for them.
"""

import itertools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pstrain.arrays import Int32, Ints
from pstrain.errors import InputError
from pstrain.hmm.batches import Sentences
from pstrain.storage import files

_HEADER = b"pstrain bands 1\n"
_NUMBER = np.dtype("<i4")
_SPAN_LENGTH = 3
_SPAN_BYTES = _SPAN_LENGTH * _NUMBER.itemsize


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


class Bands(NamedTuple):
    """The bands of a batch of utterances. An utterance with no spans has no band."""

    keys: Int32  # (n_utterance,): see `keys_of`
    spans: Int32  # (n_span, 3)
    starts: Ints  # (n_utterance + 1,): the first span of each utterance


def keys_of(batch: Sentences, n_nodes: Ints) -> Int32:
    """Return a hash of each utterance's id, its length, and the number of nodes in its graph.

    A band is tried only for an utterance with the same key.
    """
    return (batch.id_checksums ^ (np.diff(batch.starts) << 16) ^ n_nodes).astype(np.int32)


@dataclass(frozen=True, eq=False)
class BandFile:
    """The index of a file of bands, with which a thread or a worker reads those that it needs."""

    path: Path
    ranges: dict[int, tuple[int, int]]  # for each key, the first span of its band, and the end

    def of(self, keys: Int32) -> tuple[Int32, Ints] | None:
        """Read the bands with these keys, or return None if there are none.

        The result is the spans, and the range of each key's band among them, (len(keys), 2).
        """
        ranges = np.array([self.ranges.get(key, (0, 0)) for key in keys.tolist()], np.int64)
        known = ranges[ranges[:, 0] < ranges[:, 1]]
        if not len(known):
            return None
        first, end = known.min(), known.max()
        offset = len(_HEADER) + first * _SPAN_BYTES
        spans = np.fromfile(self.path, _NUMBER, (end - first) * _SPAN_LENGTH, offset=offset)
        return spans.reshape(-1, _SPAN_LENGTH), ranges.clip(first, end) - first


def read(path: Path) -> BandFile:
    """Read the index of a file of bands. The search checks the spans themselves."""
    damaged = InputError("is not a complete file of bands, as bw -outbandfn writes", path)
    n_number, n_odd_byte = divmod(path.stat().st_size - len(_HEADER), _NUMBER.itemsize)
    with path.open("rb") as stream:
        if stream.read(len(_HEADER)) != _HEADER or n_odd_byte or not n_number:
            raise damaged
        numbers = np.memmap(stream, _NUMBER, "r", len(_HEADER))
    n_span_number = n_number - 1 - 2 * int(numbers[-1])
    if not 0 <= n_span_number < n_number:
        raise damaged
    keys, n_spans = np.array(numbers[n_span_number:-1]).reshape(2, -1)
    starts = [0, *itertools.accumulate(n_spans.tolist())]
    if (n_spans < 0).any() or starts[-1] * _SPAN_LENGTH != n_span_number:
        raise damaged
    return BandFile(path, dict(zip(keys.tolist(), itertools.pairwise(starts), strict=True)))


@contextmanager
def writing(path: Path) -> Iterator[Callable[[Bands], None]]:
    """Yield a function that adds a batch's bands to a new file, which appears if all goes well."""
    keys: list[int] = []
    n_spans: list[int] = []
    with files.writing(path) as draft, draft.open("wb") as stream:

        def add(bands: Bands) -> None:
            stream.write(bands.spans.astype(_NUMBER, copy=False).data)
            keys.extend(bands.keys.tolist())
            n_spans.extend(np.diff(bands.starts).tolist())

        stream.write(_HEADER)
        yield add
        stream.write(np.array([*keys, *n_spans, len(keys)], _NUMBER).data)
