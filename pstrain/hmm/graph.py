"""The sentence graph: every sequence of phones that an utterance may have.

Each node is a phone in its context, with the row of the model definition that gives its HMM.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pstrain.arrays import Bools, Float64, Int32, Ints
from pstrain.formats.model.mdef import ModelDef
from pstrain.formats.model.mdef_table import BEGIN, END, INSIDE, NONE, SILENCE, SINGLE
from pstrain.hmm.graph_compiler import Vocabulary
from pstrain.kernels import search
from pstrain.kernels.graph import Builder


@dataclass(frozen=True)
class Contexts:
    """The rules for choosing the HMM of a phone, given its left and right context phones."""

    # The word positions to try when the exact triphone is missing. Then the base phone is used.
    back_off: tuple[int, ...] = (BEGIN, END, SINGLE, INSIDE)
    # Whether a word of one phone always has silence as its right context, as in PocketSphinx.
    as_decoder: bool = False


@dataclass(frozen=True, eq=False)
class Graph:
    """The phone sequences that the transcripts of several utterances allow, as a graph.

    Each node is a phone in its context. The nodes of one utterance are numbered consecutively, and
    a link always leads to a node with a higher number.
    """

    mdef: ModelDef
    node_starts: Ints  # (n_utterance + 1,): the first node of each utterance
    rows: Int32  # each node's row in the model definition
    pronunciations: Int32  # the number in the `Vocabulary` of each node's pronunciation
    slots: Int32  # the index of each node's word, among the words of all the utterances
    is_garbage: Bools  # whether each node is the garbage model; its row is then that of silence
    entries: Float64  # each node's weight as the first of its utterance
    exits: Float64  # each node's weight as the last
    link_starts: Ints  # (n_node + 1,): the first link of each node
    link_steps: Int32  # how many nodes ahead each link leads
    link_weights: Float64

    def for_search(self) -> search.Graphs:
        """Return this phone graph in the form that the compiled search code takes."""
        mdef = self.mdef
        rows = self.rows
        phones = mdef.triphones[rows, 0]
        ci_senones = mdef.senones[: mdef.n_phone]
        senones = mdef.senones[rows]
        senones[self.is_garbage] = -1
        return search.Graphs(self, senones, phones, mdef.tmat[rows], ci_senones, mdef.n_tmat)


def build(
    sentences: Sequence[Sequence[int]], vocabulary: Vocabulary, mdef: ModelDef, contexts: Contexts
) -> Graph:
    """Return the graph of all the phone sequences that some sentences allow.

    Each sentence is given as the numbers that its words have in `vocabulary`.
    """
    silence = mdef.phone_index[SILENCE]
    has_triphones = len(mdef.triphones) > mdef.n_phone
    is_filler = np.append(mdef.is_filler, True)  # the added phone is the garbage model
    # As the context of another phone, every filler counts as silence.
    as_context = np.where(is_filler, silence, np.arange(mdef.n_phone + 1)).astype(np.int32)
    builder = Builder(
        vocabulary.word_starts,
        vocabulary.word_skips,
        vocabulary.phone_starts,
        vocabulary.weights,
        vocabulary.phones,
        as_context,
        ~is_filler & has_triphones,
        silence,
        contexts.as_decoder,
    )
    node_starts, nodes, entries, exits, link_starts, link_steps, link_weights = builder.build(
        np.fromiter(itertools.chain.from_iterable(sentences), np.int32),
        np.cumsum([0, *map(len, sentences)], dtype=np.int64),
    )
    # A node's columns are its phone, its left and right contexts, its position in the word, its
    # pronunciation and its slot.
    is_garbage = nodes[:, 0] == mdef.n_phone
    nodes[is_garbage, 0] = silence
    rows = rows_of(nodes[:, :4], mdef, contexts.back_off)
    return Graph(
        mdef,
        node_starts,
        rows,
        pronunciations=nodes[:, 4].copy(),
        slots=nodes[:, 5].copy(),
        is_garbage=is_garbage,
        entries=entries,
        exits=exits,
        link_starts=link_starts,
        link_steps=link_steps,
        link_weights=link_weights,
    )


def rows_of(triphones: Int32, mdef: ModelDef, back_off: Sequence[int]) -> Int32:
    """Return the row of each triphone in the model definition `mdef`.

    A triphone is given as its base phone, left context, right context and position in the word. If
    `mdef` lacks a triphone, the same three phones are tried with each word position in `back_off`.
    If those are missing too, the row of the base phone is used.
    """
    rows = triphones[:, 0].copy()
    missing = np.flatnonzero(triphones[:, 1] != NONE)
    wanted = triphones[missing]
    wanted[wanted[:, 2] == NONE, 2] = mdef.phone_index[SILENCE]
    for position in (None, *back_off):
        if not len(missing):
            break
        if position is not None:
            wanted[:, 3] = position
        matches = mdef.find(wanted)
        exists = matches != NONE
        rows[missing[exists]] = matches[exists]
        missing = missing[~exists]
        wanted = wanted[~exists]
    return rows
