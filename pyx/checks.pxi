# Check indices before a kernel uses them. Kernels are compiled without bounds checks, so a bad
# index would corrupt memory.

cdef check_range(indices, Py_ssize_t end, str name):
    """Raise ValueError, naming the array `name`, unless every index is from 0 to `end` - 1."""
    values = np.asarray(indices)
    if values.size and not 0 <= values.min() <= values.max() < end:
        raise ValueError(f"{name} holds an index out of range")


cdef check_starts(starts, Py_ssize_t end, str name, int shortest=0):
    """Check that `starts` ascends from 0 to `end`, in steps of at least `shortest`."""
    bounds = np.asarray(starts)
    if (not len(bounds) or bounds[0] or bounds[len(bounds) - 1] != end
            or (np.diff(bounds) < shortest).any()):
        raise ValueError(f"{name} must ascend from 0 to {end}")
