# Sort the frames of a chunk by the senone that needs them.
#
# A state lasts only a few frames, so it uses few lanes of a block of consecutive frames. The frames
# of one senone from a whole chunk fill every lane, and its Gaussians are fetched from memory once.

@cython.final
cdef class SenoneFrames:
    """Holds a list of frames for each senone, and a value for each item of those lists.

    Build the lists in two rounds, which must give the same frames: first call `count`, then `allot`
    once, and then `add`. Every list has BLOCK spare items before and after it, so that a whole
    block may be read or written at any item.
    """

    cdef const float[:, ::1] features  # (n_frame, n_dim): all the frames of the chunk
    cdef int64_t[::1] starts, ends     # (n_senone,): the items of each senone's list
    cdef int32_t *frames               # each item's row in `features`
    cdef float *values
    cdef Buffer frame_buffer, value_buffer

    def __init__(self, features, Py_ssize_t n_senone):
        self.features = features
        self.starts, self.ends = np.zeros((2, n_senone), np.int64)
        self.frame_buffer, self.value_buffer = Buffer(), Buffer()

    cdef void clear(self) noexcept nogil:
        self.ends[:] = 0

    cdef inline void count(self, int32_t senone, Py_ssize_t n_frame) noexcept nogil:
        self.ends[senone] += n_frame

    cdef int allot(self) except -1 nogil:
        """Give each senone an empty list, with room for the frames that were counted."""
        cdef Py_ssize_t n_item = BLOCK, senone, n_frame
        for senone in range(self.ends.shape[0]):
            n_frame = self.ends[senone]
            self.starts[senone] = self.ends[senone] = n_item
            n_item += n_frame + BLOCK if n_frame else 0
        self.frames = <int32_t *>self.frame_buffer.reserve(n_item * sizeof(int32_t))
        self.values = <float *>self.value_buffer.reserve(n_item * sizeof(float))
        return 0

    cdef inline Py_ssize_t add(self, int32_t senone, int32_t first, int32_t n_frame) noexcept nogil:
        """Append consecutive frames to a senone's list, and return the first one's item."""
        cdef Py_ssize_t item = self.ends[senone]
        cdef int32_t *frames = self.frames + item
        cdef int32_t end = first + n_frame
        self.ends[senone] += n_frame
        while first < end:  # whole blocks are faster to write than a varying number of items
            count_up(frames, first)
            frames, first = frames + BLOCK, first + BLOCK
        return item

    cdef inline Py_ssize_t point_to_block(self, Py_ssize_t senone, Py_ssize_t first,
                                          const float **rows) noexcept nogil:
        """Point `rows` to a block of a senone's frames, from item `first`. Return their number.

        If the list ends within the block, its last frame is repeated.
        """
        cdef Py_ssize_t n_frame = min(<Py_ssize_t>BLOCK, self.ends[senone] - first), i
        for i in range(BLOCK):
            rows[i] = &self.features[self.frames[first + min(i, n_frame - 1)], 0]
        for i in range(first + BLOCK, min(first + 2 * BLOCK, self.ends[senone])):
            prefetch(&self.features[self.frames[i], 0], 0, self.features.shape[1])
        return n_frame
