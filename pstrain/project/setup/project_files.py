"""Make a project, or bring one up to date with its sources. Nothing of the user's is lost."""

import contextlib
import functools
import logging
import shutil
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from pstrain.corpus.corpus import Corpus
from pstrain.errors import InputError, UsageError
from pstrain.formats.text.dictionary import Entry
from pstrain.project import layout
from pstrain.project.config.settings import Settings
from pstrain.project.setup import corpus_files, dictionary_files
from pstrain.project.setup.audio_folder import AudioFolder
from pstrain.project.setup.config_file import ConfigFile
from pstrain.project.setup.sources import LEDGER, Sources
from pstrain.storage import locks
from pstrain.storage.ownership import Ledger
from pstrain.text import rules

log = logging.getLogger(__name__)

CutRecordings = Callable[[Corpus, Sources, Settings, Callable[[], list[Entry]]], Corpus]

_LOCK = Path("etc/.lock")
_WAIT_SECONDS = 10  # for the setup of another experiment that was started along with this one


def has_been_set_up(folder: Path) -> bool:
    return (folder / layout.CONFIG).exists() or (folder / LEDGER).exists()


@contextlib.contextmanager
def turn(folder: Path) -> Iterator[None]:
    """Keep other setups out of a project. A failure that writes nothing leaves no folder."""
    if folder.is_file():
        raise InputError("is a file; name a folder for the project", folder)
    new = [path for path in (folder / "etc", folder) if not path.exists()]
    try:
        with locks.held(folder / _LOCK, folder, wait_seconds=_WAIT_SECONDS):
            yield
    except BaseException:
        if new and {*folder.glob("etc/*")} <= {folder / _LOCK}:
            shutil.rmtree(folder / "etc", ignore_errors=True)
            if folder in new and folder.exists() and not any(folder.iterdir()):
                folder.rmdir()
        raise


def set_up(
    folder: Path,
    given: Sources,
    *,
    force: bool,
    or_letters: bool = False,
    cut: CutRecordings | None = None,
) -> None:
    """Read and check everything, and only then write. The caller must have its `turn`.

    With `or_letters`, a project that has no dictionary spells its words by their letters.
    `cut` replaces long recordings by their segments.
    """
    root = folder.resolve()
    ledger = Ledger(root / LEDGER, root)
    remembered = Sources.remembered(root)
    earlier = remembered.present(given)
    sources = given.over(earlier)
    config = ConfigFile(root, sources.config, ledger, force)
    corpus = Corpus([])
    if sources.audio or sources.transcription:
        sources, corpus = corpus_files.read(root, given, earlier, config.settings, ledger)
        remembered = replace(remembered, audio=None, transcription=None, tiers=())
    elif given.test_audio or given.test_transcription:
        raise UsageError("a test corpus needs --audio or --transcription for the training speech")
    elif given.tiers:
        raise UsageError("--tier needs --audio or --transcription, with TextGrids or ELAN files")
    elif ledger.paths() and "sources" not in ledger.notes:
        log.warning(
            "this project has no record of its sources; name them once, and it follows them"
        )
    has_dictionary = sources.dictionaries or (root / config.settings.dictionary.main_dict).exists()
    if or_letters and not has_dictionary:
        log.warning(
            "no --dictionary was given, so each word's letters stand for its phones. A "
            "pronouncing dictionary, such as en-us, or espeak:LANGUAGE, makes a better model"
        )
        sources = replace(sources, dictionaries=(Path(rules.LETTERS),))
    if corpus:
        # The project's own transcription is never rewritten, so its recordings cannot be cut.
        if cut and not corpus_files.is_own_text(corpus, root, config.settings):
            words = functools.partial(
                dictionary_files.planned_entries, root, sources, config.settings, corpus
            )
            corpus = cut(corpus, sources, config.settings, words)
        config.suit(corpus)
    note = sources.over(remembered).as_note(root)
    if note != Sources().as_note(root) or not ledger.paths():
        ledger.notes["sources"] = note
    settings = config.settings
    texts = dictionary_files.planned_texts(root, sources, settings, ledger, corpus)
    texts |= config.texts() | (corpus_files.planned_texts(corpus, root, settings) if corpus else {})
    optional = filter(Path.exists, (root / layout.SPEAKERS, root / layout.TEST_IDS))
    obsolete = [path for path in optional if corpus and not ledger.is_users(path)]
    audio_folder = root / settings.audio_folder
    audio = AudioFolder(audio_folder, settings.audio.format, corpus, root, copy=sources.copy_audio)
    has_work = (
        ledger.changes(texts, force=force)
        or not ledger.is_saved()
        or set(obsolete) - texts.keys()
        or config.needs_revising
        or audio.has_work()
    )
    experiments = root / settings.experiments.directory
    with contextlib.ExitStack() as stack:
        for lock in sorted(experiments.glob(f"*/{layout.EXPERIMENT_LOCK}")) if has_work else ():
            stack.enter_context(locks.held(lock, root))
        ledger.write(texts, obsolete, force=force)
        config.revise()
        own = experiments / settings.experiments.default_name
        subfolders = (own / name for name in layout.EXPERIMENT_FOLDERS)
        for path in audio_folder, root / layout.FEATURES, *subfolders:
            path.mkdir(parents=True, exist_ok=True)
        dictionary_files.derive_phones(root, settings, ledger)
        ledger.save()
        audio.fill()
