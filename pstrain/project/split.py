"""Divide a corpus into training and test sets, or check the division that the user made."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from pstrain import files, ownership
from pstrain.corpus.layouts import prompts
from pstrain.corpus.layouts.collector import once
from pstrain.corpus.layouts.listing import bare
from pstrain.corpus.utterance import Utterance
from pstrain.errors import InputError, some_of
from pstrain.project.data import ProjectData, sentence, typed_words
from pstrain.project.settings import SplitSettings

PARTS = ("train", "test")
SPEAKER_TOLERANCE = 1 / 3  # how far whole speakers may miss the test set's size
Parts = tuple[list[Utterance], list[Utterance]]


@dataclass(frozen=True)
class SplitSummary:
    n_train: int
    n_test: int
    shares_speakers: bool | None  # None if speakers are not known
    by_user: bool

    def __str__(self) -> str:
        speakers = {None: "", True: ", with speakers in common", False: ", by other speakers"}
        how = speakers[self.shares_speakers if self.n_test else None]
        whose = " (your own lists)" if self.by_user else ""
        return f"{self.n_train} utterances for training and {self.n_test} for testing{how}{whose}"


def divide(corpus: Sequence[Utterance], split: SplitSettings) -> Parts:
    """Keep speakers whole if that gives about the right size. Only ids and speakers count."""
    n_wanted = round(split.test_fraction * len(corpus))
    n_wanted = min(max(n_wanted, split.test_fraction > 0), len(corpus) - 1)

    def rank(name: str) -> bytes:
        return hashlib.sha256(files.encode(f"{split.seed} {name}")).digest()

    groups = defaultdict(list)
    for each in corpus:
        groups[each.speaker or each.id].append(each.id)
    held: set[str] = set()
    for ids in sorted(groups.values(), key=lambda ids: rank(ids[0])):
        size = len(held) + len(ids)
        is_nearer = abs(size - n_wanted) < abs(len(held) - n_wanted)
        if is_nearer and size <= (1 + SPEAKER_TOLERANCE) * n_wanted and size < len(corpus):
            held.update(ids)
    if len(held) < (1 - SPEAKER_TOLERANCE) * n_wanted:
        held = set(sorted((each.id for each in corpus), key=rank)[:n_wanted])
    return [x for x in corpus if x.id not in held], [x for x in corpus if x.id in held]


class SplitFiles:
    """An experiment's {train,test}.{fileids,transcription}."""

    def __init__(self, folder: Path, material: ProjectData) -> None:
        self._material = material
        self._ledger = ownership.Ledger(folder / ownership.RECORD, material.root)
        self._pairs = [(folder / f"{x}.fileids", folder / f"{x}.transcription") for x in PARTS]
        self.paths = [path for pair in self._pairs for path in pair]

    def settings(self, options: Mapping[str, float], *, remember: bool) -> SplitSettings:
        """An option lasts for later commands too, until its setting in config.yaml is changed."""
        configured = asdict(self._material.settings.split)
        notes = self._ledger.notes
        for name, value in configured.items():
            if name in options:
                notes[name] = {"option": options[name], "configured": value}
            elif name in notes and notes[name]["configured"] != value:
                del notes[name]
        if remember:
            self._ledger.save()
        return replace(
            SplitSettings(**configured), **{name: notes[name]["option"] for name in notes}
        )

    def update(self, split: SplitSettings, *, force: bool) -> SplitSummary:
        """Write the lists, unless the user has supplied or edited any."""
        by_user = not force and any(map(self._ledger.is_users, self.paths))
        parts = self.read() if by_user else divide(self._material.corpus.recordings, split)
        if not by_user:
            texts = {}
            for (fileids, transcription), part in zip(self._pairs, parts, strict=True):
                texts[fileids] = "".join(f"{self._material.name_of(x.audio)}\n" for x in part)
                texts[transcription] = "".join(f"{sentence(each)}\n" for each in part)
            self._ledger.write(texts, force=force)
        train, test = ({each.speaker for each in part} - {None} for part in parts)
        shared = not train.isdisjoint(test) if train else None
        return SplitSummary(len(parts[0]), len(parts[1]), shared, by_user)

    def read(self) -> Parts:
        """Return the recordings listed, after checking the four files against the corpus."""
        advice = "; mend the lists, or make new ones with pstrain split --force"
        if missing := [path for path in self.paths if not path.exists()]:
            raise InputError(f"{some_of(missing)} must come with the other lists{advice}")
        reader = _Reader(self._material)
        train, test = (list(reader.read(*pair)) for pair in self._pairs)
        problems = [str(once(faults)) for faults in reader.faults.values()]
        corpus = self._material.corpus.recordings
        if not problems and (absent := [x.id for x in corpus if x.id not in reader.places]):
            problems.append(f"{self.paths[0].parent}: neither list has {some_of(absent)}")
        if not train and not problems:
            problems.append(f"{self.paths[0]}: is empty")
        if problems:
            raise InputError("\n".join(problems) + advice)
        return train, test


class _Reader:
    def __init__(self, material: ProjectData) -> None:
        corpus = material.corpus.recordings
        self._source = material.transcription
        self._by_name = {material.name_of(x.audio): x for x in corpus} | {x.id: x for x in corpus}
        self.places: dict[str, str] = {}  # where each id is listed
        self.faults: dict[str, list[InputError]] = defaultdict(list)

    def _find(self, typed: str) -> Utterance | None:
        """A list from elsewhere may name folders that this project does not have."""
        name = bare(typed)
        while name and name not in self._by_name:
            name = name.partition("/")[2]
        return self._by_name.get(name)

    def read(self, fileids: Path, transcription: Path) -> Iterator[Utterance]:
        names, lines = (
            [each for each in files.read_lines(path) if not each[1].startswith("#")]
            for path in (fileids, transcription)
        )
        if len(names) != len(lines):
            cause = f"has {len(lines)} lines, but {fileids} has {len(names)}"
            self.faults["length"].append(InputError(cause, transcription))
            return
        for (number, name), (text_number, line) in zip(names, lines, strict=True):
            if (recording := self._find(name)) is None:
                cause = f"{name} has no audio, or no text in {self._source}"
                self.faults["unknown"].append(InputError(cause, fileids, number))
            elif recording.id in self.places:
                cause = f"{name} is also listed at {self.places[recording.id]}"
                self.faults["twice"].append(InputError(cause, fileids, number))
            else:
                self.places[recording.id] = f"{fileids}:{number}"
                self._check_text(recording, line, transcription, text_number)
                yield recording

    def _check_text(self, recording: Utterance, line: str, path: Path, number: int) -> None:
        forms = filter(None, (prompts.id_last(line), prompts.id_first(line)))
        texts = [typed_words(text) for name, text in forms if self._find(name) is recording]
        if not texts:
            cause = (
                f"is not the text of {recording.id}, which is next in the order of the file list"
            )
            self.faults["order"].append(InputError(cause, path, number))
        elif typed_words(recording.text) not in texts:
            cause = f"the text of {recording.id} differs from {self._source}:{recording.line}"
            self.faults["text"].append(InputError(cause, path, number))
