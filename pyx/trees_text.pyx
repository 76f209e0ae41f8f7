"""List a decision tree's nodes, and print them as the lines of a tree file."""

from libc.math cimport fabs, floor, log10, rint
from libc.stdio cimport snprintf
from libc.string cimport memcpy

from array import array


cdef enum:
    LEAF = -1
    LONGEST_NUMBERS = 80  # the most bytes in a line, not counting its question

# The powers of ten that a double holds exactly.
cdef double[::1] POWERS = array("d", [10.0**power for power in range(23)])


def preorder(list children not None):  # for each node: its yes and no child, or (LEAF, LEAF)
    """Return the nodes that can be reached from the root, depth first, with yes before no."""
    cdef list order = [], waiting = [0]
    cdef Py_ssize_t node, yes, no
    while waiting:
        node = waiting.pop()
        if not 0 <= node < len(children) > len(order):
            raise ValueError("the children are out of range, or do not form a tree")
        order.append(node)
        yes, no = children[node]
        if yes != LEAF:
            waiting += no, yes
        elif no != LEAF:
            raise ValueError("the children of a node must both be absent, or neither")
    return order


cdef inline char *put_digits(char *out, unsigned number, int n_digit) noexcept nogil:
    """Write exactly `n_digit` digits of a number, with leading zeros. Return the end."""
    cdef int place
    for place in range(n_digit - 1, -1, -1):
        out[place] = c"0" + number % 10
        number //= 10
    return out + n_digit


cdef char *put_node(char *out, int node) noexcept nogil:
    """Write a node's number, or "-" for LEAF, and a space. Return the end."""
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
    """Write a number as printf's "%e " does, and return the end.

    snprintf is many times slower. It is used only for very large or small values, and for those
    whose rounding is in doubt.
    """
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


def lines(list children not None, list scores not None, list occupancies not None,
          list questions not None):
    """Return the lines of a tree file as bytes, with one line for each node, depth first.

    Each argument has an entry for each node. `questions` holds each question's text, as bytes.
    """
    cdef list order = preorder(children)
    if not len(scores) == len(occupancies) == len(questions) == len(children):
        raise ValueError("each node needs a score, an occupancy and a question")
    cdef unsigned char[::1] text = bytearray(
        LONGEST_NUMBERS * len(order) + sum([len(questions[node]) for node in order]))
    cdef char *out = <char *>&text[0]
    cdef bytes question
    cdef int yes, no
    for node in order:
        (yes, no), question = children[node], questions[node]
        out = put_node(put_node(put_node(out, node), yes), no)
        out = put_real(put_real(out, scores[node]), occupancies[node])
        memcpy(out, <const char *>question, len(question))
        out += len(question) or -1  # a leaf's line has no space at its end
        out[0] = c"\n"
        out += 1
    return (&text[0])[: out - <char *>&text[0]]
