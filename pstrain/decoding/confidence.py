"""Estimate the probability that a recognised command or keyword was really spoken.

Under a grammar, the decoder returns the most similar sentence, whatever it hears. So the words are
aligned with the speech again, and compared with a phone loop: the best free sequence of base
phones. Words that were spoken fit about as well as the loop, and other words fit worse.

Models differ in the scale of their likelihoods, so every difference is measured in spreads, as in
`hmm/garbage.py`. Of the senones, only those of the words and of the base phones are used. A model
that was pruned to a vocabulary therefore gives the same confidence as the full one.
"""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pstrain.arrays import Float32, Float64, Floats, Int32
from pstrain.errors import UsageError
from pstrain.hmm import untrained
from pstrain.hmm.batches import FramesAndWords
from pstrain.hmm.garbage import STEPS
from pstrain.hmm.graph_compiler import Markers
from pstrain.hmm.scorer import Scorer
from pstrain.hmm.viterbi import Aligner, Span
from pstrain.kernels import coarse_search
from pstrain.text.lexicon import Lexicon
from pstrain.text.search_words import SearchWord

DEFAULT_MINIMUM = 0.5  # a result with a lower confidence is rejected

_MARKERS = Markers.of(Lexicon([]))  # optional silences before, between and after the words
_PHONE_COST = round(0.3 * STEPS)  # for each phone of the loop
_STRETCH_FRAMES = 20  # about one syllable
# In noise, all phones fit about equally, so some word fits as well as the loop. The confidence
# falls to 0 as the words' lead over silence falls below this.
_LEAST_SPEECH = 0.2
_MIN_SPREAD = 1e-3  # as a log likelihood; it prevents a division by zero


class WordFit(NamedTuple):
    """Measurements of how well some words explain some speech.

    A gain is a log likelihood minus that of the phone loop. Scores are in spreads for each frame.
    """

    gain: float  # of the words, with an equal weight for each phone
    base_gain: float  # the same for their base phones, which suit an unusual voice better
    worst_stretch: float  # the gain in the stretch of the words where it is lowest
    worst_word: float  # the lowest gain of a word, by the better of those two in each frame
    other_speech: float  # how much speech lies outside the words, for each frame inside them
    clearest_other: float  # how far silence is below the best state, in the worst stretch outside
    decoder_gain: float  # a keyword's total gain over the phone loop of the decoder itself
    over_silence: float  # how much better the words fit their frames than silence does


class FitWeights(NamedTuple):
    """A logistic regression from the fit of some words to a probability."""

    weights: WordFit
    bias: float

    def confidence(self, fit: WordFit | None) -> float:
        """Return the probability that the words were spoken. It is 0 if they cannot be aligned."""
        if fit is None:
            return 0.0
        log_odds = float(np.dot(self.weights, fit)) + self.bias
        probability = 0.5 + 0.5 * math.tanh(log_odds / 2)  # this form cannot overflow
        return round(probability * float(np.clip(fit.over_silence / _LEAST_SPEECH, 0, 1)), 3)


# `bin/make-confidence` prints these. Other speech around a keyword does not count.
COMMANDS = FitWeights(
    WordFit(
        gain=7.95,
        base_gain=2.47,
        worst_stretch=6.36,
        worst_word=4.52,
        other_speech=-2.91,
        clearest_other=-10.37,
        decoder_gain=0,
        over_silence=0,
    ),
    6.07,
)
KEYWORDS = FitWeights(
    WordFit(
        gain=0,
        base_gain=11.88,
        worst_stretch=0,
        worst_word=1.72,
        other_speech=0,
        clearest_other=0,
        decoder_gain=0.66,
        over_silence=0,
    ),
    1.39,
)


def check_minimum(min_confidence: float | None, *, applies: bool) -> None:
    """Refuse a minimum confidence that is no probability, or that would have no effect."""
    if min_confidence is None:
        return
    if not applies:
        raise UsageError("a minimum confidence needs a grammar or keywords")
    if not 0 <= min_confidence <= 1:
        raise UsageError(f"the minimum confidence is a number from 0 to 1, not {min_confidence}")


class Verifier:
    """Measures how well the words that were recognised in one utterance explain its speech.

    `features` returns the utterance's feature vectors. It is called at most once. The decoder's
    log likelihoods are `decoder_scale` times as large as those of `scorer`.
    """

    def __init__(
        self, scorer: Scorer, decoder_scale: float, features: Callable[[], Float32]
    ) -> None:
        self._scorer = scorer
        self._decoder_scale = decoder_scale
        self._compute_features = features

    @cached_property
    def _features(self) -> Float32:
        return self._compute_features()

    def fit(
        self, words: Sequence[SearchWord], frames: slice = slice(None), threshold: float = 1
    ) -> WordFit | None:
        """Align the words with the `frames`, and measure them. Return None if that fails.

        For a keyword, `threshold` is the highest at which the decoder finds it.
        """
        scorer = self._scorer
        mdef = scorer.model.mdef
        features = self._features[frames]
        (aligned,) = Aligner(scorer).align_words([FramesAndWords(features, words)], _MARKERS)
        path = aligned.alignment
        if path is None:
            return None
        phones = mdef.triphones[path.rows, 0]
        in_word = ~mdef.is_filler[phones]
        if not in_word.any():
            return None

        # From here on, scores are in spreads, and are relative to the frame's best base state.
        base = scorer.ci_log_likelihoods(features).reshape(len(features), mdef.n_phone, -1)
        never_trained = untrained.phones(mdef, scorer.model.tmat)
        is_trained = np.array([phone not in never_trained for phone in mdef.phones])
        best = base[:, is_trained].max(axis=(1, 2))
        medians = np.median(base[in_word][:, is_trained], axis=(1, 2))
        spread = max(_MIN_SPREAD, float(np.mean(best[in_word] - medians)))
        base = (base - best[:, None, None]) / spread
        own = (self._emissions(features, mdef.senones[path.rows, path.states]) - best) / spread

        loop = _phone_loop(base[:, is_trained])
        own_base = base[np.arange(len(features)), phones, path.states]
        silence = base[:, mdef.is_filler[: mdef.n_phone]].max(axis=(1, 2))
        unexplained = np.where(in_word, 0, -silence)
        word_spans = [word for word in path.words if in_word[word.first]]
        phone_spans = [phone for word in word_spans for phone in word.phones]
        return WordFit(
            gain=_means(own - loop, phone_spans).mean(),
            base_gain=_means(own_base - loop, phone_spans).mean(),
            worst_stretch=_stretch_means((own - loop)[in_word]).min(),
            worst_word=_means(np.maximum(own, own_base) - loop, word_spans).min(),
            other_speech=unexplained.sum() / in_word.sum(),
            clearest_other=_stretch_means(unexplained).max(),
            decoder_gain=math.log(threshold) / (spread * self._decoder_scale),
            over_silence=(own - silence)[in_word].mean(),
        )

    def _emissions(self, features: Float32, senones: Int32) -> Float32:
        """Return the log likelihood of each frame under its own senone.

        The alignment's scores include the transitions, which do not share the model's scale.
        """
        firsts = np.flatnonzero(np.diff(senones, prepend=-1))
        runs = zip(np.split(features, firsts[1:]), senones[firsts, None], strict=True)
        return np.concatenate([self._scorer.log_likelihoods(*run)[:, 0] for run in runs])


def _means(values: Floats, spans: Sequence[Span]) -> Float64:
    """Return the mean of the frames' values in each word or phone."""
    return np.array([values[span.first : span.end].mean() for span in spans], np.float64)


def _stretch_means(values: Floats) -> Float64:
    """Return the mean of every stretch of `_STRETCH_FRAMES` values, or of all if they are fewer."""
    width = min(_STRETCH_FRAMES, len(values))
    return np.convolve(values, np.full(width, 1 / width), "valid")


def _phone_loop(scores: Floats) -> Floats:
    """Find the best free sequence of phones, and return the score of its phone in each frame.

    `scores` is (n_frame, n_phone, n_state), in spreads below each frame's best state.
    """
    n_frame, _, n_state = scores.shape
    costs = (-STEPS * scores).reshape(n_frame, -1).clip(max=255).astype(np.uint8, order="C")
    phones, firsts = coarse_search.phone_loop(costs, n_state, _PHONE_COST)
    if not len(phones):  # there are too few frames for one phone
        return np.zeros(n_frame, np.float32)
    firsts[0] = 0
    phone_of_frame = np.repeat(phones, np.diff(firsts, append=n_frame))
    return np.asarray(scores[np.arange(n_frame), phone_of_frame].max(axis=1))
