"""The rules that choose values for the settings that the user has left unset.

The values depend on the hours of speech, the number of speakers and the size of the vocabulary. A
rule never changes a value that the user has set. docs/accuracy.md has the measurements that support
the rules.
"""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from pstrain.errors import InputError
from pstrain.project import cepstra
from pstrain.project.config.settings import MOST_COPIES, Settings

# Kinds of corpus with a large vocabulary. A broad corpus has several speakers. A deep corpus has
# few speakers and much speech, and a sparse corpus has few speakers and little speech.
MANY_SPEAKERS = 3  # this many or more are "several"
MANY_WORDS = 1000  # different words in a large vocabulary
SPARSE_HOURS = 0.5  # a sparse corpus has less speech than this

SENONES_FOR_AN_HOUR = 600  # the number of senones grows with the square root of the hours
MAX_USUAL_SENONES = 5000
VARIED_HOURS = 3  # when senones are counted, one hour of very varied speech counts as this many

N_CEPSTRUM = 20  # in each frame
N_DIMENSION = 45  # the length of a feature vector after LDA
# A deep corpus with degraded copies gets a larger model, which has room for clean speech too.
LARGE_N_CEPSTRUM = 26
LARGE_N_DIMENSION = 60
LARGE_N_DENSITY = 32
WIDE_FILTERS = 40  # mel filters in the wide band
WIDE_LOWER_HZ = 60  # the lower edge of the wide band
WIDE_SHARE = 0.95  # the upper edge of the wide band, as a share of half the sample rate

WIDE_SPEEDS = 0.9, 1.05, 1.1, 0.95, 0.85, 1.15  # speed factors that imitate other speakers
SLIGHT_SPEEDS = 0.96, 1.04, 0.98, 1.02  # speed factors that imitate one speaker on other days
AUGMENTED_HOURS = 8  # the total length of the augmented copies, if the next two limits allow it
MIN_COPIES = 2
MAX_COPIES = 6
AUGMENTED_PASSES = 3  # Baum-Welch passes for each mixture size, when there are augmented copies
TEMPERATURE = 1.4  # divides the log likelihoods, so that the decoder's beams prune less
LARGE_TEMPERATURE = 1.8  # more dimensions make a model sharper


@dataclass(frozen=True)
class CorpusTraits:
    """The facts about a training set from which unset settings are chosen automatically."""

    hours: float = 1
    n_speaker: int = 0  # 0 if the corpus does not name its speakers
    n_word: int = 0  # different words


class RuleChoice(NamedTuple):
    """A setting that was chosen automatically, described for the user with its reason."""

    what: str
    value: str
    why: str

    def __str__(self) -> str:
        return f"{self.what}: {self.value} ({self.why})"


def usual_senones(hours: float) -> int:
    """Return the default number of senones for `hours` of training speech.

    It grows with the square root of the hours, up to a limit, and is a multiple of ten.
    """
    n_ten = math.ceil(SENONES_FOR_AN_HOUR * math.sqrt(hours) / 10)
    return min(MAX_USUAL_SENONES, 10 * max(n_ten, 1))


class TrainingRecipe:
    """A project's settings, with values chosen to suit the corpus for those that are unset.

    Values are chosen only for continuous models. The attributes are:

    - settings: all the settings, with the chosen values filled in.
    - values: only the chosen values, under dotted names such as training.senones.
    - choices: the main decisions, with their reasons, to show to the user.
    """

    def __init__(self, settings: Settings, traits: CorpusTraits) -> None:
        self.settings = settings
        self.values: dict[str, Any] = {}
        self.choices: list[RuleChoice] = []
        self._traits = traits
        self._has_many_speakers = traits.n_speaker >= MANY_SPEAKERS
        self._has_many_words = traits.n_word >= MANY_WORDS
        self._is_broad = self._has_many_words and self._has_many_speakers
        self._is_sparse = (
            self._has_many_words and not self._has_many_speakers and traits.hours < SPARSE_HOURS
        )
        if settings.training.continuous:
            self._choose_copies()
            self._choose_features()
            self._choose_model()

    @property
    def _is_degraded(self) -> bool:
        return any(copy.seed for copy in self.settings.training.augmented_copies())

    @property
    def _needs_large_model(self) -> bool:
        is_deep = self._has_many_words and not self._is_broad and not self._is_sparse
        return is_deep and self._is_degraded

    def _fill(self, section: str, **values: Any) -> bool:
        """Give `values` to those settings of `section` that are still unset.

        Return whether any setting was changed.
        """
        current = getattr(self.settings, section)
        unset = {name: value for name, value in values.items() if getattr(current, name) is None}
        self.settings = replace(self.settings, **{section: replace(current, **unset)})
        self.values |= {f"{section}.{name}": value for name, value in unset.items()}
        return bool(unset)

    def _explain(self, what: str, value: str, why: str) -> None:
        self.choices.append(RuleChoice(what, value, why))

    def _speakers(self) -> str:
        """Return words such as "12 speakers", to tell the user why a setting was chosen."""
        if not self._traits.n_speaker:
            return "one speaker, or speakers who are not named"
        if self._traits.n_speaker == 1:
            return "one speaker"
        return f"{self._traits.n_speaker} speakers"

    def _usual_copies(self) -> tuple[int, tuple[float, ...], float]:
        """Return the number of augmented copies, their speeds, and the share that is degraded."""
        n_copy = int(AUGMENTED_HOURS / max(self._traits.hours, 1e-3))
        # The model of a broad corpus needs much of its capacity for clean speech. A sparse corpus
        # has so few frames of each sound that more degraded copies would make boundaries drift.
        share = 0.5 if self._is_broad or self._is_sparse else 1.0
        speeds = WIDE_SPEEDS if self._has_many_speakers else SLIGHT_SPEEDS
        return min(MAX_COPIES, max(MIN_COPIES, n_copy)), speeds, share

    def _choose_copies(self) -> None:
        hours = self._traits.hours
        n_copy, speeds, share = self._usual_copies()
        n_copy = max(n_copy, len(self.settings.training.speeds or ()))  # use every given speed
        has_chosen = False
        if n_copy <= MOST_COPIES:  # otherwise it stays unset, which also means one for each speed
            has_chosen = self._fill("training", copies=n_copy)
        has_chosen |= self._fill("training", speeds=speeds, degraded_share=share)
        copies = self.settings.training.augmented_copies()
        if not copies:
            return
        if self._is_sparse:  # the copies add frames, but must not lead to more Gaussians
            n_frame = self.settings.training.least_frames_per_density * (1 + len(copies))
            self._fill("training", frames_per_density=n_frame)
        training = self.settings.training
        if training.tied.n_iterations is None:
            tied = replace(training.tied, n_iterations=AUGMENTED_PASSES)
            self.settings = replace(self.settings, training=replace(training, tied=tied))
            self.values["training.tied.n_iterations"] = AUGMENTED_PASSES
        if has_chosen:
            used_speeds = [1, *(copy.speed for copy in copies)]
            degraded = [copy for copy in copies if copy.seed]
            value = (
                f"{len(copies)}, at speeds from {min(used_speeds):g} to {max(used_speeds):g}; "
                f"{len(degraded)} with reverberation, noise and clipping"
            )
            self._explain("Augmented copies", value, f"{hours:.1f} hours by {self._speakers()}")

    def _choose_features(self) -> None:
        if self.settings.training.lda_dimension is not None:
            return  # the features keep their plain values
        is_degraded = self._is_degraded
        is_large = self._needs_large_model
        n_cepstrum = LARGE_N_CEPSTRUM if is_large else N_CEPSTRUM
        n_dimension = LARGE_N_DIMENSION if is_large else N_DIMENSION
        if self._has_many_speakers or is_degraded:
            self._fill("features", feature_type="1s_4c")
            self._widen_band()
        # LDA undoes the effect of a lifter. All that a lifter would add is large variances, which
        # the decoder rounds badly.
        n_filter = self.settings.features.num_filters or n_cepstrum
        self._fill("features", lifter=0, num_ceps=min(n_cepstrum, n_filter))
        n_available = sum(cepstra.config(self.settings).vectors.lengths)
        if self.settings.training.ignore_level:
            n_available -= 1  # LDA must leave out the direction in which the level moves a vector
        self._fill("training", lda_dimension=max(1, min(n_dimension, n_available)))

        features = self.settings.filled_features()
        kind = "spliced" if features.feature_type == "1s_4c" else features.feature_type
        value = (
            f"{features.num_ceps} cepstra of {features.num_filters} filters, {kind}; "
            f"LDA to {self.settings.training.lda_dimension}"
        )
        why = "for noise and reverberation" if is_degraded else self._speakers()
        self._explain("Features", value, why)
        if is_degraded and self._fill("features", remove_noise=not self._is_broad):
            if self._is_broad:
                self._explain("Noise subtraction", "off", "it adds errors for new speakers")
            else:
                self._explain("Noise subtraction", "on", "for steady noise")

    def _widen_band(self) -> None:
        """Use more mel filters over a wider band, unless the user's settings conflict with that."""
        settings_before = self.settings
        values_before = dict(self.values)
        top = WIDE_SHARE * self.settings.audio.sample_rate / 2
        self._fill("features", num_filters=WIDE_FILTERS, lower_freq=WIDE_LOWER_HZ, upper_freq=top)
        try:
            cepstra.config(self.settings)
        except InputError:  # for example, the user's band is too narrow for that many filters
            self.settings = settings_before
            self.values = values_before

    def _choose_model(self) -> None:
        traits = self._traits
        if self._fill("training", for_grammars=not self._has_many_words):
            value = (
                "depend on the previous word"
                if self._has_many_words
                else "ignore the previous word, to suit grammars"
            )
            self._explain("First phones of words", value, f"{traits.n_word} different words")
        if self._needs_large_model:
            self._fill("training", temperature=LARGE_TEMPERATURE)
            if self._fill("training", densities=LARGE_N_DENSITY):
                why = "room for both clean and degraded speech"
                self._explain("Gaussians in a senone", f"at most {LARGE_N_DENSITY}", why)
        else:
            self._fill("training", temperature=TEMPERATURE)
        is_varied = self._is_broad or self._needs_large_model
        n_senone = usual_senones(traits.hours * (VARIED_HOURS if is_varied else 1))
        if self._fill("training", senones=n_senone):
            self._explain(
                "Senones of triphones", f"at most {n_senone}", f"{traits.hours:.1f} hours"
            )
