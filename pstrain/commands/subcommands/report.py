"""Write one HTML page on how a model's training went.

It shows the test's result and commonest errors, likelihood by pass, time by stage, the data for
each phone, and the utterances that were skipped or fit worst. The page needs no other file. The
target is first brought up to date. Its plots need matplotlib, which the extra [plots] installs.

Example:
    pstrain report -C my-model -o report.html
"""

import argparse

import pstrain
from pstrain.commands import project_options
from pstrain.commands.subcommands import Reply


def configure(parser: argparse.ArgumentParser) -> None:
    project_options.add_target(parser, "the furthest that has been built")
    parser.add_argument(
        "-o", "--output", metavar="FILE", help="the page (default: report.html, by the model)"
    )


def run(args: argparse.Namespace) -> Reply:
    page = pstrain.report(**project_options.arguments(args))
    return Reply(f"Report: {page}", {"report": page})
