"""Flags that divide work among processes and threads."""

from pstrain import limits, parallel
from pstrain.cli import Arguments, Flag
from pstrain.cli.kinds import index, integer, whole
from pstrain.corpus.file_lists import Selection
from pstrain.errors import UsageError

THREADS = Flag(
    "-nthreads",
    whole(1, limits.THREADS),
    None,
    "Threads to use; by default the usable cores, shared among the parts. "
    "The output does not depend on it.",
)


def flags(
    *, nskip: str | None = None, runlen: str | None = None, part: str | None = None
) -> tuple[Flag, ...]:
    """Return the flags that select utterances, with the defaults of one of stock's programs."""
    return (
        Flag("-nskip", index, nskip, "Skip this many utterances of the control file."),
        Flag("-runlen", integer, runlen, "Use at most this many utterances; -1 for all."),
        Flag("-part", index, part, "Use this part of the control file, counting from 1."),
        Flag("-npart", index, part, "Number of equal parts; the last takes the remainder."),
    )


def selection(args: Arguments) -> Selection:
    part, n_part = args.part or 0, args.npart or 0
    if part > n_part or (n_part > 1 and not part):
        raise UsageError("-part and -npart go together, with -part from 1 to -npart")
    return Selection(args.nskip or 0, args.runlen or -1, part or 1, n_part or 1)


def n_threads(args: Arguments, n_part: int | None = None) -> int:
    return args.nthreads or max(1, parallel.usable_cores() // (n_part or 1))
