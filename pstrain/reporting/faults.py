"""Group faults by their kind, and report each kind once.

A corpus with one mistake often has it in thousands of utterances. Users need one message with a
count, an example and a remedy, and not a message for every utterance.
"""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self, TypeVar

from pstrain.errors import InputError, Kind, as_input_error, some_of

log = logging.getLogger(__name__)

_MAX_KINDS = 10  # warnings about skipped utterances; one more line counts the rest
_SKIP_REMEDIES = {
    Kind.UNKNOWN_WORD: "correct the text, or give a --dictionary that has every word",
    Kind.UNKNOWN_PHONE: "pronunciations must use the model's phones",
    Kind.NO_AUDIO: "an id must be the name of a recording in the folder of audio",
    Kind.PRUNED: "check that the text is what was said",
    Kind.TOO_SHORT: "check that the recording is whole, and that the text belongs to it",
}


class _IdAndReason(NamedTuple):
    id: str
    reason: str


class Skip(_IdAndReason):
    """An utterance that a job left out, with the reason in words.

    A skip is the pair (id, reason), which is its form in JSON and when it is unpacked or compared.
    It also has the `kind` and the `subject` of its fault, as an InputError does.
    """

    kind: Kind
    subject: tuple[str, ...]

    def __new__(
        cls, id: str, reason: str, kind: Kind = Kind.OTHER, subject: tuple[str, ...] = ()
    ) -> Self:
        skip = super().__new__(cls, id, reason)
        skip.kind = kind
        skip.subject = subject
        return skip

    @classmethod
    def of(cls, id: str, error: InputError | OSError) -> Self:
        """Return the skip of an utterance that failed with `error`."""
        fault = as_input_error(error)
        return cls(id, str(fault), fault.kind, fault.subject)


AnyFault = TypeVar("AnyFault", InputError, Skip)


def by_kind(faults: Iterable[AnyFault]) -> list[list[AnyFault]]:
    """Group faults by their kind. The groups are in the order of their first members.

    Faults of the kind OTHER share a group only if their messages are equal.
    """
    groups: dict[tuple[Kind, str], list[AnyFault]] = defaultdict(list)
    for fault in faults:
        message = ""
        if fault.kind is Kind.OTHER:
            message = fault.reason if isinstance(fault, Skip) else fault.cause
        groups[fault.kind, message].append(fault)
    return list(groups.values())


def report_skips(skipped: Sequence[Skip], n_used: int, noun: str = "utterance") -> None:
    """Give one warning for each kind of skip, starting with the commonest kind.

    `n_used` counts the utterances that were not skipped. If it is 0, this raises an error instead.
    `noun` is what the messages call an utterance.
    """
    groups = sorted(by_kind(skipped), key=len, reverse=True)
    lines = [_describe_skips(group, noun) for group in groups[:_MAX_KINDS]]
    other_ids = [skip.id for group in groups[_MAX_KINDS:] for skip in group]
    if other_ids:
        examples = some_of(other_ids, 3)
        lines.append(f"{len(other_ids)} more were skipped for other causes: {examples}")
    if not n_used:
        raise InputError("\n  ".join([f"no {noun} could be used:", *lines]))
    for line in lines:
        log.warning("%s", line)


def _describe_skips(group: Sequence[Skip], noun: str) -> str:
    """Describe skips of one kind: their count, some ids, the first one's reason, and a remedy."""
    first = group[0]
    if len(group) == 1:
        parts = [f"the {noun} {first.id} was skipped: {first.reason}"]
    else:
        ids = some_of([skip.id for skip in group], 3)
        parts = [f"{len(group)} {noun}s were skipped ({ids}); the first: {first.reason}"]
        counts = Counter(word for skip in group for word in skip.subject)
        if first.kind is Kind.UNKNOWN_WORD and len(counts) > 1:
            words = [word for word, _ in counts.most_common()]
            parts.append(f"the words are {some_of(words, 8)}")
    if first.kind in _SKIP_REMEDIES:
        parts.append(_SKIP_REMEDIES[first.kind])
    return "; ".join(parts)
