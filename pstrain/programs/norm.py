"""Turn the counts from bw or init_gau into a model.

The counts of all the folders are added in the order given. Means and variances are their
averages. Mixture weights and transition matrices are written as raw counts, which every reader
normalises, and which tree building and splitting need. A Gaussian that had no frames gets mean
and variance 0, unless old values are supplied. Some of the parts may be empty, but not all.

Example:
  norm -accumdir counts1,counts2 -meanfn model/means -varfn model/variances \\
      -mixwfn model/mixture_weights -tmatfn model/transition_matrices
"""

import logging
from pathlib import Path

import numpy as np

from pstrain import files
from pstrain.arrays import Floats, Streams
from pstrain.cli import NO_EFFECT, REFUSED, REQUIRED, Arguments, Flag, Program, kinds
from pstrain.errors import InputError, UsageError, some_of
from pstrain.formats import counts, mdef, parameters
from pstrain.hmm import backoff, update
from pstrain.programs.shared import shapes

# The Perl recipe takes certain words in this program's log for a verdict, so no message of a
# successful run may quote a path.
log = logging.getLogger(__name__)

FLAGS = (
    Flag("-accumdir", kinds.list_of(kinds.folder), REQUIRED, "Folders of counts to add up."),
    Flag("-meanfn", kinds.output, None, "Means to write."),
    Flag("-varfn", kinds.output, None, "Variances to write."),
    Flag("-mixwfn", kinds.output, None, "Mixture weights to write."),
    Flag("-tmatfn", kinds.output, None, "Transition matrices to write."),
    Flag("-dcountfn", kinds.output, None, "Counts of the densities to write."),
    Flag("-oaccumdir", kinds.folder, None, "Folder in which to write the summed counts."),
    Flag("-inmeanfn", kinds.path, None, "Means for the Gaussians that had no frames."),
    Flag("-invarfn", kinds.path, None, "Variances for the Gaussians that had no frames."),
    Flag("-inmixwfn", kinds.path, None, "Mixture weights for the senones that had no frames."),
    Flag("-fullvar", kinds.boolean, "no", "The counts are for full covariance matrices."),
    Flag("-tiedvar", kinds.boolean, "no", "Give all the Gaussians of a stream one variance."),
    Flag(
        "-varprior",
        kinds.real(0, 1e12),
        "0",
        "Smooth each variance with this many frames' worth of its stream's pooled variance.",
    ),
    Flag("-varscale", kinds.real(1e-3, 1e3), "1", "Multiply the variances by this."),
    Flag(
        "-backoff",
        kinds.real(0, 0.99),
        "0",
        "Replace each tied senone's lightest Gaussian by one of its base phone, with this weight. "
        "It needs -moddeffn, -mixwfn and a continuous model with diagonal variances.",
    ),
    Flag("-moddeffn", kinds.path, None, "Model definition, to name the phones of unseen states."),
    Flag("-regmatfn", kinds.path, None, "MLLR matrices; mllr_solve writes those.", NO_EFFECT),
    Flag("-mmie", kinds.boolean, "no", "Update from lattice MMIE counts.", REFUSED),
    Flag("-constE", kinds.number, "3.0", "Damping of the MMIE update.", REFUSED),
)


def run(args: Arguments) -> None:
    sums = _read_counts(args)
    occupancy = sums.gauden.occupancy if sums.gauden else None
    if not all(part is None or part.any() for part in (sums.mixw, sums.tmat, occupancy)):
        cause = "the counts are all zero, so no utterance was used; bw's log gives the reasons"
        raise InputError(f"{some_of(args.accumdir)}: {cause}")
    with files.together():
        if args.oaccumdir:
            counts.write(args.oaccumdir, sums)
        if args.backoff:
            sums = _backed_off(args, sums)
        if args.mixwfn and sums.mixw is not None:
            parameters.write_mixw(args.mixwfn, _weights(args, sums.mixw))
        if args.tmatfn and sums.tmat is not None:
            parameters.write_tmat(args.tmatfn, sums.tmat)
        if sums.gauden:
            _write_gaussians(args, sums.gauden)
        _report_unseen(sums.mixw, occupancy, args.moddeffn)


def _read_counts(args: Arguments) -> counts.Counts:
    gaussians = args.meanfn or args.varfn or args.dcountfn
    if not (args.mixwfn or args.tmatfn or gaussians or args.oaccumdir):
        raise UsageError("an output must be given, such as -meanfn")

    def to_pass_on(name: str) -> bool:
        return bool(args.oaccumdir) and any((folder / name).exists() for folder in args.accumdir)

    if args.oaccumdir:
        files.check_writable(args.oaccumdir)
    sums = counts.read(
        args.accumdir,
        mixw=bool(args.mixwfn) or to_pass_on(counts.MIXW_FILE),
        tmat=bool(args.tmatfn) or to_pass_on(counts.TMAT_FILE),
        gauden=bool(gaussians) or to_pass_on(counts.GAUDEN_FILE),
        widen=False,
    )
    if sums.mixw is None and sums.tmat is None and sums.gauden is None:
        raise InputError("holds no counts", args.accumdir[0])
    return sums


def _backed_off(args: Arguments, sums: counts.Counts) -> counts.Counts:
    args.require("moddeffn", "mixwfn", "meanfn", "varfn", purpose="with -backoff")
    model, seen = mdef.read(args.moddeffn), sums.gauden
    if not (seen and seen.first and seen.second and sums.mixw is not None):
        raise InputError("holds no sums for the means or the variances", args.accumdir[0])
    is_continuous = seen.occupancy.shape == sums.mixw.shape and len(sums.mixw) == model.n_senone
    if not is_continuous or parameters.is_full(seen.second) or sums.mixw.shape[2] < 2:
        raise UsageError("-backoff needs -moddeffn's continuous mixtures, with diagonal variances")
    return backoff.with_backoff(sums, model, args.backoff)


def _weights(args: Arguments, mixw: Floats) -> Floats:
    if not args.inmixwfn:
        return mixw
    old = parameters.read_mixw(args.inmixwfn)
    shapes.check(args.inmixwfn, "weights", old.shape, mixw.shape, args.accumdir[0])
    return update.with_fallback(mixw, mixw.sum(axis=2), old)


def _write_gaussians(args: Arguments, sums: counts.GaussianCounts) -> None:
    source = args.accumdir[0] / counts.GAUDEN_FILE
    occupancies = list(sums.occupancy.swapaxes(0, 1))
    if sums.first is None and (args.meanfn or (args.varfn and not sums.two_pass)):
        raise InputError("holds no sums for the means", source)
    if args.meanfn and sums.first:
        means: Streams = list(map(update.means, occupancies, sums.first))
        if args.inmeanfn:
            means = _with_old(means, occupancies, args.inmeanfn, source)
        parameters.write_gaussians(args.meanfn, means)
    if args.varfn:
        parameters.write_gaussians(args.varfn, _variances(args, sums, occupancies, source))
    if args.dcountfn:
        parameters.write_mixw(args.dcountfn, sums.occupancy)


def _variances(
    args: Arguments, sums: counts.GaussianCounts, occupancies: Streams, source: Path
) -> Streams:
    if sums.second is None:
        raise InputError("holds no sums for the variances", source)
    shapes.check_fullvar(source, sums.second, args.fullvar)
    first = sums.first if sums.first and not sums.two_pass else [None] * len(occupancies)
    streams = zip(occupancies, first, sums.second, strict=True)
    if args.tiedvar:
        return [args.varscale * update.tied_variances(*stream) for stream in streams]
    variances: Streams = [update.variances(*stream, args.varprior) for stream in streams]
    for values in variances if args.varscale != 1 else ():
        values *= args.varscale
    return _with_old(variances, occupancies, args.invarfn, source) if args.invarfn else variances


def _with_old(streams: Streams, occupancies: Streams, path: Path, source: Path) -> Streams:
    old = parameters.read_gaussians(path)
    shapes.check_alike(path, old, streams, source)
    if parameters.is_full(old) != parameters.is_full(streams):
        raise InputError(f"only one of this file and {source} has full covariances", path)
    return list(map(update.with_fallback, streams, occupancies, old))


def _report_unseen(mixw: Floats | None, occupancy: Floats | None, mdef_path: Path | None) -> None:
    if occupancy is not None:
        log.info("%d of %d Gaussians had frames.", np.count_nonzero(occupancy), occupancy.size)
    if (rows := occupancy if mixw is None else mixw) is None:
        return
    unseen = np.flatnonzero(~rows.any(axis=(1, 2)))
    names = f"numbers {some_of(unseen.tolist())}"
    if mdef_path and mixw is not None:
        model = mdef.read(mdef_path)
        shapes.check(mdef_path, "senones", [model.n_senone], [len(mixw)], counts.MIXW_FILE)
        phones = [model.phones[phone] for phone in sorted(set(model.senone_phone[unseen].tolist()))]
        names = f"phones {some_of(phones, limit=20)}"
    if len(unseen):
        what = "codebooks" if mixw is None else "states"
        log.warning("%d of %d %s had no frames (%s).", len(unseen), len(rows), what, names)


main = Program("norm", __doc__, FLAGS, run)
