"""What the stages are told. Paths are relative to the project, unless they lie outside it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePath
from typing import NamedTuple

from pstrain.corpus.verify import CorpusFiles
from pstrain.frontend.failures import Remedies
from pstrain.runner.step import Flags

CONTINUOUS, SEMI, PTM = ".cont.", ".semi.", ".ptm."


@dataclass(frozen=True)
class AudioOptions:
    folder: PurePath
    extension: str = "wav"
    flags: Flags = field(default_factory=dict)  # for sphinx_fe, such as raw and resample
    remedies: Remedies = field(default_factory=dict)  # in the terms of the driver's settings


@dataclass(frozen=True)
class FeatureSet:
    """Where the cepstra are, how they are made, and how they become feature vectors."""

    folder: PurePath
    extension: str
    front_end: Mapping[str, str]  # sphinx_fe's flags, without their dashes
    vectors: Mapping[str, str]  # feat, ceplen, agc, cmn, varnorm, svspec and the like
    decoder: Mapping[str, str] = field(default_factory=dict)  # more for feat.params
    transform: Path | None = None
    n_dimension: int | None = None  # the rows of `transform` that are used
    # Extraction fills these in.
    digest: str | None = None
    mean: str | None = None  # the mean cepstrum, as -cmninit takes it
    n_frame: int = 0

    def flags(self) -> Flags:
        place: Flags = {"cepdir": self.folder, "cepext": self.extension}
        return {**place, **self.vectors, "lda": self.transform, "ldadim": self.n_dimension}


@dataclass(frozen=True)
class Topology:
    """The kind of model."""

    kind: str = CONTINUOUS
    n_state: int = 3
    skips: bool = False
    n_stream: int = 1
    full_covariance: bool = False


@dataclass(frozen=True)
class TrainingData:
    corpus: CorpusFiles
    features: FeatureSet
    design: Topology = Topology()
    multipron: bool = True  # whether every pronunciation of a word is trained

    def on(self, corpus: CorpusFiles) -> "TrainingData":
        return replace(self, corpus=corpus)

    def transformed(self, transform: Path, n_dimension: int | None) -> "TrainingData":
        features = replace(self.features, transform=transform, n_dimension=n_dimension)
        return replace(self, features=features)


@dataclass(frozen=True)
class TrainingOptions:
    """One training loop."""

    most: int = 10
    least: int = 1
    threshold: float = 0.1  # the least gain in log likelihood per frame that is worth a pass
    relative: bool = False  # whether `threshold` is a share of that likelihood
    abeam: float = 1e-90
    bbeam: float = 1e-10
    varfloor: float = 1e-4
    mixw_floor: float = 1e-8
    tmat_floor: float = 1e-4
    topn: int | None = None  # None scores every density
    retry: tuple[float, ...] = (1e10,)
    max_skipped: float = 0.25
    keep_unseen: bool = False  # whether a Gaussian with no frames keeps its values, or gets zeros
    # Further flags. The variances of a first pass cannot be taken about its poor means.
    first_bw: Flags = field(default_factory=lambda: {"2passvar": False})
    bw: Flags = field(default_factory=dict)
    norm: Flags = field(default_factory=dict)
    inc_comp: Flags = field(default_factory=dict)


def name_of(model_folder: Path) -> str:
    """A project keeps each model in NAME/model/hmm."""
    is_nested = model_folder.parts[-2:] in (("model", "hmm"), ("model", "flat"))
    return model_folder.parts[-3] if is_nested else model_folder.name


class ModelPaths(NamedTuple):
    mdef: Path
    means: Path
    variances: Path
    mixture_weights: Path
    transition_matrices: Path
    n_density: int

    @classmethod
    def at(cls, folder: Path, mdef: Path, n_density: int) -> "ModelPaths":
        names = "means", "variances", "mixture_weights", "transition_matrices"
        means, variances, weights, transitions = (folder / name for name in names)
        return cls(mdef, means, variances, weights, transitions, n_density)

    def moved(self, folder: Path) -> "ModelPaths":
        return self.at(folder, self.mdef, self.n_density)

    @property
    def folder(self) -> Path:
        return self.means.parent

    @property
    def parameters(self) -> tuple[Path, ...]:
        return self.means, self.variances, self.mixture_weights, self.transition_matrices

    def flags(self, prefix: str = "") -> Flags:
        names = (prefix + name for name in ("meanfn", "varfn", "mixwfn", "tmatfn"))
        return dict(zip(names, self.parameters, strict=True))
