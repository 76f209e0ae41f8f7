"""Read audio: MP3, AAC and video through PyAV, the rest through soundfile, and raw samples."""

import enum
import functools
import io
import os
import re
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pstrain import changes, limits
from pstrain.arrays import Samples
from pstrain.errors import InputError
from pstrain.formats import decoded, media

MEDIA_SUFFIXES = frozenset(
    """.mp3 .mp2 .m4a .m4b .aac .ac3 .wma .amr .webm .weba .mka .mkv .mp4 .m4v .mov .3gp .avi .wmv
    .flv .mpg .mpeg .mts .m2ts""".split()  # noqa: SIM905
)
AUDIO_SUFFIXES = MEDIA_SUFFIXES | frozenset(
    """.wav .wave .flac .ogg .oga .opus .sph .nist .aif .aiff .aifc .au .snd .caf .w64 .rf64
    .voc""".split()  # noqa: SIM905
)

FULL_SCALE = 32768
_HEADROOM = 16  # how far floats may pass their full scale, which is 1 or else FULL_SCALE
HEAD_BYTES = 1024
_BLOCK_SAMPLES = 1 << 22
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


class Fault(enum.StrEnum):
    """The kinds of unusable file, in the words that follow a count of them."""

    MISSING = "are missing"
    LOW_RATE = "have too low a sample rate"
    HIGH_RATE = "have too high a sample rate"
    CHANNELS = "have several channels"
    FORMAT = "are in another format"
    OTHER = "cannot be used"


class AudioError(InputError):
    """A file has a fault for which a command may know a remedy."""

    def __init__(self, cause: str, path: Path | None, fault: Fault) -> None:
        super().__init__(cause, path)
        self.fault, self.args = fault, (cause, path, fault)  # from which pickle rebuilds it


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


def info(path: str | Path) -> Info:
    """Check a file and return its true length. Only what PyAV reads is decoded for that."""
    with _opened(path, None) as sound:
        return sound.info


def readable_info(path: Path) -> Info | None:
    """Return None for a file that cannot be read, leaving the report to whoever needs its sound."""
    try:
        return info(path)
    except (InputError, OSError):
        return None


def read(path: str | Path, expected: str | None = None, part: slice = slice(None)) -> Audio:
    """Read a file that has a header. `part` selects samples, as slicing the whole would.

    `expected` is a format to insist on: WAV or NIST.
    """
    with _opened(path, expected) as sound:
        wanted = range(sound.info.n_sample)[part]
        _check_readable(sound.info._replace(n_sample=len(wanted)))
        return Audio(sound.read(wanted), sound.info.rate)


def read_raw(
    path: str | Path, rate: float, n_channel: int = 1, endian: str = "little", skip: int = 0
) -> Audio:
    """Read bare 16-bit samples that follow `skip` bytes."""
    size = Path(path).stat().st_size
    _check_readable(Info(rate, n_channel, size // (2 * n_channel)), Path(path))
    data = Path(path).read_bytes()
    if len(data) <= skip:
        raise InputError("the file is empty", Path(path))
    if (len(data) - skip) % (2 * n_channel):
        raise InputError("ends in mid-sample: it is cut off, or not 16-bit audio", Path(path))
    samples = np.frombuffer(data, ">i2" if endian == "big" else "<i2", offset=skip)
    return Audio(samples.astype(np.int16).reshape(-1, n_channel), rate)


def signature(path: str | Path) -> str | None:
    """Return the name of the common format, if any, that the file's first bytes show."""
    with Path(path).open("rb") as stream:
        return signature_of(stream.read(HEAD_BYTES))


def is_media(path: str | Path) -> bool:
    return os.path.splitext(path)[1].lower() in MEDIA_SUFFIXES  # noqa: PTH122 (pathlib is slow)


def as_int16(samples: Samples) -> NDArray[np.int16]:
    return np.clip(np.rint(samples), -FULL_SCALE, FULL_SCALE - 1).astype(np.int16)


def encoded(samples: NDArray[np.int16], rate: float, format: str) -> bytes:
    """Return a 16-bit file in a format such as FLAC or WAV."""
    import soundfile

    soundfile.write(file := io.BytesIO(), samples, round(rate), "PCM_16", format=format)
    return file.getvalue()


def mixed_down(samples: Samples) -> Samples:
    """Return the mean of the channels."""
    if samples.shape[1] == 1:
        return samples[:, 0]
    mixed: Samples = samples.mean(axis=1, dtype="float32").astype(samples.dtype)
    return mixed


def resampled(samples: Samples, rate: float, new_rate: float) -> Samples:
    import soxr  # type: ignore[import-untyped]

    result: Samples = soxr.resample(samples.astype(np.float32, copy=False), rate, new_rate)
    return result


def signature_of(head: bytes) -> str | None:
    return next((name for start, name in _SIGNATURES.items() if head.startswith(start)), None)


class _SoundFile:
    """An open file that libsndfile reads."""

    def __init__(self, sound: Any, stamp: Hashable) -> None:
        self._sound, self._stamp = sound, stamp
        self.info = Info(sound.samplerate, sound.channels, sound.frames)

    def read(self, part: range) -> Samples:
        subtype, is_whole = self._sound.subtype, len(part) == self.info.n_sample
        if subtype == "PCM_16":
            return self._values(part, "int16")
        if is_whole or (self._sound.seekable() and self._sound.format != "OGG"):
            samples = self._values(part, "float32")
        else:  # a seek would fail, or give other samples
            samples = decoded.cached(self._stamp, self._blocks).read(part)
        if subtype not in ("FLOAT", "DOUBLE"):
            samples *= FULL_SCALE
        elif is_whole:
            samples *= _scale(np.abs(samples).max(initial=0))
        else:
            samples *= _scale(self._peak())
        return samples

    def _values(self, part: range, dtype: str) -> Samples:
        samples = np.empty((len(part), self.info.n_channel), dtype)
        if not part:
            return samples
        if part.start:
            self._sound.seek(part.start)
        if (n_read := self._sound.buffer_read_into(samples, dtype)) < len(part):
            raise _cut_off(self.info.n_sample, part.start + n_read, "samples")
        return samples

    def _blocks(self) -> decoded.Blocks:
        for first in range(0, self.info.n_sample, _BLOCK_SAMPLES):  # in order, with no seek
            samples = self._values(
                range(min(_BLOCK_SAMPLES, self.info.n_sample - first)), "float32"
            )
            yield samples.astype(np.float32, copy=False), self._sound.samplerate

    def _peak(self) -> float:
        """Return the whole file's peak, which is found once for all of its segments."""
        if not (known := _known_peak(self._stamp)):
            self._sound.seek(0)
            blocks = self._sound.blocks(1 << 16, dtype="float32")
            known.append(np.max([np.abs(block).max() for block in blocks], initial=0))
        return known[0]


@functools.lru_cache(maxsize=1 << 14)
def _known_peak(_: Hashable) -> list[float]:
    return []


class _MediaFile:
    """A file that PyAV has decoded."""

    def __init__(self, file: BinaryIO, stamp: Hashable) -> None:
        self._decoded = track = decoded.cached(stamp, lambda: self._blocks(file))
        self.info = Info(track.rate, track.n_channel, track.n_sample)

    def read(self, part: range) -> Samples:
        samples = self._decoded.read(part)
        samples *= _scale(float(self._decoded.peak))
        return samples

    @staticmethod
    def _blocks(file: BinaryIO) -> decoded.Blocks:
        file.seek(0)
        n_sample = 0
        for block, rate in media.blocks(file):
            n_sample += len(block)
            _check_length(Info(rate, block.shape[1], n_sample))
            yield block, rate


def scale_for(peak: float) -> int | None:
    """Return the factor that brings floats with this peak to the 16-bit scale, if any can."""
    return FULL_SCALE if peak <= _HEADROOM else 1 if peak <= _HEADROOM * FULL_SCALE else None


def _scale(peak: float) -> int:
    if scale := scale_for(peak):
        return scale
    raise InputError("has samples that are not numbers or far too large")


@contextmanager
def _opened(path: str | Path, expected: str | None) -> Iterator[_SoundFile | _MediaFile]:
    """Open and check a file, and add its path to any error."""
    with open(path, "rb", buffering=0) as stream:  # noqa: PTH123 (pathlib is slow)
        source = stream if stream.seekable() else io.BytesIO(stream.readall())
        head = source.read(HEAD_BYTES)
        stamp = (changes.signature(stream.fileno()), hash(head)) if source is stream else object()
        _check_head(head, expected, path)
        try:
            if not is_media(path):
                with _sound_file(source, head) as sound:
                    if sound.format != "MP3":  # under another name; libsndfile would cut it short
                        _check_complete(head, sound)
                        yield _SoundFile(sound, stamp)
                        return
            yield _MediaFile(source, stamp)
        except InputError as error:
            raise InputError(error.cause, Path(path)) from None


@contextmanager
def _sound_file(source: BinaryIO, head: bytes) -> Iterator[Any]:
    import soundfile

    source.seek(0)
    if _has_unset_length(head):
        source = io.BytesIO(source.read().replace(b"data\0\0\0\0", b"data\xff\xff\xff\xff", 1))
    # libsndfile gets its own descriptor, because it closes one that it cannot read.
    file = source if isinstance(source, io.BytesIO) else os.dup(source.fileno())
    try:
        with soundfile.SoundFile(file) as sound:
            yield sound
    except soundfile.LibsndfileError as error:
        cause = f"cannot be read as {signature_of(head) or 'audio'}: {error.error_string}"
        raise InputError(cause.rstrip(".")) from None


def _check_head(head: bytes, expected: str | None, path: str | Path) -> None:
    if not head:
        raise InputError("the file is empty", Path(path))
    actual = signature_of(head)
    if expected not in (None, actual):
        cause = f"is {actual}, not {expected}" if actual else f"has no {expected} header"
        raise AudioError(cause, Path(path), Fault.FORMAT)
    if actual == "NIST" and b"embedded-shorten" in head:
        raise InputError("is compressed with Shorten; unpack it with sph2pipe", Path(path))


def _has_unset_length(head: bytes) -> bool:
    """Return whether a WAV header claims to end before its samples, as in some streamed files."""
    data = head.find(b"data\0\0\0\0")
    return head[:4] == b"RIFF" and data > 0 and int.from_bytes(head[4:8], "little") <= data


def _check_complete(head: bytes, sound: Any) -> None:
    """Refuse a truncated file, which libsndfile would read, mentioning it only in its log."""
    log = sound.extra_info
    if "Junk after the last page" in log:
        raise InputError("is cut off in the middle of an Ogg page")
    if (short := _SHORT_DATA.search(log)) and int(short[1]) < _PLACEHOLDER_BYTES:
        raise _cut_off(int(short[1]), int(short[2]), "bytes of samples")
    count = head.startswith(b"NIST") and re.search(rb"sample_count -i (\d+)", head)
    # Some corpora count the samples of all channels together.
    if count and sound.frames < int(count[1]) != sound.frames * sound.channels:
        raise _cut_off(int(count[1]), sound.frames, "samples")
    _check_length(Info(sound.samplerate, sound.channels, sound.frames))


def _check_length(header: Info) -> None:
    if header.seconds > limits.RECORDING_SECONDS:
        limit = f"{limits.RECORDING_SECONDS / 3600:g} hours"
        raise InputError(f"is longer than the limit of {limit}, or does not state its length")


def _check_readable(part: Info, path: Path | None = None) -> None:
    n_value = part.n_sample * part.n_channel
    if part.seconds > limits.UTTERANCE_SECONDS or n_value > limits.AUDIO_SAMPLES:
        raise InputError(
            f"is longer than the limit of {limits.UTTERANCE_SECONDS / 3600:g} hours or "
            f"{limits.AUDIO_SAMPLES:,} samples for one utterance; pstrain segment can cut it",
            path,
        )


def _cut_off(declared: int, actual: int, unit: str) -> InputError:
    return InputError(f"is cut off: it declares {declared} {unit} and holds {actual}")
