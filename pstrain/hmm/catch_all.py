"""The catch-all, a model of any speech: in each frame, the best base phone less a penalty."""

import numpy as np

from pstrain.arrays import Float32, Ints
from pstrain.hmm.graph import Graph
from pstrain.hmm.scorer import Scorer

# In natural logarithms. The right text scores about as well as the best base phones do, and a
# wrong one far worse.
PENALTY = 2.0


def scores(graph: Graph, scorer: Scorer, features: Float32, starts: Ints) -> Float32 | None:
    """Return each frame's score, in those utterances whose graphs need it. None if none does."""
    if not graph.catches_all.any():
        return None
    result = np.zeros(len(features), np.float32)
    owners = np.searchsorted(graph.node_starts, np.flatnonzero(graph.catches_all), "right") - 1
    for index in np.unique(owners).tolist():
        own = slice(starts[index], starts[index + 1])
        result[own] = scorer.ci_log_likelihoods(features[own]).max(axis=1) - PENALTY
    return result
