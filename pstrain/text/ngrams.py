"""Estimate n-gram models with interpolated, modified Kneser-Ney smoothing (Chen and Goodman).

The models are of numbered symbols. A symbol is a word in a language model, and a letter with its
phones in the G2P model.
"""

from typing import NamedTuple

import numpy as np

from pstrain.arrays import Bools, Float32, Float64, Int32, Ints

START = 0  # the symbol of <s>
END = 1  # the symbol of </s>
FIRST_SYMBOL = 2  # all other symbols are numbered from here
NEVER = -99.0  # the log probability of START, which is never predicted
_USUAL_DISCOUNTS = np.array([0, 0.5, 1, 1.5])  # for a count of 0, 1, 2, and 3 or more


class NgramModel(NamedTuple):
    """A back-off n-gram model, stored as a tree with one node for each n-gram.

    Node 0 is the empty context, and node 1 + s is the unigram of symbol s. The bigrams follow, then
    the trigrams, and so on. The children of a node are adjacent, and sorted by symbol. Every array
    but `order_starts` has one value for each node.
    """

    parents: Int32  # the node of the n-gram without its last symbol
    symbols: Int32  # the n-gram's last symbol
    suffixes: Int32  # the node of the n-gram without its first symbol
    log_probabilities: Float32  # to base 10
    back_offs: Float32  # log weights to base 10; 0 if no longer n-gram begins with this one
    order_starts: Int32  # (order + 1,): the first node of each order, and then the number of nodes

    @property
    def order(self) -> int:
        return len(self.order_starts) - 1

    def child_starts(self) -> Int32:
        """Return the index of each node's first child, and then the number of nodes."""
        n_child = np.bincount(self.parents[1:], minlength=len(self.parents))
        return np.cumsum(np.concatenate([[1], n_child]), dtype=np.int32)

    def spelt(self, nodes: Ints, order: int) -> Int32:
        """Return (n_node, order): the symbols of some n-grams that all have this order."""
        symbols = np.empty((len(nodes), order), np.int32)
        for place in reversed(range(order)):  # the tree gives them from last to first
            symbols[:, place] = self.symbols[nodes]
            nodes = self.parents[nodes]
        return symbols

    def scores(self, text: Ints) -> Float64:
        """Return the log probability of each symbol of `text`, given the symbols before it.

        START gets NaN, and so does an unknown symbol, which is given as -1. No context reaches back
        past either of them.
        """
        n_symbol = int(self.order_starts[1]) - 1
        keys = self.parents.astype(np.int64) * n_symbol + self.symbols
        nodes = np.where(text < 0, -1, text + 1)  # the n-gram that ends at each position, or -1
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
    """The distinct n-grams of one order, with their counts.

    `symbols` has the last symbol of each n-gram. `parents` and `suffixes` are indices into the
    (n-1)-grams: of the n-gram without its last symbol, and without its first.
    """

    parents: Int32
    symbols: Int32
    suffixes: Int32
    counts: Ints
    is_initial: Bools  # whether it begins with START, so that nothing can precede it


def estimate(text: Ints, n_symbol: int, order: int, discount_scale: float = 1) -> NgramModel:
    """Estimate a model from `text`, an array of sentences that each run from START to END.

    The symbols are numbered from 0 to `n_symbol` - 1. One that never occurs still gets a small
    probability. All discounts are multiplied by `discount_scale`. If no sentence has `order`
    symbols, the model has a lower order.
    """
    levels = _count(text, n_symbol, order)
    sizes = [len(level.symbols) for level in levels]
    starts = np.cumsum([0, 1, *sizes], dtype=np.int32)  # the first node of each order, from 0
    log_probabilities = np.zeros(starts[-1], np.float32)
    back_offs = np.zeros(starts[-1], np.float32)
    probabilities = np.array([1 / (n_symbol - 1)])  # order 0 is uniform over all but START
    for n, level in enumerate(levels):
        counts = level.counts
        if n + 1 < len(levels):
            # Below the highest order, Kneser-Ney counts the distinct symbols before an n-gram.
            n_preceding = np.bincount(levels[n + 1].suffixes, minlength=len(counts))
            counts = np.where(level.is_initial, counts, n_preceding)
        counts = np.where(level.symbols == START, 0, counts)
        probabilities, weights = _interpolate(level, counts, probabilities, discount_scale)
        back_offs[starts[n] : starts[n + 1]] = np.log10(weights)
        log_probabilities[starts[n + 1] : starts[n + 2]] = np.log10(probabilities)
    log_probabilities[1 + START] = NEVER
    back_offs[0] = 0
    root = np.zeros(1, np.int32)
    offsets = list(zip(levels, starts, strict=False))
    return NgramModel(
        parents=np.concatenate([root, *(level.parents + start for level, start in offsets)]),
        symbols=np.concatenate([root, *(level.symbols for level in levels)]),
        suffixes=np.concatenate([root, *(level.suffixes + start for level, start in offsets)]),
        log_probabilities=log_probabilities,
        back_offs=back_offs,
        order_starts=starts[1:],
    )


def _interpolate(
    level: _Ngrams, counts: Ints, lower: Float64, discount_scale: float
) -> tuple[Float64, Float64]:
    """Return the probabilities of one order's n-grams, and the back-off weights of their contexts.

    `lower` has the probabilities of the order below, whose n-grams are the contexts.
    """
    n_context = len(lower)
    by_count = np.minimum(discount_scale * _discounts(counts), range(4))  # at most the count itself
    discounts = by_count[counts.clip(max=3)]
    totals = np.bincount(level.parents, counts, n_context)
    total_discounts = np.bincount(level.parents, discounts, n_context)
    weights = np.divide(total_discounts, totals, out=np.ones(n_context), where=totals > 0)
    discounted = (counts - discounts) / totals[level.parents].clip(1)
    return discounted + weights[level.parents] * lower[level.suffixes], weights


def _count(text: Ints, n_symbol: int, order: int) -> list[_Ngrams]:
    """Count the n-grams of each order from 1 to `order`. None crosses the end of a sentence."""
    symbols = np.arange(n_symbol, dtype=np.int32)
    root = np.zeros(n_symbol, np.int32)
    levels = [_Ngrams(root, symbols, root, np.bincount(text, None, n_symbol), symbols == START)]
    nodes = text.astype(np.int32)  # the n-gram that ends at each position, or -1
    while len(levels) < order:
        ends = 1 + np.flatnonzero((nodes[:-1] >= 0) & (text[1:] != START))
        if not len(ends):
            break
        keys = nodes[ends - 1].astype(np.int64) * n_symbol + text[ends]
        keys, indices, counts = np.unique(keys, return_inverse=True, return_counts=True)
        parents = (keys // n_symbol).astype(np.int32)
        symbols = (keys % n_symbol).astype(np.int32)
        suffixes = np.empty(len(keys), np.int32)
        suffixes[indices] = nodes[ends]
        levels.append(_Ngrams(parents, symbols, suffixes, counts, levels[-1].is_initial[parents]))
        nodes.fill(-1)
        nodes[ends] = indices
    return levels


def _discounts(counts: Ints) -> Float64:
    """Return the Kneser-Ney discounts for n-grams with a count of 0, 1, 2, and 3 or more.

    A text that is too small for Chen and Goodman's formula gets fixed, typical values.
    """
    n_seen = np.bincount(counts.clip(max=5), minlength=6)[1:5]  # n-grams seen 1 to 4 times
    if not n_seen.all():
        return _USUAL_DISCOUNTS
    count = np.arange(1, 4)
    discounts = (
        count - (count + 1) * n_seen[0] / (n_seen[0] + 2 * n_seen[1]) * n_seen[1:] / n_seen[:3]
    )
    return np.concatenate([[0], discounts]) if (discounts > 0).all() else _USUAL_DISCOUNTS
