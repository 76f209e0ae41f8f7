"""Turn cepstra into feature vectors: subtract the mean, and add deltas or neighbouring frames.

Each function takes many utterances, laid end to end. `starts` gives the first frame of each. c0 is
the first cepstral coefficient, which measures a frame's energy.
"""

import numpy as np

from libc.stdint cimport int32_t, int64_t

include "checks.pxi"


cdef extern from "terms.h" nogil:
    void subtract_from(float *, const float *, int64_t)
    void write_term(const float **, int, int64_t, float *, int64_t, int64_t, int64_t)


def loud_sums(const float[:, ::1] cepstra,  # (n_frame, n_cep)
              const int64_t[::1] starts):   # (n_utterance + 1,)
    """Return the sums and the counts of frames that cepstral mean normalisation needs.

    There is one sum and one count for each utterance. Frames whose c0 is negative are left out.
    """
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
    """Subtract each utterance's mean from its frames, in place.

    With `loud_only`, frames whose c0 is negative are left unchanged.
    """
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
    """Build each frame's feature vector by writing its terms side by side.

    A term takes the coefficients from `first` up to `end`, from the frames at 1, 2 or 4 offsets
    from the current frame. Call those frames a, b, c and d. The term is then a, or the delta a - b,
    or the double delta (a - b) - (c - d). An offset that points outside the utterance takes the
    utterance's first or last frame.
    """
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
                # Away from the utterance's edges, no offset needs clamping, so many frames can be
                # written in one call.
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
