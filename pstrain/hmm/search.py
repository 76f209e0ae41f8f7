"""The options of a Baum-Welch or Viterbi search, and its result for each utterance."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from pstrain.arrays import Float64
from pstrain.errors import InputError, Kind
from pstrain.formats.model.mdef_table import BEGIN, END, INSIDE, SINGLE
from pstrain.hmm.batches import Sentences
from pstrain.hmm.graph import Contexts
from pstrain.kernels import search as kernel
from pstrain.reporting.faults import Skip, by_kind

_WIDEST_BEAM = 1e-290  # scaled probabilities must stay within the range of float64
_NARROWEST_BEAM = 1 - 1e-9  # below 1, so that the best state always survives
_UNREACHABLE = 1 << 30  # frames; the kernel reports this many as needed if no path exists


@dataclass(frozen=True)
class SearchOptions:
    """The beams and triphone rules of Baum-Welch or alignment. The defaults are for training."""

    # A state is pruned if its probability is below this fraction of the best state's.
    beam: float = 1e-90
    # The smallest posterior probability that Baum-Welch adds to its counts.
    backward_beam: float = 1e-10
    # If every path is pruned, the search is retried with `beam` divided by each of these in turn.
    retry_factors: tuple[float, ...] = (1e10,)
    contexts: Contexts = field(default_factory=Contexts)

    def beams(self) -> Float64:
        """Return the beam for an utterance's first search, and the wider beam for each retry."""
        widened = [self.beam / factor for factor in (1.0, *self.retry_factors)]
        return np.array(widened).clip(_WIDEST_BEAM, _NARROWEST_BEAM)


# Alignment has far wider beams than training, since the speech may fit the model or the text badly.
ALIGNMENT = SearchOptions(
    1e-150, retry_factors=(1e140,), contexts=Contexts(back_off=(INSIDE, BEGIN, END, SINGLE))
)
# Adaptation chooses triphones as PocketSphinx does, so that it updates the senones that are used.
ADAPTATION = SearchOptions(retry_factors=(1e50, 1e200), contexts=Contexts(as_decoder=True))


class Result(NamedTuple):
    """The log likelihood of one utterance in Baum-Welch or alignment, or why it was skipped."""

    id: str
    n_frame: int
    log_likelihood: float
    attempts: int  # more than 1 if the search was retried with a wider beam
    problem: InputError | None  # why the utterance was skipped, or None if it was used


def results(batch: Sentences, found: "kernel.Found") -> list[Result]:
    """Convert `found`, the output of the compiled search, to a `Result` for each utterance."""
    lengths = np.diff(batch.starts).tolist()
    problems: list[InputError | None] = [None] * len(lengths)
    for index in np.flatnonzero(found.outcomes != int(kernel.Outcome.FOUND)).tolist():
        problems[index] = batch.problems.get(index) or _failure(
            found.outcomes[index], lengths[index], found.frames_needed[index]
        )
    ids = batch.ids
    scores = found.log_likelihoods.tolist()
    return list(map(Result, ids, lengths, scores, found.attempts.tolist(), problems))


def _failure(outcome: int, n_frame: int, n_needed: int) -> InputError:
    """Return the error that says why no path through an utterance's HMM states was found.

    `outcome` is the failure code from the compiled search. The utterance has `n_frame` frames, and
    the shortest path needs `n_needed`.
    """
    if outcome == kernel.Outcome.TOO_LARGE:
        return InputError("its search needs too much memory: cut the recording into shorter ones")
    if outcome == kernel.Outcome.PRUNED:
        cause = "the final state was not reached: the beam pruned every complete path"
        return InputError(cause, kind=Kind.PRUNED)
    if n_needed >= _UNREACHABLE:
        return InputError("a phone of its text has no transitions that lead through it")
    cause = f"its audio is too short for its text: {n_needed} frames needed, {n_frame} present"
    return InputError(cause, kind=Kind.TOO_SHORT)


@dataclass
class SearchSummary:
    """The results of Baum-Welch or forced alignment for many utterances, with their totals.

    `n_frame` and `log_likelihood` cover only the utterances that were not skipped.
    """

    results: list[Result] = field(default_factory=list, repr=False)
    n_frame: int = 0
    log_likelihood: float = 0.0
    skipped: list[Skip] = field(default_factory=list)
    n_retried: int = 0  # utterances that needed a wider beam
    n_recovered: int = 0  # retried utterances that were then aligned

    def add(self, more: Iterable[Result]) -> None:
        first = len(self.results)
        self.results += more
        for name, n_frame, log_likelihood, attempts, problem in self.results[first:]:
            if problem is None:
                self.n_frame += n_frame
                self.log_likelihood += log_likelihood
            else:
                self.skipped.append(Skip.of(name, problem))
            if attempts > 1:
                self.n_retried += 1
                if problem is None:
                    self.n_recovered += 1

    @property
    def n_used(self) -> int:
        return len(self.results) - len(self.skipped)

    def check(self, max_skipped: float = 1.0) -> None:
        """Raise InputError if all utterances, or over the fraction `max_skipped`, were skipped."""
        n_skipped = len(self.skipped)
        n_all = len(self.results)
        if n_skipped and (n_skipped == n_all or n_skipped > max_skipped * n_all):
            example = max(by_kind(self.skipped), key=len)[0]
            limit = "" if n_skipped == n_all else f", over the limit of {100 * max_skipped:g}%"
            raise InputError(
                f"{n_skipped} of {n_all} utterances were skipped{limit}; "
                f"most often as {example.id} was: {example.reason}"
            )
