"""Transcribe a stream of audio as it arrives, from standard input or from a pipe."""

import contextlib
import io
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TextIO

import numpy as np
import soxr  # type: ignore[import-untyped]

from pstrain import limits
from pstrain.arrays import Samples
from pstrain.corpus.samples import to_mono
from pstrain.decoding.recognizer import Hypothesis, Recognizer
from pstrain.errors import InputError, UsageError
from pstrain.formats.audio import audio_stream
from pstrain.formats.audio.audio_file import Audio
from pstrain.storage.files import Place
from pstrain.timings import output
from pstrain.timings.output import Destination
from pstrain.timings.timed_text import Transcript
from pstrain.transcription import pauses
from pstrain.transcription.sentences import DecodedSegment, Joiner, without_pauses
from pstrain.transcription.stopping import StoppableInput

STREAM = "-"  # how a user names standard input
ID = "stream"  # how the results name a stream
# A lower rate must have been meant in kHz.
_LOWEST_RATE_HZ = 1000
# Shorter blocks of audio are joined, because each block has a fixed cost.
_BLOCK_SECONDS = 0.1


def is_stream(place: Place) -> bool:
    """Return whether `place` is "-" for standard input, or a pipe such as a shell's <(command)."""
    return place == STREAM or Path(place).is_fifo()


def opened(place: Place) -> contextlib.AbstractContextManager[io.BufferedIOBase]:
    """Open a pipe, or standard input for "-", to read bytes in a `with` block.

    Standard input stays open after the block.
    """
    if place != STREAM:
        return Path(place).open("rb")
    source = getattr(sys.stdin, "buffer", None)
    if not isinstance(source, io.BufferedIOBase):
        raise InputError("there is no standard input to read a stream from")
    return contextlib.nullcontext(source)


def check_rate(rate: int) -> None:
    """Fail if the value of --rate is not a possible sample rate in Hz."""
    if not _LOWEST_RATE_HZ <= rate <= limits.SAMPLE_RATE:
        bounds = f"from {_LOWEST_RATE_HZ} to {limits.SAMPLE_RATE}"
        raise UsageError(f"--rate is in Hz, {bounds}: give 16000 for 16 kHz, and not {rate}")


def follow(
    recognizer: Recognizer,
    stream: StoppableInput,
    raw_rate: float | None,
    destination: Destination | None,
    format: str,
    live: TextIO | None,
) -> Transcript:
    """Transcribe an audio stream until it ends, and write the transcript to any `destination`.

    `raw_rate` is the sample rate of a stream that has no header; None stands for the model's rate.
    If the output `format` can be written line by line, the words of each segment of speech are
    printed on `live` at once. Other formats are printed at the end, unless there is a destination.
    """
    listener = _Listener(recognizer)
    whole = Transcript(ID, None, 0)
    try:
        for samples, hypothesis, _ in _decoded_segments(
            stream, raw_rate or listener.rate, listener
        ):
            start_ms = round(1000 * (samples.start / listener.rate))
            end_ms = round(1000 * (samples.stop / listener.rate))
            whole.duration_ms = listener.duration_ms
            whole.add(hypothesis.text, hypothesis.times, start_ms)
            latest = Transcript(ID, None, end_ms)
            latest.add(hypothesis.text, hypothesis.times, start_ms)
            if live and latest.text and format in output.LINE_FORMATS:
                _print(latest, format, live, stream)
    finally:  # whatever ends the stream, the words that were heard are kept
        listener.close()
        whole.duration_ms = listener.duration_ms
        if destination and whole.duration_ms:
            destination.write([whole])
        elif live and whole.duration_ms and format not in output.LINE_FORMATS:
            _print(whole, format, live, stream)
    return whole


def _print(transcript: Transcript, format: str, live: TextIO, stream: StoppableInput) -> None:
    try:
        live.write(output.as_text([transcript], format))
        live.flush()
    except OSError:
        if stream.signal_number is None:  # a signal may have closed the terminal or the reader
            raise


def _decoded_segments(
    stream: StoppableInput, raw_rate: float, listener: "_Listener"
) -> Iterator[DecodedSegment]:
    """Cut an audio stream at its pauses, and yield each segment with its hypothesis.

    If the stream is damaged, the error is raised only after the segments before the damage.
    """
    blocks = _gathered(audio_stream.blocks(io.BufferedReader(stream), raw_rate))
    damage = None
    while True:
        try:
            block = next(blocks)
        except StopIteration:
            break
        except InputError as error:
            damage = error
            break
        yield from listener.add(block)
    yield from listener.finish()
    if stream.signal_number is not None:
        return  # a stream that was stopped is expected to be cut off
    if damage:
        raise damage
    if not listener.duration_ms:
        raise InputError("the stream holds no sound")


def _gathered(blocks: Iterable[Audio]) -> Iterator[Audio]:
    """Join blocks of audio, so that all but the last one last for at least `_BLOCK_SECONDS`."""
    waiting: list[Samples] = []
    for block in blocks:
        waiting.append(block.samples)
        if sum(map(len, waiting)) >= _BLOCK_SECONDS * block.rate:
            yield Audio(np.concatenate(waiting), block.rate)
            waiting = []
    if waiting:
        yield Audio(np.concatenate(waiting), block.rate)


class _Listener:
    """Cuts a live audio stream into segments at its pauses, and decodes them.

    It keeps in memory only the samples that it may still have to decode.
    """

    def __init__(self, recognizer: Recognizer) -> None:
        self._recognizer = recognizer
        self.rate = recognizer.model.sample_rate
        self._cutter = pauses.PauseCutter(self.rate, has_grammar=recognizer.has_grammar)
        self._joiner = Joiner(self._recognise, self.rate)
        self._resampler: soxr.ResampleStream | None = None
        self._samples = np.zeros(0, np.float32)
        self._n_dropped = 0  # the number of samples that came before self._samples

    @property
    def duration_ms(self) -> int:
        """The length of the stream so far."""
        return round(1000 * (self._n_dropped + len(self._samples)) / self.rate)

    def add(self, block: Audio) -> Iterator[DecodedSegment]:
        """Take the next block of audio, and yield the decoded segments that it completes."""
        samples = to_mono(block, max(block.rate, self.rate)).astype(np.float32)
        if block.rate != self.rate:
            # One resampler serves all the blocks, or there would be a click at each join.
            self._resampler = self._resampler or soxr.ResampleStream(block.rate, self.rate, 1)
            samples = self._resampler.resample_chunk(samples)
        yield from self._take(samples)
        self._drop_used_samples()

    def finish(self) -> Iterator[DecodedSegment]:
        """Decode and yield the remaining segments of speech, once the audio stream has ended."""
        if self._resampler:
            yield from self._take(self._resampler.resample_chunk(self._samples[:0], last=True))
        yield from self._decode(self._cutter.finish())

    def close(self) -> None:
        self._resampler = None  # soxr prints a warning if a resampler lives until Python exits

    def _take(self, samples: Samples) -> Iterator[DecodedSegment]:
        self._samples = np.concatenate([self._samples, samples], dtype=np.float32)
        yield from self._decode(self._cutter.add(samples))

    def _decode(self, segments: Iterable[range]) -> Iterator[DecodedSegment]:
        for samples in segments:
            decoded = DecodedSegment(samples, self._recognise(samples))
            if not self._recognizer.has_grammar:
                yield decoded
                continue
            yield from self._joiner.add(decoded)
            # A spoken command needs an answer at once, so a sentence does not wait for more words.
            if self._joiner.held[0].hypothesis.words:
                yield from self._joiner.release()

    def _recognise(self, samples: range, silenced: Sequence[range] = ()) -> Hypothesis:
        sound = self._samples[samples.start - self._n_dropped : samples.stop - self._n_dropped]
        return self._recognizer.transcribe(
            without_pauses(sound, samples.start, silenced), self.rate
        )

    def _drop_used_samples(self) -> None:
        first_needed = self._cutter.n_settled
        self._joiner.release_before(first_needed)  # the released segments have no words
        if self._joiner.held:
            first_needed = self._joiner.held[0].samples.start
        self._samples = self._samples[first_needed - self._n_dropped :]
        self._n_dropped = first_needed
