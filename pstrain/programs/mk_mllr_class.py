"""Write the map from codebooks to MLLR classes.

Standard input has one line for each codebook, in order. The line holds the codebook's class, a
whole number counting from 0. A codebook with a negative class is not adapted. mllr_solve,
mllr_transform and bw take the result as -cb2mllrfn.

Example:
  mk_mllr_class -nmap 102 -nclass 2 -cb2mllrfn classes < classes.txt
"""

import logging
import sys
from pathlib import Path

import numpy as np

from pstrain import limits
from pstrain.cli import REQUIRED, Arguments, Flag, Program
from pstrain.cli.kinds import output, whole
from pstrain.errors import InputError
from pstrain.formats.model import parameters

log = logging.getLogger(__name__)

FLAGS = (
    Flag("-nmap", whole(1, limits.SENONES), REQUIRED, "Number of codebooks."),
    Flag("-nclass", whole(1, limits.SENONES), REQUIRED, "Number of classes."),
    Flag("-cb2mllrfn", output, REQUIRED, "Map to write."),
)
_INPUT = Path("standard input")  # the name of the input in error messages
_MAX_BYTES = 16 * limits.SENONES  # input to read: a generous line for each possible codebook


def run(args: Arguments) -> None:
    typed = sys.stdin.buffer.read(_MAX_BYTES).decode("utf-8-sig", "replace")
    lines = [(number, text) for number, text in enumerate(typed.splitlines(), 1) if text.strip()]
    if len(lines) < args.nmap:
        raise InputError(f"gives {len(lines)} classes, but -nmap is {args.nmap}", _INPUT)
    if len(lines) > args.nmap:
        log.warning("the input has %d lines; only the first %d are used", len(lines), args.nmap)
    classes = [_class(text, number, args.nclass) for number, text in lines[: args.nmap]]
    parameters.write_map(args.cb2mllrfn, args.nclass, np.array(classes))


def _class(text: str, line: int, n_class: int) -> int:
    """Parse `text`, one line of the input, as the number of an MLLR class below `n_class`.

    `line` is the line number, for the error message.
    """
    try:
        return int(whole(np.iinfo(np.int32).min, n_class - 1).parse(text))
    except ValueError:
        cause = f"{text[:40]!r} is not a whole number below -nclass {n_class}"
        raise InputError(cause, _INPUT, line) from None


main = Program("mk_mllr_class", __doc__, FLAGS, run)
