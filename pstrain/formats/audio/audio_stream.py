"""Read audio as it arrives on a stream that cannot seek, such as standard input."""

import io
import itertools
import re
import shutil
import tempfile
from collections.abc import Iterator
from typing import Any

import numpy as np

from pstrain import limits
from pstrain.arrays import Samples
from pstrain.errors import InputError
from pstrain.formats.audio import audio_file, media
from pstrain.formats.audio.audio_file import FULL_SCALE, Audio

# Enough for the seven frames that FFmpeg needs to recognise MP3. It is 0.5 s of raw 16 kHz audio.
_HEAD_BYTES = 16384
_MAGIC_BYTES = 16  # enough to recognise a format that has a signature
_RAW_BLOCK_SECONDS = 0.2
_FILE_BLOCK_SECONDS = 10  # for a format that can be read only after the stream has ended

# These constants tell raw 16-bit speech from other data. A step is the absolute difference between
# two adjacent samples.
_CHECKED_BLOCKS = 15  # only the first 3 s, so that a loud noise later does not end a live stream
_MAX_MEAN_STEP = 0.3 * FULL_SCALE  # random bytes have 0.67 of full scale, and speech far less
_MAX_IMPLAUSIBLE_BLOCKS = 7  # a clipped fricative also looks random, but it is shorter than this
_MIN_CHECKED_SAMPLES = 100  # a shorter block is not judged
# Swapping the bytes of true 16-bit samples makes their steps hundreds of times larger. It does not
# do that to 8-bit samples.
_MIN_SWAPPED_STEP_RATIO = 1.5
_MIN_JUDGED_STEP = 50  # in near silence, the byte order cannot be judged
_MAX_CLIPPED_SHARE = 0.05  # nor can it in clipped audio, whose low bytes are smooth too
_TEXT = re.compile(rb"[\t\n\r -~]*")
_MIN_TEXT_CHARACTERS = 10  # distinct ones; a constant signal can also consist of printable bytes
# These can be decoded as they arrive. Other formats with a header are read once the stream ends.
_LIVE_FORMATS = ("FLAC", "OGG", "MP3", "AU", "AMR", "FLV", "WebM", "WMA")
# The signatures of rarer formats, playlists and archives, which must not be taken for raw samples.
_OTHER_MAGIC = re.compile(
    rb"MAC |TTA1|tBaK|MPCK|ajkg|\.RMF|\.SoX|nut/multi|\x06\x0e\x2b\x34|\x00\x00\x01\xba[!-\x7f]"
    rb"|#!iLBC|\x02?#!SILK|#EXTM3U|ffconcat|PK\x03\x04"
)


def blocks(stream: io.BufferedIOBase, raw_rate: float) -> Iterator[Audio]:
    """Yield the audio of a stream in short blocks, scaled to the range of 16-bit integers.

    All blocks have the same sample rate and channels. If the stream is in no known format, it is
    read as raw samples: mono, 16-bit, little-endian, at `raw_rate` Hz.
    """
    head = stream.read(_MAGIC_BYTES)
    if not _is_live(head):
        head += stream.read(_HEAD_BYTES - len(head))
    if head.startswith(b"RIFF"):
        head = _to_first_sample(head, stream)
    form = _plain_wav_form(head)
    rejoined = _Rejoined(b"" if form else head, stream)
    try:
        if form:  # FFmpeg would wait for two seconds of it, to look for S/PDIF frames
            yield from _raw(rejoined, *form)
        elif _is_live(head):
            yield from _decoded(rejoined, is_wav=head[8:12] == b"WAVE")
        elif audio_file.signature_of(head) or _OTHER_MAGIC.match(head):
            yield from _decoded_at_end(rejoined)
        elif media.has_frames(io.BytesIO(head)):
            yield from _decoded(rejoined)
        else:
            yield from _checked(_raw(rejoined, raw_rate))
    except InputError as error:
        if not rejoined.interruption:
            raise InputError(f"the stream {error.cause}") from None
    if rejoined.interruption:
        raise rejoined.interruption


def _is_live(head: bytes) -> bool:
    """Return whether a stream that begins with `head` can be decoded as it arrives."""
    name = audio_file.signature_of(head)
    is_fragmented_mp4 = name == "MP4" and b"mvex" in head
    return name in _LIVE_FORMATS or head.startswith(b"RIFF") or is_fragmented_mp4


def _to_first_sample(head: bytes, stream: io.BufferedIOBase) -> bytes:
    """Read the rest of a WAV header from the stream, and return the header's bytes.

    `head` has the bytes that were already read. Reading stops early if the header is unusually
    long.
    """
    while head[-8:-4] != b"data" and len(head) < audio_file.HEAD_BYTES:
        more = stream.read(2)  # chunks start at even positions
        if not more:
            break
        head += more
    return head


def _plain_wav_form(header: bytes) -> tuple[float, int] | None:
    """Return the sample rate and the number of channels from the header of a WAV file.

    Return None unless `header` is a complete header, and the samples are 16-bit PCM.
    """
    import soundfile

    if not header.startswith(b"RIFF") or header[-8:-4] != b"data":
        return None
    if header[12:16] != b"fmt " or header[34:36] != b"\x10\x00":  # the bits in a sample
        return None
    try:
        found = soundfile.info(io.BytesIO(header))
    except soundfile.LibsndfileError:
        return None
    return (found.samplerate, found.channels) if found.subtype == "PCM_16" else None


class _Rejoined(io.RawIOBase):
    """A stream that gives the bytes `head`, and then continues with the stream `rest`.

    It puts back the bytes that were read from `rest` to recognise the audio format. A read returns
    as soon as any bytes have arrived.
    """

    def __init__(self, head: bytes, rest: io.BufferedIOBase) -> None:
        self._head = io.BytesIO(head)
        self._rest = rest
        self.interruption: BaseException | None = None

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if self.interruption:
            return 0
        try:
            data = self._head.read(len(buffer)) or self._rest.read1(len(buffer))
        except BaseException as error:
            # KeyboardInterrupt cannot pass through FFmpeg. So end the stream, and raise it later.
            self.interruption = error
            return 0
        buffer[: len(data)] = data
        return len(data)


def _decoded(file: Any, *, is_wav: bool = False) -> Iterator[Audio]:
    for block, rate in media.blocks(file, is_streamed_wav=is_wav):
        yield Audio(block * np.float32(FULL_SCALE), rate)


def _decoded_at_end(stream: _Rejoined) -> Iterator[Audio]:
    """Copy the whole stream to a temporary file, and yield that file's samples in blocks."""
    with tempfile.NamedTemporaryFile(prefix="stream-") as file:
        shutil.copyfileobj(stream, file)
        file.flush()
        header = audio_file.info(file.name)
        step = round(_FILE_BLOCK_SECONDS * header.rate)
        for first in range(0, header.n_sample, step):
            yield audio_file.read(file.name, part=slice(first, first + step))


def _checked(raw: Iterator[Audio]) -> Iterator[Audio]:
    """Pass on blocks of raw samples, but refuse the stream if it does not look like audio.

    Text, compressed data and samples of another type would all be heard as loud noise.
    """
    refusal = InputError("is in no known format, and is not raw mono 16-bit little-endian samples")
    n_block = 0
    n_implausible = 0
    for block in itertools.islice(raw, _CHECKED_BLOCKS):
        if len(block.samples) >= _MIN_CHECKED_SAMPLES:
            n_block += 1
            if _is_implausible(block.samples[:, 0]):
                n_implausible += 1
        if n_implausible > _MAX_IMPLAUSIBLE_BLOCKS:
            raise refusal
        yield block
    if 2 * n_implausible > n_block:
        raise refusal
    yield from raw


def _is_implausible(samples: Samples) -> bool:
    """Return whether a block cannot be mono, 16-bit, little-endian audio."""
    data = samples.tobytes()
    if _TEXT.fullmatch(data) and len(set(data)) > _MIN_TEXT_CHARACTERS:
        return True
    if _mean_step(samples) > _MAX_MEAN_STEP:
        return True
    return _has_other_byte_order(samples) or _comes_in_pairs(samples)


def _mean_step(samples: Samples) -> float:
    return float(np.abs(np.diff(samples.astype(np.int32))).mean())


def _has_other_byte_order(samples: Samples) -> bool:
    """Return whether audio that was read as 16-bit little-endian seems big-endian or 8-bit.

    In true little-endian audio, swapping the bytes makes the differences between adjacent samples
    far larger. The test is whether that fails to happen.
    """
    is_clipped = np.abs(samples.astype(np.int32)) >= FULL_SCALE - 1
    if is_clipped.mean() > _MAX_CLIPPED_SHARE:
        return False
    if np.ptp(samples % 256) == 0:  # 8-bit sound that was rightly converted to 16 bits
        return False
    step = _mean_step(samples)
    swapped_step = _mean_step(samples.byteswap())
    return step > _MIN_JUDGED_STEP and swapped_step < _MIN_SWAPPED_STEP_RATIO * step


def _comes_in_pairs(samples: Samples) -> bool:
    """Return whether audio that was read as 16-bit mono seems to be 32-bit or stereo.

    The signs are that every second value is 0, or that every value comes twice.
    """
    for shifted in samples, samples[1:]:  # a block may start in the middle of a pair
        second = shifted[1::2]
        first = shifted[::2][: len(second)]
        is_paired = not first.any() or np.array_equal(first, second)
        if is_paired and _mean_step(second) > 1:
            return True
    return False


def _raw(stream: _Rejoined, rate: float, n_channel: int = 1) -> Iterator[Audio]:
    """Yield blocks of 16-bit little-endian samples from a stream, as they arrive."""
    reader = io.BufferedReader(stream)
    sample_bytes = 2 * n_channel
    block_bytes = sample_bytes * max(1, round(_RAW_BLOCK_SECONDS * min(rate, limits.SAMPLE_RATE)))
    while True:
        data = reader.read(block_bytes)
        n_sample = len(data) // sample_bytes
        if not n_sample:
            return
        samples = np.frombuffer(data, "<i2", n_sample * n_channel)
        yield Audio(samples.astype(np.int16).reshape(-1, n_channel), rate)
