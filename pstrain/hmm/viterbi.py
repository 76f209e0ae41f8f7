"""Viterbi forced alignment: find the best path through the HMM states of a transcript.

`Aligner.align_words` is the simplest way to align. It takes feature frames in memory, and words
that include their pronunciations. `Aligner.align` aligns a batch of a corpus's utterances, and can
read their features from files.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from pstrain.arrays import Float32, Float64, Int32, Ints
from pstrain.hmm import batches, garbage, search
from pstrain.hmm.batches import Batch, FramesAndWords, Sentences
from pstrain.hmm.graph import Graph
from pstrain.hmm.graph_compiler import NATURAL_SPEECH, GraphOptions, Markers
from pstrain.hmm.scorer import Scorer
from pstrain.kernels import search as kernel
from pstrain.text.lexicon import GARBAGE
from pstrain.text.search_words import Pronunciation


class Span(NamedTuple):
    """One phone or word of a forced alignment, with its range of frames and its score."""

    name: str  # the base phone, or the label of the word's pronunciation, such as READ(2)
    first: int
    end: int  # the frame after the last
    log_likelihood: float
    phones: Sequence["Span"] = ()  # of a word


@dataclass(frozen=True, eq=False)
class Alignment:
    """The forced alignment of one utterance: its best path through the HMM states.

    The fields that are lists have an item for each word on the path. The fields that are arrays
    have a value for each frame.
    """

    words: list[Span]  # with the sentence markers, and with any pauses and fillers
    places: list[int]  # the word's index in the sentence, where <s> is 0; -1 for an added pause
    # The pronunciation that was chosen. It is one of `graph_compiler.STAND_INS` where the garbage
    # model replaced a word or a pause.
    pronunciations: list[Pronunciation]
    rows: Int32  # the phone's row in the model definition
    states: Int32  # the state within that phone
    scores: Float64  # the log probability of the emission and of the next transition
    best_scores: Float64  # the log probability of the best emission among the active states

    @property
    def phones(self) -> list[Span]:
        return [phone for word in self.words for phone in word.phones]

    def relative_to(self, reference: Float64) -> "Alignment":
        """Return a copy of this alignment with `reference[t]` subtracted from frame t's scores."""
        scores = self.scores - reference
        totals = np.concatenate([[0], np.cumsum(scores)]).tolist()

        def rescored(span: Span) -> Span:
            score = totals[span.end] - totals[span.first]
            return span._replace(log_likelihood=score, phones=list(map(rescored, span.phones)))

        words = list(map(rescored, self.words))
        return replace(self, words=words, scores=scores, best_scores=self.best_scores - reference)


class AlignedUtterance(NamedTuple):
    """The outcome of aligning one utterance, with the features that were aligned."""

    result: search.Result
    alignment: Alignment | None  # None if the result has a problem
    features: Float32


@dataclass(frozen=True, eq=False)
class Aligner:
    """Viterbi forced alignment with one model."""

    scorer: Scorer
    options: search.SearchOptions = search.ALIGNMENT

    def align_words(
        self,
        utterances: Sequence[FramesAndWords],
        markers: Markers,
        graph_options: GraphOptions = NATURAL_SPEECH,
        garbage_scores: Float32 | None = None,
    ) -> list[AlignedUtterance]:
        """Align the feature frames of each utterance with its words.

        `markers` gives the silences that are added before, after and between the words. In
        `Alignment.places`, the opening silence has the index 0 and the first word has the index 1.

        `garbage_scores` has the log likelihood of every frame of all the utterances under the
        garbage model, which matches any speech. By default these scores are computed here.
        """
        if not utterances:
            return []
        phones = self.scorer.model.mdef.phones
        sentences = batches.of_words(utterances, markers, phones, graph_options)
        features = np.concatenate([utterance.features for utterance in utterances])
        return self._search(sentences, features, garbage_scores)

    def align(self, batch: Batch, features: Float32 | None = None) -> list[AlignedUtterance]:
        """Align each utterance of a batch. If `features` is None, read the batch's features."""
        return self._search(batch, batch.chunk.features() if features is None else features, None)

    def _search(
        self, sentences: Sentences, features: Float32, garbage_scores: Float32 | None
    ) -> list[AlignedUtterance]:
        graph, graphs = sentences.graph(self.scorer.model.mdef, self.options.contexts, features)
        graphs.set_transitions(self.scorer.transitions)
        starts = sentences.starts
        if garbage_scores is None:
            garbage_scores = garbage.scores(graph, self.scorer, features, starts)
        found = kernel.search(
            self.scorer.kernel,
            graphs,
            features,
            starts,
            self.options.beams(),
            garbage=garbage_scores,
            best_path=True,
            traces=True,
        )
        results = search.results(sentences, found)
        paths = alignments(sentences, graph, found)
        return list(map(AlignedUtterance, results, paths, np.split(features, starts[1:-1])))


def alignments(sentences: Sentences, graph: Graph, found: "kernel.Found") -> list[Alignment | None]:
    """Return each utterance's alignment from `found`, the output of the compiled search.

    An utterance for which no path was found gets None.
    """
    successes = found.outcomes == int(kernel.Outcome.FOUND)
    return [
        _alignment(found, index, graph, sentences) if has_path else None
        for index, has_path in enumerate(successes)
    ]


def _alignment(found: "kernel.Found", index: int, graph: Graph, sentences: Sentences) -> Alignment:
    """Group the HMM states on the best path of utterance `index` into phones and words."""
    mdef = graph.mdef
    frames = slice(sentences.starts[index], sentences.starts[index + 1])
    first_node = graph.node_starts[index]
    scores = found.scores[frames]
    nodes, states = np.divmod(found.states[frames], mdef.n_state)
    nodes = nodes + first_node

    phone_firsts = _run_starts(nodes)
    phone_nodes = nodes[phone_firsts]
    bases = np.where(graph.is_garbage[phone_nodes], -1, mdef.triphones[graph.rows[phone_nodes], 0])
    names = [mdef.phones[phone] if phone >= 0 else GARBAGE for phone in bases.tolist()]
    phones = list(map(Span, names, *_extents(phone_firsts, scores)))

    first_phones = _run_starts(graph.slots[phone_nodes])
    word_nodes = phone_nodes[first_phones]
    vocabulary = sentences.vocabulary
    chosen = [vocabulary.pronunciations[number] for number in graph.pronunciations[word_nodes]]
    labels = [pronunciation.label for pronunciation in chosen]
    phone_ends = [*first_phones[1:], len(phones)]
    word_phones = [phones[first:end] for first, end in zip(first_phones, phone_ends, strict=True)]
    words = list(map(Span, labels, *_extents(phone_firsts[first_phones], scores), word_phones))

    is_in_text = np.array(sentences.sentences[index]) != vocabulary.pause
    place_of_slot = np.where(is_in_text, is_in_text.cumsum() - 1, -1)
    places = place_of_slot[graph.slots[word_nodes] - graph.slots[first_node]].tolist()
    best_scores = found.best_scores[frames]
    return Alignment(words, places, chosen, graph.rows[nodes], states, scores, best_scores)


def _run_starts(values: Ints) -> Ints:
    """Return the index at which each stretch of consecutive equal values begins."""
    return np.concatenate([[0], np.flatnonzero(values[1:] != values[:-1]) + 1])


def _extents(firsts: Ints, scores: Float64) -> tuple[list[int], list[int], list[float]]:
    """Return the first frames, end frames and log likelihoods of consecutive phones or words.

    `firsts` has the first frame of each, and `scores` has the log likelihood of each frame. An end
    frame is the frame after the last.
    """
    bounds = [*firsts.tolist(), len(scores)]
    return bounds[:-1], bounds[1:], np.add.reduceat(scores, firsts).tolist()
