# Types of the compiled module for scoring mixtures, and the forward-backward and Viterbi searches.
# The code and its documentation are in pyx/search.pyx.

from collections.abc import Sequence
from enum import IntEnum
from typing import type_check_only

import numpy as np
from numpy.typing import NDArray

from pstrain.arrays import Bools, Float32, Float64, Int32, Ints

PADDING: int

class Outcome(IntEnum):
    FOUND = 0
    TOO_SHORT = 1
    PRUNED = 2
    TOO_LARGE = 3

class Scorer:
    streams: Int32
    n_moment: int
    def __init__(
        self,
        lengths: Sequence[int],
        factors: Float32,
        constants: Float32,
        means: Float32,
        weights: Float32,
        n_used: Int32,
        codebook_of: Int32,
        top_n: int,
        scores_full: bool,
        sums_full: bool,
    ) -> None: ...
    def score(self, frames: Float32, senones: Int32) -> Float32: ...
    def shares(self, frame: Float32, senone: int) -> Float32: ...

class Graphs:
    def __init__(
        self,
        graph: object,
        senones: Int32,
        phones: Int32,
        tmats: Int32,
        ci_senones: Int32,
        n_tmat: int,
    ) -> None: ...
    def set_transitions(self, transitions: Float64) -> None: ...

class Sums:
    senones: Int32
    weight_sums: Float32
    codebooks: Int32
    occupancies: Float32
    moments: Float32
    transitions: Float64
    def __init__(self, scorer: Scorer, graphs: Graphs) -> None: ...

@type_check_only
class Found:
    outcomes: Int32
    attempts: Int32
    frames_needed: Int32
    log_likelihoods: Float64
    efforts: Float64
    visit_ends: Ints
    states: Int32
    scores: Float64
    best_scores: Float64
    visits: NDArray[np.void]
    in_band: Bools
    spans: Int32 | None
    span_starts: Ints

def search(
    scorer: Scorer,
    graphs: Graphs,
    frames: Float32,
    starts: Ints,
    beams: Float64,
    *,
    sums: Sums | None = None,
    phones: Int32 | None = None,
    garbage: Float32 | None = None,
    best_path: bool = False,
    traces: bool = False,
    counts_path: bool = False,
    notes_visits: bool = False,
    band_rules: object = None,
    bands: tuple[Int32, Ints] | None = None,
    backward_beam: float = 0,
    least_arc: float = 0,
) -> Found: ...
def add_rows(totals: Float64, rows: Int32, sums: Float32) -> None: ...
def multiply_adds(n_round: int) -> int: ...
def vector_path_name() -> str: ...
