"""The names of SphinxTrain's stages, and the selection of stages on the command line."""

from typing import NamedTuple

from pstrain.errors import UsageError

G2P = "0000.g2p_train"
VERIFY = "00.verify"
DECODE = "decode"
MLLR = "80.mllr_adapt"
# All the stages, in the order in which they run.
STAGES = (
    "000.comp_feat",
    G2P,  # Verification needs the pronunciations that this stage guesses.
    VERIFY,
    "00a.vocab_dict",
    "01.lda_train",
    "02.mllt_train",
    "05.vector_quantize",
    "10.falign_ci_hmm",
    "11.force_align",
    "12.vtln_align",
    "20.ci_hmm",
    "21.multipron_align",
    "22.ci_hmm_multipron",
    "30.cd_hmm_untied",
    "40.buildtrees",
    "45.prunetree",
    "50.cd_hmm_tied",
    "60.lattice_generation",
    "61.lattice_pruning",
    "62.lattice_conversion",
    "65.mmie_train",
    "90.deleted_interpolation",
    DECODE,
    MLLR,  # Adaptation needs the hypotheses from decoding.
)


class Choice(NamedTuple):
    """The stages that the user selected on the command line."""

    stages: tuple[str, ...] = STAGES
    named: tuple[str, ...] = ()  # the stages that were listed by name, and not just in a range


def find(word: str) -> str:
    """Return a stage's full name, such as "20.ci_hmm", given "20", "ci_hmm" or the full name."""
    for stage in STAGES:
        if word.strip() in (stage, *stage.split(".")):
            return stage
    raise UsageError(f"there is no stage '{word}'. The stages are:\n  " + "\n  ".join(STAGES))


def choose(listed: str | None = None, first: str | None = None, last: str | None = None) -> Choice:
    """Return the stages from `first` to `last`, inclusive. None leaves that end open.

    If `listed`, a comma-separated list of stages, is given, only those stages are kept.
    """
    named = () if listed is None else tuple(map(find, listed.split(",")))
    start = 0 if first is None else STAGES.index(find(first))
    end = None if last is None else STAGES.index(find(last)) + 1
    stages = tuple(stage for stage in STAGES[start:end] if not named or stage in named)
    if not stages:
        raise UsageError("these options leave no stage to run")
    return Choice(stages, named)
