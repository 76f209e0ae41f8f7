"""The catch-all, a model of any speech: in each frame, the best base phone less a penalty.

Models differ in how sharply they tell phones apart. So penalties are measured in spreads, where a
frame's spread is the log likelihood by which its best base state beats the median one.
"""

from typing import NamedTuple, Self

import numpy as np

from pstrain.arrays import Bytes, Float32, Ints
from pstrain.hmm.graph import Graph
from pstrain.hmm.scorer import Scorer

PENALTY = 0.4  # in each frame. The right text falls short by less, and a wrong one by more
STEPS = 100  # of a cost, in one spread


class BaseScores(NamedTuple):
    """How the base phones' states score each frame of some speech."""

    best: Float32  # (n_frame,), as is the next
    spreads: Float32
    costs: Bytes  # (n_frame, n_phone * n_state): how far each falls short of the best

    @classmethod
    def of(cls, scorer: Scorer, features: Float32) -> Self:
        scores = scorer.ci_log_likelihoods(features)
        best, middle = scores.max(axis=1), scores.shape[1] // 2
        spreads = np.maximum(best - np.partition(scores, middle, axis=1)[:, middle], 1e-3)
        costs = (best[:, None] - scores) * (STEPS / spreads[:, None])
        return cls(best, spreads, costs.clip(max=255).astype(np.uint8))

    def garbage(self, penalty: float = PENALTY) -> Float32:
        return np.asarray(self.best - np.float32(penalty) * self.spreads)


def scores(graph: Graph, scorer: Scorer, features: Float32, starts: Ints) -> Float32 | None:
    """Return each frame's score, in those utterances whose graphs need it. None if none does."""
    if not graph.is_garbage.any():
        return None
    result = np.zeros(len(features), np.float32)
    owners = np.searchsorted(graph.node_starts, np.flatnonzero(graph.is_garbage), "right") - 1
    for index in sorted(set(owners.tolist())):
        own = slice(starts[index], starts[index + 1])
        result[own] = BaseScores.of(scorer, features[own]).garbage()
    return result
