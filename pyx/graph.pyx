"""Expand sentences into graphs of phones, with exact contexts on every branch."""

import numpy as np

cimport cython
from libc.stdint cimport int32_t, int64_t

include "checks.pxi"

cdef enum:
    ANY = -1  # the context of a phone whose model does not depend on that neighbour
    # The positions of a phone in its word. SINGLE is the only phone of a word.
    BEGIN = 0
    END = 1
    INSIDE = 2
    SINGLE = 3

cdef enum:  # the columns of a node
    BASE
    LEFT
    RIGHT
    POSITION
    PRONUNCIATION
    SLOT
    N_COLUMN


@cython.final
cdef class Builder:
    """Builds the phone graphs of sentences over one vocabulary.

    A sentence is a sequence of slots. Each slot holds one word, which has one or more
    pronunciations. A node is one phone with a particular left and right context, so a phone at the
    edge of a word gets a node for each possible neighbour. A link joins two nodes whose contexts
    agree.

    The nodes and the links are each built in two rounds. The first round only counts them. The
    second round (`fills`) writes them into arrays of that size.
    """

    cdef const int32_t[::1] word_starts   # (n_word + 1,): into the pronunciations
    cdef const double[::1] word_skips     # (n_word,): the weight of skipping the word, or 0
    cdef const int32_t[::1] phone_starts  # (n_pronunciation + 1,): into `phones`
    cdef const double[::1] weights        # (n_pronunciation,)
    cdef const int32_t[::1] phones
    # (n_phone,): what each phone counts as when it is another phone's context.
    cdef const int32_t[::1] contexts
    cdef const unsigned char[::1] varies  # (n_phone,): whether its model depends on context
    cdef int32_t silence
    cdef bint single_ignores_right

    cdef const int32_t[::1] words         # (n_slot,)
    cdef Py_ssize_t first_slot, end_slot  # of the current sentence
    cdef bint fills
    # (2, n_phone): the current slot's possible left contexts and right contexts.
    cdef int32_t[:, ::1] sides
    cdef int32_t[:, ::1] nodes
    cdef int64_t[::1] slot_starts         # (n_slot + 1,): into `nodes`
    cdef Py_ssize_t n_node, n_link
    cdef int32_t[::1] link_steps
    cdef double[::1] link_weights, entries

    def __init__(self, word_starts, word_skips, phone_starts, weights, phones, contexts, varies,
                 int silence, bint single_ignores_right):
        self.word_starts, self.word_skips = word_starts, word_skips
        self.phone_starts, self.weights, self.phones = phone_starts, weights, phones
        self.contexts, self.varies, self.silence = contexts, varies.view(np.uint8), silence
        self.single_ignores_right = single_ignores_right
        check_starts(word_starts, len(weights), "word_starts", 1)
        check_starts(phone_starts, len(phones), "phone_starts", 1)
        check_range(np.concatenate([phones, contexts, [silence]]), len(varies), "phones")
        if (len(word_starts), len(phone_starts), len(contexts)) != (
                len(word_skips) + 1, len(weights) + 1, len(varies)):
            raise ValueError("the vocabulary's arrays disagree in shape")
        self.sides = np.empty((2, len(varies)), np.int32)

    def build(self, const int32_t[::1] words, const int64_t[::1] sentence_starts):
        """Build the graphs of sentences whose word numbers lie end to end in `words`.

        Return node_starts, nodes, entries, exits, link_starts, link_steps and link_weights. `nodes`
        is (n_node, N_COLUMN). The class Graphs in states.pxi describes the other arrays.
        """
        cdef Py_ssize_t n_sentence = sentence_starts.shape[0] - 1, sentence, node, slot
        check_starts(sentence_starts, words.shape[0], "sentence_starts")
        check_range(words, self.word_skips.shape[0], "words")
        self.words, self.slot_starts = words, np.empty(words.shape[0] + 1, np.int64)
        self.n_node = self.n_link = 0
        for self.fills in False, True:
            self.nodes, self.n_node = np.empty((self.n_node, N_COLUMN), np.int32), 0
            with nogil:
                for sentence in range(n_sentence):
                    self.first_slot = sentence_starts[sentence]
                    self.end_slot = sentence_starts[sentence + 1]
                    for slot in range(self.first_slot, self.end_slot):
                        self.add_slot(slot)
        self.slot_starts[words.shape[0]] = self.n_node
        cdef double[::1] exits = np.zeros(self.n_node)
        cdef int64_t[::1] link_starts = np.zeros(self.n_node + 1, np.int64)
        self.entries = np.zeros(self.n_node)
        for self.fills in False, True:
            self.link_steps = np.empty(self.n_link, np.int32)
            self.link_weights, self.n_link = np.empty(self.n_link), 0
            with nogil:
                for sentence in range(n_sentence):
                    slot, self.end_slot = sentence_starts[sentence], sentence_starts[sentence + 1]
                    self.link_onward(-1, slot, self.silence, ANY)
                    for node in range(self.slot_starts[slot], self.slot_starts[self.end_slot]):
                        exits[node] = self.link(node)
                        link_starts[node + 1] = self.n_link
        node_starts = np.asarray(self.slot_starts)[np.asarray(sentence_starts)]
        return node_starts, *map(np.asarray, (
            self.nodes, self.entries, exits, link_starts, self.link_steps, self.link_weights))

    cdef inline int32_t edge(self, int32_t pronunciation, bint last) noexcept nogil:
        """Return the context that a pronunciation's first or last phone gives its neighbour."""
        return self.contexts[self.phones[self.phone_starts[pronunciation + last] - last]]

    cdef int neighbours(self, Py_ssize_t slot, int step, int32_t *contexts) noexcept nogil:
        """Write the possible contexts on one side of a slot to `contexts`. Return their number.

        `step` is -1 for the left side and 1 for the right. If a neighbouring word may be skipped,
        the word beyond it counts too. Beyond the ends of the sentence, the context is silence.
        """
        cdef int n_context = 0
        cdef int32_t word, pronunciation
        slot += step
        while self.first_slot <= slot < self.end_slot:
            word = self.words[slot]
            for pronunciation in range(self.word_starts[word], self.word_starts[word + 1]):
                n_context = add_new(contexts, n_context, self.edge(pronunciation, step < 0))
            if self.word_skips[word] == 0:
                return n_context
            slot += step
        return add_new(contexts, n_context, self.silence)

    cdef void add_slot(self, Py_ssize_t slot) noexcept nogil:
        """Add a node for each phone of each pronunciation in a slot, in each possible context."""
        cdef int n_before = self.neighbours(slot, -1, &self.sides[0, 0])
        cdef int n_after = self.neighbours(slot, 1, &self.sides[1, 0])
        cdef int32_t word = self.words[slot], pronunciation, first, last, p, position, phone
        cdef int32_t left, right
        cdef int n_left, n_right, i, j
        cdef bint ignores_left, ignores_right
        self.slot_starts[slot] = self.n_node
        for pronunciation in range(self.word_starts[word], self.word_starts[word + 1]):
            first, last = self.phone_starts[pronunciation], self.phone_starts[pronunciation + 1] - 1
            for p in range(first, last + 1):
                phone = self.phones[p]
                position = (SINGLE if p == last else BEGIN) if p == first else (
                    END if p == last else INSIDE)
                ignores_left = not self.varies[phone]
                ignores_right = ignores_left or (position == SINGLE and self.single_ignores_right)
                n_left = n_before if p == first and not ignores_left else 1
                n_right = n_after if p == last and not ignores_right else 1
                for i in range(n_left):
                    left = self.sides[0, i] if p == first else self.contexts[self.phones[p - 1]]
                    for j in range(n_right):
                        right = self.sides[1, j] if p == last else self.contexts[self.phones[p + 1]]
                        if self.fills:
                            set_node(&self.nodes[self.n_node, 0], phone,
                                     ANY if ignores_left else left, ANY if ignores_right else right,
                                     position, pronunciation, slot)
                        self.n_node += 1

    cdef double link(self, Py_ssize_t node) noexcept nogil:
        """Add a node's links, and return its weight for ending the sentence."""
        cdef const int32_t *own = &self.nodes[node, 0]
        cdef Py_ssize_t target = node + 1, end = self.slot_starts[own[SLOT] + 1]
        if own[POSITION] == END or own[POSITION] == SINGLE:
            return self.link_onward(node, own[SLOT] + 1, self.contexts[own[BASE]], own[RIGHT])
        # Skip this phone's nodes for other left contexts.
        while self.nodes[target, POSITION] == BEGIN:
            target += 1
        self.add_link(node, target, 1)
        while (self.nodes[target, POSITION] == END and target + 1 < end
               and self.nodes[target + 1, POSITION] == END):
            target += 1
            self.add_link(node, target, 1)
        return 0

    cdef double link_onward(self, Py_ssize_t node, Py_ssize_t slot, int32_t left,
                            int32_t right) noexcept nogil:
        """Link the last node of a word to the matching first nodes of the words from `slot` on.

        `node` is -1 for the start of the sentence. `left` is the context that the node gives to the
        next phone, and `right` is the context that it expects. Return the node's weight for ending
        the sentence, which is above 0 only if all the remaining words may be skipped.
        """
        cdef double skipped = 1
        cdef const int32_t *other
        cdef Py_ssize_t target
        while slot < self.end_slot and skipped > 0:
            for target in range(self.slot_starts[slot], self.slot_starts[slot + 1]):
                other = &self.nodes[target, 0]
                if ((other[POSITION] == BEGIN or other[POSITION] == SINGLE)
                        and (other[LEFT] == ANY or other[LEFT] == left)
                        and (right == ANY or right == self.contexts[other[BASE]])):
                    self.add_link(node, target, skipped * self.weights[other[PRONUNCIATION]])
            skipped *= self.word_skips[self.words[slot]]
            slot += 1
        return skipped if right == ANY or right == self.silence else 0

    cdef inline void add_link(self, Py_ssize_t node, Py_ssize_t target,
                              double weight) noexcept nogil:
        """Add a link from `node` to `target`. If `node` is -1, set the target's entry weight."""
        if node < 0:
            self.entries[target] = weight
            return
        if self.fills:
            self.link_steps[self.n_link], self.link_weights[self.n_link] = target - node, weight
        self.n_link += 1


cdef inline int add_new(int32_t *contexts, int n_context, int32_t context) noexcept nogil:
    """Append `context` to the list unless it is there already. Return the list's new length."""
    cdef int i
    for i in range(n_context):
        if contexts[i] == context:
            return n_context
    contexts[n_context] = context
    return n_context + 1


cdef inline void set_node(int32_t *node, int32_t base, int32_t left, int32_t right,
                          int32_t position, int32_t pronunciation, int32_t slot) noexcept nogil:
    node[BASE], node[LEFT], node[RIGHT], node[POSITION] = base, left, right, position
    node[PRONUNCIATION], node[SLOT] = pronunciation, slot
