"""Read and write the binary form of a model definition, which PocketSphinx loads quickly.

The file holds a header, the phone names, a tree for looking up triphones, a row for each HMM, and
the distinct sequences of senones to which the rows point.
"""

import itertools
from array import array
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pstrain.arrays import Bools, Int32, Ints
from pstrain.errors import InputError
from pstrain.storage import files

_BYTE_ORDER = {b"BMDF": "<", b"FDMB": ">"}
# The file numbers the word positions in the order i, b, e, s. Our order is b, e, i, s.
_POSITION_OF_CODE = np.array([2, 0, 1, 3])
_TREE_NODE = np.dtype([("value", "<i2"), ("n_child", "<i2"), ("link", "<i4")])
# For a triphone, "info" is (position, base, left, right). For a base phone, its first byte says
# whether the phone is a filler.
_ROW = np.dtype([("sequence", "<i4"), ("tmat", "<i4"), ("info", "u1", 4)])
_VERSION = 1  # of the file format
_CONTEXT_PHONES = 3  # the models are triphones
_TITLE = b"A binary model definition for PocketSphinx, written by pstrain.\0"


class Sizes(NamedTuple):
    """The header values of a binary model definition that `write` takes from its caller."""

    n_ci_senone: int
    n_senone: int
    n_tmat: int
    silence: int  # the index of the silence phone


def read(path: Path) -> tuple[tuple[str, ...], list[bool], "array[int]", int, int, int]:
    """Read a binary model definition, and return the arguments for an `MdefTable`.

    The caller must check that the indices of phones, senones and transition matrices are in range.
    """
    data = path.read_bytes()
    order = _BYTE_ORDER[data[:4]]
    offset = 4

    def damaged(cause: str) -> InputError:
        return InputError(f"the binary model definition {cause}", path)

    def take(dtype: Any, count: int) -> NDArray[Any]:
        """Return the next `count` values of the file."""
        nonlocal offset
        start = offset
        offset += np.dtype(dtype).itemsize * count
        if count < 0 or offset > len(data):
            raise damaged("is cut short, or its sizes are wrong")
        return np.frombuffer(data, np.dtype(dtype).newbyteorder(order), count, start)

    _, title_length = take("i4", 2).tolist()
    take("u1", title_length)
    sizes = take("i4", 10).tolist()
    n_phone, n_row, n_state, _, n_senone, n_tmat, n_sequence, _, n_tree_node, _ = sizes
    if not 0 < n_phone <= min(n_row, 255) or n_state < 1:
        raise damaged("has impossible sizes, or phones of differing lengths")
    names = data[offset:].split(b"\0", n_phone)[:n_phone]
    names_length = sum(len(name) + 1 for name in names)
    take("u1", names_length + -names_length % 4)
    take(_TREE_NODE, n_tree_node)
    rows = take(_ROW, n_row)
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
    senones = sequences.reshape(-1, n_state)[rows["sequence"]]
    return (
        tuple(name.decode("utf-8", "surrogateescape") for name in names),
        (info[:n_phone, 0] != 0).tolist(),
        array("i", np.column_stack([triphones, rows["tmat"], senones]).astype(np.int32).tobytes()),
        n_state,
        n_senone,
        n_tmat,
    )


def write(
    path: Path,
    phones: tuple[str, ...],
    is_filler: Bools,
    triphones: Int32,
    tmat: Int32,
    senones: Int32,
    sizes: Sizes,
) -> None:
    """Write a binary model definition, in little-endian byte order.

    `phones` and the arrays are the fields of the same names in `mdef.ModelDef`.
    """
    n_phone = len(phones)
    _, firsts, sequence_of = np.unique(senones, axis=0, return_index=True, return_inverse=True)
    rows = np.zeros(len(triphones), _ROW)
    # Number the distinct senone sequences in the order in which they first appear.
    rows["sequence"] = firsts.argsort().argsort()[sequence_of.ravel()]
    rows["tmat"] = tmat
    rows["info"][:n_phone, 0] = is_filler
    rows["info"][n_phone:, 0] = _POSITION_OF_CODE.argsort()[triphones[n_phone:, 3]]
    rows["info"][n_phone:, 1:] = triphones[n_phone:, :3]
    sequences = senones[np.sort(firsts)].astype("<u2")
    tree = _tree(rows["info"][n_phone:].astype(np.int64), n_phone)
    names = b"".join(files.encode(name) + b"\0" for name in phones)
    header = _integers(
        n_phone,
        len(rows),
        senones.shape[1],
        sizes.n_ci_senone,
        sizes.n_senone,
        sizes.n_tmat,
        len(sequences),
        _CONTEXT_PHONES,
        len(tree),
        sizes.silence,
    )
    files.write_bytes(
        path,
        b"BMDF" + _integers(_VERSION, len(_TITLE)) + _TITLE + header,
        names + bytes(-len(names) % 4),
        tree.tobytes(),
        rows.tobytes(),
        _integers(sequences.size) + sequences.tobytes(),
    )


def _integers(*values: int) -> bytes:
    return np.array(values, "<i4").tobytes()


def _tree(paths: Ints, n_phone: int) -> NDArray[np.void]:
    """Return the tree in which PocketSphinx looks up a triphone, one level after another.

    Each row of `paths` is a triphone's (position, base, left, right), and these are the four
    levels. A node's key is its path from the root, with one byte for each level. Every position has
    a child for every base phone, even if no triphone uses it.
    """
    keys = paths @ 256 ** np.arange(3, -1, -1)
    leaves, triphone_of_leaf = np.unique(keys, return_index=True)
    positions = np.arange(len(_POSITION_OF_CODE))
    bases = np.add.outer(256 * positions, np.arange(n_phone)).ravel()
    levels = positions, bases, np.unique(leaves >> 8), leaves
    starts = np.cumsum([0, *map(len, levels)])
    tree = np.zeros(starts[-1], _TREE_NODE)
    tree["value"] = np.concatenate(levels) & 255
    for depth, (parents, children) in enumerate(itertools.pairwise(levels)):
        first = np.searchsorted(children >> 8, parents)
        end = np.searchsorted(children >> 8, parents + 1)
        nodes = tree[starts[depth] : starts[depth + 1]]
        nodes["n_child"] = end - first
        nodes["link"] = np.where(end > first, starts[depth + 1] + first, -1)
    tree["link"][starts[-2] :] = n_phone + triphone_of_leaf
    return tree
