"""List a decision tree's nodes, and print them as the lines of a tree file."""

from libc.math cimport fabs, floor, log10, rint
from libc.stdio cimport snprintf
from libc.string cimport memcpy

import numpy as np

include "checks.pxi"


cdef enum:
    LEAF = -1
    LONGEST_NUMBERS = 80  # the bytes of a line, without its question

cdef double[::1] POWERS = np.array([float(10**int(power)) for power in np.arange(23)])  # all exact


def preorder(const int[:, ::1] children):  # (n_node, 2): yes and no, or LEAF twice
    """Return the nodes that the root leads to, depth first, yes before no."""
    cdef Py_ssize_t n_node = children.shape[0], n_listed = 0, n_waiting = 1
    if not n_node or children.shape[1] != 2:
        raise ValueError("a tree needs a root, and two children for each node")
    table = np.asarray(children)
    check_range(table[table[:, 0] != LEAF], n_node, "children")
    cdef int[::1] order = np.empty(n_node, np.intc), waiting = np.zeros(n_node + 1, np.intc)
    cdef int node
    with nogil:
        while n_waiting and n_listed < n_node:
            n_waiting -= 1
            node = order[n_listed] = waiting[n_waiting]
            n_listed += 1
            if children[node, 0] != LEAF:
                waiting[n_waiting], waiting[n_waiting + 1] = children[node, 1], children[node, 0]
                n_waiting += 2
    if n_waiting:
        raise ValueError("the nodes do not form a tree")
    return np.asarray(order)[:n_listed]


cdef inline char *put_digits(char *out, unsigned number, int n_digit) noexcept nogil:
    cdef int place
    for place in range(n_digit - 1, -1, -1):
        out[place] = c"0" + number % 10
        number //= 10
    return out + n_digit


cdef char *put_node(char *out, int node) noexcept nogil:
    cdef int n_digit = 1
    while node >= POWERS[n_digit]:
        n_digit += 1
    if node == LEAF:
        out[0] = c"-"
    else:
        put_digits(out, node, n_digit)
    out[n_digit] = c" "
    return out + n_digit + 1


cdef char *put_real(char *out, double value) noexcept nogil:
    """Print as "%e " does. Awkward values are left to snprintf, which is many times slower."""
    cdef double size = fabs(value), scaled, rounded
    cdef int exponent
    if not 1e-9 < size < 1e9:
        return out + snprintf(out, 16, "%e ", value)
    exponent = <int>floor(log10(size))
    scaled = size * POWERS[6 - exponent] if exponent <= 6 else size / POWERS[exponent - 6]
    rounded = rint(scaled)
    if not 1e6 <= rounded < 1e7 or fabs(scaled - rounded) > 0.499999:
        return out + snprintf(out, 16, "%e ", value)
    out[0] = c"-"
    out += value < 0
    put_digits(out + 1, <unsigned>rounded, 7)
    out[0], out[1], out[8], out[9] = out[1], c".", c"e", c"-" if exponent < 0 else c"+"
    put_digits(out + 10, abs(exponent), 2)[0] = c" "
    return out + 13


def lines(const int[:, ::1] children, const double[:] scores, const double[:] occupancies,
          bytes questions not None):  # a line for each node
    """Return a line for each node, depth first."""
    cdef Py_ssize_t n_node = children.shape[0], length
    cdef const int[::1] order = preorder(children)
    ends = np.flatnonzero(np.frombuffer(b"\n" + questions, np.uint8) == ord("\n"))
    if not scores.shape[0] == occupancies.shape[0] == len(ends) - 1 == n_node:
        raise ValueError("each node needs a score, an occupancy and a line of the questions")
    cdef const Py_ssize_t[::1] starts = ends
    max_bytes = LONGEST_NUMBERS * len(order) + np.diff(ends)[order].sum()
    cdef unsigned char[::1] text = np.empty(max_bytes, np.uint8)
    cdef const char *question_text = questions
    cdef char *out = <char *>&text[0]
    cdef int i, node
    with nogil:
        for i in range(order.shape[0]):
            node = order[i]
            out = put_node(put_node(put_node(out, node), children[node, 0]), children[node, 1])
            out = put_real(put_real(out, scores[node]), occupancies[node])
            length = starts[node + 1] - starts[node]
            out -= length == 1  # a leaf's line has no space at its end
            memcpy(out, question_text + starts[node], length)
            out += length
    return (&text[0])[: out - <char *>&text[0]]
