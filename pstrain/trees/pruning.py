"""Prune decision trees to a given total number of leaves. Each leaf will become a senone.

A branch is a node that has children. Pruning turns branches into leaves.
"""

import math
from collections import defaultdict
from collections.abc import Container, Sequence

from pstrain.formats.model.dtree import LEAF, Tree


def prune(trees: Sequence[Tree], n_leaf: int, min_occupancy: float) -> list[Tree]:
    """Return the trees, pruned to `n_leaf` leaves in total where that is possible.

    First, each split that leaves fewer than `min_occupancy` frames on one side is removed. Then
    the splits with the smallest gains are removed, from the leaves upwards.
    """
    # A split can be removed only after all the splits below it. So the largest gain in its
    # subtree decides when it goes, and one sort by that gain gives the whole order.
    gains: list[float] = []
    tree_numbers: list[int] = []
    nodes: list[int] = []
    for number, tree in enumerate(trees):
        branches = _branches(tree, min_occupancy)
        nodes += branches
        gains += _best_gains(tree, branches)
        tree_numbers += [number] * len(branches)
    order = sorted(range(len(gains)), key=gains.__getitem__, reverse=True)
    n_split = max(0, n_leaf - len(trees))  # a tree has one more leaf than it has splits
    kept = defaultdict(set)
    for index in order[:n_split]:
        kept[tree_numbers[index]].add(nodes[index])
    return [_cut(tree, kept[number]) for number, tree in enumerate(trees)]


def _branches(tree: Tree, min_occupancy: float) -> list[int]:
    """Return the inner nodes of a decision tree whose splits have enough data, depth first.

    A split needs at least `min_occupancy` frames on both sides. If it has fewer, its node and all
    the nodes below it are left out.
    """
    children = tree.children
    occupancies = tree.occupancies
    branches = []
    waiting = [0]
    while waiting:
        node = waiting.pop()
        yes, no = children[node]
        if yes != LEAF and occupancies[yes] >= min_occupancy and occupancies[no] >= min_occupancy:
            branches.append(node)
            waiting += no, yes
    return branches


def _best_gains(tree: Tree, branches: Sequence[int]) -> list[float]:
    """For each inner node in `branches`, return the largest likelihood gain in its subtree."""
    children = tree.children
    scores = tree.scores
    best = [-math.inf] * len(children)
    for node in reversed(branches):
        yes, no = children[node]
        best[node] = max(scores[node], best[yes], best[no])
    return [best[node] for node in branches]


def _cut(tree: Tree, branches: Container[int]) -> Tree:
    """Return a pruned copy of a decision tree, where only the nodes in `branches` are split.

    The remaining nodes are renumbered in depth-first order.
    """
    new_number: dict[int, int] = {}
    waiting = [0]
    while waiting:
        node = waiting.pop()
        new_number[node] = len(new_number)
        if node in branches:
            waiting += reversed(tree.children[node])
    cut = Tree([], [], [tree.occupancies[node] for node in new_number], [])
    for node in new_number:
        yes, no = tree.children[node]
        if node in branches:
            cut.children.append((new_number[yes], new_number[no]))
            cut.scores.append(tree.scores[node])
            cut.questions.append(tree.questions[node])
        else:
            cut.children.append((LEAF, LEAF))
            # A pruned branch stored only its gain, so its score as a leaf is unknown.
            cut.scores.append(tree.scores[node] if yes == LEAF else 0)
            cut.questions.append("")
    return cut
