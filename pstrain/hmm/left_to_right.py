"""The Viterbi search through a plain sequence of states, for scores that are already computed.

A path passes through all the states in order, and stays at least one frame in each. Transitions
cost nothing. With those rules, each state needs only one vector operation over all the frames.
"""

import numpy as np

from pstrain.arrays import Floats, Ints


def best_scores(scores: Floats) -> Floats:
    """Return the score of the best path through each of several sequences of states.

    `scores` has the shape (n_state, n_sequence, n_frame).
    """
    totals = np.cumsum(scores, axis=-1, dtype=float)
    return np.asarray(_entries(totals)[-1].max(axis=-1) + totals[-1, :, -1])


def best_starts(scores: Floats) -> Ints:
    """Return each state's first frame on the best path through `scores`, (n_state, n_frame)."""
    starts = [scores.shape[1]]
    for row in _entries(np.cumsum(scores, axis=-1))[::-1]:
        starts.append(int(row[: starts[-1]].argmax()))
    return np.array(starts[:0:-1])


def _entries(totals: Floats) -> Floats:
    """Return the table for entering each state, given the running totals of each state's scores.

    The best path that is in state s from frame t to frame u scores entries[s, t] + totals[s, u].
    """
    entries = np.full_like(totals, -np.inf)
    entries[0, ..., 0] = 0
    for state in range(1, len(totals)):
        before = np.maximum.accumulate(entries[state - 1], axis=-1) + totals[state - 1]
        entries[state, ..., 1:] = (before - totals[state])[..., :-1]
    return entries
