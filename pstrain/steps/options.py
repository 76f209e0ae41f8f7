"""The inputs and options that the training steps share.

A step is repeated when a hash of its inputs changes. That hash includes the names and the values of
the fields in these classes. So renaming a field makes existing projects train again.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePath

from pstrain.corpus.file_lists import CorpusFiles
from pstrain.frontend.config import FeatureConfig
from pstrain.frontend.conversion import Reading
from pstrain.frontend.encoder import EncoderFrontEnd
from pstrain.hmm.model import ModelPaths
from pstrain.hmm.model_kinds import CONTINUOUS
from pstrain.reporting.faults import Remedies
from pstrain.runner import Flags


@dataclass(frozen=True)
class AudioOptions:
    """Where the recordings are, and how they are read."""

    folder: PurePath
    extension: str = "wav"
    reading: Reading = field(default_factory=lambda: Reading("ANY", mixdown=True, resample="down"))
    # Whether to remove digital silence. This renumbers the frames, so it must be off when
    # segmentations are written.
    trims_zeros: bool = True
    remedies: Remedies = field(default_factory=dict)  # advice to show for each kind of bad audio
    degrading_seed: int = 0  # the random seed of augmentation; 0 leaves the audio unchanged
    noises: Path | None = None  # a folder of noise recordings, for augmentation
    rooms: Path | None = None  # a folder of room impulse responses, for reverberation


@dataclass(frozen=True)
class FeatureSet:
    """A folder of cepstrum files, with the feature settings that belong to them.

    The settings say how to compute cepstra from audio, and how to make feature vectors from
    cepstra.
    """

    folder: PurePath
    extension: str
    config: FeatureConfig
    # More lines for feat.params, or for decoder.params if the front end is an encoder.
    decoder_pairs: Mapping[str, str] = field(default_factory=dict)
    # The LDA or MLLT matrix. It is not in `config`, because a step must first make the file.
    transform: Path | None = None
    n_dimension: int | None = None  # how many rows of `transform` are used; None means all
    # Feature extraction fills in the remaining fields.
    digest: str | None = None  # a hash of all the cepstra
    mean: str | None = None  # the mean cepstrum, in the form of -cmninit in feat.params
    n_frame: int = 0

    @property
    def encoder(self) -> EncoderFrontEnd | None:
        """The encoder whose frames take the place of the cepstra, if there is one."""
        front_end = self.config.front_end
        return front_end if isinstance(front_end, EncoderFrontEnd) else None

    def flags(self) -> Flags:
        """Return the flags with which a program reads these cepstra and makes feature vectors."""
        place: Flags = {"cepdir": self.folder, "cepext": self.extension}
        transform: Flags = {"lda": self.transform, "ldadim": self.n_dimension}
        return {**place, **self.config.vector_values(), **transform}

    def feat_params(self) -> dict[str, str]:
        """Return the flags and values to write in the model's file feat.params.

        The decoder reads that file, so that it computes the same features as training did.
        """
        if self.encoder:
            return self.config.feat_params()
        mean = {"-cmninit": self.mean} if self.mean else {}
        return dict(sorted((mean | self.config.feat_params() | {**self.decoder_pairs}).items()))


@dataclass(frozen=True)
class Topology:
    """The structure of a model: how Gaussians are shared, and the shape of each phone's HMM."""

    kind: str = CONTINUOUS  # continuous, semi-continuous or phonetically tied mixtures (PTM)
    n_state: int = 3  # emitting states in each phone
    skips: bool = False  # whether a transition may jump over a state
    n_stream: int = 1  # feature streams
    full_covariance: bool = False


@dataclass(frozen=True)
class TrainingData:
    """The corpus and the features to train on, and the structure of the model to train."""

    corpus: CorpusFiles
    features: FeatureSet
    topology: Topology = Topology()
    multipron: bool = True  # whether every pronunciation of a word is trained

    def with_corpus(self, corpus: CorpusFiles) -> "TrainingData":
        """Return a copy of this training data that has another corpus."""
        return replace(self, corpus=corpus)

    def transformed(self, transform: Path, n_dimension: int | None) -> "TrainingData":
        """Return a copy of this training data whose features get a linear transform, such as LDA.

        `transform` is the file of the matrix. Only its first `n_dimension` rows are used, or all
        the rows if `n_dimension` is None.
        """
        features = replace(self.features, transform=transform, n_dimension=n_dimension)
        return replace(self, features=features)


@dataclass(frozen=True)
class TrainingOptions:
    """The options of one loop of Baum-Welch passes."""

    max_iterations: int = 10
    min_iterations: int = 1
    threshold: float = 0.1  # training stops when the log likelihood per frame gains no more
    relative: bool = False  # whether `threshold` is a fraction of the last log likelihood
    abeam: float = 1e-90  # the beam of the forward pass, as a probability ratio
    bbeam: float = 1e-10  # the beam of the backward pass, as a probability ratio
    varfloor: float = 1e-4  # the smallest variance
    mixw_floor: float = 1e-8  # the smallest mixture weight
    tmat_floor: float = 1e-4  # the smallest transition probability
    topn: int | None = None  # how many of a mixture's best Gaussians are used; None means all
    first_topn: int | None = None  # if given, replaces `topn` in the first pass
    retry: tuple[float, ...] = (1e10,)  # factors that widen the beam when an utterance fails
    max_skipped: float = 0.25  # the largest fraction of utterances that may fail to align
    optional_silence: bool = False  # whether silence may occur between any two words
    decoder_contexts: bool = False  # whether triphone contexts are chosen as in PocketSphinx
    viterbi: bool = False  # whether only the best path is counted
    diagonal_scoring: bool = False  # whether full covariances are scored by their diagonals
    phone_segments: Path | None = None  # a folder of phone segmentations that limit the search
    # Whether the starting means are accurate enough for the first pass to measure variances
    # around them. Later passes always measure variances around the previous means.
    good_start: bool = False
    keep_unseen: bool = False  # whether a Gaussian with no frames keeps its values, or gets zeros
    variance_prior: float = 0  # the weight, in frames, of the prior that smooths the variances
    variance_scale: float = 1  # multiplies the finished model's variances (norm's -varscale)
    backoff: float = 0  # the weight of a base-phone Gaussian in each senone (norm's -backoff)
    frames_per_density: float = 0  # the fewest frames per Gaussian that allow a split


def name_of(model_folder: Path) -> str:
    """Return the name of the model in a folder, for use in messages.

    This is usually the folder's own name. But `pstrain train` keeps a model in NAME/model/hmm or
    NAME/model/flat, and for such a path the result is NAME.
    """
    is_nested = model_folder.parts[-2:] in (("model", "hmm"), ("model", "flat"))
    return model_folder.parts[-3] if is_nested else model_folder.name


def parameter_flags(model: ModelPaths, prefix: str = "") -> Flags:
    """Return the program flags that name a model's four parameter files.

    The files hold the means, the variances, the mixture weights and the transition matrices.
    `prefix` is put before each flag's name: "in" gives -inmeanfn, for example.
    """
    names = (prefix + name for name in ("meanfn", "varfn", "mixwfn", "tmatfn"))
    return dict(zip(names, model.parameters, strict=True))
