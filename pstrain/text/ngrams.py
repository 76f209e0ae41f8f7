"""Estimate n-gram models with interpolated, modified Kneser-Ney smoothing (Chen and Goodman).

Language models and the joint-sequence model of G2P both come from here.
"""

from typing import NamedTuple

import numpy as np

from pstrain.arrays import Bools, Float32, Float64, Int32, Ints

START, END = 0, 1  # the symbols of <s> and </s>; a text's own are numbered from FIRST_SYMBOL
FIRST_SYMBOL = 2
NEVER = -99.0  # the log probability of START, which is never predicted
_USUAL_DISCOUNTS = np.array([0, 0.5, 1, 1.5])  # for a count of 0, 1, 2 and more


class NgramModel(NamedTuple):
    """A back-off model as a tree. Node 0 is the empty context, and node 1 + s is the symbol s.

    The nodes come order by order. A node's children are adjacent, in the order of their symbols.
    """

    parents: Int32  # the n-gram without its last symbol
    symbols: Int32  # that last symbol
    suffixes: Int32  # the n-gram without its first symbol
    log_probabilities: Float32  # to base 10, as are the next
    back_offs: Float32  # 0 where the n-gram is no context
    order_starts: Int32  # (order + 1,): the first node of each order from 1, and the last's end

    @property
    def order(self) -> int:
        return len(self.order_starts) - 1

    def child_starts(self) -> Int32:
        """Return (n_node + 1,): where each node's children begin."""
        n_child = np.bincount(self.parents[1:], minlength=len(self.parents))
        return np.cumsum(np.concatenate([[1], n_child]), dtype=np.int32)

    def scores(self, text: Ints) -> Float64:
        """Return each symbol's log probability after those before it in its sentence.

        An unknown symbol, given as -1, gets NaN and ends the context, and so does START.
        """
        n_symbol = int(self.order_starts[1]) - 1
        keys = self.parents.astype(np.int64) * n_symbol + self.symbols
        nodes = np.where(text < 0, -1, text + 1)  # the n-gram that ends at each place, or -1
        scores = np.where(text > START, self.log_probabilities[nodes], np.nan).astype(np.float64)
        for _ in range(self.order - 1):
            contexts = np.where(text > START, np.roll(nodes, 1), -1)
            wanted = contexts.astype(np.int64) * n_symbol + text
            places = 1 + np.searchsorted(keys[1:-1], wanted)
            nodes = np.where((contexts > 0) & (keys[places] == wanted), places, -1)
            backed_off = scores + np.where(contexts > 0, self.back_offs[contexts], 0)
            scores = np.where(nodes > 0, self.log_probabilities[nodes], backed_off)
        return scores


class _Ngrams(NamedTuple):
    """The distinct n-grams of one order. Parents and suffixes index those of the order below."""

    parents: Int32
    symbols: Int32
    suffixes: Int32
    counts: Ints
    is_initial: Bools  # whether it begins with START, so that nothing can precede it


def estimate(text: Ints, n_symbol: int, order: int, discount_scale: float = 1) -> NgramModel:
    """Estimate a model from sentences that each run from START to END.

    Symbols that the text lacks share what the unigrams' discounts leave. The model's order is
    lower than `order` if no sentence is that long.
    """
    levels = _count(text, n_symbol, order)
    starts = np.cumsum([0, 1, *(len(level.symbols) for level in levels)], dtype=np.int32)
    log_probabilities, back_offs = np.zeros((2, starts[-1]), np.float32)
    lower = np.array([1 / (n_symbol - 1)])
    for n, level in enumerate(levels):
        counts = level.counts
        if levels[n + 1 :]:  # a lower order counts the contexts that an n-gram continues
            n_context = np.bincount(levels[n + 1].suffixes, minlength=len(counts))
            counts = np.where(level.is_initial, counts, n_context)
        counts = np.where(level.symbols == START, 0, counts)
        discounts = np.minimum(discount_scale * _discounts(counts), range(4))[counts.clip(max=3)]
        totals, freed = (np.bincount(level.parents, x, len(lower)) for x in (counts, discounts))
        weights = np.divide(freed, totals, out=np.ones(len(lower)), where=totals > 0)
        own = (counts - discounts) / totals[level.parents].clip(1)
        lower = own + weights[level.parents] * lower[level.suffixes]
        back_offs[starts[n] : starts[n + 1]] = np.log10(weights)
        log_probabilities[starts[n + 1] : starts[n + 2]] = np.log10(lower)
    log_probabilities[1 + START], back_offs[0] = NEVER, 0
    root, offsets = np.zeros(1, np.int32), list(zip(levels, starts, strict=False))
    return NgramModel(
        np.concatenate([root, *(level.parents + start for level, start in offsets)]),
        np.concatenate([root, *(level.symbols for level in levels)]),
        np.concatenate([root, *(level.suffixes + start for level, start in offsets)]),
        log_probabilities,
        back_offs,
        starts[1:],
    )


def _count(text: Ints, n_symbol: int, order: int) -> list[_Ngrams]:
    symbols, root = np.arange(n_symbol, dtype=np.int32), np.zeros(n_symbol, np.int32)
    levels = [_Ngrams(root, symbols, root, np.bincount(text, None, n_symbol), symbols == START)]
    nodes = text.astype(np.int32)  # the n-gram that ends at each place, or -1
    while len(levels) < order:
        ends = 1 + np.flatnonzero((nodes[:-1] >= 0) & (text[1:] != START))
        if not len(ends):
            break
        keys = nodes[ends - 1].astype(np.int64) * n_symbol + text[ends]
        keys, indices, counts = np.unique(keys, return_inverse=True, return_counts=True)
        parents, symbols = (part.astype(np.int32) for part in np.divmod(keys, n_symbol))
        suffixes = np.empty(len(keys), np.int32)
        suffixes[indices] = nodes[ends]
        levels.append(_Ngrams(parents, symbols, suffixes, counts, levels[-1].is_initial[parents]))
        nodes.fill(-1)
        nodes[ends] = indices
    return levels


def _discounts(counts: Ints) -> Float64:
    """Return what is taken from a count of 0, 1, 2 and more. A tiny text gets usual values."""
    n_seen = np.bincount(counts.clip(max=5), minlength=6)[1:5]  # once, twice and so on
    if not n_seen.all():
        return _USUAL_DISCOUNTS
    count = np.arange(1, 4)
    discounts = (
        count - (count + 1) * n_seen[0] / (n_seen[0] + 2 * n_seen[1]) * n_seen[1:] / n_seen[:3]
    )
    return np.concatenate([[0], discounts]) if (discounts > 0).all() else _USUAL_DISCOUNTS
