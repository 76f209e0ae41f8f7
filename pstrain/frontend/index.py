"""An index of cepstrum files, so that sphinx_fe can skip the files that are up to date.

The index also stores a hash of each file's cepstra, and their sum over the frames. The hash and the
cepstral mean of a whole corpus can then be found without reading its cepstra again.
"""

import hashlib
import struct
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pstrain import __version__
from pstrain.arrays import Float32, Float64
from pstrain.kernels.features import loud_sums
from pstrain.storage import changes, files

_DIGEST_BYTES = 32  # of SHA-256
_SIGNATURE = struct.Struct("<3q")


class Contents(NamedTuple):
    """A summary of one cepstrum file: its hash, its length, and sums for the cepstral mean."""

    digest: bytes
    n_frame: int
    # Packed float64 values: the number of frames whose c0 is not negative, then the sum of those.
    sums: bytes

    @classmethod
    def of(cls, cepstra: Float32) -> "Contents":
        total, count = loud_sums(cepstra, np.array([0, len(cepstra)]))
        sums = np.append(count, total).tobytes()
        return cls(hashlib.sha256(cepstra.data).digest(), len(cepstra), sums)


class FeatureSummary(NamedTuple):
    """A summary of the cepstra of a whole corpus."""

    digest: str  # of the cepstra in the order of the list; it ignores names, folders and times
    n_frame: int
    mean: Float64  # over the frames whose c0 is not negative, as in mean normalisation


def summarise(contents: Sequence[Contents], n_out: int) -> FeatureSummary:
    """Return the hash, the number of frames and the cepstral mean of a whole corpus.

    `contents` has the summary of each cepstrum file. `n_out` is the number of values in a frame.
    """
    rows = np.frombuffer(b"".join(file.sums for file in contents)).reshape(-1, 1 + n_out)
    sums = rows.sum(axis=0)
    digest = hashlib.sha256(b"".join(file.digest for file in contents)).hexdigest()
    n_frame = sum(file.n_frame for file in contents)
    return FeatureSummary(digest, n_frame, sums[1:] / max(sums[0], 1))


def signature(path: str) -> bytes:
    """Return bytes that change when a file changes, or no bytes if the file is missing.

    The inode is left out, because machines that share a disk may number it differently.
    """
    try:
        known = changes.signature(path)
    except OSError:  # the error is reported later, when the file is read
        return b""
    return _SIGNATURE.pack(*known[:3]) if known else b""


class FeatureIndex:
    """A file that records which cepstrum files are up to date, with a summary of each.

    It has a hash, followed by one record of fixed size for each cepstrum file. The hash covers the
    records, the front end's `settings` and pstrain's version. If it does not match, the index is
    treated as empty. `n_out` is the number of values in a frame.
    """

    def __init__(self, path: Path, settings: str, n_out: int) -> None:
        self._layout = struct.Struct(
            f"<{_DIGEST_BYTES}s{2 * _SIGNATURE.size}s{_DIGEST_BYTES}sq{(1 + n_out) * 8}s"
        )
        self._path = path
        self._settings = files.encode(f"{__version__} {self._layout.format} {settings}")
        data = path.read_bytes() if path.exists() else b""
        body = data[_DIGEST_BYTES:]
        is_valid = data[:_DIGEST_BYTES] == self._digest(body)
        rows = self._layout.iter_unpack(body if is_valid else b"")
        self._records = {row[0]: (row[1], Contents(*row[2:])) for row in rows}

    def find(self, name: str, signatures: bytes) -> Contents | None:
        """Return the stored summary of the cepstrum file `name`, or None if it is out of date.

        `signatures` describes the files as they are now. It is the result of the function
        `signature` for the audio file, followed by that for the cepstrum file.
        """
        known, contents = self._records.get(_key(name), (None, None))
        return contents if known == signatures else None

    def add(self, name: str, signatures: bytes, contents: Contents) -> None:
        self._records[_key(name)] = signatures, contents

    def save(self) -> None:
        body = b"".join(
            self._layout.pack(key, signatures, *contents)
            for key, (signatures, contents) in self._records.items()
        )
        files.write_bytes(self._path, self._digest(body), body)

    def _digest(self, body: bytes) -> bytes:
        return hashlib.sha256(self._settings + body).digest()


def _key(name: str) -> bytes:
    return hashlib.sha256(files.encode(name)).digest()
