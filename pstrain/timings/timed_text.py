"""An alignment in milliseconds: when each token, word and phone was spoken."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from pstrain.frontend.settings import FrontEnd

TIERS = ("words", "phones", "tokens", "notes")
GARBAGE_LABEL = "spn"  # for spoken noise, as in Kaldi


@dataclass(frozen=True)
class TimedPhone:
    phone: str
    start_ms: int
    end_ms: int


@dataclass(frozen=True)
class TimedWord:
    """A word of the text. One that was not found has no times and no phones."""

    word: str
    start_ms: int | None
    end_ms: int | None
    phones: list[TimedPhone]
    confidence: float  # that it was spoken here, from 0 to 1
    guessed: bool  # whether the dictionary lacks it


@dataclass(frozen=True)
class TimedToken:
    """A token as it was written. It has no times if none of its words was found."""

    text: str
    start_ms: int | None
    end_ms: int | None
    words: list[str]  # its share of the utterance's words


@dataclass(frozen=True)
class Stretch:
    start_ms: int
    end_ms: int


@dataclass(frozen=True)
class TimedUtterance:
    """The words of an utterance, without its silences. Times count from its start."""

    id: str
    duration_ms: int
    fit: float  # how well the text explains the speech; the lower, the worse
    words: list[TimedWord]
    tokens: list[TimedToken]
    untranscribed: list[Stretch]  # speech or other sound that the text lacks
    recording: str | None = None  # the path of the audio file
    offset_ms: int = 0  # where the utterance starts in it
    speaker: str | None = None

    @property
    def phones(self) -> list[TimedPhone]:
        return [phone for word in self.words for phone in word.phones]

    def found_tokens(self) -> list[bool]:
        """Return whether all the words of each token were found."""
        words = iter(self.words)
        shares = ([next(words) for _ in token.words] for token in self.tokens)
        return [all(word.phones for word in share) for share in shares]

    def intervals(self, tier: str) -> list[tuple[int, int, str]]:
        """Return the start, the end and the label of each timed item in one of `TIERS`."""
        notes = [(word, "guessed") for word in self.words if word.guessed]
        items: Iterable[tuple[Any, str]] = {
            "words": ((word, word.word) for word in self.words),
            "phones": ((phone, phone.phone) for word in self.words for phone in word.phones),
            "tokens": ((token, token.text) for token in self.tokens),
            "notes": [*notes, *((stretch, "untranscribed") for stretch in self.untranscribed)],
        }[tier]
        return sorted((x.start_ms, x.end_ms, label) for x, label in items if x.start_ms is not None)


def boundaries_ms(front_end: FrontEnd, n_frame: int, seconds: float) -> list[int]:
    """Return the time at which each frame begins, and at which the last ends.

    Windows overlap, so a boundary lies midway between the centres of two of them.
    """
    samples = np.arange(1, n_frame) * front_end.shift + (front_end.width - front_end.shift) / 2
    times = np.concatenate([[0], samples / front_end.samprate, [seconds]])
    boundaries: list[int] = np.rint(1000 * times).astype(int).tolist()
    return boundaries
