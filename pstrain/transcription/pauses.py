"""Cut a recording or a stream at its pauses, into segments to decode one at a time.

What to leave out and where to cut are decided separately. A stretch is left out only if its level
is steady in every frequency band, as in silence, hiss and hum. All other sound goes to the decoder,
however noisy or quiet it is. Pauses, which are found by comparison with the speech around them,
only decide where that sound is cut.
"""

from collections.abc import Iterator

import numpy as np
from scipy import ndimage

from pstrain.arrays import Bools, Float32, Samples
from pstrain.transcription.levels import DELAY_FRAMES, STEADY_FRAMES, STEADY_RANGE_DB, Levels, Meter

# These lengths are in frames of 10 ms.
MAX_SEGMENT = 2500  # so that a stream's words come soon enough, and long files use all cores
_MIN_SPEECH = 50  # a segment with less speech has an unreliable cepstral mean
_LONG_PAUSE = 100  # this ends a segment of any length; under a grammar, no shorter pause does
_MARGIN = 40  # of steady sound kept beside speech, for weak consonants and the decoder's silence
_SHORTEST_SOUND = 6  # anything shorter is a click, or a chance peak of the noise
_STEP = 20  # between two searches for a pause
_NOISE_WINDOW = 150  # in any window this long, speech falls to the noise level in each band
_SPEECH_WINDOW = 200  # a longer quiet stretch is judged by its own peaks, as it may be soft speech
_QUIETEST_STRETCH = 25  # without a clear pause, the cut goes in the quietest window this long

# A short segment waits for a pause that is likely to end a sentence, but a long one accepts less.
# The pause that is needed falls linearly between these two lengths of a segment, all in frames.
_SEGMENT_LENGTHS = (400, 1200)
_PAUSES_NEEDED = (70, 25)

# A pause lies in this lowest share of the range, in decibels, from the noise to the speech.
_PAUSE_SHARE = 0.3
# Noise rises this far above its own lowest level.
_NOISE_SPREAD_DB = 3
# Sound that is further below the peaks of speech is a pause, even if the noise is lower still.
_SPEECH_RANGE_DB = 50
# Stretches whose levels differ by less are equally quiet.
_EQUAL_DB = 1

# The next five describe the background noise between a segment's margin and its speech.
# After a sudden change, the measured level takes this many frames to settle.
_SETTLING_FRAMES = 2
# The background must be heard for this many frames between the margin and the speech.
_BACKGROUND_FRAMES = 8
# The level of the background varies by less than this.
_BACKGROUND_RANGE_DB = 4
# The speech must rise this far above the background in some band, or both may be speech.
_SPEECH_ABOVE_DB = 10
# This quantile of the levels in a segment is taken as the level of its background.
_BACKGROUND_QUANTILE = 0.1


class PauseCutter:
    """Cuts audio that arrives in blocks into segments, at its pauses.

    Each segment is a range of sample indices. The sizes of the blocks do not change the result. A
    grammar must match a whole segment, so with `has_grammar` only long pauses end one.
    """

    def __init__(self, rate: float, *, has_grammar: bool = False) -> None:
        self._meter = Meter(rate)
        self._has_grammar = has_grammar
        self._n_sample = 0
        self._levels = self._meter.measure(np.zeros(0, np.float32))
        # The attributes below are frame indices, counted from the start of the audio.
        self._offset = 0  # the first frame in self._levels
        self._now = 0  # the frames before this have been judged
        self._start = 0  # of the next segment
        self._steady_end = DELAY_FRAMES  # where the last steady stretch, or the last segment, ended

    @property
    def n_settled(self) -> int:
        """The number of samples at the start of the audio that no future segment can include."""
        return self._start * self._meter.shift

    def add(self, block: Samples) -> list[range]:
        """Take the next block of audio, and return the sample range of each segment it completes.

        The samples must be mono, and scaled like 16-bit integers.
        """
        self._n_sample += len(block)
        kept = self._levels.between(self._start - self._offset)
        self._levels = kept.followed_by(self._meter.measure(block))
        self._offset = self._start
        segments: list[range] = []
        while self._now + _STEP <= self._offset + len(self._levels.is_blank):
            segments += self._pass_steady_sound(self._now + _STEP)
            segments += self._cut_at_pause()
        return segments

    def finish(self) -> list[range]:
        """Return the sample ranges of the remaining segments, once the audio has ended."""
        segments = list(self._pass_steady_sound(self._offset + len(self._levels.is_blank)))
        if self._has_sound(self._steady_end, self._now):
            last = self._segment_until(self._now)
            if last.stop == self._now * self._meter.shift:
                # It also gets the final samples, which are too few to fill a frame.
                last = range(last.start, self._n_sample)
            segments.append(last)
        return segments

    def _between(self, first: int, end: int) -> Levels:
        return self._levels.between(first - self._offset, end - self._offset)

    def _has_sound(self, first: int, end: int) -> bool:
        """Return whether the frames from `first` to `end` hold more than zeros and clicks."""
        if end - first < _SHORTEST_SOUND:
            return False
        n_nonzero = int(np.count_nonzero(~self._between(first, end).is_blank))
        return n_nonzero >= _SHORTEST_SOUND

    def _segment_until(self, end: int) -> range:
        """End the current segment of audio at the frame `end`, and return its range of samples.

        The next segment starts at that frame.
        """
        n_before, n_after = _silent_margins(self._between(self._start, end).decibels)
        shift = self._meter.shift
        samples = range((self._start + n_before) * shift, (end - n_after) * shift)
        self._start = end
        self._steady_end = max(self._steady_end, end)
        return samples

    def _pass_steady_sound(self, until: int) -> Iterator[range]:
        """Advance to the frame `until`, skipping audio of steady level, such as silence or hum.

        If such audio ends a segment of speech, yield that segment's range of samples.
        """
        ends = self._now + 1 + np.flatnonzero(self._between(self._now, until).ends_steady)
        self._now = until
        if not len(ends):
            return
        steady_start = int(ends[0]) - STEADY_FRAMES
        if self._has_sound(self._steady_end, steady_start):
            yield self._segment_until(steady_start + _MARGIN)
        self._steady_end = int(ends[-1])
        self._start = max(self._start, self._steady_end - _MARGIN)

    def _cut_at_pause(self) -> Iterator[range]:
        """Yield the sample range of a new segment, if the audio not yet cut has a suitable pause.

        If that audio is too long to wait for a pause, it is cut where it is quietest.
        """
        length = self._now - self._start
        if length < _LONG_PAUSE:
            return
        heights, is_speech = _speech_over_noise(self._between(self._start, self._now))
        cut = _pause(heights, is_speech, has_grammar=self._has_grammar)
        if cut is None and length + _STEP >= MAX_SEGMENT:
            cut = _quietest(heights, MAX_SEGMENT // 3, length - _LONG_PAUSE)
        if cut is not None:
            yield self._segment_until(self._start + cut)


def _speech_over_noise(levels: Levels) -> tuple[Float32, Bools]:
    """Return each frame's level above the noise in decibels, and whether it seems to be speech."""
    # Exact zeros say nothing about the noise.
    without_blanks = np.where(levels.is_near_blank[:, None], np.inf, levels.decibels)
    noise = ndimage.grey_opening(without_blanks, (_NOISE_WINDOW, 1))
    # Each band is compared with its own noise, so that hiss does not hide the vowels.
    ratios = 10 ** ((levels.decibels - noise).clip(0) / 10)
    heights = 10 * np.log10(ratios.mean(axis=1))
    # A pause is lower than the speech on both sides. Sound that has not come yet may be loud.
    padded = np.append(heights, np.full(_SPEECH_WINDOW, heights.max()))
    peaks = ndimage.grey_closing(padded, (_SPEECH_WINDOW,))[: len(heights)]
    floors = np.maximum(peaks - _SPEECH_RANGE_DB, _NOISE_SPREAD_DB)
    thresholds = floors + _PAUSE_SHARE * (peaks - floors).clip(0)
    return heights, heights > thresholds


def _pause(heights: Float32, is_speech: Bools, *, has_grammar: bool) -> int | None:
    """Return a frame in a pause at which to cut the audio, or None to wait for more audio.

    `heights` is each frame's level above the noise, in decibels.
    """
    n_frame = len(heights)
    # Each row has the first frame and the end of a run of speech.
    runs = np.flatnonzero(np.diff(is_speech, prepend=False, append=False)).reshape(-1, 2)
    runs = runs[runs[:, 1] - runs[:, 0] >= _SHORTEST_SOUND]
    if not len(runs):
        return None
    speech_start = runs[0, 0]
    speech_end = runs[-1, 1]
    pause_starts = runs[:-1, 1]
    pause_ends = runs[1:, 0]
    lengths = pause_ends - pause_starts

    is_usable = lengths >= _LONG_PAUSE
    if not has_grammar:
        is_good = lengths >= np.interp(n_frame, _SEGMENT_LENGTHS, _PAUSES_NEEDED)
        has_room = np.minimum(pause_starts - speech_start, speech_end - pause_ends) >= _MIN_SPEECH
        is_usable |= is_good & has_room
    if is_usable.any():
        best = np.argmax(np.where(is_usable, lengths, 0))
        return int(pause_starts[best] + pause_ends[best]) // 2
    if n_frame - speech_end >= _LONG_PAUSE + _MARGIN:
        # The pause is not steady. It may hold a breath, or the start of much quieter speech.
        return _quietest(heights, int(speech_end) + _MARGIN // 2, n_frame - _MARGIN // 2)
    return None


def _quietest(heights: Float32, first: int, end: int) -> int:
    """Return the quietest frame from `first` to `end`, as a place to cut the audio.

    `heights` is each frame's level above the noise, in decibels. Of frames that are about equally
    quiet, the last is chosen, so that a breath stays with the speech before it.
    """
    smoothed = ndimage.uniform_filter1d(heights, _QUIETEST_STRETCH)[first:end]
    return first + int(np.flatnonzero(smoothed <= smoothed.min() + _EQUAL_DB)[-1])


def _silent_margins(decibels: Float32) -> tuple[int, int]:
    """Return how many frames to drop at the start of a segment, and how many at its end.

    An editor or a noise gate may leave near silence around speech that has background noise.
    PocketSphinx would estimate the noise from that silence, and then hear words in the real noise.
    `decibels` has the shape (n_frame, n_band).
    """
    shifted = decibels[DELAY_FRAMES:]  # now each level lies at the time of its sound
    n_before = _n_steady(shifted)
    n_after = _n_steady(shifted[::-1])
    before = shifted[:n_before]
    inner = shifted[n_before : len(shifted) - n_after]
    after = shifted[len(shifted) - n_after :]
    drop_before = n_before if _starts_with_background(inner, before) else 0
    drop_after = n_after + DELAY_FRAMES if _starts_with_background(inner[::-1], after) else 0
    return drop_before, drop_after


def _n_steady(decibels: Float32) -> int:
    """Count the frames at the start of `decibels` in which every band keeps a steady level."""
    ranges = np.maximum.accumulate(decibels) - np.minimum.accumulate(decibels)
    return int(np.count_nonzero((ranges < STEADY_RANGE_DB).all(axis=1)))


def _starts_with_background(inner: Float32, margin: Float32) -> bool:
    """Return whether a segment's sound begins with background noise louder than its margin.

    `margin` is the steady sound at one edge of the segment, and `inner` is the sound next to it.
    Both are levels in decibels, with the shape (n_frame, n_band).
    """
    levels = inner.mean(axis=1)
    edge = levels[_SETTLING_FRAMES:][:_BACKGROUND_FRAMES]
    if len(edge) < _BACKGROUND_FRAMES or not len(margin):
        return False
    background = np.quantile(levels, _BACKGROUND_QUANTILE)
    is_background = np.abs(edge - background).max() < _BACKGROUND_RANGE_DB
    background_of_bands = np.quantile(inner, _BACKGROUND_QUANTILE, axis=0)
    is_below_speech = (inner - background_of_bands).max() > _SPEECH_ABOVE_DB
    is_above_margin = margin.mean() < background - STEADY_RANGE_DB
    return bool(is_background and is_below_speech and is_above_margin)
