"""PocketSphinx's binary model definition, which is read and never written."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pstrain.arrays import Bools, Int32
from pstrain.errors import InputError

_BYTE_ORDER = {b"BMDF": "<", b"FDMB": ">"}
_POSITION_OF_CODE = np.array([2, 0, 1, 3])  # the file numbers them i, b, e, s
_TREE_NODE_BYTES = 8


def is_binary(path: Path) -> bool:
    with path.open("rb") as stream:
        return stream.read(4) in _BYTE_ORDER


def read(path: Path) -> tuple[tuple[str, ...], Bools, Int32, Int32, Int32, int, int]:
    """Return the fields of a `ModelDef`, whose reader checks the indices."""
    data = path.read_bytes()
    order, offset = _BYTE_ORDER[data[:4]], 4

    def damaged(cause: str) -> InputError:
        return InputError(f"the binary model definition {cause}", path)

    def take(dtype: Any, count: int) -> NDArray[Any]:
        nonlocal offset
        start, offset = offset, offset + np.dtype(dtype).itemsize * count
        if count < 0 or offset > len(data):
            raise damaged("is cut short, or its sizes are wrong")
        return np.frombuffer(data, np.dtype(dtype).newbyteorder(order), count, start)

    _, prose_length = take("i4", 2).tolist()
    take("u1", prose_length)
    sizes = take("i4", 10).tolist()
    n_phone, n_row, n_state, _, n_senone, n_tmat, n_sequence, _, n_tree_node, _ = sizes
    if not 0 < n_phone <= min(n_row, 255) or n_state < 1:
        raise damaged("has impossible sizes, or phones of differing lengths")
    names = data[offset:].split(b"\0", n_phone)[:n_phone]
    names_length = sum(len(name) + 1 for name in names)
    take("u1", names_length + -names_length % 4)
    take("u1", _TREE_NODE_BYTES * n_tree_node)
    rows = take([("sequence", "i4"), ("tmat", "i4"), ("info", "u1", 4)], n_row)
    sequences = take("u2", int(take("i4", 1)[0]))
    info = rows["info"].astype(np.int32)
    if (
        len(sequences) != n_sequence * n_state
        or not 0 <= rows["sequence"].min() <= rows["sequence"].max() < n_sequence
        or (info[n_phone:, 0] >= len(_POSITION_OF_CODE)).any()
        or any(name.split() != [name] for name in names)
    ):
        raise damaged("has an index out of range, or a bad phone name")
    triphones = np.full((n_row, 4), -1, np.int32)
    triphones[:n_phone, 0] = np.arange(n_phone)
    triphones[n_phone:, :3] = info[n_phone:, 1:]
    triphones[n_phone:, 3] = _POSITION_OF_CODE[info[n_phone:, 0]]
    return (
        tuple(name.decode("utf-8", "surrogateescape") for name in names),
        info[:n_phone, 0] != 0,
        triphones,
        rows["tmat"].astype(np.int32),
        sequences.reshape(-1, n_state)[rows["sequence"]].astype(np.int32),
        n_senone,
        n_tmat,
    )
