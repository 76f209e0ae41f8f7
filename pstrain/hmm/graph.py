"""The sentence graph: every phone that a recording may hold, with the model to use for it."""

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
    """How a phone in context finds its model."""

    # The word positions to try when the exact triphone is missing, before the base phone.
    back_off: tuple[int, ...] = (BEGIN, END, SINGLE, INSIDE)
    # PocketSphinx's search always gives a one-phone word silence as its right context.
    as_decoder: bool = False


@dataclass(frozen=True, eq=False)
class Graph:
    """The graphs of several utterances. A node is a phone; links lead only to later nodes."""

    mdef: ModelDef
    node_starts: Ints  # (n_utterance + 1,)
    rows: Int32  # each node's row in the model definition
    pronunciations: Int32  # the pronunciation that it is part of
    slots: Int32  # that word's place among all the utterances' words
    is_garbage: Bools  # whether it matches any speech; it then has silence's row
    entries: Float64  # its weight for starting an utterance
    exits: Float64  # its weight for ending one
    link_starts: Ints  # (n_node + 1,)
    link_steps: Int32  # how many nodes ahead each link leads
    link_weights: Float64

    def for_search(self) -> search.Graphs:
        mdef, rows = self.mdef, self.rows
        phones, ci_senones = mdef.triphones[rows, 0], mdef.senones[: mdef.n_phone]
        senones = mdef.senones[rows]
        senones[self.is_garbage] = -1
        return search.Graphs(self, senones, phones, mdef.tmat[rows], ci_senones, mdef.n_tmat)


def build(
    sentences: Sequence[Sequence[int]], vocabulary: Vocabulary, mdef: ModelDef, contexts: Contexts
) -> Graph:
    silence = mdef.phone_index[SILENCE]
    has_triphones = len(mdef.triphones) > mdef.n_phone
    is_filler = np.append(mdef.is_filler, True)  # the last is the catch-all
    builder = Builder(
        vocabulary.word_starts,
        vocabulary.word_skips,
        vocabulary.phone_starts,
        vocabulary.weights,
        vocabulary.phones,
        np.where(is_filler, silence, np.arange(mdef.n_phone + 1)).astype(np.int32),
        ~is_filler & has_triphones,
        silence,
        contexts.as_decoder,
    )
    node_starts, nodes, entries, exits, link_starts, link_steps, link_weights = builder.build(
        np.fromiter(itertools.chain.from_iterable(sentences), np.int32),
        np.cumsum([0, *map(len, sentences)], dtype=np.int64),
    )
    is_garbage = nodes[:, 0] == mdef.n_phone
    nodes[is_garbage, 0] = silence
    rows = rows_of(nodes[:, :4], mdef, contexts.back_off)
    by_node = rows, nodes[:, 4].copy(), nodes[:, 5].copy(), is_garbage, entries, exits
    return Graph(mdef, node_starts, *by_node, link_starts, link_steps, link_weights)


def rows_of(triphones: Int32, mdef: ModelDef, back_off: Sequence[int]) -> Int32:
    """Return each triphone's row in `mdef`, backing off to other positions and then its phone."""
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
        missing, wanted = missing[~exists], wanted[~exists]
    return rows
