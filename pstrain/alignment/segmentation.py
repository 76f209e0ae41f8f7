"""Divide a recording into segments that can each be aligned alone.

The coarse search has found roughly where each word is. A segment ends where the text and the speech
differ much, at a very long pause, or at a shorter pause if it would otherwise be too long. Speech
that the text lacks, and words that were not spoken, are then in no segment.
"""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pstrain.alignment.anchors import RoughAlignment
from pstrain.arrays import Bools, Ints

# There are about 100 frames in a second.
_MAX_SEGMENT_FRAMES = 3000  # a longer segment is cut, so that the Viterbi search stays small
_MIN_PAUSE_FRAMES = 20  # a long segment is cut only in a pause of this length or more
_MAX_KEPT_PAUSE_FRAMES = 300  # the most silence that is kept on one side of a word
_MARGIN_FRAMES = 30  # what is kept on one side of a word, where text and speech differ

# A mismatch of up to this many words and frames of sound stays in its segment, because the Viterbi
# search can judge it better than the coarse search.
_SMALL_MISMATCH_WORDS = 3
_SMALL_MISMATCH_FRAMES = 200
# A misfit is a run of words that the coarse search skipped, although there is sound for them. It
# needs this many frames of sound for each word, unless it has few words.
_MIN_FRAMES_PER_WORD = 12
# A misfit with more frames of sound than this gets a segment of its own.
_MAX_MISFIT_FRAMES = 400

# An untranscribed stretch has at least this many frames of sound,
_MIN_UNTRANSCRIBED_FRAMES = 15
# and it ends at a silence of over this many.
_MAX_UNTRANSCRIBED_GAP_FRAMES = 100


class TextSegment(NamedTuple):
    """Some consecutive words of a text, and the frames in which to search for them."""

    words: range  # indices in the text
    first: int
    end: int  # the frame after the last


class _Gap(NamedTuple):
    """The frames and the skipped words between two aligned words, or at an end of the audio."""

    skipped: range  # the words that were not found here
    first: int
    end: int
    n_sound_frame: int
    is_edited: bool  # whether the text and the speech differ here


def cut(rough: RoughAlignment, *, keeps_misfits: bool = False) -> list[TextSegment]:
    """Divide a roughly aligned recording into segments that can each be aligned alone.

    The segments are in order. A word that is in no segment counts as not spoken. With
    `keeps_misfits`, even words that fit badly are kept, unless there is too little sound for them.
    """
    n_word = len(rough.spans)
    n_frame = len(rough.is_sound)
    segments = []
    first_word = 0  # of the segment that is still open
    first_frame = 0
    for gap in _gaps(rough):
        is_misfit = keeps_misfits and _could_be_spoken(gap)
        if gap.is_edited and not _is_small(gap, is_misfit, keeps_misfits):
            margin = _MARGIN_FRAMES
        elif not gap.skipped and gap.end - gap.first > 2 * _MAX_KEPT_PAUSE_FRAMES:
            margin = _MAX_KEPT_PAUSE_FRAMES
        else:
            continue
        has_word_before = gap.skipped.start > 0
        has_word_after = gap.skipped.stop < n_word
        if has_word_before and has_word_after:
            margin = min(margin, (gap.end - gap.first) // 2)
        end_frame = min(gap.first + margin, n_frame)
        segments.append(TextSegment(range(first_word, gap.skipped.start), first_frame, end_frame))
        if is_misfit:  # it is aligned alone, so that it cannot draw its neighbours out of place
            misfit_first = gap.first + margin if has_word_before else gap.first
            misfit_end = gap.end - margin if has_word_after else gap.end
            segments.append(TextSegment(gap.skipped, misfit_first, misfit_end))
        first_word = gap.skipped.stop
        first_frame = max(gap.end - margin, 0)
    segments.append(TextSegment(range(first_word, n_word), first_frame, n_frame))
    return [short for segment in segments if segment.words for short in _shortened(segment, rough)]


def _gaps(rough: RoughAlignment) -> Iterator[_Gap]:
    """Yield the gap before each word that the rough alignment found, and after the last one."""
    found = np.flatnonzero(rough.spans[:, 0] >= 0)
    neighbours = itertools.pairwise([-1, *found.tolist(), len(rough.spans)])
    firsts = [0, *rough.spans[found, 1].tolist()]
    ends = [*rough.spans[found, 0].tolist(), len(rough.is_sound)]
    sound_so_far = np.concatenate([[0], np.cumsum(rough.is_sound)])
    for (before, after), first, end in zip(neighbours, firsts, ends, strict=True):
        n_sound_frame = int(sound_so_far[end] - sound_so_far[first])
        yield _Gap(range(before + 1, after), first, end, n_sound_frame, bool(rough.edited[after]))


def _could_be_spoken(gap: _Gap) -> bool:
    """Return whether the words that the alignment skipped in a gap may have been spoken there.

    They may if they are few, or if the gap has enough sound for them.
    """
    n_word = len(gap.skipped)
    has_room = gap.n_sound_frame >= _MIN_FRAMES_PER_WORD * n_word
    return n_word > 0 and (n_word <= _SMALL_MISMATCH_WORDS or has_room)


def _is_small(gap: _Gap, is_misfit: bool, keeps_misfits: bool) -> bool:
    """Return whether a mismatch of text and speech is small enough to stay inside a segment.

    `is_misfit` says that the words skipped in the gap may have been spoken, though badly.
    `keeps_misfits` says that the caller wants such words to be kept.
    """
    if is_misfit:
        return gap.n_sound_frame <= _MAX_MISFIT_FRAMES
    if keeps_misfits:  # the caller's search has no garbage model to take up extra speech
        return not gap.skipped and gap.n_sound_frame <= _SMALL_MISMATCH_FRAMES // 2
    return len(gap.skipped) <= _SMALL_MISMATCH_WORDS and gap.n_sound_frame <= _SMALL_MISMATCH_FRAMES


def _shortened(segment: TextSegment, rough: RoughAlignment) -> Iterator[TextSegment]:
    """Yield a segment as it is or, if it is too long, cut in the middle of some of its pauses."""
    words = segment.words
    firsts, ends = rough.spans[words.start : words.stop].T
    is_clean = ~rough.edited[words.start + 1 : words.stop]
    pauses = np.where(is_clean, firsts[1:] - ends[:-1], 0)
    middles = np.maximum.accumulate(ends[:-1] + pauses // 2)
    extent = (segment.first, segment.end)
    first_word = words.start
    first_frame = segment.first
    for gap in cuts(middles, pauses >= _MIN_PAUSE_FRAMES, pauses, extent, _MAX_SEGMENT_FRAMES):
        end_word = words.start + gap + 1
        end_frame = int(middles[gap])
        yield TextSegment(range(first_word, end_word), first_frame, end_frame)
        first_word = end_word
        first_frame = end_frame
    yield TextSegment(range(first_word, words.stop), first_frame, segment.end)


def cuts(
    times: Ints, allowed: Bools, pauses: Ints, extent: tuple[int, int], limit: int
) -> Iterator[int]:
    """Choose the gaps between words at which to cut audio into pieces no longer than `limit`.

    Yield the indices of those gaps. `extent` is the start and the end of the audio. The arrays give
    the time of each gap, whether a cut is allowed there, and the length of its pause. Long pauses
    are preferred. A piece exceeds the limit only if no cut is allowed within it. The unit may be
    frames or milliseconds.
    """
    candidates = np.flatnonzero(allowed)
    candidate_times = times[candidates]
    start, end = extent
    next_candidate = 0
    while end - start > limit and next_candidate < len(candidates):
        # Choose in the last three quarters of the limit. If no gap is there, take the nearest.
        window = [start + limit // 4, start + limit]
        low, high = np.searchsorted(candidate_times, window, "right").tolist()
        high = max(high, next_candidate + 1)
        low = max(next_candidate, min(low, high - 1))
        chosen = low + int(pauses[candidates[low:high]].argmax())
        yield int(candidates[chosen])
        start = candidate_times[chosen]
        next_candidate = chosen + 1


def untranscribed(is_unexplained: Bools, is_sound: Bools) -> list[tuple[int, int]]:
    """Return the first and end frames of each stretch of sound that the text does not explain."""
    frames = np.flatnonzero(is_unexplained & is_sound)
    explained_so_far = np.cumsum(~is_unexplained)[frames]
    follows_silence = np.diff(frames) > _MAX_UNTRANSCRIBED_GAP_FRAMES
    follows_text = np.diff(explained_so_far) > 0
    runs = np.split(frames, np.flatnonzero(follows_silence | follows_text) + 1)
    return [
        (int(run[0]), int(run[-1]) + 1) for run in runs if len(run) >= _MIN_UNTRANSCRIBED_FRAMES
    ]
