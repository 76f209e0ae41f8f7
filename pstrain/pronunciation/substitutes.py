"""Find the phone that a speaker said in place of the expected one.

Forced alignment squeezes a wrong phone into a few frames, and gives its sound to the neighbours.
So the best phone in those frames is a poor guide. Instead, a few phones are aligned again with each
rival in the place of the doubtful one. A rival is named only if it wins clearly.
docs/pronunciation.md describes the method, whose values were chosen on slt's training sentences.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pstrain.arrays import Float32, Float64, Floats, Int32, Ints
from pstrain.formats.model.mdef import ModelDef
from pstrain.formats.model.mdef_table import NONE
from pstrain.hmm import graph, search
from pstrain.hmm.scorer import Scorer
from pstrain.hmm.viterbi import Alignment
from pstrain.pronunciation.goodness import ScoredPhone
from pstrain.text.phones.phone_set import PhoneSet

_DOUBTFUL_GOP = math.log(0.1)  # a phone with a higher gop gets no substitute
_N_RIVAL = 16  # the phones with the highest posteriors are tried
_N_NEIGHBOUR = 2  # the phones on each side that are aligned again
_PAUSE_FRAMES = 3  # for each state; this much of a neighbouring pause is enough

# These weights turn the evidence for a rival into its log probability.
_LIKELIHOOD_WEIGHT = 0.2  # of the new alignment
_POSTERIOR_WEIGHT = 0.1  # of the first alignment, and of any embedder
_DISTANCE_WEIGHT = 1  # of the articulatory features: learners replace a phone with a similar one
_MAX_DISTANCE = 3  # phones that differ more, such as S and W, are never confused
_UNKNOWN_DISTANCE = 1.5  # between phones whose names say nothing of their sound
# Learners often confuse these sounds, although their features differ much.
_OFTEN_CONFUSED = [
    set(pair.split("-"))
    for pair in ("v-w", "l-ɹ", "l-r", "l-n", "ɹ-d", "ɹ-ʒ", "dʒ-j", "h-f", "h-k", "n-ŋ")
]
_CONFUSED_DISTANCE = 0.7  # about that of TH and F

_MIN_PROBABILITY = 0.55  # of a substitute, among all the rivals
_MIN_LOG_ODDS = math.log(5)  # of a substitute against the expected phone


def rival_likelihoods(
    scorer: Scorer, features: Float32, path: Alignment, first_frame: int, log_posteriors: Floats
) -> Float64:
    """Return the log likelihood of the speech, with each phone in the place of an aligned one.

    That aligned phone starts at `first_frame` of `path`, and has the mean `log_posteriors`. The
    result is -inf for phones that were not tried, and for all if the aligned phone is not doubtful.
    """
    mdef = scorer.model.mdef
    result = np.full(mdef.n_phone, -np.inf)
    expected = mdef.triphones[path.rows[first_frame], 0]
    if log_posteriors[expected] > _DOUBTFUL_GOP:
        return result
    ranked = np.argsort(-log_posteriors, kind="stable")
    rivals = np.union1d(ranked[~mdef.is_filler[ranked]][:_N_RIVAL], [expected])
    starts, frames = _surroundings(path, first_frame, mdef)
    rows = _with_each(path.rows[starts], starts.index(first_frame), rivals, mdef)
    senones, places = np.unique(mdef.senones[rows], return_inverse=True)
    emissions = scorer.log_likelihoods(features[frames], senones)
    emissions = emissions[:, places.reshape(*rows.shape, -1)]
    result[rivals] = viterbi_scores(emissions, scorer.transitions[mdef.tmat[rows]])
    return result


def _surroundings(path: Alignment, first_frame: int, mdef: ModelDef) -> tuple[list[int], slice]:
    """Return the first frame of a phone and of each of its neighbours, and all of their frames.

    The phone starts at `first_frame`. A pause is the last neighbour on its side.
    """
    spans = path.phones
    first = last = [span.first for span in spans].index(first_frame)

    def is_pause(index: int) -> bool:
        return bool(mdef.is_filler[mdef.triphones[path.rows[spans[index].first], 0]])

    for _ in range(_N_NEIGHBOUR):
        if first > 0 and not is_pause(first):
            first -= 1
        if last < len(spans) - 1 and not is_pause(last):
            last += 1
    start, end = spans[first].first, spans[last].end
    if is_pause(first):
        start = max(start, spans[first].end - _PAUSE_FRAMES * mdef.n_state)
    if is_pause(last):
        end = min(end, spans[last].first + _PAUSE_FRAMES * mdef.n_state)
    return [span.first for span in spans[first : last + 1]], slice(start, end)


def _with_each(rows: Int32, place: int, rivals: Ints, mdef: ModelDef) -> Int32:
    """Put each rival at `place` in a sequence of triphones, and in its neighbours' contexts.

    `rows` are the sequence's rows in the model definition. The result has those of each new one.
    """
    triphones = np.tile(mdef.triphones[rows], (len(rivals), 1, 1))
    triphones[:, place, 0] = rivals
    for neighbour, side in (place - 1, 2), (place + 1, 1):
        if 0 <= neighbour < len(rows) and triphones[0, neighbour, side] != NONE:
            triphones[:, neighbour, side] = rivals
    found = graph.rows_of(triphones.reshape(-1, 4), mdef, search.ALIGNMENT.contexts.back_off)
    return found.reshape(len(rivals), -1)


def viterbi_scores(emissions: Floats, transitions: Floats) -> Float64:
    """Return the log likelihood of the best path through each of several sequences of phones.

    `emissions` has log likelihoods, with the shape (n_frame, n_sequence, n_phone, n_state).
    `transitions` has the shape (n_sequence, n_phone, n_state, n_state + 1); its last column leaves
    the phone.
    """
    # numpy is fastest if the axes of the states come first.
    emissions = np.ascontiguousarray(emissions.transpose(0, 3, 2, 1))
    with np.errstate(divide="ignore"):
        arcs = np.log(np.ascontiguousarray(transitions.transpose(2, 3, 1, 0)))
    scores = np.full(arcs.shape[1:], -np.inf)  # (n_state + 1, n_phone, n_sequence)
    scores[0, 0] = 0
    for emission in emissions:
        scores = ((scores[:-1] + emission)[:, None] + arcs).max(axis=0)
        scores[0, 1:] = np.maximum(scores[0, 1:], scores[-1, :-1])
    return np.asarray(scores[-1, -1])


class Substitutes:
    """Names the substitutes among the phones of one model, and writes the phones in IPA."""

    def __init__(self, mdef: ModelDef) -> None:
        self._names = mdef.phones
        self.phone_set = PhoneSet(
            tuple(name for index, name in enumerate(mdef.phones) if not mdef.is_filler[index])
        )
        # The decision trees give a common phone more senones, so their number serves as its prior.
        self._log_priors = np.log(np.bincount(mdef.senone_phone, minlength=mdef.n_phone).clip(1))

    def described(
        self, word: Sequence[ScoredPhone], likelihoods: Floats, log_posteriors: Floats
    ) -> list[ScoredPhone]:
        """Return the phones of a word with their IPA and their substitutes.

        The two tables have a row for each phone. `likelihoods` is from `rival_likelihoods`.
        """
        names = [phone.phone for phone in word]
        result = []
        for place, written in enumerate(self.phone_set.in_ipa(names)):
            phone = replace(word[place], ipa=written)
            said = self.choose(phone.phone, likelihoods[place], log_posteriors[place])
            # If a neighbour fills the phone's time, the phone was left out and not replaced.
            if said and said not in names[max(0, place - 1) : place + 2]:
                as_said = self.phone_set.in_ipa([*names[:place], said, *names[place + 1 :]])
                phone = replace(phone, substitute=said, substitute_ipa=as_said[place])
            result.append(phone)
        return result

    def choose(self, expected: str, likelihoods: Floats, log_posteriors: Floats) -> str | None:
        """Return the phone that was clearly said in place of `expected`, or None."""
        tried = np.flatnonzero(np.isfinite(likelihoods))
        if not len(tried):
            return None
        distances = [self._distance(expected, self._names[rival]) for rival in tried]
        scores = np.full(len(self._names), -np.inf)
        scores[tried] = (
            _LIKELIHOOD_WEIGHT * likelihoods[tried]
            + _POSTERIOR_WEIGHT * log_posteriors[tried]
            - _DISTANCE_WEIGHT * np.array(distances)
            + self._log_priors[tried]
        )
        best = self._names[scores.argmax()]
        scores -= scores.max()
        is_clear = 1 / np.exp(scores).sum() >= _MIN_PROBABILITY
        is_clear &= -scores[self._names.index(expected)] >= _MIN_LOG_ODDS
        # Any other winner shows a bad alignment or another word, and is no help to the learner.
        is_plausible = self.phone_set.are_of_one_kind(expected, best)
        is_plausible &= self._distance(expected, best) < _MAX_DISTANCE
        return best if is_clear and is_plausible else None

    def _distance(self, expected: str, rival: str) -> float:
        """Return how unlikely a learner is to confuse two phones, from 0 to `_MAX_DISTANCE`."""
        distance = self.phone_set.distance(expected, rival)
        if distance is None:
            return _UNKNOWN_DISTANCE
        sounds = {"".join(self.phone_set.sounds[phone]) for phone in (expected, rival)}
        return min(distance, _CONFUSED_DISTANCE if sounds in _OFTEN_CONFUSED else _MAX_DISTANCE)
