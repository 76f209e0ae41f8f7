"""Transcribe a stream of audio as it arrives."""

import contextlib
import io
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TextIO

import numpy as np
import soxr  # type: ignore[import-untyped]

from pstrain import limits
from pstrain.arrays import Samples
from pstrain.corpus.samples import to_mono
from pstrain.decoding.recognizer import Hypothesis
from pstrain.errors import InputError, UsageError
from pstrain.formats.audio import audio_stream
from pstrain.formats.audio.audio_file import Audio
from pstrain.storage.files import Place
from pstrain.transcription import pauses, sentences, transcripts
from pstrain.transcription.recognizers import Recognizers
from pstrain.transcription.sentences import Heard
from pstrain.transcription.stopping import StoppableInput
from pstrain.transcription.transcripts import Destination, Transcript

STREAM = "-"  # how a user names standard input
ID = "stream"  # how the results name it
_LINE_BY_LINE = ("txt", "json", "ctm")
# A lower rate must have been meant in kHz.
_LOWEST_RATE_HZ = 1000
# Shorter blocks are gathered, because each one has a fixed cost.
_BLOCK_SECONDS = 0.1


def is_stream(place: Place) -> bool:
    """Return whether audio is standard input, or a pipe such as the shell's <(command)."""
    return place == STREAM or Path(place).is_fifo()


def opened(place: Place) -> contextlib.AbstractContextManager[io.BufferedIOBase]:
    if place != STREAM:
        return Path(place).open("rb")
    source = getattr(sys.stdin, "buffer", None)
    if not isinstance(source, io.BufferedIOBase):
        raise InputError("there is no standard input to read a stream from")
    return contextlib.nullcontext(source)


def check_rate(rate: int) -> None:
    if not _LOWEST_RATE_HZ <= rate <= limits.SAMPLE_RATE:
        bounds = f"from {_LOWEST_RATE_HZ} to {limits.SAMPLE_RATE}"
        raise UsageError(f"--rate is in Hz, {bounds}: give 16000 for 16 kHz, and not {rate}")


def follow(
    recognizers: Recognizers,
    stream: StoppableInput,
    raw_rate: float | None,
    destination: Destination | None,
    format: str,
    live: TextIO | None,
) -> Transcript:
    """Transcribe a stream. Print each piece on `live`, if the format allows that."""
    listener = _Listener(recognizers)
    whole = Transcript(ID, None, 0)
    try:
        for heard in _heard_in(stream, raw_rate or listener.rate, listener):
            piece = Transcript(ID, None, round(1000 * heard.end))
            whole.duration_ms = listener.duration_ms
            for transcript in whole, piece:
                transcript.add(heard.hypothesis, round(1000 * heard.start))
            if live and piece.text and format in _LINE_BY_LINE:
                _print(piece, format, live, stream)
    finally:  # whatever ends the stream, what was heard is kept
        listener.close()
        whole.duration_ms = listener.duration_ms
        if destination and whole.duration_ms:
            destination.write([whole])
        elif live and whole.duration_ms and format not in _LINE_BY_LINE:
            _print(whole, format, live, stream)
    return whole


def _print(transcript: Transcript, format: str, live: TextIO, stream: StoppableInput) -> None:
    try:
        live.write(transcripts.as_text([transcript], format, with_ids=False))
        live.flush()
    except OSError:
        if stream.signal_number is None:  # a signal may have closed the terminal or the reader
            raise


def _heard_in(stream: StoppableInput, raw_rate: float, listener: "_Listener") -> Iterator[Heard]:
    """Yield the result for each piece. If the stream is damaged, fail only after the last."""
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
    waiting: list[Samples] = []
    for block in blocks:
        waiting.append(block.samples)
        if sum(map(len, waiting)) >= _BLOCK_SECONDS * block.rate:
            yield Audio(np.concatenate(waiting), block.rate)
            waiting = []
    if waiting:
        yield Audio(np.concatenate(waiting), block.rate)


class _Listener:
    """Cuts and decodes blocks of audio. It keeps only the samples that it may still need."""

    def __init__(self, recognizers: Recognizers) -> None:
        self._recognizers = recognizers
        self.rate = recognizers.model.sample_rate
        self._cutter = pauses.PauseCutter(self.rate, has_grammar=recognizers.has_grammar)
        self._joiner = sentences.Joiner(self._decode_again)
        self._resampler: soxr.ResampleStream | None = None
        self._samples = np.zeros(0, np.float32)
        self._n_dropped = 0

    @property
    def duration_ms(self) -> int:
        return round(1000 * (self._n_dropped + len(self._samples)) / self.rate)

    def add(self, block: Audio) -> Iterator[Heard]:
        """Yield the results for the pieces that this block completes."""
        samples = to_mono(block, max(block.rate, self.rate)).astype(np.float32)
        if block.rate != self.rate:
            # One resampler serves all the blocks, or there would be a click at each join.
            self._resampler = self._resampler or soxr.ResampleStream(block.rate, self.rate, 1)
            samples = self._resampler.resample_chunk(samples)
        yield from self._take(samples)
        self._drop_used_samples()

    def finish(self) -> Iterator[Heard]:
        if self._resampler:
            yield from self._take(self._resampler.resample_chunk(self._samples[:0], last=True))
        yield from self._decode(self._cutter.finish())

    def close(self) -> None:
        self._resampler = None  # soxr prints a complaint about one that lives until Python exits

    def _take(self, samples: Samples) -> Iterator[Heard]:
        self._samples = np.concatenate([self._samples, samples], dtype=np.float32)
        yield from self._decode(self._cutter.add(samples))

    def _decode(self, pieces: Iterable[pauses.SoundPiece]) -> Iterator[Heard]:
        for piece in pieces:
            start = piece.start / self.rate
            end = piece.end / self.rate
            hypothesis = self._recognizers.first.transcribe(self._between(start, end), self.rate)
            if not self._recognizers.has_grammar:
                yield Heard(start, end, hypothesis)
                continue
            yield from self._joiner.add(Heard(start, end, hypothesis))
            # A command must be obeyed at once, so a sentence does not wait for more words.
            if self._joiner.held[0].hypothesis.words:
                yield from self._joiner.release()

    def _decode_again(self, start: float, end: float) -> Hypothesis:
        return self._recognizers.comparing.transcribe(self._between(start, end), self.rate)

    def _between(self, start: float, end: float) -> Samples:
        first = round(start * self.rate) - self._n_dropped
        return self._samples[first : round(end * self.rate) - self._n_dropped]

    def _drop_used_samples(self) -> None:
        first_needed = self._cutter.n_settled
        self._joiner.release_before(first_needed / self.rate)  # these have no words
        if self._joiner.held:
            first_needed = round(self._joiner.held[0].start * self.rate)
        self._samples = self._samples[first_needed - self._n_dropped :]
        self._n_dropped = first_needed
