"""Remember which feature files are up to date, and what they hold."""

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

_DIGEST_BYTES = 32
_SIGNATURE = struct.Struct("<3q")


class Contents(NamedTuple):
    """The digest and the sums of one feature file."""

    digest: bytes
    n_frame: int
    sums: bytes  # float64: the number of frames whose c0 is not negative, and then their sum

    @classmethod
    def of(cls, cepstra: Float32) -> "Contents":
        total, count = loud_sums(cepstra, np.array([0, len(cepstra)]))
        sums = np.append(count, total).tobytes()
        return cls(hashlib.sha256(cepstra.data).digest(), len(cepstra), sums)


class FeatureSummary(NamedTuple):
    digest: str  # of the listed features, in order; names, folders and times play no part
    n_frame: int
    mean: Float64  # over the frames whose c0 is not negative, as in mean normalisation


def summarise(contents: Sequence[Contents], n_out: int) -> FeatureSummary:
    sums = (
        np.frombuffer(b"".join(each.sums for each in contents)).reshape(-1, 1 + n_out).sum(axis=0)
    )
    digest = hashlib.sha256(b"".join(each.digest for each in contents)).hexdigest()
    n_frame = sum(each.n_frame for each in contents)
    return FeatureSummary(digest, n_frame, sums[1:] / max(sums[0], 1))


def signature(path: str) -> bytes:
    """Return a file's packed signature, less its inode, which machines may number differently."""
    try:
        known = changes.signature(path)
    except OSError:  # reading the file will report it
        return b""
    return _SIGNATURE.pack(*known[:3]) if known else b""


class FeatureIndex:
    """A file of fixed-size records, after a digest of them and of the settings.

    Other settings, another version or damage all make the digest wrong, and the index empty.
    """

    def __init__(self, path: Path, settings: str, n_out: int) -> None:
        self._layout = struct.Struct(
            f"<{_DIGEST_BYTES}s{2 * _SIGNATURE.size}s{_DIGEST_BYTES}sq{(1 + n_out) * 8}s"
        )
        self._path, self._settings = (
            path,
            files.encode(f"{__version__} {self._layout.format} {settings}"),
        )
        data = path.read_bytes() if path.exists() else b""
        body = data[_DIGEST_BYTES:]
        rows = self._layout.iter_unpack(body if data[:_DIGEST_BYTES] == self._seal(body) else b"")
        self._records = {row[0]: (row[1], Contents(*row[2:])) for row in rows}

    def find(self, name: str, signatures: bytes) -> Contents | None:
        """Return a file's contents, if the signatures of its audio and itself are unchanged."""
        known, contents = self._records.get(_key(name), (None, None))
        return contents if known == signatures else None

    def add(self, name: str, signatures: bytes, contents: Contents) -> None:
        self._records[_key(name)] = signatures, contents

    def save(self) -> None:
        body = b"".join(
            self._layout.pack(key, signatures, *contents)
            for key, (signatures, contents) in self._records.items()
        )
        files.write_bytes(self._path, self._seal(body), body)

    def _seal(self, body: bytes) -> bytes:
        return hashlib.sha256(self._settings + body).digest()


def _key(name: str) -> bytes:
    return hashlib.sha256(files.encode(name)).digest()
