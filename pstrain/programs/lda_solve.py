"""Compute a linear discriminant (LDA) feature transform.

LDA finds the directions that best separate classes of frames. The classes can be the Gaussians
of a bw pass with -fullvar yes -2passvar yes. They can also be the states of an alignment by
sphinx3_align -s2stsegdir, preferably with -s2cdsen yes. The alignment may have been made with
other features, so LDA's input can have more dimensions than the aligning model has.

All the directions are written as rows of unit length, the best first. Other programs take the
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
from pstrain.gmm import lda
from pstrain.programs.shared import classes, features

FLAGS = (
    *classes.FLAGS,
    Flag(
        "-offsets",
        list_of(real(0, 100)),
        None,
        "Make the transform robust to an unknown constant offset in each cepstral coefficient. "
        "Each value is the size of one offset, in within-class standard deviations. The last "
        "value also applies to the remaining coefficients, so 20,0 makes the transform ignore "
        "loudness (c0).",
    ),
)


def run(args: Arguments) -> None:
    statistics = classes.read(args, pooled=True)
    if args.offsets:
        vectors = features.feature_settings(args)
        if sum(vectors.lengths) != statistics.means.shape[1]:
            raise UsageError("-offsets needs the -feat and -ceplen of the counts")
        n_cep = vectors.ceplen
        # Row i is the change in a feature vector when cepstral coefficient i rises by 1.
        directions = vectors.expand(np.eye(n_cep, dtype=np.float32), np.arange(n_cep + 1))
        padded = list(args.offsets) + [args.offsets[-1]] * n_cep
        ratios = np.array(padded[:n_cep])
        statistics = lda.with_nuisances(statistics, directions.astype(float), ratios)
    classes.write_transform(args, "LDA", lda.lda(statistics), statistics)


main = Program("lda_solve", __doc__, FLAGS, run)
