"""The subcommands that work on text alone."""

from typing import Any

import pstrain
from pstrain.commands.options import LANGUAGE, TIER, Reply, dictionary_option, option, subcommand
from pstrain.errors import some_of

_IDS = option(
    "--ids PLACE",
    "where each line has its id: first, as in 'id words'; last, as in 'words (id)'; or none "
    "(default: judged from the file)",
    choices=("first", "last", "none"),
)


@subcommand(
    option("words WORDS", "a list of words, or a text in any layout that lm takes", nargs="?"),
    dictionary_option(required=True),
    option("--output FILE", "the dictionary to write (default: standard output)"),
    option("--nbest N", "the most guesses for a word (default: 1)", type=int, default=1),
    option("--evaluate", "count the errors on 4%% of the dictionary's words, held out"),
    option("--seed N", "decides which words those are (default: 0)", type=int, default=0),
    _IDS,
    TIER,
)
def g2p(**options: Any) -> Reply:
    """Guess the pronunciations of words.

    A model learns from the dictionary, in any script, how its letters sound. That takes a few
    seconds, and the model is then kept in your cache folder. A word that the dictionary has keeps
    its own entries.

    Example:
        pstrain g2p words.txt --dictionary en-us --output new.dict --nbest 2
    """
    from pstrain.jobs.g2p import as_text

    result = pstrain.g2p(**options)
    lines = as_text(result).splitlines()
    if options["output"]:
        counts = f"{len(result.words)} words, {len(result.guessed)} of them guessed"
        lines = [f"Dictionary: {options['output']} ({counts})"]
    if errors := result.errors:
        mark = "# " * bool(result.words and not options["output"])  # the lines stay a dictionary
        lines.append(
            f"{mark}Errors in {errors.n_word} held-out words: {errors.word_error_rate:.1%} of the "
            f"words, {errors.phone_error_rate:.1%} of the phones"
        )
    return Reply("\n".join(lines), result)


@subcommand(
    option(
        "text TEXT", "prose, or the text of a corpus: a list with ids, a table, subtitles and so on"
    ),
    dictionary_option(required=True),
    LANGUAGE,
    option("--output FILE", "NAME.lm for ARPA text, or NAME.lm.bin for binary", required=True),
    option("--order N", "the most words in an n-gram (default: 3)", type=int, default=3),
    option("--test FILE", "another text, whose perplexity is printed"),
    _IDS,
    TIER,
)
def lm(**options: Any) -> Reply:
    """Build a language model from text.

    The model is an n-gram model with modified Kneser-Ney smoothing. A sentence ends with its line,
    or at a full stop or the like. Numbers are read out, and words are spelt as in the dictionary.
    NAME.dict gets the entries of the model's words, with guesses for those that the dictionary
    lacks; PocketSphinx needs both files.

    Only the words of a list, a table or an annotation are used, and not its ids or times. The
    command says how it read each file.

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


@subcommand(
    option("reference REFERENCE", "what was said, as in a .transcription file"),
    option("hypotheses HYPOTHESES", "what was recognised, as in a .match file"),
    option("--language CODE", "read numbers and signs out in this language, such as en"),
    option("--characters", "count characters, not words"),
    option("--cased", "count a difference of letter case as an error"),
    _IDS,
    TIER,
)
def score(**options: Any) -> Reply:
    """Count the errors of a recogniser.

    This does the job of SphinxTrain's word_align.pl. Each file has an utterance on each line, as
    'words (id)', 'words (id score)' or 'id words', or is in any other layout that lm takes. Lines
    are paired by their ids, and in order only if they have none. The command says how it read each
    file. Fillers, the numbers of pronunciations and punctuation do not count.

    Each hypothesis is printed under its reference, with the errors marked. The totals follow, and
    the error rate's 95% interval, from a bootstrap over the utterances.

    Example:
        pstrain score etc/an4_test.transcription result/an4.match
    """
    from pstrain.decoding.scoring import report

    result = pstrain.score(**options)
    unit = "Character" if options["characters"] else "Word"
    rates = f"{unit} error rate: {result.words}\nSentence error rate: {result.sentences}"
    return Reply(report(result.alignments) + rates, result)
