"""Print model and count files as text.

Each file given is listed on standard output. Mixture weights and transition matrices are stored
as counts, and are shown as probabilities unless -norm is turned off.

Example:
  printp -mixwfn model/mixture_weights -mixws 0 -mixwe 2 -tmatfn model/transition_matrices
"""

import logging
import sys
from collections.abc import Iterable, Iterator

import numpy as np

from pstrain.arrays import Floats
from pstrain.cli import NO_EFFECT, Arguments, Flag, Program, kinds
from pstrain.errors import InputError
from pstrain.formats.model import counts, listing, mllr, parameters
from pstrain.hmm.probabilities import normalised

log = logging.getLogger(__name__)

FLAGS = (
    Flag("-mixwfn", kinds.path, None, "Mixture weights, their counts, or a sendump."),
    Flag("-mixws", kinds.index, None, "First senone whose weights are printed."),
    Flag("-mixwe", kinds.index, None, "Last senone whose weights are printed."),
    Flag("-tmatfn", kinds.path, None, "Transition matrices, or their counts."),
    Flag("-gaufn", kinds.path, None, "Means or variances."),
    Flag("-fullgaufn", kinds.path, None, "Full covariances."),
    Flag("-gaucntfn", kinds.path, None, "Gaussian counts."),
    Flag("-regmatcntfn", kinds.path, None, "MLLR matrices."),
    Flag("-lambdafn", kinds.path, None, "Interpolation weights."),
    Flag("-lambdamin", kinds.number, "0", "Smallest interpolation weight to print."),
    Flag("-lambdamax", kinds.number, "1", "Largest interpolation weight to print."),
    Flag("-lda", kinds.path, None, "A feature transform."),
    Flag("-ts2cbfn", kinds.path, None, "A map from senones to codebooks."),
    Flag("-norm", kinds.boolean, "yes", "Scale weights and transitions to sum to 1."),
    Flag("-sigfig", kinds.whole(1, 100), "4", "Significant digits."),
    Flag("-moddeffn", kinds.path, None, "Model definition.", NO_EFFECT),
)


def run(args: Arguments) -> None:
    listings = list(_listings(args))  # read every file first, so that a bad one prints nothing
    if not listings:
        log.warning("No file was named, so there is nothing to print.")
    for lines in listings:
        sys.stdout.writelines(f"{line}\n" for line in lines)


def _listings(args: Arguments) -> Iterator[Iterable[str]]:
    """Read each file that the flags name, and yield the lines to print for that file."""
    style = f".{args.sigfig - 1}e"
    if args.mixwfn:
        yield _weights(args, style)
    if args.tmatfn:
        yield listing.transitions(_scaled(args, parameters.read_tmat(args.tmatfn)), style)
    for path in filter(None, (args.gaufn, args.fullgaufn)):
        yield listing.gaussians(parameters.read_gaussians(path), style)
    if args.gaucntfn:
        yield listing.gaussian_counts(counts.read_gauden(args.gaucntfn), style)
    if args.regmatcntfn:
        yield listing.regressions(mllr.read(args.regmatcntfn))
    if args.lambdafn:
        lambdas = parameters.read_lambdas(args.lambdafn)
        # The bounds are cast to float32, like the weights, so a huge bound may overflow.
        with np.errstate(over="ignore"):
            chosen = np.flatnonzero((args.lambdamin <= lambdas) & (lambdas <= args.lambdamax))
        yield (f"{index}: {lambdas[index]:.4f}" for index in chosen)
    if args.lda:
        yield listing.transforms(parameters.read_transforms(args.lda))
    if args.ts2cbfn:
        _, codebooks = parameters.read_map(args.ts2cbfn, minimum=-1)
        yield (f"{senone}: {codebook}" for senone, codebook in enumerate(codebooks))


def _weights(args: Arguments, style: str) -> Iterable[str]:
    """Return the lines that list the mixture weights. `style` is the format of one number."""
    mixw = parameters.read_mixw(args.mixwfn)
    first = None
    if args.given("mixws") or args.given("mixwe"):
        first = args.mixws or 0
        last = len(mixw) - 1 if args.mixwe is None else args.mixwe
        if not first <= last < len(mixw):
            cause = f"has senones 0 to {len(mixw) - 1}, so {first} to {last} cannot be printed"
            raise InputError(cause, args.mixwfn)
        mixw = mixw[first : last + 1]
    return listing.weights(_scaled(args, mixw), mixw.sum(axis=2, dtype=np.float64), first, style)


def _scaled(args: Arguments, values: Floats) -> Floats:
    return normalised(values) if args.norm else values


main = Program("printp", __doc__, FLAGS, run)
