"""Data augmentation: add reverberation, noise and clipping to a recording.

A model that is also trained on such copies recognises speech better in real applications.
"""

import functools
import math
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from pstrain.arrays import Float32, Samples
from pstrain.corpus.layouts.listing import walk
from pstrain.corpus.samples import to_mono
from pstrain.errors import InputError
from pstrain.formats.audio import audio_file
from pstrain.formats.audio.audio_file import has_audio_suffix
from pstrain.frontend import zeros
from pstrain.frontend.settings import AnyFrontEnd
from pstrain.storage import changes

# The probability that a recording gets each effect. The three are drawn independently.
REVERBERATION_SHARE = 0.35
NOISE_SHARE = 0.55
CLIPPED_SHARE = 0.25

# The ranges from which the strength of each effect is drawn.
SNR_DB = (6, 30)  # the signal-to-noise ratio
REVERBERATION_SECONDS = (0.15, 0.8)  # the time in which the reverberation decays by 60 dB
DIRECT_DB = (0, 12)  # how much stronger the direct sound is than the reverberation
OVERDRIVE_DB = (4, 24)  # how far the peak is raised above the level at which it is clipped

_BABBLE_SHARE = 0.15  # of the synthetic noise; the rest is coloured noise
_N_VOICE = 5  # shifted copies of the speech that are added to make babble
_N_NOISE = 48  # different coloured noises; each one is made once, and then cached
_NOISE_SECONDS = 4  # the length of a coloured noise, which is repeated as needed
_VARYING_SHARE = 0.25  # of the coloured noises; their loudness rises and falls
_MAX_ROOM_SECONDS = 2  # a longer impulse response is cut, to keep the convolution fast
_BLOCK = 2048  # samples that are convolved at once

Sound = tuple[str, changes.Signature | None]  # an audio file's path, and its status on disk


@dataclass(frozen=True)
class Degradation:
    """Adds random reverberation, noise and clipping to recordings, for data augmentation.

    The seed and a recording's samples determine which effects the recording gets. So the result
    does not depend on the order of the files, or on the number of threads.
    """

    seed: int
    noises: tuple[Sound, ...] = ()  # the user's recordings of noise; if empty, noise is synthetic
    rooms: tuple[Sound, ...] = ()  # the user's impulse responses; if empty, they are synthetic

    @classmethod
    def of(cls, seed: int, noises: Path | None, rooms: Path | None) -> Self:
        """Make a degradation from optional folders of noises and of room impulse responses."""
        return cls(seed, _listed(noises), _listed(rooms))

    def apply(self, samples: Samples, front_end: AnyFrontEnd) -> Samples:
        """Return a copy of `samples` with random reverberation, noise and clipping.

        The copy has the same length. Runs of exact zeros stay zero, so that the front end treats
        the same frames as digital silence in the copy and in the original.
        """
        if not samples.any():
            return samples
        rng = np.random.default_rng([self.seed, zlib.crc32(np.ascontiguousarray(samples).data)])
        rate = front_end.samprate
        speech = samples.astype(np.float32)
        result = speech
        if rng.random() < REVERBERATION_SHARE:
            result = _convolved(result, self._impulse_response(rng, rate))
        if rng.random() < NOISE_SHARE:
            noise = self._noise(rng, speech, rate)
            gain = _level(result) / max(_level(noise), 1e-6) / _ratio(rng.uniform(*SNR_DB))
            result = result + np.float32(gain) * noise
        if rng.random() < CLIPPED_SHARE:
            gain = _ratio(rng.uniform(*OVERDRIVE_DB)) * audio_file.FULL_SCALE / np.abs(result).max()
            result = (np.float32(gain) * result).clip(-audio_file.FULL_SCALE, audio_file.FULL_SCALE)
        starts, ends = zeros.stretches(samples, front_end)
        for start, end in zip(starts, ends, strict=True):
            result[start:end] = 0
        return result

    def _impulse_response(self, rng: np.random.Generator, rate: float) -> Float32:
        """Return a room's impulse response. It starts at the direct sound, so it adds no delay."""
        if self.rooms:
            name, _ = self.rooms[rng.integers(len(self.rooms))]
            response = _read(name, rate)
            direct = np.abs(response).argmax()
            response = response[direct : direct + round(_MAX_ROOM_SECONDS * rate)]
            return np.asarray(response / np.linalg.norm(response))
        n_sample = round(rng.uniform(*REVERBERATION_SECONDS) * rate)
        decay = np.exp(np.arange(n_sample, dtype="f") * np.float32(math.log(1e-3) / (n_sample - 1)))
        tail = rng.standard_normal(n_sample, np.float32) * decay
        tail /= np.linalg.norm(tail) * _ratio(rng.uniform(*DIRECT_DB))
        tail[0] = 1
        return np.asarray(tail)

    def _noise(self, rng: np.random.Generator, speech: Float32, rate: float) -> Float32:
        """Return random noise that is as long as `speech`. The caller must scale its level."""

        def looped(sound: Float32) -> Float32:
            return _looped(sound, int(rng.integers(len(sound))), len(speech))

        if self.noises:
            name, _ = self.noises[rng.integers(len(self.noises))]
            return looped(_read(name, rate, len(speech) / rate, rng.random()))
        if rng.random() < _BABBLE_SHARE:
            # The speech is reversed, so that the babble contains no words.
            return np.asarray(sum(looped(speech[::-1]) for _ in range(_N_VOICE)))
        return looped(_coloured_noise(int(rng.integers(_N_NOISE)), round(_NOISE_SECONDS * rate)))


def _ratio(decibels: float) -> float:
    """Convert decibels to a ratio of amplitudes."""
    return float(10 ** (decibels / 20))


def _listed(folder: Path | None) -> tuple[Sound, ...]:
    if folder is None:
        return ()
    paths = list(filter(has_audio_suffix, walk(folder)))
    if not paths:
        raise InputError("holds no recordings", folder)
    return tuple((str(path.absolute()), changes.signature(path)) for path in paths)


def _read(name: str, rate: float, seconds: float = 60, position: float = 0) -> Float32:
    """Return up to `seconds` of an audio file, as mono samples at `rate`.

    `position` chooses the part to read, from 0 for the start of the file to 1 for its end.
    """
    path = Path(name)
    header = audio_file.info(path)
    length = min(header.n_sample, round(seconds * header.rate) + 1)
    first = int(position * (header.n_sample - length))
    sound = audio_file.read(path, part=slice(first, first + length))
    samples = to_mono(sound, min(rate, sound.rate), path)
    if not len(samples):
        raise InputError("holds no samples", path)
    if sound.rate < rate:
        samples = audio_file.resampled(samples, sound.rate, rate)
    return samples.astype(np.float32) + np.float32(1e-6)  # so that its norm is never zero


@functools.cache
def _coloured_noise(number: int, n_sample: int) -> Float32:
    """Return noise that can be played in a loop. `number` is its random seed.

    Its spectrum has a slope between those of white and brown noise, and a random gain in each
    octave.
    """
    rng = np.random.default_rng(number)
    octaves = np.log2(np.linspace(0, 128, n_sample // 2 + 1).clip(1))
    colour = np.interp(octaves, range(8), rng.normal(0, rng.uniform(0, 5), 8))
    decibels = min(0, rng.uniform(-6, 3)) * octaves + colour
    noise = np.fft.irfft(np.fft.rfft(rng.normal(size=n_sample)) * 10 ** (decibels / 20), n_sample)
    log_gain = np.interp(np.arange(n_sample), np.linspace(0, n_sample, 12), rng.normal(0, 0.5, 12))
    if rng.random() < _VARYING_SHARE:
        noise = noise * np.exp(log_gain)
    return np.asarray(noise, np.float32)


def _convolved(samples: Float32, response: Float32) -> Float32:
    """Convolve `samples` with an impulse response, and keep their original length.

    Both are cut into blocks, because many short FFTs of one size are faster than a long one.
    """
    from scipy import fft

    signal = fft.rfft(_in_blocks(samples), 2 * _BLOCK)
    first, *later = fft.rfft(_in_blocks(response), 2 * _BLOCK)
    spectra = signal * first
    for delay, part in enumerate(later, 1):
        spectra[delay:] += signal[:-delay] * part
    halves = fft.irfft(spectra).reshape(-1, 2, _BLOCK)
    halves[1:, 0] += halves[:-1, 1]  # each block rings on into the next
    return np.asarray(halves[:, 0].ravel()[: len(samples)])


def _in_blocks(samples: Float32) -> Float32:
    """Return the samples in rows of `_BLOCK`, padded with zeros."""
    return np.concatenate([samples, np.zeros(-len(samples) % _BLOCK, "f")]).reshape(-1, _BLOCK)


def _looped(sound: Float32, shift: int, n_sample: int) -> Float32:
    """Return `n_sample` samples of a sound that is played in a loop, delayed by `shift`."""
    n_whole, n_rest = divmod(max(0, n_sample - shift), len(sound))
    return np.concatenate(
        [sound[len(sound) - shift :][:n_sample], *[sound] * n_whole, sound[:n_rest]]
    )


def _level(samples: Float32) -> float:
    """Return the standard deviation."""
    centred = samples - samples.mean()
    return math.sqrt(centred @ centred / len(samples))
