"""Find the links of a chained Ogg file.

Ogg files that are joined end to end make a valid file (RFC 3533). Each of them is called a link.
"""

from typing import BinaryIO

from pstrain.errors import InputError, Kind

MAGIC = b"OggS"
_HEADER_BYTES = 27  # of a page; its last byte is the length of the segment table that follows
_MAX_TABLE_BYTES = 255
_FLAGS_POSITION = 5  # in a page's header
_BEGINS_STREAM = 2  # the flag of a stream's first page
_SEARCH_BYTES = 2**16  # read at once, when searching for the next page


def links(file: BinaryIO) -> list[range]:
    """Return the range of bytes of each Ogg file that was joined end to end to make `file`.

    Ogg calls these parts links. A metadata tag after a link is not in its range. Raise `InputError`
    if the file ends in the middle of an Ogg page.
    """
    found: list[range] = []
    size = file.seek(0, 2)
    position = 0
    is_in_first_pages = False
    while position < size:
        file.seek(position)
        page = file.read(_HEADER_BYTES + _MAX_TABLE_BYTES)
        if not MAGIC.startswith(page[:4]):
            position = _next_page(file, position)
            continue
        n_entry = page[_HEADER_BYTES - 1] if len(page) >= _HEADER_BYTES else 0
        end = position + _HEADER_BYTES + n_entry + sum(page[_HEADER_BYTES:][:n_entry])
        if end > size:
            raise InputError("is cut off in the middle of an Ogg page", kind=Kind.CUT_OFF)
        # A link may have several streams, such as video and sound. Their first pages are adjacent.
        begins_stream = bool(page[_FLAGS_POSITION] & _BEGINS_STREAM)
        if not found or (begins_stream and not is_in_first_pages):
            found.append(range(position, end))
        else:
            found[-1] = range(found[-1].start, end)
        is_in_first_pages = begins_stream
        position = end
    return found


def _next_page(file: BinaryIO, position: int) -> int:
    """Skip the invalid bytes at `position`, and return where an Ogg page may start next."""
    file.seek(position)
    index = file.read(_SEARCH_BYTES).find(MAGIC)
    return position + (index if index > 0 else _SEARCH_BYTES - len(MAGIC))
