"""Flags for the utterances that a search loses, and the lines that report them."""

import itertools
import logging

from pstrain import files
from pstrain.cli import Arguments, Flag
from pstrain.cli.kinds import Kind, list_of, output, probability, real
from pstrain.hmm.search import SearchSummary

log = logging.getLogger(__name__)


def _factors(value: str) -> tuple[float, ...]:
    factors = () if value == "none" else list_of(real(1)).parse(value)
    if any(a >= b for a, b in itertools.pairwise((1, *factors))):
        raise ValueError("factors above 1 in ascending order, or none")
    return tuple(factors)


FLAGS = (
    Flag(
        "-retry",
        Kind("X,...|none", _factors),
        "1e10",
        "When the beam prunes the final state, try again with it widened by each factor in turn. "
        "The last try also drops the states that cannot finish in the frames left.",
    ),
    Flag("-skipfn", output, None, "File in which to list the skipped utterances, with reasons."),
    Flag("-maxskip", probability, "1", "Fail if more than this share of utterances is skipped."),
)


def conclude(summary: SearchSummary, args: Arguments) -> None:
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
