"""Fit the weights of deleted interpolation."""

from libc.math cimport fabs, fmax


def fit_weights(const double[::1] counts,  # (n_event,): counts in held-out data
                const double[::1] first,   # (n_event,): one estimate of the probabilities
                const double[::1] second,  # (n_event,): a second estimate
                double uniform,            # the third estimate, the same for every event
                double[::1] weights,       # (3,), improved in place
                long long max_steps,
                double tolerance):
    """Fit the weights that mix three estimates of a distribution. Return whether EM converged.

    EM maximises the likelihood of `counts`. It stops when no weight changes by more than
    `tolerance`, or after `max_steps` steps.
    """
    cdef Py_ssize_t n_event = counts.shape[0], i, j
    cdef double shares[3]
    cdef double a, b, c, sum_a, sum_b, sum_c, mixed, ratio, total, moved
    cdef bint settled = False
    if (first.shape[0], second.shape[0], weights.shape[0]) != (n_event, n_event, 3):
        raise ValueError("counts, estimates and weights disagree in shape")
    with nogil:
        while max_steps > 0 and not settled:
            max_steps -= 1
            a, b, c = weights[0], weights[1], weights[2] * uniform
            sum_a = sum_b = sum_c = 0
            for i in range(n_event):
                mixed = a * first[i] + b * second[i] + c
                if mixed > 0:
                    ratio = counts[i] / mixed
                    sum_a += ratio * first[i]
                    sum_b += ratio * second[i]
                    sum_c += ratio
            shares[0], shares[1], shares[2] = a * sum_a, b * sum_b, c * sum_c
            total = shares[0] + shares[1] + shares[2]
            moved = 0
            for j in range(3):
                shares[j] = shares[j] / total if total > 0 else 1.0 / 3
                moved = fmax(moved, fabs(shares[j] - weights[j]))
                weights[j] = shares[j]
            settled = moved <= tolerance
    return settled
