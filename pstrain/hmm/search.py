"""The options of a search, and what became of each utterance in it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from pstrain.arrays import Float64
from pstrain.corpus import causes
from pstrain.errors import InputError
from pstrain.formats.model.mdef_table import BEGIN, END, INSIDE, SINGLE
from pstrain.hmm.batches import Batch
from pstrain.hmm.graph import Contexts
from pstrain.kernels import search as kernel

_WIDEST_BEAM = 1e-290  # scaled probabilities must stay within float64
_NARROWEST_BEAM = 1 - 1e-9  # the best state must survive
_NEVER = 1 << 30


@dataclass(frozen=True)
class SearchOptions:
    """How widely Baum-Welch or the aligner searches. The defaults are those of training."""

    beam: float = 1e-90  # a state is dropped below this share of the best one's probability
    backward_beam: float = 1e-10  # the least posterior that Baum-Welch counts
    retry_factors: tuple[float, ...] = (1e10,)  # each widens the beam for an utterance that is lost
    contexts: Contexts = field(default_factory=Contexts)

    def beams(self) -> Float64:
        """Return the beam of the first attempt and of each retry."""
        widened = [self.beam / factor for factor in (1.0, *self.retry_factors)]
        return np.array(widened).clip(_WIDEST_BEAM, _NARROWEST_BEAM)


# Far wider than in training, since the speech may fit the model or its text badly.
ALIGNMENT = SearchOptions(
    1e-150, retry_factors=(1e140,), contexts=Contexts(back_off=(INSIDE, BEGIN, END, SINGLE))
)
# The senones to adapt are those that PocketSphinx will use.
ADAPTATION = SearchOptions(retry_factors=(1e50, 1e200), contexts=Contexts(as_decoder=True))


class Result(NamedTuple):
    id: str
    n_frame: int
    log_likelihood: float
    attempts: int
    problem: str | None  # why it was skipped


def results(batch: Batch, found: "kernel.Found") -> list[Result]:
    lengths = np.diff(batch.chunk.starts).tolist()
    problems: list[str | None] = [None] * len(lengths)
    for index in np.flatnonzero(found.outcomes != int(kernel.Outcome.FOUND)).tolist():
        problems[index] = batch.problems.get(index) or _failure(
            found.outcomes[index], lengths[index], found.frames_needed[index]
        )
    ids, scores = (entry.id for entry in batch.chunk.entries), found.log_likelihoods.tolist()
    return list(map(Result, ids, lengths, scores, found.attempts.tolist(), problems))


def _failure(outcome: int, n_frame: int, n_needed: int) -> str:
    if outcome == kernel.Outcome.TOO_LARGE:
        return "its search needs too much memory: cut the recording into shorter ones"
    if outcome == kernel.Outcome.PRUNED:
        return f"{causes.PRUNED}: the beam pruned every complete path"
    if n_needed >= _NEVER:
        return "a phone of its text has no transitions that lead through it"
    return f"{causes.TOO_SHORT} for its text: {n_needed} frames needed, {n_frame} present"


class Skip(NamedTuple):
    id: str
    reason: str


def by_cause(skipped: Iterable[Skip]) -> list[list[Skip]]:
    """Group skipped utterances by the kind of their reason, the commonest kind first."""
    return causes.grouped(skipped, lambda skip: skip.reason)


@dataclass
class SearchSummary:
    """What became of a list of utterances. Frames and likelihood cover those that were used."""

    results: list[Result] = field(default_factory=list, repr=False)
    n_frame: int = 0
    log_likelihood: float = 0.0
    skipped: list[Skip] = field(default_factory=list)
    n_retried: int = 0
    n_recovered: int = 0

    def add(self, more: Iterable[Result]) -> None:
        first = len(self.results)
        self.results += more
        for name, n_frame, log_likelihood, attempts, problem in self.results[first:]:
            if problem is None:
                self.n_frame += n_frame
                self.log_likelihood += log_likelihood
            else:
                self.skipped.append(Skip(name, problem))
            if attempts > 1:
                self.n_retried += 1
                self.n_recovered += problem is None

    @property
    def n_used(self) -> int:
        return len(self.results) - len(self.skipped)

    def check(self, max_skipped: float = 1.0) -> None:
        """Fail if every utterance was skipped, or more than the given share."""
        n_skipped, n_all = len(self.skipped), len(self.results)
        if n_skipped and (n_skipped == n_all or n_skipped > max_skipped * n_all):
            example = by_cause(self.skipped)[0][0]
            limit = "" if n_skipped == n_all else f", over the limit of {100 * max_skipped:g}%"
            raise InputError(
                f"{n_skipped} of {n_all} utterances were skipped{limit}; "
                f"most often as {example.id} was: {example.reason}"
            )
