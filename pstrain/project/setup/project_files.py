"""Create a project's files from the user's corpus and dictionaries, or bring them up to date.

Everything is read and checked before anything is written. No file or edit of the user's is lost.
"""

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
from pstrain.project.setup.record import FILE as RECORD_FILE
from pstrain.project.setup.record import ProjectRecord
from pstrain.project.setup.sources import Sources
from pstrain.storage import locks
from pstrain.text import rules

log = logging.getLogger(__name__)

# A function that returns the corpus with its long recordings replaced by their segments. Its last
# argument loads the dictionary, which is slow and is needed only if there is something to cut.
CutRecordings = Callable[[Corpus, Sources, Settings, Callable[[], list[Entry]]], Corpus]

_LOCK = Path("etc/.lock")
_WAIT_SECONDS = 10  # enough for the setup of another experiment that was started at the same time


def has_been_set_up(folder: Path) -> bool:
    return (folder / layout.CONFIG).exists() or (folder / RECORD_FILE).exists()


@contextlib.contextmanager
def turn(folder: Path) -> Iterator[None]:
    """Lock a project during the block, so that no other setup can work on it.

    If the block fails before it writes anything, the folders made for the lock are removed again.
    """
    if folder.is_file():
        raise InputError("is a file; name a folder for the project", folder)
    new_folders = [path for path in (folder / "etc", folder) if not path.exists()]
    try:
        with locks.held(folder / _LOCK, folder, wait_seconds=_WAIT_SECONDS):
            yield
    except BaseException:
        if new_folders and set(folder.glob("etc/*")) <= {folder / _LOCK}:
            shutil.rmtree(folder / "etc", ignore_errors=True)
            if folder in new_folders and folder.exists() and not any(folder.iterdir()):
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
    """Create or update the project in `folder`. The caller must first lock it with `turn`.

    `given` has the paths and options of this command. For any that are missing, those of the last
    setup are used. `force` allows files that the user edited to be backed up and replaced. With
    `or_letters`, a project that has no dictionary uses the letters of each word as its phones.
    `cut` is a function that cuts long recordings into segments.
    """
    root = folder.resolve()
    record = ProjectRecord(root)
    earlier = record.sources.without_missing(given)
    if given.audio or given.transcription:
        # The option vouches for the times of one corpus, so a new corpus needs it again.
        earlier = replace(earlier, keep_times=False)
    sources = given.over(earlier)
    config = ConfigFile(record, sources.config, force)
    config.choose_encoder(given.encoder)
    if sources.audio or sources.transcription:
        sources, corpus = corpus_files.read(record, given, earlier, config.settings)
        # The corpus that was just read replaces the remembered one completely.
        record.sources = replace(
            record.sources, audio=None, transcription=None, tiers=(), keep_times=False
        )
    else:
        _check_without_corpus(given, record)
        corpus = Corpus([])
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
            load_dictionary = functools.partial(
                dictionary_files.planned_entries, root, sources, config.settings, corpus
            )
            corpus = cut(corpus, sources, config.settings, load_dictionary)
        config.suit(corpus)
    record.sources = sources.over(record.sources)  # a source that is missing now may come back
    _write(record, sources, config, corpus, force)


def _check_without_corpus(given: Sources, record: ProjectRecord) -> None:
    """Raise UsageError for setup options that need a training corpus, when none was given."""
    if given.test_audio or given.test_transcription:
        raise UsageError("a test corpus needs --audio or --transcription for the training speech")
    if given.tiers:
        raise UsageError("--tier needs --audio or --transcription, with TextGrids or ELAN files")
    if given.keep_times and not (record.root / layout.TIMES).exists():
        raise UsageError("--keep-times needs --audio or --transcription, with marked times")
    if record.lacks_sources:
        log.warning(
            "this project has no record of its sources; name them once, and it follows them"
        )


def _write(
    record: ProjectRecord, sources: Sources, config: ConfigFile, corpus: Corpus, force: bool
) -> None:
    """Write the project's settings, dictionaries, transcription, folders and audio files.

    Also save `record`, which tells a later setup what the project was made from.
    """
    root = record.root
    ledger = record.ledger
    settings = config.settings
    texts = dictionary_files.planned_texts(record, sources, settings, corpus)
    texts |= config.texts()
    obsolete = []
    if corpus:
        texts |= corpus_files.planned_texts(corpus, root, settings)
        optional = (root / layout.SPEAKERS, root / layout.TEST_IDS, root / layout.TIMES)
        obsolete = [path for path in optional if path.exists() and not ledger.is_users(path)]
    audio_folder = root / settings.audio_folder
    audio = AudioFolder(audio_folder, settings.audio.format, corpus, root, copy=sources.copy_audio)
    record.update_ledger()
    has_work = (
        ledger.changes(texts, force=force)
        or not ledger.is_saved()
        or set(obsolete) - texts.keys()
        or config.needs_revising
        or audio.has_work()
    )
    experiments = root / settings.experiments.directory
    with contextlib.ExitStack() as stack:
        if has_work:  # the files must not change while an experiment is training on them
            for lock in sorted(experiments.glob(f"*/{layout.EXPERIMENT_LOCK}")):
                stack.enter_context(locks.held(lock, root))
        ledger.write(texts, obsolete, force=force)
        config.revise()
        experiment = experiments / settings.experiments.default_name
        subfolders = [experiment / name for name in layout.EXPERIMENT_FOLDERS]
        for path in audio_folder, root / layout.FEATURES, *subfolders:
            path.mkdir(parents=True, exist_ok=True)
        dictionary_files.derive_phones(record, settings)
        ledger.save()
        audio.fill()
