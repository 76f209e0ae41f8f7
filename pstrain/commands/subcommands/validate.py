"""Check a project's settings, audio, words and phones.

Each kind of problem is reported once, and the status is 1 if any is an error. Words that the
dictionary lacks go to shared/unknown_words.txt: type their phones there, and save the file as
shared/patch.dict. A sample of the recordings is checked for clipping, and for a lack of sound
above 4 kHz. Last come the hours of speech and the rarest phones.

Example:
    pstrain validate -C my-model
"""

import argparse

import pstrain
from pstrain.commands import project_options
from pstrain.commands.subcommands import Reply


def configure(parser: argparse.ArgumentParser) -> None:
    project_options.add_project(parser)


def run(args: argparse.Namespace) -> Reply:
    validation = pstrain.validate(**project_options.arguments(args))
    return Reply(str(validation), validation, 1 if validation.errors else 0)
