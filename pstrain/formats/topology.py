"""The topology file: the weight of each arc of a phone's HMM."""

import math
from pathlib import Path

import numpy as np

from pstrain import files, limits
from pstrain.arrays import Float64
from pstrain.errors import InputError

_VERSION = "0.1"


def read(path: Path) -> Float64:
    """Return the weights as written: (n_state, n_state + 1), the exit last."""
    fields = [
        (number, field)
        for number, line in files.read_lines(path)
        for field in line.partition("#")[0].split()
    ]
    if len(fields) < 2 or fields[0][1] != _VERSION:
        raise InputError(f"not a topology: it must begin with {_VERSION} and a state count", path)
    (number, size), cells = fields[1], fields[2:]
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
    for state in np.flatnonzero(~np.triu(weights, 1).any(axis=1)):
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
