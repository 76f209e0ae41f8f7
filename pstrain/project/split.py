"""Write an experiment's training and test lists, or check such lists that the user wrote."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TypedDict

from pstrain.corpus.corpus import Corpus
from pstrain.corpus.layouts import prompts
from pstrain.corpus.layouts.listing import bare
from pstrain.corpus.utterance import Utterance
from pstrain.errors import InputError, Kind, some_of
from pstrain.project.config.settings import SplitSettings
from pstrain.project.data import ProjectData
from pstrain.reporting.faults import Faults
from pstrain.storage import files, ownership

PARTS = ("train", "test")


class _Override(TypedDict):
    """A command-line value, such as --seed, that overrides a `split` setting of config.yaml.

    It is saved for later runs, and applies until the user changes that setting in config.yaml.
    """

    option: float  # the value on the command line
    configured: float  # the value that config.yaml had at that time


_OVERRIDE = ownership.Note[_Override]("")  # one is saved under the name of each setting


@dataclass(frozen=True)
class SplitSummary:
    """The sizes of the training and test sets, and how they were made."""

    n_train: int
    n_test: int
    shares_speakers: bool | None  # None if speakers are not known
    by_user: bool  # whether the user supplied or edited the lists

    def __str__(self) -> str:
        speakers = {None: "", True: ", with speakers in common", False: ", by other speakers"}
        how = speakers[self.shares_speakers if self.n_test else None]
        whose = " (your own lists)" if self.by_user else ""
        return f"{self.n_train} utterances for training and {self.n_test} for testing{how}{whose}"


class SplitFiles:
    """The four files that divide an experiment's corpus into training and test sets.

    They are train.fileids, train.transcription, test.fileids and test.transcription.
    """

    def __init__(self, folder: Path, data: ProjectData) -> None:
        self._data = data
        self._ledger = ownership.Ledger(folder / ownership.RECORD, data.root)
        self._pairs = [
            (folder / f"{part}.fileids", folder / f"{part}.transcription") for part in PARTS
        ]
        self.paths = [path for pair in self._pairs for path in pair]

    def settings(self, options: Mapping[str, float], *, remember: bool) -> SplitSettings:
        """Return the settings of the train/test split, overridden by command-line `options`.

        With `remember`, an option also applies in later runs, until the user changes the same
        setting in config.yaml.
        """
        configured = asdict(self._data.settings.split)
        chosen = dict(configured)
        for name, value in configured.items():
            note = _OVERRIDE.about(name)
            if name in options:
                self._ledger.set_note(note, _Override(option=options[name], configured=value))
            override = self._ledger.read_note(note)
            if override and override["configured"] == value:
                chosen[name] = override["option"]
            else:
                self._ledger.remove_note(note)
        if remember:
            self._ledger.save()
        return SplitSettings(**chosen)

    def update(self, split: SplitSettings, *, force: bool) -> SplitSummary:
        """Divide the corpus into training and test sets, and write their lists.

        If the user wrote or edited the lists, they are only checked. With `force`, they are backed
        up and replaced instead.
        """
        by_user = not force and any(map(self._ledger.is_users, self.paths))
        parts = self.read() if by_user else self._divided(split)
        if not by_user:
            texts = {}
            for (fileids, transcription), part in zip(self._pairs, parts, strict=True):
                texts[fileids] = "".join(f"{self._data.name_of(item.audio)}\n" for item in part)
                texts[transcription] = "".join(f"{item.transcript_line()}\n" for item in part)
            self._ledger.write(texts, force=force)
        train, test = parts
        shared = not set(train.speakers).isdisjoint(test.speakers) if train.speakers else None
        return SplitSummary(len(train), len(test), shared, by_user)

    def _divided(self, split: SplitSettings) -> tuple[Corpus, Corpus]:
        """Return the training and test sets. A separate test corpus becomes the whole test set."""
        corpus = self._data.corpus
        tested = self._data.test_ids()
        if not tested:
            return corpus.split(**asdict(split))
        train = Corpus(utterance for utterance in corpus if utterance.id not in tested)
        if not train:
            raise InputError("all of the speech is in the test corpus")
        return train, Corpus(utterance for utterance in corpus if utterance.id in tested)

    def read(self) -> tuple[Corpus, Corpus]:
        """Return the listed training and test sets, after checking them against the corpus."""
        advice = "; correct the lists, or make new ones with pstrain split --force"
        missing = [path for path in self.paths if not path.exists()]
        if missing:
            raise InputError(f"{some_of(missing)} must come with the other lists{advice}")
        reader = _Reader(self._data)
        train, test = (list(reader.read(*pair)) for pair in self._pairs)
        reader.faults.raise_all(advice)
        absent = [item.id for item in self._data.corpus if item.id not in reader.places]
        if absent:
            raise InputError(f"neither list has {some_of(absent)}{advice}", self.paths[0].parent)
        if not train:
            raise InputError(f"is empty{advice}", self.paths[0])
        return Corpus(train), Corpus(test)


def _lines_without_comments(path: Path) -> list[tuple[int, str]]:
    return [(number, line) for number, line in files.read_lines(path) if not line.startswith("#")]


class _Reader:
    """Reads training and test lists that the user may have written, and collects their faults."""

    def __init__(self, data: ProjectData) -> None:
        corpus = data.corpus
        self._source = data.transcription
        self._by_name = {data.name_of(utterance.audio): utterance for utterance in corpus}
        self._by_name |= {utterance.id: utterance for utterance in corpus}
        self.places: dict[str, str] = {}  # the file and line at which each id is listed
        self.faults = Faults()

    def _find(self, typed: str) -> Utterance | None:
        """Return the utterance that the name `typed` in a training or test list means, or None.

        Leading folders are removed until the name matches, because the list may come from another
        project.
        """
        name = bare(typed)
        while name and name not in self._by_name:
            name = name.partition("/")[2]
        return self._by_name.get(name)

    def read(self, fileids: Path, transcription: Path) -> Iterator[Utterance]:
        """Yield the utterances of a file list, and check that the transcription matches it."""
        names = _lines_without_comments(fileids)
        lines = _lines_without_comments(transcription)
        if len(names) != len(lines):
            cause = f"has {len(lines)} lines, but {fileids} has {len(names)}"
            self.faults.add(InputError(cause, transcription))
            return
        for (number, name), (text_number, line) in zip(names, lines, strict=True):
            utterance = self._find(name)
            if utterance is None:
                cause = f"{name} has no audio, or no text in {self._source}"
                self.faults.add(InputError(cause, fileids, number, kind=Kind.UNKNOWN_ID))
            elif utterance.id in self.places:
                cause = f"{name} is also listed at {self.places[utterance.id]}"
                self.faults.add(InputError(cause, fileids, number, kind=Kind.REPEATED_ID))
            else:
                self.places[utterance.id] = f"{fileids}:{number}"
                self._check_text(utterance, line, transcription, text_number)
                yield utterance

    def _check_text(self, utterance: Utterance, line: str, path: Path, number: int) -> None:
        """Record a fault unless `line` has the id and the text of `utterance`.

        `path` and `number` give the file and the line number for the message.
        """
        forms = filter(None, (prompts.id_last(line), prompts.id_first(line)))
        texts = [
            replace(utterance, text=text) for name, text in forms if self._find(name) is utterance
        ]
        if not texts:
            cause = f"is not the text of {utterance.id}, next in the order of the file list"
            self.faults.add(InputError(cause, path, number, kind=Kind.UNPAIRED))
        elif utterance.transcript_line() not in map(Utterance.transcript_line, texts):
            cause = f"the text of {utterance.id} differs from {self._source}:{utterance.line}"
            self.faults.add(InputError(cause, path, number, kind=Kind.DIFFERENT_TEXTS))
