"""Find the utterances whose text does not fit their speech."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pstrain.arrays import Bools, Float64, Ints
from pstrain.corpus.file_lists import ListedUtterance
from pstrain.errors import some_of
from pstrain.formats.transcript import END, START
from pstrain.hmm import decoys, monophones
from pstrain.hmm.alignment import Aligner
from pstrain.hmm.batches import UtteranceSet
from pstrain.hmm.fit import fit_all
from pstrain.hmm.model import Hmm
from pstrain.hmm.scorer import Scorer, Scoring

log = logging.getLogger(__name__)

SET_ASIDE = "set aside"
MOST_ARE_WRONG = (
    "most of the transcripts do not fit their speech. Check that each text is beside the name of "
    "its own recording, and that the dictionary is right."
)

# With less than these, nothing is screened.
MIN_UTTERANCES, MIN_TRAINING_FRAMES = 20, 30_000
_MAX_TRAINING_FRAMES = 180_000  # more would only be slower
_DECOY_FRAMES, _MIN_SAMPLED = 40_000, 100
_N_PASS = 4  # for each size of mixture
_MIN_SEPARATION = 1.0
# A wrong text beats its decoy half of the time. So this share of texts do, if half are right.
_HALF_RIGHT = 0.75

Misfits = dict[ListedUtterance, float]  # with the fit of each, the worst first


@dataclass(frozen=True)
class Verdict:
    """The outcome of screening, with the model and the boundary that gave it."""

    misfits: Misfits
    most_are_wrong: bool
    min_fit: float
    scorer: Scorer

    def misfits_among(self, others: UtteranceSet) -> Misfits:
        """Screen more speech by the same model and boundary."""
        indices = np.arange(len(others.utterances))
        (fits,) = _fits(others, self.scorer, indices, [indices])
        return _ranked(others, indices[fits < self.min_fit], fits)


def with_model(speech: UtteranceSet, model: Hmm) -> Verdict | None:
    """Screen with a model that was not trained on the speech. Return None if it cannot tell."""
    return _screened(speech, [model], np.zeros(len(speech.utterances), int))


def from_scratch(speech: UtteranceSet) -> Verdict | None:
    """Screen without a model. Return None if that cannot be done, as with too little speech.

    A model fits even the wrong texts that it was trained on. So each half of the speech trains
    a model to screen the other half, and does so again without its first misfits.
    """
    if speech.lengths.sum() < MIN_TRAINING_FRAMES or _decoy_texts(speech) is None:
        return None
    chosen = _sample(speech, _MAX_TRAINING_FRAMES)
    sample = speech.of(speech.utterances[index] for index in chosen)
    folds = np.zeros(len(speech.utterances), int)
    folds[chosen[1::2]] = 1
    halves = [sample.utterances[1 - fold :: 2] for fold in (0, 1)]
    training = [sample.of(half).batches() for half in halves]

    def trained(models: Sequence[Hmm]) -> list[Hmm]:
        pairs = zip(models, training, strict=True)
        return [monophones.trained(*pair, _N_PASS, speech.n_threads) for pair in pairs]

    models = trained([monophones.flat(speech.phones, batches) for batches in training])
    models = trained([monophones.doubled(model) for model in models])
    first = _screened(sample, models, folds[chosen])
    worst = set(list(first.misfits)[: len(chosen) // 2]) if first else set()
    training = [sample.of(u for u in half if u not in worst).batches() for half in halves]
    return _screened(speech, trained([monophones.doubled(model) for model in models]), folds)


def _sample(speech: UtteranceSet, n_frame: int) -> Ints:
    """Return the indices of about so much speech, in an order that is random but fixed."""
    order = np.random.default_rng(0).permutation(len(speech.utterances))
    n_within = int(np.searchsorted(np.cumsum(speech.lengths[order]), n_frame))
    return order[: max(n_within, _MIN_SAMPLED)]


def _decoy_texts(speech: UtteranceSet) -> Ints | None:
    """Return the index of a wrong text for each recording, or None if there are too few."""
    if len(speech.utterances) < MIN_UTTERANCES:
        return None
    entries = speech.lexicon.entries
    sounds = [  # homophones do not count as another text
        tuple(phone for word in each.words if word in entries for phone in entries[word].phones)
        for each in speech.utterances
    ]
    return decoys.choose(sounds, speech.lengths)


def _fits(speech: UtteranceSet, scorer: Scorer, recordings: Ints, texts: Sequence[Ints]) -> Float64:
    """Return (len(texts), len(recordings)). Each item of `texts` gives every recording a text."""
    listed = speech.utterances
    paired = ([listed[n]._replace(words=listed[own[n]].words) for n in recordings] for own in texts)
    batches = [speech.of(utterances).batches() for utterances in paired]
    fitted = fit_all(Aligner(scorer), batches, speech.n_threads)
    return np.array([fits for _, fits in fitted], float).reshape(-1, len(texts)).T


def _screened(speech: UtteranceSet, models: Sequence[Hmm], folds: Ints) -> Verdict | None:
    """Compare texts with decoys. `folds` has the index of the model for each utterance."""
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
    aligned, compared = ~np.isnan(fits), ~np.isnan(fits + decoy_fits)
    if compared.sum() < MIN_UTTERANCES // 2:
        return None
    min_fit, separation = decoys.boundary(fits[aligned], decoy_fits[compared])
    if separation < _MIN_SEPARATION:  # no group of texts stands out from the decoys
        min_fit = -np.inf
    passed = compared & (fits >= min_fit)
    passed_are_wrong = _are_mostly_wrong(fits[passed] > decoy_fits[passed])
    if separation < _MIN_SEPARATION and not passed_are_wrong:
        return None

    suspects = everyone[fits < min_fit]
    unsampled = np.intersect1d(suspects, others)
    decoy_fits[unsampled] = measure(unsampled, decoy_texts)[0]
    wins = fits[suspects] > decoy_fits[suspects]
    # If they beat their decoys, it is their sound that the model fits badly.
    if _is_majority(wins.sum(), len(wins), 2) and wins.mean() > _HALF_RIGHT:
        suspects = suspects[~wins]
    most_are_wrong = passed_are_wrong or _is_majority(len(suspects), aligned.sum(), 1)
    return Verdict(_ranked(speech, suspects, fits), most_are_wrong, min_fit, scorers[0])


def _are_mostly_wrong(wins: Bools) -> bool:
    """Return whether too few beat their decoys, by 1.5 standard errors, for half to be right."""
    return bool(wins.sum() + 1.5 * np.sqrt(len(wins)) / 2 < _HALF_RIGHT * len(wins))


def _is_majority(count: int, total: int, n_error: float) -> bool:
    """Return whether `count` is over half of `total` by more than so many standard errors."""
    return bool(2 * count - total > n_error * np.sqrt(total))


def _ranked(speech: UtteranceSet, indices: Ints, fits: Float64) -> Misfits:
    return {speech.utterances[n]: float(fits[n]) for n in sorted(indices, key=fits.__getitem__)}


def reason(fit: float) -> str:
    return f"its text does not fit its speech (fit {fit:.2f})"


def warn_of_set_aside(ids: Sequence[str], n_utterance: int, listing: Path) -> None:
    log.warning(
        "%d of %d utterances were set aside, as their text does not fit their speech: %s; see %s",
        *(len(ids), n_utterance, some_of(ids, 3), listing),
    )


def table(by_outcome: Mapping[str, Misfits]) -> str:
    """Return tab-separated lines that list the misfits, and what became of them."""
    return "utterance\tfit\toutcome\ttext\n" + "".join(
        f"{utterance.entry.name}\t{fit:.2f}\t{outcome}\t{_text(utterance)}\n"
        for outcome, misfits in by_outcome.items()
        for utterance, fit in misfits.items()
    )


def _text(utterance: ListedUtterance) -> str:
    return " ".join(word for word in utterance.words if word not in (START, END))
