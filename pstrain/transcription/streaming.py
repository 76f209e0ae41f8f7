"""Transcribe a stream of samples as it arrives."""

import io
import sys
import wave
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, TextIO

import numpy as np

from pstrain.corpus.samples import check_rate
from pstrain.decoding.recognizer import Hypothesis, Recognizer
from pstrain.errors import InputError
from pstrain.transcription import pauses, transcripts
from pstrain.transcription.pauses import FRAME_RATE
from pstrain.transcription.transcripts import Transcript

STREAM, _ID = "-", "stream"  # how a user names it, and how we do
_LINE_BY_LINE = ("txt", "json", "ctm")
_READ_SECONDS = 0.2
_END_FRAMES, _COMMAND_END_FRAMES = 25, 65  # after a piece's own margin, to show that it is over
_KEPT_FRAMES = 200  # of a pause, from which to judge the level of the next speech


class _Piece(NamedTuple):
    start_ms: int
    end_ms: int
    heard: Hypothesis


def follow(
    recognizer: Recognizer,
    rate: float | None,
    has_grammar: bool,
    output: Path | None,
    format: str,
    live: TextIO | None,
) -> Transcript:
    """Transcribe standard input. Print each piece on `live`, if the format allows that."""
    whole, stream = Transcript(_ID, None, 0), sys.stdin.buffer
    assert isinstance(stream, io.BufferedReader)
    try:
        for start_ms, end_ms, heard in _pieces(recognizer, stream, rate, has_grammar):
            whole.duration_ms, piece = end_ms, Transcript(_ID, None, end_ms)
            for each in whole, piece:
                each.add(heard, start_ms)
            if live and heard.words and format in _LINE_BY_LINE:
                _print(piece, format, live)
    finally:  # an interrupt is the usual end of a live stream, and must lose nothing
        if output and whole.duration_ms:
            transcripts.write(output, [whole], format, with_ids=False)
        elif live and whole.duration_ms and format not in _LINE_BY_LINE:
            _print(whole, format, live)
    return whole


def _print(transcript: Transcript, format: str, live: TextIO) -> None:
    print(transcripts.as_text([transcript], format, with_ids=False), end="", file=live, flush=True)


def _pieces(
    recognizer: Recognizer, stream: io.BufferedReader, rate: float | None, has_grammar: bool
) -> Iterator[_Piece]:
    """Yield what is heard at each pause. Samples have 16 bits, and may follow a WAV header."""
    rate, n_channel = _form(stream, rate or recognizer.model.sample_rate)
    samples, n_dropped, is_over = np.zeros((0, n_channel), np.int16), 0, False
    size = 2 * n_channel * round(_READ_SECONDS * rate)
    n_wait = _COMMAND_END_FRAMES if has_grammar else _END_FRAMES
    while not is_over:
        data = stream.read(size)
        is_over, n_new = len(data) < size, len(data) // (2 * n_channel)
        new = np.frombuffer(data, "<i2", n_new * n_channel).reshape(-1, n_channel)
        samples = np.concatenate([samples, new])
        powers = pauses.levels(samples.mean(axis=1), rate)
        found = pauses.pieces(powers, has_grammar=has_grammar)
        done = [x for x in found if is_over or x[1] + n_wait <= len(powers)]
        for frames in done:
            first, end = (round(frame * rate / FRAME_RATE) for frame in frames)
            times = (round(1000 * (n_dropped + place) / rate) for place in (first, end))
            yield _Piece(next(times), next(times), recognizer.transcribe(samples[first:end], rate))
        n_frame = done[-1][1] if done else 0 if found else max(0, len(powers) - _KEPT_FRAMES)
        n_used = round(n_frame * rate / FRAME_RATE)
        samples, n_dropped = samples[n_used:], n_dropped + n_used


def _form(stream: io.BufferedReader, rate: float) -> tuple[float, int]:
    """Return the rate and the number of channels, after reading any header."""
    check_rate(rate)
    start = stream.peek(4)[:4]
    if start.startswith((b"fLaC", b"OggS", b"ID3")):
        raise InputError("a stream must be raw or WAV; name a compressed file by its path")
    if start != b"RIFF":
        return rate, 1
    try:
        header = wave.open(stream)  # noqa: SIM115 (the stream is the caller's)
    except (wave.Error, EOFError) as error:
        raise InputError(f"the stream's WAV header cannot be used: {error}") from None
    if header.getsampwidth() != 2:
        raise InputError("a stream must have samples of 16 bits")
    return header.getframerate(), header.getnchannels()
