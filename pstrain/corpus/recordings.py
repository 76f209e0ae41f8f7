"""Bring a recording to what the front end takes: one channel, at its sample rate."""

import enum
from dataclasses import dataclass
from pathlib import Path

from pstrain.errors import InputError
from pstrain.formats import audio
from pstrain.formats.audio import Audio, Samples


class LowRateError(InputError):
    """A recording has a lower rate than the front end."""


class HighRateError(InputError):
    """A recording has a higher rate than the front end, and may not be resampled."""


class ChannelsError(InputError):
    """A recording has several channels, and nothing says which to take."""


class Notice(enum.Enum):
    """Something to tell the user once, however many files it concerns."""

    RESAMPLED = "resampled"
    MIXED = "mixed down to one channel"
    HEADER_AS_SAMPLES = "read as raw samples, as asked, in spite of a header"
    TOO_SHORT = "too short to train on"
    DIGITAL_SILENCE = "with digital silence (exact zeros), which -zeros skip passes over"


@dataclass(frozen=True)
class Reading:
    """The options for reading a recording: its format, channel, resampling and speed."""

    format: str | None = None  # WAV, NIST, RAW, ANY (with a header), or None to go by the file
    endian: str = "little"  # of raw samples
    n_channel: int = 1
    channel: int = 0  # counting from 1; 0 for their mean
    mixdown: bool = False  # take any number of channels
    resample: str = "no"  # or down, or any
    speed: float = 1.0


def load(path: str | Path, rate: float, reading: Reading) -> tuple[Samples, list[Notice]]:
    """Return one channel of a recording at `rate`, and notices of what that took."""
    notices: list[Notice] = []
    sound = _read(path, rate, reading, notices)
    samples = _one_channel(path, sound.samples, reading, notices)
    if sound.rate != rate:
        needed = "down" if sound.rate > rate else "any"
        if reading.resample not in (needed, "any"):
            error = HighRateError if sound.rate > rate else LowRateError
            raise error(f"is sampled at {sound.rate:g} Hz, not {rate:g}", Path(path))
        notices.append(Notice.RESAMPLED)
    if sound.rate * reading.speed != rate:
        samples = audio.resampled(samples, sound.rate * reading.speed, rate)
    return samples, notices


def _read(path: str | Path, rate: float, reading: Reading, notices: list[Notice]) -> Audio:
    if reading.format in ("WAV", "NIST"):
        return audio.read(path, reading.format)
    if reading.format == "ANY":
        return audio.read(path)
    is_file = Path(path).is_file()  # looking into a pipe would use up its start
    signature = audio.signature(path) if is_file else None
    suffix = "." + str(path).rpartition(".")[2].lower()
    if reading.format is None and (signature or suffix in audio.AUDIO_SUFFIXES or not is_file):
        return audio.read(path, "WAV" if (suffix, signature) == (".wav", "MP3") else None)
    if signature:
        notices.append(Notice.HEADER_AS_SAMPLES)
    return audio.read_raw(path, rate, reading.n_channel, reading.endian)


def _one_channel(
    path: str | Path, samples: Samples, reading: Reading, notices: list[Notice]
) -> Samples:
    n_channel = samples.shape[1]
    if reading.channel > n_channel:
        raise InputError(f"has no channel {reading.channel}, only {n_channel}", Path(path))
    if reading.channel or n_channel == 1:
        return samples[:, max(reading.channel - 1, 0)]
    if n_channel != reading.n_channel:
        if not reading.mixdown:
            raise ChannelsError(f"has {n_channel} channels", Path(path))
        notices.append(Notice.MIXED)
    return mixed_down(samples)


def mixed_down(samples: Samples) -> Samples:
    """Return the mean of the channels."""
    if samples.shape[1] == 1:
        return samples[:, 0]
    mixed: Samples = samples.mean(axis=1, dtype="float32").astype(samples.dtype)
    return mixed
