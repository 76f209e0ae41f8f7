"""The rules that settle what a project's settings leave open. None overrules the user."""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from pstrain.errors import InputError
from pstrain.project import cepstra
from pstrain.project.config.settings import MOST_COPIES, Settings

SENONES_FOR_AN_HOUR = 600  # they grow with the square root of the hours
MAX_USUAL_SENONES = 5000
BROAD_HOURS = 3  # for that rule, an hour of many words by many voices counts as this many
MANY_SPEAKERS = 3
MANY_WORDS = 1000  # distinct ones
SPARSE_HOURS = 0.5
N_CEPSTRUM = 20
N_DIMENSION = 45  # after LDA
WIDE_FILTERS = 40
WIDE_LOWER_HZ = 60
WIDE_SHARE = 0.95  # of half the sample rate, for the upper edge of the filters
WIDE_SPEEDS = 0.9, 1.05, 1.1, 0.95, 0.85, 1.15  # these stand in for other voices
SLIGHT_SPEEDS = 0.96, 1.04, 0.98, 1.02  # and these for the same voice on another day
AUGMENTED_HOURS = 8  # that the copies add up to, within the next two limits
MIN_COPIES = 2
MAX_COPIES = 6
AUGMENTED_PASSES = 4
VARIANCE_SCALE = 1.2


@dataclass(frozen=True)
class CorpusTraits:
    """What the rules know of the training set."""

    hours: float = 1
    n_speaker: int = 0  # 0 if they are not known
    n_word: int = 0  # distinct ones


class RuleChoice(NamedTuple):
    what: str
    value: str
    why: str

    def __str__(self) -> str:
        return f"{self.what}: {self.value} ({self.why})"


def usual_senones(hours: float) -> int:
    return min(MAX_USUAL_SENONES, 10 * math.ceil(SENONES_FOR_AN_HOUR * math.sqrt(hours) / 10) or 10)


class TrainingRecipe:
    """The settings of a continuous model once the rules have filled them in, with the reasons."""

    def __init__(self, settings: Settings, traits: CorpusTraits) -> None:
        self.settings = settings
        self._traits = traits
        self.values: dict[str, Any] = {}  # what the rules set, by the settings' full names
        self.choices: list[RuleChoice] = []
        self._is_varied = traits.n_speaker >= MANY_SPEAKERS
        self._is_dictation = traits.n_word >= MANY_WORDS
        self._speakers = f"{traits.n_speaker} speakers" if traits.n_speaker > 1 else "one voice"
        self._speakers += ", or voices that are not named" * (not traits.n_speaker)
        if settings.training.continuous:
            self._settle_copies()
            self._settle_features()
            self._settle_model()

    def _fill(self, section: str, **values: Any) -> bool:
        """Set those values that are still unset, and return whether there were any."""
        part = getattr(self.settings, section)
        free = {name: x for name, x in values.items() if getattr(part, name) is None}
        self.settings = replace(self.settings, **{section: replace(part, **free)})
        self.values |= {f"{section}.{name}": value for name, value in free.items()}
        return bool(free)

    def _settle_copies(self) -> None:
        hours, given = self._traits.hours, self.settings.training.speeds
        n_copy = min(MAX_COPIES, max(MIN_COPIES, int(AUGMENTED_HOURS / max(hours, 1e-3))))
        # Many words by new voices need room for clean speech. Many words in little speech leave
        # so few frames for each sound that its copies would make the boundaries drift.
        is_sparse = self._is_dictation and not self._is_varied and hours < SPARSE_HOURS
        share = 0.5 if is_sparse or (self._is_dictation and self._is_varied) else 1.0
        speeds = WIDE_SPEEDS if self._is_varied else SLIGHT_SPEEDS
        n_copy = max(n_copy, len(given or ()))
        is_free = self._fill("training", copies=n_copy) if n_copy <= MOST_COPIES else False
        is_free |= self._fill("training", speeds=speeds, degraded_share=share)
        if not (copies := self.settings.training.altered_copies()):
            return
        if is_sparse:
            least = self.settings.training.least_frames_per_density * (1 + len(copies))
            self._fill("training", frames_per_density=least)
        if self.settings.training.tied.n_iterations is None:
            loop = replace(self.settings.training.tied, n_iterations=AUGMENTED_PASSES)
            self.settings = replace(
                self.settings, training=replace(self.settings.training, tied=loop)
            )
            self.values["training.tied.n_iterations"] = AUGMENTED_PASSES
        if is_free:
            slowest, *_, fastest = sorted([1, *(copy.speed for copy in copies)])
            value = (
                f"{len(copies)}, at speeds from {slowest:g} to {fastest:g}; "
                f"{sum(bool(copy.seed) for copy in copies)} with rooms, noise and clipping"
            )
            self.choices.append(
                RuleChoice("Altered copies", value, f"{hours:.1f} hours by {self._speakers}")
            )

    def _settle_features(self) -> None:
        if self.settings.training.lda_dimension is not None:
            return
        is_degraded = any(copy.seed for copy in self.settings.training.altered_copies())
        if self._is_varied or is_degraded:
            self._fill("features", feature_type="1s_4c")
            before = self.settings, dict(self.values)
            top = WIDE_SHARE * self.settings.audio.sample_rate / 2
            self._fill(
                "features", num_filters=WIDE_FILTERS, lower_freq=WIDE_LOWER_HZ, upper_freq=top
            )
            try:
                cepstra.config(self.settings)
            except InputError:  # as when a narrow band of the user's has no room for the filters
                self.settings, self.values = before
        # LDA undoes a lifter, whose large variances the decoder would only round badly.
        n_filter = self.settings.features.num_filters or N_CEPSTRUM
        self._fill("features", lifter=0, num_ceps=min(N_CEPSTRUM, n_filter))
        width = sum(cepstra.config(self.settings).vectors.lengths)
        width -= self.settings.training.ignore_level  # the level's own direction must be left out
        self._fill("training", lda_dimension=max(1, min(N_DIMENSION, width)))
        features = self.settings.filled_features()
        training = self.settings.training
        kind = "spliced" if features.feature_type == "1s_4c" else features.feature_type
        value = f"{features.num_ceps} cepstra of {features.num_filters} filters, {kind}"
        why = "for noise and rooms" if is_degraded else self._speakers
        self.choices.append(
            RuleChoice("Features", f"{value}; LDA to {training.lda_dimension}", why)
        )
        is_costly = self._is_varied and self._is_dictation
        if is_degraded and self._fill("features", remove_noise=not is_costly):
            why = "it costs new voices more than it gains" if is_costly else "for steady noise"
            self.choices.append(RuleChoice("Noise subtraction", "off" if is_costly else "on", why))

    def _settle_model(self) -> None:
        traits = self._traits
        if self._fill("training", for_grammars=not self._is_dictation):
            value = "depend on the word before" if self._is_dictation else "suit grammars"
            self.choices.append(
                RuleChoice("First phones", value, f"{traits.n_word} different words")
            )
        # Many voices make broad Gaussians by themselves.
        is_broad = self._is_varied and self._is_dictation
        self._fill("training", variance_scale=1.0 if is_broad else VARIANCE_SCALE)
        n_senone = usual_senones(traits.hours * (BROAD_HOURS if is_broad else 1))
        if self._fill("training", senones=n_senone):
            self.choices.append(
                RuleChoice("Senones", f"at most {n_senone}", f"{traits.hours:.1f} hours")
            )
