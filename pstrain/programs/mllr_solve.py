"""Estimate an MLLR transform that adapts a model's means to new speech.

The input is bw's counts on the new speech. For each class of codebooks and each stream, the
transform has a matrix A and an offset b. They are chosen so that the means A * mean + b fit the
new speech best. Give the result to a decoder, to bw as -mllrmat, or to mllr_transform.

A full matrix needs at least ten seconds of speech. With less, use -prior 1000, -diagonal yes or
-mllrmult no.

Example:
  mllr_solve -meanfn en-us/means -varfn en-us/variances -accumdir counts -outmllrfn mllr_matrix
"""

import logging

import numpy as np

from pstrain.adaptation import mllr
from pstrain.cli import NO_EFFECT, REQUIRED, Arguments, Flag, Program
from pstrain.cli.kinds import boolean, non_negative, output, real
from pstrain.errors import InputError, UsageError, some_of
from pstrain.formats.model import mllr as mllr_file
from pstrain.formats.model import parameters
from pstrain.programs.shared import adaptation, shapes

log = logging.getLogger(__name__)

FLAGS = (
    *adaptation.INPUT_FLAGS,
    Flag("-outmllrfn", output, REQUIRED, "Transform to write."),
    *adaptation.CLASS_FLAGS,
    Flag("-mllrmult", boolean, "yes", "Estimate the matrix."),
    Flag("-mllradd", boolean, "yes", "Estimate the offset."),
    Flag("-diagonal", boolean, "no", "Estimate only the matrix's diagonal."),
    Flag(
        "-prior",
        real(0, 1e12),
        "0",
        "Weight, in frames, of a prior that pulls the transform towards the identity.",
    ),
    Flag("-varfloor", non_negative, "1e-3", "Floor for variances."),
    Flag("-fullvar", boolean, "no", "Full covariances are detected without this flag.", NO_EFFECT),
)


def run(args: Arguments) -> None:
    if not args.mllrmult and not args.mllradd:
        raise UsageError("with -mllrmult no and -mllradd no there is nothing to estimate")
    means, variances = map(parameters.streams_of, shapes.read_gaussians(args.meanfn, args.varfn))
    seen = adaptation.read_counts(args, means)
    classes = adaptation.read_classes(args, len(means[0]))
    n_frame = seen.occupancy[classes >= 0, 0].sum()
    if not n_frame:
        raise InputError("there is no adaptation data for any codebook that has a class")
    options = mllr.MllrOptions(
        args.mllrmult, args.mllradd, args.diagonal, args.prior, args.varfloor
    )
    in_use = np.unique(classes[classes >= 0])
    scarce = [
        number for number in in_use if not mllr.is_supported(seen, classes == number, options)
    ]
    if scarce:
        log.warning(
            "too little speech to support this transform (class %s), so it may harm the model; "
            "add speech, or use -prior 1000, -diagonal yes or -mllrmult no",
            some_of(scarce),
        )
    n_class = mllr.count_classes(args.cb2mllrfn)
    mllr_file.write(args.outmllrfn, mllr.solve(means, variances, seen, classes, n_class, options))
    log.info("Estimated the transform from counts of %.0f frames", n_frame)


main = Program("mllr_solve", __doc__, FLAGS, run)
