"""The public class `Corpus`: a sequence of utterances, read from many corpus formats."""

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
        # A value that is not iterable is wrapped, so that the next check gives a clear message.
        self._utterances = list(utterances) if isinstance(utterances, Iterable) else [utterances]
        if not all(isinstance(utterance, Utterance) for utterance in self):
            raise InputError("a Corpus takes a list of Utterance; to read files, use Corpus.read")
        self._by_id = {utterance.id: utterance for utterance in self}
        if len(self._by_id) < len(self):
            repeated = [name for name, n in Counter(u.id for u in self).items() if n > 1]
            raise InputError(f"ids must be unique, and these are not: {some_of(repeated)}")
        self.untranscribed = list(untranscribed)  # audio files that have no text
        self.folder = folder  # the folder that was searched for audio
        self._ids_as_read = list(ids_as_read)

    @classmethod
    @public
    def read(
        cls,
        audio: Place | None = None,
        transcription: Place | None = None,
        tier: Tiers | None = None,
    ) -> "Corpus":
        """Read a corpus in any of the layouts in docs/corpora.md. The utterances are sorted by id.

        One of the two paths is enough if the audio and the transcripts are in the same folder. An
        utterance without audio or words is kept, so that `validate` can report it. `tier` names the
        tiers that hold the transcription in TextGrids or ELAN files.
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
        """Return the utterances in the order in which they were read from the corpus's files."""
        ranks = {name: rank for rank, name in enumerate(self._ids_as_read)}
        return sorted(self, key=lambda utterance: ranks.get(utterance.id, len(ranks)))

    @public
    def split(self, test_fraction: float = 0.05, seed: int = 42) -> tuple["Corpus", "Corpus"]:
        """Split the corpus, and return a training set and a test set.

        The test set has about `test_fraction` of the utterances. No speaker is in both sets, unless
        keeping the speakers apart would make the test set far too large or too small.
        """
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
        """Check that the corpus can be trained on, and return its faults and statistics.

        The audio must be readable, and have at least `sample_rate`. The words are looked up in
        `dictionary`, which is a file or "en-us". No file is written.
        """
        samples.check_rate(sample_rate)
        lexicon = read_lexicon(dictionary, Path(filler_dict) if filler_dict else None, language)
        oov.complete(lexicon, (utterance.text for utterance in self), guess=False)
        validator = validation.Validator()
        wideband = sample_rate > 2 * TELEPHONE_HZ
        validator.check_audio(self, self.untranscribed, sample_rate, wideband=wideband)
        validator.faults.add(*lexicon.conflicts)
        validator.check_words(self, lexicon, phones_of(lexicon.entries.values()))
        validator.report_unknown(1, "none is left to train on", ". Add the words to it")
        return validator.finish()

    @public
    def write_lists(self, fileids: Place, transcription: Place, audio: Place | None = None) -> None:
        """Write SphinxTrain's file list and transcription, with the words as they were typed.

        The paths in the file list are relative to the folder `audio`. By default, that is the
        folder that the corpus was read from, or else the deepest folder that holds all its audio.
        """
        self.faults().raise_all()
        parents = {Path(u.audio).absolute().parent for u in self if u.audio} or {Path()}
        folder = Path(audio or self.folder or os.path.commonpath(list(parents)))
        with files.together():
            files.write_text(Path(fileids), "".join(f"{entry_of(u, folder)}\n" for u in self))
            transcript.write(Path(transcription), (u.transcript_line() for u in self))

    def with_utterances(self, utterances: Iterable[Utterance]) -> "Corpus":
        """Return a copy of this corpus that holds `utterances` in place of its own."""
        return Corpus(utterances, self.untranscribed, self.folder, self._ids_as_read)

    def with_segments(self, wholes: Iterable[Utterance], segments: Iterable[Utterance]) -> "Corpus":
        """Return a corpus in which some long utterances are replaced by their segments.

        The utterances `wholes` are removed, and the utterances `segments` are added.
        """
        replaced = {utterance.id for utterance in wholes}
        kept = [*(utterance for utterance in self if utterance.id not in replaced), *segments]
        return Corpus(
            sorted(kept, key=lambda u: files.encode(u.id)), self.untranscribed, self.folder
        )

    def faults(self) -> Faults:
        """Return a fault for each utterance that has no audio or no words."""
        faults = Faults()
        validation.check_complete(self, faults)
        return faults

    def report_untranscribed(self) -> None:
        """Warn of the audio files that have no text."""
        paths = self.untranscribed
        if paths:
            message = "recordings left out because they have no transcript (%d): %s"
            log.warning(message, len(paths), some_of(paths, 3))


def tier_names(tier: Tiers | None) -> tuple[str, ...]:
    """Convert `tier`, which names annotation tiers, to a tuple of names.

    The argument may be None, one name, or a sequence of names.
    """
    names = (tier,) if isinstance(tier, str) else tier or ()
    if not isinstance(names, Sequence) or not all(isinstance(name, str) for name in names):
        raise UsageError(f"tier takes a name or a list of names, not {tier!r}")
    return tuple(names)


def read_with(choice: TierChoice, audio: Place | None, transcription: Place | None) -> Corpus:
    """Read a corpus, letting `choice` select the tiers of any TextGrids or ELAN files.

    Several corpora may share one TierChoice, so that the user gets one report for all of them.
    After reading the last corpus, the caller must call `choice.check` and `choice.report`.
    """
    audio_path = Path(audio) if audio else None
    text_path = Path(transcription) if transcription else None
    return Corpus(*layouts.read(audio_path, text_path, choice))


def untranscribed_in(*corpora: Corpus) -> list[Path]:
    """Return the audio files that have no transcript in any of the corpora.

    Corpora may share a folder, so a file that one of them lacks text for may belong to another.
    """
    unused = {path.resolve(): path for corpus in corpora for path in corpus.untranscribed}
    if not unused:
        return []
    for utterance in itertools.chain(*corpora):
        if utterance.audio:
            unused.pop(utterance.audio.resolve(), None)
    return sorted(unused.values())
