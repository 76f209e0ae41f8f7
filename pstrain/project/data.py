"""Read a project's corpus and dictionaries. Each file is read when it is first needed."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path, PurePath

from pstrain.corpus.corpus import Corpus
from pstrain.corpus.layouts.listing import walk
from pstrain.errors import InputError
from pstrain.formats.audio.audio_file import has_audio_suffix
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
        self.root = root
        self.settings = settings
        self.folder = root / settings.audio_folder
        self.transcription = root / settings.corpus.transcription_file
        paths = {name: root / path for name, path in vars(settings.dictionary).items()}
        self.dictionaries = replace(settings.dictionary, **paths)
        sources = ProjectRecord(root).sources
        self.language = sources.number_language  # the language in which numbers are read out
        self.rules = rules_of(sources.dictionaries)  # such as letters or espeak:de
        self.guesses = settings.corpus.unknown_words == oov.GUESS  # whether to guess pronunciations

    def missing(self) -> list[InputError]:
        """Return an error for each required file or folder that does not exist."""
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
        return [path for path in walk(self.folder) if has_audio_suffix(path)]

    def text_sources(self) -> tuple[object, ...]:
        """Return everything that `corpus` is read from, so that a step can detect changes.

        That is the paths of the transcription, the speaker list and the test ids, and a digest of
        the names of the audio files.
        """
        listing = digest_of([self.name_of(path) + path.suffix for path in self._audio_paths])
        return self.transcription, self.root / layout.SPEAKERS, self.root / layout.TEST_IDS, listing

    def word_sources(self) -> tuple[object, ...]:
        """Return the paths and options that `lexicon` is made from, to detect changes in them."""
        options = self.language, self.rules, self.guesses
        return self.dictionaries, self.root / layout.PATCH, options

    def audio_files(self) -> FileSet:
        """Return all the recordings in the project's audio folder."""
        names = tuple(map(self.name_of, self._audio_paths))
        return FileSet(PurePath(self.folder), names, self.settings.audio.format)

    def name_of(self, audio: Path | None) -> str:
        """Return a recording's name in .fileids lists: its relative path, without the suffix.

        The path is relative to the project's audio folder.
        """
        assert audio, "validation has found every recording"
        return "/".join((*audio.parts[len(self.folder.parts) : -1], audio.stem))

    @cached_property
    def corpus(self) -> Corpus:
        """All the utterances, with their speakers from etc/speakers.txt if that file exists."""
        corpus = Corpus.read(self.folder, self.transcription)
        path = self.root / layout.SPEAKERS
        if not path.exists():
            return corpus
        speakers = {}
        for number, line in files.read_lines(path):
            name, *speaker = line.split()
            if not speaker:
                raise InputError("expected an id and its speaker", path, number)
            speakers[name] = " ".join(speaker)
        named = (
            replace(utterance, speaker=speakers.get(utterance.id, utterance.speaker))
            for utterance in corpus
        )
        return Corpus(named, corpus.untranscribed, self.folder)

    def test_ids(self) -> set[str]:
        """Return the utterance ids of the separate test corpus, if the project has one.

        Otherwise the set is empty.
        """
        path = self.root / layout.TEST_IDS
        return {name for _, name in files.read_lines(path)} if path.exists() else set()

    @cached_property
    def _listed_phones(self) -> tuple[str, ...] | None:
        """The phones in the project's phone set file, or None if there is no such file."""
        path = self.dictionaries.phoneset
        return phone_list.read(path) if path.exists() else None

    @cached_property
    def _main_entries(self) -> list[Entry]:
        return dictionary_entries(self.dictionaries.main_dict, self._listed_phones)

    @cached_property
    def fillers(self) -> list[Entry]:
        """The dictionary entries for silence and noises."""
        return dictionary.read(self.dictionaries.filler_dict)

    @cached_property
    def phones(self) -> tuple[str, ...]:
        """The phones in the phone set file or, without that file, those in the dictionaries."""
        return self._listed_phones or phones_of([*self._main_entries, *self.fillers])

    @cached_property
    def lexicon(self) -> Lexicon:
        """The main and filler dictionaries, with the user's corrections from shared/patch.dict."""
        entries = patched(self._main_entries, self.root / layout.PATCH)
        return Lexicon(entries, self.fillers, self.phones, self.language, self.rules)

    @cached_property
    def guessed(self) -> list[Entry]:
        """Guessed pronunciations for the corpus's out-of-vocabulary words.

        Reading this property also adds the guesses to `lexicon`.
        """
        texts = (utterance.text for utterance in self.corpus)
        oov.complete(self.lexicon, texts, guess=self.guesses)
        return [
            entry for word, entry in self.lexicon.entries.items() if word in self.lexicon.guessed
        ]
