"""An acoustic model: the names of its files, and its parameters in memory.

A senone is a tied HMM state. Each senone has mixture weights over one codebook, which is a set of
Gaussians that several senones may share.
"""

import itertools
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pstrain.arrays import Floats, Int32, Streams
from pstrain.errors import InputError
from pstrain.formats.model import mdef, parameters
from pstrain.formats.model.mdef import ModelDef
from pstrain.frontend import encoder
from pstrain.frontend.features import VectorConfig
from pstrain.hmm import tempering
from pstrain.hmm.model_kinds import CONTINUOUS, KINDS, PTM, SEMI
from pstrain.hmm.tempering import MixtureParameters, Tempering

MDEF = "mdef"
FILLERS = "noisedict"
FEAT_PARAMS = "feat.params"
SENDUMP = "sendump"  # the mixture weights in PocketSphinx's compact form
FEATURE_TRANSFORM = "feature_transform"
CODEBOOK_MAP = "senmgau"
_MIXTURE_WEIGHTS = "mixture_weights"
PARAMETERS = ("means", "variances", _MIXTURE_WEIGHTS, "transition_matrices")
# A decoder loads any of these files that it finds in a model's folder.
DECODER_FILES = (
    MDEF,
    *PARAMETERS,
    FILLERS,
    FEAT_PARAMS,
    FEATURE_TRANSFORM,
    SENDUMP,
    CODEBOOK_MAP,
    "kdtrees",
    *encoder.FOLDER_FILES,
)


def weights_file(named: Path) -> Path:
    """Return the file from which to read a model's mixture weights.

    This is normally the path `named`. But if `named` is a `mixture_weights` file that does not
    exist, and its folder has a `sendump` file (PocketSphinx's compact form of the weights), that
    file is used.
    """
    sendump = named.parent / SENDUMP
    is_missing = named.name == _MIXTURE_WEIGHTS and not named.exists()
    return sendump if is_missing and sendump.exists() else named


class ModelPaths(NamedTuple):
    """The paths of a model's definition and parameters."""

    mdef: Path
    means: Path
    variances: Path
    mixture_weights: Path  # or a sendump, for reading
    transition_matrices: Path
    n_density: int = 1  # Gaussians in each mixture; a recipe needs this before the files exist

    @classmethod
    def at(cls, folder: Path, mdef: Path, n_density: int = 1) -> "ModelPaths":
        """Return the paths of a model with parameter files in `folder` and definition `mdef`."""
        means, variances, weights, transitions = (folder / name for name in PARAMETERS)
        return cls(mdef, means, variances, weights, transitions, n_density)

    @classmethod
    def in_folder(cls, folder: Path) -> "ModelPaths":
        """Return the paths of a model whose definition and parameter files are all in `folder`.

        If the folder has no `mixture_weights` file but has a `sendump`, the weights are read from
        that.
        """
        paths = cls.at(folder, folder / MDEF)
        return paths._replace(mixture_weights=weights_file(paths.mixture_weights))

    def moved(self, folder: Path) -> "ModelPaths":
        """Return a copy with the parameter files in `folder`. The model definition's path stays."""
        return self.at(folder, self.mdef, self.n_density)

    @property
    def folder(self) -> Path:
        return self.means.parent

    @property
    def parameters(self) -> tuple[Path, ...]:
        """The paths of the means, variances, mixture weights and transition matrices."""
        return self[1:5]


@dataclass(frozen=True, eq=False)
class Hmm:
    """An acoustic model in memory: the model definition and the parameters of all its HMMs."""

    mdef: ModelDef
    means: Streams
    variances: Streams
    mixw: Floats  # (n_senone, n_stream, n_density): counts or probabilities
    tmat: Floats  # (n_tmat, n_state, n_state + 1): counts or probabilities
    codebooks: Int32  # (n_senone,): the codebook that each senone uses

    @property
    def lengths(self) -> tuple[int, ...]:
        """The number of values in each feature stream."""
        return tuple(parameters.stream_lengths(self.means))

    @property
    def n_codebook(self) -> int:
        return len(self.means[0])

    @property
    def n_density(self) -> int:
        return int(self.mixw.shape[2])

    @property
    def is_continuous(self) -> bool:
        """Whether each senone has a codebook of its own, with the same number."""
        return np.array_equal(self.codebooks, np.arange(self.n_codebook))

    @property
    def mixtures(self) -> MixtureParameters:
        return MixtureParameters(self.variances, self.mixw)

    def tempered(self, how: Tempering | None) -> "Hmm":
        """Return this trained model in the form that is stored for the decoder."""
        return replace(self, **tempering.applied(self.mixtures, how)._asdict())

    def untempered(self, how: Tempering | None) -> "Hmm":
        """Return this stored model as it was trained. This is the reverse of `tempered`."""
        return replace(self, **tempering.undone(self.mixtures, how)._asdict())

    def check_streams(self, vectors: VectorConfig, path: Path | None = None) -> None:
        """Raise `InputError` unless the feature streams have the lengths that the model needs.

        The message says which setting of feat.params to change.
        """
        lengths = self.lengths
        if lengths == vectors.lengths:
            return
        if sum(lengths) == sum(vectors.lengths):
            bounds = itertools.pairwise(itertools.accumulate(lengths, initial=0))
            spec = "/".join(f"{first}-{end - 1}" for first, end in bounds)
            advice = f"it needs -svspec {spec}" if len(lengths) > 1 else "it needs no -svspec"
        elif lengths == VectorConfig("s2_4x").lengths:
            advice = "it needs -feat s2_4x"
        else:
            advice = "check -feat, -ceplen, -lda and -ldadim against its feat.params"
        raise InputError(
            f"the features have streams of {list(vectors.lengths)} values, "
            f"but the model has {list(lengths)}; {advice}",
            path,
        )


def read(paths: ModelPaths, ts2cb: str | None = None) -> Hmm:
    """Read a model as it was trained. The arguments are those of `read_as_stored`."""
    stored, how = read_as_stored(paths, ts2cb)
    return stored.untempered(how)


def read_as_stored(paths: ModelPaths, ts2cb: str | None = None) -> tuple[Hmm, Tempering | None]:
    """Read a model's files, check that they agree with each other, and say how they are tempered.

    `ts2cb` is a kind of model, such as ".cont.", or the path of a senone-to-codebook map. If it is
    None, the kind is inferred from the number of codebooks.
    """
    definition = mdef.read(paths.mdef)
    means = parameters.read_means(paths.means)
    variances = parameters.read_gaussians(paths.variances)
    mixw = parameters.read_mixw(paths.mixture_weights)
    tmat = parameters.read_tmat(paths.transition_matrices)
    n_codebook, n_density = means[0].shape[:2]
    n_state = definition.n_state
    if [stream.shape[:3] for stream in variances] != [stream.shape for stream in means]:
        raise InputError(f"does not have the shape of {paths.means}", paths.variances)
    for path, shape, expected in (
        (paths.mixture_weights, mixw.shape, (definition.n_senone, len(means), n_density)),
        (paths.transition_matrices, tmat.shape, (definition.n_tmat, n_state, n_state + 1)),
    ):
        if shape != expected:
            raise InputError(f"has the shape {shape}, but the model needs {expected}", path)
    if np.tril(tmat, -1).any():
        raise InputError("has a transition that leads backward", paths.transition_matrices)
    codebook_of = _codebooks(ts2cb, definition, n_codebook, paths.means)
    stored = Hmm(definition, means, variances, mixw, tmat, codebook_of)
    return stored, tempering.stated_in(paths.variances, stored.mixtures)


def write_parameters(paths: ModelPaths, stored: Hmm, how: Tempering | None) -> None:
    """Write a model's four parameter files. `how` says how `stored` has been tempered."""
    parameters.write_gaussians(paths.means, stored.means)
    tempering.write(stored.mixtures, how, paths.variances, paths.mixture_weights)
    parameters.write_tmat(paths.transition_matrices, stored.tmat)


def _codebooks(ts2cb: str | None, definition: ModelDef, n_codebook: int, means: Path) -> Int32:
    """Return the index of each senone's codebook.

    `n_codebook` is the number of codebooks in the file `means`. Raise InputError if the kind of
    model or the map `ts2cb` needs another number.
    """
    kind = {1: SEMI, definition.n_phone: PTM, definition.n_senone: CONTINUOUS}.get(n_codebook)
    ts2cb = ts2cb or kind
    if not ts2cb:
        cause = (
            f"has {n_codebook} codebooks, which does not fit any kind of model "
            f"with {definition.n_senone} senones"
        )
        raise InputError(cause, means)
    n_wanted, codebook_of = senone_codebooks(ts2cb, definition)
    if n_wanted != n_codebook:
        hint = f"; this model is {kind}" if kind else ""
        raise InputError(f"has {n_codebook} codebooks, but {ts2cb} needs {n_wanted}{hint}", means)
    return codebook_of


def senone_codebooks(ts2cb: str, mdef: ModelDef) -> tuple[int, Int32]:
    """Return the number of codebooks, and the codebook that each senone uses.

    `ts2cb` is a kind of model, such as ".cont.", or the path of a senone-to-codebook map.
    """
    if ts2cb == CONTINUOUS:
        return mdef.n_senone, np.arange(mdef.n_senone, dtype=np.int32)
    if ts2cb == SEMI:
        return 1, np.zeros(mdef.n_senone, np.int32)
    if ts2cb == PTM:
        return mdef.n_phone, mdef.senone_phone
    path = Path(ts2cb)
    if not path.is_file():
        kinds = ", ".join(KINDS)
        raise InputError(f"{ts2cb} is neither a kind of model ({kinds}) nor a codebook map")
    n_codebook, codebooks = parameters.read_map(path)
    if len(codebooks) != mdef.n_senone:
        raise InputError(f"maps {len(codebooks)} senones, but the model has {mdef.n_senone}", path)
    return n_codebook, codebooks
