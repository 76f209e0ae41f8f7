"""Put a model in a folder that is ready for PocketSphinx.

The target is first brought up to date, and loaded in PocketSphinx. Beside the model are
feat.params, noisedict, dictionary.dict, a language model of the training text (training.lm) and a
card that says how it was made (README.md). An earlier package is replaced, and your edits there
are kept, in place or as NAME.bak. Any other folder is left alone.

Example:
    pstrain package cd-8g --output dist/my-model
"""

import argparse

import pstrain
from pstrain.commands import project_options
from pstrain.commands.subcommands import Reply


def configure(parser: argparse.ArgumentParser) -> None:
    project_options.add_target(parser)
    parser.add_argument(
        "-o", "--output", metavar="DIR", help="where to put it (default: model in the project)"
    )


def run(args: argparse.Namespace) -> Reply:
    made = pstrain.package(**project_options.arguments(args))
    return Reply(str(made), made)
