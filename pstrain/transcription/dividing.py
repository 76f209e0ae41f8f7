"""Divide a recording into the utterances that the decoder is given."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pstrain.arrays import Samples
from pstrain.corpus.utterance import Utterance
from pstrain.decoding.shortening import without_zeros
from pstrain.frontend.recording import BLOCK_SECONDS, Recording
from pstrain.frontend.settings import FrontEnd
from pstrain.transcription import pauses

# A shorter recording is taken for one utterance. Exact zeros do not count.
_WHOLE_SECONDS = 20
# With more steady sound than this, even a short recording is cut: it would spoil the cepstral mean.
_MOST_STEADY_SECONDS = 3
# A longer recording is adapted to by itself, and not with its folder.
_OWN_SPEAKER_SECONDS = 60


class Divided(NamedTuple):
    whole: Utterance
    seconds: float
    parts: list[Utterance]


def divide(whole: Utterance, front_end: FrontEnd, *, has_grammar: bool) -> Divided:
    """Return the parts of a recording that may hold speech. It is read a block at a time."""
    rate = front_end.samprate
    sound = Recording.of_utterance(whole, rate)
    cutter = pauses.PauseCutter(rate, has_grammar=has_grammar)
    pieces = []
    block: Samples = np.zeros(0, np.int16)
    for start in np.arange(0, sound.seconds - 1 / rate, BLOCK_SECONDS).tolist():
        block = sound.read((start, min(start + BLOCK_SECONDS, sound.seconds)))
        pieces += cutter.add(block)
    pieces += cutter.finish()

    may_be_whole = len(pieces) == 1 if has_grammar else len(pieces) > 0
    if may_be_whole and sound.seconds <= BLOCK_SECONDS and _is_short(block, pieces, front_end):
        return Divided(whole, sound.seconds, [whole])
    if sound.seconds > _OWN_SPEAKER_SECONDS:
        whole = replace(whole, speaker=str(whole.audio))
    parts = [part_of(whole, piece.start / rate, piece.end / rate) for piece in pieces]
    return Divided(whole, sound.seconds, parts)


def part_of(whole: Utterance, start: float, end: float) -> Utterance:
    return replace(whole, id=f"{whole.id} {start:.2f}", span=(start, end))


def _is_short(samples: Samples, pieces: list[pauses.SoundPiece], front_end: FrontEnd) -> bool:
    """Return whether a recording is best decoded whole."""

    def seconds_of_sound(part: Samples) -> float:
        return len(without_zeros(part, front_end)[0]) / front_end.samprate

    total = seconds_of_sound(samples)
    in_pieces = sum(seconds_of_sound(samples[start:end]) for start, end in pieces)
    return total <= _WHOLE_SECONDS and total - in_pieces <= _MOST_STEADY_SECONDS
