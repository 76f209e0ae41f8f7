"""Turn a flag table and a function into a program that behaves like one of SphinxTrain's.

`Program` parses the command line, prints the help, and reports errors in SphinxTrain's format.
"""

import logging
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from pstrain import __version__
from pstrain.cli import console
from pstrain.cli.flags import REQUIRED, Arguments, Flag, read_pairs
from pstrain.cli.kinds import boolean
from pstrain.errors import InputError, UsageError, describe

if TYPE_CHECKING:
    import argparse

Result = TypeVar("Result")

USAGE_STATUS = 255  # the exit status of SphinxTrain's programs after a wrong command line
HELP_FLAGS = (
    Flag("-help", boolean, "no", "Print this help."),
    Flag("-example", boolean, "no", "Print an example."),
)


class Program(Generic[Result]):
    """A SphinxTrain program, which can run as a console script or be called from Python.

    `doc` is the help text: a summary line, a description, and then a section "Example:". `run`
    does the work, given the parsed flags. `expand` may rewrite the command line before it is
    parsed, for programs that can read their flags from a file.
    """

    def __init__(
        self,
        name: str,
        doc: str | None,
        flags: Sequence[Flag],
        run: Callable[[Arguments], Result],
        expand: Callable[[Sequence[str]], Sequence[str]] = list,
    ) -> None:
        self.name = name
        self.flags = (*flags, *HELP_FLAGS)
        description, _, example = (doc or "").partition("\nExample:\n")
        self.description = description.strip()
        self.example = example.strip("\n")
        self._run = run
        self._expand = expand

    def call(self, typed: Mapping[str, Any]) -> Result:
        """Run the program from Python, in this process, and return its result.

        Errors are raised as exceptions, not printed. `typed` maps each flag, with its dash, to the
        value as it would be typed on a command line.
        """
        unknown = typed.keys() - {flag.name for flag in self.flags}
        if unknown:
            raise UsageError(f"unknown flag {min(unknown)}")
        return self._checked_run(Arguments(self.flags, typed))

    def __call__(self, words: Sequence[str] | None = None) -> int:
        """Run as a console script, and return the exit status."""
        words = sys.argv[1:] if words is None else words
        return console.run(
            lambda: self._main(words),
            {
                logging.INFO: f"INFO: {self.name}(1): %(message)s",
                logging.WARNING: f'WARN: "{self.name}", line 1: %(message)s',
            },
            self._fatal,
        )

    def _main(self, words: Sequence[str]) -> int:
        if list(words) == ["--version"]:
            print(f"{self.name} (pstrain) {__version__}")
            return 0
        words = self._expand(words)
        if list(words) in ([], ["--help"], ["-h"], ["-help"], ["help"]):
            print(self.parser().format_help())
            return 0 if words else USAGE_STATUS
        args = Arguments(self.flags, read_pairs(self.flags, words))
        if args.help:
            print(self.parser().format_help())
        elif args.example:
            print(self.example)
        else:
            self._checked_run(args)
        return 0

    def _checked_run(self, args: Arguments) -> Result:
        args.require(*(flag.name[1:] for flag in self.flags if flag.default == REQUIRED))
        return self._run(args)

    def _fatal(self, error: InputError | OSError | MemoryError) -> tuple[str, int]:
        """Return the FATAL line and the exit status for an error.

        The Perl scripts of Debian's SphinxTrain ignore exit statuses. They stop only when the
        log has a line in this format.
        """
        if isinstance(error, InputError) and error.line is not None:
            return f'FATAL: "{error.path}", line {error.line}: {error.cause}', 1
        status = USAGE_STATUS if isinstance(error, UsageError) else 1
        return f'FATAL: "{self.name}", line 1: {describe(error)}', status

    def parser(self) -> "argparse.ArgumentParser":
        """Return an argparse parser that describes the flags, for the help and the man page.

        It is never used for parsing, because argparse would misread SphinxTrain's command lines.
        """
        import argparse

        required = [
            f"{flag.name} {flag.kind.placeholder}"
            for flag in self.flags
            if flag.default == REQUIRED
        ]
        parser = argparse.ArgumentParser(
            self.name,
            usage=" ".join(["%(prog)s", *required, "[-flag value]..."]),
            description=self.description,
            epilog=f"Example:\n{self.example}",
            formatter_class=argparse.RawDescriptionHelpFormatter,
            add_help=False,
        )
        for flag in self.flags:
            if flag.default is None:
                default = ""
            elif flag.default == REQUIRED:
                default = "Required."
            else:
                default = f"Default: {flag.default}"
            remarks = " ".join(filter(None, (flag.help, flag.status.value, default)))
            parser.add_argument(
                flag.name, metavar=flag.kind.placeholder, help=remarks.replace("%", "%%")
            )
        parser.add_argument("--version", action="store_true", help="Print the version.")
        return parser
