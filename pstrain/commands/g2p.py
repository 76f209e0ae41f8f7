"""The command line of `pstrain g2p`."""

from typing import Any

import pstrain
from pstrain.commands.options import (
    IDS,
    TIER,
    Reply,
    dictionary_option,
    option,
    subcommand,
)


@subcommand(
    option("words WORDS", "a list of words, or a text in any layout that lm takes", nargs="?"),
    dictionary_option(required=True),
    option("--output FILE", "the dictionary to write (default: standard output)"),
    option("--nbest N", "the most guesses for a word (default: 1)", type=int, default=1),
    option("--evaluate", "hold out 4%% of the dictionary's words, and count the errors on them"),
    option(
        "--seed N", "the seed that chooses the held-out words (default: 0)", type=int, default=0
    ),
    IDS,
    TIER,
)
def g2p(**options: Any) -> Reply:
    """Guess the pronunciations of words.

    A grapheme-to-phoneme (G2P) model is trained on the dictionary, which may be in any script.
    Training takes a few seconds, and the model is then kept in your cache folder. A word that is
    already in the dictionary keeps its entries.

    Example:
        pstrain g2p words.txt --dictionary en-us --output new.dict --nbest 2
    """
    from pstrain.jobs.g2p import as_text

    result = pstrain.g2p(**options)
    lines = as_text(result).splitlines()
    if options["output"]:
        counts = f"{len(result.words)} words, {len(result.guessed)} of them guessed"
        lines = [f"Dictionary: {options['output']} ({counts})"]
    errors = result.errors
    if errors:
        # After a dictionary on standard output, this line must be a comment.
        mark = "# " if result.words and not options["output"] else ""
        lines.append(
            f"{mark}Errors in {errors.n_word} held-out words: {errors.word_error_rate:.1%} of the "
            f"words, {errors.phone_error_rate:.1%} of the phones"
        )
    return Reply("\n".join(lines), result)
