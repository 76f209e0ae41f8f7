"""An acoustic model, as its files hold it."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pstrain.arrays import Floats, Int32, Streams
from pstrain.errors import InputError
from pstrain.formats import mdef, parameters
from pstrain.formats.mdef import ModelDef
from pstrain.hmm import codebooks


class ModelFiles(NamedTuple):
    mdef: Path
    means: Path
    variances: Path
    mixw: Path  # or a sendump
    tmat: Path

    @classmethod
    def in_folder(cls, folder: Path) -> "ModelFiles":
        mixw, sendump = folder / "mixture_weights", folder / "sendump"
        return cls(
            folder / "mdef",
            folder / "means",
            folder / "variances",
            sendump if sendump.exists() and not mixw.exists() else mixw,
            folder / "transition_matrices",
        )


@dataclass(frozen=True, eq=False)
class Hmm:
    mdef: ModelDef
    means: Streams
    variances: Streams
    mixw: Floats  # (n_senone, n_stream, n_density): counts or probabilities
    tmat: Floats  # (n_tmat, n_state, n_state + 1): likewise
    codebooks: Int32  # (n_senone,)

    @property
    def lengths(self) -> tuple[int, ...]:
        return tuple(parameters.stream_lengths(self.means))

    @property
    def n_codebook(self) -> int:
        return len(self.means[0])

    @property
    def n_density(self) -> int:
        return int(self.mixw.shape[2])


def read(files: ModelFiles, ts2cb: str | None = None) -> Hmm:
    """Read files that must agree with each other. Without `ts2cb`, their sizes give the kind."""
    definition = mdef.read(files.mdef)
    means = parameters.read_means(files.means)
    variances = parameters.read_gaussians(files.variances)
    mixw, tmat = parameters.read_mixw(files.mixw), parameters.read_tmat(files.tmat)
    n_codebook, n_density = means[0].shape[:2]
    n_state = definition.n_state
    if [stream.shape[:3] for stream in variances] != [stream.shape for stream in means]:
        raise InputError(f"does not have the shape of {files.means}", files.variances)
    for path, shape, expected in (
        (files.mixw, mixw.shape, (definition.n_senone, len(means), n_density)),
        (files.tmat, tmat.shape, (definition.n_tmat, n_state, n_state + 1)),
    ):
        if shape != expected:
            raise InputError(f"has the shape {shape}, but the model needs {expected}", path)
    if np.tril(tmat, -1).any():
        raise InputError("has a transition that leads backward", files.tmat)
    senone_codebooks = _codebooks(ts2cb, definition, n_codebook, files.means)
    return Hmm(definition, means, variances, mixw, tmat, senone_codebooks)


def _codebooks(ts2cb: str | None, definition: ModelDef, n_codebook: int, means: Path) -> Int32:
    kind = codebooks.kind_of(n_codebook, definition)
    if not (ts2cb := ts2cb or kind):
        cause = (
            f"its {n_codebook} codebooks fit no kind of model with {definition.n_senone} senones"
        )
        raise InputError(cause, means)
    n_wanted, senone_codebooks = codebooks.senone_codebooks(ts2cb, definition)
    if n_wanted != n_codebook:
        hint = f"; this model is {kind}" if kind else ""
        raise InputError(
            f"has {n_codebook} codebooks, but -ts2cbfn {ts2cb} needs {n_wanted}{hint}", means
        )
    return senone_codebooks
