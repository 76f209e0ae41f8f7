"""The settings of etc/config.yaml. Its template and docs/settings.md are made from these."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from pstrain import limits
from pstrain.formats.yaml_file import setting

MIXTURE_SIZES = (1, 2, 4, 8, 16, 32)
NAME_RULE = "takes letters, digits, '.', '-' and '_', and starts with a letter or digit"
_DEFAULT_DENSITIES = {"continuous": 16, "ptm": 64, "semi": 256}


def is_usable_name(name: str) -> bool:
    """Return whether an experiment or a configuration can give this name to a folder."""
    return bool(re.fullmatch(r"[^\W_][\w.-]{0,59}", name))


@dataclass(frozen=True)
class ProjectInfo:
    name: str = setting("The title of the model's card and of the report.", "Acoustic model")
    description: str = setting("A sentence for the card.", "")
    version: str = setting("The model's version, for the card.", "1")


@dataclass(frozen=True)
class AudioSettings:
    sample_rate: int = setting(
        "In hertz. Audio at a higher rate is resampled.", 16000, ge=1000, le=limits.SAMPLE_RATE
    )
    format: str = setting("The extension of the recordings, such as wav or flac.", "wav")
    directory: Path = setting("The folder of the recordings.", Path("audio"))

    def __post_init__(self) -> None:
        if not self.format.isalnum():
            raise ValueError("format takes an extension without its dot, such as wav")


@dataclass(frozen=True)
class FeatureSettings:
    num_ceps: int = setting("Cepstra in a frame.", 13, ge=1, le=limits.FILTERS)
    num_filters: int = setting("Mel filters.", 25, ge=1, le=limits.FILTERS)
    lower_freq: float = setting("Lower edge of the first filter, in hertz.", 130, ge=0)
    upper_freq: float = setting("Upper edge of the last filter, in hertz.", 6800, gt=0)
    preemphasis: float = setting("Pre-emphasis coefficient.", 0.97, ge=0, le=1)
    transform: Literal["dct", "legacy", "htk"] = setting("The cosine transform.", "dct")
    lifter: int = setting("Length of the sine lifter; 0 for none.", 22, ge=0)
    remove_noise: bool = setting(
        "Subtract steady noise from the filters. Unless it is set, a rule may.", False
    )
    dither: bool = setting("Add faint seeded noise.", False)
    agc: Literal["none", "max", "emax", "noise"] = setting("Automatic gain control for c0.", "none")
    cmn: Literal["batch", "live", "none", "current", "prior"] = setting(
        "CMN, by the mean of this utterance (batch, current) or earlier ones (live, prior).",
        "batch",
    )
    varnorm: bool = setting("Scale each utterance's cepstra to unit variance.", False)
    feature_type: str = setting("How cepstra become vectors, as for bw -feat.", "1s_c_d_dd")


@dataclass(frozen=True)
class DictionarySettings:
    main_dict: Path = setting("The pronouncing dictionary.", Path("shared/dictionary.dict"))
    filler_dict: Path = setting("Words for silence and noises.", Path("shared/filler.dict"))
    phoneset: Path = setting(
        "The phones. Without this file, those of the dictionaries.", Path("shared/phoneset.txt")
    )


@dataclass(frozen=True)
class CorpusSettings:
    transcription_file: Path = setting(
        "The text of every recording.", Path("etc/all.transcription")
    )
    audio_dir: Path | None = setting("Another name for audio.directory.", None)
    unknown_words: Literal["guess", "skip"] = setting(
        "Guess how a word that the dictionary lacks is said, or skip its utterances.", "guess"
    )
    max_seconds: float = setting(
        "A longer recording is cut into segments, or refused if no model can cut it.",
        limits.TRAINING_SECONDS,
        ge=15,
        le=limits.UTTERANCE_SECONDS,
    )


@dataclass(frozen=True)
class SplitSettings:
    test_fraction: float = setting(
        "The share of utterances kept for testing; 0 trains on all.", 0.05, ge=0, lt=1
    )
    seed: int = setting("Decides which utterances those are.", 42)


@dataclass(frozen=True)
class LoopSettings:
    n_iterations: int = setting("The most passes for each mixture size.", 10, ge=1, le=1000)
    min_iterations: int = setting("The fewest passes, unless n_iterations is lower.", 3, ge=1)
    convergence_threshold: float = setting(
        "Stop when a pass gains no more likelihood than this.", 0.001, ge=0
    )
    abeam: float = setting("Beam of the forward pass.", 1e-90, ge=0, le=1)
    bbeam: float = setting("Beam of the backward pass.", 1e-10, ge=0, le=1)
    varfloor: float = setting("Floor for variances.", 1e-4, gt=0)
    mixw_floor: float = setting("Floor for mixture weights.", 1e-8, ge=0, lt=1)
    topn: int | None = setting("Gaussians of a mixture that count; unset, all.", None, ge=1)


class Copy(NamedTuple):
    """An altered copy of the training speech."""

    speed: float
    seed: int  # of its rooms, noise and clipping; 0 for none


@dataclass(frozen=True)
class TrainingSettings:
    model_type: Literal["continuous", "ptm", "semi"] = setting(
        "Gaussians for each tied state, for each phone (ptm), or shared by all (semi).",
        "continuous",
    )
    senones: int | None = setting(
        "Tied states of the triphones. Unset, they suit the speech: see accuracy.md.",
        None,
        ge=1,
        le=limits.DECODER_SENONES,
    )
    frames_per_senone: float = setting("The fewest frames in a leaf of a decision tree.", 0, ge=0)
    compound_questions: bool = setting("Let a tree combine questions at one node.", True)
    densities: int | None = setting(
        "Gaussians in a mixture of pstrain train's model; unset, 16 (ptm 64, semi 256).",
        None,
        ge=1,
        le=4096,
    )
    frames_per_density: float = setting(
        "A state gets at most one Gaussian for this many frames; 0 fills every mixture.", 40, ge=0
    )
    variance_prior: float = setting(
        "Frames' worth of the pooled variance to blend into each variance.", 40, ge=0, le=1e9
    )
    states: int = setting("States in a phone.", 3, ge=1, le=limits.DECODER_STATES_PER_PHONE)
    skip_states: bool = setting("Let a path jump over a state.", False)
    whole_phone_passes: int = setting(
        "First passes in which a phone's states are tied, so that its boundaries cannot drift.",
        8,
        ge=0,
        le=1000,
    )
    lda_dimension: int | None = setting(
        "Values kept after LDA and MLLT; 0 for neither. Unset, rules choose the features too.",
        None,
        ge=0,
    )
    speeds: tuple[float, ...] | None = setting(
        "The speeds of the copies, in turn; 1 for no change. Unset, they suit the speakers.",
        None,
        ge=0.5,
        le=2,
    )
    copies: int | None = setting(
        "Altered copies of the speech that the tied models also train on; unset, 2 to 6.",
        None,
        ge=0,
        le=32,
    )
    degraded_share: float | None = setting(
        "The share of the copies that get rooms, noise and clipping; unset, a half or all.",
        None,
        ge=0,
        le=1,
    )
    ignore_level: bool = setting("Have LDA ignore the level of the microphone.", True)
    noises: Path | None = setting("A folder of noises, in place of synthetic ones.", None)
    rooms: Path | None = setting("A folder of impulse responses, in place of synthetic ones.", None)
    for_grammars: bool | None = setting(
        "Let a word's first phone ignore the word before; unset, if there are under 1,000 words.",
        None,
    )
    variance_scale: float | None = setting(
        "Widen the finished Gaussians, so that default beams prune less; unset, by 1 or 1.2.",
        None,
        ge=1,
        le=10,
    )
    phone_backoff: float = setting(
        "The weight of a Gaussian of its base phone in each senone of 8 or more.", 0.05, ge=0, lt=1
    )
    multipron: bool = setting("Weigh all pronunciations of a word, not only the first.", True)
    optional_silence: bool = setting("Allow a pause between any two words.", True)
    decoder_contexts: bool = setting(
        "Train one-phone words with silence on their right, as PocketSphinx decodes them.", True
    )
    convergence: Literal["relative", "absolute"] = setting(
        "Whether convergence_threshold is a share of the log likelihood, or a gain per frame.",
        "relative",
    )
    # The last try forces a path to the end, which can be absurd unless the beam is very wide.
    retry_beam_factor: tuple[float, ...] = setting(
        "If alignment fails, retry with the beam widened by each factor; 1 for no retry.",
        (1e10, 1e200),
        ge=1,
    )
    max_skip_fraction: float = setting(
        "Stop if a larger share of utterances is skipped for unknown words, or fails in a pass.",
        0.25,
        ge=0,
        le=1,
    )
    screen_transcripts: bool = setting(
        "Set aside utterances whose text does not fit their speech, and stop if most do not.", True
    )
    stop_at_phone_error_rate: float | None = setting(
        "Hold out some training utterances, and end a loop once they reach this rate.",
        None,
        ge=0,
        le=1,
    )
    ci: LoopSettings = setting("Passes of the context-independent models.", LoopSettings())
    untied: LoopSettings = setting("Passes of the untied triphones.", LoopSettings(topn=1))
    tied: LoopSettings = setting("Passes of the tied triphones.", LoopSettings(mixw_floor=1e-5))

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

    def altered_copies(self) -> list[Copy]:
        """Return the copies, without those that would only repeat the original or each other."""
        speeds, share = self.speeds or (1,), self.degraded_share or 0
        made = (
            Copy(speeds[n % len(speeds)], (n + 1) * (int((n + 1) * share) > int(n * share)))
            for n in range(len(speeds) if self.copies is None else self.copies)
        )
        return [copy for copy in dict.fromkeys(made) if copy != (1, 0)]

    @property
    def leaves_choices(self) -> bool:
        """Return whether rules choose the model's size, its features or its speeds."""
        return self.continuous and None in (self.senones, self.lda_dimension, self.speeds)


@dataclass(frozen=True)
class ExperimentSettings:
    directory: Path = setting("The folder of the experiments.", Path("experiments"))
    default_name: str = setting("The experiment meant without --experiment.", "default")

    def __post_init__(self) -> None:
        if not is_usable_name(self.default_name):
            raise ValueError(f"default_name {NAME_RULE}")


@dataclass(frozen=True)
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
        return self.features.upper_freq
