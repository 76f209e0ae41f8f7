"""Decode with FFmpeg (PyAV) the audio that libsndfile cannot read, such as AAC or WebM.

MP3 files and the sound tracks of videos are decoded here too.
"""

import errno
import functools
import io
import itertools
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any, BinaryIO

import numpy as np

from pstrain import limits
from pstrain.arrays import Float32
from pstrain.errors import InputError, Kind
from pstrain.formats.audio import ogg

# The formats that FFmpeg may open. Playlists are left out, since they name other files and hosts.
_FORMATS = (
    "aac,ac3,aiff,amr,ape,asf,au,avi,caf,dss,dts,dv,eac3,flac,flv,gsm,ilbc,ircam,loas,matroska,"
    "mov,mp3,mpc,mpc8,mpeg,mpegts,mxf,nistsphere,nut,ogg,oma,qcp,rm,shn,sox,tak,truehd,tta,voc,"
    "w64,wav,wv"
)
_OPTIONS = {"format_whitelist": _FORMATS, "protocol_whitelist": "none"}
# By default FFmpeg studies several seconds of a stream before it gives the first sample.
_LIVE_OPTIONS = {"analyzeduration": "200000", "max_probe_packets": "1"}

# Files of these formats state their length. For the others, FFmpeg only estimates it.
_STATE_LENGTH = ("ape", "asf", "flac", "flv", "matroska,webm", "nistsphere", "tta", "wv")
# Files of these formats often do not state the encoder's delay.
_STATE_NO_DELAY = ("mp3", "aac", "avi", "wav")

_LONGEST_JITTER_SECONDS = 0.1  # a longer jump in the timestamps is a gap in the sound
_LENGTH_SLACK_SECONDS = 0.5  # containers round their lengths, and count the encoder's padding
_LONGEST_PICTURE_SECONDS = 1  # assumed for a video frame that states no duration
_FIRST_WITH_WIDEBAND_SPEEX = (61, 19)  # FFmpeg 7.1; 7.0 gives twice too many samples
_MIN_FRAMES = 3  # random bytes do not decode as this many frames
# The samples of silence that common encoders add at the start, for files that do not state it.
_USUAL_DELAYS = {"mp3": 1105, "aac": 1024}
# The bit rates of MP3, by the index in a frame's header.
_MPEG1_KBPS = 0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 0
_MPEG2_KBPS = 0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160, 0

UNREADABLE = "cannot be read as audio: it is cut off, damaged or not audio"


def blocks(file: BinaryIO, *, is_streamed_wav: bool = False) -> Iterator[tuple[Float32, int]]:
    """Decode a file's first sound track, and yield pairs of samples and sample rate.

    The samples have the shape (n_sample, n_channel), and the rate is the same in all pairs. `file`
    may be a stream that cannot seek. With `is_streamed_wav`, the length in the WAV header is
    ignored, because a program that streams WAV often states the length of its first block only.
    """
    import av

    converter = _Converter()
    try:
        for link in _links(file):
            with _open(link, is_streamed_wav) as container:
                if not container.streams.audio:
                    raise InputError("has no sound track")
                yield from _on_timeline(container, converter)
    # PyAV raises IndexError when a damaged file names a track that it lacks.
    except (av.FFmpegError, OSError, IndexError):
        raise InputError(UNREADABLE, kind=Kind.NOT_AUDIO) from None


def has_frames(file: BinaryIO) -> bool:
    """Return whether FFmpeg can decode `file` as audio. This recognises MP3 with no header."""
    import av

    n_good = 0
    n_bad = 0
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


def _open(file: BinaryIO, is_streamed_wav: bool = False) -> Any:
    """Open a file with FFmpeg, and return PyAV's container."""
    import av

    # FFmpeg is not told the file's name, so that the contents alone decide the format.
    nameless: Any = SimpleNamespace(read=file.read)
    options = dict(_OPTIONS)
    if file.seekable():
        nameless.seek = functools.partial(_seek, file)
        nameless.tell = file.tell
    else:
        options |= _LIVE_OPTIONS
    if is_streamed_wav:
        options["ignore_length"] = "1"
    # Before version 19, PyAV refuses a file whose tags are not UTF-8, unless it is told not to.
    is_strict = int(av.__version__.partition(".")[0]) < 19
    lenient: dict[str, Any] = {"metadata_errors": "ignore"} if is_strict else {}
    return av.open(nameless, "r", container_options=options, **lenient)


def _seek(file: BinaryIO, offset: int, whence: int) -> int:
    """Move to a position in `file`, as FFmpeg's callback for seeking.

    A bad position returns an error code and raises nothing, because PyAV would print the exception.
    """
    try:
        return file.seek(offset, whence)
    except (OSError, ValueError, OverflowError):
        return -errno.EINVAL


def _links(file: BinaryIO) -> Iterator[BinaryIO]:
    """Yield each of the Ogg files that were joined to make `file`, or else `file` itself.

    They are decoded separately, because FFmpeg fails if their rates or channels differ.
    """
    if file.seekable():
        file.seek(0)
        links = ogg.links(file) if file.read(len(ogg.MAGIC)) == ogg.MAGIC else []
        if len(links) > 1:
            for link in links:
                file.seek(link.start)
                yield io.BytesIO(file.read(len(link)))
            return
        file.seek(0)
    yield file


class _Converter:
    """Converts FFmpeg's audio frames to float samples with one rate and channel layout.

    The rate and the layout are those of the first frame. Later frames can differ if the file was
    made by joining several files.
    """

    def __init__(self) -> None:
        self._first: Any = None

    def convert(self, frames: Iterator[Any]) -> Iterator[tuple[Any, Float32]]:
        """Yield each converted frame with its samples, (n_sample, n_channel)."""
        import av

        for form, alike in itertools.groupby(frames, self._form):
            first = next(alike)
            self._first = self._first or first
            layout = self._first.layout
            rate = self._first.sample_rate
            # Most lossy codecs give such frames, and a resampler would cost more than the codec.
            if form == ("fltp", layout.name, rate) and len(layout.channels) <= 2:
                for frame in itertools.chain([first], alike):
                    yield frame, _side_by_side(frame)
            else:
                resampler = av.AudioResampler("flt", layout, rate)
                for frame in itertools.chain([first], alike, [None]):
                    for packed in resampler.resample(frame):
                        samples = np.asarray(packed.to_ndarray(), np.float32)
                        yield packed, samples.reshape(packed.samples, -1)

    @staticmethod
    def _form(frame: Any) -> tuple[str, str, int]:
        return frame.format.name, frame.layout.name, frame.sample_rate


def _side_by_side(frame: Any) -> Float32:
    """Return the samples of a frame that has a plane of floats for each channel."""
    planes = frame.planes
    samples = np.empty((frame.samples, len(planes)), np.float32)
    for channel, plane in enumerate(planes):
        samples[:, channel] = np.frombuffer(plane, np.float32, len(samples))
    return samples


def _on_timeline(container: Any, converter: _Converter) -> Iterator[tuple[Float32, int]]:
    """Yield the first sound track in blocks, with the same timing as in a media player.

    Each block comes with its sample rate. A gap in the timestamps is filled with silence, and the
    silence that the encoder added at the start is removed.
    """
    stream = container.streams.audio[0]
    origin = (container.start_time or 0) / 1e6
    position = 0
    delay = 0
    if container.format.name in _STATE_NO_DELAY and not stream.start_time:
        delay = _USUAL_DELAYS.get(_codec(stream), 0)
    for frame, block in converter.convert(_frames(container, stream)):
        rate = frame.sample_rate
        gap = round(((frame.time or 0) - origin) * rate) - position
        if gap > _LONGEST_JITTER_SECONDS * rate:
            for done in range(
                0, gap, rate
            ):  # a second at a time, so the caller can stop a huge gap
                yield np.zeros((min(rate, gap - done), block.shape[1]), np.float32), rate
            position += gap
        yield block[max(delay - position, 0) :], rate
        position += len(block)


def _frames(container: Any, stream: Any) -> Iterator[Any]:
    """Yield the decoded frames of a sound track. At the end, fail if the file is cut off."""
    import av

    _check_codec(stream)
    kind = container.format.name
    if (kind, _codec(stream)) == ("caf", "alac"):
        # FFmpeg 8 would trim padding from the last frame, though ALAC has none.
        stream.codec_context.options = {"flags2": "+skip_manual"}
    end = 0.0
    decoded_seconds = 0.0
    units: dict[int, float] = {}  # seconds, for the timestamps of each track
    last = None
    n_good = 0
    n_bad = 0
    # MP4 states the length of the sound track. Other formats state that of the longest track, which
    # may be the video, so the packets of all tracks are read.
    for packet in container.demux(stream) if "mp4" in kind else container.demux():
        index = packet.stream.index
        if index not in units:  # PyAV makes a Fraction each time, which is slow
            units[index] = float(packet.stream.time_base or 0)
        end = max(end, _end(packet, units[index]))
        if index != stream.index:
            continue
        if packet.size:
            last = packet
        try:
            for frame in packet.decode():
                decoded_seconds += frame.samples / frame.sample_rate
                yield frame
            if packet.size:
                n_good += 1
        except av.InvalidDataError:
            if kind != "mp3" and (kind, _codec(stream)) != ("wav", "mp3"):
                raise
            n_bad += 1  # tags may lie between the frames of MP3
    if n_bad and n_bad >= n_good:  # FFmpeg takes some files of other kinds for MP3
        raise InputError(UNREADABLE, kind=Kind.NOT_AUDIO)
    end = max(end, decoded_seconds)  # some formats have no timestamps
    declared = _declared_seconds(container, stream)
    # An editor may shorten an MP3 without updating its length, but it never leaves half a frame.
    if declared > end + _LENGTH_SLACK_SECONDS and (kind != "mp3" or _is_partial(last, stream)):
        raise InputError(
            f"is cut off: it declares {declared:.1f} s and holds {end:.1f} s", kind=Kind.CUT_OFF
        )


def _check_codec(stream: Any) -> None:
    import av

    if stream.codec_context is None:
        raise InputError("has a sound track in an unknown encoding")
    is_wideband_speex = _codec(stream) == "speex" and stream.codec_context.sample_rate > 8000
    if is_wideband_speex and av.library_versions["libavcodec"][:2] < _FIRST_WITH_WIDEBAND_SPEEX:
        raise InputError("is wideband Speex, which needs a newer PyAV; run pip install -U av")


def _end(packet: Any, unit: float) -> float:
    """Return the time in seconds at which a packet ends, or 0 if it has no timestamp."""
    start = packet.dts if packet.pts is None else packet.pts
    if start is None:
        return 0
    seconds = (packet.duration or 0) * unit
    if not seconds and packet.stream.type == "video":
        seconds = _LONGEST_PICTURE_SECONDS
    return float(start * unit + seconds)


def _declared_seconds(container: Any, stream: Any) -> float:
    """Return the duration that a media file states, or 0 if FFmpeg can only estimate it."""
    kind = container.format.name
    if "mp4" in kind:
        return float((stream.duration or 0) * stream.time_base)
    if kind == "avi":  # written to a pipe, it has a huge placeholder
        seconds = float(stream.frames * stream.time_base)
        return seconds if seconds <= limits.RECORDING_SECONDS else 0
    is_stated = kind in _STATE_LENGTH or (kind == "mp3" and stream.start_time)
    return (container.duration or 0) / 1e6 if is_stated else 0


def _codec(stream: Any) -> str:
    return stream.codec_context.name.removesuffix("float") if stream.codec_context else ""


def _is_partial(packet: Any, stream: Any) -> bool:
    """Return whether an MP3 frame is incomplete: shorter than its bit rate requires."""
    rate: int = stream.codec_context.sample_rate
    data = b"" if packet is None else bytes(packet)
    if len(data) < 4:
        return True
    is_mpeg1 = rate >= 32000
    kbps = (_MPEG1_KBPS if is_mpeg1 else _MPEG2_KBPS)[data[2] >> 4]
    n_sample = 1152 if is_mpeg1 else 576
    return len(data) < n_sample * 125 * kbps // rate  # a kilobit is 125 bytes
