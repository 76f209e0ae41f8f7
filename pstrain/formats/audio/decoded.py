"""Cache the decoded samples of recently used compressed recordings.

Seeking in a compressed file does not give exactly the samples that decoding from the start gives.
So a file is decoded whole, once, and its segments are read from this cache. Short recordings are
kept in memory, and long ones in temporary files.

Training reads the whole corpus once for each kind of features and each augmented copy. So it keeps
all its utterances in the spool (storage/spool.py), and none in memory.
"""

import shutil
import tempfile
import threading
import weakref
from collections.abc import Callable, Hashable, Iterable

import numpy as np
from numpy.typing import DTypeLike

from pstrain.arrays import Samples
from pstrain.errors import InputError
from pstrain.storage import spool
from pstrain.storage.spool import Spool, Spooled

MIN_KEPT = 2  # recordings that stay whatever their size, since threads may still be reading them
MAX_FILES = 100  # each temporary file holds a descriptor open
MAX_BYTES = 2**33  # in all the temporary files
_BYTES_IN_MEMORY = 2**23  # 24 s of stereo at 44.1 kHz; a longer recording goes to a file
_MAX_SPOOLED_BYTES = 2**26  # 3 minutes of the same; training reads a longer one only to cut it
_SHARE_OF_SPOOL = 0.5  # features get the rest
_MEMORY_OUTSIDE_RECIPES = 2**27  # bytes
_ENTRY_BYTES = 2**11  # the memory that a cached recording uses besides its samples

Blocks = Iterable[tuple[Samples, int]]  # (n_sample, n_channel), and the rate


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
        self._dtype: DTypeLike = np.float32
        self._spooled: Spooled | None = None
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
            self._dtype = block.dtype
            self.n_channel = block.shape[1]
            self.n_sample += len(block)
            try:
                self.n_byte += self._file.write(block.tobytes())
            except OSError as error:  # the file has no name, so name its folder
                raise OSError(error.errno, error.strerror, tempfile.gettempdir()) from None
            self.peak = np.maximum(self.peak, np.abs(block).max(initial=0))
        if not self.n_sample:
            raise InputError("has a sound track with no samples")

    def read(self, part: range) -> Samples:
        with self._lock:
            return self._spooled.read(part) if self._spooled else self._read_own(part)

    def _read_own(self, part: range) -> Samples:
        samples = np.empty((len(part), self.n_channel), self._dtype)
        self._file.seek(part.start * self.n_channel * samples.itemsize)
        self._file.readinto(samples.data)
        return samples

    def move_to(self, files: Spool) -> bool:
        """Move the samples to the spool if it has room. Return whether they are there."""
        with self._lock:
            if not self._spooled and 0 < self.n_byte <= _MAX_SPOOLED_BYTES:
                self._spooled = files.add(self._read_own(range(self.n_sample)), _SHARE_OF_SPOOL)
            if self._spooled:
                self._file.close()
            return self._spooled is not None


class _Usage:
    """The sizes of the recordings cached in memory or on disk, least recently used first."""

    def __init__(self) -> None:
        self.sizes: dict[Hashable, int] = {}
        self.n_byte = 0

    def add(self, key: Hashable, n_byte: int) -> None:
        self.n_byte += n_byte - self.sizes.pop(key, 0)
        self.sizes[key] = n_byte

    def drop(self, key: Hashable) -> None:
        self.n_byte -= self.sizes.pop(key, 0)
        _recordings.pop(key, None)

    def drop_oldest(self) -> None:
        self.drop(next(iter(self.sizes)))


_recordings: dict[Hashable, Decoded] = {}
_in_spool: weakref.WeakKeyDictionary[Spool, dict[Hashable, Decoded]] = weakref.WeakKeyDictionary()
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
    files = spool.current()
    with _lock:
        if files and key in _in_spool.get(files, ()):
            return _in_spool[files][key]
        if key not in _recordings:
            _recordings[key] = Decoded()
        return _recordings[key]


def _keep(key: Hashable, recording: Decoded) -> None:
    files = spool.current()
    if files and recording.move_to(files):
        with _lock:
            _in_spool.setdefault(files, {})[key] = recording
            _in_memory.drop(key)
            _on_disk.drop(key)
        return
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
    max_bytes = 0 if spool.current() else _MEMORY_OUTSIDE_RECIPES
    while len(_in_memory.sizes) > MIN_KEPT and _in_memory.n_byte > max_bytes:
        _in_memory.drop_oldest()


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
