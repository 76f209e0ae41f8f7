"""Assign frames to their nearest centres, for k-means."""

from libc.stdint cimport int32_t, int64_t

cdef extern from "nearest.h":
    enum: BLOCK_FRAMES
    ctypedef void (*nearest_function)(const float *, const float *, const float *,
                                      Py_ssize_t, Py_ssize_t, int32_t *) noexcept nogil
    const nearest_function *nearest_on_path
    int vector_path()

BLOCK = BLOCK_FRAMES
MAX_CENTRES = 2 ** 24  # the vector code holds labels as float32, which is exact up to here


def reassign(const float[:, :, ::1] blocks,  # (n_block, n_dim, BLOCK): frames, padded
             const float[:, ::1] centres,    # (n_centre, n_dim)
             const float[::1] half_norms,    # (n_centre,): half of each squared length
             int32_t[::1] labels,            # (n_frame,), updated; -1 for none yet
             int64_t[::1] sizes,             # (n_centre,), added to
             double[:, :, ::1] moments):     # (n_centre, n_dim, 2): sums and squares, added to
    """Do one assignment step of k-means: label each frame with its nearest centre.

    When a frame's label changes, the frame is subtracted from the old cluster's `sizes` and
    `moments`, and added to the new cluster's.
    """
    cdef Py_ssize_t n_frame = labels.shape[0], n_centre = centres.shape[0]
    cdef Py_ssize_t n_dim = centres.shape[1], t, lane
    cdef int32_t nearest[BLOCK_FRAMES]
    cdef int32_t old, new
    cdef const float *block = NULL
    cdef bint valid = True
    cdef nearest_function find_nearest = nearest_on_path[vector_path()]
    if (
        not (0 < n_centre <= MAX_CENTRES and n_dim)
        or (blocks.shape[0], blocks.shape[1], blocks.shape[2])
        != ((n_frame + BLOCK - 1) // BLOCK, n_dim, BLOCK)
        or (half_norms.shape[0], sizes.shape[0]) != (n_centre, n_centre)
        or (moments.shape[0], moments.shape[1], moments.shape[2]) != (n_centre, n_dim, 2)
    ):
        raise ValueError("blocks, centres, labels and totals disagree in shape")
    with nogil:
        for t in range(n_frame):
            valid &= labels[t] < n_centre
    if not valid:
        raise ValueError("a label names no centre")
    with nogil:
        for t in range(n_frame):
            lane = t % BLOCK_FRAMES
            if lane == 0:
                block = &blocks[t // BLOCK_FRAMES, 0, 0]
                find_nearest(block, &centres[0, 0], &half_norms[0], n_centre, n_dim, nearest)
            old, new = labels[t], nearest[lane]
            if old != new:
                labels[t] = new
                sizes[new] += 1
                add_frame(block + lane, n_dim, 1, &moments[new, 0, 0])
                if old >= 0:
                    sizes[old] -= 1
                    add_frame(block + lane, n_dim, -1, &moments[old, 0, 0])


cdef inline void add_frame(const float *frame, Py_ssize_t n_dim, double sign,
                           double *moments) noexcept nogil:
    """Add a frame and its squares to a cluster's moments, or subtract them if `sign` is -1."""
    cdef Py_ssize_t d
    cdef double value
    for d in range(n_dim):
        value = frame[d * BLOCK_FRAMES]
        moments[2 * d] += sign * value
        moments[2 * d + 1] += sign * value * value
