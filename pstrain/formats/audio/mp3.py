"""Read the length of an MP3 file from its Xing header, which is far faster than decoding it.

LAME and FFmpeg put that header in the first frame. It gives the numbers of frames and of bytes, and
the silence that the encoder added at each end.
"""

import io
import struct
from pathlib import Path

from pstrain.formats.audio.audio_file import Info

_ID3_HEADER_BYTES = 10  # of the tag that may begin a file
_ID3V1_BYTES = 128  # of the tag that may end it
_FRAME_HEADER_BYTES = 4
_SIDE_BYTES = {(True, 1): 17, (True, 2): 32, (False, 1): 9, (False, 2): 17}  # by MPEG-1, channels
# The mark, the flags, the frames, the bytes, the encoder's name, and its delay and padding.
_XING = struct.Struct(">4sIII104x4s17x3s")
_ALL_FIELDS = 15  # the flags of a header that has the layout above
_ENCODERS = (b"LAME", b"Lavf", b"Lavc")  # those whose delay and padding FFmpeg removes
_MPEG1 = 3
_RATES = {_MPEG1: (44100, 48000, 32000), 2: (22050, 24000, 16000), 0: (11025, 12000, 8000)}
_LAYER_3 = 1
_MONO = 3
_DECODER_DELAY = 529  # samples; so many are missing at the end, even if the padding is shorter


def stated_info(path: Path) -> Info | None:
    """Return the sample rate, channels and length that an MP3 file states. Nothing is decoded.

    Return None for another format, for a file that states no length, and for one whose size shows
    that it was cut off or edited. Damage inside the file is not noticed.
    """
    if path.suffix.lower() != ".mp3":
        return None
    with path.open("rb") as stream:
        start = stream.seek(_tag_bytes(stream.read(_ID3_HEADER_BYTES)))
        frame = stream.read(_FRAME_HEADER_BYTES + max(_SIDE_BYTES.values()) + _XING.size)
        size = stream.seek(0, io.SEEK_END) - start
    try:
        return _parse(frame, size)
    except (LookupError, struct.error):  # a reserved value, or too few bytes
        return None


def _tag_bytes(head: bytes) -> int:
    """Return the size of the ID3 tag that begins with `head`, or 0 if there is none."""
    if not head.startswith(b"ID3"):
        return 0
    # The size is in the last four bytes, each of which holds seven bits.
    return len(head) + sum(byte << 7 * place for place, byte in enumerate(reversed(head[6:])))


def _parse(frame: bytes, size: int) -> Info | None:
    """Parse the start of the first frame. `size` counts the bytes from there to the file's end."""
    if frame[0] != 0xFF or frame[1] < 0xE0 or frame[1] >> 1 & 3 != _LAYER_3:
        return None
    version = frame[1] >> 3 & 3
    rate = _RATES[version][frame[2] >> 2 & 3]
    n_channel = 1 if frame[3] >> 6 == _MONO else 2
    offset = _FRAME_HEADER_BYTES + _SIDE_BYTES[version == _MPEG1, n_channel]
    mark, flags, n_frame, n_byte, encoder, silences = _XING.unpack_from(frame, offset)
    if mark not in (b"Xing", b"Info") or flags != _ALL_FIELDS or encoder not in _ENCODERS:
        return None
    if size not in (n_byte, n_byte + _ID3V1_BYTES):
        return None
    delay, padding = divmod(int.from_bytes(silences), 1 << 12)
    frame_samples = 1152 if version == _MPEG1 else 576
    n_sample = n_frame * frame_samples - delay - max(padding, _DECODER_DELAY)
    return Info(rate, n_channel, n_sample) if n_sample > 0 else None
