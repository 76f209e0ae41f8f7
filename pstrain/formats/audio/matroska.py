"""Notice that a Matroska or WebM file is cut off, even if it states no duration.

A browser's recorder states none, and FFmpeg reads such a file to its end without an error. The file
is a tree of elements, each with an id, a size and contents (RFC 8794 and RFC 9559).
"""

_PARENTS = b"\x18\x53\x80\x67", b"\x1f\x43\xb6\x75"  # Segment and Cluster; they may state no size
_BLOCKS = b"\xa3", b"\xa0"  # SimpleBlock and BlockGroup, which hold the sound


def ends_inside_block(data: bytes) -> bool:
    """Return whether the last block of sound is incomplete, in the bytes of a Matroska file."""
    position = 0
    while position < len(data):
        element = _number_at(data, position)
        size = _number_at(data, position + len(element))
        if not size:
            return False
        position += len(element) + len(size)
        if element not in _PARENTS:
            position += int.from_bytes(size) % 2 ** (7 * len(size))
        if position > len(data):
            return element in _BLOCKS
    return False


def _number_at(data: bytes, position: int) -> bytes:
    """Return the bytes of an id or a size. Its leading zero bits count its further bytes."""
    if position >= len(data):
        return b""
    return data[position : position + 9 - data[position].bit_length()]
