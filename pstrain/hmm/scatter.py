"""The means and scatter of frames that an alignment has sorted into classes."""

from collections.abc import Callable, Sequence

import numpy as np

from pstrain import parallel
from pstrain.arrays import Float32, Float64, Int32, Ints
from pstrain.errors import InputError
from pstrain.frontend.feature_store import Chunk
from pstrain.hmm.discriminant import Classes


def of_labelled(
    chunks: Sequence[Chunk], labels_of: Callable[[Chunk], Int32], n_threads: int, *, pooled: bool
) -> Classes:
    """Return each class's statistics. If `pooled`, as for LDA, the scatters are summed into one."""

    def sum_chunk(chunk: Chunk) -> tuple[Int32, Ints, Float32, Float32]:
        labels = labels_of(chunk)
        order = np.argsort(labels, kind="stable")
        present, firsts, sizes = np.unique(labels[order], return_index=True, return_counts=True)
        frames = chunk.features()[order]
        means = np.empty((len(present), frames.shape[1]), np.float32)
        groups = np.split(frames, firsts[1:])
        for mean, group in zip(means, groups, strict=True):
            group -= np.mean(group, axis=0, out=mean)  # float32 is exact enough about the mean
        scatters = [frames.T @ frames] if pooled else [group.T @ group for group in groups]
        return present, sizes, means, np.array(scatters)

    if not chunks:
        raise InputError("there are no utterances")
    n_dim = sum(chunks[0].settings.lengths)
    sizes, means, scatters = np.zeros(1), np.zeros((1, n_dim)), np.zeros((1, n_dim, n_dim))
    for present, n_new, new_means, new in parallel.ordered_map(sum_chunk, chunks, n_threads):
        n_class = max(len(sizes), present[-1] + 1)
        sizes, means = _grown(sizes, n_class), _grown(means, n_class)
        n_old, shifts = sizes[present], new_means - means[present]
        sizes[present] += n_new
        means[present] += shifts * (n_new / sizes[present])[:, np.newaxis]
        shifts *= np.sqrt(n_old * n_new / sizes[present])[:, np.newaxis]
        if pooled:
            scatters += new + shifts.T @ shifts
        else:
            scatters = _grown(scatters, n_class)
            for label, scatter, shift in zip(present.tolist(), new, shifts, strict=True):
                scatters[label] += scatter + np.outer(shift, shift)
    seen = sizes > 0
    return Classes(sizes[seen], means[seen], scatters if pooled else scatters[seen])


def _grown(values: Float64, n_row: int) -> Float64:
    if n_row == len(values):
        return values
    return np.concatenate([values, np.zeros((n_row - len(values), *values.shape[1:]))])
