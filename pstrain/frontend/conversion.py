"""Convert one file for sphinx_fe: read the audio, compute its cepstra, and write them."""

import enum
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pstrain.arrays import Float32, Samples
from pstrain.errors import InputError, Kind
from pstrain.formats.audio import audio_file
from pstrain.formats.audio.audio_file import Audio
from pstrain.formats.features import htk, mfc
from pstrain.frontend import cepstra
from pstrain.frontend.augmentation import Degradation
from pstrain.frontend.settings import AnyFrontEnd, FrontEnd
from pstrain.storage import files

MIN_USEFUL_FRAMES = 10  # a shorter recording gets a warning
MAX_SILENT_FRAMES = 25  # of digital silence; editing often leaves a few, which do no harm
_UNCOMPRESSED = (".wav", ".wave", ".sph", ".nist", ".aif", ".aiff", ".au")


class Loaded(NamedTuple):
    """What sphinx_fe has read from one input file: audio samples, spectra or cepstra."""

    values: Samples  # mono samples, or frames if the input is spectra or cepstra
    rate: float  # the sample rate in Hz, multiplied by the factor of speed perturbation

    def at(self, rate: float) -> Samples:
        """Return the samples, resampled to `rate` if necessary."""
        if rate == self.rate:
            return self.values
        return audio_file.resampled(self.values, self.rate, rate)


class Notice(enum.Enum):
    """A remark for the user about an audio file that was converted, such as "resampled".

    It is not an error.
    """

    RESAMPLED = "resampled"
    MIXED = "mixed down to one channel"
    HEADER_AS_SAMPLES = "read as raw samples, as asked, in spite of a header"
    TOO_SHORT = "too short to train on"
    DIGITAL_SILENCE = "with digital silence (exact zeros), which -zeros skip passes over"


@dataclass(frozen=True)
class Reading:
    """The options for reading a recording: its format, channel, resampling and speed."""

    # "WAV", "NIST", "RAW", or "ANY" for any format with a header. None detects it from the file.
    format: str | None = None
    endian: str = "little"  # the byte order of raw samples
    n_channel: int = 1  # the number of channels that a file is expected to have
    channel: int = 0  # the channel to use, counting from 1; 0 for the mean of all
    mixdown: bool = False  # whether to accept any number of channels
    resample: str = "no"  # "down" accepts higher sample rates, and "any" accepts lower ones too
    speed: float = 1.0  # the factor of speed perturbation


@dataclass(frozen=True)
class Conversion:
    """The settings and the steps for converting a file, usually from audio to cepstra.

    Call `read`, `compute` and `write`, in that order.
    """

    front_end: AnyFrontEnd
    reading: Reading
    source: str = "audio"  # or "spectra", to be converted to cepstra; or "cepstra", to spectra
    output_format: str = "sphinx"  # or "text" or "htk"
    zeros: str = "keep"  # how to treat digital silence; see `cepstra.analyse`
    degradation: Degradation | None = None  # augmentation, applied before the analysis

    @property
    def n_out(self) -> int:
        """The number of values in each frame of the output."""
        if self.source == "audio":
            return self.front_end.n_out
        return self._mel.ncep if self.source == "spectra" else self._mel.nfilt

    @property
    def _mel(self) -> FrontEnd:
        """The front end, where it must be one of cepstra. An encoder takes only audio."""
        assert isinstance(self.front_end, FrontEnd)
        return self.front_end

    def is_light(self, path: str) -> bool:
        """Return whether a file is uncompressed, so that reading it takes little computation."""
        suffix = _suffix(path)
        return suffix in _UNCOMPRESSED or suffix not in audio_file.AUDIO_SUFFIXES

    def read(self, path: str) -> tuple[Loaded, list[Notice]]:
        if self.source == "audio":
            return load(path, self.front_end.samprate, self.reading)
        width = self._mel.nfilt if self.source == "spectra" else self._mel.ncep
        return Loaded(mfc.read(path, width), 0), []

    def compute(self, loaded: Loaded) -> tuple[Float32, list[Notice]]:
        """Compute the output frames, usually cepstra, from an input file that `read` loaded.

        Also return any remarks for the user, such as that the recording is too short.
        """
        front_end = self.front_end
        notices = []
        if self.source != "audio":
            convert = (
                cepstra.from_log_spectra if self.source == "spectra" else cepstra.to_log_spectra
            )
            return convert(np.asarray(loaded.values, np.float32), self._mel), []
        values = loaded.at(front_end.samprate)
        if self.degradation:
            values = self.degradation.apply(values, front_end)
        frames, n_silent = cepstra.analyse(values, front_end, self.zeros)
        if len(frames) < MIN_USEFUL_FRAMES:
            notices.append(Notice.TOO_SHORT)
        if self.zeros == "keep" and n_silent > min(MAX_SILENT_FRAMES, len(frames) / 2):
            notices.append(Notice.DIGITAL_SILENCE)
        return frames, notices

    def write(self, path: Path, frames: Float32) -> None:
        if self.output_format == "sphinx":
            mfc.write(path, frames)
        elif self.output_format == "text":
            lines = (" ".join(f"{value:.5g}" for value in frame) for frame in frames.tolist())
            files.write_text(path, "".join(f"{line}\n" for line in lines))
        else:
            seconds = self.front_end.shift / self.front_end.samprate
            files.write_bytes(path, htk.as_bytes(frames, seconds, self._htk_kind()))

    def _htk_kind(self) -> int:
        front_end = self.front_end
        if not isinstance(front_end, FrontEnd):
            return htk.USER
        asked_for_spectra = front_end.logspec or front_end.smoothspec
        is_spectral = asked_for_spectra if self.source == "audio" else self.source == "cepstra"
        return htk.FBANK if is_spectral else htk.MFCC_WITH_C0


def _suffix(path: str | Path) -> str:
    return "." + str(path).rpartition(".")[2].lower()


def load(path: str | Path, rate: float, reading: Reading) -> tuple[Loaded, list[Notice]]:
    """Read an audio file as mono samples, and return them with any remarks for the user.

    The samples keep the file's own sample rate, and `Loaded.at` resamples them later. If that rate
    is not `rate`, and the options in `reading` do not allow resampling, raise an InputError.
    """
    notices: list[Notice] = []
    sound = _read(path, rate, reading, notices)
    samples = _one_channel(path, sound.samples, reading, notices)
    if sound.rate != rate:
        is_higher = sound.rate > rate
        is_allowed = reading.resample == "any" or (is_higher and reading.resample == "down")
        if not is_allowed:
            cause = f"is sampled at {sound.rate:g} Hz, not {rate:g}"
            raise InputError(cause, Path(path), kind=Kind.HIGH_RATE if is_higher else Kind.LOW_RATE)
        notices.append(Notice.RESAMPLED)
    return Loaded(samples, sound.rate * reading.speed), notices


def _read(path: str | Path, rate: float, reading: Reading, notices: list[Notice]) -> Audio:
    if reading.format in ("WAV", "NIST"):
        return audio_file.read(path, reading.format)
    if reading.format == "ANY":
        return audio_file.read(path)
    is_file = Path(path).is_file()  # reading a pipe's header would consume it
    signature = audio_file.signature(path) if is_file else None
    suffix = _suffix(path)
    if reading.format is None and (signature or suffix in audio_file.AUDIO_SUFFIXES or not is_file):
        return audio_file.read(path)
    if signature:
        notices.append(Notice.HEADER_AS_SAMPLES)
    return audio_file.read_raw(path, rate, reading.n_channel, reading.endian)


def _one_channel(
    path: str | Path, samples: Samples, reading: Reading, notices: list[Notice]
) -> Samples:
    n_channel = samples.shape[1]
    if reading.channel > n_channel:
        raise InputError(
            f"has no channel {reading.channel}, only {n_channel}",
            Path(path),
            kind=Kind.MISSING_CHANNEL,
        )
    if reading.channel or n_channel == 1:
        return samples[:, max(reading.channel - 1, 0)]
    if n_channel != reading.n_channel:
        if not reading.mixdown:
            raise InputError(f"has {n_channel} channels", Path(path), kind=Kind.CHANNELS)
        notices.append(Notice.MIXED)
    return audio_file.mixed_down(samples, path)
