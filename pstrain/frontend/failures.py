"""Report the recordings that cannot be used: each kind of fault once, with a few examples."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from pstrain.errors import InputError
from pstrain.formats.audio.audio_file import Fault

MAX_EXAMPLES = 5
Remedies = Mapping[Fault, str]  # each command has its own


class Failure(NamedTuple):
    fault: Fault
    message: str  # which names the file


class UnusableAudioError(InputError):
    """Some of `n_file` files cannot be used."""

    def __init__(
        self, failures: Sequence[Failure], n_file: int, remedies: Remedies | None = None
    ) -> None:
        lines = []
        for fault in Fault:
            if messages := [each.message for each in failures if each.fault == fault]:
                lines += _paragraph(fault, messages, n_file, (remedies or {}).get(fault))
        super().__init__("\n".join(lines))
        self.failures, self.n_file = failures, n_file
        self.args = failures, n_file, remedies  # from which pickle rebuilds it

    def advising(self, remedies: Remedies) -> "UnusableAudioError":
        return UnusableAudioError(self.failures, self.n_file, remedies)


def _paragraph(fault: Fault, messages: list[str], n_file: int, remedy: str | None) -> list[str]:
    advice = f"; {remedy}" if remedy else ""
    if len(messages) == 1:
        return [messages[0] + advice]
    rest = len(messages) - MAX_EXAMPLES
    examples = messages[:MAX_EXAMPLES] + [f"and {rest} more"] * (rest > 0)
    return [f"{len(messages)} of {n_file} files {fault}{advice}:", *(f"  {x}" for x in examples)]
