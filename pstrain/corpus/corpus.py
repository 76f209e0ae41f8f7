"""A corpus: a sequence of utterances, read from any common layout."""

import logging
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from numbers import Integral, Real
from pathlib import Path
from typing import overload

from pstrain import files
from pstrain.corpus import layouts, samples, splitting, validation
from pstrain.corpus.arguments import as_path, checked_files, optional_path
from pstrain.corpus.faults import Faults
from pstrain.corpus.layouts.fileids import entry_of
from pstrain.corpus.quality import TELEPHONE_HZ
from pstrain.corpus.utterance import Utterance
from pstrain.errors import InputError, some_of
from pstrain.files import Place
from pstrain.formats import transcript
from pstrain.text.dictionaries import phones_of, read_lexicon

log = logging.getLogger(__name__)


class Corpus(Sequence[Utterance]):
    """A sequence of utterances. An index may be a position, a slice or an utterance's id."""

    def __init__(
        self,
        utterances: Iterable[Utterance],
        untranscribed: Iterable[Path] = (),
        folder: Path | None = None,
    ) -> None:
        self._utterances = list(utterances) if isinstance(utterances, Iterable) else [utterances]
        if not all(isinstance(utterance, Utterance) for utterance in self):
            raise InputError("a Corpus takes a list of Utterance; to read files, use Corpus.read")
        self._by_id = {utterance.id: utterance for utterance in self}
        if len(self._by_id) < len(self):
            repeated = [name for name, n in Counter(u.id for u in self).items() if n > 1]
            raise InputError(f"ids must be unique, and these are not: {some_of(repeated)}")
        self.untranscribed = list(untranscribed)  # audio files that have no text
        self.folder = folder  # in which the audio was looked for

    @classmethod
    def read(cls, audio: Place | None = None, transcription: Place | None = None) -> "Corpus":
        """Read a corpus in any layout of docs/corpora.md, in the order of its ids.

        Give one of the two paths if the other lies in the same folder. An utterance without audio
        or words is kept, for `validate` to report.
        """
        with checked_files():
            return cls(*layouts.read_utterances(*map(optional_path, (audio, transcription))))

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
            return Corpus(self._utterances[index], folder=self.folder)
        return self._by_id[index] if isinstance(index, str) else self._utterances[index]

    def __contains__(self, item: object) -> bool:
        return item in (self._by_id if isinstance(item, str) else self._utterances)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Corpus) and self._utterances == other._utterances

    def __repr__(self) -> str:
        return f"<Corpus: {len(self)} utterances, {len(self.speakers) or 'unknown'} speakers>"

    @property
    def speakers(self) -> list[str]:
        """The sorted names of the speakers, if the corpus gives any."""
        return sorted({utterance.speaker for utterance in self if utterance.speaker})

    def split(self, test_fraction: float = 0.05, seed: int = 42) -> tuple["Corpus", "Corpus"]:
        """Return training and test sets, with speakers whole if that gives about the right size."""
        if not (isinstance(test_fraction, Real) and 0 <= test_fraction < 1):
            raise InputError(f"test_fraction must be from 0 to below 1, not {test_fraction!r}")
        if not isinstance(seed, Integral):
            raise InputError(f"seed must be a whole number, not {seed!r}")
        train, test = splitting.split(self, test_fraction, seed)
        return Corpus(train, folder=self.folder), Corpus(test, folder=self.folder)

    def validate(
        self, dictionary: Place, filler_dict: Place | None = None, sample_rate: float = 16_000
    ) -> validation.Validation:
        """Check the audio, and the words against a dictionary file or "en-us". Write nothing."""
        samples.check_rate(sample_rate)
        with checked_files():
            lexicon = read_lexicon(as_path(dictionary), optional_path(filler_dict))
        validator, wideband = validation.Validator(), sample_rate > 2 * TELEPHONE_HZ
        validator.check_audio(self, self.untranscribed, sample_rate, wideband=wideband)
        validator.faults.add(*lexicon.conflicts, kind="conflict")
        _, unknown = validator.check_words(self, lexicon, phones_of(lexicon.entries.values()))
        validator.report_unknown(unknown, 1, "none is left to train on", ". Add the words to it")
        return validator.finish()

    def write_lists(self, fileids: Place, transcription: Place, audio: Place | None = None) -> None:
        """Write SphinxTrain's file list and transcription, with the words as they were typed.

        Paths start from the folder `audio`: by default the one that the corpus was read from, or
        else the deepest that holds all of its audio.
        """
        self.faults().raise_all()
        parents = {Path(u.audio).absolute().parent for u in self if u.audio} or {Path()}
        folder = optional_path(audio) or self.folder or Path(os.path.commonpath(list(parents)))
        with checked_files(), files.together():
            files.write_text(as_path(fileids), "".join(f"{entry_of(u, folder)}\n" for u in self))
            transcript.write(as_path(transcription), (u.transcript_line() for u in self))

    def faults(self) -> Faults:
        """Return a fault for each utterance that has no audio or no words."""
        validation.check_complete(self, faults := Faults())
        return faults

    def report_untranscribed(self) -> None:
        """Warn of the audio files that have no text."""
        if paths := self.untranscribed:
            message = "recordings left out for want of a transcript (%d): %s"
            log.warning(message, len(paths), some_of(paths, 3))
