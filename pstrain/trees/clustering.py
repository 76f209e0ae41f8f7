"""Find questions for trees by clustering the base phones, one state at a time."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain
from typing import NamedTuple

import numpy as np

from pstrain.arrays import Float64
from pstrain.errors import some_of
from pstrain.formats.mdef import SILENCE, ModelDef
from pstrain.kernels.trees import Criterion
from pstrain.trees.statistics import Statistics

log = logging.getLogger(__name__)

Group = tuple[int, ...]  # of phones
_SHALLOW = 3  # down to this depth, a single phone is a question too


class Settings(NamedTuple):
    n_group: int  # among which every two-way split is tried
    n_refinement: int
    n_question: int  # for each state
    variance_floor: float


@dataclass(eq=False)
class _Node:
    phones: Group
    depth: int = 0
    gain: float = 0
    children: tuple["_Node", ...] = ()

    def walk(self) -> Iterator["_Node"]:
        """Yield the nodes depth first, left before right."""
        waiting = [self]
        while waiting:
            yield (node := waiting.pop())
            waiting += node.children[::-1]

    def collapses(self) -> Iterator[tuple["_Node", ...]]:
        """Make a leaf of one twig after another, yielding its children. As in stock, whose
        questions these must be, the twig with the largest gain goes first."""
        branches = [node for node in self.walk() if node.children]
        branches.sort(key=lambda node: -node.gain)
        while branches:
            twig = next(
                b for b in branches if not (b.children[0].children or b.children[1].children)
            )
            branches.remove(twig)
            children, twig.children = twig.children, ()
            yield children

    @property
    def is_question(self) -> bool:
        return self.depth > 0 and (len(self.phones) > 1 or self.depth <= _SHALLOW)


class _Clusterer:
    def __init__(self, criterion: Criterion, rows: Float64, settings: Settings) -> None:
        self.criterion, self.rows, self.settings = criterion, rows, settings
        self.basic_split = cache(lambda phones: self.best_split(self.merged(phones)))

    def questions(self) -> list[Group]:
        root = self.refined_tree(tuple(range(len(self.rows))))
        excess = sum(node.is_question for node in root.walk()) - self.settings.n_question - 1
        collapses = root.collapses()
        while excess > 0:
            excess -= sum(child.is_question for child in next(collapses))
        return [node.phones for node in root.walk() if node.is_question]

    def refined_tree(self, phones: Group, depth: int = 0) -> _Node:
        root = self.basic_tree(phones, depth)
        # With no more phones than groups, the basic tree's splits are already the best.
        for _ in range(self.settings.n_refinement if len(phones) > self.settings.n_group else 0):
            collapses = root.collapses()
            for _ in range(len(phones) - self.settings.n_group):
                next(collapses)
            root.gain, sides = self.best_split([n.phones for n in root.walk() if not n.children])
            root.children = tuple(self.refined_tree(side, depth + 1) for side in sides)
        return root

    def basic_tree(self, phones: Group, depth: int) -> _Node:
        if len(phones) == 1:
            return _Node(phones, depth)
        gain, sides = self.basic_split(phones)
        return _Node(phones, depth, gain, tuple(self.basic_tree(s, depth + 1) for s in sides))

    def best_split(self, groups: Sequence[Group]) -> tuple[float, list[Group]]:
        starts = np.cumsum([0, *map(len, groups[:-1])])
        pooled = np.add.reduceat(self.rows[list(chain(*groups))], starts)
        left, gain = self.criterion.best_split(pooled)
        sides = [[g for j, g in enumerate(groups) if left >> j & 1 == bit] for bit in (1, 0)]
        return gain, [tuple(chain(*side)) for side in sides]

    def merged(self, phones: Group) -> list[Group]:
        """Merge the closest pair of groups, from single phones, until few enough are left."""
        groups: dict[int, Group] = {slot: (phone,) for slot, phone in enumerate(phones)}
        n_slot = 2 * len(phones) - self.settings.n_group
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
    model: ModelDef, statistics: Statistics, settings: Settings
) -> dict[str, list[str]]:
    """Return named sets of phones, of which silence is the first."""
    speech = [
        index
        for index, phone in enumerate(model.phones)
        if phone != SILENCE and "+" not in phone and not model.is_filler[index]
    ]
    is_seen = statistics.occupancies(model.senones[: model.n_phone]).min(axis=(1, 2)) > 0
    if unseen := [model.phones[index] for index in speech if not is_seen[index]]:
        log.warning("never trained, so in no question: %s", some_of(unseen))
    phones = [index for index in speech if is_seen[index]]
    sets = {"SILENCE": [SILENCE]}
    if not phones:
        return sets
    sums = statistics.sums(model.senones[phones], settings.variance_floor)
    for state, only_this_state in enumerate(np.eye(model.n_state)):
        groups = _Clusterer(*sums.weighted(only_this_state), settings).questions()
        for number, group in enumerate(groups):
            members = [model.phones[phones[member]] for member in sorted(group)]
            sets[_name(state, model.n_state, number)] = members
    return sets


def _name(state: int, n_state: int, number: int) -> str:
    """A phone's early states say what it is like as a right context, its late ones as a left."""
    if state == n_state // 2:
        return f"QUESTION{number}"
    return f"QUESTION{state}_{number}_{'R' if state < n_state // 2 else 'L'}"
