# Sort the frames of a chunk by the senone that needs them.
#
# A state lasts only a few frames, so it uses few lanes of a block of consecutive frames. The frames
# of one senone from a whole chunk fill every lane, and its Gaussians are fetched from memory once.

@cython.final
cdef class SenoneFrames:
    """Holds a list of frames for each senone, and a value for each item of those lists.

    The lists lie end to end. Build them in two rounds, which must give the same senones: first call
    `count`, then `allot` once, and then `add`.
    """

    cdef const float[:, ::1] features  # (n_frame, n_dim): all the frames of the chunk
    cdef int64_t[::1] starts           # (n_senone + 1,): the first item of each senone
    cdef int64_t[::1] next_items       # (n_senone,): where `add` continues each list
    cdef Py_ssize_t n_item
    cdef int32_t *frames               # (n_item,): each item's row in `features`
    cdef float *values                 # (n_item,), with BLOCK spare values on either side
    cdef Buffer frame_buffer, value_buffer

    def __init__(self, features, Py_ssize_t n_senone):
        self.features = features
        self.starts = np.zeros(n_senone + 1, np.int64)
        self.next_items = np.empty(n_senone, np.int64)
        self.frame_buffer, self.value_buffer = Buffer(), Buffer()

    cdef inline void count(self, int32_t senone, Py_ssize_t n_frame) noexcept nogil:
        self.starts[senone + 1] += n_frame

    cdef int allot(self) except -1 nogil:
        """Give each senone room for the frames that were counted."""
        cdef Py_ssize_t senone
        for senone in range(self.next_items.shape[0]):
            self.next_items[senone] = self.starts[senone]
            self.starts[senone + 1] += self.starts[senone]
        self.n_item = self.starts[self.next_items.shape[0]]
        self.frames = <int32_t *>self.frame_buffer.reserve(self.n_item * sizeof(int32_t))
        self.values = <float *>self.value_buffer.reserve((self.n_item + 2 * BLOCK) * sizeof(float))
        self.values += BLOCK
        return 0

    cdef inline float *add(self, int32_t senone, Py_ssize_t first,
                           Py_ssize_t n_frame) noexcept nogil:
        """Append consecutive frames to a senone's list, and return the place for their values."""
        cdef Py_ssize_t item = self.next_items[senone], i
        for i in range(n_frame):
            self.frames[item + i] = first + i
        self.next_items[senone] += n_frame
        return self.values + item

    cdef inline Py_ssize_t point_to_block(self, Py_ssize_t senone, Py_ssize_t first,
                                          const float **rows) noexcept nogil:
        """Point `rows` to a block of a senone's frames, from item `first`. Return their number.

        If the list ends within the block, its last frame is repeated.
        """
        cdef Py_ssize_t n_frame = min(<Py_ssize_t>BLOCK, self.starts[senone + 1] - first), i
        for i in range(BLOCK):
            rows[i] = &self.features[self.frames[first + min(i, n_frame - 1)], 0]
        for i in range(first + n_frame, min(first + n_frame + BLOCK, self.n_item)):
            prefetch(&self.features[self.frames[i], 0], 0, self.features.shape[1])
        return n_frame
