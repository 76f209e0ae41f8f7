"""Build a kd-tree that tells a decoder which Gaussians are worth scoring for a frame.

Each Gaussian gets a box, outside which its density is negligible. The tree divides the feature
space into cells, and lists the boxes that touch each cell.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pstrain.arrays import Float64, Floats, Ints
from pstrain.errors import InputError
from pstrain.formats.model.kdtree import KdNode, KdTree


class Boxes(NamedTuple):
    """For some Gaussians, the box in feature space outside which each one is negligible.

    A box is given by the Gaussian's index, and by its lower and upper corners.
    """

    densities: Ints  # (n_box,)
    bottoms: Float64  # (n_box, n_dim)
    tops: Float64


def build(means: Floats, variances: Floats, threshold: float, absolute: bool, depth: int) -> KdTree:
    """Return a kd-tree with `depth` levels for one codebook's Gaussians, (n_density, n_dim).

    A Gaussian is negligible where its density is under `threshold` times its peak. If `absolute` is
    true, `threshold` is a log density instead.
    """
    boxes = _boxes(means, variances.astype(np.float64), threshold, absolute)
    cell = np.array([boxes.bottoms.min(axis=0), boxes.tops.max(axis=0).clip(min=0)])
    n_density, n_dim = means.shape
    return KdTree(n_density, n_dim, threshold, list(_nodes(boxes, cell, depth, 0, 0.0)))


def _boxes(means: Floats, variances: Float64, threshold: float, absolute: bool) -> Boxes:
    """Return, for each Gaussian, the box outside which its density is below the threshold.

    A Gaussian whose peak is below the threshold is left out. `threshold` is a fraction of the peak,
    or a log density if `absolute` is true.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        if absolute:
            peaks = -0.5 * np.log(2 * math.pi * variances).sum(axis=1, keepdims=True)
            reaches = np.sqrt(2 * variances * (peaks - threshold))
        else:
            reaches = np.sqrt(-2 * variances * math.log(threshold))
    kept = np.flatnonzero(np.isfinite(reaches).all(axis=1))
    if not len(kept):
        raise InputError(f"no Gaussian reaches the threshold of {threshold:g}; lower it")
    return Boxes(kept, means[kept] - reaches[kept], means[kept] + reaches[kept])


def _nodes(
    boxes: Boxes, cell: Float64, level: int, dimension: int, plane: float
) -> Iterator[KdNode]:
    """Yield, depth first, the nodes of the kd-tree that divides the region `cell`.

    `cell` holds the lower and upper corners of a region of feature space, and the tree has `level`
    levels. `dimension` and `plane` say where the parent node was split. A node that cannot be split
    repeats those two values.
    """
    touching = ((boxes.tops >= cell[0]) & (boxes.bottoms <= cell[1])).all(axis=1)
    near = Boxes(boxes.densities[touching], boxes.bottoms[touching], boxes.tops[touching])
    if level > 1 and touching.any():
        dimension, plane = _best_plane(near)
    yield KdNode(dimension, plane, tuple(_by_overlap(near, cell).tolist()))
    if level > 1:
        for moved_side in 1, 0:
            half = cell.copy()
            half[moved_side, dimension] = plane
            yield from _nodes(boxes, half, level - 1, dimension, plane)


def _best_plane(boxes: Boxes) -> tuple[int, float]:
    """Return the dimension and the position at which to split a region of a kd-tree.

    `boxes` are the bounding boxes of the Gaussians that touch the region. The candidate position in
    each dimension is the median of the boxes' edges. The candidate that cuts the fewest boxes is
    chosen.
    """
    planes = np.sort(np.concatenate([boxes.bottoms, boxes.tops]), axis=0)[len(boxes.tops)]
    dimension = int(((boxes.bottoms < planes) & (planes < boxes.tops)).sum(axis=0).argmin())
    return dimension, float(planes[dimension])


def _by_overlap(boxes: Boxes, cell: Float64) -> Ints:
    """Sort Gaussians by the fraction of their bounding box that lies in the region `cell`.

    Return their indices, with the largest fraction first.
    """
    densities, bottoms, tops = boxes
    widths = tops - bottoms
    inside = np.select(
        [tops >= cell[1], bottoms <= cell[0]], [cell[1] - bottoms, tops - cell[0]], widths
    )
    with np.errstate(divide="ignore", invalid="ignore"):  # a box may only just touch
        outside = np.log(widths / inside).sum(axis=1)
    return densities[np.argsort(outside, kind="stable")]
