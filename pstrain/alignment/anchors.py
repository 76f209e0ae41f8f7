"""Find roughly where each word of an imperfect text is, in time that is linear in the recording.

The speech is first decoded as any phones. Runs of them that the text also has, in the same order,
are anchors. A search of the text's base phones, which may skip words or speech, keeps near those.
"""

import bisect
import itertools
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from pstrain.alignment import verification
from pstrain.alignment.coarse_search import Band, CoarsePath, CoarseSearch, Words
from pstrain.arrays import Bools, Bytes, Float32, Float64, Int32, Ints
from pstrain.formats.model.mdef import ModelDef
from pstrain.hmm.garbage import STEPS
from pstrain.kernels import coarse_search as kernel

# In spreads. The first search has a high penalty for the catch-all, and so finds even poor speech.
_FIRST_PENALTY, _MIN_PENALTY, _PHONE_COST = 0.5, 0.2, 0.5
UNKNOWN_COST = round(_MIN_PENALTY * STEPS)  # of a frame in a word that has no pronunciation
_PENALTY_RATIO, _STRETCH_WORDS = 2.5, 10  # the ratio is to what the words fall short by
_EDIT_FRAMES = 24  # an edit costs so many frames of the penalty
_FEW_WORDS = 150  # a band may always be this wide, so a shorter text needs no anchors
_MAX_CELLS = 50_000_000  # frames times words, in the band between two anchors
_MAX_REPEATS, _NEAR_PHONES, _SLACK_WORDS, _SLACK_ANCHORS = 20, 200, 8, 3


class Spotted(NamedTuple):
    spans: Int32  # (n_word, 2): each word's first and end frame, or -1 twice if it was not found
    edited: Bools  # (n_word + 1,): whether the text and the speech differ in the gap before each
    is_sound: Bools  # (n_frame,): whether it is anything but silence
    penalty: float  # for the catch-all, in spreads, to suit this speech
    evidence: Float64  # (n_word,): that its passage has the right text; NaN if it was skipped


class _Link(NamedTuple):
    heard: int
    written: int
    previous: "_Link | None"


def spot(
    costs: Bytes, levels: Float32, words: Words, mdef: ModelDef, min_evidence: float = 0
) -> Spotted:
    """Search for words, and leave out the passages whose text is not that of the speech.

    `levels` is each frame's first cepstrum. A passage needs `min_evidence`, as verification.py
    measures it.
    """
    search = CoarseSearch(costs, mdef)
    band = _band(_anchor_times(costs, words, mdef), len(costs), len(words))

    def best_path(penalty: float) -> CoarsePath:
        return search.best_path(words, round(penalty * STEPS), _EDIT_FRAMES, band)

    def verified(path: CoarsePath) -> Float64:
        return verification.evidence_by_word(costs, words, path.spans, mdef)

    # An accent or noise makes every word fall short, and must not make them all wrong. Clear
    # speech allows a stricter search, in which single wrong words cannot pass for right ones.
    path = best_path(_FIRST_PENALTY)
    evidence = verified(path)
    penalty = max(_MIN_PENALTY, _PENALTY_RATIO * _shortfall(path, evidence >= min_evidence))
    if penalty < _FIRST_PENALTY:
        first_path, path = path, best_path(penalty)
        if (evidence < min_evidence).any() or (path.is_found & ~first_path.is_found).any():
            evidence = verified(path)
    is_wrong = path.is_found & (evidence < min_evidence)
    is_sound = _is_sound(search.pause_costs, levels, path.spans[path.is_found])
    spans = np.where(is_wrong[:, None], np.int32(-1), path.spans)
    edited = path.edited.copy()
    edited[1:] |= is_wrong
    edited[:-1] |= is_wrong
    return Spotted(spans, edited, is_sound, penalty, evidence)


def _is_sound(pause_costs: Bytes, levels: Float32, spans: Int32) -> Bools:
    """Return which frames are anything but silence. `spans` are those of the words found."""
    is_unlike_silence = pause_costs > _FIRST_PENALTY * STEPS
    if not len(spans):
        return is_unlike_silence
    # To a model, music may be like silence, and digital silence may be like nothing at all.
    word_levels = np.concatenate([levels[first:end] for first, end in spans])
    quiet, loud = np.quantile(word_levels, (0.05, 0.4))
    return np.asarray(levels > np.where(is_unlike_silence, quiet, loud))


def _shortfall(path: CoarsePath, is_counted: Bools) -> float:
    """Return what a frame costs in a usual stretch of words. Some stretches may be wrong."""
    if not is_counted.any():
        return _FIRST_PENALTY / _PENALTY_RATIO
    window = np.ones(min(_STRETCH_WORDS, int(is_counted.sum())))
    costs = np.convolve(path.word_costs[is_counted], window, "valid")
    lengths = np.convolve(np.ptp(path.spans[is_counted], axis=1), window, "valid")
    return float(np.median(costs / lengths)) / STEPS


def _anchor_times(costs: Bytes, words: Words, mdef: ModelDef) -> Ints:
    """Return (n_anchor, 2): the frame and the word of each anchor. A short text needs none."""
    if len(words) <= _FEW_WORDS:
        return np.zeros((0, 2), int)
    written = np.fromiter(itertools.chain.from_iterable(words), np.int32)
    word_starts = np.cumsum([0, *map(len, words)])
    heard, firsts = kernel.phone_loop(costs, mdef.n_state, round(_PHONE_COST * STEPS))
    is_speech = np.isin(heard, np.flatnonzero(~mdef.is_filler))
    places = _anchors(heard[is_speech], written)
    owners = np.searchsorted(word_starts, places[:, 1], "right") - 1
    return np.column_stack([firsts[is_speech][places[:, 0]], owners])


def _anchors(heard: Int32, written: Int32) -> Ints:
    """Return (n_anchor, 2): places in both sequences at which the same few phones begin."""
    length = 4 if len(written) < 100_000 else 5  # so that chance matches stay few
    in_text = defaultdict(list)
    for place, run in enumerate(_runs(written, length)):
        in_text[run].append(place)
    ends: list[int] = []  # where in the text the best chain of each length ends
    chains: list[_Link] = []
    for index, run in enumerate(_runs(heard, length)):
        places = in_text.get(run, ())
        # A text that repeats itself has many: those that could lengthen the longest chain suffice.
        first = max(0, bisect.bisect(places, ends[-1] if ends else 0) - _MAX_REPEATS // 2)
        for place in reversed(places[first : first + _MAX_REPEATS]):
            n = bisect.bisect_left(ends, place)
            ends[n : n + 1] = [place]
            chains[n : n + 1] = [_Link(index, place, chains[n - 1] if n else None)]
    pairs, link = [], chains[-1] if chains else None
    while link:
        pairs.append(link[:2])
        link = link.previous
    return _consistent(np.array(pairs[::-1], int).reshape(-1, 2))


def _runs(phones: Int32, length: int) -> list[int]:
    keys = np.zeros(max(0, len(phones) - length + 1), np.int64)
    for offset in range(length):
        keys = 1021 * keys + phones[offset : offset + len(keys)]
    runs: list[int] = keys.tolist()
    return runs


def _consistent(pairs: Ints) -> Ints:
    """Keep the anchors that lie on one line with two neighbours on either side."""
    steps = np.diff(pairs, axis=0)
    longer = steps.max(axis=1, initial=0)
    is_straight = (np.ptp(steps, axis=1) <= 2 + 0.3 * longer) & (longer <= _NEAR_PHONES)
    if len(is_straight) < 4:
        return pairs[:0]
    return pairs[2:-2].compress(np.convolve(is_straight, np.ones(4), "valid") == 4, axis=0)


def _band(anchors: Ints, n_frame: int, n_word: int) -> Band:
    """Return the lowest and the highest gap to search at each time. An anchor is (frame, word)."""
    frames, words = np.vstack([[0, 0], anchors, [n_frame, n_word]]).T
    times = np.arange(n_frame + 1)
    before = np.searchsorted(frames[:-1], times, "right") - 1
    lowest = words[(before - _SLACK_ANCHORS).clip(0)] - _SLACK_WORDS
    highest = words[(before + 1 + _SLACK_ANCHORS).clip(max=len(words) - 1)] + _SLACK_WORDS
    # Where much speech and much text have no anchor, assume an even pace.
    reach = np.maximum(_FEW_WORDS, _MAX_CELLS // np.diff(frames).clip(1))[before]
    pace = np.interp(times, frames, words).astype(int)
    lowest, highest = np.maximum(lowest, pace - reach), np.minimum(highest, pace + reach)
    lowest = np.minimum.accumulate(lowest[::-1])[::-1].clip(0)
    highest = np.maximum.accumulate(np.maximum(highest, np.concatenate([lowest[1:], [n_word]])))
    return lowest.astype(np.int32), highest.clip(max=n_word).astype(np.int32)
