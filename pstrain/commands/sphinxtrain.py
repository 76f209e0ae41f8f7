"""Train a PocketSphinx model in a project laid out for SphinxTrain.

Run this command in the folder that holds etc/ and wav/.

'setup' writes etc/sphinx_train.cfg, and keeps any earlier file as a backup. 'run' reads that
file, and goes from audio to a tested model in model_parameters/. It does not need Perl. 'list'
prints the stages of training.

A step is not repeated if its inputs and settings are unchanged, so a run that was stopped
continues from its last finished pass. Each run writes logs to logdir/ and a report to NAME.html.
It also writes commands.sh, a shell script that does the same work.
"""

import argparse
import logging
from collections.abc import Sequence
from pathlib import Path

from pstrain import __version__
from pstrain.classic import names
from pstrain.cli import console
from pstrain.commands import options
from pstrain.errors import UsageError

EXAMPLE = """\
Example:
  sphinxtrain -t an4 setup
  sphinxtrain run
  sphinxtrain -f cd_hmm_tied --until 50 run"""


def parser() -> argparse.ArgumentParser:
    """Return the parser of the `sphinxtrain` command line."""
    result = argparse.ArgumentParser(
        "sphinxtrain",
        description=__doc__,
        epilog=EXAMPLE,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = result.add_argument
    add("command", choices=_COMMANDS, help="write the configuration, train, or list the stages")
    add("-t", "--task", metavar="NAME", help="for setup: the name that starts the corpus files")
    add("--force", action="store_true", help="for setup: always replace feat.params")
    add(
        "-s",
        "--stages",
        metavar="STAGE,...",
        help=f"run only these stages, by number or name: {', '.join(names.STAGES)}",
    )
    add("-f", "--from", dest="first", metavar="STAGE", help="start at this stage")
    add("--until", metavar="STAGE", help="stop after this stage; 90 trains without decoding")
    options.JOBS(result)
    add("-n", "--dry-run", action="store_true", help="print the plan, and write nothing")
    add("--version", action="version", version=f"%(prog)s (pstrain) {__version__}")
    for add_option in options.RESOURCES:
        add_option(result)
    return result


def _setup(args: argparse.Namespace) -> int:
    from pstrain.classic.setup import set_up

    if args.task is None:
        raise UsageError("setup needs the task's name, as in: sphinxtrain -t an4 setup")
    if args.dry_run:
        raise UsageError("--dry-run goes with run, not setup")
    config = set_up(Path(), args.task, force=args.force)
    print(f"Wrote {config}. Edit it if necessary, then type: sphinxtrain run")
    return 0


def _run(args: argparse.Namespace) -> int:
    from pstrain.classic.config import Config
    from pstrain.classic.driver import run_project
    from pstrain.classic.project import ClassicProject
    from pstrain.runner.resources import Resources

    if args.force:
        raise UsageError("--force goes with setup; to redo all work, remove the folder .pstrain")
    choice = names.choose(args.stages, args.first, args.until)
    project = ClassicProject(Config())
    resources = Resources(args.memory, args.scheduler, args.workers, args.interface)
    with resources.provided(Path(), project.queue, dry=args.dry_run):
        outcome = run_project(project, choice, n_threads=args.jobs, dry=args.dry_run)
    for line in outcome.lines():
        print(line)
    return 0


def _list(_: argparse.Namespace) -> int:
    print(*names.STAGES, sep="\n")
    return 0


_COMMANDS = {"setup": _setup, "run": _run, "list": _list}


def main(argv: Sequence[str] | None = None) -> int:
    """Run the `sphinxtrain` command, and return its exit status."""
    args = parser().parse_args(argv)
    command = _COMMANDS[args.command]
    layouts = {logging.INFO: "%(message)s", logging.WARNING: "warning: %(message)s"}
    return console.run(lambda: command(args), layouts, console.plain_report("sphinxtrain"))
