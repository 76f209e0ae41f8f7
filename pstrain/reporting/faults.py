"""Group faults by their kind, and report each kind once.

A corpus with one mistake often has it in thousands of utterances. Users need one message with a
count, an example and a remedy, and not a message for every utterance.

`by_kind` makes the groups for all three reports: `Faults` for a corpus or a dictionary,
`report_skips` for the utterances that a job left out, and `UnusableAudioError` for audio files.
"""

import logging
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, Self, TypeVar

from pstrain.errors import InputError, Kind, as_input_error, some_of

log = logging.getLogger(__name__)

Remedies = Mapping[Kind, str]  # advice for each kind of fault, in the terms of one command

_MAX_KINDS = 10  # warnings about skipped utterances; one more line counts the rest
_MAX_EXAMPLES = 5  # audio files that are named for each kind of fault
_SKIP_REMEDIES: Remedies = {
    Kind.UNKNOWN_WORD: "correct the text, or give a --dictionary that has every word",
    Kind.UNKNOWN_PHONE: "pronunciations must use the model's phones",
    Kind.NO_AUDIO: "an id must be the name of a recording in the folder of audio",
    Kind.PRUNED: "check that the text is what was said",
    Kind.TOO_SHORT: "check that the recording is whole, and that the text belongs to it",
}


class _IdAndReason(NamedTuple):
    id: str
    reason: str


def of_one_utterance(error: InputError | OSError) -> InputError:
    """Return an error for which a job may leave out one utterance, and go on.

    A full disk is no fault of the utterance, so that error is raised. A job that went on would give
    an incomplete result, and remove the utterance's earlier one.
    """
    fault = as_input_error(error)
    if fault.kind is Kind.FULL_DISK:  # a file that has no name is in the temporary folder
        raise fault.at(fault.path or Path(tempfile.gettempdir()))
    return fault


class Skip(_IdAndReason):
    """An utterance that a job left out, with the reason in words.

    It is the pair (id, reason) in JSON, and when it is unpacked or compared. Like an InputError, it
    also has a `kind` of fault, by which reports are grouped, and a `subject`, which is what the
    fault is about, such as the unknown words.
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
        """Return a record that the utterance `id` was left out because of `error`."""
        fault = of_one_utterance(error)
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


def summarise(group: Sequence[InputError]) -> InputError:
    """Return one error that stands for a group of similar errors.

    It has the first error's message, followed by the count of the others and some of their line
    numbers.
    """
    first, *others = group
    if not others:
        return first
    lines = [other.line for other in others if other.line and other.path == first.path]
    where = f": line {some_of(lines, 3)}" if lines else ""
    cause = f"{first.cause} (and {len(others)} more like it{where})"
    return InputError(cause, first.path, first.line, kind=first.kind, subject=first.subject)


class Faults:
    """A collection of faults, so that a check can go on and report them all at the end.

    A fault that is added twice is kept once. Iteration gives all the faults, kind by kind.
    """

    def __init__(self, faults: Iterable[InputError] = ()) -> None:
        self._by_message: dict[str, InputError] = {}
        self._kinds: set[Kind] = set()
        self.add(*faults)

    def __iter__(self) -> Iterator[InputError]:
        for group in by_kind(self._by_message.values()):
            yield from group

    def __bool__(self) -> bool:
        return bool(self._by_message)

    def has(self, *kinds: Kind) -> bool:
        """Return whether there is a fault of any of these kinds."""
        return not self._kinds.isdisjoint(kinds)

    def add(self, *faults: InputError) -> None:
        for fault in faults:
            self._by_message.setdefault(str(fault), fault)
            self._kinds.add(fault.kind)

    @contextmanager
    def collecting(self) -> Iterator[None]:
        """Catch an InputError or OSError from the block, and add it to these faults.

        The code after the block then runs as usual.
        """
        try:
            yield
        except (InputError, OSError) as error:
            self.add(as_input_error(error))

    def summary(self) -> list[InputError]:
        """Return one error for each kind of fault."""
        return [summarise(group) for group in by_kind(self._by_message.values())]

    def raise_all(self, advice: str = "") -> None:
        """Raise one InputError that lists the collected faults, if there are any.

        The message has a line for each kind of fault, followed by the text `advice`.
        """
        if self:
            first, *others = self.summary()
            cause = "\n".join([first.cause, *map(str, others)])
            raise InputError(cause + advice, first.path, first.line)


class UnusableAudioError(InputError):
    """Some of `n_file` audio files cannot be used.

    `faults` has an error for each of those files. The message gives a count, a remedy and a few
    examples for each kind of fault.
    """

    def __init__(
        self, faults: Sequence[InputError], n_file: int, remedies: Remedies | None = None
    ) -> None:
        remedies = remedies or {}
        paragraphs = [_describe_files(group, n_file, remedies) for group in by_kind(faults)]
        super().__init__("\n".join(paragraphs))
        self.faults = faults
        self.n_file = n_file
        self.args = (faults, n_file, remedies)  # pickle rebuilds the error from these

    def advising(self, remedies: Remedies) -> "UnusableAudioError":
        """Return a copy of this error whose message gives the advice in `remedies`.

        `remedies` maps a kind of fault to advice, so that each command can name its own options.
        """
        return UnusableAudioError(self.faults, self.n_file, remedies)


def _describe_files(group: Sequence[InputError], n_file: int, remedies: Remedies) -> str:
    """Describe the audio files that have one kind of fault: a count, advice and examples.

    `group` has an error for each such file, and `n_file` is the number of all the files.
    """
    kind = group[0].kind
    advice = f"; {remedies[kind]}" if kind in remedies else ""
    if len(group) == 1:
        return f"{group[0]}{advice}"
    lines = [f"{len(group)} of {n_file} files {kind}{advice}:"]
    lines += [f"  {fault}" for fault in group[:_MAX_EXAMPLES]]
    if len(group) > _MAX_EXAMPLES:
        lines.append(f"  and {len(group) - _MAX_EXAMPLES} more")
    return "\n".join(lines)


def report_skips(skipped: Sequence[Skip], n_used: int, noun: str = "utterance") -> None:
    """Warn about the utterances that a job left out, with one warning per kind of fault.

    The commonest kind comes first. `n_used` counts the utterances that were not left out. If it is
    0, InputError is raised instead. `noun` is the word for an utterance in the messages.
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
    """Describe the utterances that were left out for one kind of fault.

    The message gives their count, some of their ids, the first one's reason, and advice.
    """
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
