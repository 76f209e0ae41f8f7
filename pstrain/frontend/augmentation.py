"""Make a recording sound as it might in an application: in a room, in noise, or clipped."""

import functools
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from pstrain.arrays import Float32, Samples
from pstrain.corpus.layouts.listing import is_audio, walk
from pstrain.corpus.samples import to_mono
from pstrain.errors import InputError
from pstrain.formats.audio import audio_file
from pstrain.frontend import zeros
from pstrain.frontend.settings import FrontEnd
from pstrain.storage import changes

ROOM_SHARE, NOISE_SHARE, CLIPPED_SHARE = 0.35, 0.55, 0.25  # of the recordings, independently
SNR_DB = 6, 30
REVERBERATION_SECONDS, DIRECT_DB = (0.15, 0.8), (0, 12)
OVERDRIVE_DB = 4, 24  # by which the peak passes the level at which it is clipped
_BABBLE_SHARE, _N_VOICE = 0.15, 5
_N_NOISE, _NOISE_SECONDS = 48, 4
_MAX_ROOM_SECONDS = 2

Sound = tuple[str, changes.Signature | None]  # a file's name, and what shows a change in it


@dataclass(frozen=True)
class Degradation:
    """What befalls a recording follows from the seed and its own samples alone."""

    seed: int
    noises: tuple[Sound, ...] = ()  # the user's, in place of synthetic ones, as are the next
    rooms: tuple[Sound, ...] = ()

    @classmethod
    def of(cls, seed: int, noises: Path | None, rooms: Path | None) -> Self:
        return cls(seed, _listed(noises), _listed(rooms))

    def apply(self, samples: Samples, front_end: FrontEnd) -> Samples:
        """Return as many samples. Digital silence stays, so that the frames stay the same."""
        if not samples.any():
            return samples
        rng, rate = (
            np.random.default_rng([self.seed, zlib.crc32(samples.tobytes())]),
            front_end.samprate,
        )
        result = speech = samples.astype(np.float32)
        if rng.random() < ROOM_SHARE:
            result = _convolved(result, self._room(rng, rate))
        if rng.random() < NOISE_SHARE:
            noise = self._noise(rng, speech, rate)
            gain = result.std() / max(noise.std(), 1e-6) / _ratio(rng.uniform(*SNR_DB))
            result = result + np.float32(gain) * noise
        if rng.random() < CLIPPED_SHARE:
            gain = _ratio(rng.uniform(*OVERDRIVE_DB)) * audio_file.FULL_SCALE / np.abs(result).max()
            result = (np.float32(gain) * result).clip(-audio_file.FULL_SCALE, audio_file.FULL_SCALE)
        for start, end in zip(*zeros.stretches(samples, front_end), strict=True):
            result[start:end] = 0
        return result

    def _room(self, rng: np.random.Generator, rate: float) -> Float32:
        """Return an impulse response that starts with the direct sound, at its own level."""
        if self.rooms:
            response = _read(self.rooms[rng.integers(len(self.rooms))][0], rate)
            response = response[np.abs(response).argmax() :][: round(_MAX_ROOM_SECONDS * rate)]
            return np.asarray(response / np.linalg.norm(response))
        n_sample = round(rng.uniform(*REVERBERATION_SECONDS) * rate)
        tail = rng.standard_normal(n_sample, np.float32) * np.geomspace(
            1, 1e-3, n_sample, dtype="f"
        )
        tail /= np.linalg.norm(tail) * _ratio(rng.uniform(*DIRECT_DB))
        tail[0] = 1
        return np.asarray(tail)

    def _noise(self, rng: np.random.Generator, speech: Float32, rate: float) -> Float32:
        def part(sound: Float32) -> Float32:
            return np.resize(np.roll(sound, rng.integers(len(sound))), len(speech))

        if self.noises:
            name, _ = self.noises[rng.integers(len(self.noises))]
            return part(_read(name, rate, len(speech) / rate, rng.random()))
        if rng.random() < _BABBLE_SHARE:  # backwards, it holds no words
            return np.asarray(sum(part(speech[::-1]) for _ in range(_N_VOICE)))
        return part(_synthetic_noise(int(rng.integers(_N_NOISE)), round(_NOISE_SECONDS * rate)))


def _ratio(decibels: float) -> float:
    return float(10 ** (decibels / 20))


def _listed(folder: Path | None) -> tuple[Sound, ...]:
    if folder is None:
        return ()
    if not (paths := list(filter(is_audio, walk(folder)))):
        raise InputError("holds no recordings", folder)
    return tuple((str(path.absolute()), changes.signature(path)) for path in paths)


def _read(name: str, rate: float, seconds: float = 60, place: float = 0) -> Float32:
    """Return so many seconds of a file, from a place between its start (0) and its end (1)."""
    header = audio_file.info(path := Path(name))
    length = min(header.n_sample, round(seconds * header.rate) + 1)
    first = int(place * (header.n_sample - length))
    sound = audio_file.read(path, part=slice(first, first + length))
    samples = to_mono(sound, min(rate, sound.rate), path)
    if not len(samples):
        raise InputError("holds no samples", path)
    samples = samples if sound.rate >= rate else audio_file.resampled(samples, sound.rate, rate)
    return samples.astype(np.float32) + np.float32(1e-6)


@functools.cache
def _synthetic_noise(number: int, n_sample: int) -> Float32:
    """Return a loop of noise, from white to brown. Most have a colour, and some a pulse."""
    rng = np.random.default_rng(number)
    octaves = np.log2(np.linspace(0, 128, n_sample // 2 + 1).clip(1))
    colour = np.interp(octaves, range(8), rng.normal(0, rng.uniform(0, 5), 8))
    decibels = min(0, rng.uniform(-6, 3)) * octaves + colour
    noise = np.fft.irfft(np.fft.rfft(rng.normal(size=n_sample)) * 10 ** (decibels / 20), n_sample)
    swell = np.interp(np.arange(n_sample), np.linspace(0, n_sample, 12), rng.normal(0, 0.5, 12))
    return np.asarray(noise * np.exp(swell * (rng.random() < 0.25)), np.float32)


def _convolved(samples: Float32, response: Float32) -> Float32:
    from scipy import fft

    size = fft.next_fast_len(len(samples) + len(response), real=True)
    return np.asarray(
        fft.irfft(fft.rfft(samples, size) * fft.rfft(response, size), size)[: len(samples)]
    )
