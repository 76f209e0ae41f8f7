"""Divide the corpus into training and test sets.

The lists are experiments/NAME/etc/{train,test}.{fileids,transcription}. Where there are enough
speakers, each is on one side only. Later commands keep to --test-fraction and --seed, until you
change those settings in etc/config.yaml.

Lists that you have supplied or edited are checked against the corpus, and never changed.

Example:
    pstrain split --test-fraction 0.1
"""

import argparse

import pstrain
from pstrain.commands import project_options
from pstrain.commands.subcommands import Reply


def configure(parser: argparse.ArgumentParser) -> None:
    project_options.add_project(parser)
    project_options.add_experiment(parser)
    project_options.add_split(parser)
    parser.add_argument(
        "--force", action="store_true", help="replace your own lists, keeping each as NAME.bak"
    )


def run(args: argparse.Namespace) -> Reply:
    summary = pstrain.split(**project_options.arguments(args))
    return Reply(str(summary), summary)
