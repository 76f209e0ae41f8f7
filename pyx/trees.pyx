"""Grow decision trees over rows of statistics, which trees_rows.h describes.

A member is one triphone: a row, and a symbol in each of four columns (base, left, right, position).
A simple question asks whether one column's symbol is in a set. A composite question groups the
leaves of a small tree of simple ones into two classes. Fits and gains are in bits.
"""

cimport cython
from libc.math cimport INFINITY, fabs
from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport memset

import numpy as np


cdef extern from "trees_rows.h" nogil:
    ctypedef struct Layout:
        Py_ssize_t n_block, n_dim, head, width
        const double *weights
        const double *prior
        double prior_frames

    ctypedef double (*Fit)(const Layout *, const double *, const double *) noexcept nogil

    ctypedef struct RowFunctions:
        void (*combine)(double *, const double *, double, const double *, Py_ssize_t) noexcept nogil
        void (*sum)(double *, const double *, const int *, Py_ssize_t, Py_ssize_t) noexcept nogil
        Fit gaussian_fit, discrete_fit

    const RowFunctions *row_functions()
    const double TWO_PI_E
    int lowest_bit "__builtin_ctz"(uint32_t)
    int n_bits "__builtin_popcount"(uint32_t)


cdef enum:
    MAX_GROUPS = 24
    N_COLUMN = 4
    POSITION = 3
    NONE = -1

cdef enum:  # what follows a term of a composite question
    AND, OR, END

MOST_GROUPS = MAX_GROUPS
cdef double TIE = 1e-11  # fits that are relatively closer than this differ only by rounding
cdef double TINY = 1e-30


def aligned_rows(Py_ssize_t n_row, Py_ssize_t width):
    """Return rows of zeros that begin on a cache line."""
    space = np.zeros(n_row * width + 8)
    cdef const double[::1] values = space
    cdef Py_ssize_t start = -<size_t>&values[0] % 64 // 8
    return space[start : start + n_row * width].reshape(n_row, width)


cdef inline bint beats(double fit, double best) noexcept nogil:
    return fit - TIE * fabs(fit) > best


@cython.final
cdef class Criterion:
    """How well pooled statistics fit one Gaussian, or one discrete distribution, in each block.

    A floor of zero marks a padding dimension. An instance serves one thread at a time.
    """

    cdef Layout layout
    cdef const RowFunctions *vector
    cdef bint is_gaussian
    cdef const double[::1] weights
    cdef const double[:, ::1] prior, floors, fit_floors
    cdef double[:, ::1] scratch

    def __init__(self,
                 const double[::1] weights,   # (n_block,)
                 const double[:, ::1] floors,  # (n_block, n_dim)
                 const double[:, ::1] prior_variances=None,  # as floors; None if discrete
                 double prior_frames=0):
        cdef Py_ssize_t n_block = floors.shape[0], n_dim = floors.shape[1]
        cdef Py_ssize_t head = (n_block + 7) // 8 * 8
        self.is_gaussian = prior_variances is not None
        if not n_block or not n_dim or n_dim % 8 or weights.shape[0] != n_block:
            raise ValueError("weights and floors disagree in shape, or are not padded")
        self.weights, self.floors = weights, floors
        self.layout = Layout(n_block, n_dim, head, head + n_block * n_dim, &weights[0], NULL, 0)
        if self.is_gaussian:
            self.prior = prior_frames * np.broadcast_to(prior_variances, (n_block, n_dim)).copy()
            self.layout.prior, self.layout.prior_frames = &self.prior[0, 0], prior_frames
            self.layout.width += n_block * n_dim
            self.floors = self.fit_floors = np.where(floors, floors, 1 / TWO_PI_E)
        else:
            self.fit_floors = np.full((n_block, n_dim), TINY)
        self.scratch = aligned_rows(3, self.layout.width)
        self.vector = row_functions()

    cdef int check(self, const double[:, ::1] rows) except -1:
        if rows.shape[1] != self.layout.width:
            raise ValueError(f"rows must hold {self.layout.width} values")
        return 0

    cdef double fit(self, const double *row) noexcept nogil:
        if self.is_gaussian:
            return self.vector.gaussian_fit(&self.layout, row, &self.fit_floors[0, 0])
        return self.vector.discrete_fit(&self.layout, row, &self.fit_floors[0, 0])

    cdef double unsplit_fit(self, const double *row) noexcept nogil:
        """What gains are measured from. Of discrete distributions, only the parent's is floored."""
        if self.is_gaussian:
            return self.fit(row)
        return self.vector.discrete_fit(&self.layout, row, &self.floors[0, 0])

    cdef double split_fit(self, const double *part, const double *whole) noexcept nogil:
        cdef double *rest = &self.scratch[0, 0]
        self.vector.combine(rest, whole, -1, part, self.layout.width)
        return self.fit(part) + self.fit(rest)

    cdef double value(self, const double *row) noexcept nogil:
        """A node's score: its fit if Gaussian, else n times its floored distribution's entropy."""
        cdef double *floored = &self.scratch[0, 0]
        cdef double count
        cdef Py_ssize_t block, k, place
        if self.is_gaussian:
            return self.fit(row)
        for block in range(self.layout.n_block):
            floored[block] = row[block]
            place = self.layout.head + block * self.layout.n_dim
            for k in range(self.layout.n_dim):
                count = max(row[place + k], row[block] * self.floors[block, k])
                floored[place + k] = count if count > row[block] * 1e-8 else 0
        return -self.fit(floored)

    cdef uint32_t partition(self, const double *rows, const int *groups, int n_group,
                            double *best) noexcept nogil:
        """Return the bits of the groups on one side of the best split; the last is on the other."""
        cdef Py_ssize_t width = self.layout.width
        cdef double *part = &self.scratch[1, 0]
        cdef double *whole = &self.scratch[2, 0]
        cdef uint32_t step, side = 0, best_side = 1
        cdef int moved
        cdef double fit, sign
        self.vector.sum(whole, rows, groups, n_group, width)
        memset(part, 0, width * sizeof(double))
        best[0] = -INFINITY
        for step in range(1, 1u << (n_group - 1)):  # a Gray code: one group moves at each step
            moved = lowest_bit(step)
            side ^= 1u << moved
            sign = 1 if side >> moved & 1 else -1
            self.vector.combine(part, part, sign, rows + groups[moved] * width, width)
            fit = self.split_fit(part, whole)
            if beats(fit, best[0]):
                best[0], best_side = fit, side
        return best_side

    def fits(self, const double[:, ::1] rows):
        """Return the fit of each row."""
        self.check(rows)
        result = np.empty(rows.shape[0])
        cdef double[::1] fits = result
        cdef Py_ssize_t i
        with nogil:
            for i in range(rows.shape[0]):
                fits[i] = self.fit(&rows[i, 0])
        return result

    def best_split(self, const double[:, ::1] rows):
        """Return the bits of the rows on the side without the last one, and the gain."""
        cdef int groups[MAX_GROUPS]
        cdef int i, n_group = rows.shape[0]
        cdef uint32_t side
        cdef double fit
        self.check(rows)
        if not 2 <= rows.shape[0] <= MAX_GROUPS:
            raise ValueError(f"can split only 2 to {MOST_GROUPS} rows")
        with nogil:
            for i in range(n_group):
                groups[i] = i
            side = self.partition(&rows[0, 0], groups, n_group, &fit)
        return side, fit - self.fit(&self.scratch[2, 0])


cdef struct Growth:
    Py_ssize_t least, most  # splits
    double threshold


cdef struct Node:
    int start, middle, stop  # its members' places in the order; those before the middle say yes
    int yes  # its first child, which the second follows; NONE in a leaf
    int question  # NONE if nothing can split it
    double gain, value


cdef struct Trial:
    uint64_t key
    double fit


cdef inline Node leaf(int start, int stop) noexcept nogil:
    return Node(start, start, stop, NONE, NONE, 0, 0)


cdef int list_leaves(const Node *nodes, int node, int *leaves, int n_leaf) noexcept nogil:
    if nodes[node].yes == NONE:
        leaves[n_leaf] = node
        return n_leaf + 1
    n_leaf = list_leaves(nodes, nodes[node].yes, leaves, n_leaf)
    return list_leaves(nodes, nodes[node].yes + 1, leaves, n_leaf)


cdef int next_to_split(const Node *nodes, int n_node, Growth growth) noexcept nogil:
    cdef int i, best = NONE
    cdef Py_ssize_t n_split = n_node // 2
    if n_split >= growth.most:
        return NONE
    for i in range(n_node):
        if nodes[i].yes == NONE and nodes[i].question != NONE and nodes[i].gain > 0:
            if best == NONE or nodes[i].gain >= nodes[best].gain:
                best = i
    if best != NONE and n_split > growth.least:
        if nodes[best].gain < growth.threshold * nodes[best].value:
            return NONE
    return best


cdef inline uint64_t scrambled(uint64_t x) noexcept nogil:
    x = (x + 1) * 0x9e3779b97f4a7c15ULL
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9ULL
    x = (x ^ x >> 27) * 0x94d049bb133111ebULL
    return x ^ x >> 31


@cython.final
cdef class Asker:
    """Finds the best simple question for a range of the members' order.

    A set of members is known by the sum of their random tags. Most questions repeat a split that
    was tried here or in an earlier node, and so cost one look-up.
    """

    cdef Criterion criterion
    cdef const double[:, ::1] rows
    cdef const int[:, ::1] symbols
    cdef const int[::1] columns
    cdef const uint8_t[:, ::1] answers
    cdef double min_occupancy
    cdef int[::1] order, chosen
    cdef Trial[::1] trials
    cdef int trial_shift
    # The range in hand, by column: the symbols present, and their members' tags and pooled rows.
    cdef int n_present[N_COLUMN]
    cdef bint is_pooled[N_COLUMN]
    cdef int[:, ::1] present, slot
    cdef uint64_t[:, ::1] tags
    cdef double[:, ::1] pools

    def __init__(self, Criterion criterion not None,
                 const double[:, ::1] rows,      # (n_member, width)
                 const int[:, ::1] symbols,      # (n_member, 4)
                 const int[::1] columns,         # (n_question,)
                 const uint8_t[:, ::1] answers,  # (n_question, n_symbol), 0 or 1
                 double min_occupancy):
        cdef Py_ssize_t n_member = rows.shape[0], n_symbol = answers.shape[1]
        criterion.check(rows)
        if (symbols.shape[0], symbols.shape[1]) != (n_member, N_COLUMN) or not n_member:
            raise ValueError("each of one or more members needs a row and four symbols")
        if columns.shape[0] != answers.shape[0]:
            raise ValueError("columns and answers disagree in shape")
        if (np.asarray(symbols).view(np.uint32).max() >= n_symbol
                or np.asarray(columns).view(np.uint32).max(initial=0) >= N_COLUMN):
            raise ValueError("a symbol or a column is out of range")
        self.criterion, self.rows, self.symbols = criterion, rows, symbols
        self.columns, self.answers, self.min_occupancy = columns, answers, min_occupancy
        self.order = np.arange(n_member, dtype=np.intc)
        self.chosen = np.empty(n_symbol, np.intc)
        self.present = np.empty((N_COLUMN, n_symbol), np.intc)
        self.slot = np.full((N_COLUMN, n_symbol), NONE, np.intc)
        self.tags = np.empty((N_COLUMN, n_symbol), np.uint64)
        self.pools = aligned_rows(N_COLUMN * min(n_symbol, n_member), rows.shape[1])
        self.trial_shift = 64 - min(18, int(16 * n_member).bit_length())
        self.trials = np.zeros(1 << (64 - self.trial_shift), "u8,f8")

    cdef void ask(self, Node *node, const double *whole) noexcept nogil:
        """Give the node the first of its best questions, and the gain."""
        cdef uint64_t tag, whole_tag = self.survey(node)
        cdef double best = -INFINITY
        cdef int question, column, i
        cdef Trial *trial
        for question in range(self.columns.shape[0]):
            column, tag = self.columns[question], 0
            for i in range(self.n_present[column]):
                tag += self.tags[column, i] * self.answers[question, self.present[column, i]]
            if tag == 0 or tag == whole_tag:
                continue
            tag = scrambled(tag) + scrambled(whole_tag - tag)
            trial = &self.trials[tag >> self.trial_shift]
            if trial.key != tag:
                trial[0] = Trial(tag, self.try_question(node, question, whole))
            if beats(trial.fit, best):
                best, node.question = trial.fit, question
        if node.question != NONE:
            node.gain = best - self.criterion.unsplit_fit(whole)

    cdef uint64_t survey(self, const Node *node) noexcept nogil:
        cdef uint64_t tag, whole_tag = 0
        cdef int column, i, symbol
        for column in range(N_COLUMN):
            for i in range(self.n_present[column]):
                self.slot[column, self.present[column, i]] = NONE
            self.n_present[column], self.is_pooled[column] = 0, False
        for i in range(node.start, node.stop):
            tag = scrambled(self.order[i])
            whole_tag += tag
            for column in range(N_COLUMN):
                symbol = self.symbols[self.order[i], column]
                if self.slot[column, symbol] == NONE:
                    self.slot[column, symbol] = self.n_present[column]
                    self.present[column, self.n_present[column]] = symbol
                    self.tags[column, self.n_present[column]] = 0
                    self.n_present[column] += 1
                self.tags[column, self.slot[column, symbol]] += tag
        return whole_tag

    cdef const double *pooled(self, const Node *node, int column) noexcept nogil:
        """Return one row for each symbol that is present in the column."""
        cdef Py_ssize_t width = self.rows.shape[1], i, slot
        cdef double *pools = &self.pools[column * (self.pools.shape[0] // N_COLUMN), 0]
        if not self.is_pooled[column]:
            self.is_pooled[column] = True
            memset(pools, 0, self.n_present[column] * width * sizeof(double))
            for i in range(node.start, node.stop):
                slot = self.slot[column, self.symbols[self.order[i], column]]
                self.criterion.vector.combine(pools + slot * width, pools + slot * width,
                                              1, &self.rows[self.order[i], 0], width)
        return pools

    cdef double try_question(self, const Node *node, int question,
                             const double *whole) noexcept nogil:
        cdef int column = self.columns[question], n_present = self.n_present[column]
        cdef int i, n_yes = 0, n_chosen = 0
        cdef double *part = &self.criterion.scratch[1, 0]
        for i in range(n_present):
            n_yes += self.answers[question, self.present[column, i]]
        cdef bint rarer_answer = 2 * n_yes <= n_present
        for i in range(n_present):
            self.chosen[n_chosen] = i
            n_chosen += self.answers[question, self.present[column, i]] == rarer_answer
        self.criterion.vector.sum(
            part, self.pooled(node, column), &self.chosen[0], n_chosen, self.rows.shape[1])
        if min(part[0], whole[0] - part[0]) < self.min_occupancy:
            return -INFINITY
        return self.criterion.split_fit(part, whole)

    cdef void divide(self, Node *node) noexcept nogil:
        """Put the members that say yes to the node's question first."""
        cdef int i, member, column = self.columns[node.question]
        for i in range(node.start, node.stop):
            member = self.order[i]
            if self.answers[node.question, self.symbols[member, column]]:
                self.order[i], self.order[node.middle] = self.order[node.middle], member
                node.middle += 1

    cdef bint implies(self, int term, int other) noexcept nogil:
        """A term is twice a question's number, plus one if it is negated."""
        cdef Py_ssize_t symbol
        cdef int column = self.columns[term // 2]
        if column == POSITION or column != self.columns[other // 2]:
            return False
        for symbol in range(self.answers.shape[1]):
            if (self.answers[term // 2, symbol] != term % 2
                    and self.answers[other // 2, symbol] == other % 2):
                return False
        return True


@cython.final
cdef class Composer:
    """Finds the composite question for a range of the members' order."""

    cdef Asker asker
    cdef Criterion criterion
    cdef Growth growth
    cdef Node nodes[2 * MAX_GROUPS]  # the tree of simple questions
    cdef int classes[2 * MAX_GROUPS]  # of its nodes: 0, 1, or NONE if the leaves below differ
    cdef int path[MAX_GROUPS]
    cdef double[:, ::1] rows
    cdef int[::1] spare

    def __init__(self, Asker asker, Growth growth):
        self.asker, self.criterion, self.growth = asker, asker.criterion, growth
        self.rows = aligned_rows(2 * growth.most + 1, asker.rows.shape[1])
        self.spare = np.empty_like(asker.order)

    cdef double compose(self, Node *node, int *tokens) noexcept nogil:
        """Score the node, sort its members by its question, and return its occupancy."""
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
            # Class 1 is the side with fewer leaves, or else with the first leaf.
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
        cdef int n_node = 1, best
        cdef bint may_split
        self.add(0, root.start, root.stop, True)
        while (best := next_to_split(self.nodes, n_node, self.growth)) != NONE:
            self.asker.divide(&self.nodes[best])
            self.nodes[best].yes = n_node
            may_split = n_node // 2 + 1 < self.growth.most
            self.add(n_node, self.nodes[best].start, self.nodes[best].middle, may_split)
            self.add(n_node + 1, self.nodes[best].middle, self.nodes[best].stop, may_split)
            n_node += 2

    cdef void add(self, int node, int start, int stop, bint may_split) noexcept nogil:
        cdef double *row = &self.rows[node, 0]
        self.nodes[node] = leaf(start, stop)
        self.criterion.vector.sum(row, &self.asker.rows[0, 0], &self.asker.order[start],
                                  stop - start, self.rows.shape[1])
        if may_split and stop - start > 1:
            self.asker.ask(&self.nodes[node], row)
            if self.growth.threshold:
                self.nodes[node].value = self.criterion.value(row)

    cdef int merge(self, int node) noexcept nogil:
        """Join siblings of one class; return how many more leaves class 1 has than class 0."""
        cdef int yes = self.nodes[node].yes, excess
        if yes != NONE:
            excess = self.merge(yes) + self.merge(yes + 1)
            if self.classes[yes] == NONE or self.classes[yes] != self.classes[yes + 1]:
                self.classes[node] = NONE
                return excess
            self.classes[node] = self.classes[yes]
        return 2 * self.classes[node] - 1

    cdef int *write(self, int node, int depth, int yes_class, int *tokens) noexcept nogil:
        """Write the path to each leaf of the class, less implied terms; return the tokens' end."""
        cdef int i, later
        if self.classes[node] == NONE:
            for i in range(2):
                self.path[depth] = 2 * self.nodes[node].question + i
                tokens = self.write(self.nodes[node].yes + i, depth + 1, yes_class, tokens)
        elif self.classes[node] == yes_class:
            for i in range(depth):
                for later in range(i + 1, depth):
                    if self.asker.implies(self.path[later], self.path[i]):
                        break
                else:
                    tokens[0] = 3 * self.path[i] + (OR if i == depth - 1 else AND)
                    tokens += 1
        return tokens

    cdef void sort(self, Node *node, const int *leaves, int n_leaf, int yes_class) noexcept nogil:
        cdef int i, place, n_no = 0
        for i in range(n_leaf):
            for place in range(self.nodes[leaves[i]].start, self.nodes[leaves[i]].stop):
                if self.classes[leaves[i]] == yes_class:
                    self.asker.order[node.middle] = self.asker.order[place]
                    node.middle += 1
                else:
                    self.spare[n_no] = self.asker.order[place]
                    n_no += 1
        for i in range(n_no):
            self.asker.order[node.middle + i] = self.spare[i]


def grow(Asker asker not None, simple, composite):
    """Grow a tree. `simple` and `composite` hold the least and most splits, and the threshold.

    Return, for the nodes in order of creation: the first child or -1; the gain, or a leaf's value;
    the occupancy; and the question's tokens, padded with -1. A token is three times a term, plus
    0 before another term, 1 before another conjunction, or 2 at the end.
    """
    cdef Growth inner = Growth(simple[0], simple[1], simple[2])
    cdef Growth outer = Growth(composite[0], composite[1], composite[2])
    if not 0 <= inner.most < MAX_GROUPS or outer.most < 0:
        raise ValueError("the number of splits is out of range")
    cdef Composer composer = Composer(asker, inner)
    cdef int n_member = asker.rows.shape[0], n_node = 1, best, i
    cdef Py_ssize_t most_nodes = 2 * min(outer.most, n_member - 1) + 1
    fields = [(name, np.intc) for name in ("start", "middle", "stop", "yes", "question")]
    table = np.empty(most_nodes, np.dtype([*fields, ("gain", "f8"), ("value", "f8")], align=True))
    occupancy = np.empty(most_nodes)
    questions = np.full((most_nodes, (inner.most + 1) // 2 * inner.most + 1), NONE, np.intc)
    cdef Node[::1] nodes = table
    cdef double[::1] frames = occupancy
    cdef int[:, ::1] tokens = questions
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
    table = table[:n_node]
    scores = np.where(table["yes"] == NONE, table["value"], table["gain"])
    return table["yes"], scores, occupancy[:n_node], questions[:n_node]
