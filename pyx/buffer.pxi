# Growable memory for the searches, which learn how much they need only as they run.

from libc.stdlib cimport free, realloc
from libc.string cimport memmove


@cython.final
cdef class Buffer:
    """Holds memory that can grow without the GIL.

    `data` starts at a cache line (64 bytes). Growing may move it, which invalidates old pointers.
    """

    cdef char *block
    cdef void *data
    cdef size_t size

    def __dealloc__(self):
        free(self.block)

    cdef int grow(self, size_t size) except -1 nogil:
        """Enlarge the memory to twice `size` bytes, keeping its contents and its alignment."""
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
        """Return a pointer to at least `size` bytes. Earlier contents are kept, but may move."""
        if size >= self.size:
            self.grow(size + 1)
        return self.data
