"""Write an experiment's training and test lists, or check the split that the user made."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TypedDict

from pstrain.corpus.corpus import Corpus
from pstrain.corpus.faults import Faults
from pstrain.corpus.layouts import prompts
from pstrain.corpus.layouts.listing import bare
from pstrain.corpus.utterance import Utterance
from pstrain.errors import InputError, some_of
from pstrain.project.config.settings import SplitSettings
from pstrain.project.data import ProjectData
from pstrain.storage import files, ownership

PARTS = ("train", "test")


class _Override(TypedDict):
    """A command-line option that takes the place of a setting in the `split` section."""

    option: float  # the value on the command line
    configured: float  # the value that config.yaml had at that time


_OVERRIDE = ownership.Note[_Override]("")  # there is one about each setting, under its name


@dataclass(frozen=True)
class SplitSummary:
    """The sizes of the training and test sets, and how they were made."""

    n_train: int
    n_test: int
    shares_speakers: bool | None  # None if speakers are not known
    by_user: bool

    def __str__(self) -> str:
        speakers = {None: "", True: ", with speakers in common", False: ", by other speakers"}
        how = speakers[self.shares_speakers if self.n_test else None]
        whose = " (your own lists)" if self.by_user else ""
        return f"{self.n_train} utterances for training and {self.n_test} for testing{how}{whose}"


class SplitFiles:
    """An experiment's {train,test}.{fileids,transcription}."""

    def __init__(self, folder: Path, data: ProjectData) -> None:
        self._data = data
        self._ledger = ownership.Ledger(folder / ownership.RECORD, data.root)
        self._pairs = [(folder / f"{x}.fileids", folder / f"{x}.transcription") for x in PARTS]
        self.paths = [path for pair in self._pairs for path in pair]

    def settings(self, options: Mapping[str, float], *, remember: bool) -> SplitSettings:
        """Return the split's settings. An option lasts until config.yaml changes its setting."""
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
        """Write the lists, unless the user has supplied or edited any."""
        by_user = not force and any(map(self._ledger.is_users, self.paths))
        parts = self.read() if by_user else self._divided(split)
        if not by_user:
            texts = {}
            for (fileids, transcription), part in zip(self._pairs, parts, strict=True):
                texts[fileids] = "".join(f"{self._data.name_of(u.audio)}\n" for u in part)
                texts[transcription] = "".join(f"{u.transcript_line()}\n" for u in part)
            self._ledger.write(texts, force=force)
        train, test = parts
        shared = not set(train.speakers).isdisjoint(test.speakers) if train.speakers else None
        return SplitSummary(len(train), len(test), shared, by_user)

    def _divided(self, split: SplitSettings) -> tuple[Corpus, Corpus]:
        corpus, tested = self._data.corpus, self._data.test_ids()
        if not tested:
            return corpus.split(**asdict(split))
        if not (train := Corpus(each for each in corpus if each.id not in tested)):
            raise InputError("all of the speech is in the test corpus")
        return train, Corpus(each for each in corpus if each.id in tested)

    def read(self) -> tuple[Corpus, Corpus]:
        """Return the listed sets, after checking the four files against the corpus."""
        advice = "; mend the lists, or make new ones with pstrain split --force"
        if missing := [path for path in self.paths if not path.exists()]:
            raise InputError(f"{some_of(missing)} must come with the other lists{advice}")
        reader = _Reader(self._data)
        train, test = (list(reader.read(*pair)) for pair in self._pairs)
        reader.faults.raise_all(advice)
        if absent := [u.id for u in self._data.corpus if u.id not in reader.places]:
            raise InputError(f"neither list has {some_of(absent)}{advice}", self.paths[0].parent)
        if not train:
            raise InputError(f"is empty{advice}", self.paths[0])
        return Corpus(train), Corpus(test)


class _Reader:
    def __init__(self, data: ProjectData) -> None:
        corpus = data.corpus
        self._source = data.transcription
        self._by_name = {data.name_of(u.audio): u for u in corpus} | {u.id: u for u in corpus}
        self.places: dict[str, str] = {}  # where each id is listed
        self.faults = Faults()

    def _find(self, typed: str) -> Utterance | None:
        """Return the utterance of a name, which may start with another project's folders."""
        name = bare(typed)
        while name and name not in self._by_name:
            name = name.partition("/")[2]
        return self._by_name.get(name)

    def read(self, fileids: Path, transcription: Path) -> Iterator[Utterance]:
        names, lines = (
            [(n, line) for n, line in files.read_lines(path) if not line.startswith("#")]
            for path in (fileids, transcription)
        )
        if len(names) != len(lines):
            cause = f"has {len(lines)} lines, but {fileids} has {len(names)}"
            self.faults.add(InputError(cause, transcription), kind="length")
            return
        for (number, name), (text_number, line) in zip(names, lines, strict=True):
            if (utterance := self._find(name)) is None:
                cause = f"{name} has no audio, or no text in {self._source}"
                self.faults.add(InputError(cause, fileids, number), kind="unknown")
            elif utterance.id in self.places:
                cause = f"{name} is also listed at {self.places[utterance.id]}"
                self.faults.add(InputError(cause, fileids, number), kind="twice")
            else:
                self.places[utterance.id] = f"{fileids}:{number}"
                self._check_text(utterance, line, transcription, text_number)
                yield utterance

    def _check_text(self, utterance: Utterance, line: str, path: Path, number: int) -> None:
        forms = filter(None, (prompts.id_last(line), prompts.id_first(line)))
        texts = [replace(utterance, text=t) for name, t in forms if self._find(name) is utterance]
        if not texts:
            cause = f"is not the text of {utterance.id}, next in the order of the file list"
            self.faults.add(InputError(cause, path, number), kind="order")
        elif utterance.transcript_line() not in map(Utterance.transcript_line, texts):
            cause = f"the text of {utterance.id} differs from {self._source}:{utterance.line}"
            self.faults.add(InputError(cause, path, number), kind="text")
