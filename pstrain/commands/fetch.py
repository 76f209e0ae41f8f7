"""The command line of `pstrain fetch`."""

import shlex
import sys

import pstrain
from pstrain.commands.options import Reply, option, subcommand
from pstrain.jobs.fetch import SOURCES


@subcommand(
    option("corpus NAME", "the corpus to download", choices=SOURCES),
    option("folder DIR", "a new or empty folder (default: the corpus's name)", nargs="?"),
)
def fetch(corpus: str, folder: str | None) -> Reply:
    """Download a free corpus to train on.

    an4 is CMU's AN4: 42 minutes of letters, numbers and commands from many speakers. arctic is the
    slt voice of CMU ARCTIC: about an hour of sentences from one speaker. The download is checked
    against a checksum, and the command that trains on it is printed. Each corpus comes with its own
    terms of use.

    Example:
        pstrain fetch an4
    """
    fetched = pstrain.fetch(corpus, folder, sys.stderr if sys.stderr.isatty() else None)
    command = ["pstrain", "train", f"{corpus}-model", "--audio", str(fetched.audio)]
    command += ["--transcription", str(fetched.transcription), "--dictionary", fetched.dictionary]
    holding = f"{folder or corpus} holds {fetched.n_utterance} utterances."
    return Reply(f"{holding} To train on them:\n    {shlex.join(command)}", fetched)
