"""The command line of `pstrain score`."""

from typing import Any

import pstrain
from pstrain.commands.options import (
    IDS,
    TIER,
    Reply,
    option,
    printable,
    subcommand,
)


@subcommand(
    option("reference REFERENCE", "what was said, as in a .transcription file"),
    option("hypotheses HYPOTHESES", "what was recognised, as in a .match file"),
    option("--language CODE", "read numbers and signs out in this language, such as en"),
    option("--characters", "count characters, not words"),
    option("--cased", "count a difference of letter case as an error"),
    IDS,
    TIER,
)
def score(**options: Any) -> Reply:
    """Count the errors of a recogniser, or measure those of an aligner.

    This does the job of SphinxTrain's word_align.pl. Each file has one utterance on each line, as
    'words (id)', 'words (id score)' or 'id words'. Any other layout that lm reads also works. Lines
    are paired by their ids, or in order if they have none. The command says how it read each file.
    Fillers, punctuation and variant numbers such as (2) are ignored.

    Each hypothesis is printed under its reference, with the errors marked. The totals follow, with
    a 95% confidence interval for the error rate, from a bootstrap over the utterances.

    Two folders of TextGrids or ELAN files are paired by name. If they have tiers of words or
    phones, a last table says how far the boundaries are from those of the reference.

    Example:
        pstrain score etc/an4_test.transcription result/an4.match
    """
    from pstrain.decoding.scoring import report

    result = pstrain.score(**options)
    unit = "Character" if options["characters"] else "Word"
    lines = []
    if result.words:
        # An aligner was given the text, so each recording's would only be printed twice.
        details = "" if result.boundaries and not result.words.errors else report(result.alignments)
        lines.append(f"{details}{unit} error rate: {result.words}")
        lines.append(f"Sentence error rate: {result.sentences}")
    if result.boundaries:
        lines += ["", *map(printable, str(result.boundaries).split("\n"))]
    return Reply("\n".join(lines).lstrip("\n"), result)
