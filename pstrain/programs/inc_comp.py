"""Add Gaussians to every mixture of a continuous model, by splitting those with most frames.

A split gives two Gaussians, each with the old variance and half of the old weight. Their means
lie 0.2 standard deviations to either side of the old mean. A mixture can at most double in size
in one call.

With -mincount, a senone gets only as many Gaussians as its frames can support. The unused slots
come last in the mixture, and have weight, mean and variance 0. A later call fills them first.

Example:
  inc_comp -ninc 4 -dcountfn old/mixture_weights -inmixwfn old/mixture_weights \\
      -inmeanfn old/means -invarfn old/variances -outmixwfn new/mixture_weights \\
      -outmeanfn new/means -outvarfn new/variances
"""

import logging

import numpy as np

from pstrain.cli import REQUIRED, Arguments, Flag, Program, kinds
from pstrain.errors import InputError
from pstrain.formats.model import parameters
from pstrain.gmm import split
from pstrain.hmm import tempering
from pstrain.programs.shared import shapes
from pstrain.storage import files

log = logging.getLogger(__name__)

FLAGS = (
    Flag("-ninc", kinds.index, "1", "Number of densities to add to each mixture."),
    Flag(
        "-dcountfn",
        kinds.path,
        REQUIRED,
        "Frame counts of the densities. Mixture weights from norm can serve as these.",
    ),
    Flag("-inmixwfn", kinds.path, REQUIRED, "Mixture weights to read."),
    Flag("-inmeanfn", kinds.path, REQUIRED, "Means to read."),
    Flag("-invarfn", kinds.path, REQUIRED, "Variances to read."),
    Flag("-outmixwfn", kinds.output, REQUIRED, "Mixture weights to write."),
    Flag("-outmeanfn", kinds.output, REQUIRED, "Means to write."),
    Flag("-outvarfn", kinds.output, REQUIRED, "Variances to write."),
    Flag("-fullvar", kinds.boolean, "no", "The variances are full covariance matrices."),
    Flag(
        "-mincount",
        kinds.non_negative,
        "0",
        "Frames that a senone needs for each of its densities; 0 for no limit.",
    ),
)


def run(args: Arguments) -> None:
    streams = _read(args)
    n_density = streams[0].weights.shape[1]
    if args.ninc > n_density:
        log.warning("Only %d densities can be split, not %d.", n_density, args.ninc)
    size = n_density + min(args.ninc, n_density)
    grown = [split.grown(stream, size, args.mincount) for stream in streams]
    with files.together():
        parameters.write_mixw(
            args.outmixwfn, np.stack([stream.weights for stream in grown], axis=1)
        )
        parameters.write_gaussians(args.outmeanfn, [stream.means for stream in grown])
        parameters.write_gaussians(args.outvarfn, [stream.variances for stream in grown])


def _read(args: Arguments) -> list[split.Mixtures]:
    """Read and check the model, and return the mixtures of each feature stream."""
    tables = shapes.read_gaussians(args.inmeanfn, args.invarfn, args.fullvar)
    means, variances = map(parameters.streams_of, tables)
    mixw = parameters.read_mixw(args.inmixwfn)
    counts = parameters.read_mixw(args.dcountfn)
    wanted = tables[0].shape
    if len(mixw) != wanted[0]:
        cause = f"has {len(mixw)} senones for {wanted[0]} codebooks, and only a continuous model"
        raise InputError(f"{cause}, with one for each, can be split", args.inmixwfn)
    for path, values in (args.inmixwfn, mixw), (args.dcountfn, counts):
        shapes.check(path, "senones x streams x densities", values.shape, wanted, args.inmeanfn)
    stored = tempering.MixtureParameters(variances, mixw)
    variances, mixw = tempering.undone(stored, tempering.stated_in(args.invarfn, stored))
    if args.dcountfn.samefile(args.inmixwfn):
        counts = mixw
    return [
        split.Mixtures(counts[:, stream], mixw[:, stream], means[stream], variances[stream])
        for stream in range(len(means))
    ]


main = Program("inc_comp", __doc__, FLAGS, run)
