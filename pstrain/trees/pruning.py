"""Cut trees back to a total number of leaves."""

from collections.abc import Sequence

import numpy as np

from pstrain.arrays import Bools, Float64, Ints
from pstrain.formats.dtree import LEAF, Tree


def prune(trees: Sequence[Tree], n_leaf: int, min_occupancy: float) -> list[Tree]:
    """Undo splits that leave too few frames, then the weakest twigs until `n_leaf` leaves remain.

    A branch becomes a twig only when all below it have gone, so it lasts as long as the largest
    gain in its subtree would. One sort by that gain does the work of a heap of twigs.
    """
    if not trees:
        return []
    branches = [_branches(tree, min_occupancy) for tree in trees]
    gains = np.concatenate([_best_gains(*pair) for pair in zip(trees, branches, strict=True)])
    is_kept = np.zeros(len(gains), bool)
    is_kept[np.argsort(-gains, kind="stable")[: max(0, n_leaf - len(trees))]] = True
    kept = np.split(is_kept, np.cumsum([len(nodes) for nodes in branches])[:-1])
    return [_cut(t, nodes[keep]) for t, nodes, keep in zip(trees, branches, kept, strict=True)]


def _branches(tree: Tree, min_occupancy: float) -> Ints:
    """Return the branches that leave enough frames on both sides, parents first."""
    stays = (tree.children[:, 0] != LEAF) & (
        tree.occupancies[tree.children].min(1) >= min_occupancy
    )
    order = _only(tree, stays).preorder()
    return order.compress(stays[order])


def _best_gains(tree: Tree, branches: Ints) -> Float64:
    """Return the largest gain at or below each branch."""
    best = [-np.inf] * len(tree.children)
    upwards = branches[::-1]
    columns = upwards.tolist(), tree.scores[upwards].tolist(), *tree.children[upwards].T.tolist()
    for node, gain, yes, no in zip(*columns, strict=True):
        best[node] = max(gain, best[yes], best[no])
    return np.array(best)[branches]


def _only(tree: Tree, is_branch: Bools) -> Tree:
    return tree._replace(children=np.where(is_branch[:, np.newaxis], tree.children, LEAF))


def _cut(tree: Tree, branches: Ints) -> Tree:
    """Keep these branches and their children, and number them depth first."""
    is_branch = np.zeros(len(tree.children), bool)
    is_branch[branches] = True
    order = _only(tree, is_branch).preorder()
    number = np.zeros(len(is_branch), np.int32)
    number[order] = np.arange(len(order))
    children, stays = tree.children[order], is_branch[order]
    return Tree(
        np.where(stays[:, np.newaxis], number[children], LEAF),
        np.where(stays | (children[:, 0] == LEAF), tree.scores[order], 0),
        tree.occupancies[order],
        [tree.questions[node] if is_branch[node] else "" for node in order],
    )
