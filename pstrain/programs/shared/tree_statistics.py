"""Flags for the trained model from which make_quests and bldtree take their statistics."""

from pstrain.cli import REQUIRED, Arguments, Flag
from pstrain.cli.kinds import boolean, choice, path
from pstrain.formats.model.mdef_table import MdefTable
from pstrain.hmm.model_kinds import CONTINUOUS, KINDS
from pstrain.kernels.trees import Senones
from pstrain.trees import statistics

MODEL_KIND = choice(*KINDS)
FLAGS = (
    Flag("-mixwfn", path, REQUIRED, "Mixture weights as norm writes them: raw counts."),
    Flag("-meanfn", path, None, "Means of a continuous model."),
    Flag("-varfn", path, None, "Variances of a continuous model."),
    Flag("-fullvar", boolean, "no", "-varfn holds full covariances; their diagonals are used."),
)


def read(args: Arguments, model: MdefTable, kind: str) -> Senones:
    """Read the senones' statistics for growing decision trees, from a trained model's files.

    `kind` is the type of model: ".cont.", ".semi." or ".ptm.".
    """
    if kind != CONTINUOUS:
        return statistics.read_discrete(model, args.mixwfn)
    args.require("meanfn", "varfn", purpose="for a continuous model")
    return statistics.read_continuous(
        model, args.mixwfn, args.meanfn, args.varfn, full=args.fullvar
    )
