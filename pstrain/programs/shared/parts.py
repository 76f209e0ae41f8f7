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
    "Number of threads. The default is the number of usable cores, divided by the number of "
    "parts. The output is the same for any number of threads.",
)


def flags(
    *, nskip: str | None = None, runlen: str | None = None, part: str | None = None
) -> tuple[Flag, ...]:
    """Return the flags that select utterances from a control file.

    The arguments are the flags' defaults, which differ among SphinxTrain's programs.
    """
    return (
        Flag("-nskip", index, nskip, "Skip this many utterances of the control file."),
        Flag("-runlen", integer, runlen, "Use at most this many utterances; -1 for all."),
        Flag("-part", index, part, "Use this part of the control file, counting from 1."),
        Flag(
            "-npart",
            index,
            part,
            "Number of equal parts of the control file; the last part also takes the remainder.",
        ),
    )


def selection(args: Arguments) -> Selection:
    """Return the selection of utterances that -nskip, -runlen, -part and -npart describe."""
    part = args.part or 0
    n_part = args.npart or 0
    if part > n_part or (n_part > 1 and not part):
        raise UsageError("-part and -npart go together, with -part from 1 to -npart")
    return Selection(args.nskip or 0, args.runlen or -1, part or 1, n_part or 1)


def n_threads(args: Arguments, n_part: int | None = None) -> int:
    """Return -nthreads, or else an equal share of the cores for each of `n_part` processes."""
    return args.nthreads or max(1, parallel.usable_cores() // (n_part or 1))
