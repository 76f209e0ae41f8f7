"""Find the utterances of a corpus whose text does not fit their speech.

Some recordings are also aligned with a decoy: the text of another recording. That shows how wrong
texts fit under the model. An utterance that fits as badly as the decoys is a suspect. Difficult
speech fits badly too, so a suspect is cleared if its text beats many decoys on the same speech. The
remaining suspects are reported as wrong, and are called misfits.
"""

import logging
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from pstrain.alignment.fit import fit_all
from pstrain.arrays import Bools, Float64, Ints
from pstrain.errors import some_of
from pstrain.formats.text.transcript import END, START
from pstrain.hmm.batches import SearchUtterance, UtteranceSet
from pstrain.hmm.model import Hmm
from pstrain.hmm.scorer import Scorer, Scoring
from pstrain.hmm.viterbi import Aligner
from pstrain.screening import decoys, monophones
from pstrain.text.lexicon import Lexicon
from pstrain.text.search_words import SearchWord, WordKind

log = logging.getLogger(__name__)

SET_ASIDE = "set aside"
MOST_ARE_WRONG = (
    "most of the transcripts do not fit their speech. Check that each text is beside the name of "
    "its own recording, and that the dictionary is right."
)

# With less than these, a corpus cannot show how wrong texts fit.
MIN_UTTERANCES = 20
MIN_TRAINING_FRAMES = 12_000
# A model is trained on at most this much speech, since more would only be slower.
_MAX_TRAINING_FRAMES = 180_000
# This much speech is also aligned with decoys.
_DECOY_FRAMES = 40_000
_MIN_SAMPLED_UTTERANCES = 100  # in either sample, however long they are
_N_PASS = 4  # of Baum-Welch, for each size of mixture
# The right texts must fit better than the decoys by this many of the decoys' standard deviations.
_MIN_SEPARATION = 1.0
# A right text nearly always beats its decoy, and a wrong one does so half of the time. So where
# half of the texts are right, this share of all texts beat their decoys.
_WINS_IF_HALF_ARE_RIGHT = 0.75
# A suspect is ranked among this many decoys.
_N_SUSPECT_DECOY = 16
# A phone is rare if the trusted texts have less than this share of an average phone's examples.
_RARE_PHONE_RATIO = 0.1
# A text is not judged if at least this share of its phones are rare. The model hardly knows them,
# and setting such texts aside would leave those phones with no training speech at all.
_MAX_RARE_SHARE = 0.25

Misfits = dict[SearchUtterance, float]  # each utterance with its fit, the worst first


@dataclass(frozen=True)
class Verdict:
    """The utterances whose text was judged wrong, with the model and the threshold used."""

    misfits: Misfits
    most_are_wrong: bool
    min_fit: float
    scorer: Scorer

    def misfits_among(self, others: UtteranceSet) -> Misfits:
        """Return the utterances of `others` whose text fits worse than the threshold `min_fit`."""
        indices = np.arange(len(others.utterances))
        (fits,) = _fits(others, self.scorer, indices, [indices])
        return _ranked(others, indices[fits < self.min_fit], fits)


@dataclass(frozen=True)
class _Comparison:
    """How well each text of a corpus fits its speech, and the threshold for suspecting it.

    The threshold comes from aligning some recordings with texts that are known to be wrong.
    """

    fits: Float64  # NaN for an utterance that could not be aligned
    min_fit: float  # an utterance with a lower fit is a suspect
    others_are_wrong: bool  # whether most texts that are not suspects are wrong too

    @property
    def suspects(self) -> Ints:
        return np.flatnonzero(self.fits < self.min_fit)


def with_model(speech: UtteranceSet, model: Hmm) -> Verdict | None:
    """Find the utterances whose text is wrong, using a model that was not trained on them.

    Return None if there are too few texts, or if the model cannot tell right texts from wrong ones.
    """
    comparison = _compared(speech, [model], np.zeros(len(speech.utterances), int))
    return _verdict(speech, comparison, model, model) if comparison else None


def from_scratch(speech: UtteranceSet) -> Verdict | None:
    """Find the utterances whose text is wrong, by training small models on the speech itself.

    Return None if that cannot be done, as with too little speech.

    A model fits even the wrong texts that it was trained on. So a model is trained on each half of
    the speech, and checks the other half. Both models are then trained further without the
    suspected utterances, and check again. A third model, trained on all but the remaining suspects,
    gives the final judgement of those.
    """
    if speech.lengths.sum() < MIN_TRAINING_FRAMES or _decoy_texts(speech) is None:
        return None
    chosen = _sample(speech, _MAX_TRAINING_FRAMES)
    sample = speech.of(speech.utterances[index] for index in chosen)
    folds = np.zeros(len(speech.utterances), int)
    folds[chosen[1::2]] = 1
    halves = [sample.utterances[1 - fold :: 2] for fold in (0, 1)]

    def trained(model: Hmm, utterances: Iterable[SearchUtterance]) -> Hmm:
        return monophones.trained(model, speech.of(utterances).batches(), _N_PASS, speech.n_threads)

    models = []
    for half in halves:
        model = trained(monophones.flat(speech.phones, speech.of(half).batches()), half)
        models.append(trained(monophones.doubled(model), half))
    first = _compared(sample, models, folds[chosen])
    ranked = list(_ranked(sample, first.suspects, first.fits)) if first else []
    worst = set(ranked[: len(chosen) // 2])
    models = [
        trained(
            monophones.doubled(model), (utterance for utterance in half if utterance not in worst)
        )
        for model, half in zip(models, halves, strict=True)
    ]
    comparison = _compared(speech, models, folds)
    if comparison is None:
        return None
    comparison = _without_rare_texts(speech, comparison)
    judge = models[0]
    trusted = np.setdiff1d(chosen, comparison.suspects)
    if len(comparison.suspects) and len(trusted):
        # It starts afresh, because the halves' models may have learnt the suspects' texts.
        utterances = [speech.utterances[index] for index in trusted]
        judge = trained(monophones.flat(speech.phones, speech.of(utterances).batches()), utterances)
        judge = trained(monophones.doubled(judge), utterances)
    return _verdict(speech, comparison, models[0], judge)


def _without_rare_texts(speech: UtteranceSet, comparison: _Comparison) -> _Comparison:
    """Stop suspecting the texts that may fit badly only because their phones are rare.

    Return a copy of `comparison` in which those texts have the fit NaN. A phone is rare if the
    texts that are not suspected have few examples of it.
    """
    entries = speech.lexicon.entries
    spoken = set(entries) - set(speech.lexicon.fillers)
    texts = [
        [phone for word in utterance.words if word in spoken for phone in entries[word].phones]
        for utterance in speech.utterances
    ]
    suspects = set(comparison.suspects.tolist())
    counts = Counter(phone for n, text in enumerate(texts) if n not in suspects for phone in text)
    min_count = _RARE_PHONE_RATIO * counts.total() / max(1, len(counts))
    fits = comparison.fits.copy()
    for index in suspects:
        n_rare = sum(counts[phone] < min_count for phone in texts[index])
        if n_rare >= _MAX_RARE_SHARE * len(texts[index]) > 0:
            fits[index] = np.nan
    return replace(comparison, fits=fits)


def _sample(speech: UtteranceSet, n_frame: int) -> Ints:
    """Return the indices of a fixed random sample of utterances, with about `n_frame` frames."""
    order = np.random.default_rng(0).permutation(len(speech.utterances))
    n_within = int(np.searchsorted(np.cumsum(speech.lengths[order]), n_frame))
    return order[: max(n_within, _MIN_SAMPLED_UTTERANCES)]


def _decoy_texts(speech: UtteranceSet, turn: int = 0) -> Ints | None:
    """Return, for each recording, the index of another whose text serves as a wrong text.

    Each value of `turn` gives a different choice. The result is None if there are too few texts.
    """
    if len(speech.utterances) < MIN_UTTERANCES:
        return None
    # Texts are compared by their phones, so that homophones do not count as another text.
    sounds = [
        tuple(phone for word in utterance.words for phone in _usual_phones(word, speech.lexicon))
        for utterance in speech.utterances
    ]
    return decoys.choose(sounds, speech.lengths, turn)


def _usual_phones(word: str | SearchWord, lexicon: Lexicon) -> tuple[str, ...]:
    """Return the phones of a word's first pronunciation, or none if no dictionary has the word."""
    if isinstance(word, str):
        return lexicon.entries[word].phones if word in lexicon.entries else ()
    return word.usual.phones if word.kind in (WordKind.WORD, WordKind.FILLER) else ()


def _fits(speech: UtteranceSet, scorer: Scorer, recordings: Ints, texts: Sequence[Ints]) -> Float64:
    """Align each of `recordings` with several texts, and return how well each text fits.

    `recordings` are indices in `speech`. Each item of `texts` has, for every utterance of `speech`,
    the index of the text to align. The result has the shape (len(texts), len(recordings)).
    """
    listed = speech.utterances
    batches = []
    for text_of in texts:
        paired = [listed[n]._replace(words=listed[text_of[n]].words) for n in recordings]
        batches.append(speech.of(paired).batches())
    fitted = fit_all(Aligner(scorer), batches, speech.n_threads)
    return np.array([fits for _, fits in fitted], float).reshape(-1, len(texts)).T


def _compared(speech: UtteranceSet, models: Sequence[Hmm], folds: Ints) -> _Comparison | None:
    """Measure how well each text fits its speech, and set a threshold for suspecting it.

    The threshold comes from aligning some recordings with the texts of others. `folds` has the
    index in `models` of the model for each utterance. Return None if there are too few texts, or if
    right texts cannot be told from wrong ones.
    """
    if (decoy_texts := _decoy_texts(speech)) is None:
        return None
    scorers = [Scorer(model, Scoring()) for model in models]
    everyone = np.arange(len(speech.utterances))
    fits, decoy_fits = np.full((2, len(everyone)), np.nan)

    def measure(indices: Ints, *texts: Ints) -> Float64:
        results = np.empty((len(texts), len(indices)))
        for fold, scorer in enumerate(scorers):
            in_fold = folds[indices] == fold
            results[:, in_fold] = _fits(speech, scorer, indices[in_fold], texts)
        return results

    sample = _sample(speech, _DECOY_FRAMES)
    fits[sample], decoy_fits[sample] = measure(sample, everyone, decoy_texts)
    others = np.delete(everyone, sample)
    fits[others] = measure(others, everyone)[0]
    aligned = ~np.isnan(fits)
    compared = ~np.isnan(fits + decoy_fits)
    if compared.sum() < MIN_UTTERANCES // 2:
        return None
    min_fit, separation = decoys.boundary(fits[aligned], decoy_fits[compared])
    if separation < _MIN_SEPARATION:  # no group of texts stands out from the decoys
        min_fit = -np.inf
    passed = compared & (fits >= min_fit)
    passed_are_wrong = _are_mostly_wrong(fits[passed] > decoy_fits[passed])
    if separation < _MIN_SEPARATION and not passed_are_wrong:
        return None
    return _Comparison(fits, min_fit, passed_are_wrong)


def _verdict(speech: UtteranceSet, comparison: _Comparison, model: Hmm, judge: Hmm) -> Verdict:
    """Test each suspected text again, and return those that are finally judged wrong.

    A text is cleared if, under the model `judge`, it fits its speech better than enough texts of
    other recordings. `model` is the one that gave `comparison`. It is kept in the result, to check
    more speech by the same threshold.
    """
    wrong = comparison.suspects
    if len(wrong):
        own_texts = np.arange(len(speech.utterances))
        turns = (_decoy_texts(speech, turn) for turn in range(_N_SUSPECT_DECOY))
        texts = [own_texts, *(decoy for decoy in turns if decoy is not None)]
        fits = _fits(speech, Scorer(judge, Scoring()), wrong, texts)
        fits = np.nan_to_num(fits, nan=-np.inf)
        n_loss = (fits[1:] >= fits[0]).sum(axis=0)
        wrong = wrong[~decoys.are_right(n_loss, _N_SUSPECT_DECOY)]
    n_aligned = np.count_nonzero(~np.isnan(comparison.fits))
    return Verdict(
        _ranked(speech, wrong, comparison.fits),
        comparison.others_are_wrong or _is_clear_majority(len(wrong), int(n_aligned)),
        comparison.min_fit,
        Scorer(model, Scoring()),
    )


def _are_mostly_wrong(wins: Bools) -> bool:
    """Return whether most of a corpus's texts seem to be wrong.

    `wins` says whether each text fitted its speech better than the text of another recording. The
    wins must be 1.5 standard errors fewer than would be expected if half of the texts were right.
    """
    standard_error = np.sqrt(len(wins)) / 2
    return bool(wins.sum() + 1.5 * standard_error < _WINS_IF_HALF_ARE_RIGHT * len(wins))


def _is_clear_majority(count: int, total: int) -> bool:
    """Return whether `count` is over half of `total` by more than a standard error."""
    return bool(2 * count - total > np.sqrt(total))


def _ranked(speech: UtteranceSet, indices: Ints, fits: Float64) -> Misfits:
    return {speech.utterances[n]: float(fits[n]) for n in sorted(indices, key=fits.__getitem__)}


def reason(fit: float) -> str:
    """Return the message for an utterance that is left out because its text fits badly."""
    return f"its text does not fit its speech (fit {fit:.2f})"


def warn_of_set_aside(ids: Sequence[str], n_utterance: int, listing: Path) -> None:
    """Warn that the utterances `ids` are left out because their text does not fit their speech.

    `listing` is the file that lists them.
    """
    log.warning(
        "%d of %d utterances were set aside, as their text does not fit their speech: %s; see %s",
        len(ids),
        n_utterance,
        some_of(ids, 3),
        listing,
    )


def table(by_outcome: Mapping[str, Misfits]) -> str:
    """Return the text of misfits.tsv, which lists the utterances whose text seems wrong.

    `by_outcome` groups those utterances by what was done with them, such as "set aside".
    """
    return "utterance\tfit\toutcome\ttext\n" + "".join(
        f"{utterance.entry.name}\t{fit:.2f}\t{outcome}\t{_text(utterance)}\n"
        for outcome, misfits in by_outcome.items()
        for utterance, fit in misfits.items()
    )


def _text(utterance: SearchUtterance) -> str:
    words = (word for word in utterance.words if word not in (START, END))
    return " ".join(word if isinstance(word, str) else word.usual.label for word in words)
