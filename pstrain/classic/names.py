"""SphinxTrain's names for its stages, and a command line's choice among them."""

from typing import NamedTuple

from pstrain.errors import UsageError

G2P, VERIFY, DECODE, MLLR = "0000.g2p_train", "00.verify", "decode", "80.mllr_adapt"
STAGES = (
    "000.comp_feat",
    G2P,  # before the check, which needs its words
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
    MLLR,  # it adapts to what was decoded
)


class Choice(NamedTuple):
    stages: tuple[str, ...] = STAGES
    named: tuple[str, ...] = ()  # those that were asked for one by one


def find(word: str) -> str:
    """Return the stage that has this number, name or both."""
    for stage in STAGES:
        if word.strip() in (stage, *stage.split(".")):
            return stage
    raise UsageError(f"there is no stage '{word}'. The stages are:\n  " + "\n  ".join(STAGES))


def choose(listed: str | None = None, first: str | None = None, last: str | None = None) -> Choice:
    named = () if listed is None else tuple(map(find, listed.split(",")))
    start = 0 if first is None else STAGES.index(find(first))
    end = None if last is None else STAGES.index(find(last)) + 1
    stages = tuple(stage for stage in STAGES[start:end] if not named or stage in named)
    if not stages:
        raise UsageError("these options leave no stage to run")
    return Choice(stages, named)
