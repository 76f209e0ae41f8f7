"""Find questions for trees by clustering the base phones, one state at a time."""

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
from pstrain.formats.mdef_table import SENONES, SILENCE, MdefTable
from pstrain.kernels.trees import Criterion, Senones
from pstrain.trees.statistics import Members

log = logging.getLogger(__name__)

Group = tuple[int, ...]  # of phones
_SHALLOW = 3  # down to this depth, a single phone is a question too


class QuestionOptions(NamedTuple):
    n_group: int  # among which every two-way split is tried
    n_refinement: int
    n_question: int  # for each state
    variance_floor: float


@dataclass(frozen=True, eq=False)
class _Node:
    phones: Group
    gain: float = 0
    children: tuple["_Node", ...] = ()

    def depths(self, collapsed: Container["_Node"] = ()) -> dict["_Node", int]:
        """Return the nodes and their depths: depth first, left before right."""
        depths, waiting = {}, [(self, 0)]
        while waiting:
            node, depth = waiting.pop()
            depths[node] = depth
            if node not in collapsed:
                waiting += [(child, depth + 1) for child in reversed(node.children)]
        return depths

    def twigs(self) -> Iterator["_Node"]:
        """Yield the branches in the order in which they are collapsed into leaves.

        The twig with the largest gain goes first, not the smallest: stock's questions need that.
        """
        by_gain = sorted(self.depths(), key=lambda node: -node.gain)
        branches = dict.fromkeys(node for node in by_gain if node.children)
        while branches:
            twig = next(node for node in branches if branches.keys().isdisjoint(node.children))
            del branches[twig]
            yield twig


class _Clusterer:
    def __init__(self, criterion: Criterion, rows: Float64, options: QuestionOptions) -> None:
        self.criterion, self.rows, self.options = criterion, rows, options
        self.basic_tree, self.refined_tree = cache(self._basic_tree), cache(self._refined_tree)

    def questions(self) -> list[Group]:
        root = self.refined_tree(tuple(range(len(self.rows))))
        asked = [
            node
            for node, depth in root.depths().items()
            if depth and (node.children or depth <= _SHALLOW)
        ]
        twigs = root.twigs()
        while len(asked) > self.options.n_question + 1:
            gone = next(twigs).children
            asked = [node for node in asked if node not in gone]
        return [node.phones for node in asked]

    def _refined_tree(self, phones: Group) -> _Node:
        root, excess = self.basic_tree(phones), len(phones) - self.options.n_group
        # With no more phones than groups, the basic tree's splits are already the best.
        for _ in range(self.options.n_refinement if excess > 0 else 0):
            collapsed = set(islice(root.twigs(), excess))
            leaves = [n.phones for n in root.depths(collapsed) if n in collapsed or not n.children]
            gain, sides = self.best_split(leaves)
            root = _Node(phones, gain, tuple(map(self.refined_tree, sides)))
        return root

    def _basic_tree(self, phones: Group) -> _Node:
        if len(phones) == 1:
            return _Node(phones)
        gain, sides = self.best_split(self.merged(phones))
        return _Node(phones, gain, tuple(map(self.basic_tree, sides)))

    def best_split(self, groups: Sequence[Group]) -> tuple[float, list[Group]]:
        starts = np.cumsum([0, *map(len, groups[:-1])])
        pooled = np.add.reduceat(self.rows[list(chain(*groups))], starts)
        left, gain = self.criterion.best_split(pooled)
        sides = [[g for j, g in enumerate(groups) if left >> j & 1 == bit] for bit in (1, 0)]
        return gain, [tuple(chain(*side)) for side in sides]

    def merged(self, phones: Group) -> list[Group]:
        """Merge the closest pair of groups, from single phones, until few enough are left."""
        groups: dict[int, Group] = {slot: (phone,) for slot, phone in enumerate(phones)}
        n_slot = 2 * len(phones) - self.options.n_group
        if n_slot <= len(phones):
            return list(groups.values())
        rows, fits = np.zeros((n_slot, self.rows.shape[1])), np.zeros(n_slot)
        rows[: len(phones)] = self.rows[list(phones)]
        fits[: len(phones)] = self.criterion.fits(rows[: len(phones)])
        costs = np.full((n_slot, n_slot), np.inf)
        for slot in range(1, n_slot):
            if slot >= len(phones):
                one, other = divmod(int(costs.argmin()), n_slot)
                groups[slot] = groups.pop(one) + groups.pop(other)
                rows[slot] = rows[one] + rows[other]
                fits[slot] = fits[one] + fits[other] - costs[one, other]
                costs[one] = costs[other] = costs[:, one] = costs[:, other] = np.inf
                fits[one] = fits[other] = np.inf
            joined = self.criterion.fits(rows[:slot] + rows[slot])
            costs[:slot, slot] = fits[:slot] + fits[slot] - joined
        return list(groups.values())


def find_questions(
    model: MdefTable, senones: Senones, options: QuestionOptions
) -> dict[str, list[str]]:
    """Return named sets of phones, of which silence is the first."""
    speech = [
        index
        for index, phone in enumerate(model.phones)
        if phone != SILENCE and "+" not in phone and not model.is_filler[index]
    ]
    is_seen = {index: senones.least_occupancy(model.row(index)[SENONES:]) > 0 for index in speech}
    if unseen := [model.phones[index] for index in speech if not is_seen[index]]:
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
    """Name a question. Those from early states are asked of the right context, late of the left."""
    if state == n_state // 2:
        return f"QUESTION{number}"
    return f"QUESTION{state}_{number}_{'R' if state < n_state // 2 else 'L'}"
