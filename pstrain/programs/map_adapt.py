"""Adapt a model to new speech by maximum a posteriori (MAP) estimation.

The model is combined with bw's counts on the new speech. The more frames a parameter has, the
further it moves. Means are always adapted. Variances, mixture weights and transitions are
adapted if their output files are named. A PTM model needs -moddeffn and -ts2cbfn. PocketSphinx
prefers a sendump to mixture_weights, so rebuild the sendump with mk_s2sendump after adapting the
weights.

By default, each unadapted Gaussian has the weight of at least -tau frames. If -bayesmean is
given, SphinxTrain's rules apply instead, and a few frames can then move a mean a long way.

Example:
  map_adapt -accumdir counts -moddeffn en-us/mdef -ts2cbfn .ptm. -meanfn en-us/means \\
    -varfn en-us/variances -mixwfn en-us/sendump -mapmeanfn adapted/means \\
    -mapvarfn adapted/variances -mapmixwfn adapted/mixture_weights
"""

import logging
from pathlib import Path

import numpy as np

from pstrain.adaptation import map_estimation
from pstrain.arrays import Float64, Floats, Ints, Streams
from pstrain.cli import REQUIRED, Arguments, Flag, Program
from pstrain.cli.kinds import boolean, non_negative, output, path, probability, real, text
from pstrain.errors import InputError
from pstrain.formats.model import counts, mdef, parameters
from pstrain.hmm import model, probabilities, tempering
from pstrain.hmm.model import senone_codebooks
from pstrain.programs.shared import adaptation, shapes
from pstrain.storage import files

log = logging.getLogger(__name__)

FLAGS = (
    *adaptation.INPUT_FLAGS,
    Flag(
        "-mixwfn",
        path,
        REQUIRED,
        "Mixture weights or sendump of the unadapted model. If mixture_weights is named but does "
        "not exist, the sendump in the same folder is read.",
    ),
    Flag("-tmatfn", path, None, "Transition matrices of the unadapted model."),
    Flag("-moddeffn", path, None, "Model definition, text or binary."),
    Flag(
        "-ts2cbfn",
        text,
        None,
        "Kind of model (.cont., .semi. or .ptm.), or a map from senones to codebooks.",
    ),
    Flag("-mapmeanfn", output, REQUIRED, "Adapted means to write."),
    Flag("-mapvarfn", output, None, "Adapted variances to write."),
    Flag("-mapmixwfn", output, None, "Adapted mixture weights to write."),
    Flag("-maptmatfn", output, None, "Adapted transition matrices to write."),
    Flag(
        "-bayesmean",
        boolean,
        "yes",
        "Weight the old and new means by their variances, as SphinxTrain does. This is done only "
        "if the flag is given explicitly.",
    ),
    Flag(
        "-fixedtau",
        boolean,
        "no",
        "Use -tau for every Gaussian, instead of estimating tau. This is also done if neither "
        "this flag nor -bayesmean is given.",
    ),
    Flag(
        "-tau",
        real(0, 1e12),
        "10.0",
        "Prior weight of an unadapted Gaussian, in frames. For variances, the prior weight is "
        "never less than this, even if tau is estimated.",
    ),
    Flag("-mwfloor", probability, "0.00001", "Floor for mixture weights."),
    Flag("-varfloor", non_negative, "0.00001", "Floor for variances."),
    Flag("-tpfloor", probability, "0.0001", "Floor for transition probabilities."),
)


def run(args: Arguments) -> None:
    # An explicit -bayesmean, whether yes or no, selects SphinxTrain's rules.
    as_sphinxtrain = args.given("bayesmean")
    by_variance = as_sphinxtrain and args.bayesmean
    means, variances = map(parameters.streams_of, shapes.read_gaussians(args.meanfn, args.varfn))
    if parameters.is_full(variances):
        raise InputError("holds full covariances, which MAP cannot adapt", args.varfn)
    stored = tempering.MixtureParameters(
        variances, parameters.read_mixw(model.weights_file(args.mixwfn))
    )
    stated = tempering.stated_in(args.varfn, stored)
    variances, mixw = tempering.undone(stored, stated)
    variances = _floored(variances, args.varfloor)
    seen = adaptation.read_counts(args, means)
    if (by_variance or args.mapvarfn) and (not seen.second or parameters.is_full(seen.second)):
        raise InputError("the counts hold no variances: run bw with -varreest yes -fullvar no")
    if args.mapvarfn and seen.two_pass:
        raise InputError("variances are adapted from one-pass counts: run bw with -2passvar no")
    tau = np.full(seen.occupancy.shape, args.tau)
    is_fixed = args.fixedtau if as_sphinxtrain or args.given("fixedtau") else True
    estimating = not is_fixed and (args.mapvarfn or args.mapmixwfn or not by_variance)
    if estimating or args.mapmixwfn:
        mixtures = _read_mixtures(args, mixw, tau.shape)
    if estimating:
        shares = map_estimation.codebook_shares(*mixtures, len(tau))
        tau = map_estimation.estimate_tau(means, variances, seen, shares)
    floored_tau = np.maximum(tau, args.tau)  # an estimated tau is often far below 1
    if not as_sphinxtrain:
        tau = floored_tau
    if by_variance:
        new_means = map_estimation.means_by_variance(means, variances, seen)
    else:
        new_means = map_estimation.means_by_tau(means, seen, tau)
    if args.mapvarfn:
        adapted = map_estimation.adapt_variances(means, variances, new_means, seen, floored_tau)
        variances = _floored(adapted, args.varfloor)
    if args.mapmixwfn:
        mixw = np.maximum(map_estimation.adapt_weights(*mixtures, tau), args.mwfloor)
    stored = tempering.applied(tempering.MixtureParameters(variances, mixw), stated)
    with files.together():
        parameters.write_gaussians(args.mapmeanfn, new_means)
        tempering.write(stored, stated, args.mapvarfn, args.mapmixwfn)
        if args.maptmatfn:
            parameters.write_tmat(args.maptmatfn, _adapted_transitions(args))
    log.info("Adapted the model with counts of %.0f frames", seen.occupancy[:, 0].sum())
    if args.mapmixwfn:
        stale = args.mapmixwfn.with_name("sendump")
        if stale.exists():
            log.warning("%s will hide the adapted weights: rebuild it with mk_s2sendump", stale)


def _floored(variances: Streams, floor: float) -> Streams:
    return [np.maximum(stream, floor) for stream in variances]


def _read_mixtures(
    args: Arguments, mixw: Floats, shape: tuple[int, ...]
) -> tuple[Float64, Floats, Ints]:
    """Return the unadapted mixture weights, their adaptation counts, and each senone's codebook.

    `mixw` has the weights of -mixwfn. `shape` is the size of the model's Gaussians:
    (n_codebook, n_stream, n_density).
    """
    if mixw.shape[1:] != shape[1:]:
        cause = f"has streams and densities of {mixw.shape[1:]}, but the means {shape[1:]}"
        raise InputError(cause, args.mixwfn)
    seen = _matching(counts.read(args.accumdir, mixw=True).mixw, mixw, args.mixwfn)
    # In this program only, SphinxTrain applies the floor before it normalises the weights.
    weights = probabilities.normalised(np.maximum(mixw, args.mwfloor))
    return weights, seen, _senone_codebooks(args, len(mixw), shape[0])


def _senone_codebooks(args: Arguments, n_senone: int, n_codebook: int) -> Ints:
    """Return each senone's codebook. Only a PTM model needs -moddeffn and -ts2cbfn for this."""
    if n_codebook in (1, n_senone) and not (args.moddeffn and args.ts2cbfn):
        return np.arange(n_senone) % n_codebook
    args.require("moddeffn", "ts2cbfn", purpose="for a PTM model")
    n_mapped, mapping = senone_codebooks(args.ts2cbfn, mdef.read(args.moddeffn))
    if (len(mapping), n_mapped) != (n_senone, n_codebook):
        raise InputError(
            f"-moddeffn and -ts2cbfn give {len(mapping)} senones with {n_mapped} codebooks, "
            f"but the model has {n_senone} with {n_codebook}"
        )
    return mapping


def _adapted_transitions(args: Arguments) -> Float64:
    """Add the adaptation counts to the stored transition matrices, and normalise the result."""
    args.require("tmatfn", purpose="with -maptmatfn")
    tmat = parameters.read_tmat(args.tmatfn)
    seen = _matching(counts.read(args.accumdir, tmat=True).tmat, tmat, args.tmatfn)
    return probabilities.transitions(tmat + seen, args.tpfloor)


def _matching(seen: Floats | None, prior: Floats, prior_path: Path) -> Floats:
    """Return the adaptation counts `seen`, after checking their shape.

    They must have the shape of `prior`, the unadapted parameters from the file `prior_path`.
    """
    if seen is None or seen.shape != prior.shape:
        raise InputError(f"has the shape {prior.shape}, unlike its counts", prior_path)
    return seen


main = Program("map_adapt", __doc__, FLAGS, run)
