"""Flags and inputs that the adaptation programs share."""

from pstrain.adaptation import mllr
from pstrain.arrays import Int32, Streams
from pstrain.cli import REQUIRED, Arguments, Flag
from pstrain.cli.kinds import boolean, folder, list_of, path, text
from pstrain.errors import InputError
from pstrain.formats import counts, mdef, parameters

NO_MEAN_SUMS = "the counts hold no sums for the means: run bw with -meanreest yes"
INPUT_FLAGS = (
    Flag("-accumdir", list_of(folder), REQUIRED, "Folders of bw's counts on the new speech."),
    Flag("-meanfn", path, REQUIRED, "Means of the unadapted model."),
    Flag("-varfn", path, REQUIRED, "Its variances."),
)
CLASS_FLAGS = (
    Flag(
        "-cb2mllrfn",
        text,
        mllr.ONE_CLASS,
        f"Each codebook's class, from mk_mllr_class; {mllr.ONE_CLASS} puts all in one.",
    ),
    Flag("-cdonly", boolean, "no", "Leave out the codebooks of context-independent senones."),
    Flag("-moddeffn", path, None, "Model definition, for -cdonly."),
)


def read_classes(args: Arguments, n_codebook: int) -> Int32:
    classes = mllr.read_classes(args.cb2mllrfn, n_codebook).copy()
    if args.cdonly:
        args.require("moddeffn", purpose="with -cdonly yes")
        n_ci_senone = mdef.read(args.moddeffn).n_ci_senone
        if n_codebook <= n_ci_senone:
            raise InputError("-cdonly needs a continuous, context-dependent model")
        classes[:n_ci_senone] = mllr.EXCLUDED
    return classes


def read_counts(args: Arguments, means: Streams) -> counts.GaussianCounts:
    """Return the Gaussian counts of -accumdir, if they can adapt these means."""
    seen = counts.read(args.accumdir, gauden=True).gauden
    if not seen or not seen.first:
        raise InputError(NO_MEAN_SUMS)
    if (theirs := _describe(seen.first)) != (ours := _describe(means)):
        raise InputError(f"the counts are for {theirs}, but the model has {ours}")
    if not seen.occupancy.any():
        raise InputError("there is no adaptation data: the counts are empty, so see bw's log")
    return seen


def _describe(gaussians: Streams) -> str:
    n_codebook, n_density = gaussians[0].shape[:2]
    lengths = "+".join(map(str, parameters.stream_lengths(gaussians)))
    return f"{n_codebook} codebooks of {n_density} Gaussians in {lengths} dimensions"
