"""Get the sizes of many small files, and read them, without the GIL.

Several threads can therefore read feature files in parallel. The argument `paths` holds all the
paths in one bytes object, with a zero byte after each path.
"""

import numpy as np

from libc.stdint cimport int32_t, int64_t, uint8_t
from posix.fcntl cimport O_RDONLY, open
from posix.stat cimport fstat, stat, struct_stat
from posix.unistd cimport close, pread

include "checks.pxi"


cdef const int64_t[::1] path_starts(bytes paths):
    """Return the offset of each path in `paths`, followed by the end of the last."""
    return np.flatnonzero(np.frombuffer(b"\0" + paths, np.uint8) == 0).astype(np.int64)


def sizes(bytes paths not None):  # each path ends with a zero byte
    """Return each file's size in bytes, or -1 for a file that is missing or cannot be reached."""
    cdef const int64_t[::1] names = path_starts(paths)
    cdef int64_t[::1] result = np.empty(names.shape[0] - 1, np.int64)
    cdef const char *text = paths
    cdef struct_stat status
    cdef Py_ssize_t i
    with nogil:
        for i in range(result.shape[0]):
            result[i] = -1 if stat(text + names[i], &status) else status.st_size
    return np.asarray(result)


def cepstra(bytes paths not None,       # each path ends with a zero byte
            const int64_t[::1] firsts,  # (n_file,): the first frame to read from each file
            const int64_t[::1] starts,  # (n_file + 1,): each file's first row in `frames`
            float[:, ::1] frames):      # (n_frame, n_cep), written
    """Read frames from cepstrum files into `frames`. Return whether each file was read.

    A file is not read if it is missing, too short, damaged, or not in this machine's byte order.
    """
    cdef const int64_t[::1] names = path_starts(paths)
    cdef Py_ssize_t n_file = firsts.shape[0], n_cep = frames.shape[1], i, n_byte
    check_starts(starts, frames.shape[0], "starts")
    check_range(firsts, 1 << 31, "firsts")
    if not n_cep or not names.shape[0] == starts.shape[0] == n_file + 1:
        raise ValueError("paths, firsts, starts and frames disagree in shape")
    cdef uint8_t[::1] is_read = np.zeros(n_file, np.uint8)
    cdef const char *text = paths
    cdef struct_stat status
    cdef int32_t count
    cdef int file
    with nogil:
        for i in range(n_file):
            file = open(text + names[i], O_RDONLY)
            if file < 0:
                continue
            n_byte = 4 * n_cep * (starts[i + 1] - starts[i])
            is_read[i] = (
                not fstat(file, &status) and pread(file, &count, 4, 0) == 4
                and status.st_size == 4 + 4 * <int64_t>count and not count % n_cep
                and pread(file, &frames[starts[i], 0], n_byte, 4 + 4 * n_cep * firsts[i]) == n_byte
            )
            close(file)
    return np.asarray(is_read).view(bool)
