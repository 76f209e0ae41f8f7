"""Write a tied model definition by sending every triphone state down its decision tree.

Each leaf of the pruned trees becomes a senone, numbered after the senones of the base phones.
The triphones need not have been seen in training. The decoder does not read the trees, so
-imoddeffn should list every triphone that the decoder's dictionary can form.

Example:
    tiestate -imoddeffn alltriphones.mdef -treedir pruned -psetfn questions -omoddeffn tied.mdef
"""

from pstrain.cli import REQUIRED, Arguments, Flag, Program
from pstrain.cli.kinds import boolean, folder, output, path
from pstrain.formats.model import mdef_table, questions
from pstrain.trees import tying

FLAGS = (
    Flag("-imoddeffn", path, REQUIRED, "Model definition that lists the triphones."),
    Flag("-omoddeffn", output, REQUIRED, "Tied model definition to write."),
    Flag("-treedir", folder, REQUIRED, "Folder of pruned trees."),
    Flag("-psetfn", path, REQUIRED, "Questions that the trees ask."),
    Flag("-allphones", boolean, "no", "Each state has one tree for all phones."),
    Flag("-anyleft", boolean, "no", "Ignore the left context of the first phone of a word."),
)


def run(args: Arguments) -> None:
    model = mdef_table.read(args.imoddeffn)
    phone_sets = questions.read(args.psetfn, model.phones)
    tied = tying.tie(model, args.treedir, phone_sets, shared=args.allphones, any_left=args.anyleft)
    mdef_table.write(args.omoddeffn, tied)


main = Program("tiestate", __doc__, FLAGS, run)
