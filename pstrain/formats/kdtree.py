"""kd-trees, which tell older decoders the Gaussians worth scoring in each region of a stream."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from pstrain import files
from pstrain.errors import InputError

MOST_LEVELS = 16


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


class _Lines:
    """Takes `name value...` lines in turn, and remembers where it is."""

    def __init__(self, path: Path) -> None:
        self.rest: Iterator[tuple[int, str]] = iter(files.read_lines(path))
        self.number = 1

    def take(self, name: str) -> str:
        self.number, line = next(self.rest, (self.number, "end"))
        found, *values = line.split()
        if found != name:
            raise ValueError(f"expected {name}")
        return " ".join(values)

    def whole(self, name: str, least: int, most: float = math.inf) -> int:
        if not least <= (value := int(self.take(name))) <= most:
            raise ValueError(f"{name} is out of range")
        return value

    def real(self, name: str) -> float:
        if not math.isfinite(value := float(self.take(name))):
            raise ValueError(f"{name} is not a finite number")
        return value


def read(path: Path) -> list[KdTree]:
    lines = _Lines(path)
    try:
        lines.take("KD-TREES")
        lines.whole("version", 1, 1)
        trees = [_read_tree(lines, index) for index in range(lines.whole("n_trees", 1))]
        if next(lines.rest, None):
            raise ValueError("more follows the last tree")
    except ValueError as cause:
        raise InputError(f"cannot be read as kd-trees: {cause}", path, lines.number) from None
    return trees


def _read_tree(lines: _Lines, index: int) -> KdTree:
    lines.whole("TREE", index, index)
    n_density, n_dim = lines.whole("n_density", 1), lines.whole("n_comp", 1)
    depth, threshold = lines.whole("n_level", 1, MOST_LEVELS), lines.real("threshold")
    nodes = []
    for level in _levels(depth):
        lines.whole("NODE", level, level)
        dimension, plane = lines.whole("split_comp", 0, n_dim - 1), lines.real("split_plane")
        densities = tuple(map(int, lines.take("bbi").split()))
        if not all(0 <= density < n_density for density in densities):
            raise ValueError("a density is out of range")
        nodes.append(KdNode(dimension, plane, densities))
    return KdTree(n_density, n_dim, threshold, nodes)
