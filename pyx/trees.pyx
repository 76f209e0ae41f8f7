"""Grow the decision trees that tie triphone states.

The included files share these terms:

- A member is one triphone. It has a row of statistics, which trees_rows.h describes. It also has a
  symbol in each of four columns: base phone, left context, right context and position in the word.
- A simple question asks whether the symbol in one column belongs to a set.
- A term is a simple question or its negation.
- A composite question is an OR of ANDs of terms. It is found by growing a small tree of simple
  questions, and grouping that tree's leaves into two classes.
- A fit is the log likelihood of pooled statistics, in bits. A split's gain is its increase in fit.
- `order` is an array of all the members, in which each node's members are adjacent.
"""

cimport cython
from libc.math cimport INFINITY, fabs
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memset

from array import array

include "tables.pxi"
include "trees_statistics.pxi"
include "trees_criterion.pxi"
include "trees_questions.pxi"


cdef enum:  # what follows a term of a composite question
    AND, OR, END


cdef struct SplitLimits:
    Py_ssize_t min_splits, max_splits
    # After min_splits splits, a split must gain at least this share of its node's value.
    double threshold


cdef inline Node leaf(int start, int stop) noexcept nogil:
    return Node(start, start, stop, NONE, NONE, 0, 0)


cdef int list_leaves(const Node *nodes, int node, int *leaves, int n_leaf) noexcept nogil:
    """Append the leaves under `node` to `leaves`, which has `n_leaf` entries. Return the total."""
    if nodes[node].yes == NONE:
        leaves[n_leaf] = node
        return n_leaf + 1
    n_leaf = list_leaves(nodes, nodes[node].yes, leaves, n_leaf)
    return list_leaves(nodes, nodes[node].yes + 1, leaves, n_leaf)


cdef int next_to_split(const Node *nodes, int n_node, SplitLimits limits) noexcept nogil:
    """Return the leaf whose split gains most, or NONE if the tree should stop growing."""
    cdef int i, best = NONE
    cdef Py_ssize_t n_split = n_node // 2
    if n_split >= limits.max_splits:
        return NONE
    for i in range(n_node):
        if nodes[i].yes == NONE and nodes[i].question != NONE and nodes[i].gain > 0:
            if best == NONE or nodes[i].gain >= nodes[best].gain:
                best = i
    if best != NONE and n_split > limits.min_splits:
        if nodes[best].gain < limits.threshold * nodes[best].value:
            return NONE
    return best


@cython.final
cdef class Composer:
    """Finds the best composite question for the members of a node."""

    cdef QuestionFinder finder
    cdef Criterion criterion
    cdef SplitLimits limits
    cdef Node nodes[2 * MAX_GROUPS]  # the tree of simple questions
    cdef int classes[2 * MAX_GROUPS]  # each node's class: 0, 1, or NONE if its leaves differ
    cdef int path[MAX_GROUPS]
    cdef double[:, ::1] rows
    cdef int[::1] spare

    def __init__(self, QuestionFinder finder, SplitLimits limits):
        self.finder, self.criterion, self.limits = finder, finder.criterion, limits
        self.rows = zeros("d", (2 * limits.max_splits + 1, finder.rows.shape[1]))
        self.spare = zeros("i", (finder.order.shape[0],))

    cdef double compose(self, Node *node, int *tokens) noexcept nogil:
        """Find a node's composite question, and return the node's occupancy in frames.

        This sets the node's value and gain, and writes the question to `tokens`. It also reorders
        the node's members, so that those that answer yes come first.
        """
        cdef int leaves[MAX_GROUPS]
        cdef int i, yes_class
        cdef double fit
        self.grow(node)
        node.value = self.criterion.value(&self.rows[0, 0])
        cdef int n_leaf = list_leaves(self.nodes, 0, leaves, 0)
        cdef uint32_t side = 1, everything = (1u << n_leaf) - 1
        node.gain = self.nodes[0].gain
        if n_leaf > 2:
            side = self.criterion.partition(&self.rows[0, 0], leaves, n_leaf, &fit)
            node.gain = fit - self.criterion.unsplit_fit(&self.rows[0, 0])
        if n_leaf > 1:
            # Class 1 is the side with fewer leaves. On a tie, it is the side with the first leaf.
            if 2 * n_bits(side) - (side & 1) >= <uint32_t>n_leaf:
                side ^= everything
            for i in range(n_leaf):
                self.classes[leaves[i]] = side >> i & 1
            yes_class = self.merge(0) < 0
            tokens = self.write(0, 0, yes_class, tokens) - 1
            tokens[0] += END - OR
            self.sort(node, leaves, n_leaf, yes_class)
            node.question = 0
        return self.rows[0, 0]

    cdef void grow(self, const Node *root) noexcept nogil:
        """Grow the small tree of simple questions over the members of `root`."""
        cdef int n_node = 1, best
        cdef bint may_split
        self.add(0, root.start, root.stop, True)
        while (best := next_to_split(self.nodes, n_node, self.limits)) != NONE:
            self.finder.divide(&self.nodes[best])
            self.nodes[best].yes = n_node
            may_split = n_node // 2 + 1 < self.limits.max_splits
            self.add(n_node, self.nodes[best].start, self.nodes[best].middle, may_split)
            self.add(n_node + 1, self.nodes[best].middle, self.nodes[best].stop, may_split)
            n_node += 2

    cdef void add(self, int node, int start, int stop, bint may_split) noexcept nogil:
        """Make a leaf of the members `order[start:stop]`. If it may split, find its question."""
        cdef double *row = &self.rows[node, 0]
        self.nodes[node] = leaf(start, stop)
        self.criterion.vector.sum(row, &self.finder.rows[0, 0], &self.finder.order[start],
                                  stop - start, self.rows.shape[1])
        if may_split and stop - start > 1:
            self.finder.find_question(&self.nodes[node], row)
            if self.limits.threshold:
                self.nodes[node].value = self.criterion.value(row)

    cdef int merge(self, int node) noexcept nogil:
        """Merge sibling leaves that have the same class, everywhere under `node`.

        Return the number of remaining leaves of class 1, minus the number of class 0.
        """
        cdef int yes = self.nodes[node].yes, excess
        if yes != NONE:
            excess = self.merge(yes) + self.merge(yes + 1)
            if self.classes[yes] == NONE or self.classes[yes] != self.classes[yes + 1]:
                self.classes[node] = NONE
                return excess
            self.classes[node] = self.classes[yes]
        return 2 * self.classes[node] - 1

    cdef int *write(self, int node, int depth, int yes_class, int *tokens) noexcept nogil:
        """Write the composite question as tokens, and return a pointer past the last token.

        Each leaf of `yes_class` gives one AND of the terms on the path from the root to that leaf.
        A term is left out if a later term on the path implies it.
        """
        cdef int i, later
        if self.classes[node] == NONE:
            for i in range(2):
                self.path[depth] = 2 * self.nodes[node].question + i
                tokens = self.write(self.nodes[node].yes + i, depth + 1, yes_class, tokens)
        elif self.classes[node] == yes_class:
            for i in range(depth):
                for later in range(i + 1, depth):
                    if self.finder.implies(self.path[later], self.path[i]):
                        break
                else:
                    tokens[0] = 3 * self.path[i] + (OR if i == depth - 1 else AND)
                    tokens += 1
        return tokens

    cdef void sort(self, Node *node, const int *leaves, int n_leaf, int yes_class) noexcept nogil:
        """Reorder a node's members so that those in leaves of `yes_class` come first."""
        cdef int i, place, n_no = 0
        for i in range(n_leaf):
            for place in range(self.nodes[leaves[i]].start, self.nodes[leaves[i]].stop):
                if self.classes[leaves[i]] == yes_class:
                    self.finder.order[node.middle] = self.finder.order[place]
                    node.middle += 1
                else:
                    self.spare[n_no] = self.finder.order[place]
                    n_no += 1
        for i in range(n_no):
            self.finder.order[node.middle + i] = self.spare[i]


def grow(QuestionFinder finder not None, simple, composite):
    """Grow a decision tree of composite questions over the finder's members.

    `simple` and `composite` are each (min_splits, max_splits, threshold). `simple` limits the small
    tree inside each question, and `composite` limits the tree that is returned.

    Return four lists, with an entry for each node in order of creation:

    - the node's yes child, or -1 for a leaf. The no child is the next node after it;
    - the gain of the node's split, or for a leaf its value;
    - the node's occupancy, in frames;
    - the tokens of the node's question. A token is 3 times a term's number, plus a code for what
      follows the term: 0 for AND, 1 for OR, and 2 for the end.
    """
    cdef SplitLimits inner = SplitLimits(simple[0], simple[1], simple[2])
    cdef SplitLimits outer = SplitLimits(composite[0], composite[1], composite[2])
    if not 0 <= inner.max_splits < MAX_GROUPS or outer.max_splits < 0:
        raise ValueError("the number of splits is out of range")
    cdef Composer composer = Composer(finder, inner)
    cdef int n_member = finder.rows.shape[0], n_node = 1, best, i
    cdef Py_ssize_t max_nodes = 2 * min(outer.max_splits, n_member - 1) + 1
    cdef Py_ssize_t max_tokens = (inner.max_splits + 1) // 2 * inner.max_splits + 1
    cdef Node[::1] nodes = zeros("iiiiidd", (max_nodes,))
    cdef double[::1] frames = zeros("d", (max_nodes,))
    cdef int[:, ::1] tokens = zeros("i", (max_nodes, max_tokens))
    with nogil:
        nodes[0] = leaf(0, n_member)
        frames[0] = composer.compose(&nodes[0], &tokens[0, 0])
        while (best := next_to_split(&nodes[0], n_node, outer)) != NONE:
            nodes[best].yes = n_node
            nodes[n_node] = leaf(nodes[best].start, nodes[best].middle)
            nodes[n_node + 1] = leaf(nodes[best].middle, nodes[best].stop)
            for i in range(n_node, n_node + 2):
                frames[i] = composer.compose(&nodes[i], &tokens[i, 0])
            n_node += 2
    return (
        [nodes[i].yes for i in range(n_node)],
        [nodes[i].value if nodes[i].yes == NONE else nodes[i].gain for i in range(n_node)],
        [frames[i] for i in range(n_node)],
        [[] if nodes[i].yes == NONE else listed(&tokens[i, 0]) for i in range(n_node)],
    )


cdef list listed(const int *tokens):
    """Return the tokens of one question."""
    cdef list result = [tokens[0]]
    while tokens[0] % 3 != END:
        tokens += 1
        result.append(tokens[0])
    return result
