"""Apply, fit, save and load calibrations, which predict human ratings of pronunciation.

A calibration is a logistic regression, or a small network that also sees the phone's context. It
turns the measures of a phone, such as its posterior and its duration, into a score from 0 (wrong)
to 2 (perfect). It is fitted to people's ratings, and tested on speakers that it was not fitted to.
"""

import functools
import logging
import math
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from importlib import resources
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pstrain.arrays import Float64, Floats
from pstrain.corpus.utterance import Utterance
from pstrain.errors import InputError, some_of
from pstrain.formats.config import json_record
from pstrain.pronunciation import context_network, features
from pstrain.pronunciation.context_network import ContextNetwork, Examples, logistic
from pstrain.pronunciation.features import Measures
from pstrain.pronunciation.ratings import BEST
from pstrain.storage import files

log = logging.getLogger(__name__)

FILE = "calibration.json"
SHIPPED = Path(str(resources.files("pstrain.etc") / "pronunciation"))
ANY = "any"  # replaces the model's hash in a calibration that suits every ordinary model
# This begins the hash of a model with an encoder, and the names of the files for such models. They
# have weights of their own, because an encoder restores a weak phone from its context.
ENCODER = "encoder-"
ABSENCES = ("silence", "noise")  # what may replace a phone's sound; each has a shipped detector
_FORMAT = 3  # of the files; format 1 has weights with no names, and format 2 has no network
_DETECTOR_FORMAT = 2
_REFIT = "fit it again with --calibrate"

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
# A network has seen few phones with a gop this low, and a fluent context can outweigh it. Learners'
# phones with such a gop are rated about 1 on average, so their score is held to 1.4 at most.
_GROSS_GOP = -12
_GROSS_LOGIT = 0.85

# In log odds. The noise detector for encoders relies on how unlike silence a phone is, which varies
# with the model. So a sentence's logits are raised until their median is at least this. Without
# that, a model of a few minutes of speech flags half of a native speaker's phones.
_MIN_MEDIAN_PRESENCE = 4

_RIDGE = 10  # the penalty on the squares of the weights of standardised measures
_BIAS_RIDGE = 0.1  # the bias is left almost free
_MIN_DEVIATION = 0.1  # of a measure, so that one which hardly varied gets no huge weight
_N_NEWTON_STEP = 12


@dataclass(frozen=True)
class Regression:
    """A logistic regression, with one weight for each input, such as a phone's duration."""

    weights: list[float]
    bias: float

    def logits(self, measures: Floats) -> Float64:
        return np.asarray(measures @ np.array(self.weights) + self.bias)


@dataclass(frozen=True)
class Reliability:
    """How well predicted pronunciation scores agree with human ratings, on held-out speakers."""

    n_phone: int  # that were rated
    correlation: float  # of the scores with the ratings
    perfect_flagged: float  # the share of the phones rated 2 that were flagged
    bad_flagged: float  # the share of the phones rated under 1 that were flagged
    flagged_faulty: float  # the share of the flagged phones that were rated under 2


@dataclass(frozen=True)
class Calibration:
    """Predicts human ratings of each phone's pronunciation, from 0 to 2.

    It has either a regression or a network. A phone whose score is under `cutoff` is flagged as
    mispronounced.
    """

    model: str  # the hash of the acoustic model that it was fitted for, "any" or "encoder-any"
    embedder: str | None  # the same for the embedder, or None for scoring without one
    regression: Regression | None  # its weights are in the order of `features.columns`
    phones: dict[str, float]  # what each phone adds to the regression's bias
    cutoff: float  # a phone with a lower score needs work
    reliability: Reliability
    network: ContextNetwork | None = None
    leniency: float = 0  # what is added to the logits of the detectors of missing sound

    def scores(self, measures: Measures, phones: Sequence[str]) -> Float64:
        """Predict the score, from 0 to 2, that experts would give each phone of one sentence.

        `measures` has a row for each of `phones`. The score is lowered if silence or noise seems to
        have replaced the phone. Separate detectors judge that, because rated speech has too few
        such phones to learn from.
        """
        logits = self._logits(measures, phones)
        model_measures = measures.of(features.MODEL_COLUMNS)
        for kind in ABSENCES:
            presence = _detector(kind, self.model).logits(model_measures)
            if kind == "noise" and _prefix(self.model):
                presence += max(0, _MIN_MEDIAN_PRESENCE - np.median(presence))
            logits = np.minimum(logits, presence + self.leniency)
        return np.asarray(BEST * logistic(logits), np.float64).round(3)

    def _logits(self, measures: Measures, phones: Sequence[str]) -> Floats:
        if self.regression:
            inputs = measures.of(features.columns(bool(self.embedder)))
            return self.regression.logits(inputs) + [self.phones.get(name, 0) for name in phones]
        assert self.network
        if unknown := sorted(set(self.network.columns) - set(measures.names)):
            raise InputError(
                f"the calibration has weights for unknown measures: {some_of(unknown)}; {_REFIT}"
            )
        logits = self.network.logits(measures.of(self.network.columns), measures.starts_word)
        doubts = measures.of(["doubt", "embedder_doubt"] if self.embedder else ["doubt"])
        is_gross = -np.expm1(doubts).mean(axis=1) < _GROSS_GOP
        return np.where(is_gross, np.minimum(logits, _GROSS_LOGIT), logits)

    def trust(self) -> str:
        """Return a few sentences that tell the user how reliably bad phones are flagged."""
        known = self.reliability
        text = (
            f"A flag is a hint. Of {known.n_phone:,} rated phones, it marked "
            f"{known.bad_flagged:.0%} of the bad ones and {known.perfect_flagged:.0%} of the "
            f"perfect ones. The raters had found fault with {known.flagged_faulty:.0%} of those "
            "that it marked."
        )
        if self.model == ANY:
            text += " That was with en-us; yours may differ."
        elif self.model == ENCODER + ANY:
            text += " That was with a model of audiobooks and whisper-base; yours may differ."
        return text

    def save(self, path: Path) -> None:
        """Write the calibration as JSON, with each weight under the name of its measure."""
        columns = features.columns(bool(self.embedder))
        regression = self.regression and _SavedRegression.of(self.regression, columns)
        fields: dict[str, Any] = vars(self) | {"regression": regression}
        json_record.write(path, _SavedCalibration(**fields), _FORMAT)


def _prefix(model: str) -> str:
    """Return `ENCODER` for the hash of a model that has an encoder, and "" for any other."""
    return ENCODER if model.startswith(ENCODER) else ""


# Files


@dataclass(frozen=True)
class _SavedRegression:
    """A logistic regression in the form that is saved as JSON, with its weights named."""

    weights: dict[str, float] | list[float]  # by the name of the measure; a list in format 1
    bias: float

    @classmethod
    def of(cls, regression: Regression, columns: Sequence[str]) -> "_SavedRegression":
        return cls(dict(zip(columns, regression.weights, strict=True)), regression.bias)

    def in_order(self, columns: Sequence[str], path: Path) -> Regression:
        """Return the regression with its weights in the order of `columns`."""
        if isinstance(self.weights, list):
            if len(self.weights) != len(columns):
                raise InputError(f"is not a calibration: it needs {len(columns)} weights", path)
            return Regression(self.weights, self.bias)
        unknown = [name for name in self.weights if name not in columns]
        if unknown:
            raise InputError(
                f"has weights for unknown measures: {some_of(unknown)}; {_REFIT}", path
            )
        missing = [name for name in columns if name not in self.weights]
        if missing:
            raise InputError(f"has no weight for {some_of(missing)}; {_REFIT}", path)
        return Regression([self.weights[name] for name in columns], self.bias)


@dataclass(frozen=True)
class _SavedCalibration:
    """A `Calibration` in the form that is saved as JSON. That class describes the fields."""

    model: str
    embedder: str | None
    regression: _SavedRegression | None
    phones: dict[str, float]
    cutoff: float
    reliability: Reliability
    network: ContextNetwork | None = None
    leniency: float = 0


def load(path: Path) -> Calibration:
    """Read a calibration of pronunciation scores from a JSON file of any format."""
    saved = json_record.read(path, _SavedCalibration, "a calibration", _FORMAT)
    if bool(saved.regression) == bool(saved.network):
        raise InputError("is not a calibration: it needs either a regression or a network", path)
    columns = features.columns(bool(saved.embedder))
    regression = saved.regression and saved.regression.in_order(columns, path)
    fields: dict[str, Any] = vars(saved) | {"regression": regression}
    return Calibration(**fields)


def load_for(path: Path, model: str, embedder: str | None) -> Calibration:
    """Read a calibration that the user named, and refuse it if it is for another model.

    `model` and `embedder` are hashes that identify the acoustic model and the embedder (a neural
    phone recogniser) in use.
    """
    found = load(path)
    if found.embedder and not embedder:
        raise InputError("was fitted with --embedder", path)
    if embedder and not found.embedder:
        raise InputError("was fitted without --embedder", path)
    suits_model = found.model in (model, _prefix(model) + ANY)
    if not suits_model or found.embedder not in (embedder, ANY):
        what = "embedder" if suits_model else "acoustic model"
        raise InputError(f"was fitted to another {what}; {_REFIT}", path)
    return found


def choose(model: str, embedder: str | None, preferred: Path) -> Calibration:
    """Return the calibration in the file `preferred` if it was fitted for the models in use.

    `model` and `embedder` are hashes that identify the acoustic model and the embedder (a neural
    phone recogniser). If the file is missing or is for other models, warn, and return a general
    calibration that comes with pstrain. There is none for an embedder beside an encoder.
    """
    if preferred.is_file():
        found = load(preferred)
        if found.model == model and found.embedder == embedder:
            return found
    if embedder and _prefix(model):
        raise InputError(
            "no ratings were fitted to this embedder with this model, which has an encoder; "
            "leave out --embedder, use an ordinary model, or fit ratings with --calibrate"
        )
    log.warning(
        "no ratings were fitted to this model%s, so its scores come from a general calibration, "
        "which does not depend on the phones; --calibrate fits one to your own ratings",
        " with this embedder" if embedder else "",
    )
    name = "general-embedder.json" if embedder else f"{_prefix(model)}general.json"
    return load(SHIPPED / name)


def save_detector(kind: str, model: str, regression: Regression) -> None:
    """Overwrite the package's regression that detects a phone replaced by silence or noise.

    `kind` is "silence" or "noise". It serves the same type of model as that with the hash `model`.
    """
    saved = _SavedRegression.of(regression, features.MODEL_COLUMNS)
    json_record.write(SHIPPED / f"{_prefix(model)}{kind}.json", saved, _DETECTOR_FORMAT)


@functools.cache
def _detector(kind: str, model: str) -> Regression:
    """Load the regression that gives the log odds that a phone's sound is present.

    `kind` is what may have replaced the phone: "silence" or "noise". `model` is the model's hash.
    """
    path = SHIPPED / f"{_prefix(model)}{kind}.json"
    saved = json_record.read(path, _SavedRegression, "a regression", _DETECTOR_FORMAT)
    return saved.in_order(features.MODEL_COLUMNS, path)


# Fitting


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
