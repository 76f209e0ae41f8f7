"""A project's corpus and dictionaries, each read when it is first needed."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path, PurePath

from pstrain.corpus.corpus import Corpus
from pstrain.corpus.layouts.listing import is_audio, walk
from pstrain.errors import InputError
from pstrain.formats.text import dictionary, phone_list
from pstrain.formats.text.dictionary import Entry
from pstrain.project import layout
from pstrain.project.config.settings import Settings
from pstrain.project.setup.record import ProjectRecord
from pstrain.runner.fingerprints import FileSet, digest_of
from pstrain.storage import files
from pstrain.text import oov
from pstrain.text.dictionaries import dictionary_entries, patched, phones_of, rules_of
from pstrain.text.lexicon import Lexicon


class ProjectData:
    """The corpus and the dictionaries of the project at `root`."""

    def __init__(self, root: Path, settings: Settings) -> None:
        self.root, self.settings = root, settings
        self.folder = root / settings.audio_folder
        self.transcription = root / settings.corpus.transcription_file
        paths = {name: root / path for name, path in vars(settings.dictionary).items()}
        self.dictionaries = replace(settings.dictionary, **paths)
        sources = ProjectRecord(root).sources
        self.language = sources.number_language
        self.rules = rules_of(sources.dictionaries)
        self.guesses = settings.corpus.unknown_words == oov.GUESS

    def missing(self) -> list[InputError]:
        needs = {
            "--audio": self.folder,
            "--transcription": self.transcription,
            "--dictionary": self.dictionaries.main_dict,
            "--filler-dict": self.dictionaries.filler_dict,
        }
        return [
            InputError(f"is missing; supply it with {option}", path)
            for option, path in needs.items()
            if not path.exists()
        ]

    @cached_property
    def _audio_paths(self) -> list[Path]:
        return [path for path in walk(self.folder) if is_audio(path)]

    def text_sources(self) -> tuple[object, ...]:
        """Return all that `corpus` depends on, for a step's fingerprint."""
        listing = digest_of([self.name_of(path) + path.suffix for path in self._audio_paths])
        return self.transcription, self.root / layout.SPEAKERS, self.root / layout.TEST_IDS, listing

    def word_sources(self) -> tuple[object, ...]:
        """Return all that `lexicon` depends on, for a step's fingerprint."""
        options = self.language, self.rules, self.guesses
        return self.dictionaries, self.root / layout.PATCH, options

    def audio_files(self) -> FileSet:
        names = tuple(map(self.name_of, self._audio_paths))
        return FileSet(PurePath(self.folder), names, self.settings.audio.format)

    def name_of(self, audio: Path | None) -> str:
        """Return a recording's name in file lists: its path in the folder, without extension."""
        assert audio, "validation has found every recording"
        return "/".join((*audio.parts[len(self.folder.parts) : -1], audio.stem))

    @cached_property
    def corpus(self) -> Corpus:
        corpus, path = Corpus.read(self.folder, self.transcription), self.root / layout.SPEAKERS
        if not path.exists():
            return corpus
        speakers = {}
        for number, line in files.read_lines(path):
            name, *speaker = line.split()
            if not speaker:
                raise InputError("expected an id and its speaker", path, number)
            speakers[name] = " ".join(speaker)
        named = (replace(u, speaker=speakers.get(u.id, u.speaker)) for u in corpus)
        return Corpus(named, corpus.untranscribed, self.folder)

    def test_ids(self) -> set[str]:
        """Return the ids of the separate test corpus, if there is one."""
        path = self.root / layout.TEST_IDS
        return {name for _, name in files.read_lines(path)} if path.exists() else set()

    @cached_property
    def _listed_phones(self) -> tuple[str, ...] | None:
        path = self.dictionaries.phoneset
        return phone_list.read(path) if path.exists() else None

    @cached_property
    def _main_entries(self) -> list[Entry]:
        return dictionary_entries(self.dictionaries.main_dict, self._listed_phones)

    @cached_property
    def fillers(self) -> list[Entry]:
        return dictionary.read(self.dictionaries.filler_dict)

    @cached_property
    def phones(self) -> tuple[str, ...]:
        return self._listed_phones or phones_of([*self._main_entries, *self.fillers])

    @cached_property
    def lexicon(self) -> Lexicon:
        entries = patched(self._main_entries, self.root / layout.PATCH)
        return Lexicon(entries, self.fillers, self.phones, self.language, self.rules)

    @cached_property
    def guessed(self) -> list[Entry]:
        """The guesses for the corpus's unknown words. Asking for them adds them to `lexicon`."""
        oov.complete(self.lexicon, (u.text for u in self.corpus), guess=self.guesses)
        return [
            entry for word, entry in self.lexicon.entries.items() if word in self.lexicon.guessed
        ]
