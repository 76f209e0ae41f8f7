"""The settings of etc/config.yaml. Its template and docs/settings.md are made from these.

A setting that a rule fills is None until then. recipe.py has the rules.
"""

import re
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

from pydantic import Field
from pydantic.dataclasses import dataclass

from pstrain import limits
from pstrain.formats.config.setting_types import (
    NO_OTHER_NAMES,
    Choice,
    FilePath,
    Integer,
    ListOf,
    Number,
    setting,
)
from pstrain.project.config.mixture_sizes import MIXTURE_SIZES

MOST_COPIES = 32  # each augmented copy costs as much time and disk as the original speech
NAME_RULE = "takes letters, digits, '.', '-' and '_', and starts with a letter or digit"
_DEFAULT_DENSITIES = {"continuous": 16, "ptm": 64, "semi": 256}

# The plain values, which hold where neither the user nor a rule has chosen others.
_PLAIN_CEPSTRA = 13
_PLAIN_FILTERS = 25
_PLAIN_LOWER_HZ = 130
PLAIN_UPPER_HZ = 6800
NARROW_UPPER_SHARE = 7 / 16  # of a sample rate that is too low for that: 3500 Hz at 8 kHz
_PLAIN_LIFTER = 22
PLAIN_FEATURE_TYPE = "1s_c_d_dd"
_PLAIN_PASSES = 10
_PLAIN_FRAMES_PER_DENSITY = 40


def is_usable_name(name: str) -> bool:
    """Return whether an experiment or a configuration can give this name to a folder."""
    return bool(re.fullmatch(r"[^\W_][\w.-]{0,59}", name))


@dataclass(frozen=True, config=NO_OTHER_NAMES)
class ProjectInfo:
    name: str = setting("The title of the model's card and of the report.", "Acoustic model")
    description: str = setting("A sentence for the card.", "")
    version: str = setting("The model's version, for the card.", "1")


@dataclass(frozen=True, config=NO_OTHER_NAMES)
class AudioSettings:
    sample_rate: Integer = setting(
        "In hertz. Higher rates are resampled. For telephone speech, setup writes 8000 here.",
        16000,
        ge=1000,
        le=limits.SAMPLE_RATE,
    )
    format: str = setting(
        "The extension of the recordings. Setup writes another here if all of them have it.", "wav"
    )
    directory: FilePath = setting("The folder of the recordings.", Path("audio"))

    def __post_init__(self) -> None:
        if not self.format.isalnum():
            raise ValueError("format takes an extension without its dot, such as wav")


@dataclass(frozen=True, config=NO_OTHER_NAMES)
class FeatureSettings:
    num_ceps: Integer | None = setting(
        "Cepstra in a frame.",
        None,
        unset="20, but no more than the filters; plain, 13",
        ge=1,
        le=limits.FILTERS,
    )
    num_filters: Integer | None = setting(
        "Mel filters.", None, unset="40; plain or narrow, 25", ge=1, le=limits.FILTERS
    )
    lower_freq: Number | None = setting(
        "Lower edge of the first filter, in hertz.", None, unset="60; plain or narrow, 130", ge=0
    )
    upper_freq: Number | None = setting(
        "Upper edge of the last filter, in hertz.",
        None,
        unset="95% of half the sample rate (7600 at 16 kHz); plain or narrow, 6800 (3500 at 8 kHz)",
        gt=0,
    )
    preemphasis: Number = setting("Pre-emphasis coefficient.", 0.97, ge=0, le=1)
    transform: Choice[Literal["dct", "legacy", "htk"]] = setting("The cosine transform.", "dct")
    lifter: Integer | None = setting(
        "Length of the sine lifter; 0 for none.", None, unset="0; plain, 22", ge=0
    )
    remove_noise: bool | None = setting(
        "Subtract steady noise from the filters.",
        None,
        unset="true if copies are degraded; otherwise, or if plain or broad, false",
    )
    dither: bool = setting("Add faint seeded noise.", False)
    agc: Choice[Literal["none", "max", "emax", "noise"]] = setting(
        "Automatic gain control for c0.", "none"
    )
    cmn: Choice[Literal["batch", "live", "none", "current", "prior"]] = setting(
        "CMN, by the mean of this utterance (batch, current) or earlier ones (live, prior).",
        "batch",
    )
    varnorm: bool = setting("Scale each utterance's cepstra to unit variance.", False)
    feature_type: str | None = setting(
        "How cepstra become vectors, as for bw -feat.",
        None,
        unset="1s_4c; plain or narrow, 1s_c_d_dd",
    )


@dataclass(frozen=True, config=NO_OTHER_NAMES)
class DictionarySettings:
    main_dict: FilePath = setting("The pronouncing dictionary.", Path("shared/dictionary.dict"))
    filler_dict: FilePath = setting("Words for silence and noises.", Path("shared/filler.dict"))
    phoneset: FilePath = setting(
        "The phones. Without this file, those of the dictionaries.", Path("shared/phoneset.txt")
    )


@dataclass(frozen=True, config=NO_OTHER_NAMES)
class CorpusSettings:
    transcription_file: FilePath = setting(
        "The text of every recording.", Path("etc/all.transcription")
    )
    audio_dir: FilePath | None = setting("Another name for audio.directory.", None)
    unknown_words: Choice[Literal["guess", "skip"]] = setting(
        "Guess how a word that the dictionary lacks is said, or skip its utterances.", "guess"
    )
    max_seconds: Number = setting(
        "A longer recording is cut into segments, or refused if no model can cut it.",
        limits.TRAINING_SECONDS,
        ge=15,
        le=limits.UTTERANCE_SECONDS,
    )


@dataclass(frozen=True, config=NO_OTHER_NAMES)
class SplitSettings:
    test_fraction: Number = setting(
        "The share of utterances kept for testing; 0 trains on all.", 0.05, ge=0, lt=1
    )
    seed: Integer = setting("Decides which utterances those are.", 42)


@dataclass(frozen=True, config=NO_OTHER_NAMES)
class LoopSettings:
    n_iterations: Integer | None = setting(
        "The most passes for each mixture size.",
        _PLAIN_PASSES,
        unset="4 if a continuous model trains on altered copies; otherwise 10",
        ge=1,
        le=1000,
    )
    min_iterations: Integer = setting("The fewest passes, unless n_iterations is lower.", 3, ge=1)
    convergence_threshold: Number = setting(
        "Stop when a pass gains no more likelihood than this.", 0.001, ge=0
    )
    abeam: Number = setting("Beam of the forward pass.", 1e-90, ge=0, le=1)
    bbeam: Number = setting("Beam of the backward pass.", 1e-10, ge=0, le=1)
    varfloor: Number = setting("Floor for variances.", 1e-4, gt=0)
    mixw_floor: Number = setting("Floor for mixture weights.", 1e-8, ge=0, lt=1)
    topn: Integer | None = setting("Gaussians of a mixture that count.", None, unset="all", ge=1)

    @property
    def max_passes(self) -> int:
        return self.n_iterations or _PLAIN_PASSES


class Copy(NamedTuple):
    """An altered copy of the training speech."""

    speed: float
    seed: int  # of its rooms, noise and clipping; 0 for none


@dataclass(frozen=True, config=NO_OTHER_NAMES)
class TrainingSettings:
    model_type: Choice[Literal["continuous", "ptm", "semi"]] = setting(
        "Gaussians for each tied state, for each phone (ptm), or shared by all (semi).",
        "continuous",
    )
    senones: Integer | None = setting(
        "Tied states of the triphones.",
        None,
        unset="600 times the square root of the hours (tripled if broad), up to 5000",
        ge=1,
        le=limits.DECODER_SENONES,
    )
    frames_per_senone: Number = setting("The fewest frames in a leaf of a decision tree.", 0, ge=0)
    compound_questions: bool = setting("Let a tree combine questions at one node.", True)
    densities: Integer | None = setting(
        "Gaussians in a mixture of pstrain train's model.",
        None,
        unset="16; for ptm 64, and for semi 256",
        ge=1,
        le=4096,
    )
    frames_per_density: Number | None = setting(
        "A state gets at most one Gaussian for this many frames; 0 fills every mixture.",
        None,
        unset="40; for a sparse corpus, 40 more for each altered copy",
        ge=0,
    )
    variance_prior: Number = setting(
        "Frames' worth of the pooled variance to blend into each variance.", 40, ge=0, le=1e9
    )
    states: Integer = setting("States in a phone.", 3, ge=1, le=limits.DECODER_STATES_PER_PHONE)
    skip_states: bool = setting("Let a path jump over a state.", False)
    whole_phone_passes: Integer = setting(
        "First passes in which a phone's states are tied, so that its boundaries cannot drift.",
        8,
        ge=0,
        le=1000,
    )
    lda_dimension: Integer | None = setting(
        "Values kept after LDA and MLLT; 0 for neither. Any value makes the features plain.",
        None,
        unset="45 for a continuous model; otherwise 0",
        ge=0,
    )
    speeds: ListOf[Annotated[Number, Field(ge=0.5, le=2)]] | None = setting(
        "The speeds of the copies, in turn; 1 for no change.",
        None,
        unset="0.85 to 1.15 for three or more speakers, or else 0.96 to 1.04; for ptm and semi, 1",
    )
    copies: Integer | None = setting(
        "Altered copies of the speech that the tied models also train on.",
        None,
        unset="8 divided by the hours, from 2 to 6; for ptm and semi, one for each of speeds",
        ge=0,
        le=MOST_COPIES,
    )
    degraded_share: Number | None = setting(
        "The share of the copies that get rooms, noise and clipping.",
        None,
        unset="1; for a broad or sparse corpus 0.5, and for ptm and semi 0",
        ge=0,
        le=1,
    )
    ignore_level: bool = setting("Have LDA ignore the level of the microphone.", True)
    noises: FilePath | None = setting("A folder of noises, in place of synthetic ones.", None)
    rooms: FilePath | None = setting(
        "A folder of impulse responses, in place of synthetic ones.", None
    )
    for_grammars: bool | None = setting(
        "Let a word's first phone ignore the word before.",
        None,
        unset="true for a continuous model of under 1,000 words; otherwise false",
    )
    variance_scale: Number | None = setting(
        "Widen the finished Gaussians, so that default beams prune less.",
        None,
        unset="1.2; for a broad corpus, ptm and semi, 1",
        ge=1,
        le=10,
    )
    phone_backoff: Number = setting(
        "The weight of a Gaussian of its base phone in each senone of 8 or more.", 0.05, ge=0, lt=1
    )
    multipron: bool = setting("Weigh all pronunciations of a word, not only the first.", True)
    optional_silence: bool = setting("Allow a pause between any two words.", True)
    decoder_contexts: bool = setting(
        "Train one-phone words with silence on their right, as PocketSphinx decodes them.", True
    )
    convergence: Choice[Literal["relative", "absolute"]] = setting(
        "Whether convergence_threshold is a share of the log likelihood, or a gain per frame.",
        "relative",
    )
    # The last try forces a path to the end, which can be absurd unless the beam is very wide.
    retry_beam_factor: ListOf[Annotated[Number, Field(ge=1)]] = setting(
        "If alignment fails, retry with the beam widened by each factor; 1 for no retry.",
        (1e10, 1e200),
    )
    max_skip_fraction: Number = setting(
        "Stop if a larger share of utterances is skipped for unknown words, or fails in a pass.",
        0.25,
        ge=0,
        le=1,
    )
    screen_transcripts: bool = setting(
        "Set aside utterances whose text does not fit their speech, and stop if most do not.", True
    )
    stop_at_phone_error_rate: Number | None = setting(
        "Hold out some training utterances, and end a loop once they reach this rate.",
        None,
        ge=0,
        le=1,
    )
    ci: LoopSettings = setting("Passes of the context-independent models.", LoopSettings())
    untied: LoopSettings = setting("Passes of the untied triphones.", LoopSettings(topn=1))
    tied: LoopSettings = setting(
        "Passes of the tied triphones.", LoopSettings(n_iterations=None, mixw_floor=1e-5)
    )

    def __post_init__(self) -> None:
        if self.continuous and self.n_density not in MIXTURE_SIZES:
            sizes = ", ".join(map(str, MIXTURE_SIZES))
            raise ValueError(f"densities of a continuous model takes one of {sizes}")

    @property
    def continuous(self) -> bool:
        return self.model_type == "continuous"

    @property
    def n_density(self) -> int:
        return self.densities or _DEFAULT_DENSITIES[self.model_type]

    @property
    def least_frames_per_density(self) -> float:
        if self.frames_per_density is None:
            return _PLAIN_FRAMES_PER_DENSITY
        return self.frames_per_density

    def altered_copies(self) -> list[Copy]:
        """Return the copies, without those that would only repeat the original or each other."""
        speeds = self.speeds or (1,)
        share = self.degraded_share or 0
        made = []
        for index in range(len(speeds) if self.copies is None else self.copies):
            # The degraded copies are spread evenly. Each has its number for a seed.
            number = index + 1
            is_degraded = int(number * share) > int(index * share)
            made.append(Copy(speeds[index % len(speeds)], number if is_degraded else 0))
        return [copy for copy in dict.fromkeys(made) if copy != Copy(speed=1, seed=0)]

    @property
    def leaves_choices(self) -> bool:
        """Return whether rules choose the model's size, its features or its speeds."""
        return self.continuous and None in (self.senones, self.lda_dimension, self.speeds)


@dataclass(frozen=True, config=NO_OTHER_NAMES)
class ExperimentSettings:
    directory: FilePath = setting("The folder of the experiments.", Path("experiments"))
    default_name: str = setting("The experiment meant without --experiment.", "default")

    def __post_init__(self) -> None:
        if not is_usable_name(self.default_name):
            raise ValueError(f"default_name {NAME_RULE}")


@dataclass(frozen=True, config=NO_OTHER_NAMES)
class Settings:
    project: ProjectInfo = setting("What the model is called.", ProjectInfo())
    audio: AudioSettings = setting("The recordings.", AudioSettings())
    features: FeatureSettings = setting("The front end.", FeatureSettings())
    dictionary: DictionarySettings = setting("Words and phones.", DictionarySettings())
    corpus: CorpusSettings = setting("The text.", CorpusSettings())
    split: SplitSettings = setting("Training and test sets.", SplitSettings())
    training: TrainingSettings = setting("The model, and how it is trained.", TrainingSettings())
    experiments: ExperimentSettings = setting("Where results go.", ExperimentSettings())

    def __post_init__(self) -> None:
        if self.audio.directory not in (self.audio_folder, AudioSettings().directory):
            raise ValueError("audio.directory and corpus.audio_dir differ; keep one")

    @property
    def audio_folder(self) -> Path:
        return self.corpus.audio_dir or self.audio.directory

    @property
    def top_hz(self) -> float:
        """The upper edge of the last filter, unless a rule widens the band."""
        if self.features.upper_freq is not None:
            return self.features.upper_freq
        rate = self.audio.sample_rate
        return PLAIN_UPPER_HZ if rate >= 2 * PLAIN_UPPER_HZ else rate * NARROW_UPPER_SHARE

    def filled_features(self) -> FeatureSettings:
        """Return the features, with the plain value for each setting that is still unset."""
        given = self.features
        n_filter = given.num_filters or max(_PLAIN_FILTERS, given.num_ceps or 0)
        return replace(
            given,
            num_ceps=given.num_ceps or min(_PLAIN_CEPSTRA, n_filter),
            num_filters=n_filter,
            lower_freq=_PLAIN_LOWER_HZ if given.lower_freq is None else given.lower_freq,
            upper_freq=self.top_hz,
            lifter=_PLAIN_LIFTER if given.lifter is None else given.lifter,
            remove_noise=bool(given.remove_noise),
            feature_type=PLAIN_FEATURE_TYPE if given.feature_type is None else given.feature_type,
        )
