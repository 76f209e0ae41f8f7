"""Record which utterances `pstrain mix` kept and dropped, and add up their hours."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pstrain.corpus.utterance import Utterance


class Kept(NamedTuple):
    """An utterance that `pstrain mix` has put in the mixed corpus."""

    source: str
    utterance: Utterance
    id: str  # in the mix
    speaker: str
    seconds: float
    trimmed_seconds: float


class Dropped(NamedTuple):
    """An utterance that `pstrain mix` left out of the mixed corpus: one row of dropped.csv."""

    source: str
    id: str
    seconds: float
    reason: str
    detail: str = ""


@dataclass(frozen=True)
class Amount:
    hours: float
    n_utterance: int


@dataclass(frozen=True)
class SourceReport:
    """How much speech of one source corpus `pstrain mix` kept, and how much it dropped."""

    kept: Amount
    share: float  # of the mix's hours
    trimmed_hours: float  # cut from the utterances that were kept
    dropped: dict[str, Amount]  # by reason


@dataclass(frozen=True)
class Report:
    """The hours and the numbers of utterances in a corpus that `pstrain mix` built.

    They are given for each source corpus, and for the training, validation and test sets.
    """

    sources: dict[str, SourceReport]
    sets: dict[str, Amount]
    n_speaker: dict[str, int]  # in each set


def summarise(
    sources: Iterable[str], sets: Mapping[str, Sequence[Kept]], dropped: Sequence[Dropped]
) -> Report:
    """Return the hours and the number of utterances of a mixed corpus, by source and by set.

    `sources` has the names of the source corpora. `sets` has the utterances of each set, such as
    the training set.
    """
    kept = [row for members in sets.values() for row in members]
    reports = {}
    for source in sources:
        from_source = [row for row in kept if row.source == source]
        by_reason = defaultdict(list)
        for row in dropped:
            if row.source == source:
                by_reason[row.reason].append(row)
        reports[source] = SourceReport(
            _amount(from_source),
            _amount(from_source).hours / _amount(kept).hours,
            sum(row.trimmed_seconds for row in from_source) / 3600,
            {reason: _amount(members) for reason, members in sorted(by_reason.items())},
        )
    return Report(
        reports,
        {name: _amount(members) for name, members in sets.items()},
        {name: len({row.speaker for row in members}) for name, members in sets.items()},
    )


def _amount(utterances: Sequence[Kept] | Sequence[Dropped]) -> Amount:
    return Amount(sum(row.seconds for row in utterances) / 3600, len(utterances))
