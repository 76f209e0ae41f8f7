"""Read and write a sendump, PocketSphinx's compact file of mixture weights.

Each weight is stored as a quantised negative logarithm. In the plain form of the file, a weight
takes one byte. In the clustered form, it takes 4 bits, which select one of 16 values in a table.
"""

import math
from pathlib import Path
from typing import Literal

import numpy as np

from pstrain import limits
from pstrain.arrays import Bytes, Float32, Floats
from pstrain.errors import InputError
from pstrain.storage import files

ByteOrder = Literal["little", "big"]

_LOG_BASE = math.log(1.0001)  # the decoder works with integer logarithms to base 1.0001
_STEP = 1024  # a stored byte is such a logarithm, divided by this
_LARGEST_BYTE = 159  # the decoder adds these values in one byte, and larger ones would overflow
_N_CLUSTER = 16  # entries in the table of the clustered form
_TITLE_LIMIT = 1000  # bytes; a real title is shorter, and a length in the wrong byte order is not
_MAX_RECORDS = 1000  # in the header; a real one has a few dozen
_SIZE_NAMES = (b"feature_count", b"mixture_count", b"model_count")  # streams, densities, senones
_WEIGHT_OF_BYTE = np.exp(-_LOG_BASE * _STEP * np.arange(256)).astype(np.float32)


def is_sendump(path: Path) -> bool:
    with path.open("rb") as stream:
        return _byte_order(stream.read(4)) is not None


def _byte_order(start: bytes) -> ByteOrder | None:
    """Return the byte order of a sendump (a compact file of mixture weights), or else None.

    `start` is the file's first 4 bytes. In a sendump, they hold the length of the title, which is a
    small number only in the right byte order. None means that the file is not a sendump.
    """
    orders: tuple[ByteOrder, ...] = ("little", "big")
    for order in orders:
        if 0 < int.from_bytes(start, order) < _TITLE_LIMIT:
            return order
    return None


def read(path: Path) -> Float32:
    """Read the quantised mixture weights of a sendump, and return them as probabilities.

    The result has the shape (n_senone, n_stream, n_density).
    """
    try:
        if path.stat().st_size > limits.MODEL_VALUES:
            raise ValueError(f"it has more than the limit of {limits.MODEL_VALUES:,} values")
        data = path.read_bytes()
        order = _byte_order(data[:4])
        if order is None:
            raise ValueError("it does not begin with a title")
        sizes, body = _split(data, order)
        stored = _clustered(sizes, body) if sizes.get(b"cluster_count") else _plain(body, order)
        declared = [sizes.get(name) for name in _SIZE_NAMES]
        if any(size not in (None, n) for size, n in zip(declared, stored.shape, strict=True)):
            raise ValueError("it is cut short, or its sizes are wrong")
    except ValueError as cause:
        raise InputError(f"cannot be read as a sendump: {cause}", path) from None
    return np.asarray(_WEIGHT_OF_BYTE[np.ascontiguousarray(stored.transpose(2, 0, 1))])


def _split(data: bytes, order: ByteOrder) -> tuple[dict[bytes, int], Bytes]:
    """Return the sizes that the header declares, by name, and the bytes after the header.

    The header is a list of strings, each preceded by its length. A length of 0 ends the list.
    """
    records = []
    end = 0
    while length := int.from_bytes(data[end : end + 4], order):
        records.append(data[end + 4 : end + 4 + length].rstrip(b"\0").partition(b" "))
        end += 4 + length
        if len(records) > _MAX_RECORDS:
            raise ValueError("its header does not end")
    if end + 4 > len(data):
        raise ValueError("it is cut short")
    sizes = {name: int(size) for name, _, size in records[2:] if size.isdigit() and len(size) < 19}
    return sizes, np.frombuffer(data, np.uint8, offset=end + 4)


def _plain(body: Bytes, order: ByteOrder) -> Bytes:
    """Return the quantised mixture weights of a sendump that has one byte for each weight.

    `body` is the file after its header. The result has the shape (n_stream, n_density, n_senone).
    """
    n_density = int.from_bytes(body[:4].tobytes(), order)
    n_senone = int.from_bytes(body[4:8].tobytes(), order)
    stored = body[8:]
    stream_size = n_density * n_senone
    if not 0 < stream_size <= len(stored) or len(stored) % stream_size:
        raise ValueError("it is cut short, or its sizes are wrong")
    return stored.reshape(-1, n_density, n_senone)


def _clustered(sizes: dict[bytes, int], body: Bytes) -> Bytes:
    """Return the quantised mixture weights of a sendump that has 4 bits for each weight.

    The 4 bits select one of 16 bytes in a table. The result has those bytes, with the shape
    (n_stream, n_density, n_senone). `sizes` comes from the file's header, and `body` follows it.
    """
    if (
        sizes[b"cluster_count"] not in (_N_CLUSTER - 1, _N_CLUSTER)
        or sizes.get(b"cluster_bits") != 4
    ):
        raise ValueError("clustered weights must have 15 or 16 values and 4 bits")
    n_stream, n_density, n_senone = (sizes.get(name, 0) for name in _SIZE_NAMES)
    values = body[:_N_CLUSTER]
    packed = body[_N_CLUSTER:]
    if not 0 < len(packed) == n_stream * n_density * ((n_senone + 1) // 2):
        raise ValueError("it is cut short, or its sizes are wrong or missing")
    indices = np.stack([packed & 15, packed >> 4], axis=1).reshape(n_stream, n_density, -1)
    return values[indices[:, :, :n_senone]]


def write(path: Path, weights: Floats) -> None:
    """Write mixture weights as a sendump, PocketSphinx's file with one byte for each weight.

    `weights` is (n_senone, n_stream, n_density), and all its values must be positive.
    """
    n_senone, n_stream, n_density = weights.shape
    records = [
        "Mixture weights for PocketSphinx",
        "One byte for each stream, density and senone",
        "cluster_count 0",
        "codebook_count 1",
        f"feature_count {n_stream}",
    ]
    # Pad the header to a multiple of 4 bytes.
    records[1] += " " * (-sum(len(record) + 1 for record in records) % 4)
    header = b"".join(_integers(len(record) + 1) + record.encode() + b"\0" for record in records)
    sizes = _integers(0, n_density, n_senone)
    files.write_bytes(path, header, sizes, _quantised(weights).transpose(1, 2, 0).tobytes())


def _integers(*values: int) -> bytes:
    return np.array(values, "<i4").tobytes()


def _quantised(weights: Floats) -> Bytes:
    """Quantise each mixture weight to one byte, which holds its scaled negative logarithm.

    All steps reuse one temporary array, to save memory.
    """
    steps = np.log(weights, dtype=np.float64)
    steps /= -_LOG_BASE
    np.floor(steps, out=steps)
    steps /= _STEP
    return np.asarray(np.ceil(steps, out=steps).clip(0, _LARGEST_BYTE, out=steps), np.uint8)
