"""Read audio files: with libsndfile if possible, else with FFmpeg, or as raw samples.

A file's format is found from its contents, and not from its name. All samples are returned on the
scale of 16-bit integers. Several functions take a `stamp`. This is a cache key that identifies a
file, and that changes when the file changes. With the stamp None, nothing is cached.
"""

import functools
import io
import itertools
import math
import os
import re
import zlib
from collections.abc import Hashable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pstrain import limits
from pstrain.arrays import Samples
from pstrain.errors import InputError, Kind
from pstrain.formats.audio import data_chunk, decoded, lengths, matroska, media, ogg
from pstrain.formats.audio.channels import mixed_down as mixed_down
from pstrain.formats.audio.data_chunk import DataChunk
from pstrain.reporting import once
from pstrain.storage import changes, spool

# A suffix only marks the files of a folder as recordings. The contents decide how each is read.
AUDIO_SUFFIXES = frozenset(
    """.wav .wave .bwf .w64 .rf64 .flac .ogg .oga .ogv .opus .spx .sph .nist .aif .aiff .aifc .au
    .snd .caf .voc .mp3 .mp2 .mpga .m4a .m4b .m4r .aac .adts .ac3 .eac3 .dts .wma .asf .amr .awb
    .gsm .qcp .dss .oma .ra .rm .ape .wv .tta .tak .shn .mpc .webm .weba .mka .mkv .mp4 .m4v .mov
    .3gp .3gpp .3g2 .3ga .avi .wmv .flv .mpg .mpeg .vob .ts .mts .m2ts
    .mxf""".split()  # noqa: SIM905
)

FULL_SCALE = 32768  # of 16-bit samples
_HEADROOM = 16  # floating-point samples may exceed their full scale by this factor
HEAD_BYTES = 1024  # read from the start of a file, to recognise its format
_BLOCK_SAMPLES = 1 << 22  # decoded at once, to bound the memory
_FRAMES_AT_ONCE = 32  # of a codec; they are too short to handle one by one
# The bytes with which a file of each format begins.
_SIGNATURES = {
    "WAV": rb"RIFF|RIFX|RF64|BW64",
    "NIST": rb"NIST_1A",
    "FLAC": rb"fLaC",
    "OGG": rb"OggS",
    "AIFF": rb"FORM",
    "MP3": rb"ID3",
    "AU": rb"\.snd",
    "CAF": rb"caff",
    "W64": rb"riff",
    "VOC": rb"Creative Voice",
    "AMR": rb"#!AMR",
    "FLV": rb"FLV\x01",
    "WebM": rb"\x1a\x45\xdf\xa3",  # and Matroska
    "WMA": rb"\x30\x26\xb2\x75",
    "MP4": rb"....(?:ftyp|moov|mdat)",
    "WavPack": rb"wvpk",
}
_SIGNATURE = re.compile(
    b"|".join(b"(?P<%b>%b)" % (name.encode(), start) for name, start in _SIGNATURES.items()),
    re.DOTALL,
)
# Browsers and phones record in these formats, and programs often save the result as .wav.
_MISNAMED_WAV = ("MP3", "OGG", "WebM", "MP4", "AMR", "WMA")
# libsndfile reads MP3 too, but stops at an estimated length and prints its own complaints.
_MPEG = re.compile(rb"ID3|\xff[\xe0-\xff]|RIFF....WAVEfmt ....[\x50\x55]\x00", re.DOTALL)
_UNKNOWN_LENGTH = 2**63 - 1  # as libsndfile gives it

# A file may be slightly shorter than its header says, if its writer miscounted or lost a buffer.
_MAX_MISSING_SECONDS = 1  # a file that lacks more is refused as cut off
_MAX_MISSING_SHARE = 0.1  # so is a file that lacks a larger share of its samples
_HARMLESS_SECONDS = 0.05  # a loss this short is accepted, whatever share of the file it is


class Info(NamedTuple):
    """A recording's sample rate in Hz, its number of channels and its length."""

    rate: float
    n_channel: int
    n_sample: int  # in each channel

    @property
    def seconds(self) -> float:
        return self.n_sample / self.rate


class Audio(NamedTuple):
    """Audio samples in the range of 16-bit integers, with their sample rate in Hz."""

    samples: Samples  # (n_sample, n_channel)
    rate: float


def info(path: str | Path) -> Info:
    """Check an audio file, and return its sample rate and numbers of channels and samples.

    The samples counted are those that the file really holds, even if its header is wrong. For a
    format that only FFmpeg reads, such as MP3, this decodes the whole file once.
    """
    with _opened(path, None) as sound:
        return sound.info


def readable_info(path: Path) -> Info | None:
    """Return an audio file's sample rate, channels and length, or None if it is unreadable.

    Unlike `info`, this gives no warning and no error. The code that later reads the samples gives
    them.
    """
    try:
        with _opened(path, None, warns=False) as sound:
            return sound.info
    except (InputError, OSError):
        return None


def read(path: str | Path, expected: str | None = None, part: slice = slice(None)) -> Audio:
    """Read an audio file that has a header. `part` is the range of samples to return.

    If `expected` is WAV or NIST, a file in another format is refused.
    """
    with _opened(path, expected) as sound:
        wanted = range(sound.info.n_sample)[part]
        _check_readable(sound.info._replace(n_sample=len(wanted)))
        return Audio(sound.read(wanted), sound.info.rate)


def decode(data: bytes, max_seconds: float) -> Audio:
    """Return the audio of a file that is in memory, such as an upload. Nothing is cached.

    Decoding stops with an error if the audio is longer than `max_seconds`.
    """
    head = data[:HEAD_BYTES]
    if not head:
        raise InputError("the audio is empty", kind=Kind.EMPTY_FILE)
    try:
        with ExitStack() as stack:
            sound = _checked(io.BytesIO(data), head, None, stack, None, max_seconds)
            if signature_of(head) == "WebM" and matroska.ends_inside_block(data):
                raise InputError("is cut off in the middle of a block", kind=Kind.CUT_OFF)
            _check_readable(sound.info)
            return Audio(sound.read(range(sound.info.n_sample)), sound.info.rate)
    except InputError as error:
        raise InputError(f"the audio {_explained(error, head)}", kind=error.kind) from None


def read_raw(
    path: str | Path, rate: float, n_channel: int = 1, endian: str = "little", skip: int = 0
) -> Audio:
    """Read a file of 16-bit samples that has no header. The first `skip` bytes are ignored."""
    size = Path(path).stat().st_size
    _check_readable(Info(rate, n_channel, size // (2 * n_channel)), Path(path))
    data = Path(path).read_bytes()
    if len(data) <= skip:
        raise InputError("the file is empty", Path(path), kind=Kind.EMPTY_FILE)
    if (len(data) - skip) % (2 * n_channel):
        raise InputError(
            "ends in mid-sample: it is cut off, or not 16-bit audio", Path(path), kind=Kind.CUT_OFF
        )
    samples = np.frombuffer(data, ">i2" if endian == "big" else "<i2", offset=skip)
    return Audio(samples.astype(np.int16).reshape(-1, n_channel), rate)


def signature(path: str | Path) -> str | None:
    """Return the name of a file's format, judged by its first bytes, or None if it is unknown."""
    with Path(path).open("rb") as stream:
        return signature_of(stream.read(HEAD_BYTES))


def has_audio_suffix(path: str | Path) -> bool:
    return os.path.splitext(path)[1].lower() in AUDIO_SUFFIXES  # noqa: PTH122 (pathlib is slow)


def as_int16(samples: Samples) -> NDArray[np.int16]:
    """Round samples to 16-bit integers, clipping any that are out of range."""
    return np.clip(np.rint(samples), -FULL_SCALE, FULL_SCALE - 1).astype(np.int16)


def encoded(samples: NDArray[np.int16], rate: float, format: str) -> bytes:
    """Return the bytes of a 16-bit audio file, in a `format` such as FLAC or WAV."""
    import soundfile

    file = io.BytesIO()
    soundfile.write(file, samples, round(rate), "PCM_16", format=format)
    return file.getvalue()


def resampled(samples: Samples, rate: float, new_rate: float) -> Samples:
    import soxr  # type: ignore[import-untyped]

    result: Samples = soxr.resample(samples.astype(np.float32, copy=False), rate, new_rate)
    return result


def signature_of(head: bytes) -> str | None:
    """Return the name of the audio format of a file that begins with `head`, or None."""
    match = _SIGNATURE.match(head)
    return match.lastgroup if match else None


class _SoundFile:
    """An open file that libsndfile reads."""

    def __init__(self, sound: Any, stamp: Hashable) -> None:
        self._sound = sound
        self._stamp = stamp
        self.info = Info(sound.samplerate, sound.channels, sound.frames)

    def read(self, part: range) -> Samples:
        import soundfile

        try:
            return self._scaled(part)
        except soundfile.LibsndfileError:
            raise InputError(media.UNREADABLE, kind=Kind.NOT_AUDIO) from None

    def _scaled(self, part: range) -> Samples:
        """Read the samples in the range `part`, scaled to the range of 16-bit integers."""
        subtype = self._sound.subtype
        is_whole = len(part) == self.info.n_sample
        if self._needs_cache(part):
            samples = decoded.cached(self._stamp, self._blocks).read(part)
        else:
            samples = self._values(part)
        if subtype == "PCM_16":
            return samples
        if subtype not in ("FLOAT", "DOUBLE"):
            samples *= FULL_SCALE
        elif is_whole:
            samples *= _scale(np.abs(samples).max(initial=0))
        else:
            samples *= _scale(self._peak())
        return samples

    def _needs_cache(self, part: range) -> bool:
        """Return whether to read `part` through the cache of whole, decoded recordings."""
        sound = self._sound
        if len(part) == self.info.n_sample:  # training will read the file again
            return bool(part and spool.current()) and sound.format in ("FLAC", "OGG")
        # Seeking would fail, or give other samples than reading from the start does.
        return sound.subtype != "PCM_16" and (sound.format == "OGG" or not sound.seekable())

    def _values(self, part: range) -> Samples:
        """Read a range of samples as libsndfile gives them. Refuse a file that ends too early."""
        dtype = "int16" if self._sound.subtype == "PCM_16" else "float32"
        samples = np.empty((len(part), self.info.n_channel), dtype)
        if not part:
            return samples
        if part.start:
            self._sound.seek(part.start)
        n_read = self._sound.buffer_read_into(samples, dtype)
        if n_read < len(part):
            raise _cut_off(self.info.n_sample, part.start + n_read, "samples")
        return samples

    def _blocks(self) -> decoded.Blocks:
        """Yield all the samples in blocks, without seeking."""
        for first in range(0, self.info.n_sample, _BLOCK_SAMPLES):
            # A range that starts at 0 makes `_values` continue from the current position.
            n_sample = min(_BLOCK_SAMPLES, self.info.n_sample - first)
            yield self._values(range(n_sample)), self._sound.samplerate

    def _peak(self) -> float:
        """Return the largest absolute sample of the whole file. The result is cached."""
        known = _known(self._stamp)
        if known.peak is None:
            self._sound.seek(0)
            blocks = self._sound.blocks(1 << 16, dtype="float32")
            known.peak = float(np.max([np.abs(block).max() for block in blocks], initial=0))
        return known.peak


class _Known:
    """Cached facts about one audio file, which can be found only by reading the whole file."""

    peak: float | None = None  # the largest absolute sample
    n_link: int | None = None  # the number of Ogg files that were joined to make this one


@functools.lru_cache(maxsize=1 << 14)
def _known(stamp: Hashable) -> _Known:
    return _Known()


class _MediaFile:
    """An open audio or video file that FFmpeg decodes.

    The length has a cache of its own, so it stays known after the decoded samples are dropped.
    """

    def __init__(self, file: BinaryIO, stamp: Hashable, max_seconds: float) -> None:
        self._file = file
        self._stamp = stamp
        self._max_seconds = max_seconds
        known = lengths.find(stamp)
        if known:
            self.info = Info(*known)
        else:
            track = self._track
            self.info = Info(track.rate, track.n_channel, track.n_sample)
            lengths.add(stamp, self.info)

    @functools.cached_property
    def _track(self) -> decoded.Decoded:
        return decoded.cached(self._stamp, self._blocks)

    def read(self, part: range) -> Samples:
        samples = self._track.read(part)
        samples *= _scale(float(self._track.peak))
        return samples

    def _blocks(self) -> decoded.Blocks:
        n_sample = 0
        frames = media.blocks(self._file)
        while group := list(itertools.islice(frames, _FRAMES_AT_ONCE)):
            block = np.concatenate([samples for samples, _ in group])
            rate = group[0][1]
            n_sample += len(block)
            _check_length(Info(rate, block.shape[1], n_sample), self._max_seconds)
            yield block, rate


def scale_for(peak: float) -> int | None:
    """Return the factor that brings floating-point samples with this peak to the 16-bit scale.

    Most programs write floats between -1 and 1, but some write them on the 16-bit scale already.
    Return None if the peak fits neither scale.
    """
    if peak <= _HEADROOM:
        return FULL_SCALE
    if peak <= _HEADROOM * FULL_SCALE:
        return 1
    return None


def _scale(peak: float) -> int:
    scale = scale_for(peak)
    if scale:
        return scale
    raise InputError("has samples that are not numbers or far too large")


@contextmanager
def _opened(
    path: str | Path, expected: str | None, *, warns: bool = True
) -> Iterator[_SoundFile | _MediaFile]:
    """Open and check an audio file, and yield a reader for it.

    The file's path is added to any `InputError`. `expected` is the format that the file must have,
    or None. If `warns` is false, a wrong length in the header gives no warning.
    """
    with open(path, "rb", buffering=0) as stream, ExitStack() as stack:  # noqa: PTH123 (it is slow)
        file: Any = stream if stream.seekable() else io.BytesIO(stream.readall())
        head = file.read(HEAD_BYTES)
        _check_head(head, expected, path)
        status = changes.signature(stream.fileno()) if file is stream else None
        # Data from a pipe gets a unique stamp, so that it never matches a cached file.
        stamp = (*status, zlib.crc32(head)) if status else object()
        try:
            named = path if warns else None
            yield _checked(file, head, stamp, stack, named, limits.RECORDING_SECONDS)
        except InputError as error:
            kind = Kind.UNUSABLE_FILE if error.kind is Kind.OTHER else error.kind
            raise InputError(_explained(error, head), Path(path), kind=kind) from None


def _checked(
    file: Any,
    head: bytes,
    stamp: Hashable,
    stack: ExitStack,
    path: str | Path | None,
    max_seconds: float,
) -> _SoundFile | _MediaFile:
    """Return a reader for an open audio file, unless the file is cut off or too long.

    A wrong length in the header gives a warning about `path`, if that is not None.
    """
    chunk = data_chunk.find(file, head, file.seek(0, io.SEEK_END))
    if chunk and chunk.repair:
        file = data_chunk.Repaired(file, chunk.repair)
    sound = _sound_file(file, head, stamp, stack) or _MediaFile(file, stamp, max_seconds)
    _check_length(sound.info, max_seconds)
    if chunk:
        _check_complete(chunk, sound.info, path)
    return sound


def _sound_file(file: Any, head: bytes, stamp: Hashable, stack: ExitStack) -> _SoundFile | None:
    """Return libsndfile's reader for an open audio file, or None if FFmpeg must read it.

    `head` has the file's first bytes, and `stamp` is its cache key. `stack` will close the reader.
    """
    if _MPEG.match(head) or _is_chained(file, head, stamp):
        return None
    import soundfile

    file.seek(0)
    try:
        # libsndfile gets its own descriptor, because it closes one that it cannot read.
        sound = soundfile.SoundFile(os.dup(file.fileno()) if isinstance(file, io.FileIO) else file)
    except soundfile.LibsndfileError:
        return None
    stack.enter_context(sound)
    if sound.subtype.startswith("MPEG") or sound.frames == _UNKNOWN_LENGTH:
        return None
    return _SoundFile(sound, stamp)


def _is_chained(file: BinaryIO, head: bytes, stamp: Hashable) -> bool:
    """Return whether `file` consists of several Ogg files joined end to end.

    libsndfile would read only the first of them.
    """
    if not head.startswith(ogg.MAGIC):
        return False
    known = _known(stamp) if stamp else _Known()
    if known.n_link is None:
        known.n_link = len(ogg.links(file))
    return known.n_link > 1


def _check_head(head: bytes, expected: str | None, path: str | Path) -> None:
    """Refuse a file that is empty, or is not in the `expected` format."""
    if not head:
        raise InputError("the file is empty", Path(path), kind=Kind.EMPTY_FILE)
    actual = signature_of(head)
    if expected not in (None, actual) and not (expected == "WAV" and actual in _MISNAMED_WAV):
        cause = f"is {actual}, not {expected}" if actual else f"has no {expected} header"
        raise InputError(cause, Path(path), kind=Kind.AUDIO_FORMAT)


def _check_complete(chunk: DataChunk, held: Info, path: str | Path | None) -> None:
    """Refuse an audio file that is cut off, and warn if only its header's length is wrong.

    A file that lacks very little counts as having a wrong header. `chunk` has the declared and the
    real size of the audio data, and `held` describes the samples that the file really has. If
    `path` is None, there is no warning.
    """
    if chunk.declared and chunk.n_missing:
        missing_seconds = held.seconds * chunk.n_missing / max(1, chunk.held)
        is_small_share = chunk.n_missing <= _MAX_MISSING_SHARE * chunk.declared
        is_slight = is_small_share or missing_seconds <= _HARMLESS_SECONDS
        if not held.n_sample or not is_slight or missing_seconds > _MAX_MISSING_SECONDS:
            raise _cut_off(chunk.declared, chunk.held, chunk.unit)
        amount = f"{math.ceil(1000 * missing_seconds)} ms less"
    elif chunk.is_understated:
        amount = "more"
    else:
        return
    if path is not None:
        message = (
            f"holds {amount} sound than its header says. "
            "What it holds is used, here and in any other such file"
        )
        once.warn(InputError(message, Path(path), kind=Kind.WRONG_HEADER))


def _check_length(header: Info, max_seconds: float) -> None:
    if header.seconds > max_seconds:
        is_hours = max_seconds > 3600
        limit = f"{max_seconds / 3600:g} hours" if is_hours else f"{max_seconds:g} seconds"
        raise InputError(f"is longer than the limit of {limit}", kind=Kind.TOO_LONG)


def _check_readable(part: Info, path: Path | None = None) -> None:
    """Raise `InputError` if the audio `part` is too long to be read as one utterance."""
    n_value = part.n_sample * part.n_channel
    if part.seconds > limits.UTTERANCE_SECONDS or n_value > limits.AUDIO_SAMPLES:
        raise InputError(
            f"is longer than the limit of {limits.UTTERANCE_SECONDS / 3600:g} hours or "
            f"{limits.AUDIO_SAMPLES:,} samples for one utterance; pstrain segment can cut it",
            path,
        )


def _cut_off(declared: int, actual: int, unit: str) -> InputError:
    return InputError(
        f"is cut off: it declares {declared} {unit} and holds {actual}", kind=Kind.CUT_OFF
    )


def _explained(error: InputError, head: bytes) -> str:
    """Return the message for an error in reading an audio file, with details of its format.

    The format is recognised from `head`, the file's first bytes.
    """
    name = signature_of(head)
    if name == "NIST" and b"embedded-shorten" in head and error.kind is not Kind.CUT_OFF:
        return f"{error.cause}. It is compressed with Shorten; try to unpack it with sph2pipe"
    if name and error.kind is Kind.NOT_AUDIO:
        return f"cannot be read as {name}: it is cut off or damaged"
    return error.cause
