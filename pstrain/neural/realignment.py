"""Move the boundaries of an alignment to where an encoder's hidden states put them.

An encoder hears a sound a little earlier or later than cepstra show it, and not always by the same
amount. A network that is trained on the original boundaries spends much of its effort on guessing
that shift. It tells senones apart better after the boundaries have been moved.
"""

import itertools

import numpy as np

from pstrain.arrays import Float32, Int32
from pstrain.hmm import left_to_right

# Each round aligns pieces of this many senones, whose ends stay fixed. The pieces keep the search
# small, and their sizes differ so that every boundary is free in some round.
_PIECE_SIZES = 97, 101, 103


def realigned(states: Float32, labels: Int32) -> Int32:
    """Return new labels that have the same sequence of senones, but fit `states` better.

    `labels` has two frames for each row of `states`, whose values must have a variance of about 1
    within a senone. Each round estimates the senones' means, and then aligns the frames with them.
    """
    frames = _at_twice_the_rate(states)
    starts = np.flatnonzero(np.diff(labels, prepend=-1))
    senones = labels[starts]
    edges = np.append(starts, len(labels))
    for size in _PIECE_SIZES:
        sums = np.zeros((senones.max() + 1, frames.shape[1]))
        np.add.at(sums, senones, np.add.reduceat(frames, edges[:-1]))
        means = sums / np.bincount(senones, np.diff(edges)).clip(1)[:, np.newaxis]
        for first, end in itertools.pairwise([*range(0, len(senones), size), len(senones)]):
            own = means[senones[first:end]]
            piece = frames[edges[first] : edges[end]]
            scores = own @ piece.T - np.square(own).sum(axis=1, keepdims=True) / 2
            edges[first:end] = edges[first] + left_to_right.best_starts(scores)
    return np.repeat(senones, np.diff(edges))


def _at_twice_the_rate(states: Float32) -> Float32:
    """Interpolate linearly, as the encoder's file does."""
    frames = np.repeat(0.75 * states, 2, axis=0)
    frames[0::2] += 0.25 * np.concatenate([states[:1], states[:-1]])
    frames[1::2] += 0.25 * np.concatenate([states[1:], states[-1:]])
    return frames
