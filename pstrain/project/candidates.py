"""The search space of the target `tuned`. No candidate overrules a setting of the user."""

from dataclasses import dataclass, is_dataclass, replace
from typing import Any

from pstrain.errors import InputError
from pstrain.project import cepstra
from pstrain.project.settings import Settings

# Wide changes stand in for other voices; slight ones for the same voice on another day.
WIDE_SPEEDS, SLIGHT_SPEEDS = (0.9, 1.1), (0.96, 1.04)
PERTURBED_PASSES = 4  # with speed perturbation, a pass takes three times as long
SENONE_FACTORS = (0.6, 1.6)
N_CEPSTRUM, N_DIMENSION = 20, 45
WIDE_FILTERS, WIDE_LOWEST, WIDE_SHARE = 40, 60, 0.95  # the last is of half the sample rate


@dataclass(frozen=True)
class Candidate:
    """A point of the search space."""

    wide: bool  # for many voices: the whole band, and nine frames side by side in place of deltas
    perturbed: bool  # whether it uses speed perturbation
    senone_factor: float = 1.0


@dataclass(frozen=True)
class SearchSpace:
    """The project's settings, of which those that are not `pinned` may be varied."""

    settings: Settings
    pinned: frozenset[str]
    usual_senones: int

    def settings_of(self, candidate: Candidate) -> Settings:
        settings, training = self.settings, self.settings.training
        n_senone = round(self.usual_senones * candidate.senone_factor)
        speeds = WIDE_SPEEDS if candidate.wide else SLIGHT_SPEEDS
        training = replace(
            training,
            senones=training.senones or n_senone,
            speeds=training.speeds or (speeds if candidate.perturbed else (1,)),
        )
        if set(training.speeds or ()) - {1} and "training.tied.n_iterations" not in self.pinned:
            training = replace(training, tied=replace(training.tied, n_iterations=PERTURBED_PASSES))
        if training.lda_dimension is None:
            settings = self._with_more_features(wide=candidate.wide)
            width = sum(cepstra.config(settings).vectors.lengths)
            training = replace(training, lda_dimension=min(N_DIMENSION, width))
        return replace(settings, training=training)

    def _with_more_features(self, *, wide: bool) -> Settings:
        # LDA undoes a lifter, whose large variances the decoder would only round badly.
        values: dict[str, Any] = {"lifter": 0}
        if wide:
            top = WIDE_SHARE * self.settings.audio.sample_rate / 2
            band = {"num_filters": WIDE_FILTERS, "lower_freq": WIDE_LOWEST, "upper_freq": top}
            values |= {"feature_type": "1s_4c"}
            if self._is_usable(self._with(values | band)):
                values |= band
        n_filter = self._with(values).features.num_filters
        return self._with(values | {"num_ceps": min(N_CEPSTRUM, n_filter)})

    def _with(self, values: dict[str, Any]) -> Settings:
        free = {name: x for name, x in values.items() if f"features.{name}" not in self.pinned}
        return replace(self.settings, features=replace(self.settings.features, **free))

    @staticmethod
    def _is_usable(settings: Settings) -> bool:
        try:
            cepstra.config(settings)
        except InputError:  # as when a narrow band of the user's has no room for the filters
            return False
        return True


def changes(old: object, new: object, section: str = "") -> dict[str, object]:
    """Return the settings in which `new` differs from `old`, by their full names."""
    changed: dict[str, object] = {}
    for name, value in vars(new).items():
        if is_dataclass(value):
            changed |= changes(getattr(old, name), value, f"{section}{name}.")
        elif value != getattr(old, name):
            changed[section + name] = value
    return changed


def describe(settings: Settings) -> str:
    """Return one line on the settings in which candidates differ."""
    features, training = settings.features, settings.training
    kind = "spliced" if features.feature_type == "1s_4c" else features.feature_type
    speeds = [f"{speed:g}" for speed in training.speeds or () if speed != 1]
    parts = (
        f"{training.senones} senones",
        f"{features.num_ceps} cepstra of {features.num_filters} filters, {kind}",
        f"LDA to {training.lda_dimension}" if training.lda_dimension else "no LDA",
        f"speed perturbation {' and '.join(speeds)}" if speeds else "no speed perturbation",
    )
    return "; ".join(parts)
