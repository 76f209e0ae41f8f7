"""Write kd-trees, which tell older decoders the Gaussians worth scoring in each region."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from pstrain import files

MAX_LEVELS = 16


class KdNode(NamedTuple):
    dimension: int
    plane: float
    densities: tuple[int, ...]


class KdTree(NamedTuple):
    n_density: int
    n_dim: int
    threshold: float
    nodes: Sequence[KdNode]  # a complete tree, depth first, the lower side first


def _levels(depth: int) -> list[int]:
    return [depth, *2 * _levels(depth - 1)] if depth else []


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
