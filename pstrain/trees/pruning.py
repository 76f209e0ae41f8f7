"""Cut trees back to a total number of leaves."""

import math
from collections import defaultdict
from collections.abc import Container, Sequence

from pstrain.formats.dtree import LEAF, Tree


def prune(trees: Sequence[Tree], n_leaf: int, min_occupancy: float) -> list[Tree]:
    """Undo splits that leave too few frames, then the weakest twigs until `n_leaf` leaves remain.

    A branch becomes a twig only when all below it have gone, so it lasts as long as the largest
    gain in its subtree would. One sort by that gain does the work of a heap of twigs.
    """
    gains, owners, nodes = list[float](), list[int](), list[int]()
    for number, tree in enumerate(trees):
        nodes += (branches := _branches(tree, min_occupancy))
        gains += _best_gains(tree, branches)
        owners += [number] * len(branches)
    order, kept = sorted(range(len(gains)), key=gains.__getitem__, reverse=True), defaultdict(set)
    for place in order[: max(0, n_leaf - len(trees))]:
        kept[owners[place]].add(nodes[place])
    return [_cut(tree, kept[number]) for number, tree in enumerate(trees)]


def _branches(tree: Tree, min_occupancy: float) -> list[int]:
    """Return the branches that leave enough frames on both sides, depth first."""
    (children, _, occupancies, _), branches, waiting = tree, [], [0]
    while waiting:
        yes, no = children[node := waiting.pop()]
        if yes != LEAF and occupancies[yes] >= min_occupancy <= occupancies[no]:
            branches.append(node)
            waiting += no, yes
    return branches


def _best_gains(tree: Tree, branches: Sequence[int]) -> list[float]:
    """Return the largest gain at or below each branch."""
    (children, scores, *_), best = tree, [-math.inf] * len(tree.children)
    for node in reversed(branches):
        yes, no = children[node]
        best[node] = max(scores[node], best[yes], best[no])
    return [best[node] for node in branches]


def _cut(tree: Tree, branches: Container[int]) -> Tree:
    """Keep these branches and their children, and number them depth first."""
    number, waiting = dict[int, int](), [0]
    while waiting:
        number[waiting[-1]] = len(number)
        if (node := waiting.pop()) in branches:
            waiting += reversed(tree.children[node])
    cut = Tree([], [], [tree.occupancies[node] for node in number], [])
    for node in number:
        (yes, no), stays = tree.children[node], node in branches
        cut.children.append((number[yes], number[no]) if stays else (LEAF, LEAF))
        cut.scores.append(tree.scores[node] if stays or yes == LEAF else 0)
        cut.questions.append(tree.questions[node] if stays else "")
    return cut
