"""Smooth the mixture weights of a semi-continuous or PTM model by deleted interpolation.

The folders of counts are dealt in turn into two halves. Each context-dependent senone becomes a
blend of its own weights, its base phone's and uniform ones, in the shares with which either
half best predicts the other. The shares are listed on standard output. Context-independent
senones are blended with uniform weights in a fixed share, and stay counts.

Example:
  delint -moddeffn model/mdef -accumdirs counts1,counts2 -maxiter 4000 \\
      -mixwfn smoothed/mixture_weights
"""

import logging

import numpy as np

from pstrain.arrays import Float64
from pstrain.cli import REQUIRED, Arguments, Flag, Program, kinds
from pstrain.cli.output import echo
from pstrain.errors import InputError, UsageError, some_of
from pstrain.formats import count_tables, counts, mdef, parameters
from pstrain.hmm import interpolate
from pstrain.programs.shared import shapes

log = logging.getLogger(__name__)

FLAGS = (
    Flag("-moddeffn", kinds.path, REQUIRED, "Model definition to read."),
    Flag("-accumdirs", kinds.list_of(kinds.folder), REQUIRED, "Two or more folders of counts."),
    Flag("-mixwfn", kinds.output, REQUIRED, "Mixture weights to write."),
    Flag("-cilambda", kinds.probability, "0.9", "Share that a CI senone keeps of its own weights."),
    Flag("-maxiter", kinds.index, "100", "Most steps in fitting a senone's shares."),
)


def run(args: Arguments) -> None:
    model = mdef.read(args.moddeffn)
    halves = _read_halves(args, model.n_senone)
    smoothed = interpolate.deleted(halves, model, args.cilambda, args.maxiter)
    parameters.write_mixw(args.mixwfn, smoothed.mixw)
    if n_moving := np.count_nonzero(~smoothed.converged):
        log.warning("%d states had not converged after %d steps.", n_moving, args.maxiter)
    _print_summary(halves[:, :, 0].sum(axis=2), smoothed, model.n_ci_senone)


def _read_halves(args: Arguments, n_senone: int) -> Float64:
    if len(args.accumdirs) < 2:
        raise UsageError("-accumdirs needs the counts of at least two parts of the corpus")
    halves = []
    for folders in args.accumdirs[::2], args.accumdirs[1::2]:
        half = counts.read(folders, mixw=True).mixw
        if half is None or not half.any():
            raise InputError(f"{some_of(folders)}: this half of the counts is all zero")
        halves.append(half)
    first, second = (folder / count_tables.MIXW_FILE for folder in args.accumdirs[:2])
    shapes.check(first, "senones", [len(halves[0])], [n_senone], args.moddeffn)
    shapes.check(second, "counts", halves[1].shape, halves[0].shape, first)
    return np.stack(halves, axis=1, dtype=np.float64)


def _print_summary(frames: Float64, smoothed: interpolate.Smoothed, first: int) -> None:
    echo("SUMMARY\n")
    echo(" State  Count A   Count B    Total    CD    CI    UNI   Cnv")
    echo("------ --------- --------- --------- ----- ----- ------ ---")
    for senone in range(first, len(frames)):
        in_a, in_b = frames[senone]
        shares = " ".join(f"{share:.3f}" for share in smoothed.lambdas[senone])
        converged = "y" if smoothed.converged[senone] else "n"
        echo(f"{senone:6} {in_a:.3e} {in_b:.3e} {in_a + in_b:.3e} {shares} {converged}")


main = Program("delint", __doc__, FLAGS, run)
