"""Fit a calibration to people's ratings, and test it on speakers that it was not fitted to."""

import zlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pstrain.arrays import Bools, Float64
from pstrain.corpus.utterance import Utterance
from pstrain.errors import InputError
from pstrain.pronunciation import regression
from pstrain.pronunciation.calibration import ANY, Calibration, Reliability
from pstrain.pronunciation.ratings import BEST
from pstrain.storage import files

N_FOLD = 5
MIN_PERFECT, MIN_BAD = 100, 10
_PERFECT, _BAD = 1.95, 1  # a rating of at least the first, or under the second
# The cutoff is the lower of those that flag these shares.
_PERFECT_FLAGGED, _BAD_FLAGGED = 0.11, 0.9


class RatedSentence(NamedTuple):
    fold: int
    phones: Sequence[str]
    measures: Float64
    ratings: Float64  # NaN where there is none


def folds(utterances: Sequence[Utterance]) -> dict[str, int]:
    """Return each utterance's fold, by id. Speakers stay whole if there are enough of them."""
    groups = {each.id: each.speaker or each.id for each in utterances}
    if len(set(groups.values())) < N_FOLD:
        groups = {name: name for name in groups}
    order = sorted(set(groups.values()), key=lambda name: (zlib.crc32(files.encode(name)), name))
    places = {name: place % N_FOLD for place, name in enumerate(order)}
    return {name: places[group] for name, group in groups.items()}


def check_enough(ratings: Float64, path: Path) -> None:
    n_perfect, n_bad = (ratings >= _PERFECT).sum(), (ratings < _BAD).sum()
    if n_perfect < MIN_PERFECT or n_bad < MIN_BAD:
        raise InputError(
            f"a calibration needs {MIN_PERFECT} phones rated {BEST} and {MIN_BAD} rated under "
            f"{_BAD}; the utterances that could be used have {n_perfect} and {n_bad}",
            path,
        )


def fit(
    sentences: Sequence[RatedSentence], model: str, embedder: str | None, path: Path
) -> Calibration:
    """Fit to the ratings from `path`. For the model "any", or an embedder, phones play no part."""
    ratings = np.concatenate([[], *(each.ratings for each in sentences)])
    check_enough(ratings, path)
    is_rated = ~np.isnan(ratings)
    ratings, measures = ratings[is_rated], np.vstack([x.measures for x in sentences])[is_rated]
    phones = np.concatenate([each.phones for each in sentences])[is_rated]
    own_folds = np.concatenate([[each.fold] * len(each.phones) for each in sentences])[is_rated]
    if len(set(own_folds)) < 2:  # as when one long recording was rated
        own_folds = np.arange(len(ratings)) * N_FOLD // len(ratings)
    names = [] if model == ANY or embedder else sorted(set(phones.tolist()))
    inputs = np.column_stack([measures, *(phones == name for name in names)])

    def fitted(is_used: Bools) -> Calibration:
        both = regression.fit(inputs[is_used], ratings[is_used] / BEST, len(names))
        weights, biases = both.weights[: measures.shape[1]], both.weights[measures.shape[1] :]
        own, untested = replace(both, weights=weights), Reliability(0, 0, 0, 0, 0)
        return Calibration(model, embedder, own, dict(zip(names, biases, strict=True)), 0, untested)

    scores = np.empty(len(ratings))
    for is_held in (own_folds == fold for fold in set(own_folds)):
        scores[is_held] = fitted(~is_held).scores(measures[is_held], phones[is_held].tolist())
    cutoff, reliability = _tested(scores, ratings)
    return replace(fitted(np.ones(len(ratings), bool)), cutoff=cutoff, reliability=reliability)


def _tested(scores: Float64, ratings: Float64) -> tuple[float, Reliability]:
    perfect, bad = scores[ratings >= _PERFECT], scores[ratings < _BAD]
    cutoff = float(min(np.quantile(perfect, _PERFECT_FLAGGED), np.quantile(bad, _BAD_FLAGGED)))
    cutoff = round(cutoff, 3)
    is_faulty = ratings[scores < cutoff] < _PERFECT
    figures = (
        np.corrcoef(scores, ratings)[0, 1] if scores.std() else 0,
        np.mean(perfect < cutoff),
        np.mean(bad < cutoff),
        is_faulty.sum() / max(1, len(is_faulty)),
    )
    return cutoff, Reliability(len(ratings), *(round(float(x), 3) for x in figures))
