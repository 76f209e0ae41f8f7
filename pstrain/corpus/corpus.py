"""A corpus: a sequence of utterances, read from any common layout."""

import itertools
import logging
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import overload

from pstrain.calls import public
from pstrain.corpus import layouts, samples, splitting, validation
from pstrain.corpus.layouts.fileids import entry_of
from pstrain.corpus.layouts.tier_choice import TierChoice
from pstrain.corpus.quality import TELEPHONE_HZ
from pstrain.corpus.utterance import Utterance
from pstrain.errors import InputError, UsageError, some_of
from pstrain.formats.text import transcript
from pstrain.reporting.faults import Faults
from pstrain.storage import files
from pstrain.storage.files import Place
from pstrain.text import oov
from pstrain.text.dictionaries import Dictionaries, phones_of, read_lexicon

log = logging.getLogger(__name__)

Tiers = str | Sequence[str]  # one or more names of tiers in TextGrids or ELAN files


class Corpus(Sequence[Utterance]):
    """A sequence of utterances. An index may be a position, a slice or an utterance's id."""

    def __init__(
        self,
        utterances: Iterable[Utterance],
        untranscribed: Iterable[Path] = (),
        folder: Path | None = None,
        ids_as_read: Iterable[str] = (),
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
        self._ids_as_read = list(ids_as_read)

    @classmethod
    @public
    def read(
        cls,
        audio: Place | None = None,
        transcription: Place | None = None,
        tier: Tiers | None = None,
    ) -> "Corpus":
        """Read a corpus in any layout of docs/corpora.md, in the order of its ids.

        Give one of the two paths if the other lies in the same folder. An utterance without audio
        or words is kept, for `validate` to report. `tier` names the tiers of TextGrids or ELAN
        files that hold the transcription.
        """
        choice = TierChoice(tier_names(tier))
        corpus = read_with(choice, audio, transcription)
        choice.check(Path(transcription or audio or ""))
        choice.report()
        return corpus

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
            return Corpus(self._utterances[index], (), self.folder, self._ids_as_read)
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

    def as_read(self) -> list[Utterance]:
        """Return the utterances in the order of the lines or the tiers that they came from."""
        ranks = {name: rank for rank, name in enumerate(self._ids_as_read)}
        return sorted(self, key=lambda utterance: ranks.get(utterance.id, len(ranks)))

    @public
    def split(self, test_fraction: float = 0.05, seed: int = 42) -> tuple["Corpus", "Corpus"]:
        """Return training and test sets, with speakers whole if that gives about the right size."""
        if not 0 <= test_fraction < 1:
            raise InputError(f"test_fraction must be from 0 to below 1, not {test_fraction!r}")
        train, test = splitting.split(self, test_fraction, seed)
        return Corpus(train, folder=self.folder), Corpus(test, folder=self.folder)

    @public
    def validate(
        self,
        dictionary: Dictionaries,
        filler_dict: Place | None = None,
        sample_rate: float = 16_000,
        language: str | None = None,
    ) -> validation.Validation:
        """Check the audio, and the words against a dictionary file or "en-us". Write nothing."""
        samples.check_rate(sample_rate)
        lexicon = read_lexicon(dictionary, Path(filler_dict) if filler_dict else None, language)
        oov.complete(lexicon, (utterance.text for utterance in self), guess=False)
        validator, wideband = validation.Validator(), sample_rate > 2 * TELEPHONE_HZ
        validator.check_audio(self, self.untranscribed, sample_rate, wideband=wideband)
        validator.faults.add(*lexicon.conflicts)
        validator.check_words(self, lexicon, phones_of(lexicon.entries.values()))
        validator.report_unknown(1, "none is left to train on", ". Add the words to it")
        return validator.finish()

    @public
    def write_lists(self, fileids: Place, transcription: Place, audio: Place | None = None) -> None:
        """Write SphinxTrain's file list and transcription, with the words as they were typed.

        Paths start from the folder `audio`: by default the one that the corpus was read from, or
        else the deepest that holds all of its audio.
        """
        self.faults().raise_all()
        parents = {Path(u.audio).absolute().parent for u in self if u.audio} or {Path()}
        folder = Path(audio or self.folder or os.path.commonpath(list(parents)))
        with files.together():
            files.write_text(Path(fileids), "".join(f"{entry_of(u, folder)}\n" for u in self))
            transcript.write(Path(transcription), (u.transcript_line() for u in self))

    def with_segments(self, wholes: Iterable[Utterance], segments: Iterable[Utterance]) -> "Corpus":
        """Return the corpus with some utterances replaced by their segments."""
        replaced = {utterance.id for utterance in wholes}
        kept = [*(utterance for utterance in self if utterance.id not in replaced), *segments]
        return Corpus(
            sorted(kept, key=lambda u: files.encode(u.id)), self.untranscribed, self.folder
        )

    def faults(self) -> Faults:
        """Return a fault for each utterance that has no audio or no words."""
        validation.check_complete(self, faults := Faults())
        return faults

    def report_untranscribed(self) -> None:
        """Warn of the audio files that have no text."""
        if paths := self.untranscribed:
            message = "recordings left out for want of a transcript (%d): %s"
            log.warning(message, len(paths), some_of(paths, 3))


def tier_names(tier: Tiers | None) -> tuple[str, ...]:
    names = (tier,) if isinstance(tier, str) else tier or ()
    if not isinstance(names, Sequence) or not all(isinstance(name, str) for name in names):
        raise UsageError(f"tier takes a name or a list of names, not {tier!r}")
    return tuple(names)


def read_with(choice: TierChoice, audio: Place | None, transcription: Place | None) -> Corpus:
    """Read one of the corpora that share a --tier. Check and report the choice after the last."""
    audio_path = Path(audio) if audio else None
    text_path = Path(transcription) if transcription else None
    return Corpus(*layouts.read(audio_path, text_path, choice))


def untranscribed_in(*corpora: Corpus) -> list[Path]:
    """Return the audio files that none of several corpora has text for. They may share folders."""
    unused = {path.resolve(): path for corpus in corpora for path in corpus.untranscribed}
    for utterance in itertools.chain(*corpora) if unused else ():
        if utterance.audio:
            unused.pop(utterance.audio.resolve(), None)
    return sorted(unused.values())
