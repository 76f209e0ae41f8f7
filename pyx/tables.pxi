# Allocate and check arrays without numpy. Importing numpy takes longer than growing one tree.

from cython cimport view
from libc.stdlib cimport free
from posix.stdlib cimport posix_memalign

from math import prod
from struct import calcsize

ctypedef fused Index:
    int
    uint8_t


cdef view.array zeros(str layout, tuple shape):
    """Return an array of zeros that starts at a cache line.

    `layout` is the format of one item, in the notation of the `struct` module.
    """
    cdef view.array table = view.array(shape, calcsize(layout), layout, allocate_buffer=False)
    cdef size_t n_byte = prod(shape) * calcsize(layout)
    if posix_memalign(<void **>&table.data, 64, n_byte):
        raise MemoryError
    table.callback_free_data = free
    memset(table.data, 0, n_byte)
    return table


cdef check_indices(const Index[::1] indices, Py_ssize_t end, str name):
    """Raise ValueError, naming the array `name`, unless every index is from 0 to `end` - 1."""
    cdef Py_ssize_t i
    for i in range(indices.shape[0]):
        if not 0 <= <Py_ssize_t>indices[i] < end:
            raise ValueError(f"{name} holds an index out of range")


cdef check_table(const Index[:, ::1] indices, Py_ssize_t end, str name):
    """Check every row of a two-dimensional array, as `check_indices` does."""
    cdef Py_ssize_t row
    for row in range(indices.shape[0]):
        check_indices(indices[row], end, name)
