"""Make a project, or bring one up to date with its sources. Nothing of the user's is lost."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pstrain import files
from pstrain.corpus import layouts
from pstrain.corpus.dictionaries import dictionary_entries
from pstrain.corpus.layouts.listing import is_audio, walk
from pstrain.corpus.recording import Recording
from pstrain.errors import InputError
from pstrain.formats import dictionary, phone_list, transcript, yaml_file
from pstrain.formats.dictionary import Entry
from pstrain.formats.mdef import SILENCE
from pstrain.formats.yaml_file import Node
from pstrain.project import audio_folder, configuration, layout, material, reference
from pstrain.project.audio_folder import AudioFolder
from pstrain.project.layout import CONFIG, Project
from pstrain.project.ledger import Ledger
from pstrain.project.settings import Audio, Settings

log = logging.getLogger(__name__)

_USUAL_FILLERS = "".join(f"{marker} {SILENCE}\n" for marker in transcript.MARKERS)


@dataclass(frozen=True)
class Sources:
    """What the user names. All that is None stays as it is."""

    audio: Path | None = None
    transcription: Path | None = None
    dictionary: str | Path | None = None
    phoneset: Path | None = None
    filler_dict: Path | None = None
    config: str | Path | None = None  # a YAML file, or the name of a configuration


def set_up(folder: Path, sources: Sources, *, copy_audio: bool, force: bool) -> None:
    """Everything is read and checked before anything is written."""
    if folder.is_file():
        raise InputError("is a file; name a folder for the project", folder)
    root, ledger = folder.resolve(), Ledger(folder.resolve() / "etc")
    config = _Config(root, sources.config, force)
    corpus = _read_corpus(root, sources, config.settings, ledger)
    config.suit(corpus)
    settings = config.settings
    texts = {**config.texts(), **_dictionary_texts(root, sources, settings, ledger)}
    if corpus:
        texts |= _corpus_texts(corpus, root, settings)
    recordings = root / settings.audio_folder
    audio = AudioFolder(recordings, settings.audio.format, corpus, root, copy=copy_audio)
    root.mkdir(parents=True, exist_ok=True)
    project = Project(root, "", settings.experiments.default_name, settings, frozenset())
    with project.entered():
        ledger.write(texts, force=force)
        config.add_choices()
        own = (project.folder / name for name in layout.EXPERIMENT_FOLDERS)
        for each in recordings, layout.FEATURES, *own:
            each.mkdir(parents=True, exist_ok=True)
        _derive_phones(settings, ledger)
    if corpus:
        audio.fill()


class _Config:
    """etc/config.yaml: a new one, the user's file, or the one that is there; and what we add."""

    def __init__(self, root: Path, given: str | Path | None, force: bool) -> None:
        self._root = root
        self._file = Path(given) if given and is_config_file(given) else None
        self._kept = not (given or force) and (root / CONFIG).exists()
        if self._file or self._kept:
            self._node = yaml_file.load(self._file or root / CONFIG)
        else:
            name = str(given or configuration.DEFAULT)
            self._node = configuration.named(name, root / layout.NAMED_CONFIGS)
        self.settings, self._pinned = configuration.load(self._node)
        self._choices: dict[str, object] = {}

    def suit(self, corpus: Sequence[Recording]) -> None:
        """Choose, where the user has not, the format and the rate that the recordings have."""
        extension = audio_folder.common_format(corpus)
        if "audio.format" not in self._pinned and extension != self.settings.audio.format:
            self._choices["audio.format"] = extension
            audio = replace(self.settings.audio, format=extension)
            self.settings = replace(self.settings, audio=audio)
        if "audio.sample_rate" in self._pinned:
            return
        telephone = configuration.named("telephone")
        least = configuration.load(telephone).settings.audio.sample_rate
        if least <= (rate := audio_folder.commonest_rate(corpus) or 0) < Audio().sample_rate:
            values = configuration.written(telephone)
            self._choices |= {name: values[name] for name in values if name not in self._pinned}
            log.info("The recordings are at %g Hz, so %s has the telephone values.", rate, CONFIG)

    def texts(self) -> dict[Path, str]:
        if self._kept:
            return {}
        if self._file:
            return {CONFIG: files.read_text(self._file) + self._addition()}
        values: Mapping[str, Node | object] = configuration.written(self._node)
        name = self._root.name.encode(errors="replace").decode()
        return {
            CONFIG: reference.config_template({"project.name": name, **values, **self._choices})
        }

    def add_choices(self) -> None:
        if self._kept and self._choices:
            files.write_text(CONFIG, files.read_text(CONFIG) + self._addition())

    def _addition(self) -> str:
        lines = reference.config_lines(self._choices)
        return lines and f"\n# Chosen by pstrain setup to suit the recordings.{lines}"


def is_config_file(given: str | Path) -> bool:
    """Whether --config names a file, and not a configuration."""
    return Path(given).is_file() or "/" in str(given) or str(given).endswith((".yaml", ".yml"))


def _read_corpus(
    root: Path, sources: Sources, settings: Settings, ledger: Ledger
) -> list[Recording]:
    audio, text = sources.audio, sources.transcription
    if not (audio or text):
        return []
    own_audio, own_text = root / settings.audio_folder, root / settings.corpus.transcription_file
    if audio and audio.resolve() == root:
        raise InputError("holds the recordings, so give the project a folder of its own", audio)
    if not text and own_text.exists() and not ledger.notes.get("text is with the audio"):
        text = own_text
    ledger.notes["text is with the audio"] = text is None
    corpus = layouts.read(audio, text) if audio else _find_audio(text, own_audio)
    for problem in corpus.problems():
        log.warning("%s", problem)
    corpus.report_untranscribed()
    return corpus.recordings


def _find_audio(text: Path | None, own_audio: Path) -> layouts.Corpus:
    """Look in the project first, and then near the text."""
    if not (own_audio.is_dir() and any(map(is_audio, walk(own_audio)))):
        return layouts.read(None, text)
    own = layouts.read(own_audio, text)
    if _n_found(own) == len(own.recordings):
        return own
    return max(own, layouts.read(None, text), key=_n_found)


def _n_found(corpus: layouts.Corpus) -> int:
    return sum(each.audio is not None for each in corpus.recordings)


def _corpus_texts(corpus: Sequence[Recording], root: Path, settings: Settings) -> dict[Path, str]:
    """Lines keep their order, so that a message's line number fits the user's file too."""
    ordered = sorted(corpus, key=lambda each: (each.source, each.line))
    texts = {settings.corpus.transcription_file: _lines(map(material.sentence, ordered))}
    if ordered[0].source.resolve() == (root / settings.corpus.transcription_file).resolve():
        texts = {}
    if speakers := [f"{x.id} {' '.join(x.speaker.split())}" for x in corpus if x.speaker]:
        texts[layout.SPEAKERS] = _lines(speakers)
    return texts


def _dictionary_texts(
    root: Path, sources: Sources, settings: Settings, ledger: Ledger
) -> dict[Path, str]:
    paths, texts = settings.dictionary, {}
    phoneset = sources.phoneset
    if phoneset:
        ledger.notes["phones are derived"] = False
        texts[paths.phoneset] = files.read_text(phoneset)
    elif (root / paths.phoneset).exists() and not ledger.notes.get("phones are derived"):
        phoneset = root / paths.phoneset
    phones = phone_list.read(phoneset) if phoneset else None
    if sources.dictionary:
        texts[paths.main_dict] = _entry_lines(dictionary_entries(sources.dictionary, phones))
    if sources.filler_dict:
        texts[paths.filler_dict] = _entry_lines(dictionary.read(sources.filler_dict))
    elif not (root / paths.filler_dict).exists():
        texts[paths.filler_dict] = _USUAL_FILLERS
    given = sources.phoneset, sources.dictionary, sources.filler_dict
    in_place = {Path(path).resolve() for path in given if path}
    return {path: text for path, text in texts.items() if (root / path).resolve() not in in_place}


def _derive_phones(settings: Settings, ledger: Ledger) -> None:
    """A phone set that we derived follows the dictionaries, until the user edits it."""
    paths = settings.dictionary
    is_ours = ledger.notes.get("phones are derived") and not ledger.is_users(paths.phoneset)
    if paths.main_dict.exists() and (is_ours or not paths.phoneset.exists()):
        entries = [*dictionary_entries(paths.main_dict), *dictionary.read(paths.filler_dict)]
        ledger.notes["phones are derived"] = True
        ledger.write({paths.phoneset: _lines(material.phones_of(entries))})


def _entry_lines(entries: Iterable[Entry]) -> str:
    return _lines(" ".join((entry.word, *entry.phones)) for entry in entries)


def _lines(items: Iterable[object]) -> str:
    return "".join(f"{item}\n" for item in items)
