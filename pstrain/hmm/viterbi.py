"""The best path through an utterance, and the Viterbi search that finds it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pstrain.arrays import Float32, Float64, Int32, Ints
from pstrain.hmm import garbage, search
from pstrain.hmm.batches import Batch
from pstrain.hmm.graph import Graph
from pstrain.hmm.scorer import Scorer
from pstrain.kernels import search as kernel
from pstrain.text.lexicon import GARBAGE


class Span(NamedTuple):
    """The frames of a phone, or of a word."""

    name: str  # the base phone, or the pronunciation chosen, as in READ(2)
    first: int
    end: int  # the frame after its last
    log_likelihood: float
    phones: Sequence["Span"] = ()  # of a word


@dataclass(frozen=True, eq=False)
class Alignment:
    """A path through the states of a sentence. Each numpy array has a value for each frame."""

    words: list[Span]  # fillers included
    places: list[int]  # each word's index in the text, or -1 for a pause that was put in
    rows: Int32  # the phone's row in the model definition
    states: Int32  # the state within that phone
    scores: Float64  # the log probability of the emission and of the next transition
    best_scores: Float64  # the log probability of the best emission among the active states

    @property
    def phones(self) -> list[Span]:
        return [phone for word in self.words for phone in word.phones]

    def relative_to(self, reference: Float64) -> "Alignment":
        """Return the same path with a value subtracted from each frame's scores."""
        totals = np.concatenate([[0], np.cumsum(scores := self.scores - reference)]).tolist()

        def rescored(span: Span) -> Span:
            score, phones = totals[span.end] - totals[span.first], list(map(rescored, span.phones))
            return span._replace(log_likelihood=score, phones=phones)

        words, best_scores = list(map(rescored, self.words)), self.best_scores - reference
        return Alignment(words, self.places, self.rows, self.states, scores, best_scores)


class AlignedUtterance(NamedTuple):
    result: search.Result
    alignment: Alignment | None  # None if the result has a problem
    features: Float32


def alignments(batch: Batch, graph: Graph, found: "kernel.Found") -> list[Alignment | None]:
    """Return the path that the kernel traced for each utterance, or None where it failed."""
    is_found = found.outcomes == int(kernel.Outcome.FOUND)
    return [_alignment(found, n, graph, batch) if x else None for n, x in enumerate(is_found)]


def _alignment(found: "kernel.Found", index: int, graph: Graph, batch: Batch) -> Alignment:
    frames, first_node = slice(*batch.chunk.starts[index : index + 2]), graph.node_starts[index]
    mdef, scores = graph.mdef, found.scores[frames]
    nodes, states = np.divmod(found.states[frames], mdef.n_state)
    nodes = nodes + first_node
    firsts = _changes(nodes)
    visited = nodes[firsts]
    bases = np.where(graph.is_garbage[visited], -1, mdef.triphones[graph.rows[visited], 0])
    names = [mdef.phones[phone] if phone >= 0 else GARBAGE for phone in bases.tolist()]
    phones = list(map(Span, names, *_extents(firsts, scores)))
    word_starts = _changes(graph.slots[visited])
    names = [batch.vocabulary.names[each] for each in graph.pronunciations[visited[word_starts]]]
    groups = [phones[a:b] for a, b in zip(word_starts, [*word_starts[1:], None], strict=True)]
    words = list(map(Span, names, *_extents(firsts[word_starts], scores), groups))
    is_own = np.array(batch.sentences[index]) != batch.vocabulary.pause
    slots = graph.slots[visited[word_starts]] - graph.slots[first_node]
    places = np.where(is_own, is_own.cumsum() - 1, -1)[slots].tolist()
    return Alignment(words, places, graph.rows[nodes], states, scores, found.best_scores[frames])


def _changes(values: Ints) -> Ints:
    return np.concatenate([[0], np.flatnonzero(values[1:] != values[:-1]) + 1])


def _extents(firsts: Ints, scores: Float64) -> tuple[list[int], list[int], list[float]]:
    """Return the first frames, the ends and the log likelihoods of consecutive spans."""
    bounds = [*firsts.tolist(), len(scores)]
    return bounds[:-1], bounds[1:], np.add.reduceat(scores, firsts).tolist()


@dataclass(frozen=True, eq=False)
class Aligner:
    """Viterbi forced alignment with one model."""

    scorer: Scorer
    options: search.SearchOptions = search.ALIGNMENT

    def align(
        self, batch: Batch, features: Float32 | None = None, any_speech: Float32 | None = None
    ) -> list[AlignedUtterance]:
        """Align a batch. Give its `features`, and the catch-all's scores, if they are at hand."""
        features = batch.chunk.features() if features is None else features
        graph, graphs = batch.graph(self.scorer.model.mdef, self.options.contexts, features)
        graphs.set_transitions(self.scorer.transitions)
        starts, beams = batch.chunk.starts, self.options.beams()
        if any_speech is None:
            any_speech = garbage.scores(graph, self.scorer, features, starts)
        found = kernel.search(
            self.scorer.kernel,
            graphs,
            features,
            starts,
            beams,
            garbage=any_speech,
            best_path=True,
            traces=True,
        )
        results, paths = search.results(batch, found), alignments(batch, graph, found)
        return list(map(AlignedUtterance, results, paths, np.split(features, starts[1:-1])))
