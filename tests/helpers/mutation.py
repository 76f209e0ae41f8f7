"""Damage a valid file in many seeded ways, and check that its reader stays calm.

`check(path, read)` is all that most tests need.
"""

import re
import tracemalloc

import numpy as np

from pstrain.errors import InputError
from pstrain.kernels.words import checksum

ABSURD_WORDS = (0, 1, 255, 65_536, 2**24, 2**30, 2**31 - 1, 2**31, 2**32 - 1, 0x7FC00000)
ABSURD_FIELDS = (b"0", b"-1", b"65536", b"999999999", b"9" * 5000, b"1e999", b"nan", b"", b"x")
_END_OF_HEADER = b"endhdr\n"


def mutants(data, seed=0, n_each=25):
    """Yield a label and the bytes of each damaged copy."""
    rng = np.random.default_rng(seed)
    yield "empty", b""
    yield "doubled", data + data
    yield "zeroed", bytes(len(data))
    for _ in range(n_each):
        at = _place(rng, len(data))
        yield f"cut at {at}", data[:at]
        yield f"byte {at} lost", data[:at] + data[at + 1 :]
        flipped = data[at] ^ int(rng.integers(1, 256))
        yield f"byte {at} flipped", data[:at] + bytes([flipped]) + data[at + 1 :]
    if data.startswith(b"s3\n"):
        yield from _absurd_s3(data, rng, n_each)
    elif b"\0" in data:
        yield from _absurd_words(data, rng, n_each)
    else:
        yield from _absurd_fields(data, rng, n_each)


def _place(rng, size):
    """Sizes come early in a file, so its start is hit most often."""
    return int(size ** rng.random()) - 1 if rng.random() < 0.7 else int(rng.integers(size))


def _absurd_words(data, rng, n_each):
    for _ in range(3 * n_each):
        at, word = 4 * _place(rng, len(data) // 4), int(rng.choice(ABSURD_WORDS))
        yield f"{word} at byte {at}", data[:at] + np.uint32(word).tobytes() + data[at + 4 :]


def _absurd_s3(data, rng, n_each):
    """The checksum is repaired or removed, so that the damage gets past it."""
    start = data.index(_END_OF_HEADER) + len(_END_OF_HEADER) + 4
    header, body = data[:start], data[start : -4 if b"chksum0" in data[:start] else None]
    bare = re.sub(rb"chksum0.*\n", b"", header)
    summed = bare.replace(b"s3\n", b"s3\nchksum0 yes\n", 1)
    cuts = [(f"body cut at word {at}", body[: 4 * at]) for at in range(min(16, len(body) // 4))]
    for label, damaged in *cuts, *_absurd_words(body, rng, n_each):
        total = np.uint32(checksum(np.frombuffer(damaged, np.uint32)))
        yield f"{label}, checksum repaired", summed + damaged + total.tobytes()
        yield f"{label}, no checksum", bare + damaged


def _absurd_fields(data, rng, n_each):
    fields = list(re.finditer(rb"\S+", data))
    for _ in range(3 * n_each):
        field = fields[_place(rng, len(fields))]
        text = ABSURD_FIELDS[rng.integers(len(ABSURD_FIELDS))]
        yield f"{text[:12]} at {field.start()}", data[: field.start()] + text + data[field.end() :]


def check(path, read, seed=0, n_each=25):
    """`read` must take every mutant of `path` in little memory, or refuse it with InputError.

    It should assert whatever else makes its result valid. Returns the number refused.
    """
    data, damaged = path.read_bytes(), path.with_name(f"damaged-{path.name}")
    read(path)
    n_refused = 0
    tracemalloc.start()
    try:
        for label, mutant in mutants(data, seed, n_each):
            damaged.unlink(missing_ok=True)  # overwriting makes some file systems flush
            damaged.write_bytes(mutant)
            tracemalloc.reset_peak()
            try:
                read(damaged)
            except InputError:
                n_refused += 1
            except Exception as error:
                error.add_note(f"the mutant was: {label}")
                raise
            assert tracemalloc.get_traced_memory()[1] < 2**24 + 100 * len(data), label
    finally:
        tracemalloc.stop()
    return n_refused
