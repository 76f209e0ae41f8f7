"""Steps that tie the states of triphones with decision trees.

They list the triphones, make the phonetic questions, build the trees, and prune the trees to the
requested number of senones (tied states).
"""

import bisect
import logging
from dataclasses import dataclass
from pathlib import Path

from pstrain import limits
from pstrain.corpus.file_lists import CorpusFiles
from pstrain.formats.model import mdef
from pstrain.hmm.model import ModelPaths
from pstrain.hmm.model_kinds import CONTINUOUS, SEMI
from pstrain.runner import Flags, Run, Step
from pstrain.steps.options import Topology, TrainingData, parameter_flags
from pstrain.storage import files

log = logging.getLogger(__name__)

# When the tree of one state is built, the phone's other states also affect the choice of questions.
# The key is the number of states in a phone. The weights are by distance from the tree's state.
_STATE_WEIGHTS = {
    1: (1,),
    2: (1.0, 0.025),
    3: (1.0, 0.05, 0.0),
    4: (1.0, 0.1, 0.0, 0.0),
    5: (1.0, 0.3, 0.1, 0.01, 0.001),
}


@dataclass(frozen=True)
class TyingOptions:
    """The options for building and pruning the decision trees."""

    n_senone: int = 200  # tied states, not counting the states of the base phones
    cross_phone: bool = False  # whether all phones share one tree for each state position
    is_upper_limit: bool = False  # if true, getting fewer than `n_senone` senones gives no warning
    optional_silence: bool = False  # whether silence may occur between any two words
    decoder_contexts: bool = False  # whether triphone contexts are chosen as in PocketSphinx
    frames_per_senone: float = 0  # the fewest frames that a leaf may have
    compound_questions: bool = True  # whether a node may combine several simple questions
    any_left: bool = False  # whether a word's first phone ignores its left context


def _dictionary_flags(corpus: CorpusFiles, topology: Topology) -> Flags:
    return {
        "phnlstfn": corpus.phones,
        "dictfn": corpus.dictionary,
        "fdictfn": corpus.fillers,
        "n_state_pm": topology.n_state,
    }


def _gaussian_flags(topology: Topology, model: ModelPaths) -> Flags:
    flags = {"moddeffn": model.mdef, **parameter_flags(model), "tmatfn": None}
    return {**flags, "fullvar": topology.full_covariance}


def _tree_kind(topology: Topology) -> str:
    """Return the model type to give to the programs that make questions and decision trees.

    The type is continuous or semi-continuous. A model with phonetically tied mixtures (PTM) is
    treated as semi-continuous, so its states are compared only by their mixture weights.
    """
    return CONTINUOUS if topology.kind == CONTINUOUS else SEMI


def define_untied(run: Run, data: TrainingData, tying: TyingOptions, definition: Path) -> None:
    """Write the untied model definition, in which no two triphones share a state.

    It lists every triphone that occurs in the training transcripts.
    """
    flags = {
        **_dictionary_flags(data.corpus, data.topology),
        "lsnfn": data.corpus.transcription,
        "multipron": data.multipron,
        "optsil": tying.optional_silence or None,
        "decodercontexts": tying.decoder_contexts or None,
    }

    def work(step: Step) -> None:
        step.mkdir(definition.parent)
        step.call("mk_mdef_gen", flags, ountiedmdef=definition)

    run.step("list the triphones seen", work, uses=flags, makes=[definition])


def make_questions(run: Run, topology: Topology, phone_model: ModelPaths, questions: Path) -> None:
    """Make phonetic questions by clustering the phones of a context-independent model."""

    def work(step: Step) -> None:
        step.mkdir(questions.parent)
        step.call(
            "make_quests",
            _gaussian_flags(topology, phone_model),
            type=_tree_kind(topology),
            npermute=12,
            niter=1,
            qstperstt=20,
            questfn=questions,
        )

    run.step("make questions", work, uses=(topology, phone_model), makes=[questions])


def add_phone_questions(run: Run, questions: Path, definition: Path, extended: Path) -> None:
    """Copy the decision tree questions to the file `extended`, adding one for each phone.

    Each added question matches a single phone of the model definition `definition`. When all phones
    share their decision trees, the trees need these questions to separate any two phones.
    """

    def work(step: Step) -> None:
        step.mkdir(extended.parent)
        given = [line for _, line in files.read_lines(questions)]
        phones = mdef.read(definition).phones
        added = [f"PHONE{number} {phone}" for number, phone in enumerate(phones)]
        step.write_lines(extended, given + added)

    run.step("add one-phone questions", work, uses=(questions, definition), makes=[extended])


def build_trees(
    run: Run,
    topology: Topology,
    tying: TyingOptions,
    untied: ModelPaths,
    questions: Path,
    trees: Path,
) -> None:
    """Build the decision trees from an untied triphone model, and write them in folder `trees`."""
    flags = {
        **_gaussian_flags(topology, untied),
        "ts2cbfn": _tree_kind(topology),
        "psetfn": questions,
        "stwt": _STATE_WEIGHTS[topology.n_state],
        "allphones": tying.cross_phone,
        "mwfloor": 1e-8,
        "ssplitmin": 1,
        "ssplitmax": 7 if tying.compound_questions else 1,
        "ssplitthr": 0,
        "csplitmin": 1,
        "csplitmax": 2000,
        "csplitthr": 0,
        "anyleft": tying.any_left or None,
        "minocc": tying.frames_per_senone or None,
    }

    def work(step: Step) -> None:
        step.mkdir(trees)
        step.call("bldtree", flags, treedir=trees)

    run.step("build trees", work, uses=flags, makes=[trees])


def define_all_triphones(
    run: Run, corpus: CorpusFiles, topology: Topology, definition: Path
) -> None:
    """Write a model definition that lists every triphone the dictionary's words can form."""
    flags = _dictionary_flags(corpus, topology)

    def work(step: Step) -> None:
        step.mkdir(definition.parent)
        step.call("mk_mdef_gen", flags, oalltphnmdef=definition)

    run.step("list all triphones", work, uses=flags, makes=[definition])


def tie(
    run: Run,
    tying: TyingOptions,
    questions: Path,
    trees: Path,
    triphones: Path,
    *,
    pruned: Path,
    tied: Path,
) -> None:
    """Prune the decision trees, and write the model definition of the tied triphones.

    `triphones` is the model definition that lists the triphones to tie. The pruned trees go to the
    folder `pruned`, and the new definition to the file `tied`. If the model would be too large for
    PocketSphinx to load, the trees are pruned further, with a warning.
    """
    common: Flags = {"psetfn": questions, "allphones": tying.cross_phone}

    def tie_to(step: Step, n_senone: int) -> int:
        """Prune the trees to about `n_senone` leaves, tie the states, and return the leaf count."""
        step.mkdir(pruned, tied.parent)
        n_leaf: int = step.call(
            "prunetree", common, moddeffn=triphones, itreedir=trees, otreedir=pruned, nseno=n_senone
        )
        paths = {"imoddeffn": triphones, "omoddeffn": tied, "treedir": pruned}
        step.call("tiestate", common, paths, anyleft=tying.any_left or None)
        return n_leaf

    def is_too_large() -> bool:
        return mdef.read(tied).n_sequence > limits.DECODER_SEQUENCES

    def work(step: Step) -> None:
        def overflows(n_senone: int) -> bool:
            tie_to(step, n_senone)
            return is_too_large()

        n_leaf = tie_to(step, tying.n_senone)
        if is_too_large():
            # More leaves never give fewer senone sequences, so a binary search finds the largest
            # number of leaves that fits.
            limit = bisect.bisect_left(range(1, n_leaf), True, key=overflows)
            step.lines.clear()  # Leave the trials out of the replay script.
            n_kept = tie_to(step, limit)
            log.warning(
                "the model has %d tied states, not %d: with more, its triphones would have over "
                "the %s senone sequences that PocketSphinx loads",
                n_kept,
                n_leaf,
                f"{limits.DECODER_SEQUENCES:,}",
            )
        elif n_leaf != tying.n_senone and not tying.is_upper_limit:
            reason = (
                "the speech allows no more" if n_leaf < tying.n_senone else "each tree needs one"
            )
            log.warning(
                "the model has %d tied states, not the %d asked: %s", n_leaf, tying.n_senone, reason
            )

    uses = common, tying.n_senone, tying.any_left, trees, triphones
    run.step(f"tie to {tying.n_senone} states", work, uses=uses, makes=[tied, pruned])
