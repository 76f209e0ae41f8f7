"""Find phonetic questions for bldtree by clustering a context-independent model.

For each state position, the phones are merged into a few groups, and the groups are divided into
the two sets that best fit their frames. Each set is divided again in the same way. The resulting
sets of phones are the questions.

Questions from early states apply to the right context, questions from late states to the left
context, and questions from the middle state to both. Questions about silence and about the
position in a word are added.

Example:
    make_quests -moddeffn ci.mdef -type .cont. -meanfn ci/means -varfn ci/variances \\
        -mixwfn ci/mixture_weights -npermute 12 -niter 1 -qstperstt 20 -questfn questions
"""

from pstrain.cli import NO_EFFECT, REQUIRED, Arguments, Flag, Program
from pstrain.cli.kinds import index, non_negative, output, path, text, whole
from pstrain.formats.model import mdef_table, questions
from pstrain.kernels.trees import GROUP_LIMIT
from pstrain.programs.shared import tree_statistics
from pstrain.trees import clustering

FLAGS = (
    Flag("-moddeffn", path, REQUIRED, "Model definition of the base phones."),
    Flag("-type", tree_statistics.MODEL_KIND, REQUIRED, "Kind of model."),
    *tree_statistics.FLAGS,
    Flag("-questfn", output, REQUIRED, "Questions to write."),
    Flag("-varfloor", non_negative, "1.0e-08", "Smallest variance."),
    Flag(
        "-npermute",
        whole(2, GROUP_LIMIT),
        "6",
        "Number of groups into which phones are merged before every two-way split is tried.",
    ),
    Flag("-niter", whole(0, 100), "0", "Times that each split is refined."),
    Flag("-qstperstt", index, "8", "Questions for each state; there may be one more."),
    Flag("-tempfn", text, "TEMP.QUESTS", "Scratch file.", NO_EFFECT),
)


def run(args: Arguments) -> None:
    model = mdef_table.read(args.moddeffn)
    statistics = tree_statistics.read(args, model, args.type)
    options = clustering.QuestionOptions(args.npermute, args.niter, args.qstperstt, args.varfloor)
    questions.write(args.questfn, clustering.find_questions(model, statistics, options))


main = Program("make_quests", __doc__, FLAGS, run)
