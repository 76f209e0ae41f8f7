"""A corpus: a sequence of utterances, read from any common layout."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import overload

from pstrain.corpus import layouts, splitting
from pstrain.corpus.utterance import Utterance
from pstrain.errors import InputError, describe, some_of
from pstrain.files import Place

log = logging.getLogger(__name__)


class Corpus(Sequence[Utterance]):
    """A sequence of utterances. An index may be a position, a slice or an utterance's id."""

    def __init__(self, utterances: Iterable[Utterance], untranscribed: Iterable[Path] = ()) -> None:
        self._utterances = list(utterances)
        self._by_id = {utterance.id: utterance for utterance in self._utterances}
        self.untranscribed = list(untranscribed)  # audio files that have no text

    @classmethod
    def read(cls, audio: Place | None = None, transcription: Place | None = None) -> "Corpus":
        """Read a corpus in any layout of docs/corpora.md, in the order of its ids.

        Give one of the two paths if the other lies in the same folder. An utterance without audio
        or words is kept, for `validate` to report.
        """
        try:
            read = layouts.read(*(Path(p) if p else None for p in (audio, transcription)))
        except OSError as error:
            raise InputError(describe(error)) from None
        return cls(read.recordings, read.untranscribed)

    def __len__(self) -> int:
        return len(self._utterances)

    def __iter__(self) -> Iterator[Utterance]:
        return iter(self._utterances)

    @overload
    def __getitem__(self, index: int | str) -> Utterance: ...
    @overload
    def __getitem__(self, index: slice) -> "Corpus": ...
    def __getitem__(self, index: int | str | slice) -> "Utterance | Corpus":
        if isinstance(index, slice):
            return Corpus(self._utterances[index])
        return self._by_id[index] if isinstance(index, str) else self._utterances[index]

    def __repr__(self) -> str:
        return f"<Corpus of {len(self)} utterances by {len(self.speakers) or 'unknown'} speakers>"

    @property
    def speakers(self) -> list[str]:
        """The names of the speakers, sorted. It is empty if the corpus names none."""
        return sorted({utterance.speaker for utterance in self if utterance.speaker})

    def split(self, test_fraction: float = 0.1, seed: int = 42) -> tuple["Corpus", "Corpus"]:
        """Return training and test sets, with speakers whole if that gives about the right size."""
        train, test = splitting.split(self, test_fraction, seed)
        return Corpus(train), Corpus(test)

    def report_untranscribed(self) -> None:
        """Warn of the audio files that have no text."""
        if paths := self.untranscribed:
            examples = some_of(paths, 3)
            log.warning(
                "recordings left out for want of a transcript (%d): %s", len(paths), examples
            )
