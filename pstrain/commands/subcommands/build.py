"""Train a model, doing only what is missing or out of date.

ci-Ng models phones alone, with N Gaussians in each state. cd-untied gives every triphone that was
seen its own states, and cd-Ng ties them by decision trees. The model goes to
experiments/NAME/models/ci or cd, then TARGET-CONFIG/model/hmm (model/flat for the flat start).
The same work is left in commands.sh, as calls of the separate programs.

Example:
    pstrain build cd-8g --config sphinxtrain -j 4
"""

import argparse
import io

import pstrain
from pstrain.commands import project_options, resources
from pstrain.commands.subcommands import Reply


def configure(parser: argparse.ArgumentParser) -> None:
    project_options.add_target(parser)
    add = parser.add_argument
    add(
        "--from-ci-config",
        metavar="NAME",
        help="start the triphones from the ci-1g model of this configuration",
    )
    add(
        "--save-alignments",
        action="store_true",
        help="also write the phones and times of each training utterance",
    )
    add("--dry-run", action="store_true", default=argparse.SUPPRESS, help="only print the plan")
    resources.add_options(parser)


def run(args: argparse.Namespace) -> Reply:
    arguments = project_options.arguments(args)
    if args.dry_run:
        pstrain.build(**{**arguments, "progress": (plan := io.StringIO())}, dry_run=True)
        return Reply(plan.getvalue().rstrip(), {"plan": plan.getvalue().splitlines()})
    built = pstrain.build(**arguments)
    alignments = f"\nAlignments: {built.alignments}" if built.alignments else ""
    return Reply(f"Model: {built.model}{alignments}", built)
