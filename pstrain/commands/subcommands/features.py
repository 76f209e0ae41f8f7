"""Compute the features of every utterance.

They go to shared/features/ID, with feat.params, globalmean and globalvar. ID follows from the audio
and feature settings, so experiments share the folder. Only new or changed recordings are read.

Example:
    pstrain features --config telephone
"""

import argparse

import pstrain
from pstrain.commands import options, project_options, resources
from pstrain.commands.subcommands import Reply


def configure(parser: argparse.ArgumentParser) -> None:
    project_options.add_project(parser)
    project_options.add_experiment(parser)
    options.add_jobs(parser)
    resources.add_options(parser)


def run(args: argparse.Namespace) -> Reply:
    folder = pstrain.features(**project_options.arguments(args))
    return Reply(f"Features: {folder}", {"features": folder})
