"""Write kd-trees, which tell older Sphinx decoders which Gaussians to score for a frame."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from pstrain.storage import files

MAX_LEVELS = 16  # each level doubles the size of the file


class KdNode(NamedTuple):
    """A node of a kd-tree: a region of feature space, and the plane that splits it.

    `densities` lists the Gaussians that a decoder must score for a frame in this region.
    """

    dimension: int
    plane: float
    densities: tuple[int, ...]


class KdTree(NamedTuple):
    """The kd-tree that selects which Gaussians of one codebook to score for a frame.

    The tree leaves a Gaussian out of the regions where its density is negligible. `threshold` is
    the limit that was used to decide this.
    """

    n_density: int
    n_dim: int
    threshold: float
    nodes: Sequence[KdNode]  # a complete tree, depth first, the lower side first


def _levels(depth: int) -> list[int]:
    """Return the level of each node of a complete tree, depth first. A leaf has level 1."""
    if not depth:
        return []
    subtree = _levels(depth - 1)
    return [depth, *subtree, *subtree]


def write(path: Path, trees: Sequence[KdTree]) -> None:
    lines = ["KD-TREES", "version 1", f"n_trees {len(trees)}"]
    for index, tree in enumerate(trees):
        depth = len(tree.nodes).bit_length()
        lines += [f"TREE {index}", f"n_density {tree.n_density}", f"n_comp {tree.n_dim}"]
        lines += [f"n_level {depth}", f"threshold {tree.threshold:f}"]
        for level, node in zip(_levels(depth), tree.nodes, strict=True):
            lines += [f"NODE {level}", f"split_comp {node.dimension}"]
            lines += [f"split_plane {node.plane:f}"]
            lines += ["bbi " + "".join(f"{density} " for density in node.densities), ""]
        lines.append("")
    files.write_text(path, "\n".join(lines) + "\n")
