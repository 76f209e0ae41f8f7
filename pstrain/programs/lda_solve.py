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

from pstrain.cli import Arguments, Program
from pstrain.hmm import discriminant
from pstrain.programs.shared import classes


def run(args: Arguments) -> None:
    statistics = classes.read(args, pooled=True)
    classes.write_transform(args, "LDA", discriminant.lda(statistics), statistics)


main = Program("lda_solve", __doc__, classes.FLAGS, run)
