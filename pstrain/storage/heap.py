"""Tune glibc's allocator for training. With another C library, these functions do nothing."""

import ctypes

# The parameters of mallopt, numbered as in malloc.h.
_TRIM_THRESHOLD = -1
_TOP_PAD = -2
_MMAP_THRESHOLD = -3
_ARENA_MAX = -8
_SETTINGS = {
    _TRIM_THRESHOLD: 128 << 20,  # free bytes to keep before any are returned to the system
    _TOP_PAD: 16 << 20,  # extra bytes to request each time that the heap grows
    _MMAP_THRESHOLD: 32 << 20,  # smaller blocks come from the heap, where they can be reused
    _ARENA_MAX: 1,  # otherwise each thread would keep free memory of its own
}


def keep_freed_memory() -> None:
    """Let each training pass reuse the last pass's memory. This lasts until the process ends.

    Memory that goes back to the system must be zeroed before it is used again, which is slow.
    """
    mallopt = getattr(ctypes.CDLL(None), "mallopt", None)
    if mallopt:
        for parameter, value in _SETTINGS.items():
            mallopt(parameter, value)


def return_freed_memory() -> None:
    """Give the free memory back to the system, for other processes to use."""
    trim = getattr(ctypes.CDLL(None), "malloc_trim", None)
    if trim:
        trim(ctypes.c_size_t(0))
