"""Forced alignment under connectionist temporal classification (CTC)."""

import numpy as np

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint8_t

include "checks.pxi"


def align(const float[:, ::1] log_posteriors, const int32_t[::1] labels, int32_t blank):
    """Align a sequence of labels with frames. Return the labels' spans, and the best path's score.

    `log_posteriors` is (n_frame, n_symbol). The spans are (n_label, 2): each label's first frame,
    and the frame after its last. If there are too few frames for the labels, the score is minus
    infinity and the spans are empty.

    The symbol `blank` may occur before, between and after the labels. It must occur between two
    equal labels. In the search, the odd states are the labels and the even states are the blanks.
    """
    cdef Py_ssize_t n_frame = log_posteriors.shape[0], n_state = 2 * labels.shape[0] + 1, t, s
    check_range(labels, log_posteriors.shape[1], "labels")
    check_range([blank], log_posteriors.shape[1], "blank")
    if (np.asarray(labels) == blank).any():
        raise ValueError("labels holds the blank")
    states = np.full(n_state, blank, np.int32)
    states[1::2] = labels
    cdef const int32_t[::1] symbols = states
    cdef double[::1] totals = np.full(n_state, -INFINITY)
    # Back-pointers: how many states the best path advanced to reach each state in each frame.
    cdef uint8_t[:, ::1] steps = np.zeros((n_frame, n_state), np.uint8)
    cdef int32_t[:, ::1] spans = np.zeros((labels.shape[0], 2), np.int32)
    cdef double best
    with nogil:
        totals[0] = 0
        for t in range(n_frame):
            for s in range(min(n_state - 1, 2 * t + 1), -1, -1):
                best = totals[s]
                if s and totals[s - 1] > best:
                    best, steps[t, s] = totals[s - 1], 1
                if s > 1 and symbols[s] != symbols[s - 2] and totals[s - 2] > best:
                    best, steps[t, s] = totals[s - 2], 2
                totals[s] = best + log_posteriors[t, symbols[s]]
        s = n_state - 1
        if s and totals[s - 1] > totals[s]:
            s -= 1
        best = totals[s]
        for t in range(n_frame - 1 if best > -INFINITY else -1, -1, -1):
            if s % 2:
                spans[s // 2, 0], spans[s // 2, 1] = t, max(spans[s // 2, 1], t + 1)
            s -= steps[t, s]
    return np.asarray(spans), best
