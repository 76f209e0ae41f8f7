"""The dump of feature vectors that agg_seg writes for kmeans_init."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from pstrain import files, limits
from pstrain.arrays import Float32
from pstrain.errors import InputError
from pstrain.formats import s3
from pstrain.formats.s3_reader import BYTE_ORDER_MARK, Reader

_HEADER = b"s3\n      endhdr\n"  # no attributes, and so no checksum
_LARGEST_VALUE = 1e15  # squared distances must fit in float32


def read(path: Path, n_dim: int) -> Float32:
    """Return (n_frame, n_dim), the streams side by side. The file does not state `n_dim`."""
    reader = Reader(path, "a dump of frames")
    (n_frame,) = reader.sizes(1)
    if reader.remaining != n_frame * n_dim:
        raise reader.error(
            f"{reader.remaining:,} values are not {n_frame:,} frames of {n_dim}; "
            "it is cut short, or was made with other feature flags"
        )
    values = np.frombuffer(reader.words(reader.remaining), np.float32)
    if not -_LARGEST_VALUE < values.min() <= values.max() < _LARGEST_VALUE:
        raise reader.error("it holds a value that is huge, or is not a number")
    return values.reshape(n_frame, n_dim)


def write(path: Path, pieces: Iterable[Float32]) -> int:
    """Write the frames of each (n_frame, n_dim) piece as it comes, and return their number."""
    n_frame = n_value = 0
    with files.writing(path) as draft, draft.open("wb", buffering=1 << 20) as stream:
        stream.write(_HEADER + s3.integers(BYTE_ORDER_MARK, 0).tobytes())
        for piece in pieces:
            n_frame, n_value = n_frame + len(piece), n_value + piece.size
            if n_value > limits.MODEL_VALUES:
                cause = f"would pass the limit of {limits.MODEL_VALUES:,} values; raise -stride"
                raise InputError(cause, path)
            stream.write(np.ascontiguousarray(piece, np.float32).ravel().data)
        stream.seek(len(_HEADER))
        stream.write(s3.integers(BYTE_ORDER_MARK, n_frame).tobytes())
    return n_frame
