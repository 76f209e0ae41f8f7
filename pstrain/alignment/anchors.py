"""The anchor search: find roughly where each word of an imperfect text is, in linear time.

The speech is first decoded as a free sequence of phones. An anchor is a short sequence of those
phones that the text also has, in the same order as the other anchors. The coarse search, which may
skip words or speech, then needs to look only in a band around the anchors.

Costs and penalties are in spreads. A spread is the log likelihood by which a frame's best
context-independent state beats the median one.
"""

import bisect
import itertools
import math
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from pstrain.alignment import verification
from pstrain.alignment.coarse_search import Band, CoarsePath, CoarseSearch, Words
from pstrain.arrays import Bools, Bytes, Float32, Float64, Int32, Ints
from pstrain.formats.model.mdef import ModelDef
from pstrain.hmm.garbage import STEPS
from pstrain.kernels import coarse_search as kernel

# The garbage model's penalty for each frame in the first search. It is high, so that even badly
# fitting speech is matched with its words.
_FIRST_PENALTY = 0.5
# The usual cost of a frame in a word is the median over all runs of this many words.
_RUN_WORDS = 10
# The cost of a frame in a word that has no pronunciation, in hundredths of a spread.
UNKNOWN_COST = 20
# A place where the text and the speech differ costs as much as this many frames of the penalty.
_EDIT_FRAMES = 24

# A frame that is unlike silence counts as sound if it is louder than this share of the words'
# frames. A frame that is like silence must be louder than the second share.
_QUIET_QUANTILE = 0.05
_LOUD_QUANTILE = 0.4

# The cost of each phone in the free decoding. It prevents many short, spurious phones.
_PHONE_COST = 0.5
# An anchor has this many phones. A long text is first divided at anchors that have one more, so
# that chance matches stay few.
_ANCHOR_PHONES = 4
_LONG_TEXT_PHONES = 100_000
# A run of phones that the text has many times is tried at only this many places.
_MAX_REPEATS = 20
# Two anchors support each other only if they are at most this many phones apart.
_NEAR_PHONES = 200

# The band reaches this many anchors, and then this many words, beyond the nearest anchors.
_SLACK_ANCHORS = 3
_SLACK_WORDS = 8
# The limit of frames times words in the band between two anchors. It bounds time and memory.
_MAX_CELLS = 50_000_000
# The band may always reach this many words to each side, so a shorter text needs no anchors.
_FEW_WORDS = 150


class PenaltyRule(NamedTuple):
    """How the garbage model's penalty follows from the usual cost of a frame in a word."""

    ratio: float  # of the penalty to that cost
    lowest: float
    highest: float


FOR_CEPSTRA = PenaltyRule(ratio=2.5, lowest=0.2, highest=math.inf)
# With an encoder most frames of a word cost nothing, but a misheard phone costs as much as ever.
# Without an upper limit, a half-wrong text would raise the penalty until every word fitted.
FOR_ENCODER = PenaltyRule(ratio=7, lowest=0.3, highest=0.7)


class RoughAlignment(NamedTuple):
    """The approximate frames of each word of a text, from a fast first alignment.

    Where the text proved not to match the speech, its words count as not found.
    """

    spans: Int32  # (n_word, 2): each word's first and end frame, or -1 twice if it was not found
    edited: Bools  # (n_word + 1,): whether text and speech differ in the gap before each word
    is_sound: Bools  # (n_frame,): whether each frame is anything but silence
    penalty: float  # the garbage model's penalty that suits this speech
    evidence: Float64  # (n_word,): that each word's passage has the right text; NaN if skipped


class _Chain(NamedTuple):
    """A linked list of the places where the decoded phones match the text's phones.

    The head of the list is the latest match.
    """

    heard: int  # the index of the match among the decoded phones
    written: int  # and among the text's phones
    previous: "_Chain | None"


def find_words(
    costs: Bytes,
    levels: Float32,
    words: Words,
    mdef: ModelDef,
    rule: PenaltyRule,
    min_evidence: float = 0,
) -> RoughAlignment:
    """Find the approximate frames of each word, except where the text does not match the speech.

    `costs` has the cost of each base phone state in each frame, and `levels` has each frame's c0.
    The result is checked in passages of about ten seconds. A passage's words count as not found
    unless they fit better than random phones by at least `min_evidence`.
    """
    search = CoarseSearch(costs, mdef)
    band = _band(_anchor_times(costs, words, mdef), len(costs), len(words))

    def best_path(penalty: float) -> CoarsePath:
        return search.best_path(words, round(penalty * STEPS), _EDIT_FRAMES, band)

    def evidence_for(path: CoarsePath) -> Float64:
        return verification.evidence_by_word(costs, words, path.spans, mdef)

    # An accent or noise raises the cost of every word, and must not make them all count as wrong.
    # Clear speech allows a second, stricter search, which also finds single wrong words.
    path = best_path(_FIRST_PENALTY)
    evidence = evidence_for(path)
    is_right = evidence >= min_evidence
    penalty = _FIRST_PENALTY
    if is_right.any():
        penalty = min(max(rule.lowest, rule.ratio * _usual_cost(path, is_right)), rule.highest)
    if penalty < _FIRST_PENALTY:
        first_path = path
        path = best_path(penalty)
        if (evidence < min_evidence).any() or (path.is_found & ~first_path.is_found).any():
            evidence = evidence_for(path)
    is_wrong = path.is_found & (evidence < min_evidence)
    is_sound = _is_sound(search.pause_costs, levels, path.spans[path.is_found])
    spans = np.where(is_wrong[:, None], np.int32(-1), path.spans)
    edited = path.edited.copy()
    edited[1:] |= is_wrong
    edited[:-1] |= is_wrong
    return RoughAlignment(spans, edited, is_sound, penalty, evidence)


def _is_sound(pause_costs: Bytes, levels: Float32, spans: Int32) -> Bools:
    """Return for each frame whether it holds sound rather than silence.

    `pause_costs` has the silence model's cost in each frame, and `levels` has each frame's c0.
    `spans` has the first and end frames of the aligned words, which show how loud the speech is.
    """
    is_unlike_silence = pause_costs > _FIRST_PENALTY * STEPS
    if not len(spans):
        return is_unlike_silence
    # The level counts too, because the silence model may fit music well, and digital silence badly.
    word_levels = np.concatenate([levels[first:end] for first, end in spans])
    quiet, loud = np.quantile(word_levels, (_QUIET_QUANTILE, _LOUD_QUANTILE))
    return np.asarray(levels > np.where(is_unlike_silence, quiet, loud))


def _usual_cost(path: CoarsePath, is_counted: Bools) -> float:
    """Return the typical acoustic cost per frame of the aligned words that `is_counted` marks.

    It is a median over groups of consecutive words, since some of those words may still be wrong.
    """
    window = np.ones(min(_RUN_WORDS, int(is_counted.sum())))
    costs = np.convolve(path.word_costs[is_counted], window, "valid")
    lengths = np.convolve(np.ptp(path.spans[is_counted], axis=1), window, "valid")
    return float(np.median(costs / lengths)) / STEPS


def _anchor_times(costs: Bytes, words: Words, mdef: ModelDef) -> Ints:
    """Find anchors: places where a few freely decoded phones match the phones of the text.

    Return (n_anchor, 2): the frame and the word index of each anchor. A short text gets none,
    because all of it can be searched at every frame.
    """
    if len(words) <= _FEW_WORDS:
        return np.zeros((0, 2), int)
    written = np.fromiter(itertools.chain.from_iterable(words), np.int32)
    word_starts = np.cumsum([0, *map(len, words)])
    heard, first_frames = kernel.phone_loop(costs, mdef.n_state, round(_PHONE_COST * STEPS))
    is_speech = np.isin(heard, np.flatnonzero(~mdef.is_filler))
    anchors = _matches(heard[is_speech], written)
    frames = first_frames[is_speech][anchors[:, 0]]
    word_indices = np.searchsorted(word_starts, anchors[:, 1], "right") - 1
    return np.column_stack([frames, word_indices])


def _matches(heard: Int32, written: Int32) -> Ints:
    """Return (n_anchor, 2): where each anchor begins in the decoded phones and in the text's."""
    if len(written) < _LONG_TEXT_PHONES:
        return _consistent(_longest_chain(heard, written, _ANCHOR_PHONES))
    sparse = _consistent(_longest_chain(heard, written, _ANCHOR_PHONES + 1))
    bounds = np.vstack([[0, 0], sparse, [len(heard), len(written)]])
    parts = []
    for first, end in itertools.pairwise(bounds):
        parts.append([first])
        if _NEAR_PHONES < (end - first).max() < _LONG_TEXT_PHONES:
            between = _matches(heard[first[0] : end[0]], written[first[1] : end[1]])
            parts.append(first + between)
    return np.concatenate(parts)[1:]


def _longest_chain(heard: Int32, written: Int32, run_length: int) -> Ints:
    """Find runs of `run_length` phones that occur in both the decoded phones and the text's phones.

    Return (n_match, 2): where each match begins in `heard` and in `written`. The result is the
    longest series of matches that has the same order in both, found as a longest increasing
    subsequence.
    """
    places_in_text = defaultdict(list)
    for place, key in enumerate(_run_keys(written, run_length)):
        places_in_text[key].append(place)
    chains: list[_Chain] = []  # for each length, the chain that ends earliest in the text
    ends: list[int] = []  # where in the text each of those chains ends
    for index, key in enumerate(_run_keys(heard, run_length)):
        places = places_in_text.get(key, ())
        # Of many places, only those near the end of the longest chain are likely to lengthen it.
        first = max(0, bisect.bisect(places, ends[-1] if ends else 0) - _MAX_REPEATS // 2)
        for place in reversed(places[first : first + _MAX_REPEATS]):
            length = bisect.bisect_left(ends, place)
            previous = chains[length - 1] if length else None
            # Assigning to a slice replaces the item, or appends one at the end of the list.
            ends[length : length + 1] = [place]
            chains[length : length + 1] = [_Chain(index, place, previous)]
    matches = []
    link = chains[-1] if chains else None
    while link:
        matches.append((link.heard, link.written))
        link = link.previous
    return np.array(matches[::-1], int).reshape(-1, 2)


def _run_keys(phones: Int32, length: int) -> list[int]:
    """Return an integer key for each n-gram of `length` phones. Equal n-grams get equal keys."""
    base = 1021  # more than any model has base phones
    keys = np.zeros(max(0, len(phones) - length + 1), np.int64)
    for offset in range(length):
        keys = base * keys + phones[offset : offset + len(keys)]
    result: list[int] = keys.tolist()
    return result


def _consistent(matches: Ints) -> Ints:
    """Drop the matches between decoded phones and the text's phones that are probably by chance.

    Each row of `matches` is an index in the decoded phones and an index in the text's phones. A
    match is kept if both indices advance at about the same rate, from two matches before it to two
    matches after it.
    """
    steps = np.diff(matches, axis=0)
    longer = steps.max(axis=1, initial=0)
    # A step must be about as long in the speech as in the text: within 2 phones and 30%.
    is_straight = (np.ptp(steps, axis=1) <= 2 + 0.3 * longer) & (longer <= _NEAR_PHONES)
    if len(is_straight) < 4:
        return matches[:0]
    has_four_straight_steps = np.convolve(is_straight, np.ones(4), "valid") == 4
    return matches[2:-2].compress(has_four_straight_steps, axis=0)


def _band(anchors: Ints, n_frame: int, n_word: int) -> Band:
    """Return the lowest and the highest position in the text to search at each frame.

    The range stays near the `anchors`. Each anchor is a frame and the index of the word that was
    heard there.
    """
    frames, words = np.vstack([[0, 0], anchors, [n_frame, n_word]]).T
    times = np.arange(n_frame + 1)
    anchor_before = np.searchsorted(frames[:-1], times, "right") - 1
    lowest = words[(anchor_before - _SLACK_ANCHORS).clip(0)] - _SLACK_WORDS
    highest = words[(anchor_before + 1 + _SLACK_ANCHORS).clip(max=len(words) - 1)] + _SLACK_WORDS
    # Where much speech and much text have no anchor, keep near an even pace of reading.
    reach = np.maximum(_FEW_WORDS, _MAX_CELLS // np.diff(frames).clip(1))[anchor_before]
    even_pace = np.interp(times, frames, words).astype(int)
    lowest = np.maximum(lowest, even_pace - reach)
    highest = np.minimum(highest, even_pace + reach)
    # Neither edge may move backwards, and the band at each time must touch that of the next.
    lowest = np.minimum.accumulate(lowest[::-1])[::-1].clip(0)
    next_lowest = np.concatenate([lowest[1:], [n_word]])
    highest = np.maximum.accumulate(np.maximum(highest, next_lowest))
    return lowest.astype(np.int32), highest.clip(max=n_word).astype(np.int32)
