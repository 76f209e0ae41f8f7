"""Blend speaker-independent and speaker-dependent mixture weights.

Both are scaled to sum to 1 for each senone and stream, and then added in fixed shares. Where
one of them is all zero, the result is the other's share alone.

Example:
  mixw_interp -SImixwfn general/mixture_weights -SDmixwfn speaker/mixture_weights \\
      -SIlambda 0.7 -outmixwfn blend/mixture_weights
"""

from pstrain.cli import REQUIRED, Arguments, Flag, Program, kinds
from pstrain.formats import parameters
from pstrain.hmm.probabilities import normalised
from pstrain.programs.shared import shapes

FLAGS = (
    Flag("-SImixwfn", kinds.path, REQUIRED, "Speaker-independent weights to read."),
    Flag("-SDmixwfn", kinds.path, REQUIRED, "Speaker-dependent weights to read."),
    Flag("-SIlambda", kinds.probability, "0.5", "Share of the speaker-independent weights."),
    Flag("-outmixwfn", kinds.output, REQUIRED, "Mixture weights to write."),
)


def run(args: Arguments) -> None:
    general, speaker = parameters.read_mixw(args.SImixwfn), parameters.read_mixw(args.SDmixwfn)
    shapes.check(args.SDmixwfn, "weights", speaker.shape, general.shape, args.SImixwfn)
    blend = args.SIlambda * normalised(general) + (1 - args.SIlambda) * normalised(speaker)
    parameters.write_mixw(args.outmixwfn, blend)


main = Program("mixw_interp", __doc__, FLAGS, run)
