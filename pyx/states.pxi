# Expand one utterance's graph of phones into emitting HMM states. The states are numbered so that
# every arc leads to a later state.

ctypedef struct Arc:
    double probability
    int32_t target
    int32_t transition  # the arc's index in the flattened transition counts

ctypedef struct State:
    double self_loop      # the probability of staying in this state
    # The index of the state's first arc. Its arcs end at the next state's first_arc, and do not
    # include the self-loop.
    int32_t first_arc
    int32_t farthest      # the highest state that this state, or any earlier one, has an arc to
    int32_t number        # the state's number in the whole graph, of which a band uses only a part
    int32_t senone
    int32_t ci_senone
    int32_t phone
    int32_t self_transition  # the self-loop's index in the flattened transition counts
    # The index, in the same counts, of the transition that leaves the phone.
    int32_t exit_transition
    int32_t frames_needed  # the fewest further frames in which the utterance can end
    double entry           # the probability of starting the utterance here
    double final           # the probability of ending the utterance from here

cdef enum:
    # A value of frames_needed for a state from which the end cannot be reached.
    NEVER = 1 << 30
    # The garbage model's senone, which has no mixture. The caller gives its score in each frame.
    GARBAGE = -1


@cython.final
cdef class Graphs:
    """Holds the phone graphs of a chunk of utterances, with a model's senones and transitions.

    A node is one phone in context, and a link joins two nodes. graph.pyx builds both. `entries` and
    `exits` give each node's weight for starting and for ending its utterance. `tmats` gives the
    index of each node's transition matrix.
    """

    cdef const int64_t[::1] node_starts    # (n_utterance + 1,)
    cdef const int32_t[:, ::1] senones     # (n_node, n_state)
    cdef const int32_t[::1] phones         # (n_node,)
    cdef const int32_t[::1] tmats          # (n_node,)
    cdef const double[::1] entries         # (n_node,)
    cdef const double[::1] exits           # (n_node,)
    cdef const int64_t[::1] link_starts    # (n_node + 1,)
    cdef const int32_t[::1] link_steps     # (n_link,): the target node minus the source node
    cdef const double[::1] link_weights    # (n_link,)
    cdef const int32_t[:, ::1] ci_senones  # (n_phone, n_state)
    cdef const double[:, :, ::1] transitions  # (n_tmat, n_state, n_state + 1)

    def __init__(self, graph, senones, phones, tmats, ci_senones, Py_ssize_t n_tmat):
        self.node_starts, self.entries, self.exits = graph.node_starts, graph.entries, graph.exits
        self.link_starts, self.link_steps = graph.link_starts, graph.link_steps
        self.link_weights = graph.link_weights
        self.senones, self.phones, self.tmats = senones, phones, tmats
        n_node, n_state = senones.shape
        self.ci_senones, self.transitions = ci_senones, np.zeros((n_tmat, n_state, n_state + 1))
        if (
            {len(phones), len(tmats), len(graph.entries), len(graph.exits)} != {n_node}
            or len(graph.link_starts) != n_node + 1
            or len(graph.link_weights) != len(graph.link_steps)
            or ci_senones.shape[1] != n_state
        ):
            raise ValueError("the graph's arrays disagree in shape")
        check_starts(graph.node_starts, n_node, "node_starts")
        check_starts(graph.link_starts, len(graph.link_steps), "link_starts")
        check_range(phones, len(ci_senones), "phones")
        check_range(tmats, n_tmat, "tmats")
        ends = np.repeat(graph.node_starts[1:], np.diff(graph.node_starts))
        nodes_left = np.repeat(ends - np.arange(n_node), np.diff(graph.link_starts))
        if ((graph.link_steps < 1) | (graph.link_steps >= nodes_left)).any():
            raise ValueError("a link leads backward, or out of its utterance")

    def set_transitions(self, transitions):
        """Set the transition matrices. They change in every training pass; the graphs do not."""
        if transitions.shape != np.shape(self.transitions):
            raise ValueError("the transitions and the graph disagree in shape")
        self.transitions = transitions

    cdef Py_ssize_t n_state(self, Py_ssize_t utterance) noexcept nogil:
        """Return the number of emitting states in an utterance's graph."""
        cdef Py_ssize_t n_node = self.node_starts[utterance + 1] - self.node_starts[utterance]
        return n_node * self.senones.shape[1]

    cdef Py_ssize_t max_arcs(self, Py_ssize_t utterance) noexcept nogil:
        """Return an upper bound on the number of arcs between an utterance's states."""
        cdef Py_ssize_t n_link = (self.link_starts[self.node_starts[utterance + 1]]
                                  - self.link_starts[self.node_starts[utterance]])
        return (self.n_state(utterance) + n_link) * self.senones.shape[1]

    cdef Py_ssize_t expand(self, Py_ssize_t utterance, const int32_t *places, State *states,
                           Arc *arcs) noexcept nogil:
        """Write an utterance's states and arcs, and return the number of states.

        `places` gives the index in `states` of each node's first state, or -1 to leave the node
        out. One extra state is written at the end, whose `first_arc` marks the end of the arcs.
        """
        cdef Py_ssize_t per_phone = self.senones.shape[1], first = self.node_starts[utterance]
        cdef Py_ssize_t node, i, j, link
        cdef int32_t s = 0, n_arc = 0, farthest = 0, transition, target
        cdef const double *row
        cdef State *state
        for node in range(first, self.node_starts[utterance + 1]):
            if places[node - first] < 0:
                continue
            for i in range(per_phone):
                state = &states[s]
                row = &self.transitions[self.tmats[node], i, 0]
                transition = (self.tmats[node] * per_phone + i) * (per_phone + 1)
                state.self_loop, state.self_transition = row[i], transition + i
                state.exit_transition = transition + per_phone
                state.number = (node - first) * per_phone + i
                state.senone, state.phone = self.senones[node, i], self.phones[node]
                state.ci_senone = self.ci_senones[state.phone, i]
                state.entry = self.entries[node] if i == 0 else 0
                state.final = row[per_phone] * self.exits[node]
                state.first_arc = n_arc
                for j in range(i + 1, per_phone):
                    if row[j] > 0:
                        arcs[n_arc] = Arc(row[j], s - i + j, transition + j)
                        n_arc += 1
                if row[per_phone] > 0:
                    for link in range(self.link_starts[node], self.link_starts[node + 1]):
                        target = places[node - first + self.link_steps[link]]
                        arcs[n_arc] = Arc(row[per_phone] * self.link_weights[link], target,
                                          state.exit_transition)
                        n_arc += target >= 0
                for j in range(state.first_arc, n_arc):
                    farthest = max(farthest, arcs[j].target)
                state.farthest = farthest = max(farthest, s)
                s += 1
        states[s].first_arc = n_arc
        return s


cdef Py_ssize_t count_frames_needed(State *states, Py_ssize_t n_state,
                                    const Arc *arcs) noexcept nogil:
    """Set each state's frames_needed, and return the length of the shortest whole path."""
    cdef Py_ssize_t s, a, fewest = NEVER
    cdef int32_t needed
    for s in range(n_state - 1, -1, -1):
        needed = 0 if states[s].final > 0 else NEVER
        for a in range(states[s].first_arc, states[s + 1].first_arc):
            needed = min(needed, states[arcs[a].target].frames_needed + 1)
        states[s].frames_needed = needed
        if states[s].entry > 0:
            fewest = min(fewest, needed + 1)
    return fewest
