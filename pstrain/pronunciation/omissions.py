"""Find the words of a text that were not spoken, although forced alignment gave them frames.

First, a search in which words are optional proposes groups of consecutive words to leave out. That
search also leaves out some words that were only spoken badly. So each group is then put back in
turn, and counts as unspoken only if the alignment is clearly likelier without it.
"""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pstrain.arrays import Bools, Float32
from pstrain.hmm.batches import FramesAndWords
from pstrain.hmm.graph_compiler import Markers
from pstrain.hmm.scorer import Scorer
from pstrain.hmm.viterbi import AlignedUtterance, Aligner, Alignment, Span
from pstrain.text.search_words import SearchWord

# These were chosen on half of the learners, who read whole sentences and parts of them. Costs and
# gains are measured in spreads, the unit of log likelihood that hmm/garbage.py defines.
_OMISSION_COST = 0.5  # of each word that the search with optional words leaves out
_MIN_GAIN = 3  # needed to leave out a run that was squeezed into silence, or into a few frames
_CLEAR_GAIN = 8  # needed to leave out a run that took its sound from its neighbours
_MISFIT_FRAMES = 20  # a gain is reduced by the misfit of this many frames of the speech
_MIN_LOUD_FRAMES = 4  # that each phone of a spoken word needs
_WORD_FRAMES = 30  # this many loud frames are enough for a whole word
_LOUD_SHARE = 0.4  # a frame is loud from this share of the way from the quiet level to the loud one
_LEVEL_QUANTILES = (0.02, 0.95)  # of a recording's levels; they give its quiet and its loud level
_SHORT_TEXT = 20  # words; in a longer text, only the words near one that fits poorly are optional
_POOR_FIT = 0.5  # a word fits poorly if its mean frame is this far below the search's best state
_NEIGHBOURS = 2  # the words on each side of such a word that become optional too


def loud_frames(levels: Float32) -> Bools:
    """Return which frames are loud enough for speech. `levels` has the c0 of each frame."""
    is_above_zeros = levels > levels.min()  # digital silence says nothing of the background
    usual = levels[is_above_zeros] if is_above_zeros.any() else levels
    quiet, loud = np.quantile(usual, _LEVEL_QUANTILES)
    return np.asarray(levels > quiet + _LOUD_SHARE * (loud - quiet))


@dataclass(frozen=True, eq=False)
class OmissionSearch:
    """Finds the words of one segment's text that the speaker did not say.

    A word's `place` is its position in that text, counted from 1.
    """

    scorer: Scorer
    markers: Markers
    words: Sequence[SearchWord]
    forced: AlignedUtterance  # the alignment with all the words, which may have failed
    is_loud: Bools  # (n_frame,)
    spread: float  # the recording's unit of log likelihood

    def without_unspoken(self) -> AlignedUtterance:
        """Return an alignment of only the words that were spoken.

        In the result, each word keeps the position number that it has in the full text.
        """
        runs = self._proposed_runs()
        if not runs:
            return self.forced
        shortest = self._align(set(itertools.chain.from_iterable(runs)))
        if not shortest.alignment:
            return self.forced
        runs, shortest = self._joined(runs, shortest)
        assert shortest.alignment
        proposed = set(itertools.chain.from_iterable(runs))
        unspoken = set()
        for run in runs:
            restored = self._align(proposed.difference(run))
            if self._is_unspoken(run, shortest.alignment, restored.alignment):
                unspoken.update(run)
        if unspoken == proposed:
            return shortest
        aligned = self._align(unspoken)
        return aligned if aligned.alignment else shortest

    def _proposed_runs(self) -> list[list[int]]:
        """Align with optional words, and return the positions of the words that were skipped.

        Consecutive skipped words are grouped in one list.
        """
        doubtful = self._doubtful_places()
        path = self._search(self.words, doubtful).alignment if doubtful else None
        if not path:
            return []
        places = [place for place, word in enumerate(self.words, 1) if word.is_speech]
        found = set(path.places)
        groups = itertools.groupby(places, lambda place: place in found)
        return [list(run) for is_found, run in groups if not is_found]

    def _doubtful_places(self) -> list[int]:
        """Return the positions of the words that may be unspoken, and that the search may skip.

        In a short text, these are all the words. That is too slow in a long text, so only the words
        that fit the speech poorly are returned, with their neighbours.
        """
        places = range(1, len(self.words) + 1)
        path = self.forced.alignment
        if not path or len(places) <= _SHORT_TEXT:
            return list(places)
        shortfalls = (path.best_scores - path.scores) / self.spread
        doubtful: set[int] = set()
        for place, span in zip(path.places, path.words, strict=True):
            if place in places and shortfalls[span.first : span.end].mean() > _POOR_FIT:
                doubtful.update(range(place - _NEIGHBOURS, place + _NEIGHBOURS + 1))
        return sorted(doubtful.intersection(places))

    def _joined(
        self, runs: list[list[int]], shortest: AlignedUtterance
    ) -> tuple[list[list[int]], AlignedUtterance]:
        """Merge two groups of unspoken words if the one word between them seems unspoken too.

        `runs` has the word positions of each group, and `shortest` is the alignment that leaves out
        every group. Return the new groups, and the alignment that leaves them out.
        """
        left_out = set(itertools.chain.from_iterable(runs))
        joined = [runs[0]]
        for run in runs[1:]:
            between = run[0] - 1
            if between == joined[-1][-1] + 1:
                shorter = self._align(left_out | {between})
                loss = shortest.result.log_likelihood - shorter.result.log_likelihood
                if shorter.alignment and loss < _MIN_GAIN * self.spread:
                    shortest = shorter
                    left_out.add(between)
                    joined[-1] = [*joined[-1], between, *run]
                    continue
            joined.append(run)
        return joined, shortest

    def _is_unspoken(self, run: list[int], without: Alignment, restored: Alignment | None) -> bool:
        """Return whether the consecutive words at the positions `run` were not spoken.

        `without` is the alignment that leaves them out, and `restored` is the one that has them.
        """
        if not restored:  # there are too few frames for the run
            return True
        gain = (without.scores.sum() - restored.scores.sum()) / self.spread
        spans = list(_spans(restored, run))
        min_loud = _MIN_LOUD_FRAMES * sum(len(span.phones) for span in spans)
        n_loud = sum(self.is_loud[span.first : span.end].sum() for span in spans)
        is_squeezed = n_loud < min_loud
        if gain <= (_MIN_GAIN if is_squeezed else _CLEAR_GAIN):
            return False
        is_last = run[-1] == len(self.words)
        if is_squeezed and is_last:  # the speaker or the recording stopped
            return True
        # In speech that fits the model badly, a spoken word can be pushed aside by chance.
        gain -= _MISFIT_FRAMES * self._misfit(without)
        if is_squeezed:
            return bool(gain > _MIN_GAIN)
        if not is_last and n_loud >= _WORD_FRAMES * len(run):  # other words were said instead
            return False
        # Sound that the neighbours leave free is an attempt at these words, however poor.
        before = _spans(without, range(1, run[0]))
        after = _spans(without, range(run[-1] + 1, len(self.words) + 1))
        first = max((span.end for span in before), default=0)
        end = min((span.first for span in after), default=len(self.is_loud))
        return bool(gain > _CLEAR_GAIN and self.is_loud[first:end].sum() < min_loud)

    def _misfit(self, path: Alignment) -> float:
        """Return how far the alignment `path` scores below the best state, per loud frame.

        The best state is the frame's best context-independent one. The result is a log likelihood
        divided by `spread`, the usual difference between the best state and the median one.
        """
        shortfall = np.sum(self._best_scores - path.scores, where=self.is_loud)
        return max(0, float(shortfall / max(1, self.is_loud.sum()) / self.spread))

    @cached_property
    def _best_scores(self) -> Float32:
        return np.asarray(self.scorer.ci_log_likelihoods(self.forced.features).max(axis=1))

    def _align(self, left_out: set[int]) -> AlignedUtterance:
        """Align the text without the words at the positions `left_out`.

        In the result, each word keeps the position number that it has in the full text.
        """
        if not left_out:
            return self.forced
        kept = [place for place in range(1, len(self.words) + 1) if place not in left_out]
        aligned = self._search([self.words[place - 1] for place in kept])
        if not aligned.alignment:
            return aligned
        # The sentence markers have the first place and the last, and a pause has -1.
        in_whole = [0, *kept, len(self.words) + 1, -1]
        places = [in_whole[place] for place in aligned.alignment.places]
        return aligned._replace(alignment=replace(aligned.alignment, places=places))

    def _search(
        self, words: Sequence[SearchWord], optional: Sequence[int] = ()
    ) -> AlignedUtterance:
        """Align `words` with the segment's speech.

        A word at one of the positions `optional` may be skipped, and so may its repetitions.
        """
        weight = math.exp(-_OMISSION_COST * self.spread)
        may_be_absent = {words[place - 1] for place in optional}
        words = [
            word._replace(skip_weight=max(word.skip_weight, weight))
            if word in may_be_absent
            else word
            for word in words
        ]
        utterance = FramesAndWords(self.forced.features, words)
        return Aligner(self.scorer).align_words([utterance], self.markers)[0]


def _spans(path: Alignment, places: Iterable[int]) -> Iterator[Span]:
    """Yield the span of frames of each chosen word, unless the alignment `path` lacks that word.

    `places` are the positions of the chosen words in the text, counted from 1.
    """
    by_place = dict(zip(path.places, path.words, strict=True))
    return (by_place[place] for place in places if place in by_place)
