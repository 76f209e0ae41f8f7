# Memory for searches, whose sizes are known only as they run.

from libc.stdlib cimport free, realloc
from libc.string cimport memmove


@cython.final
cdef class Buffer:
    """Holds memory that can grow without the GIL. It starts on a cache line, and may move."""

    cdef char *block
    cdef void *data
    cdef size_t size

    def __dealloc__(self):
        free(self.block)

    cdef int grow(self, size_t size) except -1 nogil:
        cdef size_t offset = <char *>self.data - self.block
        cdef char *block = <char *>realloc(self.block, 2 * size + 64)
        if block == NULL:
            raise MemoryError
        self.block, self.data = block, block + (-<size_t>block & 63)
        if self.data != block + offset:
            memmove(self.data, block + offset, self.size)
        self.size = 2 * size
        return 0

    cdef inline void *reserve(self, size_t size) except NULL nogil:
        """Return memory for at least `size` bytes, with its contents kept."""
        if size >= self.size:
            self.grow(size + 1)
        return self.data
