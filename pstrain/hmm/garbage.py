"""The garbage model, which matches any speech, such as words that the transcript lacks.

Its score for a frame is the log likelihood of the best context-independent state, minus a penalty.

Acoustic models differ in how sharply they tell phones apart, so the penalty is measured in a
relative unit, called a spread. The spread of a frame is the difference in log likelihood between
its best context-independent state and its median one.
"""

from typing import NamedTuple, Self

import numpy as np

from pstrain.arrays import Bytes, Float32, Ints
from pstrain.hmm.graph import Graph
from pstrain.hmm.model import Hmm
from pstrain.hmm.scorer import Scorer, Scoring

# The penalty for each frame, in spreads. On average, a right text is closer than this to the best
# state, and a wrong text is farther.
PENALTY = 0.4
STEPS = 100  # a cost is stored in a byte, in which this value is one spread
# The spread of en-us at the means of its states. Our own ordinary models have 15 to 17.
_ORDINARY_SPREAD = 14
_MIN_SPREAD = 1e-3  # as a log likelihood; it prevents a division by zero


class BaseScores(NamedTuple):
    """The scores of each frame of some speech under the context-independent HMM states.

    The spread of a frame is the log likelihood of its best state minus that of its median state.
    """

    best: Float32  # (n_frame,): the log likelihood of the best state
    spreads: Float32  # (n_frame,)
    costs: Bytes  # (n_frame, n_phone * n_state): how far each state is below the best, in STEPS

    @classmethod
    def of(cls, scorer: Scorer, features: Float32) -> Self:
        scores = scorer.ci_log_likelihoods(features)
        best = scores.max(axis=1)
        middle = scores.shape[1] // 2
        medians = np.partition(scores, middle, axis=1)[:, middle]
        spreads = np.maximum(best - medians, _MIN_SPREAD)
        costs = (best[:, None] - scores) * (STEPS / spreads[:, None])
        return cls(best, spreads, costs.clip(max=255).astype(np.uint8))

    def garbage(self, penalty: float = PENALTY) -> Float32:
        """Return the garbage model's log likelihood for each frame."""
        return np.asarray(self.best - np.float32(penalty) * self.spreads)


def tempered(model: Hmm) -> Scorer:
    """Return a scorer whose spread is no larger than that of an ordinary model.

    A model with an encoder is about six times sharper. Beams, the weights of pauses and
    transitions, and the scale of posteriors all assume ordinary likelihoods.
    """
    senones = model.mdef.senones[: model.mdef.n_phone].ravel()
    heaviest = model.mixw[senones].argmax(axis=2).T  # for each stream and senone
    codebooks = model.codebooks[senones]
    parts = [means[codebooks, best] for means, best in zip(model.means, heaviest, strict=True)]
    at_means = BaseScores.of(Scorer(model, Scoring()), np.hstack(parts, dtype=np.float32))
    temperature = float(np.median(at_means.spreads)) / _ORDINARY_SPREAD
    return Scorer(model, Scoring(temperature=max(1, temperature)))


def scores(graph: Graph, scorer: Scorer, features: Float32, starts: Ints) -> Float32 | None:
    """Return the garbage model's log likelihood for each frame of a batch of utterances.

    The garbage model matches any speech. `starts` has the first frame of each utterance. An
    utterance gets zeros if its part of `graph` does not use the garbage model. The result is None
    if no utterance uses that model.
    """
    if not graph.is_garbage.any():
        return None
    result = np.zeros(len(features), np.float32)
    utterances = np.searchsorted(graph.node_starts, np.flatnonzero(graph.is_garbage), "right") - 1
    for index in sorted(set(utterances.tolist())):
        frames = slice(starts[index], starts[index + 1])
        result[frames] = BaseScores.of(scorer, features[frames]).garbage()
    return result
