"""Build the decision trees that say which triphone states may share a senone.

There is one tree for each state of each phone. With -allphones, there is one tree for each
state, shared by all phones. A tree divides the triphones into clusters, using the statistics of
an untied model. The split with the largest gain in likelihood is made first.

Each split uses a composite question. To find one, a small tree of simple questions is grown, and
its leaves are divided into two classes.

Give -phone, -state and -treefn to build one tree, or -treedir to build all the trees.

Example:
    bldtree -moddeffn untied.mdef -ts2cbfn .cont. -meanfn untied/means -varfn untied/variances \\
        -mixwfn untied/mixture_weights -psetfn questions -stwt 1,0.05,0 -treedir trees
"""

import operator
from pathlib import Path

from pstrain import limits, parallel
from pstrain.cli import REQUIRED, Arguments, Flag, Program
from pstrain.cli.kinds import (
    boolean,
    folder,
    index,
    list_of,
    non_negative,
    number,
    output,
    path,
    probability,
    text,
    whole,
)
from pstrain.errors import InputError, UsageError
from pstrain.formats.model import dtree, mdef_table, questions
from pstrain.hmm.model_kinds import CONTINUOUS
from pstrain.kernels.trees import GROUP_LIMIT
from pstrain.programs.shared import tree_statistics
from pstrain.storage import files
from pstrain.trees import growing, tying

FLAGS = (
    Flag("-moddeffn", path, REQUIRED, "Untied model definition."),
    Flag("-ts2cbfn", tree_statistics.MODEL_KIND, ".semi.", "Kind of model."),
    *tree_statistics.FLAGS,
    Flag("-psetfn", path, REQUIRED, "Questions: named sets of phones."),
    Flag("-phone", text, None, "Base phone of the tree."),
    Flag("-state", index, None, "State of the tree, from 0."),
    Flag("-treefn", output, None, "Tree to write."),
    Flag(
        "-treedir", folder, None, "Write every tree instead, as PHONE-STATE.dtree in this folder."
    ),
    Flag("-allphones", boolean, "no", "Build one tree over the triphones of all phones."),
    Flag("-anyleft", boolean, "no", "Ignore the left context of the first phone of a word."),
    Flag(
        "-stwt",
        list_of(non_negative),
        REQUIRED,
        "Weights of the statistics of the tree's state, and of the states 1, 2, ... away from it. "
        "Give as many weights as a phone has states.",
    ),
    Flag(
        "-cntthresh",
        non_negative,
        "0.00001",
        "Leave out a triphone if any of its states has fewer frames than this.",
    ),
    Flag(
        "-mwfloor",
        probability,
        "1e-4",
        "Floor for mixture weights, in a semi-continuous or PTM model.",
    ),
    Flag("-varfloor", non_negative, "0.00001", "Smallest variance."),
    Flag("-minocc", non_negative, "0", "Fewest frames on either side of a split."),
    Flag("-ssplitmin", index, "1", "Splits in a composite question before -ssplitthr applies."),
    Flag("-ssplitmax", whole(0, GROUP_LIMIT - 1), "5", "Most splits in a composite question."),
    Flag(
        "-ssplitthr",
        number,
        "8e-4",
        "Smallest gain of a split in a composite question, as a fraction of its node's score.",
    ),
    Flag("-csplitmin", index, "1", "Splits in the tree before -csplitthr applies."),
    Flag("-csplitmax", index, "100", "Most splits in the tree."),
    Flag(
        "-csplitthr",
        number,
        "8e-4",
        "Smallest gain of a split in the tree, as a fraction of its node's score.",
    ),
    Flag(
        "-nthreads", whole(1, limits.THREADS), None, "Threads for -treedir; by default, all cores."
    ),
)


def run(args: Arguments) -> None:
    model = mdef_table.read(args.moddeffn)
    options = _options(args, model)
    statistics = tree_statistics.read(args, model, args.ts2cbfn)
    phone_sets = questions.read(args.psetfn, model.phones)
    paths = _every_tree(args, model) if args.treedir else _one_tree(args, model)
    phones = None if args.allphones else list(dict.fromkeys(phone for phone, _ in paths))
    states = sorted({state for _, state in paths})
    if args.anyleft:
        model = tying.without_left_contexts(model)
    jobs = growing.jobs(model, statistics, phone_sets, options, phones, states)
    n_threads = (args.nthreads or parallel.usable_cores()) if args.treedir else 1
    trees = parallel.spread(operator.call, growing.grow, jobs, n_threads)
    with files.together():
        for tree_path, tree in zip(paths.values(), trees, strict=True):
            dtree.write(tree_path, tree)


def _options(args: Arguments, model: mdef_table.MdefTable) -> growing.TreeOptions:
    if len(args.stwt) != model.n_state or not args.stwt[0]:
        raise UsageError(f"-stwt needs {model.n_state} weights, of which the first is not zero")
    return growing.TreeOptions(
        weights_by_distance=args.stwt,
        simple=growing.StoppingRule(args.ssplitmin, args.ssplitmax, args.ssplitthr),
        composite=growing.StoppingRule(args.csplitmin, args.csplitmax, args.csplitthr),
        floor=args.varfloor if args.ts2cbfn == CONTINUOUS else args.mwfloor,
        min_count=args.cntthresh,
        min_occupancy=args.minocc,
    )


def _every_tree(args: Arguments, model: mdef_table.MdefTable) -> dict[tuple[str, int], Path]:
    """Return {(phone, state): output path} for all the trees to be written in -treedir."""
    if any(args.given(name) for name in ("phone", "state", "treefn")):
        raise UsageError("-treedir builds every tree, so leave out -phone, -state and -treefn")
    args.treedir.mkdir(parents=True, exist_ok=True)
    return tying.tree_paths(args.treedir, model, shared=args.allphones)


def _one_tree(args: Arguments, model: mdef_table.MdefTable) -> dict[tuple[str, int], Path]:
    """Check the flags for building a single tree, and return {(phone, state): output path}."""
    needed = ["state", "treefn"] if args.allphones else ["state", "treefn", "phone"]
    args.require(*needed, purpose="or -treedir")
    if not args.allphones and args.phone not in model.phones:
        raise InputError(f"has no phone {args.phone}", args.moddeffn)
    if args.state >= model.n_state:
        raise InputError(f"has states 0 to {model.n_state - 1}, not {args.state}", args.moddeffn)
    return {(args.phone, args.state): args.treefn}


main = Program("bldtree", __doc__, FLAGS, run)
