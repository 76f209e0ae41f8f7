"""Find the utterances whose text does not fit their speech."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pstrain.arrays import Bools, Float64, Ints
from pstrain.corpus.file_lists import ListedUtterance
from pstrain.formats.transcript import END, START
from pstrain.hmm import decoys, monophones
from pstrain.hmm.alignment import Aligner
from pstrain.hmm.batches import Batch
from pstrain.hmm.fit import fit_all
from pstrain.hmm.model import Hmm
from pstrain.hmm.scorer import Scorer, Scoring
from pstrain.text.lexicon import Lexicon

SET_ASIDE = "set aside"
MOST_ARE_WRONG = (
    "most of the transcripts do not fit their speech. Check that each text is beside the name of "
    "its own recording, and that the dictionary is right."
)

# With less than these, nothing is judged.
FEWEST_UTTERANCES, FEWEST_FRAMES_TO_LEARN = 20, 30_000
_FRAMES_TO_LEARN = 180_000  # more would only be slower
_DECOY_FRAMES, _FEWEST_SAMPLED = 40_000, 100
_N_PASS = 4  # for each size of mixture
_BEAM, _RETRY_FACTORS = 1e-150, (1e140,)  # a wrong text must reach its end too
_LEAST_SEPARATION = 1.0
# A wrong text beats its decoy half of the time. So this share of texts do, if half are right.
_HALF_RIGHT = 0.75

Misfits = dict[ListedUtterance, float]  # with the fit of each, the worst first


@dataclass(frozen=True, eq=False)
class Utterances:
    """Utterances, and the means to search them."""

    listed: Sequence[ListedUtterance]
    batches: Callable[[Sequence[ListedUtterance]], Sequence[Batch]]
    lexicon: Lexicon
    n_threads: int

    @cached_property
    def lengths(self) -> Ints:
        chunks = (batch.chunk for batch in self.batches(self.listed))
        return np.array([n for chunk in chunks for n in np.diff(chunk.starts)], int)

    @cached_property
    def lenders(self) -> Ints | None:
        """The place of each recording's decoy. Homophones do not count as another text."""
        entries = self.lexicon.entries
        sounds = [
            tuple(phone for word in each.words if word in entries for phone in entries[word].phones)
            for each in self.listed
        ]
        return decoys.lenders(sounds, self.lengths)

    def sample(self, n_frame: int) -> Ints:
        """Return the places of about so much speech, in an order that is random but fixed."""
        order = np.random.default_rng(0).permutation(len(self.listed))
        n_within = int(np.searchsorted(np.cumsum(self.lengths[order]), n_frame))
        return order[: max(n_within, _FEWEST_SAMPLED)]

    def paired(self, recordings: Ints, texts: Ints) -> Sequence[Batch]:
        listed = self.listed
        pairs = zip(recordings, texts, strict=True)
        return self.batches([listed[a]._replace(words=listed[b].words) for a, b in pairs])

    def fits(self, model: Hmm, recordings: Ints, texts: Ints) -> Float64:
        """Return NaN for any that cannot be aligned."""
        aligner = Aligner(Scorer(model, Scoring()), _BEAM, _RETRY_FACTORS)
        batches = self.paired(recordings, texts) if len(recordings) else ()
        return np.array([each.fit for each in fit_all(aligner, batches, self.n_threads)])


@dataclass(frozen=True)
class Verdict:
    misfits: Misfits
    most_are_wrong: bool
    least_fit: float
    model: Hmm

    def misfits_among(self, others: Utterances) -> Misfits:
        """Judge more speech by the same model and boundary."""
        places = np.arange(len(others.listed))
        fits = others.fits(self.model, places, places)
        return _ranked(others, places[fits < self.least_fit], fits)


def with_model(speech: Utterances, model: Hmm) -> Verdict | None:
    """Judge by a model that has not learnt from the speech. Return None if it cannot tell."""
    return _judged(speech, [model], np.zeros(len(speech.listed), int))


def from_scratch(speech: Utterances, phones: tuple[str, ...]) -> Verdict | None:
    """Judge without a model. Return None if that cannot be done, as with too little speech.

    A model fits even the wrong texts that it was trained on. So each half of the speech trains
    a model to judge the other half, and does so again without its first misfits.
    """
    if speech.lengths.sum() < FEWEST_FRAMES_TO_LEARN or not _can_be_judged(speech):
        return None
    chosen = speech.sample(_FRAMES_TO_LEARN)
    sample = replace(speech, listed=[speech.listed[place] for place in chosen])
    halves = np.zeros(len(speech.listed), int)
    halves[chosen[1::2]] = 1
    lessons = [sample.batches(sample.listed[1 - half :: 2]) for half in (0, 1)]

    def improved(models: Sequence[Hmm]) -> list[Hmm]:
        pairs = zip(models, lessons, strict=True)
        return [monophones.trained(*pair, _N_PASS, speech.n_threads) for pair in pairs]

    models = improved([monophones.flat(phones, batches) for batches in lessons])
    models = improved([monophones.doubled(model) for model in models])
    first = _judged(sample, models, halves[chosen])
    worst = set(list(first.misfits)[: len(chosen) // 2]) if first else set()
    kept = ([each for each in sample.listed[1 - half :: 2] if each not in worst] for half in (0, 1))
    lessons = [sample.batches(listed) for listed in kept]
    return _judged(speech, improved([monophones.doubled(model) for model in models]), halves)


def _can_be_judged(speech: Utterances) -> bool:
    return len(speech.listed) >= FEWEST_UTTERANCES and speech.lenders is not None


def _judged(speech: Utterances, models: Sequence[Hmm], judges: Ints) -> Verdict | None:
    """`judges` has the number of the model for each utterance."""
    if not _can_be_judged(speech):
        return None
    lenders, everyone = speech.lenders, np.arange(len(speech.listed))
    assert lenders is not None
    fits, decoy_fits = np.full((2, len(everyone)), np.nan)

    def measure(places: Ints, texts: Ints, results: Float64) -> None:
        for number, model in enumerate(models):
            own = places[(judges[places] == number) & np.isnan(results[places])]
            results[own] = speech.fits(model, own, texts[own])

    measure(everyone, everyone, fits)
    measure(speech.sample(_DECOY_FRAMES), lenders, decoy_fits)
    aligned, compared = ~np.isnan(fits), ~np.isnan(fits + decoy_fits)
    if compared.sum() < FEWEST_UTTERANCES // 2:
        return None
    least_fit, separation = decoys.boundary(fits[aligned], decoy_fits[compared])
    if separation < _LEAST_SEPARATION:  # no group of texts stands out from the decoys
        least_fit = -np.inf
    passed = compared & (fits >= least_fit)
    passed_are_wrong = _are_mostly_wrong(fits[passed] > decoy_fits[passed])
    if separation < _LEAST_SEPARATION and not passed_are_wrong:
        return None

    suspects = everyone[fits < least_fit]
    measure(suspects, lenders, decoy_fits)
    wins = fits[suspects] > decoy_fits[suspects]
    # If they beat their decoys, it is their sound that the model fits badly.
    if _is_majority(wins.sum(), len(wins), 2) and wins.mean() > _HALF_RIGHT:
        suspects = suspects[~wins]
    most_are_wrong = passed_are_wrong or _is_majority(len(suspects), aligned.sum(), 1)
    return Verdict(_ranked(speech, suspects, fits), most_are_wrong, least_fit, models[0])


def _are_mostly_wrong(wins: Bools) -> bool:
    """Whether too few texts beat their decoys for half to be right, by 1.5 standard errors."""
    return bool(wins.sum() + 1.5 * np.sqrt(len(wins)) / 2 < _HALF_RIGHT * len(wins))


def _is_majority(count: int, total: int, n_error: float) -> bool:
    """Whether `count` is over half of `total` by more than so many standard errors."""
    return bool(2 * count - total > n_error * np.sqrt(total))


def _ranked(speech: Utterances, places: Ints, fits: Float64) -> Misfits:
    return {speech.listed[n]: float(fits[n]) for n in sorted(places, key=fits.__getitem__)}


def reason(fit: float) -> str:
    return f"its text does not fit its speech (fit {fit:.2f})"


def table(by_outcome: Mapping[str, Misfits]) -> str:
    """Return tab-separated lines that list the misfits, and what became of them."""
    return "utterance\tfit\toutcome\ttext\n" + "".join(
        f"{each.entry.name}\t{fit:.2f}\t{outcome}\t{_text(each)}\n"
        for outcome, misfits in by_outcome.items()
        for each, fit in misfits.items()
    )


def _text(utterance: ListedUtterance) -> str:
    return " ".join(word for word in utterance.words if word not in (START, END))
