"""Read an utterance's audio file once, and serve any span of it at any sample rate.

Scoring needs the same audio many times: for the alignment, the VTLN warps, the levels, an embedder
and the web page. A short utterance is kept in memory, and a long one in a temporary file. The
audio can also be trimmed, and have its noise subtracted, as `pstrain mix` does.
"""

import contextlib
import functools
import tempfile
import threading
import weakref
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pstrain.arrays import Float32, Samples
from pstrain.corpus import cleaning
from pstrain.corpus.samples import to_mono
from pstrain.corpus.utterance import Utterance
from pstrain.formats.audio import audio_file
from pstrain.formats.audio.audio_file import Audio
from pstrain.frontend.recording import Recording
from pstrain.storage import files

_MAX_BYTES_IN_MEMORY = 2**23  # four minutes at 16 kHz; more goes to a temporary file
_BLOCK_SECONDS = 240  # the most that is read from the audio file at a time
_END_SECONDS = 120  # trimming looks for speech within this time of either end
_NOISE_SECONDS = 5  # the noise of a span is estimated with this much more on either side

_Span = tuple[float, float]  # a start and an end, in seconds from the start of the utterance


class Cleaning(NamedTuple):
    """How audio is cleaned before it is scored. By default, it is left as it is."""

    trim: bool = False  # whether to drop what comes before and after the speech
    noise_subtraction: float = 0  # the multiple of the steady noise's power to subtract


NO_CLEANING = Cleaning()


class UtteranceAudio:
    """The audio of one utterance, cached so that any thread can read parts of it many times.

    The first read copies the whole utterance from its file, and later reads use that copy. After
    `release`, every read goes to the file. An utterance that has no file is given its mono `sound`.
    """

    def __init__(
        self, utterance: Utterance, cleaning: Cleaning, sound: Audio | None = None
    ) -> None:
        self.utterance = utterance
        self.seconds = len(sound.samples) / sound.rate if sound else utterance.duration()
        self._cleaning = cleaning
        self._sound = sound
        self._rate = sound.rate if sound else audio_file.info(Path(utterance.audio or "")).rate
        self._start = utterance.span[0] if utterance.span else 0  # in the file, in seconds
        self._lock = threading.Lock()
        self._copy: _SampleFile | None = None
        self._is_released = False

    def original(self, span: _Span | None, rate: float) -> Samples:
        """Return the mono samples of a time span on the 16-bit scale, with no noise removed.

        If `span` is None, return the whole utterance.
        """
        if self._sound:
            part = self._indices(span)
            return to_mono(Audio(self._sound.samples[part.start : part.stop], self._rate), rate)
        with self._lock:
            if self._is_released:
                return self._in_file(span).samples(rate)
            if self._copy is None:
                self._copy = _SampleFile(self._blocks())
            samples = self._copy.read(self._indices(span))
        return to_mono(Audio(samples[:, None], self._rate), rate, self.utterance.audio)

    def cleaned(self, span: _Span, rate: float) -> Samples:
        """Return the mono samples of a time span, with noise subtracted if that is enabled."""
        if not self._cleaning.noise_subtraction:
            return self.original(span, rate)
        start = max(0, span[0] - _NOISE_SECONDS)
        end = min(self.seconds, span[1] + _NOISE_SECONDS)
        noisy = self.original((start, end), rate)
        samples = cleaning.without_noise(noisy, round(rate), self._cleaning.noise_subtraction)
        return samples[round((span[0] - start) * rate) : round((span[1] - start) * rate)]

    def on_unit_scale(self, span: _Span, rate: float) -> Float32:
        """Return the samples of a time span at `rate`, scaled from -1 to 1.

        Noise is subtracted if that is enabled. The audio is upsampled if necessary.
        """
        samples = self.cleaned(span, min(rate, self._rate))
        if self._rate < rate:
            samples = audio_file.as_int16(audio_file.resampled(samples, self._rate, rate))
        return samples.astype(np.float32) / np.float32(audio_file.FULL_SCALE)

    def recording(self, rate: int) -> "CleanedRecording":
        """Return the cleaned and trimmed audio at a model's rate, as the aligner takes it."""
        start, end = self._speech(rate) if self._cleaning.trim else (0, self.seconds)

        @functools.lru_cache(maxsize=1)  # a short recording is read whole, several times in a row
        def read(span: _Span | None) -> Samples:
            return self.cleaned((start + span[0], start + span[1]) if span else (start, end), rate)

        return CleanedRecording(read, end - start, self, round(1000 * start))

    def release(self) -> None:
        """Free the cached copy of the audio. Later reads go to the audio file."""
        with self._lock:
            self._copy = None
            self._is_released = True

    def _speech(self, rate: int) -> _Span:
        """Return the times, in seconds, at which the utterance's speech starts and ends."""
        head = (0.0, min(self.seconds, _END_SECONDS))
        tail = (max(0.0, self.seconds - _END_SECONDS), self.seconds)
        in_head = cleaning.speech(self.original(head, rate), rate)
        in_tail = in_head if tail == head else cleaning.speech(self.original(tail, rate), rate)
        start = in_head.start / rate if in_head else 0
        end = min(self.seconds, tail[0] + in_tail.stop / rate) if in_tail else self.seconds
        return start, end

    def _in_file(self, span: _Span | None) -> Utterance:
        if span is None:
            return self.utterance
        end = min(span[1], self.seconds)
        return replace(self.utterance, span=(self._start + span[0], self._start + end))

    def _indices(self, span: _Span | None) -> range:
        """Return the indices, in the cached copy of the audio, of the samples in a time span.

        Times are rounded to samples in the same way as when the span is read from the audio file.
        """
        whole = range(round(self.seconds * self._rate))
        if span is None or span == (0, self.seconds):
            return whole
        offset = round(self._start * self._rate)
        first, end = (round((self._start + time) * self._rate) - offset for time in span)
        return whole[first:end]

    def _blocks(self) -> Iterator[Samples]:
        """Yield the utterance's mono samples from its file, at the file's own rate."""
        if self.seconds <= _BLOCK_SECONDS:
            yield self.utterance.samples(self._rate)
            return
        offset = round(self._start * self._rate)
        end = offset + round(self.seconds * self._rate)
        size = round(_BLOCK_SECONDS * self._rate)
        for first in range(offset, end, size):
            span = (first / self._rate, min(first + size, end) / self._rate)
            yield replace(self.utterance, span=span).samples(self._rate)


@dataclass(frozen=True)
class CleanedRecording(Recording):
    """An utterance's audio after any trimming and noise subtraction.

    Its times count from the start of the trimmed audio.
    """

    audio: UtteranceAudio
    offset_ms: int  # how much was trimmed from the start of the utterance


class _SampleFile:
    """Samples in a temporary file, which stays in memory while it is small."""

    def __init__(self, blocks: Iterator[Samples]) -> None:
        self._file = tempfile.SpooledTemporaryFile(_MAX_BYTES_IN_MEMORY)  # noqa: SIM115
        weakref.finalize(self, _discard, self._file)
        for block in blocks:
            self._dtype = block.dtype
            with files.blaming(Path(tempfile.gettempdir())):
                self._file.write(block.tobytes())
                self._file.flush()

    def read(self, indices: range) -> Samples:
        samples = np.empty(len(indices), self._dtype)
        self._file.seek(indices.start * samples.itemsize)
        self._file.readinto(samples.data)
        return samples


def _discard(file: "tempfile.SpooledTemporaryFile[bytes]") -> None:
    # On a full disk, closing tries again to write what failed, and that was already reported.
    with contextlib.suppress(OSError):
        file.close()
