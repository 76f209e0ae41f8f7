"""Compute a linear discriminant (LDA) feature transform.

Finds the directions that best tell classes of frames apart. The classes are the Gaussians of a bw
pass with -fullvar yes -2passvar yes, or the states of an alignment by sphinx3_align -s2stsegdir,
best with -s2cdsen yes. An alignment may come from other features, so these can be wide.

All the directions are written, the best first, as rows of unit length. Other programs take the
result as -lda, and keep its first -ldadim rows.

Example:
  lda_solve -accumdir counts1,counts2 -outfn model.lda
  lda_solve -segdir states -ctlfn train.fileids -cepdir feat -cmn batch -feat 1s_4c \\
      -outfn model.lda
"""

import numpy as np

from pstrain.cli import Arguments, Flag, Program
from pstrain.cli.kinds import list_of, real
from pstrain.errors import UsageError
from pstrain.hmm import discriminant
from pstrain.programs.shared import classes, features

FLAGS = (
    *classes.FLAGS,
    Flag(
        "-offsets",
        list_of(real(0, 100)),
        None,
        "Allow for an unknown constant in each cepstrum, with so many times its spread within a "
        "class. The last value serves for the rest, so 20,0 makes the transform ignore level.",
    ),
)


def run(args: Arguments) -> None:
    statistics = classes.read(args, pooled=True)
    if args.offsets:
        vectors = features.feature_settings(args)
        if sum(vectors.lengths) != statistics.means.shape[1]:
            raise UsageError("-offsets needs the -feat and -ceplen of the counts")
        n_cep = vectors.ceplen
        directions = vectors.expand(np.eye(n_cep, dtype=np.float32), np.arange(n_cep + 1))
        ratios = np.array([*args.offsets, *args.offsets[-1:] * n_cep][:n_cep])
        statistics = discriminant.with_nuisances(statistics, directions.astype(float), ratios)
    classes.write_transform(args, "LDA", discriminant.lda(statistics), statistics)


main = Program("lda_solve", __doc__, FLAGS, run)
