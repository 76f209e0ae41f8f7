"""Write uniform mixture weights and initial transition matrices.

Every senone of the model definition gets equal weights. Every transition matrix is the topology,
with its rows scaled to sum to 1. The flat model from which training starts also needs a global
mean and variance, which come from init_gau, norm and cp_parm.

Example:
  mk_flat -moddeffn ci.mdef -topo topology -nstream 1 -ndensity 1 \\
      -mixwfn flat/mixture_weights -tmatfn flat/transition_matrices
"""

import math

import numpy as np

from pstrain import limits
from pstrain.cli import REQUIRED, Arguments, Flag, Program, kinds
from pstrain.errors import UsageError
from pstrain.formats.model import mdef, parameters, topology
from pstrain.gmm import initialise
from pstrain.hmm import probabilities
from pstrain.programs.shared import shapes
from pstrain.storage import files

FLAGS = (
    Flag("-moddeffn", kinds.path, REQUIRED, "Model definition to read."),
    Flag("-topo", kinds.path, None, "Topology shared by all phones; needed for -tmatfn."),
    Flag("-mixwfn", kinds.output, None, "Mixture weights to write."),
    Flag("-tmatfn", kinds.output, None, "Transition matrices to write."),
    Flag("-nstream", kinds.whole(1, limits.STREAMS), "4", "Number of feature streams."),
    Flag("-ndensity", kinds.count, "256", "Densities in each mixture."),
)


def run(args: Arguments) -> None:
    if not (args.mixwfn or args.tmatfn):
        raise UsageError("-mixwfn or -tmatfn must be given")
    model = mdef.read(args.moddeffn)
    with files.together():
        if args.tmatfn:
            args.require("topo", purpose="for -tmatfn")
            arcs = probabilities.normalised(topology.read(args.topo))
            shapes.check(args.topo, "emitting states", [len(arcs)], [model.n_state], args.moddeffn)
            parameters.write_tmat(args.tmatfn, np.tile(arcs, (model.n_tmat, 1, 1)))
        if args.mixwfn:
            shape = model.n_senone, args.nstream, args.ndensity
            initialise.check_size(math.prod(shape))
            parameters.write_mixw(args.mixwfn, np.full(shape, 1 / args.ndensity, np.float32))


main = Program("mk_flat", __doc__, FLAGS, run)
