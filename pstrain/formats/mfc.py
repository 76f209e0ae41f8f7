"""Cepstrum files (.mfc): a count of values, then the values frame by frame."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from pstrain import files, limits
from pstrain.arrays import Bools, Float32, Floats, Ints
from pstrain.errors import InputError
from pstrain.kernels import reading

HEADER_BYTES = 4


def count_frames(path: str | Path, n_cep: int) -> int:
    """Return the length that the file's size implies, without reading it."""
    n_frame, extra = divmod(os.stat(path).st_size - HEADER_BYTES, 4 * n_cep)  # noqa: PTH116
    if n_frame < 0 or extra:
        raise InputError(f"is cut short, or does not hold frames of {n_cep} values", Path(path))
    if n_frame > limits.UTTERANCE_FRAMES:
        raise InputError(
            f"has more than the limit of {limits.UTTERANCE_FRAMES:,} frames", Path(path)
        )
    return n_frame


def count_many(paths: Sequence[str], n_cep: int) -> Ints:
    """Return what `count_frames` does for each file."""
    n_frames, extra = np.divmod(reading.sizes(_joined(paths)) - HEADER_BYTES, 4 * n_cep)
    is_faulty = (n_frames < 0) | (extra > 0) | (n_frames > limits.UTTERANCE_FRAMES)
    for index in np.flatnonzero(is_faulty).tolist():
        n_frames[index] = count_frames(paths[index], n_cep)  # which names the fault
    return np.asarray(n_frames)


def read_many(paths: Sequence[str], firsts: Ints, starts: Ints, frames: Float32) -> Bools:
    """Fill `frames` from each file's `firsts` on. Return which were read; `read` the others."""
    return reading.cepstra(_joined(paths), firsts, starts, frames)


def _joined(paths: Sequence[str]) -> bytes:
    return os.fsencode("\0".join([*paths, ""]))


def read(path: str | Path, n_cep: int) -> Float32:
    """Return cepstra as (n_frame, n_cep). A `str` path saves time over many small files."""
    with open(path, "rb", buffering=0) as stream:  # noqa: PTH123
        data = stream.readall()
    n_value, extra = divmod(len(data) - HEADER_BYTES, 4)
    for order, dtype in ("little", "<f4"), ("big", ">f4"):
        if not extra and int.from_bytes(data[:HEADER_BYTES], order) == n_value:  # type: ignore[arg-type]
            if n_value % n_cep:
                raise InputError(f"does not hold frames of {n_cep} values", Path(path))
            values = np.frombuffer(data, dtype, offset=HEADER_BYTES)
            return values.astype(np.float32, copy=False).reshape(-1, n_cep)
    raise InputError("is cut short or is no cepstrum file: its size and count differ", Path(path))


def write(path: Path, cepstra: Floats) -> None:
    values = np.ascontiguousarray(cepstra, np.float32)
    files.write_bytes(path, np.int32(values.size).tobytes() + values.tobytes())
