"""Flags and log messages for the utterances that bw or sphinx3_align cannot align."""

import itertools
import logging

from pstrain.cli import Arguments, Flag
from pstrain.cli.kinds import ValueKind, list_of, output, probability, real
from pstrain.hmm.search import SearchSummary
from pstrain.storage import files

log = logging.getLogger(__name__)


def _factors(value: str) -> tuple[float, ...]:
    """Parse -retry, the ascending factors that widen the beam when an alignment is retried.

    The value "none" gives no factors, and so no retries.
    """
    factors = () if value == "none" else list_of(real(1)).parse(value)
    if any(earlier >= later for earlier, later in itertools.pairwise((1, *factors))):
        raise ValueError("factors above 1 in ascending order, or none")
    return tuple(factors)


FLAGS = (
    Flag(
        "-retry",
        ValueKind("X,...|none", _factors),
        "1e10",
        "If the search does not reach the final state, try again with the beam widened by each of "
        "these factors in turn. The last try also prunes the states from which the final state "
        "cannot be reached in the remaining frames.",
    ),
    Flag("-skipfn", output, None, "File in which to list the skipped utterances, with reasons."),
    Flag(
        "-maxskip",
        probability,
        "1",
        "Fail if more than this fraction of the utterances is skipped.",
    ),
)


def conclude(summary: SearchSummary, args: Arguments) -> None:
    """Report the utterances that were skipped, or were retried with a wider beam.

    The skipped ones are also listed in the file -skipfn. Raise InputError if all utterances were
    skipped, or more than the fraction -maxskip.
    """
    for skip in summary.skipped:
        log.warning("%s was skipped: %s", *skip)
    if summary.n_retried:
        n_attempt = sum(max(result.attempts - 1, 0) for result in summary.results)
        log.info(
            "retried %d utterances with a wider beam, in %d attempts, and recovered %d",
            summary.n_retried, n_attempt, summary.n_recovered,
        )  # fmt: skip
    log.info("used %d utterances and skipped %d", summary.n_used, len(summary.skipped))
    if args.skipfn:
        lines = (f"{skip.id}\t{skip.reason}\n" for skip in summary.skipped)
        files.write_text(args.skipfn, "".join(lines))
    summary.check(args.maxskip)
