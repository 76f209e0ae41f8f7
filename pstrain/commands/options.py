"""Options that several subcommands share."""

import argparse
from pathlib import Path

from pstrain import limits
from pstrain.cli import kinds


def add_corpus(parser: argparse.ArgumentParser) -> None:
    """Add --audio and --transcription, the arguments of Corpus.read."""
    parser.add_argument(
        "--audio",
        type=Path,
        metavar="FOLDER",
        help="the recordings, in subfolders too; enough by itself if their text is there as well",
    )
    parser.add_argument(
        "--transcription",
        type=Path,
        metavar="FILE",
        help="their text: lines of 'id words' or '<s> words </s> (id)', a CSV or TSV table, "
        "lines of 'id|words', a JSON Lines manifest, Festival prompts, "
        "or a Kaldi or LibriSpeech folder",
    )


def add_dictionary(parser: argparse.ArgumentParser) -> None:
    """Add --dictionary, the argument of corpus.dictionaries.dictionary_entries."""
    parser.add_argument(
        "--dictionary",
        metavar="FILE",
        help="the pronouncing dictionary, in Sphinx's, Kaldi's or MFA's form, "
        "or en-us for PocketSphinx's US English one",
    )


def add_jobs(parser: argparse.ArgumentParser) -> None:
    """Add -j, which is None for all cores."""
    parser.add_argument(
        "-j", "--jobs", type=thread_count, metavar="N", help="cores to use (default: all)"
    )


def thread_count(text: str) -> int:
    try:
        return int(kinds.whole(1, limits.THREADS).parse(text))
    except ValueError as expected:
        raise argparse.ArgumentTypeError(f"takes {expected}") from None
