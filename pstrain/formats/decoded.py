"""Cache the samples of the latest compressed recordings, so that their segments share a decoding.

Seeking in such a file would not give the samples that decoding it from the start does.
"""

import shutil
import tempfile
import threading
import weakref
from collections.abc import Callable, Hashable, Iterable

import numpy as np

from pstrain.arrays import Float32
from pstrain.errors import InputError

MAX_FILES, MAX_BYTES = 100, 2**33
_BYTES_IN_MEMORY = 2**20  # a longer recording goes to a temporary file

Blocks = Iterable[tuple[Float32, int]]  # (n_sample, n_channel), and the rate


class Decoded:
    """The samples of one recording. Threads may share it."""

    def __init__(self) -> None:
        self.rate = self.n_channel = self.n_sample = self.n_byte = 0
        self.peak = np.float32(0)
        self._error: str | None = None
        self._lock = threading.Lock()
        self._file = tempfile.SpooledTemporaryFile(_BYTES_IN_MEMORY)  # noqa: SIM115
        self._is_filled = False
        weakref.finalize(self, self._file.close)

    def fill(self, decode: Callable[[], Blocks]) -> None:
        """Decode, unless that has been done. An error is remembered and raised again."""
        with self._lock:
            if not self._is_filled:
                try:
                    self._write(decode())
                except InputError as error:
                    self._error = error.cause
                self._is_filled = True
        if self._error:
            raise InputError(self._error)

    def _write(self, blocks: Blocks) -> None:
        self._file.seek(0)
        self.n_sample = self.n_byte = 0
        for block, rate in blocks:
            self.rate, self.n_channel = rate, block.shape[1]
            self.n_sample += len(block)
            self.n_byte += self._file.write(block.tobytes())
            self.peak = np.maximum(self.peak, np.abs(block).max(initial=0))
        if not self.n_sample:
            raise InputError("has a sound track with no samples")

    def read(self, part: range) -> Float32:
        samples = np.empty((len(part), self.n_channel), np.float32)
        with self._lock:
            self._file.seek(part.start * self.n_channel * samples.itemsize)
            self._file.readinto(samples.data)
        return samples


_cache: dict[Hashable, Decoded] = {}  # the one used last comes last
_cache_lock = threading.Lock()


def cached(key: Hashable, decode: Callable[[], Blocks]) -> Decoded:
    """Return the recording that `key` stands for, and decode it only if it is not cached."""
    with _cache_lock:
        if key not in _cache:
            _evict()
        recording = _cache[key] = _cache.pop(key) if key in _cache else Decoded()
    recording.fill(decode)
    return recording


def _evict() -> None:
    max_bytes = min(MAX_BYTES, shutil.disk_usage(tempfile.gettempdir()).free // 2)
    # The latest stays, since other threads may still be asking for its segments.
    while len(_cache) > 1 and (
        len(_cache) >= MAX_FILES or sum(x.n_byte for x in _cache.values()) > max_bytes
    ):
        del _cache[next(iter(_cache))]
