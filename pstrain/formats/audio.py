"""Recordings: whatever soundfile reads, and raw samples."""

import io
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pstrain import limits
from pstrain.errors import InputError

# Always on the 16-bit scale. Only 16-bit data stays whole; the rest keeps its precision.
Samples = NDArray[np.int16 | np.float32]

FULL_SCALE = 32768
HEAD_BYTES = 1024
_SIGNATURES = {
    b"RIFF": "WAV",
    b"RIFX": "WAV",
    b"RF64": "WAV",
    b"NIST_1A": "NIST",
    b"fLaC": "FLAC",
    b"OggS": "OGG",
    b"FORM": "AIFF",
    b"ID3": "MP3",
}
# Programs that write to a pipe cannot know the length, and declare about 2 or 4 GB.
_PLACEHOLDER_BYTES = 0x7F000000
_SHORT_DATA = re.compile(r"^ *(?:data|SSND|Data Size) *: (\d+) \(should be (\d+)\)", re.MULTILINE)


class Info(NamedTuple):
    rate: float
    n_channel: int
    n_sample: int  # in each channel

    @property
    def seconds(self) -> float:
        return self.n_sample / self.rate


class Audio(NamedTuple):
    samples: Samples  # (n_sample, n_channel)
    rate: float


def info(path: str | Path, expected: str | None = None) -> Info:
    """Read and check only the header."""
    with _opened(path, expected) as sound:
        return Info(sound.samplerate, sound.channels, sound.frames)


def read(path: str | Path, expected: str | None = None) -> Audio:
    """Read a file that has a header. `expected` is a format to insist on: WAV or NIST."""
    with _opened(path, expected) as sound:
        dtype = "int16" if sound.subtype == "PCM_16" else "float32"
        samples = np.empty((sound.frames, sound.channels), dtype)
        n_read = sound.buffer_read_into(samples, dtype) if sound.frames else 0
        if n_read < len(samples) and sound.format != "MP3":  # whose length may be an estimate
            raise _cut_off(path, len(samples), n_read, "samples")
        if dtype == "float32":
            samples = samples[:n_read]
            if not np.abs(samples).max(initial=0) <= FULL_SCALE:
                raise InputError("has samples that are not numbers or far too large", Path(path))
            samples *= FULL_SCALE
        return Audio(samples, sound.samplerate)


def read_raw(
    path: str | Path, rate: float, n_channel: int = 1, endian: str = "little", skip: int = 0
) -> Audio:
    """Read bare 16-bit samples that follow `skip` bytes."""
    size = Path(path).stat().st_size
    _check_length(path, Info(rate, n_channel, size // (2 * n_channel)))
    data = Path(path).read_bytes()
    if len(data) <= skip:
        raise InputError("the file is empty", Path(path))
    if (len(data) - skip) % (2 * n_channel):
        raise InputError("ends in mid-sample: it is cut off, or not 16-bit audio", Path(path))
    samples = np.frombuffer(data, ">i2" if endian == "big" else "<i2", offset=skip)
    return Audio(samples.astype(np.int16).reshape(-1, n_channel), rate)


def signature(path: str | Path) -> str | None:
    """Name the common format, if any, whose first bytes the file has."""
    with Path(path).open("rb") as stream:
        return _signature(stream.read(HEAD_BYTES))


def resampled(samples: Samples, rate: float, new_rate: float) -> Samples:
    import soxr  # type: ignore[import-untyped]

    result: Samples = soxr.resample(samples.astype(np.float32, copy=False), rate, new_rate)
    return result


def _signature(head: bytes) -> str | None:
    return next((name for start, name in _SIGNATURES.items() if head.startswith(start)), None)


@contextmanager
def _opened(path: str | Path, expected: str | None) -> Iterator[Any]:
    import soundfile

    with open(path, "rb", buffering=0) as stream:  # noqa: PTH123 (pathlib is slow)
        source = stream if stream.seekable() else io.BytesIO(stream.readall())
        head = source.read(HEAD_BYTES)
        _check_head(path, head, expected)
        source.seek(0)
        if _has_unset_length(head):
            source = io.BytesIO(source.read().replace(b"data\0\0\0\0", b"data\xff\xff\xff\xff", 1))
        try:
            # libsndfile gets its own descriptor, because it closes one that it cannot read.
            with soundfile.SoundFile(os.dup(stream.fileno()) if source is stream else source) as f:
                _check_whole(path, head, f)
                yield f
        except soundfile.LibsndfileError as error:
            cause = f"cannot be read as {_signature(head) or 'audio'}: {error.error_string}"
            raise InputError(cause.rstrip("."), Path(path)) from None


def _check_head(path: str | Path, head: bytes, expected: str | None) -> None:
    if not head:
        raise InputError("the file is empty", Path(path))
    found = _signature(head)
    if expected not in (None, found):
        cause = f"is {found}, not {expected}" if found else f"has no {expected} header"
        raise InputError(cause, Path(path))
    if found == "NIST" and b"embedded-shorten" in head:
        raise InputError("is compressed with Shorten; unpack it with sph2pipe", Path(path))


def _has_unset_length(head: bytes) -> bool:
    """Whether a WAV header claims to end before its samples, as some streamed files do."""
    data = head.find(b"data\0\0\0\0")
    return head[:4] == b"RIFF" and data > 0 and int.from_bytes(head[4:8], "little") <= data


def _check_whole(path: str | Path, head: bytes, sound: Any) -> None:
    """libsndfile reads what is left of a truncated file, and mentions it only in its log."""
    log = sound.extra_info
    if "Junk after the last page" in log:
        raise InputError("is cut off in the middle of an Ogg page", Path(path))
    if (short := _SHORT_DATA.search(log)) and int(short[1]) < _PLACEHOLDER_BYTES:
        raise _cut_off(path, int(short[1]), int(short[2]), "bytes of samples")
    count = head.startswith(b"NIST") and re.search(rb"sample_count -i (\d+)", head)
    # Some corpora count the samples of all channels together.
    if count and sound.frames < int(count[1]) != sound.frames * sound.channels:
        raise _cut_off(path, int(count[1]), sound.frames, "samples")
    _check_length(path, Info(sound.samplerate, sound.channels, sound.frames))


def _check_length(path: str | Path, header: Info) -> None:
    n_value = header.n_sample * header.n_channel
    if header.seconds > limits.UTTERANCE_SECONDS or n_value > limits.AUDIO_SAMPLES:
        raise InputError(
            f"is longer than the limit of {limits.UTTERANCE_SECONDS / 3600:g} hours or "
            f"{limits.AUDIO_SAMPLES:,} samples, or does not state its length",
            Path(path),
        )


def _cut_off(path: str | Path, declared: int, real: int, unit: str) -> InputError:
    return InputError(f"is cut off: it declares {declared} {unit} and holds {real}", Path(path))
