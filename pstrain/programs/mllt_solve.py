"""Compute a maximum likelihood linear transform (MLLT) of the features.

Finds the transform after which Gaussians with diagonal covariances fit classes of frames best. The
classes come from bw's counts or from an alignment, as for lda_solve. Give -lda and -ldadim as they
apply to the features: the result then does the work of both transforms, and replaces the LDA.

Example:
  mllt_solve -accumdir counts1,counts2 -lda model.lda -ldadim 29 -outfn model.mllt
"""

import logging

from pstrain.cli import REQUIRED, Arguments, Flag, Program
from pstrain.cli.kinds import output
from pstrain.formats import parameters
from pstrain.hmm import discriminant
from pstrain.programs.shared import classes

log = logging.getLogger(__name__)

FLAGS = (*classes.FLAGS, Flag("-outfn", output, REQUIRED, "Transform to write."))


def run(args: Arguments) -> None:
    statistics = classes.read(args, pooled=False)
    parameters.write_transform(
        args.outfn, classes.after_earlier(args, discriminant.mllt(statistics))
    )
    log.info("MLLT from %.0f frames of %d classes", statistics.sizes.sum(), len(statistics.sizes))


main = Program("mllt_solve", __doc__, FLAGS, run)
