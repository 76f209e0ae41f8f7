"""Quantise mixture weights into the sendump file that PocketSphinx loads.

Each weight is normalised and floored, and its logarithm is stored in one byte. The decoder uses
a sendump only for semi-continuous and PTM models. It then ignores mixture_weights, so write the
sendump again whenever the weights change. The old Sphinx-II layout is never written.

Example:
  mk_s2sendump -moddeffn model/mdef -mixwfn model/mixture_weights -sendumpfn model/sendump
"""

from pstrain import limits
from pstrain.cli import REQUIRED, Arguments, Flag, Program, kinds
from pstrain.errors import InputError, UsageError
from pstrain.formats.model import mdef, parameters, sendump
from pstrain.hmm import probabilities
from pstrain.programs.shared import shapes

FLAGS = (
    Flag("-mixwfn", kinds.path, REQUIRED, "Mixture weights to read."),
    Flag("-moddeffn", kinds.path, None, "Model definition that the weights must fit."),
    Flag("-sendumpfn", kinds.output, REQUIRED, "Sendump to write."),
    Flag("-mwfloor", kinds.probability, "0.00001", "Smallest weight, below 1."),
    Flag(
        "-pocketsphinx",
        kinds.boolean,
        "no",
        "PocketSphinx's layout is written even if this is left out; an explicit no is an error.",
    ),
)


def run(args: Arguments) -> None:
    if args.given("pocketsphinx") and not args.pocketsphinx:
        raise UsageError("-pocketsphinx no, the Sphinx-II layout, is not supported")
    if args.mwfloor == 1:
        raise UsageError("-mwfloor must be below 1")
    mixw = parameters.read_mixw(args.mixwfn)
    if args.moddeffn:
        n_senone = mdef.read(args.moddeffn).n_senone
        shapes.check(args.mixwfn, "senones", [len(mixw)], [n_senone], args.moddeffn)
    if len(mixw) > limits.DECODER_SENONES:
        cause = f"has {len(mixw):,} senones; PocketSphinx's limit is {limits.DECODER_SENONES:,}"
        raise InputError(cause, args.mixwfn)
    sendump.write(args.sendumpfn, probabilities.weights(mixw, args.mwfloor))


main = Program("mk_s2sendump", __doc__, FLAGS, run)
