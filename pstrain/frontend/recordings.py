"""Bring a recording to what the front end takes: one channel, at its sample rate."""

import enum
from dataclasses import dataclass
from pathlib import Path

from pstrain.errors import InputError
from pstrain.formats import audio
from pstrain.formats.audio import Audio, Samples

# A file with such a name is never taken for raw samples.
_EXTENSIONS = """wav wave sph nist flac ogg oga opus mp3 aif aiff aifc au snd caf w64 rf64 voc
    m4a mp4 aac wma webm amr""".split()  # noqa: SIM905


class Notice(enum.Enum):
    """Things worth telling the user once, however many files they concern."""

    RESAMPLED = "resampled"
    MIXED = "mixed down to one channel"
    HEADER_AS_SAMPLES = "read as raw samples, as asked, in spite of a header"
    TOO_SHORT = "too short to train on"
    DIGITAL_SILENCE = (
        "with digital silence (runs of exact zeros), which suits no model; "
        "-dither yes (CFG_DITHER) adds seeded noise"
    )


@dataclass(frozen=True)
class Reading:
    """How recordings are to be read."""

    format: str | None = None  # WAV, NIST, RAW, ANY (with a header), or None to go by the file
    endian: str = "little"  # of raw samples
    n_channel: int = 1
    channel: int = 0  # counting from 1; 0 for their mean
    mixdown: bool = False  # take any number of channels
    resample: str = "no"  # or down, or any
    speed: float = 1.0


def load(path: str | Path, rate: float, reading: Reading) -> tuple[Samples, list[Notice]]:
    notices: list[Notice] = []
    sound = _read(path, rate, reading, notices)
    samples = _one_channel(path, sound.samples, reading, notices)
    if sound.rate != rate:
        needed = "down" if sound.rate > rate else "any"
        if reading.resample not in (needed, "any"):
            cause = f"is sampled at {sound.rate:g} Hz, not {rate:g}; -resample {needed} converts it"
            raise InputError(cause, Path(path))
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
    found = audio.signature(path) if is_file else None
    extension = str(path).rpartition(".")[2].lower()
    if reading.format is None and (found or extension in _EXTENSIONS or not is_file):
        return audio.read(path, "WAV" if (extension, found) == ("wav", "MP3") else None)
    if found:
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
            cause = f"has {n_channel} channels; give -mixdown yes, or pick one with -whichchan"
            raise InputError(cause, Path(path))
        notices.append(Notice.MIXED)
    mixed: Samples = samples.mean(axis=1, dtype="float32").astype(samples.dtype)
    return mixed
