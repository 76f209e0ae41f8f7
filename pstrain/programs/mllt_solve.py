"""Compute a maximum likelihood linear transform (MLLT) of the features.

MLLT finds the transform after which Gaussians with diagonal covariances best fit classes of
frames. The classes come from bw's counts or from an alignment, as for lda_solve. If the features
already have an LDA transform, give -lda and -ldadim. The result then combines both transforms,
and replaces the LDA file.

Example:
  mllt_solve -accumdir counts1,counts2 -lda model.lda -ldadim 29 -outfn model.mllt
"""

from pstrain.cli import Arguments, Program
from pstrain.errors import InputError
from pstrain.gmm import lda
from pstrain.programs.shared import classes


def run(args: Arguments) -> None:
    statistics = classes.read(args, pooled=False)
    try:
        matrix = lda.mllt(statistics)
    except InputError as error:  # rounding in one-pass sums can make a variance negative
        raise InputError(f"{error}; use bw -2passvar yes") from None
    classes.write_transform(args, "MLLT", matrix, statistics)


main = Program("mllt_solve", __doc__, classes.FLAGS, run)
