"""The best path through an utterance, and the Viterbi search that finds it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from pstrain import parallel
from pstrain.arrays import Float32, Float64, Int32, Ints
from pstrain.hmm import search
from pstrain.hmm.batches import Batch
from pstrain.hmm.graph import ALIGNER_CONTEXTS, Contexts, Graph
from pstrain.hmm.scorer import Scorer
from pstrain.kernels import search as kernel

if TYPE_CHECKING:
    from pstrain.kernels.search import Found


class Span(NamedTuple):
    first: int
    end: int  # the frame after its last
    log_likelihood: float


class Phone(NamedTuple):
    span: Span
    row: int  # in the model definition


class Word(NamedTuple):
    span: Span
    name: str  # the pronunciation chosen, as in READ(2)
    phones: list[Phone]


@dataclass(frozen=True, eq=False)
class Alignment:
    words: list[Word]  # fillers included
    rows: Int32  # each frame's model
    states: Int32  # its state in that model
    scores: Float64  # and the log probability of its emission and its next transition

    @property
    def phones(self) -> list[Phone]:
        return [phone for word in self.words for phone in word.phones]


def alignments(batch: Batch, graph: Graph, found: "Found") -> list[Alignment | None]:
    starts = batch.chunk.starts
    return [
        _alignment(found.states[first:end], found.scores[first:end], node, graph, batch)
        if outcome == kernel.Outcome.FOUND
        else None
        for outcome, node, first, end in zip(
            found.outcomes, graph.node_starts, starts, starts[1:], strict=False
        )
    ]


def _alignment(
    path: Int32, scores: Float64, first_node: int, graph: Graph, batch: Batch
) -> Alignment:
    nodes, states = np.divmod(path, graph.mdef.n_state)
    nodes = nodes + first_node
    firsts = _changes(nodes)
    visited = nodes[firsts]
    phones = list(map(Phone, _spans(firsts, scores), graph.rows[visited].tolist()))
    leaders = _changes(graph.slots[visited])
    names = [batch.vocabulary.names[each] for each in graph.pronunciations[visited[leaders]]]
    groups = [phones[a:b] for a, b in zip(leaders, [*leaders[1:], None], strict=True)]
    words = list(map(Word, _spans(firsts[leaders], scores), names, groups))
    return Alignment(words, graph.rows[nodes], states, scores)


def _changes(values: Ints) -> Ints:
    return np.concatenate([[0], np.flatnonzero(values[1:] != values[:-1]) + 1])


def _spans(firsts: Ints, scores: Float64) -> Iterator[Span]:
    bounds = [*firsts.tolist(), len(scores)]
    return map(Span, bounds, bounds[1:], np.add.reduceat(scores, firsts).tolist())


@dataclass(frozen=True, eq=False)
class Aligner:
    scorer: Scorer
    beam: float = 1e-64
    retry_factors: Sequence[float] = (1e10, 1e100)
    contexts: Contexts = ALIGNER_CONTEXTS

    def align(
        self, batch: Batch, features: Float32 | None = None
    ) -> list[tuple[search.Result, Alignment | None]]:
        """`features` are the batch's, for a caller that has them already."""
        features = batch.chunk.features() if features is None else features
        graph, graphs = batch.graph(self.scorer.model.mdef, self.contexts, features)
        graphs.set_transitions(self.scorer.transitions)
        beams = search.beams(self.beam, self.retry_factors)
        found = kernel.search(
            self.scorer.kernel, graphs, features, batch.chunk.starts, beams,
            best_path=True, traces=True,
        )  # fmt: skip
        return list(zip(search.results(batch, found), alignments(batch, graph, found), strict=True))

    def align_all(
        self, batches: Sequence[Batch], n_threads: int
    ) -> Iterator[tuple[search.Result, Alignment | None]]:
        for aligned in parallel.ordered_map(self.align, batches, n_threads):
            yield from aligned
