"""Smooth the mixture weights of a semi-continuous or PTM model by deleted interpolation.

The folders of counts are assigned alternately to two halves. The weights of each
context-dependent senone are interpolated with those of its base phone and with uniform weights.
The three interpolation weights are chosen so that each half of the counts best predicts the
other half, and are listed on standard output.

Context-independent senones are interpolated with uniform weights by the fixed factor -cilambda.
They are written as counts.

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
from pstrain.formats.model import count_tables, counts, mdef, parameters
from pstrain.gmm import interpolate
from pstrain.programs.shared import shapes

log = logging.getLogger(__name__)

FLAGS = (
    Flag("-moddeffn", kinds.path, REQUIRED, "Model definition to read."),
    Flag("-accumdirs", kinds.list_of(kinds.folder), REQUIRED, "Two or more folders of counts."),
    Flag("-mixwfn", kinds.output, REQUIRED, "Mixture weights to write."),
    Flag(
        "-cilambda",
        kinds.probability,
        "0.9",
        "Interpolation weight of a context-independent senone, against uniform weights.",
    ),
    Flag(
        "-maxiter",
        kinds.index,
        "100",
        "Most iterations for estimating a senone's interpolation weights.",
    ),
)


def run(args: Arguments) -> None:
    model = mdef.read(args.moddeffn)
    halves = _read_halves(args, model.n_senone)
    smoothed = interpolate.deleted(halves, model, args.cilambda, args.maxiter)
    parameters.write_mixw(args.mixwfn, smoothed.mixw)
    n_unconverged = np.count_nonzero(~smoothed.converged)
    if n_unconverged:
        log.warning("%d states had not converged after %d steps.", n_unconverged, args.maxiter)
    _print_summary(halves[:, :, 0].sum(axis=2), smoothed, model.n_ci_senone)


def _read_halves(args: Arguments, n_senone: int) -> Float64:
    """Read the mixture weight counts of two halves of the corpus, for deleted interpolation.

    The folders in -accumdirs go alternately to the two halves. The result has the shape (n_senone,
    2, n_stream, n_density).
    """
    if len(args.accumdirs) < 2:
        raise UsageError("-accumdirs needs the counts of at least two parts of the corpus")
    halves = []
    for folders in args.accumdirs[::2], args.accumdirs[1::2]:
        half = counts.read(folders, mixw=True).mixw
        if half is None or not half.any():
            raise InputError(f"{some_of(folders)}: this half of the counts is all zero")
        halves.append(half)
    first = args.accumdirs[0] / count_tables.MIXW_FILE
    second = args.accumdirs[1] / count_tables.MIXW_FILE
    shapes.check(first, "senones", [len(halves[0])], [n_senone], args.moddeffn)
    shapes.check(second, "counts", halves[1].shape, halves[0].shape, first)
    return np.stack(halves, axis=1, dtype=np.float64)


def _print_summary(frames: Float64, smoothed: interpolate.Smoothed, first: int) -> None:
    """Print each senone's frame counts and interpolation weights, from senone `first` on.

    `frames` holds each senone's number of frames in each half of the corpus, with the shape
    (n_senone, 2).
    """
    echo("SUMMARY\n")
    echo(" State  Count A   Count B    Total    CD    CI    UNI   Cnv")
    echo("------ --------- --------- --------- ----- ----- ------ ---")
    for senone in range(first, len(frames)):
        in_a, in_b = frames[senone]
        shares = " ".join(f"{share:.3f}" for share in smoothed.lambdas[senone])
        converged = "y" if smoothed.converged[senone] else "n"
        echo(f"{senone:6} {in_a:.3e} {in_b:.3e} {in_a + in_b:.3e} {shares} {converged}")


main = Program("delint", __doc__, FLAGS, run)
