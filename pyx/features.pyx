"""Turn cepstra into features, for many utterances laid end to end."""

import numpy as np

from libc.stdint cimport int32_t, int64_t

include "checks.pxi"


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
        or not ((first >= 0) & (first < end) & (end <= n_cep) & np.isin(n_offset, (1, 2, 4))).all()
        or (features.shape[0], features.shape[1]) != (cepstra.shape[0], (end - first).sum())
    ):
        raise ValueError("cepstra, terms and features disagree in shape")
    cdef const float *frames[4]
    cdef float *out
    with nogil:
        for u in range(starts.shape[0] - 1):
            last = starts[u + 1] - 1
            for t in range(starts[u], last + 1):
                out = &features[t, 0]
                for i in range(terms.shape[0]):
                    width = terms[i, 1] - terms[i, 0]
                    for k in range(terms[i, 2]):
                        d = min(max(t + terms[i, 3 + k], starts[u]), last)
                        frames[k] = &cepstra[d, terms[i, 0]]
                    if terms[i, 2] == 1:
                        for d in range(width):
                            out[d] = frames[0][d]
                    elif terms[i, 2] == 2:
                        for d in range(width):
                            out[d] = frames[0][d] - frames[1][d]
                    else:
                        for d in range(width):
                            out[d] = (frames[0][d] - frames[1][d]) - (frames[2][d] - frames[3][d])
                    out += width
