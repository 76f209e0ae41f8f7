"""Turn cepstra into features, for many utterances laid end to end."""

import numpy as np

from libc.stdint cimport int32_t, int64_t

include "checks.pxi"


cdef extern from "terms.h" nogil:
    void subtract_from(float *, const float *, int64_t)
    void write_term(const float **, int, int64_t, float *, int64_t, int64_t, int64_t)


def loud_sums(const float[:, ::1] cepstra,  # (n_frame, n_cep)
              const int64_t[::1] starts):   # (n_utterance + 1,)
    """Return each utterance's sum of the frames whose c0 is not negative, and their number."""
    cdef Py_ssize_t n_utterance = starts.shape[0] - 1, n_cep = cepstra.shape[1], u, t, d
    check_starts(starts, cepstra.shape[0], "starts")
    if not n_cep:
        raise ValueError("frames are empty")
    cdef double[:, ::1] sums = np.zeros((n_utterance, n_cep))
    cdef int64_t[::1] counts = np.zeros(n_utterance, np.int64)
    cdef const float *frame
    cdef double *total
    with nogil:
        for u in range(n_utterance):
            total = &sums[u, 0]
            for t in range(starts[u], starts[u + 1]):
                frame = &cepstra[t, 0]
                if frame[0] >= 0:
                    counts[u] += 1
                    for d in range(n_cep):
                        total[d] += frame[d]
    return np.asarray(sums), np.asarray(counts)


def subtract(float[:, ::1] cepstra,       # (n_frame, n_cep), changed
             const int64_t[::1] starts,   # (n_utterance + 1,)
             const float[:, ::1] means,   # (n_utterance, n_cep)
             bint loud_only):
    """Subtract each utterance's mean from its frames, or from those whose c0 is not negative."""
    cdef Py_ssize_t n_cep = cepstra.shape[1], u, t
    check_starts(starts, cepstra.shape[0], "starts")
    if not n_cep or (means.shape[0], means.shape[1]) != (starts.shape[0] - 1, n_cep):
        raise ValueError("cepstra, starts and means disagree in shape")
    with nogil:
        for u in range(means.shape[0]):
            for t in range(starts[u], starts[u + 1]):
                if not loud_only or cepstra[t, 0] >= 0:
                    subtract_from(&cepstra[t, 0], &means[u, 0], n_cep)


def stack(const float[:, ::1] cepstra,   # (n_frame, n_cep)
          const int64_t[::1] starts,     # (n_utterance + 1,)
          const int32_t[:, ::1] terms,   # (n_term, 7): first, end, n_offset, four offsets
          float[:, ::1] features):       # (n_frame, n_dim), written
    """Write the terms side by side. A term is coefficients first to end of a frame a, of
    a - b, or of (a - b) - (c - d). The offsets pick those frames, which repeat at the edges."""
    cdef Py_ssize_t n_cep = cepstra.shape[1], u, t, i, k, d, last, width
    check_starts(starts, cepstra.shape[0], "starts")
    first, end, n_offset = np.asarray(terms)[:, :3].T
    if (
        terms.shape[1] != 7
        or not ((first >= 0) & (first < end) & (end <= n_cep)).all()
        or not {1, 2, 4}.issuperset(n_offset.tolist())
        or (features.shape[0], features.shape[1]) != (cepstra.shape[0], (end - first).sum())
    ):
        raise ValueError("cepstra, terms and features disagree in shape")
    cdef const float *frames[4]
    cdef float *out
    cdef Py_ssize_t column, reach = np.abs(np.asarray(terms)[:, 3:]).max(initial=0), n_run
    with nogil:
        for u in range(starts.shape[0] - 1):
            t, last = starts[u], starts[u + 1] - 1
            while t <= last:
                # Away from the edges, the offsets hold for a run of frames.
                n_run = last + 1 - reach - t if starts[u] + reach <= t <= last - reach else 1
                column = 0
                for i in range(terms.shape[0]):
                    width, out = terms[i, 1] - terms[i, 0], &features[t, column]
                    for k in range(terms[i, 2]):
                        d = min(max(t + terms[i, 3 + k], starts[u]), last)
                        frames[k] = &cepstra[d, terms[i, 0]]
                    write_term(frames, terms[i, 2], n_cep, out, features.shape[1], n_run, width)
                    column += width
                t += n_run
