"""Cut a recording into pieces that can each be aligned alone, and leave out what has no text."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pstrain.alignment.anchors import Spotted
from pstrain.arrays import Bools, Ints

# In frames, of which there are about 100 in a second.
_MAX_PIECE, _MIN_PAUSE = 3000, 20
_MAX_KEPT_PAUSE, _MARGIN = 300, 30  # beside a word: of silence, and of other sounds
_SMALL_WORDS, _SMALL_FRAMES = 3, 200  # the finer search judges an edit of up to this size
_MIN_SOUND, _MAX_SILENCE = 15, 100  # in a stretch that is marked as untranscribed
_MAX_MISFIT = 400  # of sound, for words that must be kept within their neighbours' piece
_FRAMES_PER_WORD = 12  # with less sound than this for each, words cannot have been spoken


class Piece(NamedTuple):
    words: range  # indices in the text
    first: int
    end: int


def cut(spotted: Spotted, *, keeps_misfits: bool = False) -> list[Piece]:
    """Return the pieces in order. A word that is in none of them was not spoken.

    With `keeps_misfits`, a word is left out only if there is too little sound for it.
    """
    spans, edited, is_sound = spotted.spans, spotted.edited, spotted.is_sound
    n_word, n_frame = len(spans), len(is_sound)
    sound = np.concatenate([[0], np.cumsum(is_sound)])
    found = [-1, *np.flatnonzero(spans[:, 0] >= 0).tolist(), n_word]
    ends, firsts = [0, *spans[found[1:-1], 1].tolist()], [*spans[found[1:-1], 0].tolist(), n_frame]
    pieces, word, frame = [], 0, 0  # where the open piece begins
    for before, after, end, first in zip(found, found[1:], ends, firsts, strict=False):
        n_skipped, n_sound = after - before - 1, sound[first] - sound[end]
        is_small = n_skipped <= _SMALL_WORDS and n_sound <= _SMALL_FRAMES
        is_misfit = keeps_misfits and n_skipped > 0
        is_misfit &= n_skipped <= _SMALL_WORDS or n_sound >= _FRAMES_PER_WORD * n_skipped
        if is_misfit:
            is_small = n_sound <= _MAX_MISFIT
        elif keeps_misfits:
            is_small = not n_skipped and n_sound <= _SMALL_FRAMES // 2
        if edited[after] and not is_small:
            margin = _MARGIN
        elif not n_skipped and first - end > 2 * _MAX_KEPT_PAUSE:
            margin = _MAX_KEPT_PAUSE
        else:
            continue
        margin = min(margin, (first - end) // 2) if 0 <= before < after < n_word else margin
        pieces.append(Piece(range(word, before + 1), frame, min(end + margin, n_frame)))
        if is_misfit:  # alone, so that it cannot draw its neighbours out of place
            start, stop = end + margin * (before >= 0), first - margin * (after < n_word)
            pieces.append(Piece(range(before + 1, after), start, stop))
        word, frame = after, max(first - margin, 0)
    pieces.append(Piece(range(word, n_word), frame, n_frame))
    return [part for piece in pieces if piece.words for part in _shortened(piece, spotted)]


def _shortened(piece: Piece, spotted: Spotted) -> Iterator[Piece]:
    firsts, ends = spotted.spans[piece.words.start : piece.words.stop].T
    is_clean = ~spotted.edited[piece.words.start + 1 : piece.words.stop]
    pauses = np.where(is_clean, firsts[1:] - ends[:-1], 0)
    middles = np.maximum.accumulate(ends[:-1] + pauses // 2)
    word, frame = piece.words.start, piece.first
    for gap in cuts(middles, pauses >= _MIN_PAUSE, pauses, (piece.first, piece.end), _MAX_PIECE):
        yield Piece(range(word, piece.words.start + gap + 1), frame, int(middles[gap]))
        word, frame = piece.words.start + gap + 1, int(middles[gap])
    yield Piece(range(word, piece.words.stop), frame, piece.end)


def cuts(
    times: Ints, allowed: Bools, pauses: Ints, extent: tuple[int, int], limit: int
) -> Iterator[int]:
    """Yield the gaps at which to cut an extent, at long pauses, into parts of up to `limit`.

    A part is longer only if none of its gaps is `allowed`.
    """
    candidates, (start, end) = np.flatnonzero(allowed), extent
    places, first = times[candidates], 0
    while end - start > limit and first < len(candidates):
        low, high = np.searchsorted(places, [start + limit // 4, start + limit], "right").tolist()
        high = max(high, first + 1)
        low = max(first, min(low, high - 1))
        first = low + int(pauses[candidates[low:high]].argmax())
        yield int(candidates[first])
        start, first = places[first], first + 1


def untranscribed(is_free: Bools, is_sound: Bools) -> list[tuple[int, int]]:
    """Return the first and end frames of each stretch of sound that the text leaves free."""
    frames = np.flatnonzero(is_free & is_sound)
    n_explained = np.cumsum(~is_free)[frames]
    breaks = np.flatnonzero((np.diff(frames) > _MAX_SILENCE) | (np.diff(n_explained) > 0)) + 1
    return [(int(x[0]), int(x[-1]) + 1) for x in np.split(frames, breaks) if len(x) >= _MIN_SOUND]
