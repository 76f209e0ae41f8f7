"""Fit a calibration to people's ratings, and test it on speakers that it was not fitted to."""

import functools
import math
import zlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pstrain.arrays import Float64, Floats
from pstrain.corpus.utterance import Utterance
from pstrain.errors import InputError
from pstrain.pronunciation import features
from pstrain.pronunciation.calibration import (
    ANY,
    Calibration,
    Regression,
    Reliability,
    context_network,
)
from pstrain.pronunciation.calibration.context_network import Examples, logistic
from pstrain.pronunciation.features import Measures
from pstrain.pronunciation.ratings import BEST
from pstrain.storage import files

_N_FOLD = 5  # of the cross-validation
_MIN_PERFECT = 100  # phones with a perfect rating that a fit needs
_MIN_BAD = 10  # phones with a bad rating that a fit needs
_MIN_FOR_NETWORK = 5000  # rated phones; with fewer, only a regression is tried
_PERFECT = 1.95  # a rating of at least this is perfect
_BAD = 1  # a rating under this is bad
# The cutoff flags at most this share of the perfect phones, so that it stays under a tenth for
# other learners.
_PERFECT_FLAGGED = 0.096
_BAD_FLAGGED = 0.93  # the cutoff need not flag more than this share of the bad phones

# In log odds. A network that has learnt from damaged speech needs less help from the detectors.
_LENIENCY = 1
_RIDGE = 10  # the penalty on the squares of the weights of standardised measures
_BIAS_RIDGE = 0.1  # the bias is left almost free
_MIN_DEVIATION = 0.1  # of a measure, so that one which hardly varied gets no huge weight
_N_NEWTON_STEP = 12


class RatedSentence(NamedTuple):
    """The phones of one sentence, with their measures and their human ratings."""

    fold: int  # of the cross-validation
    phones: Sequence[str]
    measures: Measures
    ratings: Float64  # NaN for a phone that was not rated


def folds(utterances: Sequence[Utterance]) -> dict[str, int]:
    """Return the cross-validation fold of each utterance, by its id.

    All the utterances of a speaker are in one fold, unless there are fewer speakers than folds.
    """
    groups = {utterance.id: utterance.speaker or utterance.id for utterance in utterances}
    if len(set(groups.values())) < _N_FOLD:
        groups = {name: name for name in groups}
    # Sorting by a checksum shuffles the groups in the same way on every run.
    order = sorted(set(groups.values()), key=lambda name: (zlib.crc32(files.encode(name)), name))
    fold_of_group = {group: place % _N_FOLD for place, group in enumerate(order)}
    return {name: fold_of_group[group] for name, group in groups.items()}


def check_enough(ratings: Float64, path: Path) -> None:
    """Raise an error if too few phones are rated perfect, or too few bad, to fit a calibration.

    `path` is the file that the ratings came from.
    """
    n_perfect = (ratings >= _PERFECT).sum()
    n_bad = (ratings < _BAD).sum()
    if n_perfect < _MIN_PERFECT or n_bad < _MIN_BAD:
        raise InputError(
            f"a calibration needs {_MIN_PERFECT} phones rated {BEST} and {_MIN_BAD} rated under "
            f"{_BAD}; the utterances that could be used have {n_perfect} and {n_bad}",
            path,
        )


def fit(
    sentences: Sequence[RatedSentence],
    model: str,
    embedder: str | None,
    path: Path,
    made_up: Sequence[RatedSentence] = (),
) -> Calibration:
    """Fit a calibration to human ratings of phones, and cross-validate it.

    `model` and `embedder` are hashes that identify the acoustic model and the embedder (a neural
    phone recogniser). `model` ends in the constant `ANY` if the result is meant for many acoustic
    models. `path` is the file of the ratings.

    For one model with enough ratings, a network is tried too. It is kept if it agrees better with
    the ratings than the regression does. The network also learns from `made_up`, which are
    sentences whose faults were put there on purpose. They count in neither the cutoff nor the
    reliability.
    """
    ratings = np.concatenate([[], *(sentence.ratings for sentence in sentences)])
    check_enough(ratings, path)
    sentences = [each for each in sentences if not np.isnan(each.ratings).all()]
    if len({sentence.fold for sentence in sentences}) < 2:  # as when one long recording was rated
        sentences = _in_folds_by_phone(sentences)
    blank = Calibration(model, embedder, None, {}, 0, Reliability(0, 0, 0, 0, 0))
    methods = [functools.partial(_with_regression, blank)]
    if np.isfinite(ratings).sum() >= _MIN_FOR_NETWORK and not model.endswith(ANY):
        methods.append(functools.partial(_with_network, blank, made_up))
    tested = [(*_cross_validated(method, sentences), method) for method in methods]
    cutoff, reliability, best = max(tested, key=lambda each: each[1].correlation)
    return replace(best(sentences), cutoff=cutoff, reliability=reliability)


def _in_folds_by_phone(sentences: Sequence[RatedSentence]) -> list[RatedSentence]:
    """Give each fold a run of the rated phones. A sentence may then be in several folds."""
    ratings = np.concatenate([sentence.ratings for sentence in sentences])
    is_rated = np.isfinite(ratings)
    phone_folds = (np.cumsum(is_rated) - 1) * _N_FOLD // is_rated.sum()
    ends = np.cumsum([len(sentence.phones) for sentence in sentences])
    return [
        sentence._replace(fold=fold, ratings=np.where(own == fold, sentence.ratings, np.nan))
        for sentence, own in zip(sentences, np.split(phone_folds, ends[:-1]), strict=True)
        for fold in np.unique(own[np.isfinite(sentence.ratings)]).tolist()
    ]


def _cross_validated(
    method: Callable[[Sequence[RatedSentence]], Calibration], sentences: Sequence[RatedSentence]
) -> tuple[float, Reliability]:
    """Return the cutoff and the reliability of the calibrations that `method` fits."""
    by_fold = {
        fold: method([sentence for sentence in sentences if sentence.fold != fold])
        for fold in {sentence.fold for sentence in sentences}
    }
    scores = [by_fold[each.fold].scores(each.measures, each.phones) for each in sentences]
    ratings = np.concatenate([sentence.ratings for sentence in sentences])
    is_rated = np.isfinite(ratings)
    return _cutoff_and_reliability(np.concatenate(scores)[is_rated], ratings[is_rated])


def _with_regression(blank: Calibration, sentences: Sequence[RatedSentence]) -> Calibration:
    """Give a calibration its regression.

    Each phone gets a bias of its own, unless there is an embedder or the calibration is meant for
    many models.
    """
    columns = features.columns(bool(blank.embedder))
    ratings = np.concatenate([sentence.ratings for sentence in sentences])
    is_rated = np.isfinite(ratings)
    measures = np.vstack([sentence.measures.of(columns) for sentence in sentences])[is_rated]
    phones = np.concatenate([sentence.phones for sentence in sentences])[is_rated]
    names = [] if blank.model.endswith(ANY) or blank.embedder else sorted(set(phones.tolist()))
    inputs = np.column_stack([measures, *(phones == name for name in names)])
    joint = fit_regression(inputs, ratings[is_rated] / BEST, len(names))
    biases = dict(zip(names, joint.weights[len(columns) :], strict=True))
    regression = Regression(joint.weights[: len(columns)], joint.bias)
    return replace(blank, regression=regression, phones=biases)


def _with_network(
    blank: Calibration, made_up: Sequence[RatedSentence], rated: Sequence[RatedSentence]
) -> Calibration:
    """Give a calibration its network, which takes every measure."""
    sentences = [*rated, *made_up]
    ratings = np.concatenate([sentence.ratings for sentence in sentences], dtype=np.float32)
    examples = Examples(
        inputs=np.vstack([each.measures.table for each in sentences], dtype=np.float32),
        starts_word=np.concatenate([each.measures.starts_word for each in sentences]),
        starts_sentence=np.concatenate([np.arange(len(each.phones)) == 0 for each in sentences]),
        targets=np.divide(np.nan_to_num(ratings), BEST, dtype=np.float32),
        weights=np.isfinite(ratings).astype(np.float32),
    )
    network = context_network.fit(rated[0].measures.names, examples)
    return replace(blank, network=network, leniency=_LENIENCY if made_up else 0)


def _cutoff_and_reliability(scores: Float64, ratings: Float64) -> tuple[float, Reliability]:
    """Choose the score under which a phone is flagged as mispronounced, and test that choice.

    `scores` are the predictions for held-out phones, and `ratings` are their human ratings.
    """
    perfect = scores[ratings >= _PERFECT]
    bad = scores[ratings < _BAD]
    cutoff = float(min(np.quantile(perfect, _PERFECT_FLAGGED), np.quantile(bad, _BAD_FLAGGED)))
    cutoff = math.floor(100 * cutoff) / 100  # scores are shown with two decimals
    is_faulty = ratings[scores < cutoff] < _PERFECT
    figures = (
        np.corrcoef(scores, ratings)[0, 1] if scores.std() else 0,
        np.mean(perfect < cutoff),
        np.mean(bad < cutoff),
        is_faulty.sum() / max(1, len(is_faulty)),
    )
    return cutoff, Reliability(len(ratings), *(round(float(figure), 3) for figure in figures))


def fit_regression(measures: Floats, targets: Floats, n_unscaled: int = 0) -> Regression:
    """Fit a logistic regression with a ridge penalty, by Newton's method.

    A target may lie anywhere from 0 to 1. For the fit, every column of `measures` is centred, and
    all but the last `n_unscaled` are scaled to unit variance. The result applies to raw measures.
    """
    centres = measures.mean(axis=0)
    deviations = measures.std(axis=0).clip(_MIN_DEVIATION)
    deviations[len(deviations) - n_unscaled :] = 1
    inputs = np.column_stack([(measures - centres) / deviations, np.ones(len(measures))])
    penalties = np.array([_RIDGE] * len(deviations) + [_BIAS_RIDGE])
    weights = np.zeros(len(penalties))
    for _ in range(_N_NEWTON_STEP):
        predicted = logistic(inputs @ weights)
        gradient = inputs.T @ (predicted - targets) + penalties * weights
        curvature = (inputs.T * predicted * (1 - predicted)) @ inputs + np.diag(penalties)
        weights -= np.linalg.solve(curvature, gradient)
    raw_weights = weights[:-1] / deviations
    bias = float(weights[-1] - raw_weights @ centres)
    return Regression(raw_weights.round(6).tolist(), round(bias, 6))
