"""Prune decision trees to the number of senones that a tied model is to have.

First, each split that leaves fewer than -minocc frames on one side is removed. Then splits are
removed from the bottom of the trees, the smallest gain first, until all the trees together have
-nseno leaves. That number does not include the senones of the base phones.

Example:
    prunetree -moddeffn ci.mdef -psetfn questions -itreedir trees -otreedir pruned -nseno 200
"""

import logging

from pstrain.cli import REQUIRED, Arguments, Flag, Program
from pstrain.cli.kinds import boolean, folder, index, non_negative, path
from pstrain.formats.model import dtree, mdef_table, questions
from pstrain.storage import files
from pstrain.trees import pruning, tying

log = logging.getLogger(__name__)

FLAGS = (
    Flag("-moddeffn", path, REQUIRED, "Model definition that gives the phones and their states."),
    Flag("-psetfn", path, REQUIRED, "Questions that the trees ask."),
    Flag("-itreedir", folder, REQUIRED, "Folder of trees to read."),
    Flag("-otreedir", folder, REQUIRED, "Folder for the pruned trees."),
    Flag("-nseno", index, REQUIRED, "Leaves to keep, in all the trees together."),
    Flag("-minocc", non_negative, "0.0", "Fewest frames in a leaf."),
    Flag("-allphones", boolean, "no", "Each state has one tree for all phones."),
)


def run(args: Arguments) -> int:
    """Prune and write the decision trees, and return how many leaves they keep in total."""
    model = mdef_table.read(args.moddeffn)
    phone_sets = questions.read(args.psetfn, model.phones)
    sources = tying.tree_paths(args.itreedir, model, shared=args.allphones).values()
    trees = pruning.prune([dtree.read(source) for source in sources], args.nseno, args.minocc)
    # Check that the remaining questions are valid before anything is written.
    for source, tree in zip(sources, trees, strict=True):
        for question in filter(None, tree.questions):
            dtree.parse_question(question, phone_sets, source)
    args.otreedir.mkdir(parents=True, exist_ok=True)
    targets = tying.tree_paths(args.otreedir, model, shared=args.allphones).values()
    with files.together():
        for target, tree in zip(targets, trees, strict=True):
            dtree.write(target, tree)
    n_leaf = sum((len(tree.children) + 1) // 2 for tree in trees)
    if n_leaf != args.nseno:
        reason = "the trees have no more" if n_leaf < args.nseno else "each tree needs one"
        log.warning("kept %d leaves, not %d: %s", n_leaf, args.nseno, reason)
    return n_leaf


main = Program("prunetree", __doc__, FLAGS, run)
