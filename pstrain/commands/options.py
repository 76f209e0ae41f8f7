"""How options and subcommands are declared, and the options that several commands share.

An option is named as its Python argument is, so a subcommand passes its options on as they are.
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
    text: str  # for people
    data: Any  # for --json; dataclasses and paths are converted
    status: int = 0


def printable(text: str) -> str:
    """Keep control characters in users' text from steering the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", "\ufffd", text)


class Subcommand(NamedTuple):
    run: Callable[..., Reply]  # its docstring, in the form of a program's, is the help
    options: tuple[Option, ...]


def subcommand(*options: Option) -> Callable[[Callable[..., Reply]], Subcommand]:
    return lambda run: Subcommand(run, options)


def option(usage: str, help: str, **details: Any) -> Option:
    """Declare an option by its names and the name of its value, as in "-j --jobs N"."""
    *names, value = usage.split()
    if value.startswith("-"):
        names, details = [*names, value], {"action": "store_true", **details}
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
        "a pronouncing dictionary in Sphinx's, Kaldi's or MFA's form; en-us for PocketSphinx's US "
        "English one; letters, to spell each word; or espeak:LANGUAGE. Repeat it to add words",
        action="append",
        required=required,
    )


LANGUAGE = option(
    "--language CODE",
    "the language in which numbers and signs are read out, such as de or pt-BR (default: English "
    "with an English dictionary)",
)
JOBS = option("-j --jobs N", "cores to use (default: all)", type=_thread_count)
VERBOSE = option(
    "-v --verbose", "print a line for every step and every training pass, not only for each stage"
)
MODEL = option("model MODEL", "a model folder, or en-us; its own dictionary is the default")
UNKNOWN_WORDS = option(
    "--unknown-words WHAT",
    "guess how a word that the dictionary lacks is said (the default), or skip its utterances",
    choices=oov.CHOICES,
    default=oov.GUESS,
)
TIER = option(
    "--tier NAME",
    "the tier of TextGrids or ELAN files that holds the transcription; repeat it for several "
    "speakers (default: chosen by the tiers' names and labels, or listed if that is unclear)",
    action="append",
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
        "the recordings, in subfolders too; enough by itself if their text is there as well",
    ),
    option(
        "--transcription FILE",
        "their text: lines of 'id words' or '<s> words </s> (id)', a CSV or TSV table, lines of "
        "'id|words', a JSON Lines manifest, Festival prompts, a Kaldi or LibriSpeech folder, "
        "or a TextGrid, an ELAN file or subtitles",
    ),
    dictionary_option(),
    LANGUAGE,
)
MODEL_AND_SPEECH = (MODEL, *SPEECH, TIER, UNKNOWN_WORDS, JOBS)
RESOURCES = (
    option(
        "--memory MB",
        "keep at most this much of the features in memory, in each process, and read the rest "
        "again in each pass (default: %(default)s)",
        type=int,
        default=memo.DEFAULT_BUDGET_MB,
    ),
    option(
        "--scheduler ADDRESS",
        "spread the work over the workers of this Dask scheduler; or, for slurm, pbs or sge, "
        "start workers on that batch system; or, for local, use only this machine",
    ),
    option("--workers N", "batch jobs to start (default: 4, or CFG_NPART)", type=int),
    option(
        "--interface NAME",
        "network interface on which batch jobs reach our scheduler (default: loopback)",
    ),
)
