"""Find phonetic questions for decision trees by clustering the base phones.

The phones are clustered separately for their first HMM state, their second, and so on. They are
divided repeatedly into two sets, which gives a binary tree. The set of phones at a node of that
tree is a question. The make_quests program uses this module.
"""

import logging
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from pstrain import limits
from pstrain.arrays import Float64
from pstrain.errors import InputError, some_of
from pstrain.formats.model.mdef_table import SENONES, SILENCE, MdefTable
from pstrain.kernels.trees import Criterion, Senones
from pstrain.trees.statistics import Members

log = logging.getLogger(__name__)

Group = tuple[int, ...]  # a set of phones, as indices

# A leaf holds a single phone. It becomes a question only at this depth or nearer to the root.
_MAX_LEAF_DEPTH = 3


class QuestionOptions(NamedTuple):
    """The settings for clustering phones into the question sets of decision trees."""

    n_group: int  # phones are merged into this many groups, and every split of them is tried
    n_refinement: int  # times that each split is estimated again
    n_question: int  # questions to keep for each state; there may be one more
    variance_floor: float


@dataclass(frozen=True, eq=False)
class _Node:
    """A set of phones in the clustering tree. `gain` is the log likelihood gained by its split."""

    phones: Group
    gain: float = 0
    children: tuple["_Node", ...] = ()

    def depths(self, collapsed: Container["_Node"] = ()) -> dict["_Node", int]:
        """Return the depth of each node of this tree, in depth-first order, left before right.

        The nodes in `collapsed` are treated as leaves.
        """
        depths = {}
        waiting = [(self, 0)]
        while waiting:
            node, depth = waiting.pop()
            depths[node] = depth
            if node not in collapsed:
                waiting += [(child, depth + 1) for child in reversed(node.children)]
        return depths

    def twigs(self) -> Iterator["_Node"]:
        """Yield the inner nodes in the order in which pruning turns them into leaves.

        Only a twig can be pruned: a node whose children are both leaves. The twig with the
        largest gain goes first, not the smallest, so that the questions match SphinxTrain's.
        """
        by_gain = sorted(self.depths(), key=lambda node: -node.gain)
        branches = dict.fromkeys(node for node in by_gain if node.children)
        while branches:
            twig = next(node for node in branches if branches.keys().isdisjoint(node.children))
            del branches[twig]
            yield twig


class _Clusterer:
    """Clusters the base phones by one of their HMM states, to find phonetic questions.

    `rows` holds each phone's statistics for that state, with the shape (n_phone, n_statistic). The
    statistics of a group of phones are the sum of their rows.
    """

    def __init__(self, criterion: Criterion, rows: Float64, options: QuestionOptions) -> None:
        self.criterion = criterion
        self.rows = rows
        self.options = options
        self.basic_tree = cache(self._basic_tree)
        self.refined_tree = cache(self._refined_tree)

    def questions(self) -> list[Group]:
        """Cluster all the phones, prune the tree, and return the sets of phones that remain."""
        root = self.refined_tree(tuple(range(len(self.rows))))
        kept = [
            node
            for node, depth in root.depths().items()
            if depth > 0 and (node.children or depth <= _MAX_LEAF_DEPTH)
        ]
        twigs = root.twigs()
        while len(kept) > self.options.n_question + 1:
            removed = next(twigs).children
            kept = [node for node in kept if node not in removed]
        return [node.phones for node in kept]

    def _refined_tree(self, phones: Group) -> _Node:
        """Cluster `phones` into a binary tree, and then improve the split at its root.

        Each refinement prunes the tree to `options.n_group` leaves. The best division of those
        leaves into two sets becomes the new split at the root.
        """
        root = self.basic_tree(phones)
        excess = len(phones) - self.options.n_group
        if excess <= 0:  # every possible split has already been tried
            return root
        for _ in range(self.options.n_refinement):
            collapsed = set(islice(root.twigs(), excess))
            leaves = [
                node.phones
                for node in root.depths(collapsed)
                if node in collapsed or not node.children
            ]
            gain, sides = self.best_split(leaves)
            root = _Node(phones, gain, tuple(map(self.refined_tree, sides)))
        return root

    def _basic_tree(self, phones: Group) -> _Node:
        """Split the phones in two, recursively, until each leaf holds one phone."""
        if len(phones) == 1:
            return _Node(phones)
        gain, sides = self.best_split(self.merged(phones))
        return _Node(phones, gain, tuple(map(self.basic_tree, sides)))

    def best_split(self, groups: Sequence[Group]) -> tuple[float, list[Group]]:
        """Find the best division of some groups of phones into two sets. No group is broken up.

        Return the gain in log likelihood, and the phones of each set.
        """
        starts = np.cumsum([0, *map(len, groups[:-1])])
        pooled = np.add.reduceat(self.rows[list(chain(*groups))], starts)
        left_bits, gain = self.criterion.best_split(pooled)
        left: Group = ()
        right: Group = ()
        for index, group in enumerate(groups):
            if left_bits & (1 << index):
                left += group
            else:
                right += group
        return gain, [left, right]

    def merged(self, phones: Group) -> list[Group]:
        """Cluster the phones bottom-up into at most `n_group` groups.

        Each step merges the two groups whose merging loses the least log likelihood.
        """
        # The first slots hold the single phones. Each merge puts its result in a new slot.
        groups: dict[int, Group] = {slot: (phone,) for slot, phone in enumerate(phones)}
        n_phone = len(phones)
        n_merge = n_phone - self.options.n_group
        if n_merge <= 0:
            return list(groups.values())
        n_slot = n_phone + n_merge
        rows = np.zeros((n_slot, self.rows.shape[1]))
        rows[:n_phone] = self.rows[list(phones)]
        fits = np.zeros(n_slot)
        fits[:n_phone] = self.criterion.fits(rows[:n_phone])
        costs = np.full((n_slot, n_slot), np.inf)
        for slot in range(1, n_slot):
            if slot >= n_phone:
                one, other = divmod(int(costs.argmin()), n_slot)
                groups[slot] = groups.pop(one) + groups.pop(other)
                rows[slot] = rows[one] + rows[other]
                fits[slot] = fits[one] + fits[other] - costs[one, other]
                for used in one, other:  # an infinite cost keeps a slot from being merged again
                    costs[used] = np.inf
                    costs[:, used] = np.inf
                    fits[used] = np.inf
            joined = self.criterion.fits(rows[:slot] + rows[slot])
            costs[:slot, slot] = fits[:slot] + fits[slot] - joined
        return list(groups.values())


def find_questions(
    model: MdefTable, senones: Senones, options: QuestionOptions
) -> dict[str, list[str]]:
    """Return phonetic questions for decision trees, as {name: the phones in its set}.

    The first question is SILENCE. The others come from clustering the base phones, and contain no
    fillers or untrained phones.
    """
    speech = [
        index
        for index, phone in enumerate(model.phones)
        if phone != SILENCE and "+" not in phone and not model.is_filler[index]
    ]
    is_seen = {index: senones.least_occupancy(model.row(index)[SENONES:]) > 0 for index in speech}
    unseen = [model.phones[index] for index in speech if not is_seen[index]]
    if unseen:
        log.info("never trained, so in no question: %s", some_of(unseen))
    phones = [index for index in speech if is_seen[index]]
    if len(phones) > limits.CLUSTERED_PHONES:
        cause = f"cannot cluster more than {limits.CLUSTERED_PHONES} phones; write the questions"
        raise InputError(cause)
    sets = {"SILENCE": [SILENCE]}
    if not phones:
        return sets
    models = [model.row(phone) for phone in phones]
    for state, only_this_state in enumerate(np.eye(model.n_state).tolist()):
        sums = Members.of(senones, models, only_this_state, options.variance_floor)
        rows = np.reshape(sums.rows, (len(phones), -1))
        groups = _Clusterer(sums.criterion(), rows, options).questions()
        for number, group in enumerate(groups):
            members = [model.phones[phones[member]] for member in sorted(group)]
            sets[_name(state, model.n_state, number)] = members
    return sets


def _name(state: int, n_state: int, number: int) -> str:
    """Return a name for a phonetic question that came from clustering the HMM state `state`.

    The name tells the bldtree program which context phone to ask about. For a state before the
    middle of the HMM, it ends in _R, for the right context. For a state after the middle, it ends
    in _L, for the left context. For the middle state it has no such ending, and applies to both
    contexts.
    """
    if state == n_state // 2:
        return f"QUESTION{number}"
    return f"QUESTION{state}_{number}_{'R' if state < n_state // 2 else 'L'}"
