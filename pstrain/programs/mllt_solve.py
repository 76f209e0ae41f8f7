"""Compute a maximum likelihood linear transform (MLLT) of the features.

Reads the counts of a bw pass with -fullvar yes -2passvar yes, and finds the transform after which
Gaussians with diagonal covariances fit those frames best. If bw ran with -lda and -ldadim, give
the same here: the result then does the work of both transforms, and replaces the LDA as -lda.

Example:
  mllt_solve -accumdir counts1,counts2 -lda model.lda -ldadim 29 -outfn model.mllt
"""

import logging

import numpy as np

from pstrain.arrays import Floats
from pstrain.cli import REQUIRED, Arguments, Flag, Program
from pstrain.cli.kinds import folder, index, list_of, output, path
from pstrain.errors import InputError
from pstrain.formats import counts, parameters
from pstrain.hmm import discriminant

log = logging.getLogger(__name__)

FLAGS = (
    Flag("-accumdir", list_of(folder), REQUIRED, "Folders of full-covariance counts to add up."),
    Flag("-lda", path, None, "Transform that bw applied to the features."),
    Flag("-ldadim", index, "0", "Rows of -lda that bw used; 0 for all."),
    Flag("-outfn", output, REQUIRED, "Transform to write."),
)


def run(args: Arguments) -> None:
    classes = discriminant.classes_of(counts.read(args.accumdir, gauden=True).gauden)
    earlier = _earlier_transform(args, classes.means.shape[1])
    parameters.write_transform(args.outfn, discriminant.mllt(classes) @ earlier)
    log.info("MLLT from %.0f frames of %d Gaussians", classes.sizes.sum(), len(classes.sizes))


def _earlier_transform(args: Arguments, n_dim: int) -> Floats:
    if not args.ldadim and not args.lda:
        return np.eye(n_dim)
    args.require("lda", purpose="with -ldadim")
    rows = parameters.read_transform(args.lda)[: args.ldadim or None]
    if len(rows) != n_dim:
        cause = f"gives {len(rows)} dimensions with -ldadim {args.ldadim}; the counts have {n_dim}"
        raise InputError(cause, args.lda)
    return rows


main = Program("mllt_solve", __doc__, FLAGS, run)
