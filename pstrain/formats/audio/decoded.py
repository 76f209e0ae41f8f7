"""Cache the decoded samples of recently used compressed recordings.

Seeking in a compressed file does not give exactly the samples that decoding from the start gives.
So a file is decoded whole, once, and its segments are read from this cache. Short recordings are
kept in memory, and long ones in temporary files.
"""

import shutil
import tempfile
import threading
import weakref
from collections.abc import Callable, Hashable, Iterable

import numpy as np

from pstrain.arrays import Float32
from pstrain.errors import InputError
from pstrain.storage import memo

MIN_KEPT = 2  # recordings that stay whatever their size, since threads may still be reading them
MAX_FILES = 100  # each temporary file holds a descriptor open
MAX_BYTES = 2**33  # in all the temporary files
_BYTES_IN_MEMORY = 2**23  # 24 s of stereo at 44.1 kHz; a longer recording goes to a file
_SHARE_OF_MEMORY = 0.25  # of the memory that --memory allows for training
_MEMORY_OUTSIDE_RECIPES = 2**27  # bytes, for commands that have no memory budget
_ENTRY_BYTES = 2**11  # the memory that a cached recording uses besides its samples

Blocks = Iterable[tuple[Float32, int]]  # (n_sample, n_channel), and the rate


class Decoded:
    """The cached, decoded samples of one compressed recording. Several threads may read it."""

    def __init__(self) -> None:
        self.rate = 0
        self.n_channel = 0
        self.n_sample = 0
        self.n_byte = 0
        self.peak = np.float32(0)
        self.error: InputError | None = None
        self._lock = threading.Lock()
        self._file = tempfile.SpooledTemporaryFile(_BYTES_IN_MEMORY)  # noqa: SIM115
        self._is_filled = False
        weakref.finalize(self, self._file.close)

    def fill(self, decode: Callable[[], Blocks]) -> None:
        """Call `decode` and store its samples, unless that has been done already.

        If the recording is damaged, the cause is stored in `error`, and nothing is raised.
        """
        with self._lock:
            if not self._is_filled:
                try:
                    self._write(decode())
                except InputError as error:
                    self.error = error.at(None)  # a copy, whose traceback holds no audio
                    self.n_byte = self._file.truncate(0)
                self._is_filled = True

    def _write(self, blocks: Blocks) -> None:
        self._file.seek(0)
        self.n_sample = 0
        self.n_byte = 0
        for block, rate in blocks:
            self.rate = rate
            self.n_channel = block.shape[1]
            self.n_sample += len(block)
            try:
                self.n_byte += self._file.write(block.tobytes())
            except OSError as error:  # the file has no name, so name its folder
                raise OSError(error.errno, error.strerror, tempfile.gettempdir()) from None
            self.peak = np.maximum(self.peak, np.abs(block).max(initial=0))
        if not self.n_sample:
            raise InputError("has a sound track with no samples")

    def read(self, part: range) -> Float32:
        samples = np.empty((len(part), self.n_channel), np.float32)
        with self._lock:
            self._file.seek(part.start * self.n_channel * samples.itemsize)
            self._file.readinto(samples.data)
        return samples


class _Usage:
    """The sizes of the recordings cached in memory or on disk, least recently used first."""

    def __init__(self) -> None:
        self.sizes: dict[Hashable, int] = {}
        self.n_byte = 0

    def add(self, key: Hashable, n_byte: int) -> None:
        self.n_byte += n_byte - self.sizes.pop(key, 0)
        self.sizes[key] = n_byte

    def drop_oldest(self) -> None:
        key = next(iter(self.sizes))
        self.n_byte -= self.sizes.pop(key)
        _recordings.pop(key, None)


_recordings: dict[Hashable, Decoded] = {}
_in_memory = _Usage()
_on_disk = _Usage()
_lock = threading.Lock()


def cached(key: Hashable, decode: Callable[[], Blocks]) -> Decoded:
    """Return the cached recording for `key`. If there is none, `decode` is called to make it.

    With the key None, the recording is decoded, and is not cached.
    """
    recording = Decoded() if key is None else _entry(key)
    recording.fill(decode)
    if key is not None:
        _keep(key, recording)
    if recording.error:
        raise recording.error.at(None)
    return recording


def _entry(key: Hashable) -> Decoded:
    with _lock:
        if key not in _recordings:
            _recordings[key] = Decoded()
        return _recordings[key]


def _keep(key: Hashable, recording: Decoded) -> None:
    with _lock:
        _recordings[key] = recording
        if recording.n_byte > _BYTES_IN_MEMORY:
            _keep_on_disk(key, recording.n_byte)
        else:
            _keep_in_memory(key, recording.n_byte + _ENTRY_BYTES)


def _keep_in_memory(key: Hashable, n_byte: int) -> None:
    """Mark the recording `key` as just used in the memory cache of decoded audio.

    If the cache is then too large, the least recently used recordings are dropped.
    """
    _in_memory.add(key, n_byte)
    budget = memo.budget_mb() << 20
    max_bytes = _SHARE_OF_MEMORY * budget if budget else _MEMORY_OUTSIDE_RECIPES
    while len(_in_memory.sizes) > MIN_KEPT and _in_memory.n_byte > max_bytes:
        _in_memory.drop_oldest()
    if budget and not memo.reserve(_in_memory, _in_memory.n_byte):
        while len(_in_memory.sizes) > MIN_KEPT:
            _in_memory.drop_oldest()
        memo.reserve(_in_memory, 0)


def _keep_on_disk(key: Hashable, n_byte: int) -> None:
    """Mark the recording `key` as just used in the disk cache of decoded audio.

    If the cache then has too many files or bytes, the least recently used recordings are dropped.
    """
    is_new = key not in _on_disk.sizes
    _on_disk.add(key, n_byte)
    if is_new:
        max_bytes = min(MAX_BYTES, shutil.disk_usage(tempfile.gettempdir()).free // 2)
        while len(_on_disk.sizes) > MIN_KEPT and (
            len(_on_disk.sizes) > MAX_FILES or _on_disk.n_byte > max_bytes
        ):
            _on_disk.drop_oldest()


def give_up_memory() -> bool:
    """Empty the memory cache of decoded audio, so that features can use that memory.

    Return whether the cache held any recording.
    """
    with _lock:
        had_any = bool(_in_memory.sizes)
        while _in_memory.sizes:
            _in_memory.drop_oldest()
        if had_any:
            memo.reserve(_in_memory, 0)
    return had_any
