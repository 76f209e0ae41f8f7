"""Apply, save and load calibrations, which predict human ratings of pronunciation.

A calibration is a logistic regression, or a small network that also sees the phone's context. It
turns the measures of a phone, such as its posterior and its duration, into a score from 0 (wrong)
to 2 (perfect). `fitting.py` makes one.
"""

import functools
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import Any

import numpy as np

from pstrain.arrays import Float64, Floats
from pstrain.errors import InputError, some_of
from pstrain.formats.config import json_record
from pstrain.pronunciation import features
from pstrain.pronunciation.calibration.context_network import ContextNetwork, logistic
from pstrain.pronunciation.features import Measures
from pstrain.pronunciation.ratings import BEST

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

# A network has seen few phones with a gop this low, and a fluent context can outweigh it. Learners'
# phones with such a gop are rated about 1 on average, so their score is held to 1.4 at most.
_GROSS_GOP = -12
_GROSS_LOGIT = 0.85

# In log odds. The noise detector for encoders relies on how unlike silence a phone is, which varies
# with the model. So a sentence's logits are raised until their median is at least this. Without
# that, a model of a few minutes of speech flags half of a native speaker's phones.
_MIN_MEDIAN_PRESENCE = 4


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
