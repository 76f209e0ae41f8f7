"""The anchor search: find roughly where the words of an imperfect text lie in a long recording.

The search uses only the states of the context-independent phones. `costs` is (n_frame, n_column),
with one column for each such state. A cost says how much worse the state scores than the frame's
best state. The cost of a path is the sum over its frames. A path spends at least one frame in each
of its states.
"""

import tempfile

import numpy as np

from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t

include "checks.pxi"

# One 64-bit integer holds two values for each state. The high bits are the cost of the best path to
# the state. The low FRAME_BITS are the frame at which that path's current phone or word began. So
# one `min` selects both values, without a branch.
cdef enum:
    FRAME_BITS = 25
    FRAME_MASK = (1 << FRAME_BITS) - 1

# The cost of a state that no path has reached.
cdef int64_t UNREACHED = <int64_t>1 << 36

# Bits of a back-pointer, which records how the best paths reached a gap at one time. The low 12
# bits hold the length in frames of the word that ended there.
cdef enum:
    MAX_WORD_FRAMES = (1 << 12) - 1
    WORD_ENDED = 1 << 12    # the path in `clean` came from the end of the previous word
    EDIT_OPENED = 1 << 13   # the path in `edit` came from `clean`
    # The path in `edit` came from the previous gap, by skipping a word.
    WORD_SKIPPED = 1 << 14
    EDIT_IS_BEST = 1 << 15


cdef class BackPointers:
    """A long array that is written from first to last, and then read from last to first.

    At most `capacity` items are in memory. The earlier ones wait in a temporary file.
    """

    cdef uint16_t[::1] items
    cdef int64_t first, end  # the part of the whole array that is in `items`
    cdef object file

    def __init__(self, Py_ssize_t capacity):
        self.items = np.empty(capacity, np.uint16)

    def __dealloc__(self):
        if self.file is not None:
            self.file.close()

    cdef uint16_t *extend(self, Py_ssize_t n_item) except NULL nogil:
        """Return the place of the next `n_item` items, which must not exceed the capacity."""
        if self.end + n_item - self.first > self.items.shape[0]:
            with gil:
                self.file = self.file or tempfile.TemporaryFile()
                self.file.write(np.asarray(self.items[:self.end - self.first]))
            self.first = self.end
        self.end += n_item
        return &self.items[self.end - n_item - self.first]

    cdef int at(self, int64_t index) except -1 nogil:
        """Return an item. No later item may be asked for afterwards."""
        if index < self.first:
            self.first = max(0, index + 1 - self.items.shape[0])
            with gil:
                self.file.seek(self.first * sizeof(uint16_t))
                self.file.readinto(np.asarray(self.items))
        return self.items[index - self.first]


cdef check_frames(Py_ssize_t n_frame, int64_t cost):
    """Raise ValueError if the number of frames or a cost is too large for the packed integers."""
    if n_frame > FRAME_MASK or not 0 <= cost < 1 << 20:
        raise ValueError("there are too many frames, or a cost is out of range")


def phone_loop(const uint8_t[:, ::1] costs, Py_ssize_t n_state, int64_t phone_cost):
    """Find the sequence of phones with the lowest cost, when any phone may follow any other.

    Each phone has `n_state` adjacent columns of `costs`, and entering a phone costs `phone_cost`.
    The result is (2, n_found): the phones, and the first frame of each.
    """
    cdef Py_ssize_t n_frame = costs.shape[0], n_column = costs.shape[1], t, s, first, last, phone
    if n_state < 1 or not n_column or n_column % n_state:
        raise ValueError("the columns are no whole number of phones")
    check_frames(n_frame, phone_cost)
    cdef int64_t[::1] totals = np.full(n_column, UNREACHED << FRAME_BITS, np.int64)
    # For each time: the best phone that ends there, and the frame at which it started.
    cdef int32_t[:, ::1] endings = np.zeros((n_frame + 1, 2), np.int32)
    cdef int64_t best = 0, entry
    with nogil:
        for t in range(n_frame):
            entry = (min(best >> FRAME_BITS, UNREACHED) + phone_cost) << FRAME_BITS | t
            best = 3 * UNREACHED << FRAME_BITS
            for phone in range(n_column // n_state):
                first, last = phone * n_state, (phone + 1) * n_state - 1
                for s in range(last, first, -1):
                    totals[s] = min(totals[s], totals[s - 1]) + (<int64_t>costs[t, s] << FRAME_BITS)
                totals[first] = min(totals[first], entry) + (<int64_t>costs[t, first] << FRAME_BITS)
                if totals[last] < best:
                    best, endings[t + 1, 0] = totals[last], phone
            endings[t + 1, 1] = best & FRAME_MASK
    path, t = [], n_frame
    while t >= n_state:
        path.append((endings[t, 0], endings[t, 1]))
        t = endings[t, 1]
    return np.array(path[::-1], np.int32).reshape(-1, 2).T


cdef int64_t word_cost(const uint8_t[:, ::1] costs, const int32_t[::1] columns,
                       Py_ssize_t first_state, Py_ssize_t end_state, Py_ssize_t first,
                       Py_ssize_t end, int64_t[::1] totals) noexcept nogil:
    """Return the lowest cost of aligning one word's states with the frames `first` up to `end`.

    The states are `columns[first_state:end_state]`. `totals` is scratch space.
    """
    cdef Py_ssize_t t, s
    cdef int64_t before
    totals[first_state:end_state] = UNREACHED
    for t in range(first, end):
        before = 0 if t == first else UNREACHED
        for s in range(first_state, end_state):
            totals[s], before = min(before, totals[s]) + costs[t, columns[s]], totals[s]
    return totals[end_state - 1]


def find_words(const uint8_t[:, ::1] costs,
               const uint8_t[::1] pause_costs,   # (n_frame,)
               const int32_t[::1] columns,       # the states of all the words, in order
               const int64_t[::1] word_starts,   # (n_word + 1,): into `columns`
               const int32_t[::1] lowest,        # (n_frame + 1,): the first gap to search, by time
               const int32_t[::1] highest,       # (n_frame + 1,): the last gap to search, by time
               int64_t garbage_cost, int64_t edit_cost, Py_ssize_t frames_per_state,
               Py_ssize_t max_marks=1 << 24):    # the most back-pointers to keep in memory
    """Find the path of the words through the frames that has the lowest cost.

    Gap w is the place before word w. In a gap, a path may pause, or it may start an edit, which
    costs `edit_cost`. An edit stands for a mismatch between text and speech. It skips any number of
    words and takes any number of frames. Each of its frames costs either `garbage_cost`, the
    garbage model's cost, or the cost of a pause, whichever is less.

    For gap w, `clean` is the best cost outside an edit and `edit` the best inside one. At time t:

        clean[w] = min(clean[w] + pause, the path that ends word w-1)
        edit[w]  = min(edit[w] + min(garbage, pause), clean[w] + edit_cost, edit[w-1])

    Word w starts from the smaller of the two. Once a word has lasted `frames_per_state` frames for
    each of its states, each further frame also pays the garbage model's cost. This keeps a word
    from stretching over a steady sound, such as music.

    Return four values: each word's first and end frame (-1 for a skipped word), whether each gap
    has an edit, each word's cost, and the cost of the whole path.
    """
    cdef Py_ssize_t n_frame = costs.shape[0], n_word = word_starts.shape[0] - 1
    cdef Py_ssize_t t, w, s, first, limit, length
    cdef int64_t before, total, cost
    check_frames(n_frame, edit_cost)
    check_frames(n_frame, garbage_cost << 10)
    check_range(columns, costs.shape[1], "columns")
    check_starts(word_starts, columns.shape[0], "word_starts", 1)
    low, high = np.asarray(lowest), np.asarray(highest)
    if {len(low), len(high), pause_costs.shape[0] + 1} != {n_frame + 1}:
        raise ValueError("the costs and the band disagree in shape")
    if (low[0] or high[n_frame] != n_word or high[0] < 0 or (low[1:] > high[:n_frame]).any()
            or (np.diff(low) < 0).any() or (np.diff(high) < 0).any()):
        raise ValueError("the band must rise from the first gap to the last, without a break")
    cdef int64_t[::1] rows = np.concatenate([[0], np.cumsum(high - low + 1, dtype=np.int64)])
    cdef BackPointers marks = BackPointers(min(rows[n_frame + 1], max(max_marks, n_word + 1)))
    cdef uint16_t *row
    cdef int64_t[::1] totals = np.full(columns.shape[0], UNREACHED << FRAME_BITS, np.int64)
    cdef int64_t[::1] clean = np.full(n_word + 1, UNREACHED, np.int64), edit = clean.copy()
    cdef int32_t[:, ::1] spans = np.full((n_word, 2), -1, np.int32)
    cdef uint8_t[::1] edited = np.zeros(n_word + 1, np.uint8)
    cdef int64_t[::1] word_costs = np.zeros(n_word, np.int64)
    cdef uint16_t mark
    cdef bint in_edit
    with nogil:
        clean[0] = 0
        for t in range(n_frame + 1):
            row = marks.extend(rows[t + 1] - rows[t])
            for w in range(lowest[t], highest[t] + 1):
                mark = 0
                if w > lowest[t]:
                    total = totals[word_starts[w] - 1]
                    length = t - (total & FRAME_MASK)
                    if total >> FRAME_BITS < clean[w] and length <= MAX_WORD_FRAMES:
                        clean[w], mark = total >> FRAME_BITS, WORD_ENDED | length
                if clean[w] + edit_cost < edit[w]:
                    edit[w], mark = clean[w] + edit_cost, mark | EDIT_OPENED
                if w > lowest[t] and edit[w - 1] < edit[w]:
                    edit[w], mark = edit[w - 1], mark | WORD_SKIPPED
                row[w - lowest[t]] = mark | (EDIT_IS_BEST if edit[w] < clean[w] else 0)
            for w in range(lowest[t], highest[t] + 1 if t < n_frame else 0):
                if w < highest[t]:
                    first = word_starts[w]
                    limit = t - frames_per_state * (word_starts[w + 1] - first)
                    before = min(clean[w], edit[w]) << FRAME_BITS | t
                    for s in range(first, word_starts[w + 1]):
                        total, before = min(before, totals[s]), totals[s]
                        cost = costs[t, columns[s]] + garbage_cost * (total & FRAME_MASK <= limit)
                        totals[s] = total + (cost << FRAME_BITS)
                clean[w] += pause_costs[t]
                edit[w] += min(garbage_cost, <int64_t>pause_costs[t])
        t, w = n_frame, n_word
        in_edit = marks.at(rows[t] + w - lowest[t]) >= EDIT_IS_BEST
        while t or w or in_edit:
            mark = marks.at(rows[t] + w - lowest[t])
            edited[w] |= in_edit
            if in_edit and mark & WORD_SKIPPED:
                w -= 1
            elif in_edit and mark & EDIT_OPENED:
                in_edit = False
            elif not in_edit and mark & WORD_ENDED:
                w -= 1
                spans[w, 0], spans[w, 1] = t - (mark & MAX_WORD_FRAMES), t
                t = spans[w, 0]
                word_costs[w] = word_cost(costs, columns, word_starts[w], word_starts[w + 1], t,
                                          spans[w, 1], totals)
                in_edit = marks.at(rows[t] + w - lowest[t]) >= EDIT_IS_BEST
            else:
                t -= 1
    total = min(clean[n_word], edit[n_word])
    return np.asarray(spans), np.asarray(edited).view(bool), np.asarray(word_costs), total
