"""Declare subcommands and their options. The options that several commands share are here too.

Each option has the name of the matching Python argument. A subcommand can therefore pass its
options straight to the Python function.
"""

import argparse
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from pstrain import limits
from pstrain.cli import kinds
from pstrain.storage import memo
from pstrain.text import oov

Option = Callable[[argparse.ArgumentParser], object]


class Reply(NamedTuple):
    """The result of a subcommand: what to print, and the exit status."""

    text: str  # what is printed by default
    data: Any  # what --json prints; it may contain dataclasses and paths
    status: int = 0


def printable(text: str) -> str:
    """Replace control characters in a user's text, so that a terminal does not obey them."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", "\ufffd", text)


class Subcommand(NamedTuple):
    """The function that runs a subcommand, and the options that it takes."""

    run: Callable[..., Reply]  # its docstring is the help text
    options: tuple[Option, ...]


def subcommand(*options: Option) -> Callable[[Callable[..., Reply]], Subcommand]:
    """Return a decorator that makes a function into a subcommand with these options."""
    return lambda run: Subcommand(run, options)


def option(usage: str, help: str, **details: Any) -> Option:
    """Declare an option, and return a function that adds it to a parser.

    `usage` has the option's names and then a name for its value, as in "-j --jobs N". An option
    with no value is a switch. `details` are passed to argparse's `add_argument`.
    """
    *names, value = usage.split()
    if value.startswith("-"):
        names.append(value)
        details = {"action": "store_true", **details}
    elif not details.get("choices"):
        details["metavar"] = value
    return lambda parser: parser.add_argument(*names, help=help, **details)


def _thread_count(text: str) -> int:
    try:
        return int(kinds.whole(1, limits.THREADS).parse(text))
    except ValueError as expected:
        raise argparse.ArgumentTypeError(f"takes {expected}") from None


def dictionary_option(*, required: bool = False) -> Option:
    return option(
        "--dictionary FILE",
        "a pronunciation dictionary: a file in the format of Sphinx, Kaldi or MFA; en-us, for "
        "PocketSphinx's US English dictionary; letters, to use each word's letters as its phones; "
        "or espeak:LANGUAGE. Repeat the option to combine dictionaries",
        action="append",
        required=required,
    )


LANGUAGE = option(
    "--language CODE",
    "the language in which numbers and signs are read out, such as de or pt-BR (default: English "
    "with an English dictionary)",
)
JOBS = option("-j --jobs N", "the number of CPU cores to use (default: all)", type=_thread_count)
VERBOSE = option(
    "-v --verbose", "print a line for every step and every training pass, not only for each stage"
)
MODEL = option("model MODEL", "a model's folder, or en-us for PocketSphinx's US English model")
MIN_CONFIDENCE = option(
    "--min-confidence P",
    "reject a command or a keyword whose confidence is lower; 0 rejects nothing "
    "(default: 0.5, except for keywords that have a threshold)",
    type=float,
)
UNKNOWN_WORDS = option(
    "--unknown-words WHAT",
    "what to do with a word that the dictionary lacks: guess its pronunciation (the default), "
    "or skip the utterances that contain it",
    choices=oov.CHOICES,
    default=oov.GUESS,
)
PHONE_MAP = option(
    "--phone-map FILE",
    "a corrected phone_map.txt: lines with one of the dictionary's phones, and then the model's "
    "phone for it (default: foreign phones are mapped by their features and their sound)",
)
ADAPT = option("--adapt", "adapt the model to this speech first, as is done for foreign phones")
TIER = option(
    "--tier NAME",
    "the tier of TextGrids or ELAN files that holds the transcription; repeat it for several "
    "speakers (default: judged from the tiers' names and labels; if that is unclear, the command "
    "stops and lists the tiers)",
    action="append",
)
KEEP_TIMES = option(
    "--keep-times",
    "take the times on the word and phone tiers of your TextGrids or ELAN files to be right, and "
    "learn from them",
)
IDS = option(
    "--ids PLACE",
    "where each line has its id: first, as in 'id words'; last, as in 'words (id)'; or none "
    "(default: judged from the file)",
    choices=("first", "last", "none"),
)
RATINGS_FORM = "a table with the columns utterance, word_index, word, phone and score, from 0 to 2"
SPEECH = (
    option(
        "--audio FOLDER",
        "the folder of recordings, which may have subfolders. If it holds their text too, "
        "--transcription is not needed",
    ),
    option(
        "--transcription FILE",
        "the text of the recordings: lines of 'id words', '<s> words </s> (id)' or 'id|words', "
        "a CSV or TSV table, a JSON Lines manifest, Festival prompts, a Kaldi or LibriSpeech "
        "folder, a TextGrid, an ELAN file or subtitles",
    ),
    dictionary_option(),
    LANGUAGE,
)
MODEL_AND_SPEECH = (MODEL, *SPEECH, TIER, UNKNOWN_WORDS, JOBS)
RESOURCES = (
    option(
        "--memory MB",
        "keep at most this much of the features and sentence graphs in memory between passes, in "
        "each process (default: %(default)s)",
        type=int,
        default=memo.DEFAULT_BUDGET_MB,
    ),
    option(
        "--scheduler ADDRESS",
        "run on a cluster. Give the address of a Dask scheduler, to use its workers; slurm, pbs or "
        "sge, to start workers on that batch system; or local, to use only this machine",
    ),
    option("--workers N", "the number of batch jobs to start (default: 4, or CFG_NPART)", type=int),
    option(
        "--interface NAME",
        "the network interface through which batch jobs connect to pstrain (default: loopback)",
    ),
)
