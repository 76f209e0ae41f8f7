"""The settings of a project's etc/config.yaml, as pydantic dataclasses.

The template of that file and docs/settings.md are generated from these declarations. A setting that
depends on the corpus is None until a rule in recipe.py chooses its value. The order of the fields
is part of the digests that tell whether a training step must run again.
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
ENCODER_DENSITIES = 4

# The plain values. They are used where neither the user nor a rule has chosen a value.
_PLAIN_CEPSTRA = 13
_PLAIN_FILTERS = 25
_PLAIN_LOWER_HZ = 130
PLAIN_UPPER_HZ = 6800
NARROW_UPPER_SHARE = 7 / 16  # of the sample rate, if 6800 Hz is too high: 3500 Hz at 8 kHz
_PLAIN_LIFTER = 22
PLAIN_FEATURE_TYPE = "1s_c_d_dd"
_PLAIN_PASSES = 10
_PLAIN_FRAMES_PER_DENSITY = 40
_PLAIN_VARIANCE_PRIOR = 40


def is_usable_name(name: str) -> bool:
    """Return whether a name of an experiment or a configuration is safe in a folder's name."""
    return bool(re.fullmatch(r"[^\W_][\w.-]{0,59}", name))


@dataclass(frozen=True, config=NO_OTHER_NAMES)
class ProjectInfo:
    name: str = setting("The title of the model's card and of the report.", "Acoustic model")
    description: str = setting(
        "A sentence that describes the model, for its card (the README.md beside it).", ""
    )
    version: str = setting("The model's version, for the card.", "1")


@dataclass(frozen=True, config=NO_OTHER_NAMES)
class AudioSettings:
    sample_rate: Integer = setting(
        "The model's sample rate, in hertz. Audio at a higher rate is resampled. For "
        "telephone speech, setup writes 8000 here.",
        16000,
        ge=1000,
        le=limits.SAMPLE_RATE,
    )
    format: str = setting(
        "The file extension of the recordings. If they all have another, such as flac, "
        "setup writes it here.",
        "wav",
    )
    directory: FilePath = setting("The folder of the recordings.", Path("audio"))

    def __post_init__(self) -> None:
        if not self.format.isalnum():
            raise ValueError("format takes an extension without its dot, such as wav")


@dataclass(frozen=True, config=NO_OTHER_NAMES)
class FeatureSettings:
    num_ceps: Integer | None = setting(
        "The number of cepstra in a frame.",
        None,
        unset="20, or 26 if large, but no more than num_filters; 13 if plain",
        ge=1,
        le=limits.FILTERS,
    )
    num_filters: Integer | None = setting(
        "The number of mel filters.",
        None,
        unset="40; 25 if plain or narrow",
        ge=1,
        le=limits.FILTERS,
    )
    lower_freq: Number | None = setting(
        "Lower edge of the first filter, in hertz.", None, unset="60; 130 if plain or narrow", ge=0
    )
    upper_freq: Number | None = setting(
        "Upper edge of the last filter, in hertz.",
        None,
        unset="95% of half the sample rate (7600 at 16 kHz); 6800 if plain or narrow (3500 at 8 "
        "kHz)",
        gt=0,
    )
    preemphasis: Number = setting("Pre-emphasis coefficient.", 0.97, ge=0, le=1)
    transform: Choice[Literal["dct", "legacy", "htk"]] = setting(
        "The kind of cosine transform that turns filter energies into cepstra.", "dct"
    )
    lifter: Integer | None = setting(
        "Length of the sine lifter; 0 for none.", None, unset="0; 22 if plain", ge=0
    )
    remove_noise: bool | None = setting(
        "Subtract steady noise from the filter energies.",
        None,
        unset="true if any augmented copy is degraded; false otherwise, and if plain or broad",
    )
    dither: bool = setting("Add faint noise to the samples. It is the same on every run.", False)
    agc: Choice[Literal["none", "max", "emax", "noise"]] = setting(
        "Automatic gain control, which normalises the first cepstrum (c0).", "none"
    )
    cmn: Choice[Literal["batch", "live", "none", "current", "prior"]] = setting(
        "Cepstral mean normalisation. It subtracts the mean of the same utterance (batch, "
        "current), or of earlier utterances (live, prior).",
        "batch",
    )
    varnorm: bool = setting("Scale each utterance's cepstra to unit variance.", False)
    feature_type: str | None = setting(
        "How feature vectors are made from cepstra, as for bw -feat.",
        None,
        unset="1s_4c; 1s_c_d_dd if plain or narrow",
    )


@dataclass(frozen=True, config=NO_OTHER_NAMES)
class EncoderSettings:
    name: str | None = setting(
        "A pretrained speech encoder, whose output replaces the cepstra: whisper-tiny, "
        "whisper-base, whisper-small, a Whisper or wav2vec2 model on Hugging Face, or a folder.",
        None,
        unset="the model uses cepstra",
    )
    layers: ListOf[Annotated[Integer, Field(ge=1)]] | None = setting(
        "The encoder's layers, counted from 1, whose outputs are joined and then projected.",
        None,
        unset="the last layer, for Whisper with English (ARPAbet) phones; otherwise those at a "
        "half and at two thirds of the encoder's depth",
    )
    dimension: Integer | None = setting(
        "The length of a feature vector after the projection.",
        None,
        unset="48",
        ge=2,
        le=limits.DECODER_FRAME_VALUES,
    )
    lone_words: Number | None = setting(
        "For each second of speech, the projection also learns from this many words that are cut "
        "out of their sentences. That helps with commands of one word.",
        None,
        unset="0.5 if the corpus has under 300 different words; otherwise 0",
        ge=0,
        le=10,
    )

    def __post_init__(self) -> None:
        if self.dimension == 3 * _PLAIN_CEPSTRA:
            raise ValueError(
                f"dimension must not be {self.dimension}, because a decoder could then take "
                "the model for one of cepstra"
            )


@dataclass(frozen=True, config=NO_OTHER_NAMES)
class DictionarySettings:
    main_dict: FilePath = setting("The pronouncing dictionary.", Path("shared/dictionary.dict"))
    filler_dict: FilePath = setting(
        "The dictionary of filler words, which stand for silence and noises.",
        Path("shared/filler.dict"),
    )
    phoneset: FilePath = setting(
        "The list of phones. If this file is missing, the phones of the dictionaries are used.",
        Path("shared/phoneset.txt"),
    )


@dataclass(frozen=True, config=NO_OTHER_NAMES)
class CorpusSettings:
    transcription_file: FilePath = setting(
        "The file that holds the text of every recording.", Path("etc/all.transcription")
    )
    audio_dir: FilePath | None = setting("Another name for audio.directory.", None)
    unknown_words: Choice[Literal["guess", "skip"]] = setting(
        "What to do with an out-of-vocabulary word: guess its pronunciation, or skip the "
        "utterances that contain it.",
        "guess",
    )
    max_seconds: Number = setting(
        "A recording that is longer than this is cut into segments. It is refused if no "
        "model can cut it.",
        limits.TRAINING_SECONDS,
        ge=15,
        le=limits.UTTERANCE_SECONDS,
    )


@dataclass(frozen=True, config=NO_OTHER_NAMES)
class SplitSettings:
    test_fraction: Number = setting(
        "The share of the utterances that is kept for testing. With 0, all are used for training.",
        0.05,
        ge=0,
        lt=1,
    )
    seed: Integer = setting("The seed for the random choice of the test utterances.", 42)


@dataclass(frozen=True, config=NO_OTHER_NAMES)
class LoopSettings:
    """The settings of one series of Baum-Welch passes."""

    n_iterations: Integer | None = setting(
        "The largest number of Baum-Welch passes for each mixture size.",
        _PLAIN_PASSES,
        unset="3 if a continuous model trains on augmented copies; otherwise 10",
        ge=1,
        le=1000,
    )
    min_iterations: Integer = setting(
        "The smallest number of passes, unless n_iterations is lower.", 3, ge=1
    )
    convergence_threshold: Number = setting(
        "Stop when a pass improves the likelihood by no more than this. See training.convergence.",
        0.001,
        ge=0,
    )
    abeam: Number = setting("Beam of the forward pass.", 1e-90, ge=0, le=1)
    bbeam: Number = setting("Beam of the backward pass.", 1e-10, ge=0, le=1)
    varfloor: Number = setting("Floor for variances.", 1e-4, gt=0)
    mixw_floor: Number = setting("Floor for mixture weights.", 1e-8, ge=0, lt=1)
    topn: Integer | None = setting(
        "How many of a mixture's best Gaussians are used for each frame.", None, unset="all", ge=1
    )

    @property
    def max_passes(self) -> int:
        """The most Baum-Welch passes to run: `n_iterations`, or a default if that is unset."""
        return self.n_iterations or _PLAIN_PASSES


class Copy(NamedTuple):
    """How one augmented copy of the training speech is made: its speed and its random seed."""

    speed: float  # the factor of its speed perturbation
    seed: int  # for its random reverberation, noise and clipping; 0 if it is not degraded


@dataclass(frozen=True, config=NO_OTHER_NAMES)
class TrainingSettings:
    model_type: Choice[Literal["continuous", "ptm", "semi"]] = setting(
        "There is one set of Gaussians for each senone (continuous), each phone (ptm), or "
        "the whole model (semi).",
        "continuous",
    )
    senones: Integer | None = setting(
        "The number of senones, which are the tied states of the triphones.",
        None,
        unset="600 times the square root of the hours of speech, up to 5000; if broad or large, "
        "each hour counts as three",
        ge=1,
        le=limits.DECODER_SENONES,
    )
    frames_per_senone: Number = setting(
        "The smallest number of training frames in a leaf of a decision tree.", 0, ge=0
    )
    compound_questions: bool = setting(
        "Let a decision tree combine several questions at one node.", True
    )
    densities: Integer | None = setting(
        "The number of Gaussians in each mixture of the model that pstrain train builds.",
        None,
        unset="16; 32 if large, 4 with an encoder, 64 for ptm, and 256 for semi",
        ge=1,
        le=4096,
    )
    frames_per_density: Number | None = setting(
        "A state gets no more Gaussians than its number of training frames divided by "
        "this. With 0, every mixture has its full size.",
        None,
        unset="40; if sparse, 40 more for each augmented copy",
        ge=0,
    )
    variance_prior: Number | None = setting(
        "Each variance is averaged with the pooled variance, which gets the weight of "
        "this many frames.",
        None,
        unset="40; 1000000 with an encoder, if the corpus has under 300 different words",
        ge=0,
        le=1e9,
    )
    states: Integer = setting(
        "The number of HMM states in a phone.", 3, ge=1, le=limits.DECODER_STATES_PER_PHONE
    )
    skip_states: bool = setting("Allow transitions that skip a state.", False)
    whole_phone_passes: Integer = setting(
        "In this many first passes, all the states of a phone share one distribution. "
        "That keeps the phone boundaries from drifting.",
        8,
        ge=0,
        le=1000,
    )
    mapped_start_minutes: Integer = setting(
        "With less speech than this, and a dictionary in IPA or letters, the first model learns "
        "from phone times that the English model finds. With 0, it always starts flat.",
        120,
        ge=0,
    )
    lda_dimension: Integer | None = setting(
        "The length of a feature vector after LDA and MLLT. With 0, neither is used. "
        "Setting any value makes the other feature settings plain.",
        None,
        unset="45 for a continuous model of cepstra, or 60 if large; otherwise 0",
        ge=0,
    )
    speeds: ListOf[Annotated[Number, Field(ge=0.5, le=2)]] | None = setting(
        "The factors for speed perturbation. The augmented copies use them in turn. With "
        "1, the speed is not changed.",
        None,
        unset="0.85 to 1.15 for three or more speakers, and otherwise 0.96 to 1.04; 1 for ptm "
        "and semi",
    )
    copies: Integer | None = setting(
        "The number of augmented copies of the speech. The tied models train on these as "
        "well as on the original.",
        None,
        unset="8 divided by the hours of speech, but from 2 to 6; for ptm and semi, one for "
        "each value of speeds; 0 with an encoder, unless another setting of the copies is given",
        ge=0,
        le=MOST_COPIES,
    )
    degraded_share: Number | None = setting(
        "The share of the augmented copies that are degraded with reverberation, noise "
        "and clipping.",
        None,
        unset="1; 0.5 if broad or sparse; 0 for ptm and semi",
        ge=0,
        le=1,
    )
    ignore_level: bool = setting("Train LDA to ignore the recording level.", True)
    noises: FilePath | None = setting(
        "A folder of recorded noises for the degraded copies, in place of synthetic noises.", None
    )
    rooms: FilePath | None = setting(
        "A folder of room impulse responses for the degraded copies, in place of synthetic ones.",
        None,
    )
    for_grammars: bool | None = setting(
        "Make a word's first phone independent of the previous word. This suits "
        "PocketSphinx's grammar search.",
        None,
        unset="true for a continuous model if the corpus has under 1,000 different words; "
        "otherwise false",
    )
    temperature: Number | None = setting(
        "Temper a continuous model's tied triphones, so that the decoder gets log likelihoods "
        "divided by about this. Its default beams then prune less. With 1, nothing is tempered.",
        None,
        unset="1.4; 1.8 if large; 1 with an encoder",
        ge=1,
        le=limits.TEMPERATURE,
    )
    variance_scale: Number | None = setting(
        "Multiply the final variances by this. Unlike tempering, it also affects alignment and "
        "adaptation.",
        None,
        unset="1",
        ge=1,
        le=10,
    )
    phone_backoff: Number = setting(
        "In a senone with 8 or more Gaussians, the Gaussian with the smallest weight is "
        "replaced by one that models the base phone. This is its weight.",
        0.05,
        ge=0,
        lt=1,
    )
    multipron: bool = setting(
        "Train with all the pronunciations of a word, and not only the first.", True
    )
    optional_silence: bool = setting("Allow a pause between any two words.", True)
    decoder_contexts: bool = setting(
        "Train one-phone words with silence on their right, as PocketSphinx decodes them.", True
    )
    convergence: Choice[Literal["relative", "absolute"]] = setting(
        "Whether convergence_threshold is a share of the log likelihood, or a gain per frame.",
        "relative",
    )
    # The last retry forces a path to the final state. That path can be very poor unless the beam is
    # very wide, which is why the last factor is so large.
    retry_beam_factor: ListOf[Annotated[Number, Field(ge=1)]] = setting(
        "If an utterance cannot be aligned, try again with the beam widened by each of "
        "these factors in turn. With 1, there is no retry.",
        (1e10, 1e200),
    )
    max_skip_fraction: Number = setting(
        "Stop if more than this share of the utterances is skipped for out-of-vocabulary "
        "words, or cannot be aligned in a pass.",
        0.25,
        ge=0,
        le=1,
    )
    screen_transcripts: bool = setting(
        "Set aside utterances whose text does not match their speech. Stop if that is "
        "true of most utterances.",
        True,
    )
    stop_at_phone_error_rate: Number | None = setting(
        "Hold out some training utterances, and end a series of passes as soon as their "
        "phone error rate falls to this value.",
        None,
        ge=0,
        le=1,
    )
    ci: LoopSettings = setting(
        "The Baum-Welch passes that train the context-independent models.", LoopSettings()
    )
    untied: LoopSettings = setting(
        "The Baum-Welch passes that train the untied triphones.", LoopSettings(topn=1)
    )
    tied: LoopSettings = setting(
        "The Baum-Welch passes that train the tied triphones.",
        LoopSettings(n_iterations=None, mixw_floor=1e-5),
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
        """The number of Gaussians per mixture in the final model."""
        return self.densities or _DEFAULT_DENSITIES[self.model_type]

    @property
    def least_frames_per_density(self) -> float:
        """The fewest training frames for each Gaussian: `frames_per_density`, or a default."""
        if self.frames_per_density is None:
            return _PLAIN_FRAMES_PER_DENSITY
        return self.frames_per_density

    @property
    def pooled_variance_frames(self) -> float:
        """The weight of the pooled variance in smoothing: `variance_prior`, or a default."""
        return _PLAIN_VARIANCE_PRIOR if self.variance_prior is None else self.variance_prior

    def augmented_copies(self) -> list[Copy]:
        """Return the speed and the random seed of each augmented copy of the training speech.

        A copy that would be the same as the original speech, or as another copy, is left out.
        """
        speeds = self.speeds or (1,)
        share = self.degraded_share or 0
        n_copy = len(speeds) if self.copies is None else self.copies
        made = []
        for index in range(n_copy):
            # The degraded copies are spread evenly in the list. A copy's number is its seed.
            number = index + 1
            is_degraded = int(number * share) > int(index * share)
            made.append(Copy(speeds[index % len(speeds)], number if is_degraded else 0))
        return [copy for copy in dict.fromkeys(made) if copy != Copy(speed=1, seed=0)]

    @property
    def leaves_choices(self) -> bool:
        """Whether `senones`, `lda_dimension` or `speeds` is to be chosen automatically.

        That happens for a continuous model, if the user has left the setting unset.
        """
        return self.continuous and None in (self.senones, self.lda_dimension, self.speeds)


@dataclass(frozen=True, config=NO_OTHER_NAMES)
class ExperimentSettings:
    directory: FilePath = setting("The folder of the experiments.", Path("experiments"))
    default_name: str = setting(
        "The experiment that is used when --experiment is not given.", "default"
    )

    def __post_init__(self) -> None:
        if not is_usable_name(self.default_name):
            raise ValueError(f"default_name {NAME_RULE}")


@dataclass(frozen=True, config=NO_OTHER_NAMES)
class Settings:
    """All the settings of a project. Each field is a section of config.yaml."""

    project: ProjectInfo = setting("What the model is called.", ProjectInfo())
    audio: AudioSettings = setting("The recordings.", AudioSettings())
    features: FeatureSettings = setting(
        "The front end, which turns audio into feature vectors.", FeatureSettings()
    )
    encoder: EncoderSettings = setting(
        "A pretrained encoder as the front end, in place of the section features.",
        EncoderSettings(),
    )
    dictionary: DictionarySettings = setting("The files of words and phones.", DictionarySettings())
    corpus: CorpusSettings = setting(
        "The text of the recordings, and how difficult utterances are handled.", CorpusSettings()
    )
    split: SplitSettings = setting(
        "How the corpus is divided into a training set and a test set.", SplitSettings()
    )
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
        """The upper edge of the last mel filter, in hertz. Its default suits the sample rate."""
        if self.features.upper_freq is not None:
            return self.features.upper_freq
        rate = self.audio.sample_rate
        return PLAIN_UPPER_HZ if rate >= 2 * PLAIN_UPPER_HZ else rate * NARROW_UPPER_SHARE

    def for_helper_model(self, training: TrainingSettings) -> "Settings":
        """Return the settings of a small helper model, which is trained as `training` says.

        One such model finds wrong transcripts, and another labels frames for LDA. They always use
        the plain cepstra for the project's sample rate.
        """
        plain = FeatureSettings(dither=self.features.dither)
        rate = self.audio.sample_rate
        if rate < 2 * PLAIN_UPPER_HZ:  # Use the filters for telephone speech, scaled to the rate.
            plain = replace(plain, num_filters=15, lower_freq=rate / 40)
        features = replace(self, features=plain).filled_features()
        return replace(self, features=features, encoder=EncoderSettings(), training=training)

    def filled_features(self) -> FeatureSettings:
        """Return the feature settings, with a fixed fallback for each one that is still unset."""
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
