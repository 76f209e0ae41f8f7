"""Download a free corpus to train on.

an4 is CMU's AN4: 42 minutes of letters, numbers and commands from many speakers. arctic is the
slt voice of CMU ARCTIC: about an hour of sentences from one speaker. The download is checked
against a checksum, and the command that trains on it is printed. Each corpus comes with its
own terms of use.

Example:
    pstrain fetch an4
"""

import argparse
import shlex
import sys
from pathlib import Path

from pstrain.commands.subcommands import Reply
from pstrain.corpus import fetching


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("corpus", choices=fetching.SOURCES, help="which corpus")
    parser.add_argument(
        "folder",
        nargs="?",
        type=Path,
        metavar="DIR",
        help="a new or empty folder for it (default: the corpus's name)",
    )


def run(args: argparse.Namespace) -> Reply:
    folder = args.folder or Path(args.corpus)
    fetched = fetching.fetch(args.corpus, folder, sys.stderr if sys.stderr.isatty() else None)
    command = shlex.join(
        (
            *("pstrain", "train", f"{args.corpus}-model"),
            *("--audio", str(fetched.audio)),
            *("--transcription", str(fetched.transcription)),
            *("--dictionary", fetched.dictionary),
        )
    )
    text = f"{folder} holds {fetched.n_utterance} utterances. To train on them:\n    {command}"
    return Reply(text, fetched)
