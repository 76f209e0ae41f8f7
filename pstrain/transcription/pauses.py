"""Cut a recording or a stream at its pauses, into pieces to decode one at a time.

Two questions are kept apart. A stretch is left out only if it is steady in every frequency band,
as silence, hiss and hum are. All other sound goes to the decoder, however noisy or quiet it is.
Pauses, which are judged against the speech around them, only choose where that sound is cut.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from pstrain.arrays import Bools, Float32, Samples
from pstrain.transcription import margins
from pstrain.transcription.levels import DELAY_FRAMES, STEADY_FRAMES, Levels, Meter

# These lengths are in frames of 10 ms.
MAX_PIECE = 2500  # so that a stream's words come in good time, and long files use all cores
_MIN_SPEECH = 50  # a piece with less has too poor a cepstral mean
_LONG_PAUSE = 100  # this ends a piece of any length, and so a command under a grammar
_MARGIN = 40  # of steady sound, kept beside speech for its weak ends and for the decoder's silence
_SHORTEST_SOUND = 6  # anything shorter is a click, or a chance peak of the noise
_STEP = 20  # between two searches for a pause
_NOISE_REACH = 150  # within this, speech falls to the level of the noise in each band
_SPEECH_REACH = 200  # a quiet stretch that is longer is judged by its own peaks
_QUIETEST_STRETCH = 25  # a cut without a clear pause goes in the middle of so many quiet frames

# A short piece waits for a pause that is likely to end a sentence. A long one takes what it can.
# Between these two lengths of a piece, the pause that it needs falls evenly.
_PIECE_LENGTHS = (400, 1200)
_PAUSES_NEEDED = (70, 25)

# A pause lies in this lowest share of the range, in decibels, from the noise to the speech.
_PAUSE_SHARE = 0.3
# Noise rises this far above its own lowest level.
_NOISE_SPREAD_DB = 3
# Speech has no wider range. What is lower is a pause, even if the background is lower still.
_SPEECH_RANGE_DB = 50
# Stretches whose levels differ by less are equally quiet.
_EQUAL_DB = 1


class SoundPiece(NamedTuple):
    """A range of samples."""

    start: int
    end: int


class PauseCutter:
    """Finds the pieces of a sound that comes in blocks, whatever the sizes of the blocks.

    A grammar takes a piece for one whole sentence, so with `has_grammar` only long pauses cut.
    """

    def __init__(self, rate: float, *, has_grammar: bool = False) -> None:
        self._meter = Meter(rate)
        self._has_grammar = has_grammar
        self._n_sample = 0
        # The rest count frames from the start of the sound.
        self._now = 0  # the frames before this have been judged
        self._start = 0  # of the next piece
        self._steady_end = DELAY_FRAMES  # where the last steady stretch, or the last piece, ended
        self._levels = self._meter.measure(np.zeros(0, np.float32))
        self._offset = 0  # the first frame in self._levels

    @property
    def n_settled(self) -> int:
        """The number of samples that no later piece can include."""
        return self._start * self._meter.shift

    def add(self, block: Samples) -> list[SoundPiece]:
        """Take mono samples on the 16-bit scale, and return the pieces that are now complete."""
        self._n_sample += len(block)
        kept = self._levels.part(self._start - self._offset)
        self._levels = kept.followed_by(self._meter.measure(block))
        self._offset = self._start
        pieces: list[SoundPiece] = []
        while self._now + _STEP <= self._offset + len(self._levels.is_blank):
            pieces += self._pass_steady_sound(self._now + _STEP)
            pieces += self._cut_at_pause()
        return pieces

    def finish(self) -> list[SoundPiece]:
        """Return the last pieces, once the sound has ended."""
        pieces = list(self._pass_steady_sound(self._offset + len(self._levels.is_blank)))
        if self._has_sound(self._steady_end, self._now):
            last = self._piece_until(self._now)
            # The last samples do not fill a frame.
            is_whole = last.end == self._now * self._meter.shift
            pieces.append(SoundPiece(last.start, self._n_sample) if is_whole else last)
        return pieces

    def _between(self, first: int, end: int) -> Levels:
        return self._levels.part(first - self._offset, end - self._offset)

    def _has_sound(self, first: int, end: int) -> bool:
        if end - first < _SHORTEST_SOUND:
            return False
        n_real = int(np.count_nonzero(~self._between(first, end).is_blank))
        return n_real >= _SHORTEST_SOUND

    def _piece_until(self, end: int) -> SoundPiece:
        n_before, n_after = margins.to_drop(self._between(self._start, end).decibels)
        shift = self._meter.shift
        piece = SoundPiece((self._start + n_before) * shift, (end - n_after) * shift)
        self._start = end
        self._steady_end = max(self._steady_end, end)
        return piece

    def _pass_steady_sound(self, until: int) -> Iterator[SoundPiece]:
        """Move on to a later frame. Yield the piece that a steady stretch ends, if there is one."""
        ends = self._now + 1 + np.flatnonzero(self._between(self._now, until).ends_steady)
        self._now = until
        if not len(ends):
            return
        steady_start = int(ends[0]) - STEADY_FRAMES
        if self._has_sound(self._steady_end, steady_start):
            yield self._piece_until(steady_start + _MARGIN)
        self._steady_end = int(ends[-1])
        self._start = max(self._start, self._steady_end - _MARGIN)

    def _cut_at_pause(self) -> Iterator[SoundPiece]:
        """Yield a piece if the sound since the last one has a good pause, or is too long."""
        length = self._now - self._start
        if length < _LONG_PAUSE:
            return
        heights, is_speech = _speech_over_noise(self._between(self._start, self._now))
        cut = _pause(heights, is_speech, has_grammar=self._has_grammar)
        if cut is None and length + _STEP >= MAX_PIECE:
            cut = _quietest(heights, MAX_PIECE // 3, length - _LONG_PAUSE)
        if cut is not None:
            yield self._piece_until(self._start + cut)


def _speech_over_noise(levels: Levels) -> tuple[Float32, Bools]:
    """Return each frame's height over the noise in decibels, and whether it seems to be speech."""
    # Exact zeros say nothing about the noise.
    real = np.where(levels.is_near_blank[:, None], np.inf, levels.decibels)
    noise = ndimage.grey_opening(real, (_NOISE_REACH, 1))
    # Each band counts by its own noise, so that hiss does not hide the vowels.
    ratios = 10 ** ((levels.decibels - noise).clip(0) / 10)
    heights = 10 * np.log10(ratios.mean(axis=1))
    # A pause is lower than the speech on both sides. What has not come yet may be loud.
    padded = np.append(heights, np.full(_SPEECH_REACH, heights.max()))
    peaks = ndimage.grey_closing(padded, (_SPEECH_REACH,))[: len(heights)]
    floors = np.maximum(peaks - _SPEECH_RANGE_DB, _NOISE_SPREAD_DB)
    thresholds = floors + _PAUSE_SHARE * (peaks - floors).clip(0)
    return heights, heights > thresholds


def _pause(heights: Float32, is_speech: Bools, *, has_grammar: bool) -> int | None:
    """Return the frame at which to cut, or None to wait for more sound."""
    n_frame = len(heights)
    runs = np.flatnonzero(np.diff(is_speech, prepend=False, append=False)).reshape(-1, 2)
    runs = runs[runs[:, 1] - runs[:, 0] >= _SHORTEST_SOUND]
    if not len(runs):
        return None
    speech_start = runs[0, 0]
    speech_end = runs[-1, 1]
    starts = runs[:-1, 1]  # of the pauses
    ends = runs[1:, 0]
    lengths = ends - starts

    is_usable = lengths >= _LONG_PAUSE
    if not has_grammar:
        is_good = lengths >= np.interp(n_frame, _PIECE_LENGTHS, _PAUSES_NEEDED)
        has_room = np.minimum(starts - speech_start, speech_end - ends) >= _MIN_SPEECH
        is_usable |= is_good & has_room
    if is_usable.any():
        best = np.argmax(lengths * is_usable)
        return int(starts[best] + ends[best]) // 2
    if n_frame - speech_end >= _LONG_PAUSE + _MARGIN:
        # The pause is not steady. It may hold a breath, or the start of much quieter speech.
        return _quietest(heights, int(speech_end) + _MARGIN // 2, n_frame - _MARGIN // 2)
    return None


def _quietest(heights: Float32, first: int, end: int) -> int:
    """Return the last of the quietest frames. A late cut keeps a breath with its speech."""
    smoothed = ndimage.uniform_filter1d(heights, _QUIETEST_STRETCH)[first:end]
    return first + int(np.flatnonzero(smoothed <= smoothed.min() + _EQUAL_DB)[-1])
