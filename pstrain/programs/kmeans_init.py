"""Make a first codebook of Gaussians by k-means.

Each stream of the frames that agg_seg dumped is clustered. The means and variances of the
clusters are the start of a semi-continuous or PTM model. Give the same feature flags as to
agg_seg, because the dump does not record the lengths of the streams. The random seed is fixed,
so the result is repeatable. Only -gthobj single is supported.

Example:
  kmeans_init -gthobj single -segdmpfn frames.dmp -feat s2_4x -stride 1 -ndensity 256 \\
    -ntrial 1 -minratio 0.001 -meanfn means -varfn variances
"""

import logging
from collections.abc import Iterator

import numpy as np

from pstrain.arrays import Float32
from pstrain.cli import NO_EFFECT, REFUSED, REQUIRED, Arguments, Flag, Program
from pstrain.cli.kinds import (
    boolean,
    choice,
    count,
    index,
    integer,
    non_negative,
    output,
    path,
    text,
    whole,
)
from pstrain.errors import UsageError
from pstrain.formats.features import segment_dump
from pstrain.formats.model import parameters
from pstrain.gmm import kmeans, mixture
from pstrain.kernels.kmeans import MAX_CENTRES
from pstrain.programs.shared import features, parts
from pstrain.storage import files

log = logging.getLogger(__name__)

# SphinxTrain uses these flags only with -gthobj state. They are accepted and ignored.
_INDEXED_DUMP_DEFAULTS = {
    **dict.fromkeys(["-omoddeffn", "-dmoddeffn", "-ts2cbfn", "-tscnt", "-tsrngfn"]),
    **dict.fromkeys(["-ctlfn", "-lsnfn", "-dictfn", "-fdictfn", "-segdir", "-cepdir"]),
    "-tsoff": "0",
    "-segext": "v8_seg",
    "-cepext": "mfc",
}
FLAGS = (
    Flag("-segdmpfn", path, REQUIRED, "Frames to read, from agg_seg -segtype all."),
    Flag(
        "-gthobj",
        choice("single", "state"),
        "state",
        "Must be single: one codebook for the whole model.",
    ),
    Flag("-ndensity", whole(1, MAX_CENTRES), REQUIRED, "Gaussians in each stream."),
    Flag("-meanfn", output, None, "Means to write."),
    Flag("-varfn", output, None, "Variances to write."),
    Flag("-mixwfn", output, None, "Mixture weights to write."),
    Flag("-fullvar", boolean, "no", "Write full covariances."),
    Flag("-stride", count, "32", "Use one frame in this many."),
    Flag(
        "-method",
        choice("rkm", "fnkm"),
        "rkm",
        "rkm starts from randomly chosen frames; fnkm grows the codebook by splitting clusters.",
    ),
    Flag("-ntrial", count, "5", "Random starts, of which the best is kept."),
    Flag(
        "-minratio",
        non_negative,
        "0.01",
        "Stop when the squared error falls by this fraction or less.",
    ),
    Flag("-maxiter", index, "100", "Stop after this many updates."),
    Flag("-reest", boolean, "yes", "With -mixwfn and diagonal variances, refine the result by EM."),
    Flag("-niter", index, "20", "EM passes."),
    Flag("-vartiethr", index, "0", "With fewer frames than this, EM pools the variances."),
    *features.FLAGS,
    parts.THREADS,
    Flag("-segdmpdirs", text, None, "Folders of an indexed dump.", NO_EFFECT),
    Flag("-obscachesz", integer, "92", "Megabytes of frames to cache.", NO_EFFECT),
    Flag("-fpcachesz", integer, "3000", "Files to keep open.", NO_EFFECT),
    *(
        Flag(name, text, None, "Unused in SphinxTrain too.", NO_EFFECT)
        for name in ("-featsel", "-cbcntfn", "-maxcbobs", "-maxtotobs", "-runlen")
    ),
    Flag("-segidxfn", text, None, "Index of a dump, for -gthobj state.", REFUSED),
    *(
        Flag(name, text, default, "For -gthobj state.", NO_EFFECT)
        for name, default in _INDEXED_DUMP_DEFAULTS.items()
    ),
)


def run(args: Arguments) -> None:
    if args.gthobj != "single":
        raise UsageError(f"-gthobj {args.gthobj} is not supported; use -gthobj single")
    if not (args.meanfn or args.varfn or args.mixwfn):
        raise UsageError("-meanfn, -varfn or -mixwfn must be given")
    lengths = features.feature_settings(args).lengths
    frames = segment_dump.read(args.segdmpfn, sum(lengths))
    frames = frames[:: args.stride][: len(frames) // args.stride]
    log.info("Clustering %d frames, with -stride %d", len(frames), args.stride)
    random = kmeans.drand48()
    streams = np.split(frames, np.cumsum(lengths)[:-1], axis=1)
    mixtures = [_fit(args, stream, random) for stream in streams]
    with files.together():
        if args.meanfn:
            parameters.write_gaussians(
                args.meanfn, [fitted.means[np.newaxis] for fitted in mixtures]
            )
        if args.varfn:
            parameters.write_gaussians(
                args.varfn, [fitted.variances[np.newaxis] for fitted in mixtures]
            )
        if args.mixwfn:
            weights = [fitted.weights for fitted in mixtures]
            parameters.write_mixw(args.mixwfn, np.array([weights]))


def _fit(args: Arguments, frames: Float32, random: Iterator[float]) -> mixture.Mixture:
    """Fit a Gaussian mixture to the frames of one feature stream, by k-means and then EM.

    EM is run only with -reest and -mixwfn, and without -fullvar.
    """
    n_threads = parts.n_threads(args)
    options = kmeans.KMeansOptions(args.minratio, args.maxiter, n_threads)
    if args.method == "rkm":
        clusters = kmeans.from_random_seeds(frames, args.ndensity, args.ntrial, random, options)
    else:
        clusters = kmeans.by_splitting(frames, args.ndensity, options)
    log.info("Stream of %d values: squared error %e", frames.shape[1], clusters.error)
    result = mixture.from_clusters(frames, clusters, full=args.fullvar)
    if args.reest and args.mixwfn and not args.fullvar:
        tied = len(frames) < args.vartiethr
        for _ in range(args.niter):
            result = mixture.reestimate(frames, result, tied=tied, n_threads=n_threads)
    return result


main = Program("kmeans_init", __doc__, FLAGS, run)
