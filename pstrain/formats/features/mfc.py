"""Read and write Sphinx cepstrum files (.mfc).

A file has a 32-bit count of values, followed by the float32 values, frame by frame. It does not
state the number of values in a frame, so the caller gives that as `n_cep`.
"""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from pstrain import limits
from pstrain.arrays import Bools, Float32, Floats, Ints
from pstrain.errors import InputError, Kind
from pstrain.kernels import reading
from pstrain.storage import files

HEADER_BYTES = 4


def count_frames(path: str | Path, n_cep: int) -> int:
    """Return the number of frames in a file, from its size alone."""
    n_frame, extra = divmod(os.stat(path).st_size - HEADER_BYTES, 4 * n_cep)  # noqa: PTH116
    if n_frame < 0 or extra:
        raise InputError(
            f"is cut short, or does not hold frames of {n_cep} values",
            Path(path),
            kind=Kind.CUT_OFF,
        )
    if n_frame > limits.UTTERANCE_FRAMES:
        raise InputError(
            f"has more than the limit of {limits.UTTERANCE_FRAMES:,} frames",
            Path(path),
            kind=Kind.TOO_LONG,
        )
    return n_frame


def count_many(paths: Sequence[str], n_cep: int) -> Ints:
    """Return the number of frames in each .mfc file, faster than `count_frames` on each."""
    n_frames, extra = np.divmod(reading.sizes(_joined(paths)) - HEADER_BYTES, 4 * n_cep)
    is_faulty = (n_frames < 0) | (extra > 0) | (n_frames > limits.UTTERANCE_FRAMES)
    for index in np.flatnonzero(is_faulty).tolist():
        n_frames[index] = count_frames(paths[index], n_cep)  # raises an error with the cause
    return np.asarray(n_frames)


def read_many(paths: Sequence[str], firsts: Ints, starts: Ints, frames: Float32) -> Bools:
    """Read ranges of frames from many .mfc files into the one array `frames`.

    File `i` is read from its frame `firsts[i]`, and fills `frames[starts[i] : starts[i + 1]]`.
    Return for each file whether reading succeeded. Where it did not, call `read`, which handles
    unusual files and reports errors.
    """
    return reading.cepstra(_joined(paths), firsts, starts, frames)


def _joined(paths: Sequence[str]) -> bytes:
    """Join the paths into one byte string for compiled code, with a zero byte after each."""
    return os.fsencode("\0".join([*paths, ""]))


def read(path: str | Path, n_cep: int) -> Float32:
    """Return a file's cepstra, (n_frame, n_cep). The file may have either byte order.

    `path` may be a string, because making a `Path` for each of many small files is slow.
    """
    with open(path, "rb", buffering=0) as stream:  # noqa: PTH123
        data = stream.readall()
    n_value, extra = divmod(len(data) - HEADER_BYTES, 4)
    for order, dtype in ("little", "<f4"), ("big", ">f4"):
        if not extra and int.from_bytes(data[:HEADER_BYTES], order) == n_value:  # type: ignore[arg-type]
            if n_value % n_cep:
                raise InputError(f"does not hold frames of {n_cep} values", Path(path))
            values = np.frombuffer(data, dtype, offset=HEADER_BYTES)
            return values.astype(np.float32, copy=False).reshape(-1, n_cep)
    cause = "is cut short or is not a cepstrum file: its size does not match its header"
    raise InputError(cause, Path(path))


def write(path: Path, cepstra: Floats) -> None:
    values = np.ascontiguousarray(cepstra, np.float32)
    files.write_bytes(path, np.int32(values.size).tobytes() + values.tobytes())
