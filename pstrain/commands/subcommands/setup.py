"""Make a project from a corpus and a dictionary.

It writes etc/config.yaml, etc/all.transcription and the dictionaries and phone set in shared/, and
links the recordings into audio/. Those that must be cut or converted are written there as WAV.
Recordings at 8 kHz get the telephone settings, unless you have set a rate.

Repeating it is safe, and the sources need not be named again. A file is renewed if its source has
changed, and kept if you have edited it. If both have happened, it stops.

Example:
    pstrain setup my-model --audio wav --transcription text.txt --dictionary words.dict
"""

import argparse

import pstrain
from pstrain.commands import project_options
from pstrain.commands.subcommands import Reply


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder", nargs="?", default=".", metavar="DIR", help="the project (default: here)"
    )
    project_options.add_sources(parser)
    parser.add_argument(
        "--config",
        metavar="FILE|NAME",
        help="a file, or a named configuration such as telephone, to become etc/config.yaml",
    )


def run(args: argparse.Namespace) -> Reply:
    config = pstrain.setup(**project_options.arguments(args))
    text = f"The settings are in {config}. Next, in that project: pstrain validate"
    return Reply(text, {"config": config})
