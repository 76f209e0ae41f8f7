"""Kernels for grapheme-to-phoneme conversion with a joint-sequence model.

A graphone is one letter together with the phones that it stands for, of which there may be none.
`Lattices` aligns spellings with pronunciations, to divide them into graphones for training.
`BeamSearch` finds the most probable graphones for a new spelling.
"""

import numpy as np

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t

include "checks.pxi"


@cython.final
cdef class Lattices:
    """Represents every way to divide each word's phones among its letters.

    A chunk is a sequence of consecutive phones, and each different chunk has a number. The methods
    take a table of graphone probabilities. A graphone's index in it is (letter * n_chunk + chunk)
    modulo the table's length. Let p be that probability, for a word of L letters and P phones:

        alpha[0, 0] = 1,  alpha[i+1, j] = sum over k of alpha[i, j-k] p(letter i, phones j-k to j)
        beta[L, P] = 1,   beta[i, j]    = sum over k of p(letter i, phones j to j+k) beta[i+1, j+k]
    """

    cdef const int32_t[::1] letters
    cdef const int64_t[::1] letter_starts  # (n_word + 1,)
    # (n_phone + 1, max_phones + 1): the number of the chunk with each first phone and length.
    cdef const int32_t[:, ::1] chunks
    cdef const int64_t[::1] phone_starts   # (n_word + 1,)
    cdef int64_t n_chunk
    cdef double[:, ::1] alpha, beta

    def __init__(self, letters, letter_starts, chunks, phone_starts, int64_t n_chunk):
        self.letters, self.letter_starts = letters, letter_starts
        self.chunks, self.phone_starts, self.n_chunk = chunks, phone_starts, n_chunk
        check_starts(letter_starts, len(letters), "letter_starts")
        check_starts(phone_starts, len(chunks) - 1, "phone_starts")
        check_range(letters, 1 << 31, "letters")
        check_range(chunks, n_chunk, "chunks")
        if len(letter_starts) != len(phone_starts) or not chunks.shape[1]:
            raise ValueError("the letters and the phones disagree in shape")
        shape = [np.diff(starts).max(initial=0) + 1 for starts in (letter_starts, phone_starts)]
        self.alpha, self.beta = np.empty(shape), np.empty(shape)

    cdef inline Py_ssize_t place(self, Py_ssize_t word, Py_ssize_t i, Py_ssize_t j, Py_ssize_t k,
                                 Py_ssize_t size) noexcept nogil:
        """Return the table index for a word's letter `i` with the `k` phones from phone `j` on."""
        cdef int64_t key = (self.letters[self.letter_starts[word] + i] * self.n_chunk
                            + self.chunks[self.phone_starts[word] + j, k])
        return key if key < size else key % size

    cdef double backward(self, Py_ssize_t word, const double[::1] table,
                         bint best_path) noexcept nogil:
        """Compute beta for a word, and return the word's probability.

        With `best_path`, take the maximum in place of each sum.
        """
        cdef Py_ssize_t n_letter = self.letter_starts[word + 1] - self.letter_starts[word], i, j, k
        cdef Py_ssize_t n_phone = self.phone_starts[word + 1] - self.phone_starts[word]
        cdef double total, onward
        for j in range(n_phone + 1):
            self.beta[n_letter, j] = j == n_phone
        for i in range(n_letter - 1, -1, -1):
            for j in range(n_phone + 1):
                total = 0
                for k in range(min(self.chunks.shape[1], n_phone - j + 1)):
                    if self.beta[i + 1, j + k] > 0:
                        onward = (table[self.place(word, i, j, k, table.shape[0])]
                                  * self.beta[i + 1, j + k])
                        total = max(total, onward) if best_path else total + onward
                self.beta[i, j] = total
        return self.beta[0, 0]

    def expected_counts(self, const double[::1] table):
        """Return the expected count of each graphone over all alignments: the E step of EM."""
        cdef Py_ssize_t word, n_letter, n_phone, i, j, k, place
        cdef double total, step
        cdef double[::1] counts = np.zeros(check_table(table))
        with nogil:
            for word in range(self.letter_starts.shape[0] - 1):
                total = self.backward(word, table, False)
                if not total > 1e-300:
                    continue
                n_letter = self.letter_starts[word + 1] - self.letter_starts[word]
                n_phone = self.phone_starts[word + 1] - self.phone_starts[word]
                for i in range(n_letter + 1):
                    for j in range(n_phone + 1):
                        self.alpha[i, j] = 0
                self.alpha[0, 0] = 1 / total
                for i in range(n_letter):
                    for j in range(n_phone + 1):
                        if self.alpha[i, j] == 0:
                            continue
                        for k in range(min(self.chunks.shape[1], n_phone - j + 1)):
                            place = self.place(word, i, j, k, table.shape[0])
                            step = self.alpha[i, j] * table[place]
                            self.alpha[i + 1, j + k] += step
                            counts[place] += step * self.beta[i + 1, j + k]
        return np.asarray(counts)

    def best_chunks(self, const double[::1] table):
        """Return the chunk that each letter gets in the best alignment of its word.

        The letters of a word that cannot be aligned get -1.
        """
        cdef Py_ssize_t size = check_table(table), word, first, n_phone, i, j, k, chosen
        cdef double best, onward
        cdef int32_t[::1] result = np.full(self.letters.shape[0], -1, np.int32)
        with nogil:
            for word in range(self.letter_starts.shape[0] - 1):
                if not self.backward(word, table, True) > 0:
                    continue
                first, j = self.letter_starts[word], 0
                n_phone = self.phone_starts[word + 1] - self.phone_starts[word]
                for i in range(self.letter_starts[word + 1] - first):
                    best, chosen = 0, 0
                    for k in range(min(self.chunks.shape[1], n_phone - j + 1)):
                        onward = table[self.place(word, i, j, k, size)] * self.beta[i + 1, j + k]
                        # Alignments can tie, as with a doubled letter. The tolerance keeps rounding
                        # from deciding the tie, so the same one always wins.
                        if onward > 0 and onward >= best * (1 - 1e-9):
                            best, chosen = onward, k
                    result[first + i] = self.chunks[self.phone_starts[word] + j, chosen]
                    j += chosen
        return np.asarray(result)


cdef Py_ssize_t check_table(const double[::1] table) except -1:
    if not table.shape[0]:
        raise ValueError("the table is empty")
    return table.shape[0]


ctypedef struct Path:
    float score
    int32_t node      # the model's longest n-gram that matches the end of the path
    # The index of the path that this one extends, among those of the previous letter.
    int32_t previous


@cython.final
cdef class BeamSearch:
    """Finds the likeliest graphones for spellings, in an NgramModel of graphones."""

    cdef const int32_t[::1] child_starts, symbols, suffixes
    cdef const float[::1] log_probabilities, back_offs
    # (n_letter + 1,): the first symbol of each letter. A letter's graphones have consecutive symbol
    # numbers.
    cdef const int32_t[::1] symbol_starts
    cdef int32_t start, end

    def __init__(self, model, symbol_starts, int32_t start, int32_t end):
        self.child_starts, self.symbols = model.child_starts(), model.symbols
        self.log_probabilities, self.back_offs = model.log_probabilities, model.back_offs
        self.suffixes, self.symbol_starts = model.suffixes, symbol_starts
        self.start, self.end = start, end
        n_node, n_symbol = len(model.symbols), self.child_starts[1] - 1
        arrays = model.suffixes, model.log_probabilities, model.back_offs, self.child_starts[1:]
        if {*map(len, arrays)} != {n_node}:
            raise ValueError("the model's arrays disagree in shape")
        check_starts(np.asarray(self.child_starts) - 1, n_node - 1, "child_starts")
        check_range(model.symbols, n_symbol, "symbols")
        check_range([start, end], n_symbol, "start or end")
        check_range(symbol_starts, n_symbol + 1, "symbol_starts")
        check_range(model.suffixes, n_node, "suffixes")
        if (model.suffixes[1:] >= np.arange(1, n_node)).any():
            raise ValueError("a suffix is no shorter than its n-gram")

    def search(self, const int32_t[::1] letters, Py_ssize_t width, float margin):
        """Return the best paths for a spelling: their log probabilities, and their graphones.

        The graphones are (n_path, n_letter). After each letter, at most `width` paths are kept, and
        only those whose log probability is within `margin` of the best.
        """
        check_range(letters, self.symbol_starts.shape[0] - 1, "letters")
        if width < 1:
            raise ValueError("width must be positive")
        cdef Py_ssize_t n_letter = letters.shape[0], n_path = 1, i, path, place
        cdef int32_t[:, ::1] memory = np.empty((n_letter + 2, 3 * width), np.int32)
        cdef int64_t[::1] seen = np.zeros(self.child_starts[1], np.int64)
        cdef Path *paths = <Path *>&memory[0, 0]
        cdef int32_t[:, ::1] graphones = np.empty((width, n_letter), np.int32)
        cdef float[::1] scores = np.empty(width, np.float32)
        cdef int32_t first, end
        with nogil:
            paths[0] = Path(0, 1 + self.start, 0)
            for i in range(n_letter + 1):
                first = self.symbol_starts[letters[i]] if i < n_letter else self.end
                end = self.symbol_starts[letters[i] + 1] if i < n_letter else self.end + 1
                n_path = self.extend(paths + i * width, n_path, first, end, width, margin,
                                     &seen[0], 1 + i * width)
            for path in range(n_path):
                place = paths[(n_letter + 1) * width + path].previous
                scores[path] = paths[(n_letter + 1) * width + path].score
                for i in range(n_letter, 0, -1):
                    graphones[path, i - 1] = self.symbols[paths[i * width + place].node]
                    place = paths[i * width + place].previous
        return np.asarray(scores[:n_path]), np.asarray(graphones[:n_path])

    cdef Py_ssize_t extend(self, Path *old, Py_ssize_t n_old, int32_t first, int32_t end,
                           Py_ssize_t width, float margin, int64_t *seen,
                           int64_t stamp) noexcept nogil:
        """Extend each of the `n_old` paths by each symbol from `first` up to `end`.

        The best new paths are written at `old + width`, best first. Return their number. `seen`
        marks the symbols that a path has already been extended by, so that backing off to a shorter
        n-gram does not score them again. `stamp` makes the marks of each call different.
        """
        cdef Path *new = old + width
        cdef Py_ssize_t n_new = 0, path, child, place
        cdef int32_t node
        cdef float base, score, floor = -INFINITY
        for path in range(n_old):
            node, base = old[path].node, old[path].score
            while base > floor:
                child = self.first_child(node, first)
                while child < self.child_starts[node + 1] and self.symbols[child] < end:
                    score = base + self.log_probabilities[child]
                    if seen[self.symbols[child]] != stamp + path and score > floor:
                        n_new = place = min(n_new + 1, width)
                        while place > 1 and new[place - 2].score < score:
                            new[place - 1] = new[place - 2]
                            place -= 1
                        new[place - 1] = Path(score, child, path)
                        floor = new[0].score - margin
                        if n_new == width:
                            floor = max(floor, new[width - 1].score)
                    # Shorter n-grams must not score it again.
                    seen[self.symbols[child]] = stamp + path
                    child += 1
                if not node:
                    break
                node, base = self.suffixes[node], base + self.back_offs[node]
        while n_new and new[n_new - 1].score < floor:
            n_new -= 1
        return n_new

    cdef inline Py_ssize_t first_child(self, int32_t node, int32_t symbol) noexcept nogil:
        """Return the node's first child whose symbol is at least `symbol`, by binary search."""
        cdef Py_ssize_t low = self.child_starts[node], high = self.child_starts[node + 1], middle
        while low < high:
            middle = (low + high) // 2
            if self.symbols[middle] < symbol:
                low = middle + 1
            else:
                high = middle
        return low
