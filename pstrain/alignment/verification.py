"""Check that a text really is the text of the speech with which it was aligned.

A forced alignment places any text on any speech. The cost of the path does not show that the text
is wrong, because an accent or noise raises the cost of the right text just as much. So the text is
compared with decoys on the same speech. A decoy has the text's own sounds in a random order. The
right text costs clearly less than its decoys, and a wrong text costs about the same.

The evidence for a text is how much less it costs than its decoys. Its unit is the spread: the log
likelihood by which a frame's best context-independent state beats the median one. A long recording
is checked in passages of about ten seconds, since only a part of its text may be wrong.
"""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pstrain.alignment.coarse_search import CoarseSearch, Words
from pstrain.arrays import Bytes, Float64, Int32
from pstrain.formats.model.mdef import ModelDef
from pstrain.hmm.garbage import STEPS

# A passage is about this long. Ten seconds are enough to judge even noisy speech.
_PASSAGE_FRAMES = 1000
# A passage takes in at most this much of the unmatched speech and text on each side. The decoys
# may then choose where to lie and what to skip, as the text could.
_CONTEXT_FRAMES = 300
_CONTEXT_WORDS = 10

# The most that a frame may cost, in hundredths of a spread, so that one badly said phone does not
# outweigh a sentence.
_MAX_COST = 80
# In slow speech, a wrong text can give few frames to its wrong phones, and many to the others. So
# frames are averaged together until a phone has about this many.
_FRAMES_PER_PHONE = 8

# A wrong text gains about this share of its decoys' cost, because it is made of real words.
_CHANCE_GAIN_SHARE = 0.03
# A passage's neighbour adds at most this much evidence for or against it, in spreads.
_MAX_NEIGHBOUR_EVIDENCE = 12.0
# This many spreads of evidence multiply the odds that the text is right by e.
_EVIDENCE_SCALE = 2.5

# The mean cost of more decoys is more exact. No more are tried once the size of the evidence, in
# spreads, is over _CLEAR_EVIDENCE divided by the square root of their number.
_MIN_DECOYS = 2
_MAX_DECOYS = 16
_CLEAR_EVIDENCE = 30.0
# A text with fewer different pairs of phones than this would be too like its own decoys. Random
# pairs then make up the number.
_MIN_PAIRS = 8


class _Trial(NamedTuple):
    """The settings of one comparison between a text and its decoys, which are random phones.

    The chance gains estimate how much better than its decoys even a wrong text scores.
    """

    garbage_cost: int  # of a frame of speech that the text lacks, in hundredths of a spread
    edit_frames: int  # a place where text and speech differ costs this many such frames
    chance_gain: float  # in spreads
    chance_gain_per_frame: float  # in spreads, for each frame of the words
    chance_gain_per_edit: float  # in spreads, for each edit that lies between found words


# Edits cost much, so that a wrong text cannot skip its wrong words. This suits difficult speech.
_WHOLE_TEXT = _Trial(
    garbage_cost=50,
    edit_frames=72,
    chance_gain=0,
    chance_gain_per_frame=0.04,
    chance_gain_per_edit=0,
)
# Edits are cheap, for a sentence that was half read or that lies among other speech.
_PART_OF_TEXT = _Trial(
    garbage_cost=30,
    edit_frames=12,
    chance_gain=3,
    chance_gain_per_frame=0.01,
    chance_gain_per_edit=8,
)


class Passage(NamedTuple):
    """About ten seconds of a recording and their words, which are checked for a wrong text."""

    found: slice  # the words to which the verdict applies
    words: slice  # the same words, with some unmatched ones on each side
    frames: slice


class PassageRun(NamedTuple):
    """Consecutive parts of a recording, with little unmatched speech or text between them.

    Each part, or passage, lasts about ten seconds, and is checked for a wrong text.
    """

    passages: list[Passage]
    n_place: float  # roughly how many positions the search could choose from for these passages


def evidence_by_word(costs: Bytes, words: Words, spans: Int32, mdef: ModelDef) -> Float64:
    """Return, for each word, how much better the text around it fits than random phones do.

    A positive value means that this text is probably right. It is measured over passages of about
    ten seconds. `spans` has each word's first and end frame, or -1 twice if the word was not found.
    Such a word gets NaN.
    """
    result = np.full(len(words), np.nan)
    for passages, n_place in _runs_of_passages(spans, len(costs)):
        # Among many places, a wrong text finds one where a few of its words fit by chance.
        handicap = _EVIDENCE_SCALE * math.log(n_place) / len(passages)
        values = [
            evidence(costs[passage.frames], words[passage.words], mdef) - handicap
            for passage in passages
        ]
        for passage, value in zip(passages, _with_neighbours(values), strict=True):
            result[passage.found] = value
    result[spans[:, 0] < 0] = np.nan
    return result


def probability(evidence: Float64) -> Float64:
    """Return the probability that a text matches its speech, assuming a prior of one half.

    `evidence` says how much better the text fits the speech than random phones do.
    """
    return np.asarray((1 + np.tanh(evidence / _EVIDENCE_SCALE / 2)) / 2)


def interpolated(by_word: Float64, places: range) -> Float64:
    """Return the evidence for the words with the indices `places`, with no NaN.

    `by_word` is the result of `evidence_by_word`, which gives NaN to a word that was not found.
    Such a word gets a value between those of its neighbours. If no word at all was found, every
    value is minus infinity.
    """
    judged = np.flatnonzero(~np.isnan(by_word))
    if not len(judged):
        return np.full(len(places), -np.inf)
    return np.interp(places, judged, by_word[judged])


def evidence(costs: Bytes, words: Words, mdef: ModelDef) -> float:
    """Return how much better `words` fit a few seconds of speech than random phones do.

    `costs` has the cost of each base phone state in each frame. The result is a scaled log
    likelihood ratio, which is positive if the words were probably spoken. It is 0 if no word has a
    known pronunciation.
    """
    costs = np.minimum(costs, _MAX_COST)
    whole = _evidence_in(_WHOLE_TEXT, costs, words, mdef)
    if whole > _CLEAR_EVIDENCE / math.sqrt(_MAX_DECOYS):
        return whole
    return max(whole, _evidence_in(_PART_OF_TEXT, costs, words, mdef))


def _evidence_in(trial: _Trial, costs: Bytes, words: Words, mdef: ModelDef) -> float:
    """Return how much better `words` fit the speech than random phones do.

    What even a wrong text gains by chance is subtracted. `trial` has the settings of the search.
    """
    is_speech = [*(~mdef.is_filler).tolist(), False]  # the last phone stands for unknown words
    spoken = [phone for word in words for phone in word if is_speech[phone]]
    if not spoken:
        return 0.0
    search = CoarseSearch(costs, mdef)
    path = search.best_path(words, trial.garbage_cost, trial.edit_frames)
    n_phone = sum(len(word) for word in itertools.compress(words, path.is_found))
    if path.n_word_frame > _FRAMES_PER_PHONE * n_phone:
        n_frame = len(costs) * _FRAMES_PER_PHONE * n_phone // path.n_word_frame
        search = CoarseSearch(_averaged(costs, n_frame), mdef)
        path = search.best_path(words, trial.garbage_cost, trial.edit_frames)
    n_inner_edit = int(path.edited[np.flatnonzero(path.is_found)[1:]].sum())
    by_chance = (
        trial.chance_gain
        + trial.chance_gain_per_frame * path.n_word_frame
        + trial.chance_gain_per_edit * n_inner_edit
    )

    rng = np.random.default_rng(0)
    pairs = _pairs(spoken, mdef, rng)
    total = 0
    for n_decoy in range(1, _MAX_DECOYS + 1):
        sounds = iter(rng.choice(pairs, (len(spoken) + 1) // 2).ravel().tolist())
        decoy = [[next(sounds) if is_speech[phone] else phone for phone in word] for word in words]
        total += search.best_path(decoy, trial.garbage_cost, trial.edit_frames).cost
        gain = (1 - _CHANCE_GAIN_SHARE) * total / n_decoy - path.cost
        result = gain / STEPS - by_chance
        if n_decoy >= _MIN_DECOYS and abs(result) > _CLEAR_EVIDENCE / math.sqrt(n_decoy):
            break
    return result


def _pairs(spoken: list[int], mdef: ModelDef, rng: np.random.Generator) -> Int32:
    """Return (n_pair, 2): the phone pairs from which random texts are made, for comparison.

    They are the neighbouring phones of the real text, `spoken`, so that a random text sounds like
    the language. If there are too few, random pairs are added.
    """
    in_text = sorted(set(itertools.pairwise(spoken)))
    n_extra = max(0, _MIN_PAIRS - len(in_text))
    extra = rng.choice(np.flatnonzero(~mdef.is_filler), (n_extra, 2))
    return np.array([*in_text, *extra], np.int32)


def _averaged(costs: Bytes, n_frame: int) -> Bytes:
    """Shorten the per-frame `costs` to `n_frame` rows, by averaging neighbouring frames."""
    bounds = np.arange(n_frame + 1) * len(costs) // n_frame
    firsts = bounds[:-1]
    sizes = np.diff(bounds).astype(np.uint16)[:, None]
    sums = costs[firsts] + sizes // 2  # so that the division rounds to the nearest
    for offset in range(1, int(sizes.max())):
        sums += np.where(offset < sizes, costs.take(firsts + offset, axis=0, mode="clip"), 0)
    return np.asarray(sums // sizes, np.uint8)


def _runs_of_passages(spans: Int32, n_frame: int) -> Iterator[PassageRun]:
    """Divide an aligned recording into passages of about equal length, to be checked one by one.

    `spans` has each word's first and end frame, or -1 twice if the word was not found. Consecutive
    passages are yielded as one group. A new group starts after much unmatched speech or text.
    """
    found = np.flatnonzero(spans[:, 0] >= 0)
    if not len(found):
        return
    firsts, ends = spans[found].T
    # Gap n comes before found word n. The passages on its two sides get half of it each, but the
    # first gap and the last belong wholly to one passage.
    gap_frames = np.concatenate([firsts, [n_frame]]) - np.concatenate([[0], ends])
    gap_words = np.diff(found, prepend=-1, append=len(spans)) - 1
    gap_frames[1:-1] //= 2
    gap_words[1:-1] //= 2
    is_wide = (gap_frames > _CONTEXT_FRAMES) | (gap_words > _CONTEXT_WORDS)
    spare_frames = gap_frames.clip(max=_CONTEXT_FRAMES)
    spare_words = gap_words.clip(max=_CONTEXT_WORDS)
    breaks = sorted({0, *np.flatnonzero(is_wide).tolist(), len(found)})
    for low, high in itertools.pairwise(breaks):
        n_passage = max(1, (ends[high - 1] - firsts[low]) // _PASSAGE_FRAMES)
        times = np.linspace(firsts[low], ends[high - 1], n_passage, endpoint=False)
        starts = sorted({*np.searchsorted(firsts, times).tolist(), high})
        run = []
        for start, stop in itertools.pairwise(starts):
            first_word = found[start]
            end_word = found[stop - 1] + 1
            words = slice(first_word - spare_words[start], end_word + spare_words[stop])
            frames = slice(firsts[start] - spare_frames[start], ends[stop - 1] + spare_frames[stop])
            run.append(Passage(slice(first_word, end_word), words, frames))
        n_time = max(1, (gap_frames[low] + gap_frames[high]) / (2 * _CONTEXT_FRAMES))
        n_word = max(1, (gap_words[low] + gap_words[high]) / (2 * _CONTEXT_WORDS))
        yield PassageRun(run, float(n_time * n_word))


def _with_neighbours(by_passage: list[float]) -> Float64:
    """Smooth the scores that say whether each part of a recording has the right text.

    The scores of the earlier parts and of the later parts are added to each score, up to a limit.
    """

    def from_earlier(values: list[float]) -> Float64:
        support = [0.0]
        for value in values[:-1]:
            total = support[-1] + value
            support.append(min(max(total, -_MAX_NEIGHBOUR_EVIDENCE), _MAX_NEIGHBOUR_EVIDENCE))
        return np.array(support)

    from_later = from_earlier(by_passage[::-1])[::-1]
    return np.asarray(by_passage + from_earlier(by_passage) + from_later)
