"""PocketSphinx's sendump: mixture weights quantised to a byte, or to half of one."""

import math
from pathlib import Path
from typing import Literal

import numpy as np

from pstrain import files, limits
from pstrain.arrays import Bytes, Float32, Floats
from pstrain.errors import InputError

ByteOrder = Literal["little", "big"]

_LOG_BASE = math.log(1.0001)  # of the decoder's integer logarithms
_STEP = 1024  # integer logarithms to one step of a stored byte
_LARGEST_BYTE = 159  # the decoder's byte-wide sums would overflow above this
_N_CLUSTER = 16
_WEIGHT_OF_BYTE = np.exp(-_LOG_BASE * _STEP * np.arange(256)).astype(np.float32)


def is_sendump(path: Path) -> bool:
    with path.open("rb") as stream:
        return _byte_order(stream.read(4)) is not None


def _byte_order(start: bytes) -> ByteOrder | None:
    """Return the byte order in which the first word is the length of a short title, if any."""
    orders: tuple[ByteOrder, ...] = "little", "big"
    return next((order for order in orders if 0 < int.from_bytes(start, order) < 1000), None)


def read(path: Path) -> Float32:
    """Return the weights that the decoder would use: (n_senone, n_stream, n_density)."""
    try:
        if path.stat().st_size > limits.MODEL_VALUES:
            raise ValueError(f"it has more than the limit of {limits.MODEL_VALUES:,} values")
        data = path.read_bytes()
        if (order := _byte_order(data[:4])) is None:
            raise ValueError("it does not begin with a title")
        sizes, body = _split(data, order)
        stored = _clustered(sizes, body) if sizes.get(b"cluster_count") else _plain(body, order)
        declared = [sizes.get(key) for key in (b"feature_count", b"mixture_count", b"model_count")]
        if any(size not in (None, n) for size, n in zip(declared, stored.shape, strict=True)):
            raise ValueError("it is cut short, or its sizes are wrong")
    except ValueError as cause:
        raise InputError(f"cannot be read as a sendump: {cause}", path) from None
    return np.asarray(_WEIGHT_OF_BYTE[np.ascontiguousarray(stored.transpose(2, 0, 1))])


def _split(data: bytes, order: ByteOrder) -> tuple[dict[bytes, int], Bytes]:
    """Return the header's `name number` records, and what follows the header."""
    records, end = [], 0
    while length := int.from_bytes(data[end : end + 4], order):
        records.append(data[end + 4 : end + 4 + length].rstrip(b"\0").partition(b" "))
        end += 4 + length
        if len(records) > 1000:
            raise ValueError("its header does not end")
    if end + 4 > len(data):
        raise ValueError("it is cut short")
    sizes = {name: int(size) for name, _, size in records[2:] if size.isdigit() and len(size) < 19}
    return sizes, np.frombuffer(data, np.uint8, offset=end + 4)


def _plain(body: Bytes, order: ByteOrder) -> Bytes:
    n_density, n_senone = (int.from_bytes(body[at : at + 4].tobytes(), order) for at in (0, 4))
    stored, stream_size = body[8:], n_density * n_senone
    if not 0 < stream_size <= len(stored) or len(stored) % stream_size:
        raise ValueError("it is cut short, or its sizes are wrong")
    return stored.reshape(-1, n_density, n_senone)


def _clustered(sizes: dict[bytes, int], body: Bytes) -> Bytes:
    if (
        sizes[b"cluster_count"] not in (_N_CLUSTER - 1, _N_CLUSTER)
        or sizes.get(b"cluster_bits") != 4
    ):
        raise ValueError("clustered weights must have 15 or 16 values and 4 bits")
    n_stream, n_density, n_senone = (
        sizes.get(name, 0) for name in (b"feature_count", b"mixture_count", b"model_count")
    )
    values, packed = body[:_N_CLUSTER], body[_N_CLUSTER:]
    if not 0 < len(packed) == n_stream * n_density * ((n_senone + 1) // 2):
        raise ValueError("it is cut short, or its sizes are wrong or missing")
    indices = np.stack([packed & 15, packed >> 4], axis=1).reshape(n_stream, n_density, -1)
    return values[indices[:, :, :n_senone]]


def write(path: Path, weights: Floats) -> None:
    """Write positive probabilities, (n_senone, n_stream, n_density), in the plain form."""
    n_senone, n_stream, n_density = weights.shape
    records = [
        "Mixture weights for PocketSphinx",
        "One byte for each stream, density and senone",
        "cluster_count 0",
        "codebook_count 1",
        f"feature_count {n_stream}",
    ]
    records[1] += " " * (-sum(len(record) + 1 for record in records) % 4)
    header = b"".join(_integers(len(record) + 1) + record.encode() + b"\0" for record in records)
    sizes = _integers(0, n_density, n_senone)
    files.write_bytes(path, header, sizes, _quantised(weights).transpose(1, 2, 0).tobytes())


def _integers(*values: int) -> bytes:
    return np.array(values, "<i4").tobytes()


def _quantised(weights: Floats) -> Bytes:
    steps = np.log(weights, dtype=np.float64)
    steps /= -_LOG_BASE
    np.floor(steps, out=steps)
    steps /= _STEP
    return np.asarray(np.ceil(steps, out=steps).clip(0, _LARGEST_BYTE, out=steps), np.uint8)
