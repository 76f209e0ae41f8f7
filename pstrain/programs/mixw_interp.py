"""Interpolate between speaker-independent and speaker-dependent mixture weights.

Both inputs are normalised to sum to 1 for each senone and stream. The result is -SIlambda times
the first, plus (1 - SIlambda) times the second. Where one input is all zero, the result sums to
less than 1.

Example:
  mixw_interp -SImixwfn general/mixture_weights -SDmixwfn speaker/mixture_weights \\
      -SIlambda 0.7 -outmixwfn blend/mixture_weights
"""

from pstrain.cli import REQUIRED, Arguments, Flag, Program, kinds
from pstrain.formats.model import parameters
from pstrain.hmm.probabilities import normalised
from pstrain.programs.shared import shapes

FLAGS = (
    Flag("-SImixwfn", kinds.path, REQUIRED, "Speaker-independent weights to read."),
    Flag("-SDmixwfn", kinds.path, REQUIRED, "Speaker-dependent weights to read."),
    Flag(
        "-SIlambda",
        kinds.probability,
        "0.5",
        "Interpolation weight of the speaker-independent model.",
    ),
    Flag("-outmixwfn", kinds.output, REQUIRED, "Mixture weights to write."),
)


def run(args: Arguments) -> None:
    general = parameters.read_mixw(args.SImixwfn)
    speaker = parameters.read_mixw(args.SDmixwfn)
    shapes.check(args.SDmixwfn, "weights", speaker.shape, general.shape, args.SImixwfn)
    blend = args.SIlambda * normalised(general) + (1 - args.SIlambda) * normalised(speaker)
    parameters.write_mixw(args.outmixwfn, blend)


main = Program("mixw_interp", __doc__, FLAGS, run)
