"""Go from recordings to a tested, packaged model.

This runs setup, validate, split, features, build, test and package in the project DIR, and leaves
the model in DIR/model. Run again, it follows the corpus and the dictionary that it was set up from,
and does only what is unfinished or out of date.

Example:
    pstrain train my-model --audio wav --transcription text.txt --dictionary en-us
"""

import argparse

import pstrain
from pstrain.commands import options, project_options, resources
from pstrain.commands.subcommands import Reply


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", help="the project, which is made if need be")
    project_options.add_sources(parser)
    parser.add_argument(
        "--config",
        metavar="NAME|FILE",
        help="a named configuration, such as sphinxtrain, or a file to become etc/config.yaml",
    )
    project_options.add_experiment(parser)
    project_options.add_split(parser)
    project_options.add_language_model(parser)
    options.add_jobs(parser)
    resources.add_options(parser)


def run(args: argparse.Namespace) -> Reply:
    made = pstrain.train(**project_options.arguments(args))
    return Reply(str(made), made)
