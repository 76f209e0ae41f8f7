"""Read and write the topology file, which says which transitions a phone's HMM has.

The file holds a matrix of weights, with a row for each emitting state. A weight of 0 means that
there is no such transition.
"""

import math
from pathlib import Path

import numpy as np

from pstrain import limits
from pstrain.arrays import Float64
from pstrain.errors import InputError
from pstrain.storage import files

_VERSION = "0.1"
# Some scripts find the values by counting lines, so the comments are on the same lines as in
# SphinxTrain's file.
_LAYOUT = """\
#
# The topology of every phone: {n_state} emitting states, and an exit.
# Each row holds the weights of the arcs from one state, and is normalised when it is read.
#
# The rows must directly follow the number of states.
#
#
# The version of the format:
{version}
# The number of states, with the exit:
{n_column}
{rows}
# The exit has no row,
# since its arcs lead to the next phone.
"""


def left_to_right(n_state: int, skips: bool) -> str:
    """Return the text of a topology file for a left-to-right HMM with `n_state` emitting states.

    Each state may repeat or move to the next. If `skips` is true, it may also skip one state.
    """
    weight_of_step = {0: 3, 1: 1, 2: 1 if skips else 0}
    rows = []
    for state in range(n_state):
        weights = [weight_of_step.get(target - state, 0) for target in range(n_state + 1)]
        rows.append("".join(f"{weight:.1f}\t" for weight in weights))
    return _LAYOUT.format(
        n_state=n_state, version=_VERSION, n_column=n_state + 1, rows="\n".join(rows)
    )


def read(path: Path) -> Float64:
    """Return the transition weights, (n_state, n_state + 1), without normalising them.

    The last column is for leaving the phone.
    """
    fields = [
        (number, field)
        for number, line in files.read_lines(path)
        for field in line.partition("#")[0].split()
    ]
    if len(fields) < 2 or fields[0][1] != _VERSION:
        raise InputError(f"not a topology: it must begin with {_VERSION} and a state count", path)
    number, size = fields[1]
    cells = fields[2:]
    max_size = limits.STATES_PER_PHONE + 1
    if size not in map(str, range(2, max_size + 1)):
        raise InputError(
            f"expected a state count from 2 to {max_size}, exit included", path, number
        )
    width = int(size)
    if len(cells) != (width - 1) * width:
        cause = f"{width} states need {width - 1} rows of {width} weights, not {len(cells)} weights"
        raise InputError(cause, path, number)
    weights = np.array([_weight(text, path, line) for line, text in cells]).reshape(-1, width)
    dead_ends = np.flatnonzero(~np.triu(weights, 1).any(axis=1))
    if len(dead_ends):
        state = dead_ends[0]
        raise InputError(f"state {state} has no arc to a later one", path, cells[state * width][0])
    return weights


def _weight(text: str, path: Path, line: int) -> float:
    try:
        weight = float(text)
    except ValueError:
        weight = math.nan
    if not 0 <= weight <= float(np.finfo(np.float32).max):
        raise InputError(f"a weight must be a number of at least 0, not '{text[:40]}'", path, line)
    return weight
