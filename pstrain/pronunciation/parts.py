"""Divide a recording into parts that are scored alone, without the speech that the text lacks."""

import math
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from pstrain.alignment import segmentation
from pstrain.alignment.recording_search import RecordingSearch
from pstrain.alignment.segmentation import Piece
from pstrain.arrays import Bools, Float64
from pstrain.corpus.utterance import Utterance
from pstrain.frontend.recording import Recording
from pstrain.hmm.scorer import Scorer
from pstrain.model import AcousticModel
from pstrain.pronunciation import omissions, voice
from pstrain.pronunciation.voice import Sound
from pstrain.reporting.progress_bar import Advance
from pstrain.text.alternatives import SearchText
from pstrain.text.lexicon import Lexicon
from pstrain.timings.timed_text import Stretch


class Part(NamedTuple):
    utterance: Utterance
    piece: Piece
    offset_ms: int  # from the start of the whole


@dataclass(frozen=True, eq=False)
class Division:
    """Where a text lies in a recording. One with nothing like speech is not searched."""

    text: SearchText
    phones: list[tuple[str, ...]]  # of each word's first pronunciation
    sound: Sound
    seconds: float
    pieces: list[Piece] = field(default_factory=list)
    untranscribed: list[Stretch] = field(default_factory=list)
    times: dict[int, float] = field(default_factory=dict)  # in seconds, of the pieces' edges
    is_loud: Bools = field(default_factory=lambda: np.zeros(0, bool))  # (n_frame,)
    spread: float = 0
    evidence: Float64 = field(default_factory=lambda: np.zeros(0))  # that each word is right

    def parts(self, whole: Utterance, offset_ms: int) -> list[Part]:
        start, parts = whole.span[0] if whole.span else 0, []
        for number, piece in enumerate(self.pieces):
            first, end = self.times[piece.first], self.times[piece.end]
            part = replace(whole, id=f"{whole.id} {number}")
            if (first, end) != (0, self.seconds):
                part = replace(part, span=(start + first, start + end))
            parts.append(Part(part, piece, offset_ms + round(1000 * first)))
        return parts


def divide(
    model: AcousticModel,
    scorer: Scorer,
    lexicon: Lexicon,
    recording: Recording,
    text: SearchText,
    n_threads: int,
    advance: Advance,
) -> Division:
    """Divide one recording. A word is left out only if there is no sound that could be it."""
    phones = [word.usual.phones for word in text.words]
    sound = voice.sound_in(recording, model.front_end.samprate)
    if sound == Sound.NOTHING:
        return Division(text, phones, sound, recording.seconds)
    (frames,) = recording.cepstra([model.front_end], n_threads)
    search = RecordingSearch(
        scorer, lexicon, text, frames, model.config.vectors, n_threads, advance
    )
    # No passage is refused here, since text_match.py gives poor speech a second hearing.
    cut, is_sound = search.cut(keeps_misfits=True, min_evidence=-math.inf)
    cut = cut or [search.whole()]
    is_free = np.ones(len(frames), bool)
    for piece in cut:
        is_free[piece.first : piece.end] = False
    step = model.front_end.shift / model.front_end.samprate
    times = {frame: step * frame for piece in cut for frame in (piece.first, piece.end)}
    times[len(frames)] = recording.seconds
    stretches = [
        Stretch(round(1000 * step * first), round(1000 * step * end))
        for first, end in segmentation.untranscribed(is_free, is_sound)
    ]
    return Division(
        text,
        phones,
        sound,
        recording.seconds,
        pieces=cut,
        untranscribed=stretches,
        times=times,
        is_loud=omissions.loud_frames(frames[:, 0]),
        spread=search.spread,
        evidence=search.evidence,
    )
