"""Flags and input readers for the adaptation programs: mllr_solve, mllr_transform and map_adapt."""

from pstrain.adaptation import mllr
from pstrain.arrays import Int32, Streams
from pstrain.cli import REQUIRED, Arguments, Flag
from pstrain.cli.kinds import boolean, folder, list_of, path, text
from pstrain.errors import InputError
from pstrain.formats.model import counts, mdef, parameters

NO_MEAN_SUMS = "the counts hold no sums for the means: run bw with -meanreest yes"
INPUT_FLAGS = (
    Flag("-accumdir", list_of(folder), REQUIRED, "Folders of bw's counts on the new speech."),
    Flag("-meanfn", path, REQUIRED, "Means of the unadapted model."),
    Flag("-varfn", path, REQUIRED, "Variances of the unadapted model."),
)
CLASS_FLAGS = (
    Flag(
        "-cb2mllrfn",
        text,
        mllr.ONE_CLASS,
        "Map from codebooks to MLLR classes, as mk_mllr_class writes it. "
        f"{mllr.ONE_CLASS} puts all the codebooks in one class.",
    ),
    Flag("-cdonly", boolean, "no", "Leave out the codebooks of context-independent senones."),
    Flag("-moddeffn", path, None, "Model definition, for -cdonly."),
)


def read_classes(args: Arguments, n_codebook: int) -> Int32:
    """Return the MLLR class of each codebook. A codebook with a negative class is not adapted."""
    classes = mllr.read_classes(args.cb2mllrfn, n_codebook).copy()
    if args.cdonly:
        args.require("moddeffn", purpose="with -cdonly yes")
        n_ci_senone = mdef.read(args.moddeffn).n_ci_senone
        if n_codebook <= n_ci_senone:
            raise InputError("-cdonly needs a continuous, context-dependent model")
        classes[:n_ci_senone] = mllr.EXCLUDED
    return classes


def read_counts(args: Arguments, means: Streams) -> counts.GaussianCounts:
    """Read the Gaussian counts in -accumdir, and check that they match `means` and are not
    empty.
    """
    seen = counts.read(args.accumdir, gauden=True).gauden
    if not seen or not seen.first:
        raise InputError(NO_MEAN_SUMS)
    counts_shape = _describe(seen.first)
    model_shape = _describe(means)
    if counts_shape != model_shape:
        raise InputError(f"the counts are for {counts_shape}, but the model has {model_shape}")
    if not seen.occupancy.any():
        raise InputError("there is no adaptation data: the counts are empty, so see bw's log")
    return seen


def _describe(gaussians: Streams) -> str:
    n_codebook, n_density = gaussians[0].shape[:2]
    lengths = "+".join(map(str, parameters.stream_lengths(gaussians)))
    return f"{n_codebook} codebooks of {n_density} Gaussians in {lengths} dimensions"
