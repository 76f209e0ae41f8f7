"""Decode what libsndfile cannot, such as MP3, AAC, WebM and video, with FFmpeg through PyAV."""

import itertools
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any, BinaryIO

import numpy as np

from pstrain import limits
from pstrain.arrays import Float32
from pstrain.errors import InputError

# These formats hold their own sound. Playlists name other files and hosts, so none is listed.
_FORMATS = (
    "aac,ac3,aiff,amr,ape,asf,au,avi,caf,dss,dts,dv,eac3,flac,flv,gsm,ilbc,ircam,loas,matroska,"
    "mov,mp3,mpc,mpc8,mpeg,mpegts,mxf,nistsphere,nut,ogg,oma,qcp,rm,shn,sox,tak,truehd,tta,voc,"
    "w64,wav,wv"
)
_OPTIONS = {"format_whitelist": _FORMATS, "protocol_whitelist": "none"}
# By default FFmpeg studies several seconds of a stream before it gives the first sample.
_LIVE_OPTIONS = {"analyzeduration": "200000", "max_probe_packets": "1"}

_LONGEST_JITTER_SECONDS = 0.1  # a longer jump in the timestamps is a gap in the sound
_LENGTH_SLACK_SECONDS = 0.5  # containers round their lengths, and count the encoder's padding
_LONGEST_PICTURE_SECONDS = 1  # assumed for a last picture that states no duration
_MIN_FRAMES = 3  # so many frames do not decode by chance
# The samples that the usual encoders put first, for files that do not state the number.
_USUAL_DELAYS = {"mp3": 1105, "aac": 1024}
_MPEG1_KBPS = 0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 0
_MPEG2_KBPS = 0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160, 0

UNREADABLE = "cannot be read as audio: it is cut off, damaged or not audio"


def blocks(file: BinaryIO) -> Iterator[tuple[Float32, int]]:
    """Yield the first sound track as (n_sample, n_channel) blocks, each with the same rate.

    The file need not be able to seek.
    """
    import av

    try:
        with _open(file) as container:
            if not container.streams.audio:
                raise InputError("has no sound track")
            yield from _on_timeline(container, container.streams.audio[0])
    # A damaged file can make FFmpeg seek before its start, or name a track that PyAV lacks.
    except (av.FFmpegError, OSError, IndexError):
        raise InputError(UNREADABLE) from None


def has_frames(file: BinaryIO) -> bool:
    """Return whether the start of a stream decodes, as MP3 does though it has no header."""
    import av

    n_good = n_bad = 0
    try:
        with _open(file) as container:
            if not container.streams.audio or container.streams.audio[0].codec_context is None:
                return False
            for packet in container.demux(container.streams.audio[0]):
                try:
                    n_good += len(packet.decode())
                except av.FFmpegError:
                    n_bad += 1
    except (av.FFmpegError, OSError, IndexError):
        return False
    return n_good >= _MIN_FRAMES and n_good > 2 * n_bad


def _open(file: BinaryIO) -> Any:
    import av

    # FFmpeg is not told the file's name, so that the contents alone decide the format.
    nameless: Any = SimpleNamespace(read=file.read)
    options = dict(_OPTIONS)
    if file.seekable():
        nameless.seek = file.seek
        nameless.tell = file.tell
    else:
        options |= _LIVE_OPTIONS
    # Before version 19, PyAV refuses a file whose tags are not UTF-8, unless it is told not to.
    is_strict = int(av.__version__.partition(".")[0]) < 19
    lenient: dict[str, Any] = {"metadata_errors": "ignore"} if is_strict else {}
    return av.open(nameless, "r", container_options=options, **lenient)


def _on_timeline(container: Any, stream: Any) -> Iterator[tuple[Float32, int]]:
    """Place each sample at the time at which a player gives it, less the encoder's delay."""
    origin, position, delay = (container.start_time or 0) / 1e6, 0, 0
    if container.format.name in ("mp3", "aac", "avi") and not stream.start_time:
        delay = _USUAL_DELAYS.get(_codec(stream), 0)
    for frame in _uniform(_frames(container, stream)):
        block, rate = frame.to_ndarray().reshape(frame.samples, -1), frame.sample_rate
        gap = round(((frame.time or 0) - origin) * rate) - position
        if gap > _LONGEST_JITTER_SECONDS * rate:
            for done in range(0, gap, rate):  # in pieces, so that the caller can apply its limit
                yield np.zeros((min(rate, gap - done), block.shape[1]), np.float32), rate
            position += gap
        yield block[max(delay - position, 0) :], rate
        position += len(block)


def _uniform(frames: Iterator[Any]) -> Iterator[Any]:
    """Convert to floats with the first frame's channels and rate, which joined files may change."""
    import av

    form = None
    for _, alike in itertools.groupby(
        frames, lambda f: (f.format.name, f.layout.name, f.sample_rate)
    ):
        first = next(alike)
        form = form or ("flt", first.layout, first.sample_rate)
        resampler = av.AudioResampler(*form)
        for frame in itertools.chain([first], alike, [None]):
            yield from resampler.resample(frame)


def _frames(container: Any, stream: Any) -> Iterator[Any]:
    """Decode to the end of the file, whatever length it declares, and then check that length."""
    import av

    if stream.codec_context is None:
        raise InputError("has a sound track in an unknown encoding")
    kind, end, last = container.format.name, 0.0, None
    # Only MP4 states the sound's own length. Elsewhere the picture may be what lasts so long.
    for packet in container.demux(stream) if "mp4" in kind else container.demux():
        end = max(end, _end(packet))
        if packet.stream.index == stream.index:
            last = packet if packet.size else last
            try:
                yield from packet.decode()
            except av.InvalidDataError:
                if kind != "mp3":  # in which tags may lie between the frames
                    raise
    declared = _declared_seconds(container, stream)
    # Editors leave an MP3 with a stale length, but they cut between its frames.
    if declared > end + _LENGTH_SLACK_SECONDS and (kind != "mp3" or _is_partial(last, stream)):
        raise InputError(f"is cut off: it declares {declared:.1f} s and holds {end:.1f} s")


def _end(packet: Any) -> float:
    start = packet.dts if packet.pts is None else packet.pts
    if start is None:
        return 0
    seconds = (packet.duration or 0) * packet.time_base
    if packet.stream.type == "video" and not seconds:
        seconds = _LONGEST_PICTURE_SECONDS
    return float(start * packet.time_base + seconds)


def _declared_seconds(container: Any, stream: Any) -> float:
    """Return the length that a file states, or 0 where FFmpeg only estimates one."""
    kind = container.format.name
    if "mp4" in kind:
        return float((stream.duration or 0) * stream.time_base)
    if kind == "avi":  # written to a pipe, it has a huge placeholder
        seconds = float(stream.frames * stream.time_base)
        return seconds if seconds <= limits.RECORDING_SECONDS else 0
    is_stated = kind in ("asf", "flv", "matroska,webm") or (kind == "mp3" and stream.start_time)
    return (container.duration or 0) / 1e6 if is_stated else 0


def _codec(stream: Any) -> str:
    return stream.codec_context.name.removesuffix("float") if stream.codec_context else ""


def _is_partial(packet: Any, stream: Any) -> bool:
    """Return whether an MP3 frame has fewer bytes than its bit rate calls for."""
    rate: int = stream.codec_context.sample_rate
    data = b"" if packet is None else bytes(packet)
    kbps, n_sample = (_MPEG1_KBPS, 1152) if rate >= 32000 else (_MPEG2_KBPS, 576)
    return len(data) < 4 or len(data) < n_sample * 125 * kbps[data[2] >> 4] // rate
