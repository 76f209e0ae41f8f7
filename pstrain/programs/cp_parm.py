"""Copy the parameters of a model file to chosen positions in a new file.

Each line of -cpopsfn holds a destination index and a source index. The indices count senones in
mixture weights, codebooks in means and variances, and matrices in transition files. A
destination that is not listed is filled with zeros. The usual purpose is to give every state of
a flat model the global mean or variance.

Example:
  cp_parm -cpopsfn copies -igaufn globalmean -ncbout 102 -ogaufn flat/means
"""

import numpy as np

from pstrain.arrays import Floats
from pstrain.cli import REQUIRED, Arguments, Flag, Program, kinds
from pstrain.errors import InputError, UsageError
from pstrain.formats.model import copy_list, parameters
from pstrain.formats.model.mdef_table import NONE
from pstrain.gmm import initialise
from pstrain.storage import files

_CHECKED = "to write. This is only a check: it must be the largest destination index plus 1."
FLAGS = (
    Flag("-cpopsfn", kinds.path, REQUIRED, "List of destination and source indices."),
    Flag("-imixwfn", kinds.path, None, "Mixture weights to read."),
    Flag("-omixwfn", kinds.output, None, "Mixture weights to write."),
    Flag("-nmixwout", kinds.count, None, f"Number of senones {_CHECKED}"),
    Flag("-igaufn", kinds.path, None, "Means or variances to read."),
    Flag("-ogaufn", kinds.output, None, "Means or variances to write."),
    Flag("-ifullgaufn", kinds.path, None, "Full covariances to read."),
    Flag("-ofullgaufn", kinds.output, None, "Full covariances to write."),
    Flag("-ncbout", kinds.count, None, f"Number of codebooks {_CHECKED}"),
    Flag("-itmatfn", kinds.path, None, "Transition matrices to read."),
    Flag("-otmatfn", kinds.output, None, "Transition matrices to write."),
    Flag("-ntmatout", kinds.count, None, f"Number of matrices {_CHECKED}"),
)


def run(args: Arguments) -> None:
    _check_pairs(args)
    copies = copy_list.read(args.cpopsfn)
    # For each destination, the index of its source, or NONE.
    sources = np.full(max(copies) + 1, NONE)
    sources[list(copies)] = list(copies.values())

    def copied(values: Floats, size: int | None) -> Floats:
        """Return a new parameter array, with rows copied from `values` as -cpopsfn lists.

        `size` is the number of rows that the new array must have, or None to accept any number.
        """
        if size not in (None, len(sources)):
            cause = f"its destinations end at {len(sources) - 1}, but {size} outputs were asked for"
            raise InputError(cause, args.cpopsfn)
        if sources.max() >= len(values):
            cause = f"copies from {sources.max()}, but the input ends at {len(values) - 1}"
            raise InputError(cause, args.cpopsfn)
        return initialise.copied(values, sources)

    with files.together():
        if args.imixwfn:
            mixw = parameters.read_mixw(args.imixwfn)
            parameters.write_mixw(args.omixwfn, copied(mixw, args.nmixwout))
        for source, target in (args.igaufn, args.ogaufn), (args.ifullgaufn, args.ofullgaufn):
            if source:
                streams = parameters.read_gaussians(source)
                parameters.write_gaussians(
                    target, [copied(stream, args.ncbout) for stream in streams]
                )
        if args.itmatfn:
            tmat = parameters.read_tmat(args.itmatfn)
            parameters.write_tmat(args.otmatfn, copied(tmat, args.ntmatout))


def _check_pairs(args: Arguments) -> None:
    """Check that each input flag, such as -igaufn, has its output flag, and the reverse.

    At least one such pair must be given.
    """
    pairs = [(f"i{kind}fn", f"o{kind}fn") for kind in ("mixw", "gau", "fullgau", "tmat")]
    given = [pair for pair in pairs if any(map(args.given, pair))]
    if not given:
        raise UsageError("an input and an output must be given, such as -igaufn and -ogaufn")
    for pair in given:
        args.require(*pair)


main = Program("cp_parm", __doc__, FLAGS, run)
