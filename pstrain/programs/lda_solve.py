"""Compute a linear discriminant (LDA) feature transform.

Reads the counts of a bw pass with -fullvar yes -2passvar yes, usually over a model with one
Gaussian for each state, and finds the directions that best tell the Gaussians apart. All of them
are written, the best first, as rows of unit length. Other programs take the result as -lda, and
keep its first -ldadim rows.

Example:
  lda_solve -accumdir counts1,counts2 -outfn model.lda
"""

import logging

from pstrain.cli import REQUIRED, Arguments, Flag, Program
from pstrain.cli.kinds import folder, list_of, output
from pstrain.formats import counts, parameters
from pstrain.hmm import discriminant

log = logging.getLogger(__name__)

FLAGS = (
    Flag("-accumdir", list_of(folder), REQUIRED, "Folders of full-covariance counts to add up."),
    Flag("-outfn", output, REQUIRED, "Transform to write."),
)


def run(args: Arguments) -> None:
    classes = discriminant.classes_of(counts.read(args.accumdir, gauden=True).gauden)
    parameters.write_transform(args.outfn, discriminant.lda(classes))
    log.info("LDA from %.0f frames of %d Gaussians", classes.sizes.sum(), len(classes.sizes))


main = Program("lda_solve", __doc__, FLAGS, run)
