"""Read and write the dump of feature vectors from which a codebook is initialised.

The program `agg_seg` writes this file, and the program `kmeans_init` clusters its vectors.
"""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from pstrain import limits
from pstrain.arrays import Float32
from pstrain.errors import InputError
from pstrain.formats.model import s3
from pstrain.formats.model.s3_reader import BYTE_ORDER_MARK, Reader
from pstrain.storage import files

_HEADER = b"s3\n      endhdr\n"  # no attributes, and so no checksum
_LARGEST_VALUE = 1e15  # squared distances must fit in float32


def read(path: Path, n_dim: int) -> Float32:
    """Return the feature vectors of a file from `agg_seg`, with the shape (n_frame, n_dim).

    A row has all the feature streams of one frame, one after another. The file does not state the
    length of a row, so the caller must give `n_dim`.
    """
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


def write(path: Path, chunks: Iterable[Float32]) -> int:
    """Write the feature vectors in `chunks` to one file, and return the number of vectors.

    Each chunk has the shape (n_frame, n_dim). Only one chunk is in memory at a time.
    """
    n_frame = n_value = 0
    with files.writing(path) as draft, draft.open("wb", buffering=1 << 20) as stream:
        stream.write(_HEADER + s3.integers(BYTE_ORDER_MARK, 0).tobytes())
        for chunk in chunks:
            n_frame += len(chunk)
            n_value += chunk.size
            if n_value > limits.MODEL_VALUES:
                cause = f"would exceed the limit of {limits.MODEL_VALUES:,} values; raise -stride"
                raise InputError(cause, path)
            stream.write(np.ascontiguousarray(chunk, np.float32).ravel().data)
        # The number of frames is known only now, so go back and fill it in.
        stream.seek(len(_HEADER))
        stream.write(s3.integers(BYTE_ORDER_MARK, n_frame).tobytes())
    return n_frame
