"""Compare the length in an audio file's header with the length of its audio data.

This finds WAV, AIFF, CAF, AU and SPHERE files that are cut off. libsndfile and FFmpeg both read
such files without a warning.
"""

import io
import re
import struct
from typing import Any, BinaryIO, NamedTuple

from pstrain.errors import InputError

# A program that writes to a pipe cannot know the length, so it declares 2 GB or more.
_LEAST_PLACEHOLDER = {4: 0x7F000000, 8: 2**62}  # by the number of bytes in the field
_MAX_CHUNKS = 1000  # before the samples; real files have a few
_MAX_TRAILING_BYTES = 2**15  # padding and junk after the samples are shorter than this
_CHUNK_ID = re.compile(rb"[A-Za-z_][ -~]{3}")
_TAG = re.compile(rb"\0*(?:ID3|TAG|APETAGEX|LIST|$)")
_RF64_SIZE_POSITION = 28  # in the ds64 chunk, which always comes first
_AU_SIZE_POSITION = 8


class _Layout(NamedTuple):
    """How an audio file format, such as WAV or AIFF, lays out its chunks and their headers."""

    first: int  # the position of the first chunk
    data_id: bytes
    size_format: str
    id_bytes: int = 4
    alignment: int = 2
    counted_header: int = 0  # the bytes of a chunk's header that its size includes


_RIFF = _Layout(12, b"data", "<I")
_LAYOUTS = {
    b"RIFF": _RIFF,
    b"RF64": _RIFF,
    b"BW64": _RIFF,
    b"RIFX": _Layout(12, b"data", ">I"),
    b"FORM": _Layout(12, b"SSND", ">I"),
    b"caff": _Layout(8, b"data", ">Q", alignment=1),
    b"riff": _Layout(40, b"data", "<Q", id_bytes=16, alignment=8, counted_header=24),  # Wave64
}


class DataChunk(NamedTuple):
    """The size of a file's audio data: as its header declares it, and as it really is."""

    declared: int | None  # None if the header's number is a placeholder, or is far too small
    held: int  # from the first sample to the end of the file
    is_understated: bool = False  # the writer stopped before it had updated the header
    repair: tuple[int, bytes] | None = None  # a position in the header, and its correct bytes
    unit: str = "bytes of samples"

    @property
    def n_missing(self) -> int:
        return max(0, (self.declared or 0) - self.held)


def find(file: BinaryIO, head: bytes, size: int) -> DataChunk | None:
    """Find a file's samples, and compare their declared size with their real size.

    `head` is the start of the file, and `size` is the file's length in bytes. Return None if the
    file is in a format that this module does not know.
    """
    magic = head[:4]
    if magic == b"NIST":
        return _of_sphere(head, size)
    if magic == b".snd" and len(head) >= 12:
        start, declared = struct.unpack_from(">II", head, 4)
        return _compare_sizes(declared, start, size, _AU_SIZE_POSITION, ">I", file)
    layout = _LAYOUTS.get(magic)
    if layout is None or head[8:12] == b"AVI ":
        return None
    header_bytes = layout.id_bytes + struct.calcsize(layout.size_format)
    position = layout.first
    for _ in range(_MAX_CHUNKS):
        start = position + header_bytes
        if start > size:
            return None
        header = head[position:start] if start <= len(head) else _read(file, position, header_bytes)
        (stated,) = struct.unpack_from(layout.size_format, header, layout.id_bytes)
        length = max(0, stated - layout.counted_header)
        if header.startswith(layout.data_id):
            if head[12:16] == b"ds64" and position > _RF64_SIZE_POSITION + 8:
                (length,) = struct.unpack_from("<Q", head, _RF64_SIZE_POSITION)
                return _compare_sizes(length, start, size, _RF64_SIZE_POSITION, "<Q", file)
            chunk = _compare_sizes(length, start, size, position + 4, layout.size_format, file)
            # libsndfile reads Wave64 to the end of the file, whatever it declares.
            return chunk._replace(repair=None) if magic == b"riff" else chunk
        position = start + length + -length % layout.alignment
    return None


def _compare_sizes(
    declared: int, start: int, size: int, field_position: int, field_format: str, file: BinaryIO
) -> DataChunk:
    """Compare the declared and the real size of the audio data that begins at byte `start`.

    `size` is the length of the file. The header has the value `declared` at byte `field_position`,
    in the `struct` format `field_format`. If the header needs a correction, the result includes it.
    """
    held = max(0, size - start)
    if declared == held:
        return DataChunk(declared, held)
    field_bytes = struct.calcsize(field_format)
    true_size = min(held, 256**field_bytes - 1)
    repair = (field_position, struct.pack(field_format, true_size))
    if declared > held:
        is_placeholder = declared >= _LEAST_PLACEHOLDER[field_bytes]
        # libsndfile finds the true end by itself, except where the field has 64 bits.
        return DataChunk(
            None if is_placeholder else declared, held, repair=repair if field_bytes == 8 else None
        )
    n_trailing = held - declared
    if declared and n_trailing <= _MAX_TRAILING_BYTES:
        return DataChunk(declared, held)
    trailing = _read(file, start + declared, _MAX_TRAILING_BYTES)
    if trailing.startswith(b"RIFF") and trailing[8:12] == b"WAVE":
        raise InputError("holds several WAV files end to end; join them with an audio editor")
    if _starts_chunk(trailing, n_trailing) or (declared and _TAG.match(trailing)):
        return DataChunk(declared, held)
    return DataChunk(None, held, is_understated=declared > 0, repair=repair)


def _starts_chunk(data: bytes, n_left: int) -> bool:
    """Return whether `data` begins a new chunk of an audio file, such as one with metadata.

    `data` follows the declared end of the samples, so it could also be more samples. `n_left` is
    the number of bytes from there to the end of the file.
    """
    data = data.removeprefix(b"\0")  # the padding after a chunk of odd length
    sizes = (int.from_bytes(data[4:8], "little"), int.from_bytes(data[4:8], "big"))
    return bool(_CHUNK_ID.match(data)) and min(sizes) <= n_left


def _of_sphere(head: bytes, size: int) -> DataChunk | None:
    """Compare the sample count of an uncompressed NIST SPHERE file with the file's size."""
    fields = {name: int(value) for name, value in re.findall(rb"(\w+) -\w+ (\d{1,18})\s", head)}
    header_bytes = head[8:16].strip()
    if b"sample_count" not in fields or not header_bytes.isdigit() or b"embedded-" in head:
        return None
    declared = fields[b"sample_count"]
    n_value = max(0, size - int(header_bytes)) // (fields.get(b"sample_n_bytes") or 1)
    if declared == n_value:  # some corpora count the samples of all channels together
        return DataChunk(declared, n_value, unit="samples")
    return DataChunk(declared, n_value // (fields.get(b"channel_count") or 1), unit="samples")


def _read(file: BinaryIO, position: int, n_byte: int) -> bytes:
    file.seek(position)
    return file.read(n_byte)


class Repaired(io.RawIOBase):
    """A view of an audio file that corrects a wrong length in the header as it is read.

    The file itself is not changed. `repair` has the position of the length, and its correct bytes.
    """

    def __init__(self, file: BinaryIO, repair: tuple[int, bytes]) -> None:
        self._file = file
        self._position, self._field = repair

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        try:
            return self._file.seek(offset, whence)
        except (OSError, ValueError, OverflowError):  # a damaged header leads outside the file
            return self._file.seek(0, io.SEEK_END)

    def readinto(self, buffer: Any) -> int:
        first = self._file.tell()
        data = bytearray(self._file.read(len(buffer)))
        for index, byte in enumerate(self._field, self._position - first):
            if 0 <= index < len(data):
                data[index] = byte
        buffer[: len(data)] = data
        return len(data)
