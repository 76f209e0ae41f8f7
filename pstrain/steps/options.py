"""The typed options of the steps."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePath

from pstrain.corpus.file_lists import CorpusFiles
from pstrain.frontend.config import FeatureConfig
from pstrain.frontend.conversion import Reading
from pstrain.frontend.failures import Remedies
from pstrain.hmm.model import ModelPaths
from pstrain.hmm.model_kinds import CONTINUOUS
from pstrain.runner import Flags


@dataclass(frozen=True)
class AudioOptions:
    """Where the recordings are, and how they are read."""

    folder: PurePath
    extension: str = "wav"
    reading: Reading = field(default_factory=lambda: Reading("ANY", mixdown=True, resample="down"))
    trims_zeros: bool = True  # trimming renumbers the frames, so it does not suit segmentations
    remedies: Remedies = field(default_factory=dict)  # in the terms of the driver's settings
    degrading_seed: int = 0  # 0 leaves the audio as it is
    noises: Path | None = None  # this and the next are folders of the user's, for degrading
    rooms: Path | None = None


@dataclass(frozen=True)
class FeatureSet:
    """A folder of cepstra, with the configuration that makes them and turns them into vectors."""

    folder: PurePath
    extension: str
    config: FeatureConfig
    decoder_pairs: Mapping[str, str] = field(default_factory=dict)  # more lines for feat.params
    transform: Path | None = None  # a file that a step makes, so `config` cannot hold it yet
    n_dimension: int | None = None  # the rows of `transform` that are used
    # Extraction fills these in.
    digest: str | None = None
    mean: str | None = None  # the mean cepstrum, as feat.params has it
    n_frame: int = 0

    def flags(self) -> Flags:
        place: Flags = {"cepdir": self.folder, "cepext": self.extension}
        transform: Flags = {"lda": self.transform, "ldadim": self.n_dimension}
        return {**place, **self.config.vector_values(), **transform}

    def feat_params(self) -> dict[str, str]:
        """Return the pairs with which the decoder computes the trainer's features."""
        mean = {"-cmninit": self.mean} if self.mean else {}
        return dict(sorted((mean | self.config.feat_params() | {**self.decoder_pairs}).items()))


@dataclass(frozen=True)
class Topology:
    """The structure of a model: how its Gaussians are shared, and the shape of each phone."""

    kind: str = CONTINUOUS
    n_state: int = 3
    skips: bool = False
    n_stream: int = 1
    full_covariance: bool = False


@dataclass(frozen=True)
class TrainingData:
    """The text and features to train on, and the structure of the model that they train."""

    corpus: CorpusFiles
    features: FeatureSet
    topology: Topology = Topology()
    multipron: bool = True  # whether every pronunciation of a word is trained

    def on(self, corpus: CorpusFiles) -> "TrainingData":
        return replace(self, corpus=corpus)

    def transformed(self, transform: Path, n_dimension: int | None) -> "TrainingData":
        features = replace(self.features, transform=transform, n_dimension=n_dimension)
        return replace(self, features=features)


@dataclass(frozen=True)
class TrainingOptions:
    """The options of one loop of Baum-Welch passes."""

    max_iterations: int = 10
    min_iterations: int = 1
    threshold: float = 0.1  # the least gain in log likelihood per frame that is worth a pass
    relative: bool = False  # whether `threshold` is a share of that likelihood
    abeam: float = 1e-90
    bbeam: float = 1e-10
    varfloor: float = 1e-4
    mixw_floor: float = 1e-8
    tmat_floor: float = 1e-4
    topn: int | None = None  # None scores every density
    first_topn: int | None = None  # in the first pass, if that differs
    retry: tuple[float, ...] = (1e10,)
    max_skipped: float = 0.25
    optional_silence: bool = False
    decoder_contexts: bool = False
    viterbi: bool = False
    diagonal_scoring: bool = False  # of full covariances
    phone_segments: Path | None = None  # a folder of segmentations that limit the search
    good_start: bool = False  # whether the first pass may take variances about the old means
    keep_unseen: bool = False  # whether a Gaussian with no frames keeps its values, or gets zeros
    variance_prior: float = 0  # in frames
    variance_scale: float = 1  # this and the next are norm's, for the finished model
    backoff: float = 0
    frames_per_density: float = 0  # the fewest for which a Gaussian is split off


def name_of(model_folder: Path) -> str:
    """Return a model's name. A YAML project keeps each model in NAME/model/hmm."""
    is_nested = model_folder.parts[-2:] in (("model", "hmm"), ("model", "flat"))
    return model_folder.parts[-3] if is_nested else model_folder.name


def parameter_flags(model: ModelPaths, prefix: str = "") -> Flags:
    names = (prefix + name for name in ("meanfn", "varfn", "mixwfn", "tmatfn"))
    return dict(zip(names, model.parameters, strict=True))
