"""The command line of `pstrain lm`."""

from typing import Any

import pstrain
from pstrain.commands.options import (
    IDS,
    LANGUAGE,
    TIER,
    Reply,
    dictionary_option,
    option,
    subcommand,
)
from pstrain.errors import some_of


@subcommand(
    option(
        "text TEXT", "prose, or the text of a corpus, such as a list with ids, a table or subtitles"
    ),
    dictionary_option(required=True),
    LANGUAGE,
    option("--output FILE", "NAME.lm for ARPA text, or NAME.lm.bin for binary", required=True),
    option(
        "--order N", "the number of words in the longest n-gram (default: 3)", type=int, default=3
    ),
    option("--test FILE", "another text, on which the model's perplexity is measured"),
    IDS,
    TIER,
)
def lm(**options: Any) -> Reply:
    """Build a language model from text.

    The model is an n-gram model with modified Kneser-Ney smoothing. A sentence ends at a full stop,
    a question mark or an exclamation mark, or at the end of a line. Numbers are read out, and words
    are spelt as in the dictionary.

    The pronunciations of the model's words are written to NAME.dict, with guesses for the words
    that the dictionary lacks. PocketSphinx needs both files.

    If the text is a list, a table or an annotation, its ids and times are left out. The command
    says how it read each file.

    Example:
        pstrain lm commands.txt --dictionary en-us --output commands.lm
    """
    result = pstrain.lm(**options)
    sizes = ", ".join(f"{size:,} {n}-grams" for n, size in enumerate(result.n_ngram, 1))
    guesses = f" (guessed: {some_of(result.guessed)})" if result.guessed else ""
    lines = [
        f"Text: {result.n_sentence:,} sentences, {result.n_word:,} words",
        f"Language model: {result.output} ({sizes})",
        f"Dictionary: {result.dictionary}{guesses}",
    ]
    if result.perplexity is not None:
        unknown = f"{result.out_of_vocabulary:.1%} of the test's words are unknown, and left out"
        lines.append(f"Perplexity: {result.perplexity:.2f}; {unknown}")
    return Reply("\n".join(lines), result)
