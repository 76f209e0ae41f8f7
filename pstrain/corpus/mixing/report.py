"""What became of every utterance, and the totals."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pstrain.corpus.utterance import Utterance


class Kept(NamedTuple):
    source: str
    recording: Utterance
    id: str  # in the mix
    speaker: str
    seconds: float
    trimmed_seconds: float


class Dropped(NamedTuple):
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
    kept: Amount
    share: float  # of the mix's hours
    trimmed_hours: float  # cut from the utterances that were kept
    dropped: dict[str, Amount]  # by reason


@dataclass(frozen=True)
class Report:
    sources: dict[str, SourceReport]
    sets: dict[str, Amount]
    n_speaker: dict[str, int]  # in each set


def summarise(
    sources: Iterable[str], sets: Mapping[str, Sequence[Kept]], dropped: Sequence[Dropped]
) -> Report:
    kept = [each for members in sets.values() for each in members]
    reports = {}
    for source in sources:
        own = [each for each in kept if each.source == source]
        by_reason = defaultdict(list)
        for each in dropped:
            if each.source == source:
                by_reason[each.reason].append(each)
        reports[source] = SourceReport(
            _amount(own),
            _amount(own).hours / _amount(kept).hours,
            sum(each.trimmed_seconds for each in own) / 3600,
            {reason: _amount(members) for reason, members in sorted(by_reason.items())},
        )
    return Report(
        reports,
        {name: _amount(members) for name, members in sets.items()},
        {name: len({each.speaker for each in members}) for name, members in sets.items()},
    )


def _amount(utterances: Sequence[Kept] | Sequence[Dropped]) -> Amount:
    return Amount(sum(each.seconds for each in utterances) / 3600, len(utterances))
