"""Cache the lengths of compressed recordings, since finding a length means decoding the file.

The cache is in memory. `kept_in` also saves it to a file, for later commands.
"""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pstrain.storage import files

Length = tuple[float, int, int]  # the rate, the channels, and the samples in each channel

_MAX_KNOWN = 2**21  # more files than the largest public corpora have, at about 300 bytes each

_known: dict[str, Length] = {}
_in_use: list[set[str]] = []  # for each active `kept_in`, the keys that were used


def find(stamp: Hashable) -> Length | None:
    """Return an audio file's cached sample rate, channel count and sample count, or None.

    `stamp` is a key that identifies the file, and that changes when the file changes.
    """
    key = str(stamp)
    length = _known.get(key)
    if length:
        for keys in _in_use:
            keys.add(key)
    return length


def add(stamp: Hashable, length: Length) -> None:
    if not isinstance(stamp, tuple):  # a pipe is never seen again
        return
    if len(_known) >= _MAX_KNOWN:
        _known.clear()
    _known[str(stamp)] = length
    find(stamp)


@contextmanager
def kept_in(path: Path) -> Iterator[None]:
    """Keep the cache of audio lengths in the file `path`, for the time of a `with` block.

    The file is loaded at the start. If the block uses lengths that the file lacks, the file is
    rewritten at the end, with all the lengths that the block used.
    """
    saved = _read(path)
    _known.update(saved)
    keys: set[str] = set()
    _in_use.append(keys)
    try:
        yield
    finally:
        _in_use.remove(keys)
    if not keys <= saved.keys():
        with suppress(OSError):  # the file is only a cache
            files.write_json(path, {key: _known[key] for key in sorted(keys & _known.keys())})


def _read(path: Path) -> dict[str, Length]:
    try:
        rows = files.read_json(path).items()
        return {
            key: (int(rate), int(n_channel), int(n_sample))
            for key, (rate, n_channel, n_sample) in rows
        }
    except (TypeError, ValueError):  # a damaged cache is rebuilt
        return {}
