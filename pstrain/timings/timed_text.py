"""The types that say when something was spoken. All of their times are in milliseconds.

`Stretch` is an interval of audio, and `TimedWord` is a word with its times. Alignments and
transcripts are built from these two. JSON output lists the fields in the order of their
declaration, so that order must not change.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from pstrain.arrays import Ints
from pstrain.frontend.settings import AnyFrontEnd

TIERS = ("words", "phones", "tokens", "notes")  # of a TextGrid, in their order
NOTES = ("guessed", "untranscribed")  # the labels on the tier of notes
GARBAGE_LABEL = "spn"  # the phone of the garbage model: "spoken noise", as in Kaldi


@dataclass(frozen=True)
class Stretch:
    """A stretch of audio, from `start_ms` up to `end_ms`."""

    start_ms: int
    end_ms: int

    @property
    def duration_ms(self) -> int:
        return self.end_ms - self.start_ms

    @property
    def span(self) -> tuple[float, float]:
        """The start and the end in seconds, as `Utterance.span` and annotation files give them."""
        return self.start_ms / 1000, self.end_ms / 1000

    def shifted(self, offset_ms: int) -> Self:
        """Return a copy that is later by `offset_ms`."""
        return replace(self, start_ms=self.start_ms + offset_ms, end_ms=self.end_ms + offset_ms)


@dataclass(frozen=True)
class _TimesIfFound:
    """The times of a word or a token. Both are None if it was not found in the audio."""

    start_ms: int | None
    end_ms: int | None

    @property
    def stretch(self) -> Stretch | None:
        if self.start_ms is None or self.end_ms is None:
            return None
        return Stretch(self.start_ms, self.end_ms)


# A dataclass takes the fields of its last base class first. The next three classes use that to
# put a label in front of the inherited times.
@dataclass(frozen=True)
class _PhoneLabel:
    phone: str


@dataclass(frozen=True)
class _WordLabel:
    word: str


@dataclass(frozen=True)
class _TokenLabel:
    text: str


@dataclass(frozen=True)
class TimedPhone(Stretch, _PhoneLabel):
    """A phone and its times: `TimedPhone(phone, start_ms, end_ms)`."""


@dataclass(frozen=True)
class TimedWord(_TimesIfFound, _WordLabel):
    """A word and its times: `TimedWord(word, start_ms, end_ms)`."""


@dataclass(frozen=True)
class HeardWord(TimedWord):
    """A word that the recogniser heard. It always has times."""

    confidence: float  # the word's posterior probability, from 0 to 1


@dataclass(frozen=True)
class AlignedWord(TimedWord):
    """A word of an aligned text. A word that was not found has no times and no phones."""

    phones: list[TimedPhone]
    confidence: float  # that the word was spoken at this time, from 0 to 1
    guessed: bool  # whether the word is out of vocabulary, so that its phones are a guess

    def with_phones(self, phones: list[TimedPhone]) -> Self:
        """Return a copy that has other phones, and their times. With none, it is not found."""
        if not phones:
            return replace(self, start_ms=None, end_ms=None, phones=[], confidence=0.0)
        return replace(self, start_ms=phones[0].start_ms, end_ms=phones[-1].end_ms, phones=phones)


@dataclass(frozen=True)
class TimedToken(_TimesIfFound, _TokenLabel):
    """A token of the text as it was written, such as "$5", with its times.

    It may be spoken as several words. Its times are None if none of them was found in the audio.
    """

    words: list[str]  # what the token was read as, such as "five" and "dollars"

    def of_words(self, words: Sequence[AlignedWord]) -> Self:
        """Return a copy that is spoken as `words`, and has their times."""
        found = [word for word in words if word.phones]
        start_ms = found[0].start_ms if found else None
        end_ms = found[-1].end_ms if found else None
        return replace(self, start_ms=start_ms, end_ms=end_ms, words=[word.word for word in words])


@dataclass(frozen=True)
class TimedUtterance:
    """The words of an utterance, without its silences. Times count from the utterance's start."""

    id: str
    duration_ms: int
    fit: float  # how well the text explains the speech; a lower value is worse
    words: list[AlignedWord]
    tokens: list[TimedToken]
    untranscribed: list[Stretch]  # speech or other sound that the text lacks
    recording: str | None = None  # the path of the audio file
    offset_ms: int = 0  # where the utterance starts in the recording
    speaker: str | None = None

    @property
    def phones(self) -> list[TimedPhone]:
        return [phone for word in self.words for phone in word.phones]

    def by_token(self) -> Iterator[tuple[TimedToken, list[AlignedWord]]]:
        """Yield each token with the words that it was read as."""
        first = 0
        for token in self.tokens:
            end = first + len(token.words)
            yield token, self.words[first:end]
            first = end

    def found_tokens(self) -> list[bool]:
        """Return, for each token, whether all of its words were found in the audio."""
        return [all(word.phones for word in words) for _, words in self.by_token()]

    def intervals(self, tier: str) -> list[tuple[int, int, str]]:
        """Return (start_ms, end_ms, label) for each interval of one TextGrid tier.

        `tier` is "words", "phones", "tokens" or "notes". The notes mark words with a guessed
        pronunciation, and sound that has no text.
        """
        labelled: list[tuple[Stretch | _TimesIfFound, str]]
        if tier == "words":
            labelled = [(word, word.word) for word in self.words]
        elif tier == "phones":
            labelled = [(phone, phone.phone) for phone in self.phones]
        elif tier == "tokens":
            labelled = [(token, token.text) for token in self.tokens]
        elif tier == "notes":
            labelled = [(word, "guessed") for word in self.words if word.guessed]
            labelled += [(stretch, "untranscribed") for stretch in self.untranscribed]
        else:
            raise KeyError(tier)
        return sorted(
            (item.start_ms, item.end_ms, label)
            for item, label in labelled
            if item.start_ms is not None and item.end_ms is not None
        )


@dataclass
class Transcript:
    """The words that the recogniser heard in one recording. Times count from its start."""

    id: str
    recording: str | None  # the path of the audio file, or None for a stream
    duration_ms: int
    text: str = ""
    words: list[HeardWord] = field(default_factory=list)
    speaker: str | None = None  # known only if each channel is taken as a speaker

    def add(self, text: str, words: Iterable[HeardWord], offset_ms: int) -> None:
        """Add what was heard in the segment that starts at `offset_ms` in the recording."""
        self.text = f"{self.text} {text}".strip()
        for word in words:
            assert word.stretch
            stretch = word.stretch.shifted(offset_ms)
            end_ms = min(stretch.end_ms, self.duration_ms)
            self.words.append(replace(word, start_ms=stretch.start_ms, end_ms=end_ms))

    def as_alignment(self) -> TimedUtterance:
        """Return the words as an alignment without phones, in which each word is one token."""
        words = []
        tokens = []
        for heard in self.words:
            times = (heard.start_ms, heard.end_ms)
            words.append(AlignedWord(heard.word, *times, [], heard.confidence, guessed=False))
            tokens.append(TimedToken(heard.word, *times, [heard.word]))
        return TimedUtterance(
            self.id, self.duration_ms, 0, words, tokens, [], self.recording, 0, self.speaker
        )


TimedText = TimedUtterance | Transcript  # a result of `align` or of `transcribe`


def frame_at(front_end: AnyFrontEnd, seconds: float) -> int:
    """Return the frame that begins nearest to a time. This is the inverse of `boundaries_ms`."""
    sample = seconds * front_end.samprate - (front_end.width - front_end.shift) / 2
    return max(0, round(sample / front_end.shift))


def boundaries_ms(front_end: AnyFrontEnd, n_frame: int, seconds: float) -> Ints:
    """Return the time at which each frame begins, and then the time at which the last one ends.

    Windows overlap, so a boundary lies midway between the centres of two neighbouring windows.
    `seconds` is the length of the audio.
    """
    samples = np.arange(1, n_frame) * front_end.shift + (front_end.width - front_end.shift) / 2
    times = np.concatenate([[0], samples / front_end.samprate, [seconds]])
    return np.asarray(np.rint(1000 * times), int)
