"""Read audio as it arrives on a stream that cannot seek, such as standard input."""

import io
import re
import shutil
import tempfile
from collections.abc import Iterator
from typing import Any

import numpy as np

from pstrain.errors import InputError
from pstrain.formats import audio, media
from pstrain.formats.audio import FULL_SCALE, Audio

# This holds the seven frames by which FFmpeg knows MP3. It is half a second of raw 16 kHz audio.
_HEAD_BYTES = 16384
_MAGIC_BYTES = 16
_RAW_BLOCK_SECONDS = 0.2
_FILE_BLOCK_SECONDS = 10
# The first bytes of formats that can be decoded as they arrive. The last is a fragmented MP4 file.
_LIVE_MAGIC = re.compile(
    rb"RIFF|fLaC|OggS|ID3[\x02-\x04]|\.snd|#!AMR|#!iLBC|FLV\x01|nut/multi|\x1a\x45\xdf\xa3"
    rb"|\x30\x26\xb2\x75|\x00\x00\x01\xba|....ftyp.*mvex",
    re.DOTALL,
)
# The first bytes of other files. These are read once the stream has ended, or else refused.
_FILE_MAGIC = re.compile(
    rb"RIFX|RF64|BW64|riff|FORM|NIST_1A|caff|wvpk|MAC |TTA1|tBaK|MPCK|ajkg|\.RMF|\.SoX"
    rb"|Creative Voice|\x06\x0e\x2b\x34|....(?:ftyp|moov|mdat)|.?#!SILK|#EXTM3U|ffconcat"
    rb"|PK\x03\x04",
    re.DOTALL,
)


def blocks(stream: io.BufferedIOBase, raw_rate: float) -> Iterator[Audio]:
    """Yield short blocks of samples on the 16-bit scale, all with the same rate and channels.

    A stream in no known format holds raw samples: mono, 16-bit, little-endian, at `raw_rate`.
    """
    head = stream.read(_MAGIC_BYTES)
    if not _LIVE_MAGIC.match(head):
        head += stream.read(_HEAD_BYTES - len(head))
    rejoined = _Rejoined(head, stream)
    try:
        if _LIVE_MAGIC.match(head):
            yield from _decoded(rejoined)
        elif _FILE_MAGIC.match(head):
            yield from _decoded_at_end(rejoined)
        elif media.has_frames(io.BytesIO(head)):
            yield from _decoded(rejoined)
        else:
            yield from _raw(rejoined, raw_rate)
    except InputError as error:
        if not rejoined.interruption:
            raise InputError(f"the stream {error.cause}") from None
    if rejoined.interruption:
        raise rejoined.interruption


class _Rejoined(io.RawIOBase):
    """A stream with its first bytes put back. A read returns as soon as any bytes have come."""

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


def _decoded(file: Any) -> Iterator[Audio]:
    for block, rate in media.blocks(file):
        yield Audio(block * np.float32(FULL_SCALE), rate)


def _decoded_at_end(stream: _Rejoined) -> Iterator[Audio]:
    with tempfile.NamedTemporaryFile(prefix="stream-") as file:
        shutil.copyfileobj(stream, file)
        file.flush()
        header = audio.info(file.name)
        step = round(_FILE_BLOCK_SECONDS * header.rate)
        for first in range(0, header.n_sample, step):
            yield audio.read(file.name, part=slice(first, first + step))


def _raw(stream: _Rejoined, rate: float) -> Iterator[Audio]:
    reader = io.BufferedReader(stream)
    n_sample = max(1, round(_RAW_BLOCK_SECONDS * rate))
    while len(data := reader.read(2 * n_sample)) >= 2:
        samples = np.frombuffer(data, "<i2", len(data) // 2)
        yield Audio(samples.astype(np.int16).reshape(-1, 1), rate)
