# Find the best simple question for a set of triphones. trees.pyx defines the terms used here.

cdef enum:
    N_COLUMN = 4
    POSITION = 3
    NONE = -1


cdef struct Node:
    # The node's members are order[start:stop]. Those before `middle` answer yes.
    int start, middle, stop
    int yes  # the child for the answer yes, or NONE in a leaf. The child for no is yes + 1
    int question  # NONE if no question can split the node
    double gain, value


cdef struct ScoredSplit:  # a cache entry: the fit of a split that was scored before
    uint64_t key
    double fit


cdef struct Choice:  # a cache entry: the best question for a set of members
    uint64_t key
    int64_t question
    double gain


cdef uint64_t random_tag(uint64_t n) noexcept nogil:
    """Return the nth number of the pseudo-random generator SplitMix64."""
    n *= 0x9e3779b97f4a7c15ULL
    n = (n ^ n >> 30) * 0xbf58476d1ce4e5b9ULL
    n = (n ^ n >> 27) * 0x94d049bb133111ebULL
    return n ^ n >> 31


@cython.final
cdef class QuestionFinder:
    """Finds the simple question that best splits the members of a node.

    Question q asks about the column `columns[q]`, and `answers[q]` gives its answer for each
    symbol. A split must leave at least `min_occupancy` frames on each side.

    Each member has a random 64-bit tag, and the sum of the tags identifies a set of members. Scores
    are cached under such sums. Most questions divide the members in a way that was already scored,
    in this node or an earlier one, and so cost only one look-up.
    """

    cdef Criterion criterion
    cdef const double[:, ::1] rows
    cdef const int[:, ::1] symbols
    cdef const int[::1] columns
    cdef const uint8_t[:, ::1] answers
    cdef double min_occupancy
    cdef int[::1] order, chosen
    cdef uint64_t[::1] member_tags
    # This cache and the next are indexed by a key's leading bits. A new entry overwrites an older
    # one at the same index.
    cdef ScoredSplit[::1] splits
    cdef Choice[::1] choices
    cdef int split_shift, choice_shift
    # For each column, these hold the symbols that occur in the current node. For each such symbol,
    # they hold the sum of its members' tags and the sum of their rows.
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
        cdef Py_ssize_t n_member = rows.shape[0], n_symbol = answers.shape[1], i
        criterion.check(rows)
        if (symbols.shape[0], symbols.shape[1]) != (n_member, N_COLUMN) or not n_member:
            raise ValueError("each of one or more members needs a row and four symbols")
        if columns.shape[0] != answers.shape[0]:
            raise ValueError("columns and answers disagree in shape")
        check_table(symbols, n_symbol, "symbols")
        check_indices(columns, N_COLUMN, "columns")
        check_table(answers, 2, "answers")
        self.criterion, self.rows, self.symbols = criterion, rows, symbols
        self.columns, self.answers, self.min_occupancy = columns, answers, min_occupancy
        self.order, self.chosen = array("i", range(n_member)), zeros("i", (n_symbol,))
        self.present, self.slot = [zeros("i", (N_COLUMN, n_symbol)) for _ in range(2)]
        self.slot[...] = NONE
        self.tags = zeros("Q", (N_COLUMN, n_symbol))
        self.pools = zeros("d", (N_COLUMN * min(n_symbol, n_member), rows.shape[1]))
        self.split_shift = 64 - min(18, int(16 * n_member).bit_length())
        self.choice_shift = self.split_shift + 3
        self.splits = zeros("Qd", (1 << (64 - self.split_shift),))
        self.choices = zeros("Qqd", (1 << (64 - self.choice_shift),))
        self.member_tags = array("Q", [random_tag(i + 1) for i in range(n_member)])

    cdef void find_question(self, Node *node, const double *whole) noexcept nogil:
        """Set the node's best question and its gain. Of equally good questions, the first wins.

        `whole` is the sum of the rows of the node's members.
        """
        cdef uint64_t whole_tag = 0
        cdef int i
        for i in range(node.start, node.stop):
            whole_tag += self.member_tags[self.order[i]]
        cdef Choice *choice = &self.choices[whole_tag >> self.choice_shift]
        if choice.key != whole_tag:
            self.index_symbols(node)
            choice[0] = self.choose(node, whole, whole_tag)
        node.question, node.gain = choice.question, choice.gain

    cdef Choice choose(self, const Node *node, const double *whole,
                       uint64_t whole_tag) noexcept nogil:
        """Try every question on a node, and return the best as an entry for the cache."""
        cdef double best = -INFINITY
        cdef int question, best_question = NONE
        cdef uint64_t key
        cdef ScoredSplit *split
        for question in range(self.columns.shape[0]):
            key = self.yes_tag(question)
            # The key is the same if yes and no are swapped, and is zero if either side is empty.
            key *= whole_tag - key
            if not key:
                continue
            split = &self.splits[key >> self.split_shift]
            if split.key != key:
                split[0] = ScoredSplit(key, self.try_question(node, question, whole))
            if beats(split.fit, best):
                best, best_question = split.fit, question
            if node.stop - node.start == 2:  # two members can be split in only one way
                break
        return Choice(whole_tag, best_question, best - self.criterion.unsplit_fit(whole))

    cdef inline uint64_t yes_tag(self, int question) noexcept nogil:
        """Return the sum of the tags of the current node's members that answer yes."""
        cdef int i, column = self.columns[question]
        cdef const uint8_t *answers = &self.answers[question, 0]
        cdef const uint64_t *tags = &self.tags[column, 0]
        cdef const int *present = &self.present[column, 0]
        cdef uint64_t tag = 0
        for i in range(self.n_present[column]):
            tag += tags[i] * answers[present[i]]
        return tag

    cdef void index_symbols(self, const Node *node) noexcept nogil:
        """List the symbols that a node's members have in each column, and sum their tags."""
        cdef int column, i, symbol, n_present
        for column in range(N_COLUMN):
            for i in range(self.n_present[column]):
                self.slot[column, self.present[column, i]] = NONE
            n_present = 0
            for i in range(node.start, node.stop):
                symbol = self.symbols[self.order[i], column]
                if self.slot[column, symbol] == NONE:
                    self.slot[column, symbol], self.present[column, n_present] = n_present, symbol
                    self.tags[column, n_present] = 0
                    n_present += 1
                self.tags[column, self.slot[column, symbol]] += self.member_tags[self.order[i]]
            self.n_present[column], self.is_pooled[column] = n_present, False

    cdef const double *pooled(self, const Node *node, int column) noexcept nogil:
        """Return a row for each symbol in a column: the sum over the members with that symbol."""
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
        """Return the fit of a question's split, or -inf if a side has too few frames."""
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
        """Reorder a node's members so that those that answer yes to its question come first."""
        cdef int i, member, column = self.columns[node.question]
        for i in range(node.start, node.stop):
            member = self.order[i]
            if self.answers[node.question, self.symbols[member, column]]:
                self.order[i], self.order[node.middle] = self.order[node.middle], member
                node.middle += 1

    cdef bint implies(self, int term, int other) noexcept nogil:
        """Return whether one term implies another.

        A term is twice a question's number, plus one if it is negated.
        """
        cdef Py_ssize_t symbol
        cdef int column = self.columns[term // 2]
        if column == POSITION or column != self.columns[other // 2]:
            return False
        for symbol in range(self.answers.shape[1]):
            if (self.answers[term // 2, symbol] != term % 2
                    and self.answers[other // 2, symbol] == other % 2):
                return False
        return True
