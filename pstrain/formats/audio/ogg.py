"""Find the links of an Ogg file. Joining Ogg files end to end gives a valid file (RFC 3533)."""

from typing import BinaryIO

from pstrain.errors import InputError

MAGIC = b"OggS"
_HEADER_BYTES = 27  # the last of them counts the entries of the page's table of sizes
_MAX_TABLE_BYTES = 255
_FLAGS_POSITION = 5
_BEGINS_STREAM = 2
_SEARCH_BYTES = 2**16


def links(file: BinaryIO) -> list[range]:
    """Return the bytes of each link, without any tag after it. Refuse a file that is cut off."""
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
            raise InputError("is cut off in the middle of an Ogg page")
        # The streams of one link, such as a picture and its sound, all begin before any goes on.
        begins_stream = bool(page[_FLAGS_POSITION] & _BEGINS_STREAM)
        if not found or (begins_stream and not is_in_first_pages):
            found.append(range(position, end))
        else:
            found[-1] = range(found[-1].start, end)
        is_in_first_pages = begins_stream
        position = end
    return found


def _next_page(file: BinaryIO, position: int) -> int:
    """Return where to look for a page, after bytes that are none."""
    file.seek(position)
    index = file.read(_SEARCH_BYTES).find(MAGIC)
    return position + (index if index > 0 else _SEARCH_BYTES - len(MAGIC))
