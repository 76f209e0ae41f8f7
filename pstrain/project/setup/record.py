"""What `pstrain setup` remembers about a project: its input files, and what it decided.

Because of this record, a later `pstrain train` needs no options, and notices changes in the corpus
and the dictionaries. The record is saved in etc/.written.json, with the digests of the files that
setup wrote. The segments of long recordings have a separate file, because there can be very many of
them.
"""

import functools
import os
from pathlib import Path
from typing import TypedDict

from pstrain.project.setup.cut_record import CutRecord
from pstrain.project.setup.sources import Sources, is_config_file, is_dictionary_file
from pstrain.storage import ownership
from pstrain.storage.ownership import Note, Value

FILE = Path("etc", ownership.RECORD)


class _SavedSources(TypedDict, total=False):
    """The options of `pstrain setup`, as they are saved in JSON for later runs.

    A path inside the project is saved relative to the project's folder.
    """

    audio: str
    transcription: str
    test_audio: str
    test_transcription: str
    phoneset: str
    filler_dict: str
    config: str  # only a file is saved, and not the name of a configuration
    dictionaries: list[list[str | bool]]  # for each one: its name, and whether that names a file
    language: str | None
    copy_audio: bool
    keep_times: bool
    segment_with: str
    tiers: list[str]


# The names in the saved file. Users' projects have them, so they must not change.
_SOURCES = Note[_SavedSources]("sources")
_TEXT_IS_WITH_AUDIO = Note[bool]("text is with the audio")
_PHONES_ARE_DERIVED = Note[bool]("phones are derived")
_CONFIG_DIGEST = Note[str | None]("config source")
_AUDIO_CHOICES = Note[dict[str, str]]("choices")


class ProjectRecord:
    """What `pstrain setup` has saved about the project in `root`. It is empty for a new project.

    ledger: the digests of the files that setup wrote.
    sources: the files that the project was set up from.
    text_is_with_audio: whether the text was found in the corpus's audio folder. If so, the
        project's own transcription is only a copy, and is never read as a source.
    phones_are_derived: whether setup made the phone set from the dictionaries.
    config_digest: the digest of the file that --config named, when it was copied.
    audio_choices: the settings that setup added to config.yaml to suit the recordings. Each has its
        full name, and its value as YAML.
    """

    def __init__(self, root: Path) -> None:
        self.root = root
        self.ledger = ownership.Ledger(root / FILE, root)
        self.sources = _restored(self.ledger.read_note(_SOURCES) or {}, root)
        self.text_is_with_audio = bool(self.ledger.read_note(_TEXT_IS_WITH_AUDIO))
        self.phones_are_derived = bool(self.ledger.read_note(_PHONES_ARE_DERIVED))
        self.config_digest = self.ledger.read_note(_CONFIG_DIGEST)
        self.audio_choices = self.ledger.read_note(_AUDIO_CHOICES) or {}

    @functools.cached_property
    def cuts(self) -> CutRecord:
        """The segments into which the project's long recordings were cut."""
        return CutRecord(self.root)

    @property
    def lacks_sources(self) -> bool:
        """Whether the project was set up by version 0.1, which did not save its input paths."""
        return bool(self.ledger.paths()) and self.ledger.read_note(_SOURCES) is None

    def update_ledger(self) -> None:
        """Copy this record's values into `self.ledger`, so that they will be saved.

        The ledger is the JSON list of the files that setup wrote. It is saved when it next writes
        files.
        """
        sources = _as_saved(self.sources, self.root)
        names_no_source = sources == _as_saved(Sources(), self.root)
        if not (self.lacks_sources and names_no_source):
            self.ledger.set_note(_SOURCES, sources)
        self._update(_TEXT_IS_WITH_AUDIO, self.text_is_with_audio)
        self._update(_PHONES_ARE_DERIVED, self.phones_are_derived)
        self._update(_CONFIG_DIGEST, self.config_digest)
        self._update(_AUDIO_CHOICES, self.audio_choices)

    def _update(self, note: Note[Value], value: Value) -> None:
        # An empty value means the same as no note. Adding it would rewrite the file for nothing.
        if value or self.ledger.read_note(note):
            self.ledger.set_note(note, value)


def _restored(saved: _SavedSources, root: Path) -> Sources:
    def path(name: str | None) -> Path | None:
        return root / name if name else None

    model = saved.get("segment_with")
    return Sources(
        audio=path(saved.get("audio")),
        transcription=path(saved.get("transcription")),
        test_audio=path(saved.get("test_audio")),
        test_transcription=path(saved.get("test_transcription")),
        phoneset=path(saved.get("phoneset")),
        filler_dict=path(saved.get("filler_dict")),
        config=path(saved.get("config")),
        dictionaries=tuple(
            root / str(name) if is_file else Path(str(name))
            for name, is_file in saved.get("dictionaries", ())
        ),
        language=saved.get("language"),
        copy_audio=saved.get("copy_audio", False),
        keep_times=saved.get("keep_times", False),
        segment_with=Path(model) if model else None,
        tiers=tuple(saved.get("tiers", ())),
    )


def _as_saved(sources: Sources, root: Path) -> _SavedSources:
    saved = _SavedSources(copy_audio=sources.copy_audio, language=sources.language)
    saved["dictionaries"] = [
        [_saved_path(path, root), True] if is_dictionary_file(path) else [str(path), False]
        for path in sources.dictionaries
    ]
    model = sources.segment_with
    if model:
        saved["segment_with"] = str(model.absolute() if model.exists() else model)
    if sources.keep_times:
        saved["keep_times"] = True
    if sources.tiers:
        saved["tiers"] = list(sources.tiers)
    for name, path in sources.paths().items():
        if name != "config" or is_config_file(path):
            saved[name] = _saved_path(path, root)
    return saved


def _saved_path(path: Path, root: Path) -> str:
    """Return the form in which the path of one of setup's input files is saved.

    It is relative if the file is inside the project `root`, so that the project can be moved.
    Otherwise it is absolute.
    """
    # A source that is a link is saved as that link, because the user may point it elsewhere.
    absolute = path.resolve() if path.name == ".." else path.parent.resolve() / path.name
    return os.path.relpath(absolute, root) if root in absolute.parents else str(absolute)
