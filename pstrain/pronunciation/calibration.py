"""How a phone's measures become a score on the experts' scale, and the files that hold that."""

import functools
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import resources
from pathlib import Path

import numpy as np

from pstrain.arrays import Float64
from pstrain.errors import InputError
from pstrain.formats.config import json_record
from pstrain.pronunciation import features as measuring
from pstrain.pronunciation.ratings import BEST
from pstrain.pronunciation.regression import Regression, logistic

log = logging.getLogger(__name__)

FILE = "calibration.json"
SHIPPED = Path(str(resources.files("pstrain.etc") / "pronunciation"))
ANY = "any"
ABSENCES = ("silence", "noise")


@dataclass(frozen=True)
class Reliability:
    """How a calibration did on speakers that it was not fitted to."""

    n_phone: int
    correlation: float
    perfect_flagged: float  # the share of the phones rated 2
    bad_flagged: float  # of those rated under 1
    flagged_faulty: float  # the share of the flagged phones that were rated under 2


@dataclass(frozen=True)
class Calibration:
    model: str  # the fingerprint of the acoustic model that it is for, or "any"
    embedder: str | None  # likewise, or None for scoring without one
    regression: Regression
    phones: dict[str, float]  # what each adds to the regression's bias
    cutoff: float  # a lower score needs work
    reliability: Reliability

    def __post_init__(self) -> None:
        n_measure = measuring.N_OF_MODEL + measuring.N_OF_EMBEDDER * bool(self.embedder)
        if len(self.regression.weights) != n_measure:
            raise ValueError(f"it needs {n_measure} weights")

    def scores(self, measures: Float64, phones: Sequence[str]) -> Float64:
        """Return what experts would give each phone, or less if its sound is probably missing.

        Learners seldom leave a hole in fluent speech, so their ratings cannot teach that.
        """
        logits = self.regression.logits(measures) + [self.phones.get(x, 0) for x in phones]
        for kind in ABSENCES:
            logits = np.minimum(logits, _presence(kind).logits(measures[:, : measuring.N_OF_MODEL]))
        return np.asarray(BEST * logistic(logits)).round(3)

    def trust(self) -> str:
        """Say how far a flag can be trusted."""
        known = self.reliability
        text = (
            f"A flag is a hint. Of {known.n_phone:,} rated phones, it marked "
            f"{known.bad_flagged:.0%} of the bad ones and {known.perfect_flagged:.0%} of the "
            f"perfect ones. The raters had found fault with {known.flagged_faulty:.0%} of those "
            "that it marked."
        )
        return text + " That was with en-us; yours may differ." * (self.model == ANY)

    def save(self, path: Path) -> None:
        json_record.write(path, self)


def choose(model: str, embedder: str | None, own: Path | None) -> Calibration:
    """Return the calibration for these fingerprints: `own` if it is theirs, or a general one."""
    if own and own.is_file() and (found := load(own)).model == model and found.embedder == embedder:
        return found
    log.warning(
        "no ratings were fitted to this model%s, so its scores come from a general calibration, "
        "which does not depend on the phones; --calibrate fits one to your own ratings",
        " with this embedder" * bool(embedder),
    )
    return load(SHIPPED / ("general-embedder.json" if embedder else "general.json"))


def load(path: Path) -> Calibration:
    return json_record.read(path, Calibration, "a calibration")


def load_for(path: Path, model: str, embedder: str | None) -> Calibration:
    """Read a calibration that the user named, which must be for these fingerprints."""
    found = load(path)
    if bool(found.embedder) != bool(embedder):
        raise InputError(f"was fitted with{'' if found.embedder else 'out'} --embedder", path)
    if found.model not in (model, ANY) or found.embedder not in (embedder, ANY):
        what = "embedder" if found.model == model else "acoustic model"
        raise InputError(f"was fitted to another {what}; fit it again with --calibrate", path)
    return found


@functools.cache
def _presence(kind: str) -> Regression:
    """Return the regression that tells a phone from this kind of sound in its place."""
    return json_record.read(SHIPPED / f"{kind}.json", Regression, "a regression")
