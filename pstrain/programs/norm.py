"""Turn the counts from bw or init_gau into a model.

The counts of all the folders are added, in the order given. Means and variances are estimated
from the totals. Mixture weights and transition matrices are written as raw counts, because tree
building and Gaussian splitting need counts. Programs that need probabilities normalise them.

A Gaussian that had no frames gets mean and variance 0, unless -inmeanfn and -invarfn supply old
values. The counts in some of the folders may be zero, but not in all.

Example:
  norm -accumdir counts1,counts2 -meanfn model/means -varfn model/variances \\
      -mixwfn model/mixture_weights -tmatfn model/transition_matrices
"""

import logging
from pathlib import Path

from pstrain import limits
from pstrain.cli import NO_EFFECT, REFUSED, REQUIRED, Arguments, Flag, Program, kinds
from pstrain.errors import InputError, UsageError, some_of
from pstrain.formats.model import count_tables, parameter_tables
from pstrain.formats.model.count_tables import (
    GAUDEN_FILE,
    MIXW_FILE,
    TMAT_FILE,
    CountTables,
    GaussianSums,
)
from pstrain.formats.model.parameter_tables import GaussianTable
from pstrain.formats.model.s3 import Values, flat
from pstrain.gmm import update
from pstrain.kernels.update import row_sums
from pstrain.programs.shared import shapes
from pstrain.storage import files

# SphinxTrain's scripts search this program's log for words that mean failure or convergence.
# A path could contain such a word, so the messages of a successful run never quote a path.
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
        "Smooth each variance towards the pooled variance of its stream, which gets the weight of "
        "this many frames.",
    ),
    Flag("-varscale", kinds.real(1e-3, 1e3), "1", "Multiply the variances by this."),
    Flag(
        "-temperature",
        kinds.real(1, limits.TEMPERATURE),
        "1",
        "Change the variances and the mixture weights so that a decoder gets log likelihoods "
        "divided by about this. pstrain's programs recover the trained values. This needs -varfn, "
        "-mixwfn and a continuous model with diagonal variances.",
    ),
    Flag(
        "-backoff",
        kinds.real(0, 0.99),
        "0",
        "In each tied senone, replace the Gaussian with the smallest weight by one that models "
        "the whole base phone, and give it this weight. This needs -moddeffn, -mixwfn and a "
        "continuous model with diagonal variances.",
    ),
    Flag(
        "-moddeffn",
        kinds.path,
        None,
        "Model definition, for -backoff and to name the phones of states that had no frames.",
    ),
    Flag("-regmatfn", kinds.path, None, "MLLR matrices; mllr_solve writes those.", NO_EFFECT),
    Flag("-mmie", kinds.boolean, "no", "Update from lattice MMIE counts.", REFUSED),
    Flag("-constE", kinds.number, "3.0", "Damping of the MMIE update.", REFUSED),
)


def run(args: Arguments) -> None:
    sums = _read_counts(args)
    occupancy = sums.gauden.occupancy if sums.gauden else None
    tables = [table for table in (sums.mixw, sums.tmat, occupancy) if table is not None]
    if not all(any(flat(table)) for table in tables):
        cause = "the counts are all zero, so no utterance was used; bw's log gives the reasons"
        raise InputError(f"{some_of(args.accumdir)}: {cause}")
    unseen = _unseen_report(sums.mixw, occupancy, args.moddeffn)
    with files.together():
        if args.oaccumdir:
            count_tables.write(args.oaccumdir, sums)
        if args.backoff:
            sums = _backed_off(args, sums)
        mixw = _weights(args, sums.mixw) if args.mixwfn and sums.mixw is not None else None
        variances = _variances(args, sums.gauden) if args.varfn and sums.gauden else None
        if args.temperature != 1:
            _write_tempered(args, variances, mixw)
        else:
            if mixw is not None:
                parameter_tables.write_counts(args.mixwfn, mixw)
            if variances:
                parameter_tables.write_gaussians(args.varfn, variances)
        if args.tmatfn and sums.tmat is not None:
            parameter_tables.write_counts(args.tmatfn, sums.tmat)
        if args.meanfn and sums.gauden:
            parameter_tables.write_gaussians(args.meanfn, _means(args, sums.gauden))
        if args.dcountfn and sums.gauden:
            parameter_tables.write_counts(args.dcountfn, sums.gauden.occupancy)
    if occupancy is not None:
        n_frames = flat(occupancy).tolist()
        log.info("%d of %d Gaussians had frames.", len(n_frames) - n_frames.count(0), len(n_frames))
    if unseen:
        log.warning("%s", unseen)


def _read_counts(args: Arguments) -> CountTables:
    """Sum the Baum-Welch counts in the -accumdir folders.

    Only the count files that are needed for the requested outputs are read.
    """
    gaussians = args.meanfn or args.varfn or args.dcountfn
    if not (args.mixwfn or args.tmatfn or gaussians or args.oaccumdir):
        raise UsageError("an output must be given, such as -meanfn")

    def to_pass_on(name: str) -> bool:
        """Return whether the count file called `name` exists and must be summed for -oaccumdir."""
        return bool(args.oaccumdir) and any((folder / name).exists() for folder in args.accumdir)

    if args.oaccumdir:
        files.check_writable(args.oaccumdir)
    sums = count_tables.read(
        args.accumdir,
        mixw=bool(args.mixwfn) or to_pass_on(MIXW_FILE),
        tmat=bool(args.tmatfn) or to_pass_on(TMAT_FILE),
        gauden=bool(gaussians) or to_pass_on(GAUDEN_FILE),
    )
    if all(part is None for part in sums):
        raise InputError("holds no counts", args.accumdir[0])
    return sums


def _backed_off(args: Arguments, sums: CountTables) -> CountTables:
    """Return Baum-Welch counts that give each context-dependent senone a back-off Gaussian.

    That Gaussian is estimated from the senone's base phone, and -backoff is its mixture weight.
    """
    from pstrain.formats.model import counts, mdef
    from pstrain.gmm import backoff

    args.require("moddeffn", "mixwfn", "meanfn", "varfn", purpose="with -backoff")
    model = mdef.read(args.moddeffn)
    seen = sums.gauden
    if not (seen and seen.first and seen.second and sums.mixw is not None):
        raise InputError("holds no sums for the means or the variances", args.accumdir[0])
    is_continuous = seen.occupancy.shape == sums.mixw.shape and len(sums.mixw) == model.n_senone
    if not is_continuous or seen.second.is_full or seen.second.n_density < 2:
        raise UsageError("-backoff needs -moddeffn's continuous mixtures, with diagonal variances")
    return backoff.with_backoff(counts.Counts.of_tables(sums), model, args.backoff).tables()


def _weights(args: Arguments, mixw: Values) -> Values:
    """Return the mixture weights. A senone with no frames takes them from -inmixwfn, if given."""
    if not args.inmixwfn:
        return mixw
    old = parameter_tables.read_mixw(args.inmixwfn)
    shapes.check(args.inmixwfn, "weights", old.shape or (), mixw.shape or (), args.accumdir[0])
    return update.weights_with_fallback(mixw, old)


def _means(args: Arguments, sums: GaussianSums) -> GaussianTable:
    source = args.accumdir[0] / GAUDEN_FILE
    if sums.first is None:
        raise InputError("holds no sums for the means", source)
    return _with_fallback(update.means(sums), args.inmeanfn, sums, source)


def _variances(args: Arguments, sums: GaussianSums) -> GaussianTable:
    source = args.accumdir[0] / GAUDEN_FILE
    if sums.first is None and (args.meanfn or not sums.two_pass):
        raise InputError("holds no sums for the means", source)
    if sums.second is None:
        raise InputError("holds no sums for the variances", source)
    shapes.check_fullvar(source, sums.second, args.fullvar)
    if args.tiedvar:
        return update.tied_variances(sums, args.varscale)
    variances = update.variances(sums, args.varprior, args.varscale)
    return _with_fallback(variances, args.invarfn, sums, source)


def _with_fallback(
    new: GaussianTable, old_path: Path | None, sums: GaussianSums, source: Path
) -> GaussianTable:
    """Return the `new` means or variances, which were estimated from the `sums` in `source`.

    If `old_path` is given, a Gaussian that had no training frames keeps its values from that file.
    """
    if not old_path:
        return new
    old = parameter_tables.read_gaussians(old_path)
    shapes.check_alike(old_path, old, new, source)
    if old.is_full != new.is_full:
        raise InputError(f"only one of this file and {source} has full covariances", old_path)
    return update.with_fallback(new, old, sums)


def _write_tempered(args: Arguments, variances: GaussianTable | None, mixw: Values | None) -> None:
    """Temper the variances and the mixture weights by -temperature, and write them."""
    import numpy as np

    from pstrain.formats.model import parameters
    from pstrain.hmm import tempering

    args.require("varfn", "mixwfn", purpose="with -temperature")
    assert variances and mixw is not None
    trained = tempering.MixtureParameters(parameters.streams_of(variances), np.asarray(mixw))
    if not trained.can_be_tempered():
        raise UsageError("-temperature needs continuous mixtures, with diagonal variances")
    plan = tempering.planned(trained, args.temperature)
    tempering.write(tempering.applied(trained, plan), plan, args.varfn, args.mixwfn)


def _unseen_report(mixw: Values | None, occupancy: Values | None, mdef_path: Path | None) -> str:
    """Return a warning about the senones with no training frames, or "" if there are none.

    If the mixture weight counts `mixw` are None, the warning is about the codebooks that had no
    frames in `occupancy`.
    """
    counts = occupancy if mixw is None else mixw
    if counts is None:
        return ""
    n_frames = row_sums(flat(counts), len(counts))
    unseen = [row for row, n_frame in enumerate(n_frames) if n_frame == 0]
    names = f"numbers {some_of(unseen)}"
    if mdef_path and mixw is not None:
        from pstrain.formats.model import mdef

        model = mdef.read(mdef_path)
        shapes.check(mdef_path, "senones", [model.n_senone], [len(mixw)], MIXW_FILE)
        phones = [model.phones[phone] for phone in sorted(set(model.senone_phone[unseen].tolist()))]
        names = f"phones {some_of(phones, limit=20)}"
    what = "codebooks" if mixw is None else "states"
    return f"{len(unseen)} of {len(counts)} {what} had no frames ({names})." if unseen else ""


main = Program("norm", __doc__, FLAGS, run)
